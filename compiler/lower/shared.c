// Lays out shared memory: arrays of their own where a target allows, else in one dynamic block.
#include "ir/clone.h"
#include "lower/lowerer.h"

enum {
    SHARED_ALIGNMENT = 16,
    // CUDA allows 48 KiB of static arrays. The rest is kept for broadcasts.
    CUDA_STATIC_BYTES = 47 * 1024,
};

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

typedef struct {
    const IrVar *var;
    const Type *type;
    bool is_dynamic;
    uint64_t offset;
} Placement;

static void place_array(Lowering *unit, const IrVar *var) {
    LoweredKernel *result = unit->result;
    Placement placement = {var, static_type(unit->session, var), false,
                           result->dynamic_shared_bytes};
    if (!placement.type || map_get_address(&unit->shared_offsets, key_of(var)))
        return;
    const uint64_t bytes = round_up(placement.type->size, SHARED_ALIGNMENT);
    // C has no empty arrays.
    placement.is_dynamic = bytes == 0 || (unit->target->dialect == DIALECT_CUDA &&
                                          result->static_shared_bytes + bytes > CUDA_STATIC_BYTES);
    if (placement.is_dynamic)
        result->dynamic_shared_bytes += bytes ? bytes : SHARED_ALIGNMENT;
    else
        result->static_shared_bytes += bytes;
    map_put_address(unit->scratch, &unit->shared_offsets, key_of(var),
                    session_copy(unit->scratch, &placement, sizeof placement));
}

void place_shared(Lowering *unit, IrFunctionList functions) {
    for (uint32_t i = 0; i < functions.count; i++)
        for (uint32_t j = 0; j < functions.items[i]->shared.count; j++)
            place_array(unit, functions.items[i]->shared.items[j]);
}

static IrExpr *in_dynamic_block(Lowerer *kernel, const IrVar *var, IrExpr *offset) {
    Lowering *unit = kernel->unit;
    Builder *b = &kernel->b;
    if (!unit->shared_block)
        unit->shared_block =
            add_passed(unit, "shared_block", type_pointer(b->session, U8_TYPE, SPACE_SHARED, false),
                       (Pass){PASS_SHARED, 0});
    return make_node(b, IR_BITCAST, pointer_for(kernel, var->type),
                     make_offset(b, make_ref(b, unit->shared_block), offset), NULL);
}

static IrExpr *add_static(Builder *b, const char *name, const Type *type, const Type *pointer) {
    IrVar *var = make_variable(b, VAR_SHARED, name, type);
    add_declaration(b, var, NULL);
    return make_node(b, IR_ADDRESS, pointer, make_ref(b, var), NULL);
}

static IrExpr *create_array(Lowerer *kernel, const void *key) {
    const Placement *placement = key;
    const IrVar *var = placement->var;
    if (placement->is_dynamic)
        return in_dynamic_block(kernel, var,
                                make_int(&kernel->b, I32_TYPE, (int64_t)placement->offset));
    IrExpr *address =
        add_static(&kernel->b, var->name, placement->type, pointer_for(kernel, var->type));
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
    if (pointer->kind == IR_ADDRESS)
        view.array = pointer->operands[0];
    bind_view(l, var, view);
}

// The launch has checked that they fit, and eval_bind adds them up in the same way.
void bind_sized_shared(Lowerer *kernel) {
    Builder *b = &kernel->b;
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
        offset = make_exact(b, OP_ADD, offset, bytes);
    }
    kernel->is_trusted = false;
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
