// Linear forms, and proofs by eliminating one atom at a time.
#include "analysis/linear.h"

#include <string.h>

// These keep the work on each question constant, so that analysis is linear in the program.
enum { DEEPEST_PROOF = 5, STEPS_PER_PROOF = 160, BOUNDS_PER_ATOM = 12 };

#define MAX_CONSTANT ((Wide)1 << 80)

Interval interval_of_type(const Type *type) {
    if (type->kind == TYPE_BOOL)
        return (Interval){0, 1};
    const Wide count = (Wide)1 << (type->size * 8);
    return type_is_signed_integer(type) ? (Interval){-count / 2, count / 2 - 1}
                                        : (Interval){0, count - 1};
}

Form form_constant(Wide constant) {
    return (Form){.constant = constant};
}

Form form_atom(Atom *atom) {
    return (Form){.count = 1, .terms = {{atom, 1}}};
}

static bool within(Wide value, Wide limit) {
    return value >= -limit && value <= limit;
}

static bool combine(Wide a_factor, const Form *a, Wide b_factor, const Form *b, Form *result) {
    if (!within(a_factor, MAX_FACTOR) || !within(b_factor, MAX_FACTOR))
        return false;
    Form sum = {.constant = a_factor * a->constant + b_factor * b->constant};
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        const uint32_t a_id = i < a->count ? a->terms[i].atom->id : 0;
        const uint32_t b_id = j < b->count ? b->terms[j].atom->id : 0;
        Atom *atom = a_id >= b_id ? a->terms[i].atom : b->terms[j].atom;
        Wide factor = a_id >= b_id ? a_factor * a->terms[i++].factor : 0;
        factor += b_id >= a_id ? b_factor * b->terms[j++].factor : 0;
        if (factor == 0)
            continue;
        if (sum.count == MAX_TERMS || !within(factor, MAX_FACTOR))
            return false;
        sum.terms[sum.count++] = (Term){atom, (int64_t)factor};
    }
    if (!within(sum.constant, MAX_CONSTANT))
        return false;
    *result = sum;
    return true;
}

bool form_add(const Form *a, Wide factor, const Form *b, Form *sum) {
    return combine(1, a, factor, b, sum);
}

bool form_is_parallel(const Form *a, const Form *b) {
    return a->count == b->count && memcmp(a->terms, b->terms, a->count * sizeof(Term)) == 0;
}

bool form_equal(const Form *a, const Form *b) {
    return a->constant == b->constant && form_is_parallel(a, b);
}

static Interval term_interval(Term term) {
    const Wide a = term.factor * term.atom->range.low;
    const Wide b = term.factor * term.atom->range.high;
    return term.factor > 0 ? (Interval){a, b} : (Interval){b, a};
}

Interval form_interval(const Form *form) {
    Interval sum = {form->constant, form->constant};
    for (uint32_t i = 0; i < form->count; i++) {
        const Interval term = term_interval(form->terms[i]);
        sum.low += term.low;
        sum.high += term.high;
    }
    return sum;
}

uint32_t form_alignment(const Form *form, uint32_t most) {
    uint32_t bits = most | (uint32_t)form->constant;
    for (uint32_t i = 0; i < form->count; i++)
        bits |= (uint32_t)form->terms[i].factor;
    return bits & -bits;
}

Atom *solver_atom(Solver *solver, Interval range) {
    Atom *atom = NEW(solver->session, Atom);
    atom->id = ++solver->atom_count;
    atom->range = range;
    return atom;
}

static size_t put_key(int64_t *key, const Form *form) {
    size_t length = 0;
    key[length++] = form->count;
    key[length++] = (int64_t)form->constant;
    key[length++] = (int64_t)(form->constant >> 64);
    for (uint32_t i = 0; i < form->count; i++) {
        key[length++] = form->terms[i].atom->id;
        key[length++] = form->terms[i].factor;
    }
    return length;
}

Atom **solver_cell(Solver *solver, uintptr_t tag, const Form *left, const Form *right) {
    int64_t key[1 + 2 * (3 + 2 * MAX_TERMS)] = {(int64_t)tag};
    size_t length = 1 + put_key(key + 1, left);
    length += put_key(key + length, right);
    Atom **cell = map_get(&solver->named_atoms, key, length * sizeof *key);
    if (!cell) {
        cell = NEW(solver->session, Atom *);
        map_put(solver->session, &solver->named_atoms, key, length * sizeof *key, cell);
    }
    return cell;
}

void solver_save(Solver *solver, void *address, uint32_t size) {
    Undo undo = {.address = address, .size = size};
    memcpy(undo.bytes, address, size);
    PUSH(solver->session, solver->trail, undo);
}

void solver_restore(Solver *solver, uint32_t trail_length) {
    while (solver->trail.count > trail_length) {
        const Undo *undo = &solver->trail.items[--solver->trail.count];
        memcpy(undo->address, undo->bytes, undo->size);
    }
}

static int64_t magnitude(int64_t factor) {
    return factor < 0 ? -factor : factor;
}

