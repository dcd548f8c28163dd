// What is known of the result of each integer operation.
#include "analysis/range_state.h"

// No atom is larger, so that a form's interval always fits a Wide.
#define LARGEST_ATOM ((Wide)1 << 66)

Known known_constant(Wide value) {
    return (Known){{value, value}, form_constant(value)};
}

static Known known_atom(Atom *atom) {
    return (Known){atom->range, form_atom(atom)};
}

Known known_within(Analysis *analysis, Interval range) {
    if (range.low == range.high)
        return known_constant(range.low);
    return known_atom(solver_atom(&analysis->solver, range));
}

Known known_now(const Known *known) {
    return (Known){interval_meet(known->range, form_interval(&known->form)), known->form};
}

bool known_at_most(const Known *a, Wide gap, const Known *b) {
    if (a->range.high + gap <= b->range.low)
        return true;
    return a->range.low + gap <= b->range.high && solver_proves(&a->form, gap, &b->form);
}

bool known_at_least(const Known *a, Wide least) {
    const Known bound = known_constant(least);
    return known_at_most(&bound, 0, a);
}

bool known_equal(const Known *a, const Known *b) {
    return form_equal(&a->form, &b->form) || (known_at_most(a, 0, b) && known_at_most(b, 0, a));
}

static void assume_at_most(Analysis *analysis, const Known *a, Wide gap, const Known *b) {
    solver_assume(&analysis->solver, &a->form, gap, &b->form);
}

// The one atom for an operation on these two values. `*is_new` asks the caller to state its bounds.
static Known named(Analysis *analysis, Operation operation, const Known *a, const Known *b,
                   Interval range, bool *is_new) {
    Atom **cell = solver_cell(&analysis->solver, operation, &a->form, &b->form);
    *is_new = !*cell;
    if (*is_new) {
        Atom *atom = solver_atom(&analysis->solver, range);
        atom->operation = operation;
        atom->left = session_copy(analysis->session, &a->form, sizeof(Form));
        atom->right = session_copy(analysis->session, &b->form, sizeof(Form));
        solver_save(&analysis->solver, (void *)cell, sizeof(Atom *));
        *cell = atom;
    }
    return (Known){interval_meet(range, (*cell)->range), form_atom(*cell)};
}

static Known named_only(Analysis *analysis, Operation operation, const Known *a, const Known *b,
                        Interval range) {
    bool is_new;
    return named(analysis, operation, a, b, range, &is_new);
}

Known known_sum(Analysis *analysis, const Known *a, int sign, const Known *b) {
    Known sum = {.range = {a->range.low + (sign > 0 ? b->range.low : -b->range.high),
                           a->range.high + (sign > 0 ? b->range.high : -b->range.low)}};
    if (!form_add(&a->form, sign, &b->form, &sum.form))
        return named_only(analysis, sign > 0 ? OP_ADD : OP_SUBTRACT, a, b, sum.range);
    return known_now(&sum);
}

// A product too large for any type only has to stay too large, and on its own side of zero.
static Wide capped_product(Wide a, Wide b) {
    Wide product;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? LARGEST_ATOM : -LARGEST_ATOM;
    return wide_max(-LARGEST_ATOM, wide_min(product, LARGEST_ATOM));
}

static Interval interval_product(Interval a, Interval b) {
    const Wide corners[] = {capped_product(a.low, b.low), capped_product(a.low, b.high),
                            capped_product(a.high, b.low), capped_product(a.high, b.high)};
    Interval range = {corners[0], corners[0]};
    for (size_t i = 1; i < COUNT_OF(corners); i++)
        range = interval_join(range, (Interval){corners[i], corners[i]});
    return range;
}

static bool is_capped(Interval range) {
    return range.low <= -LARGEST_ATOM || range.high >= LARGEST_ATOM;
}

// `form * atom`, as a sum of products of two atoms.
static bool distribute(Analysis *analysis, const Form *form, Atom *atom, Form *product) {
    const Known common = known_atom(atom);
    const Form zero = form_constant(0);
    bool fits = form_add(&zero, form->constant, &common.form, product);
    for (uint32_t i = 0; fits && i < form->count; i++) {
        const Known other = known_atom(form->terms[i].atom);
        const Interval range = interval_product(common.range, other.range);
        if (is_capped(range))
            return false;
        const bool is_older = atom->id < form->terms[i].atom->id;
        const Known pair = named_only(analysis, OP_MULTIPLY, is_older ? &common : &other,
                                      is_older ? &other : &common, range);
        fits = form_add(product, form->terms[i].factor, &pair.form, product);
    }
    return fits;
}

