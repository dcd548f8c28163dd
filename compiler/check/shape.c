// The same elements in another shape: `flat`, `reshape`, permutations and leading axes.
#include "analysis/effects.h"
#include "check/checker.h"
#include "ir/layout.h"

#include <inttypes.h>

static void pass_demand_on(Checker *checker, const IrExpr *view, LayoutDemand demand) {
    while (view->kind >= IR_ROW && view->kind <= IR_MERGE)
        view = view->operands[0];
    for (uint32_t i = 1; view->kind == IR_CHOOSE && i < view->operand_count; i++)
        pass_demand_on(checker, view->operands[i], demand);
    if (view->kind != IR_VARIABLE || view->var->demand >= demand)
        return;
    view->var->demand = (uint8_t)demand;
    const NamedView *named = map_get_address(&checker->named_views, view->var);
    if (named)
        pass_demand_on(checker, named->view, demand);
}

static bool is_contiguous(const IrExpr *view) {
    const Layout layout = layout_of(view);
    return layout_first_packed(&layout, view->type->count) == 0;
}

bool check_demand(Checker *checker, const IrExpr *view, LayoutDemand demand, const char *user) {
    const Layout layout = layout_of(view);
    if (demand == DEMAND_DENSE ? !is_contiguous(view) : layout_is_split(&layout)) {
        check_error(checker, view->span, "`%s` is not contiguous, as %s needs it to be; %s",
                    text_of(checker, view->span), user,
                    is_inside(checker, FUNCTION_HOST) ? "`copy` it to a `buffer` first"
                                                      : "give an index for each of its dimensions");
        return false;
    }
    if (view->type->count)
        pass_demand_on(checker, view, demand);
    return true;
}

static IrExpr *new_shape(Checker *checker, IrExprKind kind, IrExpr *view, uint32_t rank,
                         uint32_t operand_count, Span span) {
    const Type *from = view->type;
    const Type *type =
        type_view(checker->session, from->element, rank, from->space, from->read_only);
    IrExpr *shaped = ir_new_expr(checker->session, kind, type, span, operand_count);
    shaped->operands[0] = view;
    shaped->is_unchecked = checker->context->is_unchecked;
    return shaped;
}

// With room for so many lengths that it must have.
static IrExpr *merge(Checker *checker, IrExpr *view, uint32_t rank, uint32_t lengths) {
    if (view->type->count == rank)
        return view;
    return view->type->count < rank || check_demand(checker, view, DEMAND_UNSPLIT, "`...`")
               ? new_shape(checker, IR_MERGE, view, rank, 1 + lengths, view->span)
               : NULL;
}

// On the host a split index costs nothing, since a launch specializes the kernel for it.
static IrExpr *check_flat(Checker *checker, IrExpr *view, Span span) {
    if (is_inside(checker, FUNCTION_HOST) && !is_contiguous(view))
        return merge(checker, view, 1, 0);
    return check_demand(checker, view, DEMAND_DENSE, "`flat`")
               ? new_shape(checker, IR_FLATTEN, view, 1, 1, span)
               : NULL;
}

static IrExpr *check_reshape(Checker *checker, IrExpr *view, const AstExpr *call) {
    const uint32_t count = call->args.count;
    IrExpr *shaped = view && check_demand(checker, view, DEMAND_DENSE, "`reshape`")
                         ? new_shape(checker, IR_RESHAPE, view, count - 1, count, call->span)
                         : NULL;
    for (uint32_t i = 1; i < count; i++) {
        IrExpr *length =
            check_least_length(checker, check_dimension(checker, call->args.items[i].value), 0);
        if (shaped && length)
            shaped->operands[i] = length;
        else
            shaped = NULL;
    }
    if (!shaped)
        return NULL;
    const int64_t before = check_static_count(checker, view),
                  after = check_static_count(checker, shaped);
    if (before == after || before == LENGTH_UNKNOWN || after == LENGTH_UNKNOWN ||
        checker->context->expects_fault)
        return shaped;
    check_error(checker, call->span, "cannot reshape %" PRId64 " elements into %" PRId64, before,
                after);
    return NULL;
}

static uint32_t rank_of(const Type *type) {
    uint32_t rank = 0;
    for (; type->kind == TYPE_ARRAY && rank < MAX_RANK; type = type->element)
        rank++;
    return type->kind == TYPE_VIEW ? type->count : rank;
}

static bool read_order(Checker *checker, const AstExpr *call, uint32_t rank, uint8_t *order) {
    if (call->args.count != rank + 1) {
        check_error(checker, call->span, "`permuted` needs each of %u axes, but is given %u", rank,
                    call->args.count - 1);
        return false;
    }
    for (uint32_t d = 0, seen = 0; d < rank; d++) {
        const AstExpr *axis = call->args.items[d + 1].value;
        int64_t number;
        if (!check_constant_integer(checker, axis, "an axis", 0, rank - 1, &number))
            return false;
        if (seen >> number & 1) {
            check_error(checker, axis->span, "axis %" PRId64 " is given twice", number);
            return false;
        }
        seen |= 1U << number;
        order[d] = (uint8_t)number;
    }
    return true;
}

// An array is a value, so it is copied.
static IrExpr *permuted_array(Checker *checker, IrExpr *array, const uint8_t *order, Span span) {
    const Shape given = shape_of(array->type);
    Shape shape = given;
    for (uint32_t d = 0; d < shape.rank; d++)
        shape.lengths[d] = given.lengths[order[d]];
    return array_permuted(checker->session, array, order,
                          check_shaped(checker, &shape, shape.element, span), span);
}

