// Views and places: where they live, whether they can be written, and what is known of their shape.
#include "check/checker.h"
#include "ir/layout.h"

static int64_t constant_length(const IrExpr *length) {
    return is_constant(length) && (int64_t)length->bits >= 0 ? (int64_t)length->bits
                                                             : LENGTH_UNKNOWN;
}

static int64_t array_length(const Type *array, uint32_t dimension) {
    while (dimension--)
        array = array->element;
    return array->count;
}

static int64_t variable_length(Checker *checker, const IrVar *var, uint32_t dimension) {
    if (var->dims)
        return constant_length(var->dims[dimension]);
    const NamedView *named = map_get_address(&checker->named_views, var);
    return named ? named->lengths[dimension] : LENGTH_UNKNOWN;
}

static int64_t common_length(Checker *checker, const IrExpr *choice, uint32_t dimension) {
    const int64_t length = check_static_length(checker, choice->operands[1], dimension);
    return length == check_static_length(checker, choice->operands[2], dimension) ? length
                                                                                  : LENGTH_UNKNOWN;
}

static int64_t static_product(Checker *checker, const IrExpr *view, uint32_t rank) {
    int64_t count = 1;
    for (uint32_t i = 0; i < rank; i++) {
        const int64_t length = check_static_length(checker, view, i);
        if (length == LENGTH_UNKNOWN || __builtin_mul_overflow(count, length, &count))
            return LENGTH_UNKNOWN;
    }
    return count;
}

static int64_t cut_length(Checker *checker, const IrExpr *cut) {
    const int64_t first = constant_length(cut->operands[1]);
    const int64_t end = cut->operand_count > 2
                            ? constant_length(cut->operands[2])
                            : check_static_length(checker, cut->operands[0], cut->number);
    if (first == LENGTH_UNKNOWN || end == LENGTH_UNKNOWN)
        return LENGTH_UNKNOWN;
    if (cut->kind == IR_STEP)
        return end ? (end - 1) / first + 1 : 0;
    return end >= first ? end - first : LENGTH_UNKNOWN;
}

int64_t check_static_length(Checker *checker, const IrExpr *view, uint32_t dimension) {
    for (int from; (from = view_kept_dimension(view, dimension)) >= 0; view = view->operands[0])
        dimension = (uint32_t)from;
    if (view->kind == IR_VARIABLE)
        return variable_length(checker, view->var, dimension);
    if (view->kind == IR_CHOOSE)
        return common_length(checker, view, dimension);
    if (view->kind == IR_VIEW_OF)
        return array_length(view->operands[0]->type, dimension);
    if (view->kind == IR_RESHAPE)
        return constant_length(view->operands[dimension + 1]);
    if (view->kind == IR_FLATTEN)
        return check_static_count(checker, view->operands[0]);
    if (view->kind == IR_MERGE)
        return static_product(checker, view->operands[0], merged_count(view));
    return view->kind == IR_SLICE || view->kind == IR_STEP ? cut_length(checker, view)
                                                           : LENGTH_UNKNOWN;
}

int64_t check_static_count(Checker *checker, const IrExpr *view) {
    return static_product(checker, view, view->type->count);
}

void check_name_view(Checker *checker, IrVar *let, const IrExpr *view) {
    NamedView *named = NEW(checker->session, NamedView);
    named->view = view;
    for (uint32_t d = 0; d < view->type->count; d++)
        named->lengths[d] = check_static_length(checker, view, d);
    let->layout = layout_of(view);
    map_put_address(checker->session, &checker->named_views, let, named);
}

static void count_node(IrExpr *expr, void *count) {
    (void)expr;
    ++*(uint32_t *)count;
}

// A dimension may stand in for `len` of its view. The limit keeps one that uses `len` of another
// from doubling at each step.
static bool can_repeat(IrExpr *length) {
    enum { MAX_NODES = 64 };
    uint32_t nodes = 0;

    ir_walk_expr(length, &(IrWalk){.expr = count_node, .context = &nodes});
    return nodes <= MAX_NODES;
}