// From `y < h` and `w >= 0` follows `y * w + w <= h * w`, which is what flat indexes need.
static void scale_bounds(Analysis *analysis, const Form *form, Atom *scale) {
    enum { MOST_BOUNDS = 3 };
    if (scale->range.low < 0 || form->count != 1)
        return;
    const Form zero = form_constant(0);
    const Bound *bound = form->terms[0].atom->bounds;
    for (int i = 0; bound && i < MOST_BOUNDS; i++, bound = bound->next) {
        Form scaled;
        if (bound->form->count == 2 && distribute(analysis, bound->form, scale, &scaled))
            solver_assume(&analysis->solver, &zero, 0, &scaled);
    }
}

static bool product_form(Analysis *analysis, const Form *a, const Form *b, Form *product) {
    const Form zero = form_constant(0);
    if (b->count == 0)
        return form_add(&zero, b->constant, a, product);
    if (a->count == 0 || !form_is_atom(b) || !distribute(analysis, a, b->terms[0].atom, product))
        return false;
    scale_bounds(analysis, a, b->terms[0].atom);
    if (form_is_atom(a))
        scale_bounds(analysis, b, a->terms[0].atom);
    return true;
}

// A result whose interval is capped fits no type, and its form is never trusted: see known_wrapped.
Known known_product(Analysis *analysis, const Known *a, const Known *b) {
    Known product = {.range = interval_product(a->range, b->range)};
    if (product_form(analysis, &a->form, &b->form, &product.form) ||
        product_form(analysis, &b->form, &a->form, &product.form))
        return is_capped(product.range) ? product : known_now(&product);
    // Not known_within: two products that are both capped to one point need not be equal.
    if (is_capped(product.range))
        return known_atom(solver_atom(&analysis->solver, product.range));
    return named_only(analysis, OP_MULTIPLY, a, b, product.range);
}

static bool fits_type(const Known *exact, Interval type) {
    const Known highest = known_constant(type.high);
    return known_at_least(exact, type.low) && known_at_most(exact, 0, &highest);
}

Known known_wrapped(Analysis *analysis, const Known *exact, const Type *type, unsigned *facts) {
    const Interval whole = interval_of_type(type);
    if ((analysis->is_exact && type->kind == TYPE_I64) || fits_type(exact, whole)) {
        *facts |= FACT_EXACT;
        return (Known){interval_meet(whole, exact->range), exact->form};
    }
    // The same exact value always wraps alike, so a guard on it still tells something.
    Atom **cell = solver_cell(&analysis->solver, (uintptr_t)type, &exact->form, &(Form){0});
    if (!*cell) {
        solver_save(&analysis->solver, (void *)cell, sizeof(Atom *));
        *cell = solver_atom(&analysis->solver, whole);
    }
    return known_atom(*cell);
}

static Known extreme(Analysis *analysis, Operation operation, const Known *a, const Known *b,
                     Shortcut *shortcut) {
    const bool is_min = operation == OP_MIN;
    if (is_min ? known_at_most(a, 0, b) : known_at_most(b, 0, a)) {
        *shortcut = SHORTCUT_FIRST;
        return *a;
    }
    if (is_min ? known_at_most(b, 0, a) : known_at_most(a, 0, b)) {
        *shortcut = SHORTCUT_SECOND;
        return *b;
    }
    Wide (*pick)(Wide, Wide) = is_min ? wide_min : wide_max;
    const Interval range = {pick(a->range.low, b->range.low), pick(a->range.high, b->range.high)};
    bool is_new;
    const Known result = named(analysis, operation, a, b, range, &is_new);
    if (is_new) {
        assume_at_most(analysis, is_min ? &result : a, 0, is_min ? a : &result);
        assume_at_most(analysis, is_min ? &result : b, 0, is_min ? b : &result);
    }
    return result;
}

static Known clamped(Analysis *analysis, const Known *operands, Shortcut *shortcut) {
    Shortcut raised = SHORTCUT_NONE, lowered = SHORTCUT_NONE;
    const Known above = extreme(analysis, OP_MAX, &operands[0], &operands[1], &raised);
    const Known result = extreme(analysis, OP_MIN, &above, &operands[2], &lowered);
    *shortcut = lowered == SHORTCUT_FIRST ? raised : SHORTCUT_NONE;
    return result;
}

