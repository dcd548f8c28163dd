// Decides how many of a map kernel's indexes each thread takes.
//
// A thread that moves 4 bytes at a time cannot keep a GPU's memory busy. Several neighbouring
// columns let it move 16, and several rows let it use again what it has loaded.
#include "lower/rewrite.h"

enum {
    // In nodes of IR, to bound the vendor compiler's time. A CPU's takes several times as long.
    LARGEST_TILE = 20000,
    LARGEST_CPU_TILE = 5000,
    LARGEST_TILED_BODY = 1500,
    MOST_UNROLLED_TRIPS = 16,
    STRIDED_COLUMNS = 4,
};

int64_t unrolled_trips(IrStmt *stmt) {
    if (stmt->kind != IR_FOR || stmt->value->kind != IR_CONSTANT ||
        stmt->end->kind != IR_CONSTANT || stmt->step->kind != IR_CONSTANT ||
        stmt->var->type->kind == TYPE_U64)
        return -1;
    const Wide distance = ((Wide)(int64_t)stmt->end->bits - (int64_t)stmt->value->bits) *
                          (stmt->counts_down ? -1 : 1);
    const Wide step = (int64_t)stmt->step->bits;
    if (step <= 0)
        return -1;
    const Wide trips = wide_max(0, (distance + step - 1) / step);
    const bool jumps = ir_count_statements(stmt->body, IR_BREAK, IR_CONTINUE) > 0;
    return trips <= MOST_UNROLLED_TRIPS && !jumps ? (int64_t)trips : -1;
}

typedef struct {
    const IrVar *column;
    uint64_t size;   // with loops unrolled, and callees counted in
    uint64_t repeat; // of the statement being measured
    bool in_loop;
    bool has_loop, has_open_loop, gathers_in_loop, is_crosswise;
    uint64_t width;       // the fewest columns that make 16 bytes of any view read along the row
    uint64_t plane_reads; // of views of rank 2 or more
} Survey;

static void survey_chain(Survey *survey, IrStmt *chain);

static bool follows_column(const IrExpr *index, const IrVar *column) {
    if (ir_is_operation(index, OP_ADD) || ir_is_operation(index, OP_SUBTRACT))
        return (index->operands[0]->kind == IR_VARIABLE && index->operands[0]->var == column) ||
               (index->operation == OP_ADD && follows_column(index->operands[1], column));
    return index->kind == IR_VARIABLE && index->var == column;
}

// Such as a pixel's channels, which are as good as one element.
static bool has_rows_of_fixed_length(const IrExpr *view) {
    return view->kind == IR_VARIABLE && view->var->dims &&
           view->var->dims[view->type->count - 1]->kind == IR_CONSTANT;
}

static void survey_element(Survey *survey, const IrExpr *element) {
    const Type *view = element->operands[0]->type;
    if (view->count == 0 || view->space != SPACE_DEVICE)
        return;
    survey->gathers_in_loop |= survey->in_loop;
    survey->plane_reads += view->count > 1 && view->read_only ? survey->repeat : 0;
    for (uint32_t i = 1; i < view->count && !has_rows_of_fixed_length(element->operands[0]); i++)
        survey->is_crosswise |= follows_column(element->operands[i], survey->column);
    const uint64_t width = WIDEST_ACCESS / alignment_of(element->type->size);
    if (follows_column(element->operands[view->count], survey->column) &&
        (!survey->width || width < survey->width))
        survey->width = width;
}

static void survey_expr(IrExpr *expr, void *context) {
    Survey *survey = context;
    survey->size += survey->repeat;
    if (expr->kind == IR_ELEMENT)
        survey_element(survey, expr);
    if (expr->kind == IR_CALL && survey->size < LARGEST_TILE)
        survey_chain(survey, expr->callee->body);
}

static void survey_slot(IrExpr **slot, void *survey) {
    ir_walk_expr(*slot, &(IrWalk){.expr = survey_expr, .context = survey});
}

