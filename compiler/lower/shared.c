// Lays out shared memory: arrays of their own where a target allows, else in one dynamic block.
// The group clears, when it starts, those that it may read before it writes them.
#include "analysis/initialization.h"
#include "analysis/ranges.h"
#include "ir/clone.h"
#include "lower/lowerer.h"

enum { SHARED_ALIGNMENT = 16 };

static const void *key_of(const IrVar *var) {
    return var->shared_key ? var->shared_key : var;
}

// NULL if a dimension is not a constant.
static const Type *static_type(Session *session, const IrVar *var) {
    const Type *type = var->type->element;
    for (uint32_t d = var->type->count; d-- > 0;) {
        if (var->dims[d]->kind != IR_CONSTANT)
            return NULL;
        type = type_array(session, type, (uint32_t)var->dims[d]->bits);
    }
    return type;
}

struct Placement {
    const IrVar *var;
    const Type *type;
    bool is_dynamic, needs_clearing;
    uint64_t offset;
};

// NULL if the launch gives its size.
static Placement *place_array(Lowering *unit, const IrVar *var) {
    LoweredKernel *result = unit->result;
    Placement *placement = map_get_address(&unit->shared_offsets, key_of(var));
    const Type *type = static_type(unit->session, var);
    if (placement || !type)
        return placement;
    placement = NEW(unit->scratch, Placement);
    *placement = (Placement){.var = var, .type = type, .offset = result->dynamic_shared_bytes};
    const uint64_t bytes = round_up(type->size, SHARED_ALIGNMENT);
    // C has no empty arrays.
    placement->is_dynamic = bytes == 0 || result->static_shared_bytes + bytes >
                                              unit->target->capabilities.static_shared_bytes;
    if (placement->is_dynamic)
        result->dynamic_shared_bytes += bytes ? bytes : SHARED_ALIGNMENT;
    else
        result->static_shared_bytes += bytes;
    map_put_address(unit->scratch, &unit->shared_offsets, key_of(var), placement);
    PUSH(unit->scratch, unit->placements, placement);
    return placement;
}

void place_shared(Lowering *unit, IrFunctionList functions) {
    for (uint32_t i = 0; i < functions.count; i++) {
        const IrFunction *function = functions.items[i];
        for (uint32_t j = 0; j < function->shared.count; j++) {
            const IrVar *var = function->shared.items[j];
            Placement *placement = place_array(unit, var);
            if (placement && var->starts_as_zero && !placement->needs_clearing)
                placement->needs_clearing = !shared_is_written_first(
                    unit->scratch, function, var, unit->kernel->source, unit->target->warp);
        }
    }
}

static IrExpr *in_dynamic_block(Lowerer *kernel, const IrVar *var, IrExpr *offset) {
    Lowering *unit = kernel->unit;
    Builder *b = &kernel->b;
    if (!unit->shared_block)
        unit->shared_block =
            add_passed(unit, "shared_block", type_pointer(b->session, U8_TYPE, SPACE_SHARED, false),
                       (KernelArgument){ARGUMENT_SHARED, 0});
    return make_node(b, IR_BITCAST, pointer_for(kernel, var->type),
                     make_offset(b, make_ref(b, unit->shared_block), offset), NULL);
}

static IrExpr *add_static(Builder *b, const char *name, const Type *type, const Type *pointer) {
    IrVar *var = make_variable(b, VAR_SHARED, name, type);
    add_declaration(b, var, NULL);
    return make_node(b, IR_ADDRESS, pointer, make_ref(b, var), NULL);
}

// An atomic on a narrow element takes its whole word, even at the array's end.
static const Type *declared_type(Lowerer *kernel, const Placement *placement) {
    const Type *element = placement->var->type->element;
    uint64_t bytes = placement->type->size;
    if (bytes % sizeof(uint32_t) == 0 || !(kernel->source->effects & EFFECT_ATOMIC))
        return placement->type;
    while (bytes % sizeof(uint32_t))
        bytes += element->size;
    return type_array(kernel->b.session, element, (uint32_t)(bytes / element->size));
}

static IrExpr *create_array(Lowerer *kernel, const void *key) {
    const Placement *placement = key;
    const IrVar *var = placement->var;
    if (placement->is_dynamic)
        return in_dynamic_block(kernel, var,
                                make_int(&kernel->b, I32_TYPE, (int64_t)placement->offset));
    IrExpr *address = add_static(&kernel->b, var->name, declared_type(kernel, placement),
                                 pointer_for(kernel, var->type));
    address->operands[0]->var->is_made = false;
    return address;
}

