// Finds the reads of a tile that are neighbours in memory, and makes them one load at its top.
//
// Range analysis gives each index as a linear form, however it was written: through `let`s, or
// through a `clamp` or `mod` that does nothing inside the tile.
#include "lower/rewrite.h"

enum { DEEPEST_ROW = 6 };

// The reads of one block of one row.
typedef struct {
    IrVar *view;
    IrExpr *row[MAX_RANK];
    int64_t block;  // counted from the tile's own
    uint32_t lanes; // a bit for each that is read
    IrExprList reads;
} Group;

typedef struct {
    Builder b;
    const IrFunction *kernel;
    IrVar *tile_column;
    uint32_t width;
    Map indexes; // IR_ELEMENT to its forms
    LIST(Group) groups;
} Combiner;

static void keep_indexes(void *context, IrExpr *element, const Form *indexes) {
    Combiner *combiner = context;
    Session *session = combiner->b.session;
    map_put_address(session, &combiner->indexes, element,
                    session_copy(session, indexes, (element->operand_count - 1) * sizeof(Form)));
}

static bool is_fixed_in_tile(const IrFunction *kernel, const IrVar *var) {
    for (uint32_t i = 0; i < kernel->axes.count; i++)
        if (kernel->axes.items[i].index == var)
            return true;
    return var->kind == VAR_PARAMETER || var->kind == VAR_SIZE;
}

static IrExpr *form_as_expr(Combiner *combiner, const Form *form, int depth);

static IrExpr *atom_as_expr(Combiner *combiner, const Atom *atom, int depth) {
    Builder *b = &combiner->b;
    if (atom->var)
        return is_fixed_in_tile(combiner->kernel, atom->var)
                   ? make_cast(b, I64_TYPE, make_ref(b, atom->var))
                   : NULL;
    IrExpr *left = atom->left ? form_as_expr(combiner, atom->left, depth + 1) : NULL;
    IrExpr *right = left ? form_as_expr(combiner, atom->right, depth + 1) : NULL;
    if (!right)
        return NULL;
    // The divisor was positive where it stood, which may have been under a condition.
    if (operation_has(atom->operation, TRAIT_DIVIDES))
        right = make_binary(b, OP_MAX, right, make_int(b, I64_TYPE, 1));
    return make_binary(b, atom->operation, left, right);
}

// An expression for the form that can stand at the top of the tile, or NULL.
static IrExpr *form_as_expr(Combiner *combiner, const Form *form, int depth) {
    Builder *b = &combiner->b;
    const Interval moderate = {-((Wide)1 << 62), (Wide)1 << 62};
    if (depth > DEEPEST_ROW || !interval_within(form_interval(form), moderate) ||
        !interval_within((Interval){form->constant, form->constant}, moderate))
        return NULL;
    IrExpr *sum = make_zero(b, I64_TYPE);
    for (uint32_t i = 0; i < form->count; i++) {
        IrExpr *atom = atom_as_expr(combiner, form->terms[i].atom, depth);
        if (!atom)
            return NULL;
        sum = make_binary(
            b, OP_ADD, sum,
            make_binary(b, OP_MULTIPLY, atom, make_int(b, I64_TYPE, form->terms[i].factor)));
    }
    return make_plus(b, sum, (int64_t)form->constant);
}

static bool same_block(const Group *a, const Group *b) {
    if (a->view != b->view || a->block != b->block)
        return false;
    for (uint32_t d = 0; d + 1 < a->view->type->count; d++)
        if (!ir_same(a->row[d], b->row[d]))
            return false;
    return true;
}

static Group *group_for(Combiner *combiner, const Group *key) {
    for (uint32_t i = 0; i < combiner->groups.count; i++)
        if (same_block(&combiner->groups.items[i], key))
            return &combiner->groups.items[i];
    PUSH(combiner->b.session, combiner->groups, *key);
    return &combiner->groups.items[combiner->groups.count - 1];
}

static void find_work(IrExpr *expr, void *found) {
    const bool may_fault = expr->kind == IR_OPERATION &&
                           operation_has(expr->operation, TRAIT_DIVIDES) &&
                           !(expr->facts & FACT_SAFE);
    *(bool *)found |= may_fault || expr->kind >= IR_INDEX;
}

// Whether it reads an input, at indexes that are in range and that need not be evaluated.
static bool is_plain_read(const IrExpr *element) {
    const IrExpr *view = element->operands[0];
    bool has_work =
        view->kind != IR_VARIABLE || view->var->mode != MODE_IN || view->type->count == 0;
    for (uint32_t i = 1; !has_work && i < element->operand_count; i++) {
        has_work = !(element->operands[i]->facts & FACT_IN_RANGE) && !element->is_unchecked;
        ir_walk_expr(element->operands[i], &(IrWalk){.expr = find_work, .context = &has_work});
    }
    return !has_work;
}