// Splits `a` into `divisor * whole + rest`, if the rest is known to be a remainder.
static bool split_evenly(const Form *a, Wide divisor, Form *whole) {
    Form rest = {0};
    *whole = form_constant(wide_floor_div(a->constant, divisor));
    rest.constant = a->constant - whole->constant * divisor;
    for (uint32_t i = 0; i < a->count; i++) {
        const Term term = a->terms[i];
        if (term.factor % divisor == 0)
            whole->terms[whole->count++] = (Term){term.atom, (int64_t)(term.factor / divisor)};
        else
            rest.terms[rest.count++] = term;
    }
    return interval_within(form_interval(&rest), (Interval){0, divisor - 1});
}

static Known floor_by_constant(Analysis *analysis, const Known *a, Wide divisor) {
    Known quotient = {
        .range = {wide_floor_div(a->range.low, divisor), wide_floor_div(a->range.high, divisor)}};
    if (split_evenly(&a->form, divisor, &quotient.form))
        return known_now(&quotient);
    const Known by = known_constant(divisor);
    bool is_new;
    quotient = named(analysis, OP_FLOOR_DIV, a, &by, quotient.range, &is_new);
    if (is_new && divisor <= MAX_FACTOR) {
        const Known multiple = known_product(analysis, &quotient, &by);
        assume_at_most(analysis, &multiple, 0, a);
        assume_at_most(analysis, a, 1 - divisor, &multiple);
    }
    return quotient;
}

static Known modulo_by_constant(Analysis *analysis, const Known *a, Wide divisor) {
    const Known by = known_constant(divisor);
    const Known quotient = floor_by_constant(analysis, a, divisor);
    const Known multiple = known_product(analysis, &quotient, &by);
    const Known rest = known_sum(analysis, a, -1, &multiple);
    const Interval range = {0,
                            a->range.low >= 0 ? wide_min(a->range.high, divisor - 1) : divisor - 1};
    if (interval_within(form_interval(&rest.form), range))
        return rest;
    // An atom of its own keeps the interval within reach of the prover.
    bool is_new;
    const Known result = named(analysis, OP_MOD, a, &by, range, &is_new);
    if (is_new) {
        assume_at_most(analysis, &result, 0, &rest);
        assume_at_most(analysis, &rest, 0, &result);
    }
    return result;
}

// For `b` at least 1. Wrapping an index around an edge rarely needs a division.
static Shortcut modulo_shortcut(Analysis *analysis, const Known *a, const Known *b) {
    const Known twice = known_sum(analysis, b, 1, b);
    const bool is_below = known_at_most(a, 1, b);
    if (!is_below && !known_at_most(a, 1, &twice))
        return SHORTCUT_NONE;
    if (a->range.low >= 0)
        return is_below                 ? SHORTCUT_FIRST
               : known_at_most(b, 0, a) ? SHORTCUT_DIFFERENCE
                                        : SHORTCUT_WRAP_DOWN;
    const Known raised = known_sum(analysis, a, 1, b);
    if (!known_at_least(&raised, 0))
        return SHORTCUT_NONE;
    return is_below ? SHORTCUT_WRAP_UP : SHORTCUT_WRAP_BOTH;
}

static Known floor_modulo(Analysis *analysis, const Known *a, const Known *b, Shortcut *shortcut) {
    *shortcut = modulo_shortcut(analysis, a, b);
    if (*shortcut == SHORTCUT_FIRST)
        return (Known){interval_meet(a->range, (Interval){0, b->range.high - 1}), a->form};
    if (*shortcut == SHORTCUT_DIFFERENCE) {
        const Known rest = known_sum(analysis, a, -1, b);
        return (Known){interval_meet((Interval){0, b->range.high - 1}, rest.range), rest.form};
    }
    if (known_is_constant(b)) {
        *shortcut = SHORTCUT_NONE;
        return modulo_by_constant(analysis, a, b->range.low);
    }
    bool is_new;
    const Known rest = named(analysis, OP_MOD, a, b, (Interval){0, b->range.high - 1}, &is_new);
    if (is_new) {
        assume_at_most(analysis, &rest, 1, b);
        if (a->range.low >= 0)
            assume_at_most(analysis, &rest, 0, a);
    }
    return rest;
}