static void survey_chain(Survey *survey, IrStmt *chain) {
    for (IrStmt *stmt = chain; stmt && survey->size < LARGEST_TILE; stmt = stmt->next) {
        const uint64_t repeat = survey->repeat;
        survey->size += repeat;
        ir_visit_slots(stmt, survey_slot, survey);
        const int64_t trips = unrolled_trips(stmt);
        const bool was_in_loop = survey->in_loop;
        survey->in_loop |= trips < 0 && ir_is_loop(stmt);
        survey->has_loop |= survey->in_loop;
        survey->has_open_loop |= stmt->kind == IR_WHILE || stmt->kind == IR_BREAK;
        survey->repeat *= trips > 0 ? (uint64_t)trips : 1;
        survey_chain(survey, stmt->body);
        survey->repeat = repeat;
        survey->in_loop = was_in_loop;
        survey_chain(survey, stmt->otherwise);
    }
}

static Survey survey_kernel(const IrFunction *kernel) {
    Survey survey = {.column = kernel->axes.items[kernel->axes.count - 1].index, .repeat = 1};
    survey_chain(&survey, kernel->body);
    return survey;
}

bool kernel_is_crosswise(const IrFunction *kernel) {
    return survey_kernel(kernel).is_crosswise;
}

typedef struct {
    const IrFunction *kernel;
    const IrVar *view;
    uint32_t mentions, own_elements, plain_writes, writes;
    bool is_borrowed, is_unproved;
} Uses;

static void note_use(IrExpr *expr, void *context) {
    Uses *uses = context;
    const IrAxisList *axes = &uses->kernel->axes;
    uses->mentions += expr->kind == IR_VARIABLE && expr->var == uses->view;
    uses->is_borrowed |= expr->kind == IR_VIEW_OF && ir_root(expr) == uses->view;
    bool is_own = is_element_of(expr, uses->view) && expr->operand_count == axes->count + 1;
    for (uint32_t i = 0; is_own && i < axes->count; i++) {
        const IrExpr *index = expr->operands[i + 1];
        is_own = index->kind == IR_VARIABLE && index->var == axes->items[i].index;
        uses->is_unproved |= !(index->facts & FACT_IN_RANGE);
    }
    uses->own_elements += is_own;
}

static void note_write(IrStmt *stmt, void *context) {
    Uses *uses = context;
    if (stmt->kind != IR_ASSIGN || ir_root(stmt->target) != uses->view)
        return;
    uses->writes++;
    uses->plain_writes +=
        is_element_of(stmt->target, uses->view) && !ir_contains(stmt->value, IR_TARGET);
}

static Uses uses_of(const IrFunction *kernel, const IrVar *view) {
    Uses uses = {.kernel = kernel, .view = view};
    ir_walk(kernel->body, &(IrWalk){note_write, note_use, &uses});
    return uses;
}

static bool only_own_elements(const Uses *uses) {
    return uses->mentions == uses->own_elements && !uses->is_borrowed;
}

bool view_is_elementwise(const IrFunction *kernel, const IrVar *view) {
    const Uses uses = uses_of(kernel, view);
    return only_own_elements(&uses);
}

static bool always_writes(IrStmt *chain, const IrVar *view) {
    EACH_STATEMENT (stmt, chain) {
        if ((stmt->kind == IR_ASSIGN && ir_root(stmt->target) == view) ||
            (stmt->kind == IR_BLOCK && always_writes(stmt->body, view)) ||
            (stmt->kind == IR_IF && always_writes(stmt->body, view) &&
             always_writes(stmt->otherwise, view)))
            return true;
    }
    return false;
}

static bool axes_cover(const IrFunction *kernel, const IrVar *view) {
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const IrAxis *axis = &kernel->axes.items[i];
        if (!(axis->start->facts & FACT_RANGE) || axis->start->low < 0 ||
            !ir_same(axis->end, view->dims[i]))
            return false;
    }
    return true;
}