static IrExpr *check_permutation(Checker *checker, Value value, Builtin builtin,
                                 const AstExpr *call) {
    IrExpr *whole = check_settle(checker, value);
    if (!whole)
        return NULL;
    const uint32_t rank = rank_of(whole->type);
    if (rank < (builtin == BUILTIN_TRANSPOSED ? 2 : 1)) {
        check_mismatch(checker, value,
                       builtin == BUILTIN_TRANSPOSED ? "a view or an array of two or more axes"
                                                     : "a view or an array");
        return NULL;
    }
    uint8_t order[MAX_RANK] = {0};
    for (uint32_t d = 0; d < rank; d++)
        order[d] = (uint8_t)(d + 2 < rank ? d : 2 * rank - 3 - d);
    if (builtin == BUILTIN_PERMUTED && !read_order(checker, call, rank, order))
        return NULL;
    return whole->type->kind == TYPE_VIEW
               ? make_permuted(checker->session, whole, order, call->span)
               : permuted_array(checker, whole, order, call->span);
}

Value check_shape_call(Checker *checker, Builtin builtin, const AstExpr *call) {
    const uint32_t count = call->args.count;
    const Span span = call->span;
    if (builtin == BUILTIN_RESHAPE && (count < 2 || count > MAX_RANK + 1))
        return check_fail(checker, span, "`reshape` takes a view, and 1 to %d dimensions",
                          MAX_RANK);
    if (builtin == BUILTIN_PERMUTED && count < 2)
        return check_fail(checker, span,
                          "`permuted` takes a view, and its axes in their new order");
    if ((builtin == BUILTIN_FLAT || builtin == BUILTIN_TRANSPOSED) &&
        !check_arity(checker, builtin == BUILTIN_FLAT ? "flat" : "transposed", count, 1, span))
        return poison(span);
    const Value value = check_expr(checker, call->args.items[0].value);
    if (builtin == BUILTIN_TRANSPOSED || builtin == BUILTIN_PERMUTED)
        return typed(check_permutation(checker, value, builtin, call), span);
    IrExpr *view = check_any_view(checker, value);
    if (builtin == BUILTIN_RESHAPE)
        return typed(check_reshape(checker, view, call), span);
    return typed(view ? check_flat(checker, view, span) : NULL, span);
}

// The first argument whose leading axes have the same name as those of this one.
static uint32_t first_namesake(const IrFunction *callee, uint32_t position) {
    IrVar *const *parameters = callee->parameters.items;
    uint32_t first = 0;
    while (first < position &&
           !(parameters[first]->has_leading_axes && parameters[first]->dims[0] &&
             parameters[position]->dims[0] &&
             ir_same(parameters[first]->dims[0], parameters[position]->dims[0])))
        first++;
    return first;
}

static uint32_t leading_count(const IrVar *parameter, const IrExpr *view) {
    return view->type->count + 1 - parameter->type->count;
}

// The model is evaluated again for its lengths. Where that could be noticed, only their product is
// compared, as it is for any size.
static IrExpr *merge_like(Checker *checker, IrFunction *callee, const IrVar *parameter,
                          IrExpr *view, IrExpr *model, bool has_effects) {
    const uint32_t count = leading_count(parameter, view);
    const uint32_t lengths = model != view && count > 1 && !has_effects ? count : 0;
    IrExpr *merged = merge(checker, view, parameter->type->count, lengths);
    if (!merged || !lengths)
        return merged;
    for (uint32_t d = 0; d < lengths; d++) {
        merged->operands[d + 1] = ir_node(checker->session, IR_DIMENSION, type_scalar(TYPE_I64),
                                          view->span, ir_copy(checker->session, model), NULL, NULL);
        merged->operands[d + 1]->number = d;
    }
    merged->callee = callee;
    merged->subjects = &parameter->span;
    return merged;
}

bool check_leading_axes(Checker *checker, IrFunction *callee, IrExpr **arguments) {
    IrVar *const *parameters = callee->parameters.items;
    bool has_any = false, has_effects = false;
    for (uint32_t i = 0; i < callee->parameters.count; i++)
        has_any |= parameters[i]->has_leading_axes;
    for (uint32_t i = 0; has_any && i < callee->parameters.count; i++)
        has_effects |= effects_of_expr(arguments[i]) & EFFECTS_ORDERED;
    // From the last, so that each model is still as it was given.
    for (uint32_t i = callee->parameters.count; i-- > 0;) {
        if (!parameters[i]->has_leading_axes)
            continue;
        const uint32_t first = first_namesake(callee, i);
        const uint32_t given = leading_count(parameters[i], arguments[i]);
        const uint32_t wanted = leading_count(parameters[first], arguments[first]);
        if (given != wanted) {
            check_error(checker, arguments[i]->span,
                        "`%s` of `%s` needs the %u leading ax%ss that `%s` has, but is given %u",
                        parameters[i]->name, callee->name, wanted, wanted == 1 ? "i" : "e",
                        parameters[first]->name, given);
            return false;
        }
        arguments[i] =
            merge_like(checker, callee, parameters[i], arguments[i], arguments[first], has_effects);
        if (!arguments[i])
            return false;
    }
    return true;
}