static Known floor_quotient(Analysis *analysis, const Known *a, const Known *b) {
    if (known_is_constant(b))
        return floor_by_constant(analysis, a, b->range.low);
    const Interval range = {
        wide_floor_div(a->range.low, a->range.low < 0 ? b->range.low : b->range.high),
        wide_floor_div(a->range.high, a->range.high < 0 ? b->range.high : b->range.low)};
    bool is_new;
    const Known quotient = named(analysis, OP_FLOOR_DIV, a, b, range, &is_new);
    if (is_new && a->range.low >= 0)
        assume_at_most(analysis, &quotient, 0, a);
    return quotient;
}

// For any divisor. After a fault, lowered code divides by 1.
static Interval any_division(const IrExpr *expr, Interval a, Interval b) {
    const Wide most = wide_max(-a.low, a.high);
    const Wide below = wide_max(wide_max(-b.low, b.high) - 1, 0);
    if (expr->operation == OP_MOD)
        return (Interval){b.low < 0 ? -below : 0, below};
    if (expr->operation == OP_REMAINDER)
        return (Interval){a.low < 0 ? wide_max(a.low, -below) : 0,
                          a.high > 0 ? wide_min(a.high, below) : 0};
    const Interval range =
        b.low >= 0 ? interval_join(a, (Interval){0, 0}) : (Interval){-most, most};
    const Interval whole = interval_of_type(expr->type);
    return interval_within(range, whole) ? range : whole;
}

static void raise_to(Known *known, Wide least) {
    if (known->range.low < least && least <= known->range.high && known_at_least(known, least))
        known->range.low = least;
}

static Known divided(Analysis *analysis, const IrExpr *expr, Known *a, Known *b, unsigned *facts,
                     Shortcut *shortcut) {
    const Interval whole = interval_of_type(expr->type);
    raise_to(a, 0);
    raise_to(b, 1);
    if (b->range.low > 0 || b->range.high < 0)
        *facts |= FACT_SAFE;
    if (a->range.low > whole.low || b->range.low >= 0 || b->range.high < -1)
        *facts |= FACT_EXACT;
    const bool truncates = expr->operation == OP_DIVIDE || expr->operation == OP_REMAINDER;
    if (b->range.low < 1 || (truncates && a->range.low < 0))
        return known_within(analysis, interval_meet(any_division(expr, a->range, b->range), whole));
    if (expr->operation == OP_MOD || expr->operation == OP_REMAINDER)
        return floor_modulo(analysis, a, b, shortcut);
    if (expr->operation != OP_CEIL_DIV)
        return floor_quotient(analysis, a, b);
    const Known one = known_constant(1);
    const Known before = known_sum(analysis, a, -1, &one);
    const Known quotient = floor_quotient(analysis, &before, b);
    return known_sum(analysis, &quotient, 1, &one);
}

static Known shifted(Analysis *analysis, const IrExpr *expr, const Known *a, const Known *count,
                     unsigned *facts) {
    const Interval counts = {0, (Wide)expr->type->size * 8 - 1};
    const bool is_plain = interval_within(count->range, counts);
    const Interval by = is_plain ? count->range : counts;
    const Known power = known_within(analysis, (Interval){(Wide)1 << by.low, (Wide)1 << by.high});
    if (expr->operation == OP_SHIFT_RIGHT) {
        *facts |= is_plain ? FACT_EXACT : 0;
        return floor_quotient(analysis, a, &power);
    }
    const Known exact = known_product(analysis, a, &power);
    unsigned kept = 0;
    const bool was_exact = analysis->is_exact;
    analysis->is_exact = false;
    const Known result = known_wrapped(analysis, &exact, expr->type, &kept);
    analysis->is_exact = was_exact;
    *facts |= is_plain && a->range.low >= 0 ? kept : 0;
    return result;
}

static Wide all_ones_from(Wide value) {
    Wide ones = 0;
    while (ones < value)
        ones = ones * 2 + 1;
    return ones;
}

