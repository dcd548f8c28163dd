// Lays a kernel's axes over the hardware's groups and threads.
#include "lower/lowerer.h"

typedef struct {
    IrExpr *start, *end;
} Ends;

typedef struct {
    Lowerer *l;
    const IrAxisList *axes;
    Ends ends[MAX_RANK];
} Geometry;

static IrExpr *lower_end(Lowerer *l, const IrAxis *axis, const IrExpr *end, const char *suffix) {
    return make_frozen(&l->b, session_format(l->b.session, "%s_%s", axis->index->name, suffix),
                       lower_as(l, narrowed_type(axis->index), end));
}

static Geometry lower_ends(Lowerer *l, const IrAxisList *axes) {
    Geometry geometry = {.l = l, .axes = axes};
    l->is_trusted = true;
    for (uint32_t i = 0; i < axes->count; i++) {
        const IrAxis *axis = &axes->items[i];
        geometry.ends[i].start = lower_end(l, axis, axis->start, "start");
        geometry.ends[i].end = lower_end(l, axis, axis->end, "end");
    }
    l->is_trusted = false;
    return geometry;
}

static IrExpr *axis_count(const Geometry *geometry, uint32_t axis, const Type *type) {
    Builder *b = &geometry->l->b;
    const Ends *ends = &geometry->ends[axis];
    return make_cast(
        b, type, make_exact(b, OP_SUBTRACT, make_copy(b, ends->end), make_copy(b, ends->start)));
}

static IrExpr *total_count(const Geometry *geometry, const GridRule *rule, const Type *type) {
    Builder *b = &geometry->l->b;
    IrExpr *total = make_int(b, type, 1);
    for (uint32_t i = 0; i < rule->axis_count; i++)
        total = make_exact(b, OP_MULTIPLY, total, axis_count(geometry, rule->first_axis + i, type));
    return total;
}

static IrVar *bind_index(const Geometry *geometry, uint32_t axis, IrExpr *offset) {
    Builder *b = &geometry->l->b;
    const IrVar *source = geometry->axes->items[axis].index;
    IrVar *index = lower_variable(geometry->l, source, narrowed_type(source));
    index->kind = VAR_LET;
    add_declaration(b, index,
                    make_exact(b, OP_ADD, make_copy(b, geometry->ends[axis].start),
                               make_cast(b, index->type, offset)));
    return index;
}

static IrExpr *known_not_negative(IrExpr *value, int64_t least) {
    value->facts |= FACT_RANGE;
    value->low = least;
    value->high = value->type == I32_TYPE ? INT32_MAX : INT64_MAX;
    return value;
}

// Several axes that share one counter, the last varying fastest.
static void bind_indexes(const Geometry *geometry, uint32_t first, uint32_t count, IrExpr *flat) {
    Builder *b = &geometry->l->b;
    for (uint32_t axis = first + count; axis-- > first + 1;) {
        flat = known_not_negative(make_frozen(b, "outer", flat), 0);
        IrExpr *length = known_not_negative(axis_count(geometry, axis, flat->type), 1);
        bind_index(geometry, axis,
                   make_exact(b, OP_REMAINDER, make_copy(b, flat), make_copy(b, length)));
        flat = make_exact(b, OP_DIVIDE, flat, length);
    }
    if (count)
        bind_index(geometry, first, flat);
}

static IrExpr *hardware(Builder *b, Operation operation, uint32_t dimension, const Type *type) {
    return make_cast(b, type, make_hardware_id(b, operation, dimension));
}

static IrExpr *global_id(Lowerer *l, uint32_t dimension, const Type *type) {
    Builder *b = &l->b;
    const uint32_t threads = l->unit->result->block[dimension];
    IrExpr *first = make_exact(b, OP_MULTIPLY, hardware(b, OP_GROUP_ID, dimension, type),
                               make_int(b, type, threads));
    return threads == 1 ? first
                        : make_exact(b, OP_ADD, first, hardware(b, OP_LOCAL_ID, dimension, type));
}