void bind_shared(Lowerer *l, const IrVar *var) {
    const Placement *placement = map_get_address(&l->unit->shared_offsets, key_of(var));
    if (!placement)
        return;
    IrExpr *pointer = lower_ambient(l, placement, var->name, create_array);
    View view = {.pointer = pointer, .rank = var->type->count};
    for (uint32_t d = 0; d < view.rank; d++)
        view.dims[d] = make_int(&l->b, I32_TYPE, (int64_t)var->dims[d]->bits);
    if (pointer->kind == IR_ADDRESS && pointer->operands[0]->type == placement->type)
        view.array = pointer->operands[0];
    bind_view(l, var, view);
}

// As bytes, which may alias any element and take in its padding. `bytes` is a multiple of `width`.
static void add_clearing(Lowerer *kernel, const IrExpr *array, IrExpr *bytes, uint32_t width) {
    Builder *b = &kernel->b;
    const int64_t stride = (int64_t)ir_group_size(kernel->source) * width;
    IrVar *at = make_variable(b, VAR_INDEX, "cleared", I32_TYPE);
    const Type *pointer = type_pointer(b->session, U8_TYPE, SPACE_SHARED, false);
    IrExpr *first = make_node(b, IR_BITCAST, pointer, make_copy(b, array), NULL);
    IrExpr *store =
        make_operation(b, OP_STORE_BLOCK, VOID_TYPE, make_offset(b, first, make_ref(b, at)),
                       make_zero(b, type_array(b->session, U8_TYPE, width)));
    store->number = width;
    const IrChain outer = begin_chain(b);
    add_stmt(b, IR_EVALUATE, store);
    IrStmt *body = end_chain(b, outer);
    IrExpr *start =
        make_exact(b, OP_MULTIPLY, flat_thread_index(kernel), make_int(b, I32_TYPE, width));
    add_for(b, at, start, bytes, make_int(b, I32_TYPE, stride), body)->unroll = 1;
}

// The launch has checked that they fit, and eval_bind adds them up in the same way. True if any is
// cleared.
static bool bind_sized_shared(Lowerer *kernel) {
    Builder *b = &kernel->b;
    bool clears = false;
    IrExpr *offset = make_int(b, I32_TYPE, (int64_t)kernel->unit->result->dynamic_shared_bytes);
    kernel->is_trusted = true;
    for (uint32_t i = 0; i < kernel->source->shared.count; i++) {
        const IrVar *var = kernel->source->shared.items[i];
        if (map_get_address(&kernel->unit->shared_offsets, key_of(var)))
            continue;
        offset = make_frozen(b, "shared_offset", offset);
        View view = {.pointer = in_dynamic_block(kernel, var, make_copy(b, offset)),
                     .rank = var->type->count};
        IrExpr *bytes = make_int(b, I32_TYPE, (int64_t)var->type->element->size);
        for (uint32_t d = 0; d < view.rank; d++) {
            // The marks on a dimension hold where it is declared, which may be under a condition.
            Cloner cloner = {.session = b->session};
            view.dims[d] = make_frozen(b, session_format(b->session, "%s_length", var->name),
                                       lower_compact(kernel, clone_expr(&cloner, var->dims[d])));
            bytes = make_binary(b, OP_MULTIPLY, bytes,
                                make_cast(b, I32_TYPE, make_copy(b, view.dims[d])));
        }
        bind_view(kernel, var, view);
        bytes = make_binary(b, OP_BIT_AND, make_plus(b, bytes, SHARED_ALIGNMENT - 1),
                            make_int(b, I32_TYPE, -SHARED_ALIGNMENT));
        bytes = make_frozen(b, session_format(b->session, "%s_bytes", var->name), bytes);
        if (var->starts_as_zero)
            add_clearing(kernel, view.pointer, make_copy(b, bytes), SHARED_ALIGNMENT);
        clears |= var->starts_as_zero;
        offset = make_exact(b, OP_ADD, offset, bytes);
    }
    kernel->is_trusted = false;
    return clears;
}

void begin_shared(Lowerer *kernel) {
    bool clears = bind_sized_shared(kernel);
    for (uint32_t i = 0; i < kernel->unit->placements.count; i++) {
        const Placement *placement = kernel->unit->placements.items[i];
        const uint64_t bytes = placement->type->size;
        if (!placement->needs_clearing)
            continue;
        add_clearing(kernel, lower_ambient(kernel, placement, placement->var->name, create_array),
                     make_int(&kernel->b, I32_TYPE, (int64_t)bytes), alignment_of(bytes));
        clears = true;
    }
    if (clears)
        add_barrier(&kernel->b);
}

static IrExpr *create_scratch(Lowerer *kernel, const void *key) {
    const Type *type = key;
    kernel->unit->result->static_shared_bytes += round_up(type->size, SHARED_ALIGNMENT);
    return add_static(&kernel->b, "exchange", type,
                      type_pointer(kernel->b.session, type, SPACE_SHARED, false));
}

IrExpr *shared_scratch(Lowerer *l, const Type *type) {
    return lower_ambient(l, type, "exchange", create_scratch);
}