static Known masked(Analysis *analysis, const Type *type, Known *a, Known *b) {
    raise_to(a, 0);
    raise_to(b, 0);
    if (known_is_constant(b) && b->range.low >= 0 && all_ones_from(b->range.low) == b->range.low)
        return modulo_by_constant(analysis, a, b->range.low + 1);
    const Wide unit = -b->range.low;
    if (known_is_constant(b) && unit > 0 && all_ones_from(unit - 1) == unit - 1) {
        const Known units = floor_by_constant(analysis, a, unit);
        const Known each = known_constant(unit);
        return known_product(analysis, &units, &each);
    }
    if (a->range.low < 0 && b->range.low < 0)
        return known_within(analysis, interval_of_type(type));
    const Wide high = wide_min(a->range.low < 0 ? b->range.high : a->range.high,
                               b->range.low < 0 ? a->range.high : b->range.high);
    const Known result = named_only(analysis, OP_BIT_AND, a, b, (Interval){0, high});
    if (a->range.low >= 0)
        assume_at_most(analysis, &result, 0, a);
    if (b->range.low >= 0)
        assume_at_most(analysis, &result, 0, b);
    return result;
}

static Known merged_bits(Analysis *analysis, const IrExpr *expr, const Known *a, const Known *b) {
    const Interval both = interval_join(a->range, b->range);
    const Wide ones = all_ones_from(wide_max(both.high, -both.low - 1));
    return named_only(analysis, expr->operation, a, b,
                      (Interval){both.low < 0 ? -ones - 1 : 0, ones});
}

static Known absolute(Analysis *analysis, const Known *a) {
    const Known zero = known_constant(0);
    const Known negated = known_sum(analysis, &zero, -1, a);
    Shortcut unused;
    Known result = extreme(analysis, OP_MAX, a, &negated, &unused);
    assume_at_most(analysis, &zero, 0, &result);
    result.range = interval_meet(result.range, (Interval){0, result.range.high});
    return result;
}

// The operations whose exact result may not fit.
static bool exact_result(Analysis *analysis, Operation operation, const Known *operands,
                         Known *exact) {
    const Known zero = known_constant(0);
    switch (operation) {
    case OP_ADD: *exact = known_sum(analysis, &operands[0], 1, &operands[1]); return true;
    case OP_SUBTRACT: *exact = known_sum(analysis, &operands[0], -1, &operands[1]); return true;
    case OP_MULTIPLY: *exact = known_product(analysis, &operands[0], &operands[1]); return true;
    case OP_NEGATE: *exact = known_sum(analysis, &zero, -1, &operands[0]); return true;
    case OP_ABS: *exact = absolute(analysis, &operands[0]); return true;
    default: return false;
    }
}

Known known_operation(Analysis *analysis, const IrExpr *expr, Known *operands, unsigned *facts,
                      Shortcut *shortcut) {
    Known *a = &operands[0], *b = &operands[1];
    Known exact;
    if (exact_result(analysis, expr->operation, operands, &exact))
        return known_wrapped(analysis, &exact, expr->type, facts);
    if (operation_has(expr->operation, TRAIT_DIVIDES))
        return divided(analysis, expr, a, b, facts, shortcut);
    switch (expr->operation) {
    case OP_MIN:
    case OP_MAX: return extreme(analysis, expr->operation, a, b, shortcut);
    case OP_CLAMP: return clamped(analysis, operands, shortcut);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT: return shifted(analysis, expr, a, b, facts);
    case OP_BIT_AND:
        return known_is_constant(a) ? masked(analysis, expr->type, b, a)
                                    : masked(analysis, expr->type, a, b);
    case OP_BIT_OR:
    case OP_BIT_XOR: return merged_bits(analysis, expr, a, b);
    case OP_SELECT:
        return known_either(analysis, outline_of(analysis, b), outline_of(analysis, &operands[2]));
    case OP_SIGN: return known_within(analysis, (Interval){a->range.low < 0 ? -1 : 0, 1});
    case OP_POPCOUNT:
    case OP_CLZ:
    case OP_CTZ: return known_within(analysis, (Interval){0, (Wide)expr->type->size * 8});
    default: return known_within(analysis, interval_of_type(expr->type));
    }
}

Outline outline_of(const Analysis *analysis, const Known *known) {
    Known now = known_now(known);
    raise_to(&now, 0);
    Outline outline = {now.range, 0};
    for (uint32_t i = 0; now.range.low >= 0 && i < analysis->limit_count; i++)
        if (solver_proves(&now.form, 1, &analysis->limits[i]))
            outline.below |= 1U << i;
    return outline;
}

Known known_either(Analysis *analysis, Outline a, Outline b) {
    const Known joined = known_within(analysis, interval_join(a.range, b.range));
    for (uint32_t i = 0; i < analysis->limit_count; i++)
        if (a.below & b.below & 1U << i)
            solver_assume(&analysis->solver, &joined.form, 1, &analysis->limits[i]);
    return known_now(&joined);
}