static uint32_t lane_of(const Combiner *combiner, const IrExpr *element) {
    const Form *indexes = map_get_address(&combiner->indexes, element);
    return (uint32_t)indexes[element->operand_count - 2].constant & (combiner->width - 1);
}

static void note_read(Combiner *combiner, IrExpr *element) {
    const Form *indexes = map_get_address(&combiner->indexes, element);
    const uint32_t last = element->operand_count - 2;
    const Form *column = &indexes[last];
    if (column->count != 1 || column->terms[0].atom->var != combiner->tile_column ||
        column->terms[0].factor != combiner->width ||
        !interval_within((Interval){column->constant, column->constant},
                         (Interval){INT32_MIN, INT32_MAX}))
        return;
    Group key = {.view = element->operands[0]->var,
                 .block = (int64_t)wide_floor_div(column->constant, combiner->width)};
    for (uint32_t d = 0; d < last; d++) {
        key.row[d] = form_as_expr(combiner, &indexes[d], 0);
        if (!key.row[d])
            return;
    }
    Group *group = group_for(combiner, &key);
    group->lanes |= 1U << lane_of(combiner, element);
    PUSH(combiner->b.session, group->reads, element);
}

// What a view is made of must stay in memory, so the search does not enter it.
static void find_reads(IrExpr **slot, void *context) {
    IrExpr *expr = *slot;
    if (expr->kind == IR_ELEMENT && is_plain_read(expr))
        note_read(context, expr);
    else if (expr->kind != IR_VIEW_OF)
        for (uint32_t i = 0; i < expr->operand_count; i++)
            find_reads(&expr->operands[i], context);
}

static void find_reads_in(IrStmt *stmt, void *combiner) {
    ir_visit_slots(stmt, find_reads, combiner);
}

static IrExpr *is_inside(Builder *b, IrVar *view, uint32_t dimension, const IrExpr *first,
                         uint32_t count) {
    return make_and(b,
                    make_binary(b, OP_GREATER_EQUAL, make_copy(b, first), make_zero(b, I64_TYPE)),
                    make_binary(b, OP_LESS, make_plus(b, make_copy(b, first), count - 1),
                                make_dimension(b, make_ref(b, view), dimension)));
}

// A tile is whole only if the block's columns exist. Its row need not: the reads may be guarded.
static IrVar *add_block_load(Combiner *combiner, const Group *group, IrStmt *whole) {
    Builder *b = &combiner->b;
    const uint32_t last = group->view->type->count - 1;
    IrExpr *first = make_plus(b,
                              make_binary(b, OP_MULTIPLY, make_ref(b, combiner->tile_column),
                                          make_int(b, I64_TYPE, combiner->width)),
                              group->block * combiner->width);
    whole->value =
        make_and(b, whole->value, is_inside(b, group->view, last, first, combiner->width));
    IrExpr *indexes[MAX_RANK], *row_exists = NULL;
    for (uint32_t d = 0; d < last; d++) {
        indexes[d] = make_frozen(b, "row", group->row[d]);
        row_exists = make_and(b, row_exists, is_inside(b, group->view, d, indexes[d], 1));
    }
    IrExpr *load = make_unchecked_run(b, make_unchecked_row(b, group->view, indexes), first,
                                      combiner->width, NULL);
    return add_let(b, session_format(b->session, "%s_block", group->view->name),
                   make_choice(b, row_exists, load, make_zero(b, load->type)));
}

static bool is_worth_loading(const Combiner *combiner, const Group *group) {
    const uint32_t used = (uint32_t)__builtin_popcount(group->lanes);
    return used == combiner->width ||
           (group->block == 0 && used > 1 && used * 2 >= combiner->width);
}

void combine_loads(Session *session, IrFunctionList functions, IrStmt *whole, IrVar *tile_column,
                   uint32_t width, const Premises *premises) {
    IrFunction *kernel = functions.items[functions.count - 1];
    Combiner combiner = {.b = {.session = session, .function = kernel, .span = kernel->span},
                         .kernel = kernel,
                         .tile_column = tile_column,
                         .width = width};
    Builder *b = &combiner.b;
    Premises observing = *premises;
    observing.observe = keep_indexes;
    observing.context = &combiner;
    ranges_analyse(session, functions, &observing);
    ir_walk(whole->body, &(IrWalk){.stmt = find_reads_in, .context = &combiner});
    for (uint32_t i = 0; i < combiner.groups.count; i++) {
        const Group *group = &combiner.groups.items[i];
        IrVar *block =
            is_worth_loading(&combiner, group) ? add_block_load(&combiner, group, whole) : NULL;
        for (uint32_t j = 0; block && j < group->reads.count; j++) {
            IrExpr *read = group->reads.items[j];
            *read =
                *make_index(b, make_ref(b, block), make_int(b, I32_TYPE, lane_of(&combiner, read)));
        }
    }
    ir_append(&b->out, whole->body);
    whole->body = b->out.first;
}