// Divides `form >= 0` by the factors' common divisor. Atoms are whole, so the constant rounds down.
static void reduce(Form *form) {
    int64_t divisor = 0;
    for (uint32_t i = 0; i < form->count && divisor != 1; i++) {
        for (int64_t other = magnitude(form->terms[i].factor); other;) {
            const int64_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    if (divisor <= 1)
        return;
    for (uint32_t i = 0; i < form->count; i++)
        form->terms[i].factor /= divisor;
    form->constant = wide_floor_div(form->constant, divisor);
}

static bool slack_of(const Form *a, Wide gap, const Form *b, Form *slack) {
    if (!form_add(b, -1, a, slack))
        return false;
    slack->constant -= gap;
    reduce(slack);
    return true;
}

// `term + others >= 0`, where the others are at most `others_high`.
static void tighten(Solver *solver, Term term, Wide others_high) {
    Interval range = term.atom->range;
    const Wide limit = wide_floor_div(others_high, wide_max(magnitude(term.factor), 1));
    if (term.factor > 0)
        range.low = wide_max(range.low, -limit);
    else
        range.high = wide_min(range.high, limit);
    if (range.low > range.high || interval_within(term.atom->range, range))
        return;
    solver_save(solver, &term.atom->range, sizeof range);
    term.atom->range = range;
}

void solver_assume(Solver *solver, const Form *a, Wide gap, const Form *b) {
    Form slack;
    if (!slack_of(a, gap, b, &slack))
        return;
    const Interval whole = form_interval(&slack);
    if (whole.low >= 0)
        return;
    const Form *kept = slack.count > 1 ? session_copy(solver->session, &slack, sizeof slack) : NULL;
    for (uint32_t i = 0; i < slack.count; i++) {
        Atom *atom = slack.terms[i].atom;
        tighten(solver, slack.terms[i], whole.high - term_interval(slack.terms[i]).high);
        if (!kept)
            continue;
        const Bound bound = {kept, atom->bounds};
        solver_save(solver, (void *)&atom->bounds, sizeof(const Bound *));
        atom->bounds = session_copy(solver->session, &bound, sizeof bound);
    }
}

typedef struct {
    int steps_left;
    bool was_cut_short; // by depth, so that a deeper search may do better
} Search;

static bool prove(Search *search, const Form *goal, int depth);

static int64_t factor_in(const Form *form, const Atom *atom) {
    for (uint32_t i = 0; i < form->count; i++)
        if (form->terms[i].atom == atom)
            return form->terms[i].factor;
    return 0;
}

// Subtracts from the goal a multiple of something known to be at least 0, to cancel one term.
static bool prove_by_bound(Search *search, const Form *goal, Term term, int depth) {
    int tried = 0;
    for (const Bound *bound = term.atom->bounds; bound && tried++ < BOUNDS_PER_ATOM;
         bound = bound->next) {
        const int64_t factor = factor_in(bound->form, term.atom);
        Form rest;
        if ((factor > 0) != (term.factor > 0) ||
            !combine(magnitude(factor), goal, -magnitude(term.factor), bound->form, &rest))
            continue;
        // A whole number is at least 0 as soon as it is above -1.
        rest.constant += magnitude(factor) - 1;
        reduce(&rest);
        if (prove(search, &rest, depth))
            return true;
    }
    return false;
}

// A minimum or a maximum is one of its two operands.
static bool prove_by_cases(Search *search, const Form *goal, Term term, int depth) {
    const Atom *atom = term.atom;
    if (!atom->left || atom->operation != (term.factor > 0 ? OP_MIN : OP_MAX))
        return false;
    const Form alone = form_atom(term.atom);
    Form without, first, second;
    return form_add(goal, -term.factor, &alone, &without) &&
           form_add(&without, term.factor, atom->left, &first) &&
           form_add(&without, term.factor, atom->right, &second) && prove(search, &first, depth) &&
           prove(search, &second, depth);
}

static bool prove(Search *search, const Form *goal, int depth) {
    if (search->steps_left-- <= 0)
        return false;
    const Interval range = form_interval(goal);
    if (range.low >= 0 || range.high < 0)
        return range.low >= 0;
    if (depth == 0) {
        search->was_cut_short = true;
        return false;
    }
    // An atom is defined by older ones, so past the first step the newest is the one to remove.
    for (uint32_t i = 0; i < goal->count && (i == 0 || depth == 1); i++)
        if (prove_by_bound(search, goal, goal->terms[i], depth - 1) ||
            prove_by_cases(search, goal, goal->terms[i], depth - 1))
            return true;
    if (depth == 1 || goal->count == 1)
        return false;
    // Or its own interval is enough for it.
    Form rest = {.constant = goal->constant + term_interval(goal->terms[0]).low,
                 .count = goal->count - 1};
    memcpy(rest.terms, goal->terms + 1, rest.count * sizeof(Term));
    return within(rest.constant, MAX_CONSTANT) && prove(search, &rest, depth);
}

bool solver_proves(const Form *a, Wide gap, const Form *b) {
    Form slack;
    if (!slack_of(a, gap, b, &slack))
        return false;
    Search search = {.steps_left = STEPS_PER_PROOF, .was_cut_short = true};
    for (int depth = 1; depth <= DEEPEST_PROOF && search.was_cut_short; depth++) {
        search.was_cut_short = false;
        if (prove(&search, &slack, depth))
            return true;
    }
    return false;
}
