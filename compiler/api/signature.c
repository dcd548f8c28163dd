// Reflection of an instantiated entry: its parameters, their dimensions, and the layout of types.
#include "api/handle.h"

#include <inttypes.h>

_Static_assert((int)AMBI_MODE_INOUT == MODE_INOUT, "modes are numbered alike");

typedef struct {
    const char *text;
    int64_t size, constant;
} ReflectedDimension;

typedef struct {
    const char *name;
    Mode mode;
    const Type *type;
    uint32_t rank, flags;
    ReflectedDimension *dimensions;
} ReflectedParameter;

struct ambi_signature {
    Handle handle;               // these two are unused in one that belongs to the runtime
    const ambi_program *program; // held, for its names
    const IrFunction *function;
    LIST(ReflectedParameter) parameters;
};

static ReflectedDimension reflect_dimension(Session *session, const IrFunction *function,
                                            const IrExpr *length) {
    ReflectedDimension dimension = {.size = -1, .constant = -1};
    if (length->kind == IR_CONSTANT)
        dimension.constant = (int64_t)length->bits;
    for (uint32_t i = 0; length->kind == IR_VARIABLE && i < function->sizes.count; i++)
        if (function->sizes.items[i] == length->var)
            dimension.size = i;
    dimension.text = length->span.source ? api_source_text(session, length->span)
                                         : session_format(session, "%" PRId64, dimension.constant);
    return dimension;
}

static ReflectedParameter reflect_parameter(Session *session, const IrFunction *function,
                                            const IrVar *var) {
    ReflectedParameter parameter = {.name = var->name, .mode = var->mode, .type = var->type};
    if (var->type->kind != TYPE_VIEW)
        return parameter;
    parameter.type = var->type->element;
    parameter.rank = var->type->count;
    parameter.flags = (var->has_leading_axes ? AMBI_LEADING_AXES : 0) |
                      (var->demand == DEMAND_DENSE ? AMBI_DENSE : 0);
    parameter.dimensions = NEW_ARRAY(session, ReflectedDimension, parameter.rank);
    for (uint32_t i = 0; i < parameter.rank; i++)
        parameter.dimensions[i] = reflect_dimension(session, function, var->dims[i]);
    return parameter;
}

static void fill_signature(Session *session, ambi_signature *signature,
                           const IrFunction *function) {
    signature->function = function;
    for (uint32_t i = 0; i < function->parameters.count; i++)
        PUSH(session, signature->parameters,
             reflect_parameter(session, function, function->parameters.items[i]));
    const ReflectedParameter result = {
        .name = "result", .mode = MODE_OUT, .type = function->result};
    if (function->result->kind != TYPE_VOID)
        PUSH(session, signature->parameters, result);
}

const ambi_signature *api_signature(Session *session, const IrFunction *function) {
    ambi_signature *signature = NEW(session, ambi_signature);
    fill_signature(session, signature, function);
    return signature;
}

typedef struct {
    const ambi_program *program;
    Target target;
    const char *entry;
    ambi_signature *signature;
} Reflection;

static void reflect_entry(Session *session, void *context) {
    const Reflection *reflection = context;
    const ambi_program *program = reflection->program;
    Checker *checker =
        checker_create(session, program->syntax, &reflection->target, &program->choices);
    const IrFunction *function =
        check_entry(checker, &(EntryRequest){.spelling = reflection->entry});
    if (function)
        fill_signature(session, reflection->signature, function);
}

static ambi_status run_reflection(Reflection *reflection, ambi_error **error) {
    Session *session = &reflection->signature->handle.session;
    const ambi_status status = api_require_entry(reflection->program, reflection->entry, error);
    if (status != AMBI_OK || session_run_deep(session, reflect_entry, reflection))
        return status;
    api_drop_known_warnings(session, reflection->program);
    return api_fail_session(error, AMBI_ERROR_COMPILE, session);
}

enum { USUAL_WARP = 32 };

ambi_status ambi_reflect(const ambi_program *program, const ambi_target *target, const char *entry,
                         ambi_signature **signature, ambi_error **error) {
    if (!signature)
        return api_fail_null(error, __func__, "signature");
    *signature = NULL;
    if (!program)
        return api_fail_null(error, __func__, "program");
    Reflection reflection = {.program = program, .target = target_sim(USUAL_WARP), .entry = entry};
    ambi_status status = target ? api_target_read(target, &reflection.target, error) : AMBI_OK;
    if (status != AMBI_OK)
        return status;
    reflection.signature = handle_create(sizeof *reflection.signature);
    if (!reflection.signature)
        return api_fail_memory(error);
    reflection.signature->program = api_program_hold(program);
    status = run_reflection(&reflection, error);
    if (status == AMBI_OK)
        *signature = reflection.signature;
    else
        ambi_signature_release(reflection.signature);
    return status;
}