IrExpr *check_length(Checker *checker, IrExpr *view, uint32_t dimension, Span span) {
    const Type *i64 = type_scalar(TYPE_I64);
    const IrVar *var = view->kind == IR_VARIABLE ? view->var : NULL;
    const int64_t known = var ? variable_length(checker, var, dimension) : LENGTH_UNKNOWN;
    if (known != LENGTH_UNKNOWN)
        return ir_scalar(checker->session, i64, (Bits)known, span);
    IrExpr *declared = var && var->dims ? var->dims[dimension] : NULL;
    // What is not known here may be a constant once the target or the compile-time arguments are.
    if (var && !declared && checker->context->is_incomplete)
        return NULL;
    if (declared && var->kind == VAR_PARAMETER && can_repeat(declared)) {
        IrExpr *length = ir_copy(checker->session, declared);
        length->span = span;
        return length;
    }
    IrExpr *length = ir_node(checker->session, IR_DIMENSION, i64, span, view, NULL, NULL);
    length->number = dimension;
    return length;
}

static const IrExpr *whole_of(const IrExpr *expr) {
    while (ir_is_part(expr))
        expr = expr->operands[0];
    return expr;
}

Space check_space_of(const IrExpr *expr) {
    const IrExpr *whole = whole_of(expr);
    if (whole->type->kind == TYPE_VIEW)
        return whole->type->space;
    if (whole->kind == IR_ELEMENT)
        return whole->operands[0]->type->space;
    return is_constant(whole) ? SPACE_CONSTANT : SPACE_PRIVATE;
}

bool check_is_copy(Checker *checker, const IrExpr *place) {
    while (!map_get_address(&checker->copies, place) && ir_is_part(place))
        place = place->operands[0];
    return map_get_address(&checker->copies, place) != NULL;
}

static bool is_read_only(const IrExpr *expr) {
    const IrExpr *whole = whole_of(expr);
    if (whole->type->kind == TYPE_VIEW)
        return whole->type->read_only;
    if (whole->kind == IR_ELEMENT)
        return whole->operands[0]->type->read_only;
    return whole->kind != IR_VARIABLE || whole->var->kind != VAR_MUTABLE;
}

static IrExpr *new_view(Checker *checker, IrExpr *place, uint32_t rank) {
    const Type *element = place->type;
    for (uint32_t i = 0; i < rank; i++)
        element = element->element;
    const Type *type =
        type_view(checker->session, element, rank, check_space_of(place), is_read_only(place));
    return ir_node(checker->session, IR_VIEW_OF, type, place->span, place, NULL, NULL);
}

// A part of a constant, chosen at run time, is no place until the constant is read through a view.
static void place_constant(Checker *checker, IrExpr *part) {
    while (ir_is_part(part->operands[0]))
        part = part->operands[0];
    IrExpr *whole = part->operands[0];
    if (is_constant(whole))
        part->operands[0] = ir_node(checker->session, IR_ELEMENT, whole->type, whole->span,
                                    new_view(checker, whole, 0), NULL, NULL);
}

static bool has_scattered_lanes(const IrExpr *place) {
    for (; ir_is_part(place); place = place->operands[0])
        if (place->kind == IR_SWIZZLE && place->type->kind == TYPE_VECTOR)
            return true;
    return false;
}

static IrExpr *view_of(Checker *checker, IrExpr *place, uint32_t rank, Span span) {
    const bool is_copy = check_is_copy(checker, place);
    if (!is_copy && rank == 0 && place->kind == IR_ELEMENT && place->operand_count == 1)
        return place->operands[0];
    if (ir_is_part(place))
        place_constant(checker, place);
    if (is_constant(place) || (ir_is_place(place) && !is_copy && !has_scattered_lanes(place)))
        return new_view(checker, place, rank);
    check_error(checker, span,
                "`%s` is not in memory, so no view can refer to it; name it with `let`",
                text_of(checker, span));
    return NULL;
}

IrExpr *check_any_view(Checker *checker, Value value) {
    IrExpr *expr = check_settle(checker, value);
    if (!expr || expr->type->kind == TYPE_VIEW)
        return expr;
    if (expr->type->kind != TYPE_ARRAY && expr->kind != IR_ELEMENT) {
        check_mismatch(checker, value, "a view or an array");
        return NULL;
    }
    uint32_t rank = 0;
    for (const Type *type = expr->type; type->kind == TYPE_ARRAY && rank < MAX_RANK; rank++)
        type = type->element;
    return view_of(checker, expr, rank, value.span);
}

// An array literal or a number takes its element type from the view that it is to be.
static IrExpr *settle_literal(Checker *checker, Value value, const Type *element, uint32_t rank) {
    uint32_t lengths[MAX_RANK], depth = 0;
    for (const Value *row = &value; depth < rank && row->kind == VALUE_LIST; row = row->items)
        lengths[depth++] = row->item_count;
    if (depth < rank || (value.kind != VALUE_LIST && !is_untyped(value)))
        return check_settle(checker, value);
    while (depth-- > 0 && element)
        element = check_array_of(checker, element, lengths[depth], value.span);
    return check_coerce(checker, value, element);
}