// A view that is only sometimes written is left alone: to write it back, it would have to be read.
Ownership view_ownership(const IrFunction *kernel, const IrVar *view) {
    if (view->mode != MODE_OUT && view->mode != MODE_INOUT)
        return OWNED_NOT;
    const Uses uses = uses_of(kernel, view);
    if (uses.writes == 0 || !only_own_elements(&uses) || uses.is_unproved)
        return OWNED_NOT;
    const bool is_always_written = always_writes(kernel->body, view);
    if (uses.mentions == uses.plain_writes)
        return is_always_written ? OWNED_WRITTEN : OWNED_NOT;
    return is_always_written || axes_cover(kernel, view) ? OWNED_UPDATED : OWNED_NOT;
}

// A tile reads first and writes last, which views that may be the same must not notice.
static bool can_reorder(const IrFunction *kernel, bool is_distinct) {
    const IrStmt *last = ir_last(kernel->body);
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        const IrVar *view = kernel->parameters.items[i];
        if (!ranges_may_alias(kernel, view, is_distinct))
            continue;
        const Uses uses = uses_of(kernel, view);
        const bool writes_last = last && last->kind == IR_ASSIGN && ir_root(last->target) == view;
        if (!only_own_elements(&uses) || uses.writes > (uint32_t)writes_last)
            return false;
    }
    return true;
}

static bool can_be_wide(const IrFunction *kernel, Variant variant) {
    const IrExpr *start = kernel->axes.items[kernel->axes.count - 1].start;
    return (variant & VARIANT_EVEN_ROWS) && start->kind == IR_CONSTANT && start->bits < INT32_MAX &&
           can_reorder(kernel, variant & VARIANT_DISTINCT);
}

static uint32_t most_that_fit(uint64_t most, uint64_t size, uint64_t budget) {
    while (most > 1 && most * size > budget)
        most /= 2;
    return (uint32_t)most;
}

// The more neighbours an index reads, the more loads another row saves for the registers it costs.
static uint32_t rows_worth_sharing(uint64_t reads) {
    return reads <= 2 ? 1 : reads <= 6 ? 2 : MOST_TILE_ROWS;
}

// Beyond 2^60, counting in tiles could overflow.
static bool axes_are_moderate(const IrFunction *kernel) {
    const int64_t limit = (int64_t)1 << 60;
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const IrAxis *axis = &kernel->axes.items[i];
        if (axis->start->low < -limit || axis->start->high > limit || axis->end->high > limit)
            return false;
    }
    return true;
}

Tile plan_tile(const IrFunction *kernel, const Target *target, Variant variant, bool may_tile) {
    Tile tile = {.rows = 1, .columns = 1};
    const uint32_t rank = kernel->axes.count;
    if (kernel->kind != FUNCTION_MAP_KERNEL || rank == 0)
        return tile;
    const IrAxis *columns = &kernel->axes.items[rank - 1];
    const Survey survey = survey_kernel(kernel);
    tile.diverges = survey.has_open_loop;
    tile.is_crosswise = survey.is_crosswise && !(variant & VARIANT_FEW_ROWS);
    tile.gathers_in_loop = survey.gathers_in_loop;
    if (!may_tile || survey.has_loop || survey.size > LARGEST_TILED_BODY || !survey.width ||
        (kernel->effects & (EFFECT_ATOMIC | EFFECT_PRINTS)) || !axes_are_moderate(kernel))
        return tile;
    const uint64_t budget = target->is_cpu ? LARGEST_CPU_TILE : LARGEST_TILE;
    tile.is_wide = can_be_wide(kernel, variant);
    if (tile.is_wide) {
        tile.columns = most_that_fit(survey.width, survey.size, budget);
        tile.padding = (uint32_t)columns->start->bits % tile.columns;
    } else if (rank == 1) {
        tile.columns = most_that_fit(STRIDED_COLUMNS, survey.size, budget);
        tile.stride = tile.columns > 1 ? map_group_size(target) : 0;
    }
    if (rank > 1 && !tile.is_crosswise)
        tile.rows =
            most_that_fit(tile.is_wide ? rows_worth_sharing(survey.plane_reads) : MOST_TILE_ROWS,
                          survey.size * tile.columns, budget);
    return tile;
}