static void lower_body(Lowerer *l) {
    lower_chain(l, l->source->body);
    l->b.span = l->source->span;
}

static void end_thread(Lowerer *l) {
    if (!l->b.out.last || l->b.out.last->kind != IR_RETURN)
        add_fault_report(l);
}

static void lower_map_in_one_pass(const Geometry *geometry) {
    Lowerer *l = geometry->l;
    Builder *b = &l->b;
    const uint32_t rank = geometry->axes->count;
    const GridRule *layers = &l->unit->result->grid[2];
    if (rank > 2)
        bind_indexes(geometry, 0, layers->axis_count, hardware(b, OP_GROUP_ID, 2, I32_TYPE));
    IrExpr *is_outside = NULL;
    for (uint32_t axis = rank > 2 ? rank - 2 : 0; axis < rank; axis++) {
        IrVar *index = bind_index(geometry, axis, global_id(l, rank - 1 - axis, I32_TYPE));
        IrExpr *is_past = make_binary(b, OP_GREATER_EQUAL, make_ref(b, index),
                                      make_copy(b, geometry->ends[axis].end));
        is_outside = is_outside ? make_node(b, IR_OR, BOOL_TYPE, is_outside, is_past) : is_past;
    }
    if (is_outside)
        add_exit_if(b, is_outside, IR_RETURN);
    lower_body(l);
}

static void lower_folded_map(const Geometry *geometry) {
    Lowerer *l = geometry->l;
    Builder *b = &l->b;
    const GridRule *all = &l->unit->result->grid[0];
    IrExpr *place = make_frozen(b, "place", global_id(l, 0, I32_TYPE));
    add_exit_if(
        b,
        make_binary(b, OP_GREATER_EQUAL, make_copy(b, place), total_count(geometry, all, I32_TYPE)),
        IR_RETURN);
    bind_indexes(geometry, 0, all->axis_count, place);
    lower_body(l);
}

// Each thread strides by the whole grid, so that any grid is right for any size.
static void lower_map_in_loops(const Geometry *geometry, uint32_t dimensions_left) {
    Lowerer *l = geometry->l;
    Builder *b = &l->b;
    if (dimensions_left == 0) {
        lower_body(l);
        return;
    }
    const uint32_t dimension = dimensions_left - 1;
    const GridRule rule = grid_rule(dimension, geometry->axes->count);
    const IrVar *source = geometry->axes->items[rule.first_axis].index;
    IrExpr *total = make_frozen(b, session_format(b->session, "%s_count", source->name),
                                total_count(geometry, &rule, I64_TYPE));
    IrExpr *stride =
        make_frozen(b, session_format(b->session, "%s_stride", source->name),
                    make_exact(b, OP_MULTIPLY, hardware(b, OP_GROUP_COUNT, dimension, I64_TYPE),
                               make_int(b, I64_TYPE, l->unit->result->block[dimension])));
    const bool is_direct = rule.axis_count == 1 &&
                           is_constant(geometry->axes->items[rule.first_axis].start, 0) &&
                           narrowed_type(source) == I64_TYPE;
    IrVar *counter =
        is_direct ? lower_variable(l, source, I64_TYPE)
                  : make_variable(b, VAR_INDEX,
                                  session_format(b->session, "%s_offset", source->name), I64_TYPE);
    const IrChain outer = begin_chain(b);
    if (!is_direct)
        bind_indexes(geometry, rule.first_axis, rule.axis_count, make_ref(b, counter));
    lower_map_in_loops(geometry, dimension);
    IrStmt *body = end_chain(b, outer);
    add_for(b, counter, global_id(l, dimension, I64_TYPE), total, stride, body);
}