ambi_signature *ambi_signature_retain(ambi_signature *signature) {
    return handle_retain(signature);
}

void ambi_signature_release(ambi_signature *signature) {
    const ambi_program *program = signature ? signature->program : NULL;
    if (handle_release(signature))
        api_program_drop(program);
}

const char *ambi_signature_entry(const ambi_signature *signature) {
    return signature ? signature->function->spelling : NULL;
}

size_t ambi_signature_parameter_count(const ambi_signature *signature) {
    return signature ? signature->parameters.count : 0;
}

static ReflectedParameter parameter_at(const ambi_signature *signature, size_t index) {
    return signature && index < signature->parameters.count ? signature->parameters.items[index]
                                                            : (ReflectedParameter){0};
}

const char *ambi_signature_parameter_name(const ambi_signature *signature, size_t index) {
    return parameter_at(signature, index).name;
}

ambi_mode ambi_signature_parameter_mode(const ambi_signature *signature, size_t index) {
    return (ambi_mode)parameter_at(signature, index).mode;
}

const ambi_type *ambi_signature_parameter_type(const ambi_signature *signature, size_t index) {
    return (const ambi_type *)parameter_at(signature, index).type;
}

size_t ambi_signature_parameter_rank(const ambi_signature *signature, size_t index) {
    return parameter_at(signature, index).rank;
}

uint32_t ambi_signature_parameter_flags(const ambi_signature *signature, size_t index) {
    return parameter_at(signature, index).flags;
}

static ReflectedDimension dimension_at(const ambi_signature *signature, size_t index,
                                       size_t dimension) {
    const ReflectedParameter parameter = parameter_at(signature, index);
    return dimension < parameter.rank ? parameter.dimensions[dimension]
                                      : (ReflectedDimension){NULL, -1, -1};
}

const char *ambi_signature_dimension_text(const ambi_signature *signature, size_t index,
                                          size_t dimension) {
    return dimension_at(signature, index, dimension).text;
}

int64_t ambi_signature_dimension_size(const ambi_signature *signature, size_t index,
                                      size_t dimension) {
    return dimension_at(signature, index, dimension).size;
}

int64_t ambi_signature_dimension_constant(const ambi_signature *signature, size_t index,
                                          size_t dimension) {
    return dimension_at(signature, index, dimension).constant;
}

size_t ambi_signature_size_count(const ambi_signature *signature) {
    return signature ? signature->function->sizes.count : 0;
}

const char *ambi_signature_size_name(const ambi_signature *signature, size_t index) {
    return index < ambi_signature_size_count(signature)
               ? signature->function->sizes.items[index]->name
               : NULL;
}

// The public numbers are fixed, while the compiler keeps its kinds in order of width.
static const uint8_t public_kinds[TYPE_STRUCT + 1] = {
#define KIND(id) [TYPE_##id] = AMBI_##id
    KIND(BOOL), KIND(I8),  KIND(I16), KIND(I32),    KIND(I64),    KIND(U8),
    KIND(U16),  KIND(U32), KIND(U64), KIND(F8E4M3), KIND(F8E5M2), KIND(F16),
    KIND(BF16), KIND(F32), KIND(F64), KIND(VECTOR), KIND(ARRAY),  KIND(STRUCT),
#undef KIND
};

ambi_kind api_kind_of(const Type *type) {
    return (ambi_kind)public_kinds[type->kind];
}

const Type *api_scalar(uint32_t kind) {
    for (TypeKind own = TYPE_BOOL; own <= TYPE_F64; own++)
        if (public_kinds[own] == kind)
            return type_scalar(own);
    return NULL;
}

ambi_kind ambi_type_kind(const ambi_type *type) {
    return type ? api_kind_of(api_type(type)) : AMBI_NONE;
}

const char *ambi_type_name(const ambi_type *type) {
    return type ? api_type(type)->name : NULL;
}

size_t ambi_type_size(const ambi_type *type) {
    return type ? api_type(type)->size : 0;
}

size_t ambi_type_alignment(const ambi_type *type) {
    return type ? api_type(type)->alignment : 0;
}

size_t ambi_type_part_count(const ambi_type *type) {
    return type ? type_part_count(api_type(type)) : 0;
}

const ambi_type *ambi_type_part(const ambi_type *type, size_t index) {
    return index < ambi_type_part_count(type)
               ? (const ambi_type *)type_part(api_type(type), (uint32_t)index)
               : NULL;
}

size_t ambi_type_part_offset(const ambi_type *type, size_t index) {
    return index < ambi_type_part_count(type) ? type_part_offset(api_type(type), (uint32_t)index)
                                              : 0;
}

const char *ambi_type_part_name(const ambi_type *type, size_t index) {
    const bool is_field = ambi_type_kind(type) == AMBI_STRUCT && index < ambi_type_part_count(type);
    return is_field ? api_type(type)->fields[index].name : NULL;
}
