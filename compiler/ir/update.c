// `y[i] += a` for an array in a view. Each element is updated by itself, and so may accumulate as a
// scalar does.
#include "analysis/effects.h"
#include "ir/arrays.h"
#include "ir/build.h"
#include "ir/clone.h"

static bool is_old_value(const IrExpr *operand, IrExpr *target) {
    return operand->kind == IR_TARGET ||
           (ir_same(operand, target) && !(effects_of_expr(target) & EFFECTS_ORDERED));
}

static bool is_update(const IrStmt *assignment) {
    IrExpr *call = assignment->value;
    bool found = false;
    if (array_kind_of(call) != ARRAY_MAP || ir_whole(assignment->target)->kind != IR_ELEMENT ||
        (effects_of_expr(call) & EFFECT_WRITES))
        return false;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        if (call->operands[i]->type->kind == TYPE_VIEW)
            return false;
        found |= is_old_value(call->operands[i], assignment->target);
    }
    return found;
}

static IrExpr *frozen(Builder *b, const char *name, IrExpr *value) {
    IrExpr *result = make_frozen(b, name, value);
    result->span = value->span;
    return result;
}

// The same place, with no subscript left to evaluate.
static IrExpr *frozen_place(Builder *b, const IrExpr *place) {
    IrExpr *copy = ir_copy_node(b->session, place);
    for (uint32_t i = 0; i < place->operand_count; i++)
        copy->operands[i] = !i && ir_is_part(place)
                                ? frozen_place(b, place->operands[0])
                                : frozen(b, i ? "index" : "view", place->operands[i]);
    return copy;
}

// Only constant parts of an element are reduced in a fixed order, so a small array gets no loops.
static void add_for_each(Builder *b, IrStmt *body, IrVar *const *indexes, const Shape *shape) {
    enum { MOST_WRITTEN_OUT = 36 };
    const uint64_t count = shape_count(shape);
    for (uint32_t d = shape->rank; count > MOST_WRITTEN_OUT && d-- > 0;) {
        const IrChain outer = begin_chain(b);
        add_for(b, indexes[d], make_zero(b, I32_TYPE), make_int(b, I32_TYPE, shape->lengths[d]),
                NULL, body);
        body = end_chain(b, outer);
    }
    if (count > MOST_WRITTEN_OUT)
        ir_append(&b->out, body);
    for (uint32_t i = 0; count <= MOST_WRITTEN_OUT && i < count; i++) {
        Cloner cloner = {.session = b->session, .owner = b->function};
        for (uint32_t d = shape->rank, rest = i; d-- > 0; rest /= shape->lengths[d])
            clone_replace(&cloner, indexes[d], make_int(b, I32_TYPE, rest % shape->lengths[d]));
        ir_append(&b->out, clone_stmt(&cloner, body));
    }
}

static void add_update(Builder *b, const IrStmt *assignment) {
    const IrExpr *call = assignment->value;
    const Shape shape = shape_of(call->type);
    Cloner cloner = {.session = b->session, .owner = b->function};
    IrVar *indexes[MAX_RANK];
    const IrStmt *work = array_loop_work(call->callee, indexes);
    IrExpr *place = frozen_place(b, assignment->target);
    for (uint32_t d = 0; d < shape.rank; d++) {
        IrVar *index = make_variable(b, VAR_INDEX, "i", I32_TYPE);
        clone_replace(&cloner, indexes[d], make_ref(b, index));
        place = make_index(b, place, make_ref(b, indexes[d] = index));
        place->is_unchecked = true;
    }
    for (uint32_t i = 0; i < call->operand_count; i++) {
        IrExpr *operand = call->operands[i];
        const bool is_old = is_old_value(operand, assignment->target);
        if (!is_old)
            clone_replace(&cloner, call->callee->parameters.items[i], frozen(b, "term", operand));
        if (operand->type->kind != TYPE_ARRAY)
            continue;
        clone_replace(&cloner, work->var,
                      !is_old ? clone_expr(&cloner, work->value)
                      : operand->kind == IR_TARGET
                          ? ir_new_expr(b->session, IR_TARGET, place->type, operand->span, 0)
                          : make_copy(b, place));
        work = work->next;
    }
    const IrChain outer = begin_chain(b);
    add_assignment(b, place, clone_expr(&cloner, work->value));
    add_for_each(b, end_chain(b, outer), indexes, &shape);
}

IrStmt *array_update_by_elements(Session *session, IrFunction *function, IrStmt *assignment) {
    if (!is_update(assignment))
        return assignment;
    Builder b = {session, function, .span = assignment->target->span};
    add_update(&b, assignment);
    return b.out.first;
}