static void bind_folded_groups(const Geometry *geometry) {
    Builder *b = &geometry->l->b;
    IrExpr *flat = hardware(b, OP_GROUP_ID, 2, I64_TYPE);
    for (uint32_t d = 2; d-- > 0;)
        flat = make_exact(
            b, OP_ADD, make_exact(b, OP_MULTIPLY, flat, hardware(b, OP_GROUP_COUNT, d, I64_TYPE)),
            hardware(b, OP_GROUP_ID, d, I64_TYPE));
    flat = make_frozen(b, "group", flat);
    const GridRule *all = &geometry->l->unit->result->grid[0];
    add_exit_if(
        b,
        make_binary(b, OP_GREATER_EQUAL, make_copy(b, flat), total_count(geometry, all, I64_TYPE)),
        IR_RETURN);
    bind_indexes(geometry, 0, all->axis_count, flat);
}

static void bind_threads(Lowerer *l) {
    const Geometry threads = lower_ends(l, &l->source->threads);
    const uint32_t rank = threads.axes->count;
    if (threads_are_in_one_row(l->unit->target, l->source)) {
        bind_indexes(&threads, 0, rank, local_id(l, 0));
        return;
    }
    const bool is_merged =
        rank == 3 && l->unit->result->block[2] != ir_axis_length(&threads.axes->items[0]);
    if (is_merged)
        bind_indexes(&threads, 0, 2, local_id(l, 1));
    for (uint32_t axis = is_merged ? 2 : 0; axis < rank; axis++)
        bind_index(&threads, axis, local_id(l, rank - 1 - axis));
}

static void lower_group_kernel(const Geometry *groups) {
    Lowerer *l = groups->l;
    const uint32_t rank = groups->axes->count;
    begin_shared(l);
    if (l->unit->result->grid_is_folded)
        bind_folded_groups(groups);
    for (uint32_t axis = 0; !l->unit->result->grid_is_folded && axis < rank; axis++)
        bind_index(groups, axis, make_hardware_id(&l->b, OP_GROUP_ID, rank - 1 - axis));
    bind_threads(l);
    lower_body(l);
}

static void lower_serial_kernel(const Geometry *geometry) {
    Lowerer *l = geometry->l;
    Builder *b = &l->b;
    const GridRule all = {.axis_count = geometry->axes->count};
    IrExpr *total = make_frozen(b, "blocks", total_count(geometry, &all, I64_TYPE));
    IrVar *block = make_variable(b, VAR_INDEX, "block", I64_TYPE);
    const IrChain outer = begin_chain(b);
    bind_indexes(geometry, 0, all.axis_count, make_ref(b, block));
    if (l->source->kind == FUNCTION_GROUP_KERNEL) {
        const IrChain indexes = begin_chain(b);
        begin_shared(l);
        bind_threads(l);
        lower_body(l);
        add_thread_loops(l, end_chain(b, indexes));
    } else {
        lower_body(l);
    }
    add_loop_over_part(l, block, total, end_chain(b, outer));
}

// A caller of plain C may give empty axes, as a launch never does.
static void leave_if_empty(Lowerer *l) {
    l->is_trusted = true;
    for (uint32_t i = 0; i < l->unit->emptiness.count; i++)
        add_exit_if(&l->b, lower_value(l, l->unit->emptiness.items[i]), IR_RETURN);
    l->is_trusted = false;
}

void lower_kernel_body(Lowerer *kernel) {
    leave_if_empty(kernel);
    const Geometry geometry = lower_ends(kernel, &kernel->source->axes);
    const uint32_t rank = geometry.axes->count;
    if (kernel->unit->is_serial) {
        lower_serial_kernel(&geometry);
        return;
    }
    if (kernel->source->kind == FUNCTION_GROUP_KERNEL)
        lower_group_kernel(&geometry);
    else if (kernel->unit->schedule.is_folded)
        lower_folded_map(&geometry);
    else if (variant_needs_loops(kernel->unit->variant))
        lower_map_in_loops(&geometry, rank < 3 ? rank : 3);
    else
        lower_map_in_one_pass(&geometry);
    end_thread(kernel);
}