static bool has_shape(const Type *type, const Type *element, uint32_t rank) {
    if (type->kind == TYPE_VIEW)
        return type->element == element && type->count == rank;
    for (; rank && type->kind == TYPE_ARRAY; rank--)
        type = type->element;
    return rank == 0 && type == element;
}

// How many axes the value has around elements of that type, which may be arrays themselves.
static uint32_t rank_around(Value value, const Type *element) {
    int rank = 0;
    for (; value.kind == VALUE_LIST; value = value.items[0])
        rank++;
    if (is_view(value))
        return value.expr->type->count;
    for (const Type *type = value.kind == VALUE_TYPED ? value.expr->type : NULL;
         type && type->kind == TYPE_ARRAY; type = type->element)
        rank++;
    for (; element->kind == TYPE_ARRAY; element = element->element)
        rank--;
    return rank < 0 ? 0 : rank > MAX_RANK ? MAX_RANK : (uint32_t)rank;
}

IrExpr *check_view_argument(Checker *checker, Value value, const Type *wanted,
                            bool has_leading_axes, const char *parameter) {
    const uint32_t own = rank_around(value, wanted->element);
    const uint32_t rank = has_leading_axes && own + 1 >= wanted->count ? own : wanted->count;
    if (value.kind == VALUE_LIST && own != rank)
        return check_fail(checker, value.span,
                          "`%s` needs rank %u, but is given an array of rank %u", parameter, rank,
                          own)
            .expr;
    IrExpr *expr = settle_literal(checker, value, wanted->element, rank);
    if (!expr)
        return NULL;
    if (has_shape(expr->type, wanted->element, rank))
        return expr->type->kind == TYPE_VIEW ? expr : view_of(checker, expr, rank, value.span);
    const bool needs_reshaping =
        expr->type->kind == TYPE_VIEW && expr->type->element == wanted->element && wanted->count;
    check_error(checker, value.span, "`%s` needs a view of `%s`, but is given `%s`%s%s", parameter,
                name_of(checker, wanted), name_of(checker, expr->type),
                own != rank
                    ? session_format(checker->session, ", whose rank is %u and not %u", own, rank)
                    : "",
                needs_reshaping ? "; `flat` and `reshape` change the rank" : "");
    return NULL;
}

static const char *why_fixed(const IrVar *var) {
    switch (var->kind) {
    case VAR_SIZE: return "is a size";
    case VAR_INDEX: return "is an index, which only its loop or kernel changes";
    case VAR_PARAMETER:
        return var->mode == MODE_IN ? "is an `in` parameter; declare it `inout` or `out`"
                                    : "is a copy; declare it `inout`, or copy it into a `var`";
    default:
        return var->type->kind == TYPE_VIEW ? "is a view of memory that is read only"
                                            : "is declared with `let`; declare it with `var`";
    }
}

static bool repeats_lane(const IrExpr *place) {
    for (; ir_is_part(place); place = place->operands[0]) {
        unsigned seen = 0;
        for (uint32_t i = 0; place->kind == IR_SWIZZLE && i < lanes_in(place->type); i++) {
            if (seen >> place->lanes[i] & 1)
                return true;
            seen |= 1U << place->lanes[i];
        }
    }
    return false;
}

bool check_writable(Checker *checker, const IrExpr *expr, Span span, const char *action) {
    const bool is_copy = check_is_copy(checker, expr);
    if (!is_copy && !is_read_only(expr) && !repeats_lane(expr))
        return true;
    const char *subject = text_of(checker, span);
    const IrVar *root = ir_root(expr);
    if (is_copy) {
        check_error(checker, span, "cannot %s `%s`: it is not a variable", action, subject);
    } else if (!is_read_only(expr)) {
        check_error(checker, span, "cannot %s `%s`: it repeats a lane", action, subject);
    } else if (root) {
        Diagnostic *error = check_error(checker, span, "cannot %s `%s`: `%s` %s", action, subject,
                                        root->name, why_fixed(root));
        report_note(checker->session, error, root->span, "`%s` is declared here", root->name);
    } else {
        const bool is_memory = expr->type->kind == TYPE_VIEW || ir_is_place(expr);
        check_error(checker, span, "cannot %s `%s`: it is %s", action, subject,
                    check_space_of(expr) == SPACE_CONSTANT ? "a constant"
                    : is_memory                            ? "read only"
                                                           : "not a variable");
    }
    return false;
}
