// Lowers group and warp operations that a target has no instruction for.
#include "lower/lane_moves.h"
#include "lower/lowerer.h"

IrExpr *make_hardware_id(Builder *b, Operation operation, uint32_t dimension) {
    return make_operation(b, operation, I32_TYPE, make_int(b, I32_TYPE, dimension), NULL);
}

IrExpr *local_id(Lowerer *l, uint32_t dimension) {
    if (!l->unit->is_serial)
        return make_hardware_id(&l->b, OP_LOCAL_ID, dimension);
    return l->unit->result->block[dimension] > 1 ? serial_thread_index(l, dimension)
                                                 : make_zero(&l->b, I32_TYPE);
}

IrExpr *flat_thread_index(Lowerer *l) {
    Builder *b = &l->b;
    const uint32_t *block = l->unit->result->block;
    IrExpr *index = make_zero(b, I32_TYPE);
    for (uint32_t d = 3; d-- > 0;) {
        if (block[d] > 1)
            index = make_exact(b, OP_ADD,
                               make_exact(b, OP_MULTIPLY, index, make_int(b, I32_TYPE, block[d])),
                               local_id(l, d));
    }
    return index;
}

static IrExpr *lower_thread_query(Lowerer *l, Operation operation) {
    Builder *b = &l->b;
    const uint32_t warp = l->unit->target->warp;
    IrExpr *index = flat_thread_index(l);
    if (operation == OP_LANE)
        return warp == 1 ? make_zero(b, I32_TYPE)
                         : make_binary(b, OP_BIT_AND, index, make_int(b, I32_TYPE, warp - 1));
    if (operation == OP_THREAD_INDEX || warp == 1)
        return index;
    return make_exact(b, OP_SHIFT_RIGHT, index, make_int(b, I32_TYPE, __builtin_ctz(warp)));
}

void add_barrier(Builder *b) {
    add_stmt(b, IR_EVALUATE, make_operation(b, OP_BARRIER, VOID_TYPE, NULL, NULL));
}

// The first barrier keeps the write from overtaking the readers of an earlier value.
static void add_write_by(Lowerer *l, IrExpr *thread, const IrExpr *scratch, IrExpr *value) {
    Builder *b = &l->b;
    add_barrier(b);
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_deref(b, make_copy(b, scratch), NULL), value);
    add_if(b, make_binary(b, OP_EQUAL, flat_thread_index(l), thread), end_chain(b, outer), NULL);
    add_barrier(b);
}

static IrExpr *group_any(Lowerer *l, IrExpr *condition) {
    Builder *b = &l->b;
    if (l->unit->target->capabilities.has_group_vote)
        return make_ref(
            b, add_let(b, "vote", make_operation(b, OP_GROUP_ANY, BOOL_TYPE, condition, NULL)));
    condition = make_frozen(b, "vote", condition);
    IrExpr *scratch = shared_scratch(l, U32_TYPE);
    add_write_by(l, make_zero(b, I32_TYPE), scratch, make_zero(b, U32_TYPE));
    const IrChain outer = begin_chain(b);
    add_stmt(b, IR_EVALUATE,
             make_operation(b, OP_ATOMIC_OR, U32_TYPE, make_deref(b, make_copy(b, scratch), NULL),
                            make_int(b, U32_TYPE, 1)));
    add_if(b, condition, end_chain(b, outer), NULL);
    add_barrier(b);
    return make_ref(b, add_let(b, "any_vote",
                               make_binary(b, OP_NOT_EQUAL, make_deref(b, scratch, NULL),
                                           make_zero(b, U32_TYPE))));
}

IrExpr *lower_vote(Lowerer *l, unsigned effects, IrExpr *condition) {
    Builder *b = &l->b;
    if (effects & EFFECT_MEETS_GROUP)
        return group_any(l, condition);
    if (!(effects & EFFECT_MEETS_WARP) || l->unit->target->warp == 1)
        return condition;
    return make_ref(b,
                    add_let(b, "vote", make_operation(b, OP_WARP_ANY, BOOL_TYPE, condition, NULL)));
}

static IrExpr *lower_broadcast(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    IrExpr *value = make_frozen(b, "offered", lower_value(l, expr->operands[0]));
    IrExpr *group_size = make_int(b, I32_TYPE, ir_group_size(l->unit->kernel->source));
    IrExpr *thread = make_frozen(
        b, "source", make_exact(b, OP_MOD, lower_value(l, expr->operands[1]), group_size));
    IrExpr *scratch = shared_scratch(l, expr->type);
    add_write_by(l, thread, scratch, value);
    return make_ref(b, add_let(b, "broadcast", make_deref(b, scratch, NULL)));
}

// In a warp of one, every operation gives a thread its own value.
static IrExpr *lower_lone_lane(Lowerer *l, const IrExpr *expr) {
    if (expr->operand_count == 0)
        return NULL;
    IrExpr *value = lower_value(l, expr->operands[0]);
    if (expr->operand_count == 2)
        lower_discarded(l, expr->operands[1]);
    return expr->operation == OP_BALLOT ? make_cast(&l->b, expr->type, value) : value;
}

IrExpr *lower_group_operation(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    switch (expr->operation) {
    case OP_THREAD_INDEX:
    case OP_LANE:
    case OP_WARP_INDEX: return lower_thread_query(l, expr->operation);
    case OP_UNIFORM: return lower_compact(l, expr->operands[0]);
    case OP_GROUP_BROADCAST: return lower_broadcast(l, expr);
    case OP_GROUP_ANY: return group_any(l, lower_value(l, expr->operands[0]));
    case OP_GROUP_ALL:
        return make_not(b, group_any(l, make_not(b, lower_value(l, expr->operands[0]))));
    default: break;
    }
    if (operation_has(expr->operation, TRAIT_MEETS_WARP) && l->unit->target->warp == 1)
        return lower_lone_lane(l, expr);
    IrExpr *copy = ir_copy_node(b->session, expr);
    if (operation_info(expr->operation)->signature == SIGNATURE_EXCHANGE)
        copy->number = lane_move_of(l->unit->target, l->source, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] = lower_value(l, expr->operands[i]);
    return lower_guarded(l, expr, copy, NULL);
}
