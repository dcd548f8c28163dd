// Reads the patterns of subscripts, and sorts a view's accumulations by them.
#include "reduce/channels.h"

#include "analysis/effects.h"
#include "analysis/safety.h"

enum { LARGEST_OFFSET = 40, MOST_CHANNELS = 1024, MOST_UNCOMPENSATED = 32, MOST_KEYS = 1 << 20 };
// No axis that a launch can get through is long enough for its multiples to wrap around and meet.
enum { LARGEST_SCALE = 1 << 24 };

typedef struct EnclosingLoops {
    const IrStmt *loop;
    const struct EnclosingLoops *outer;
} EnclosingLoops;

struct PatternFinder {
    Session *scratch;
    Builder b;
    Map patterns; // of the axes, the loops' indexes and the `let`s that have one
    Map uniform;  // the variables that are the same for every index
    Map lets;     // the value of each
    Map guards;   // of each `let` that is directly in an `if`, the condition
    Map loops;    // around each statement
};

static void count_node(IrExpr *expr, void *count) {
    (void)expr;
    ++*(uint32_t *)count;
}

static bool is_fixed(const Pattern *pattern) {
    return pattern->axis < 0 && !pattern->loop;
}

static bool is_argument(const IrVar *var) {
    return var->kind == VAR_SIZE || (var->kind == VAR_PARAMETER && var->mode <= MODE_IN);
}

static bool has_variable_index(const IrExpr *part) {
    for (; ir_is_part(part); part = part->operands[0])
        if (part->kind == IR_INDEX && part->operands[1]->kind != IR_CONSTANT)
            return true;
    return false;
}

// A copy in terms of the parameters, which a host can evaluate; or NULL.
static IrExpr *fixed_copy(PatternFinder *finder, const IrExpr *expr) {
    Builder *b = &finder->b;
    const Pattern *named =
        expr->kind == IR_VARIABLE ? map_get_address(&finder->patterns, expr->var) : NULL;
    if (named)
        return is_fixed(named) ? make_cast(b, expr->type, make_copy(b, named->offset)) : NULL;
    const IrExpr *whole = ir_whole(expr);
    if (whole != expr && type_is_integer(expr->type) && whole->kind == IR_VARIABLE &&
        is_argument(whole->var) && !has_variable_index(expr))
        return make_copy(b, expr);
    const bool is_arithmetic = expr->kind == IR_OPERATION || expr->kind == IR_CONVERT;
    if (!type_is_integer(expr->type) || !(is_arithmetic || expr->kind == IR_CONSTANT ||
                                          (expr->kind == IR_VARIABLE && is_argument(expr->var))))
        return NULL;
    IrExpr *copy = ir_copy_node(b->session, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!(copy->operands[i] = fixed_copy(finder, expr->operands[i])))
            return NULL;
    return copy;
}

static bool read_fixed(PatternFinder *finder, const IrExpr *expr, Pattern *pattern) {
    uint32_t nodes = 0;
    ir_walk_expr((IrExpr *)expr, &(IrWalk){.expr = count_node, .context = &nodes});
    IrExpr *copy = nodes <= LARGEST_OFFSET ? fixed_copy(finder, expr) : NULL;
    if (!copy || !expr_is_speculatable(copy))
        return false;
    *pattern = (Pattern){make_cast(&finder->b, I64_TYPE, copy), .axis = -1};
    return true;
}

// An index that is cut to 32 bits is itself until it is out of any view's range, provided that its
// axis starts within them. A multiple of it would wrap around too soon.
static bool keeps_value(const PatternFinder *finder, const IrExpr *conversion,
                        const Pattern *pattern) {
    const IrExpr *start =
        pattern->axis < 0 ? NULL : finder->b.function->axes.items[pattern->axis].start;
    return conversion->type->size == sizeof(int64_t) ||
           (conversion->type == I32_TYPE && pattern->scale <= 1 &&
            (!start || (start->kind == IR_CONSTANT && start->bits < INT32_MAX)));
}

static bool read_pattern(PatternFinder *finder, const IrExpr *expr, Pattern *pattern);

static bool read_sum(PatternFinder *finder, const IrExpr *sum, Pattern *pattern) {
    Builder *b = &finder->b;
    Pattern left, right;
    if (!read_pattern(finder, sum->operands[1], &right) ||
        !read_pattern(finder, sum->operands[0], &left) ||
        (sum->operation == OP_SUBTRACT && !is_fixed(&right)) ||
        (left.axis >= 0 && right.axis >= 0) || (left.loop && right.loop))
        return false;
    const bool is_left = left.axis >= 0 || is_fixed(&right);
    const Pattern *added = is_left ? &right : &left;
    *pattern = is_left ? left : right;
    pattern->loop = left.loop ? left.loop : right.loop;
    pattern->offset =
        make_binary(b, sum->operation, make_copy(b, pattern->offset), make_copy(b, added->offset));
    return true;
}

static bool read_multiple(PatternFinder *finder, const IrExpr *product, Pattern *pattern) {
    Builder *b = &finder->b;
    Pattern factor;
    const bool is_second = read_fixed(finder, product->operands[1], &factor);
    if ((!is_second && !read_fixed(finder, product->operands[0], &factor)) ||
        factor.offset->kind != IR_CONSTANT ||
        !read_pattern(finder, product->operands[!is_second], pattern) || pattern->loop)
        return false;
    const Wide scale = (Wide)pattern->scale * (int64_t)factor.offset->bits;
    pattern->scale = (int64_t)scale;
    pattern->offset = make_binary(b, OP_MULTIPLY, make_copy(b, pattern->offset), factor.offset);
    return scale > 0 && scale <= LARGEST_SCALE;
}

static bool read_pattern(PatternFinder *finder, const IrExpr *expr, Pattern *pattern) {
    const Pattern *named =
        expr->kind == IR_VARIABLE ? map_get_address(&finder->patterns, expr->var) : NULL;
    if (named) {
        *pattern = *named;
        return true;
    }
    if (read_fixed(finder, expr, pattern))
        return true;
    if (expr->kind == IR_CONVERT)
        return type_is_integer(expr->operands[0]->type) &&
               read_pattern(finder, expr->operands[0], pattern) &&
               keeps_value(finder, expr, pattern);
    if (ir_is_operation(expr, OP_MULTIPLY))
        return expr->type == I64_TYPE && read_multiple(finder, expr, pattern);
    return (ir_is_operation(expr, OP_ADD) || ir_is_operation(expr, OP_SUBTRACT)) &&
           (expr->type == I64_TYPE || expr->type == I32_TYPE) && read_sum(finder, expr, pattern);
}

static bool is_uniform(const PatternFinder *finder, const IrExpr *expr) {
    if (expr->kind == IR_VARIABLE)
        return is_argument(expr->var) || map_get_address(&finder->uniform, expr->var);
    if (expr->kind == IR_DIMENSION && viewed_parameter(expr->operands[0]))
        return true;
    bool holds = !(effects_of_node(expr) & EFFECTS_ORDERED);
    for (uint32_t i = 0; holds && i < expr->operand_count; i++)
        holds = is_uniform(finder, expr->operands[i]);
    return holds;
}

static void name_pattern(PatternFinder *finder, const IrVar *var, Pattern pattern) {
    uint32_t nodes = 0;
    ir_walk_expr(pattern.offset, &(IrWalk){.expr = count_node, .context = &nodes});
    if (nodes <= LARGEST_OFFSET)
        map_put_address(finder->scratch, &finder->patterns, var,
                        session_copy(finder->scratch, &pattern, sizeof pattern));
}

static void read_variable(PatternFinder *finder, const IrStmt *stmt) {
    const bool is_loop = stmt->kind == IR_FOR;
    if (!is_loop && (stmt->var->kind != VAR_LET || !stmt->value))
        return;
    if (!is_loop)
        map_put_address(finder->scratch, &finder->lets, stmt->var, stmt->value);
    Pattern pattern = {make_zero(&finder->b, I64_TYPE), -1, .loop = stmt};
    const bool is_same =
        is_uniform(finder, stmt->value) &&
        (!is_loop || (is_uniform(finder, stmt->end) && is_uniform(finder, stmt->step)));
    if (is_same)
        map_put_address(finder->scratch, &finder->uniform, stmt->var, finder);
    if (is_loop ? is_same
                : type_is_integer(stmt->var->type) && read_pattern(finder, stmt->value, &pattern))
        name_pattern(finder, stmt->var, pattern);
}

static void read_chain(PatternFinder *finder, IrStmt *chain, EnclosingLoops *around) {
    EACH_STATEMENT (stmt, chain) {
        if (stmt->var)
            read_variable(finder, stmt);
        if (around)
            map_put_address(finder->scratch, &finder->loops, stmt, around);
        EACH_STATEMENT (guarded, stmt->kind == IR_IF ? stmt->body : NULL)
            if (guarded->kind == IR_DECLARE)
                map_put_address(finder->scratch, &finder->guards, guarded->var, stmt->value);
        const EnclosingLoops inner = {stmt, around};
        read_chain(finder, stmt->body,
                   ir_is_loop(stmt) ? session_copy(finder->scratch, &inner, sizeof inner) : around);
        read_chain(finder, stmt->otherwise, around);
    }
}

PatternFinder *patterns_find(KernelUnit *unit) {
    PatternFinder *finder = NEW(unit->scratch, PatternFinder);
    *finder = (PatternFinder){.scratch = unit->scratch, .b = builder_for(unit, unit->kernel)};
    for (uint32_t a = 0; a < unit->kernel->axes.count; a++)
        name_pattern(finder, unit->kernel->axes.items[a].index,
                     (Pattern){make_zero(&finder->b, I64_TYPE), (int)a, .scale = 1});
    read_chain(finder, unit->kernel->body, NULL);
    return finder;
}

// Whether one index may give one element many terms.
static bool repeats_often(const PatternFinder *finder, const Channel *channel, const IrStmt *site) {
    Wide trips = 1;
    for (const EnclosingLoops *around = map_get_address(&finder->loops, site);
         around && trips <= MOST_UNCOMPENSATED; around = around->outer) {
        bool is_key = false;
        for (uint32_t d = 0; d < channel->view->type->count; d++)
            is_key |= channel->patterns[d].loop == around->loop;
        if (!is_key)
            trips *= constant_trips(around->loop) < 0 ? INT64_MAX : constant_trips(around->loop);
    }
    return trips > MOST_UNCOMPENSATED;
}

bool loop_range(const IrStmt *loop, Wide *low, Wide *length) {
    if (constant_trips(loop) < 0)
        return false;
    const Wide start = (int64_t)loop->value->bits, end = (int64_t)loop->end->bits;
    *low = loop->counts_down ? end + 1 : start;
    *length = wide_max(loop->counts_down ? start - end : end - start, 1);
    return true;
}

// False if the pattern has blocks that may overlap.
static bool measure_blocks(Builder *b, Pattern *pattern) {
    Wide low, length;
    if (pattern->axis < 0 || !pattern->loop)
        return true;
    if (!loop_range(pattern->loop, &low, &length) || length > pattern->scale)
        return false;
    pattern->offset =
        make_binary(b, OP_ADD, make_copy(b, pattern->offset), make_int(b, I64_TYPE, (int64_t)low));
    pattern->width = (int64_t)length;
    return true;
}

// A group's threads have shared out the loop whose index was a key, so this stands for it. It goes
// over the subscript's range, or if that is unknown the whole dimension.
static Pattern spread_key(PatternFinder *finder, const IrExpr *subscript, bool is_only_site) {
    Builder *b = &finder->b;
    IrStmt *loop = ir_new_stmt(finder->scratch, IR_WHILE, subscript->span);
    if (is_only_site && (subscript->facts & FACT_RANGE) && subscript->low <= subscript->high &&
        subscript->low > -MOST_KEYS && subscript->high < INT32_MAX &&
        subscript->high - subscript->low < MOST_KEYS) {
        loop->kind = IR_FOR;
        loop->var = session_copy(finder->scratch, &(IrVar){.type = I64_TYPE}, sizeof(IrVar));
        loop->value = make_int(b, I64_TYPE, subscript->low);
        loop->end = make_int(b, I64_TYPE, subscript->high + 1);
        loop->step = make_int(b, I64_TYPE, 1);
    }
    return (Pattern){make_zero(b, I64_TYPE), -1, .loop = loop};
}

// The lesser of `end` and any constant that the condition puts above the value.
static int64_t end_under(const IrExpr *condition, const IrExpr *value, int64_t end) {
    if (condition->kind == IR_AND)
        return end_under(condition->operands[0], value,
                         end_under(condition->operands[1], value, end));
    const bool bounds = ir_is_operation(condition, OP_LESS) && value->type == I32_TYPE &&
                        condition->operands[1]->kind == IR_CONSTANT &&
                        ir_same(condition->operands[0], value) && expr_is_invariant(value);
    return bounds ? (int64_t)wide_min(end, (int64_t)condition->operands[1]->bits) : end;
}

// The same for a block, whose subscripts are its origin plus a coordinate. A spread pads that to a
// power of two, and only the guard around it has the true length.
static bool read_spread_block(PatternFinder *finder, const IrExpr *subscript, Pattern *pattern) {
    const IrExpr *guard = NULL;
    if (subscript->kind == IR_VARIABLE) {
        guard = map_get_address(&finder->guards, subscript->var);
        subscript = map_get_address(&finder->lets, subscript->var);
    }
    if (!subscript || !ir_is_operation(subscript, OP_ADD) ||
        !read_pattern(finder, subscript->operands[0], pattern) || pattern->axis < 0 ||
        pattern->loop)
        return false;
    const IrExpr *coordinate = subscript->operands[1];
    const IrStmt *loop = pattern->loop = spread_key(finder, coordinate, true).loop;
    if (guard && loop->kind == IR_FOR && coordinate->kind == IR_CONVERT)
        loop->end->bits = (Bits)end_under(guard, coordinate->operands[0], (int64_t)loop->end->bits);
    return measure_blocks(&finder->b, pattern);
}

// 0 unless an earlier reading has numbered it, which then holds however the code has changed since.
static uint32_t channel_number(const IrStmt *site) {
    return site && ir_is_operation(site->value, OP_ACCUMULATE) ? site->value->accumulation.channel
                                                               : 0;
}

static uint32_t sites_numbered(const ViewUses *uses, uint32_t number) {
    uint32_t count = 0;
    EACH_ITEM (each, uses->sites)
        count += channel_number(each->stmt) == number;
    return count;
}

static bool read_channel(PatternFinder *finder, IrVar *view, const ViewUses *uses,
                         const Accumulation *site, Channel *channel) {
    const IrExpr *place = whole_vector(site->place);
    *channel = (Channel){.view = view, .place = place, .combine = site->combine};
    for (; ir_is_part(place); place = place->operands[0]) {
        const Type *whole = place->operands[0]->type;
        const IrExpr *index = place->kind == IR_INDEX ? place->operands[1] : NULL;
        if (index && (index->kind != IR_CONSTANT || index->bits >= whole->count))
            return false;
        channel->place_offset +=
            type_part_offset(whole, index ? (uint32_t)index->bits : place->number);
    }
    if (place->operands[0]->kind != IR_VARIABLE || place->operands[0]->var != view)
        return false;
    for (uint32_t d = 0; d < view->type->count; d++) {
        Pattern *pattern = &channel->patterns[d];
        const IrExpr *subscript = place->operands[d + 1];
        if (!read_pattern(finder, subscript, pattern) || !measure_blocks(&finder->b, pattern)) {
            if (finder->b.function->kind != FUNCTION_GROUP_KERNEL || !channel_number(site->stmt))
                return false;
            const bool is_only_site = sites_numbered(uses, channel_number(site->stmt)) == 1;
            if (!is_only_site || !read_spread_block(finder, subscript, pattern))
                *pattern = spread_key(finder, subscript, is_only_site);
        }
        channel->kept |= pattern->axis < 0 ? 0 : 1U << pattern->axis;
        channel->has_keys |= pattern->loop != NULL;
    }
    return true;
}

static bool is_same_channel(const Channel *a, const Channel *b) {
    bool same = a->place_offset == b->place_offset;
    for (uint32_t d = 0; same && d < a->view->type->count; d++)
        same = a->patterns[d].axis == b->patterns[d].axis &&
               a->patterns[d].scale == b->patterns[d].scale &&
               a->patterns[d].loop == b->patterns[d].loop &&
               ir_same(a->patterns[d].offset, b->patterns[d].offset);
    return same;
}

static Channel *find_channel(ChannelList channels, const Channel *wanted, uint32_t number) {
    for (uint32_t i = 0; i < channels.count; i++)
        if (number ? channel_number(channels.items[i]->sites.items[0].stmt) == number
                   : is_same_channel(channels.items[i], wanted))
            return channels.items[i];
    return NULL;
}

ChannelList channels_of(PatternFinder *finder, IrVar *view, const ViewUses *uses) {
    ChannelList channels = {0};
    const bool is_numbered = sites_numbered(uses, 0) < uses->sites.count;
    EACH_ITEM (site, uses->sites) {
        Channel read;
        // The reading that numbered the others found that this one is never reached.
        if (is_numbered && site->stmt && !channel_number(site->stmt))
            continue;
        if (!site->is_direct || !read_channel(finder, view, uses, site, &read) ||
            channels.count == MOST_CHANNELS)
            return (ChannelList){0};
        const uint32_t number = channel_number(site->stmt);
        Channel *channel = find_channel(channels, &read, number);
        if (!channel) {
            channel = session_copy(finder->scratch, &read, sizeof read);
            PUSH(finder->scratch, channels, channel);
        }
        channel->is_ordered = number != 0;
        channel->is_compensated |= number ? site->stmt->value->accumulation.is_compensated
                                          : site->combine == OP_ADD &&
                                                type_is_float(type_lane(site->place->type)) &&
                                                repeats_often(finder, channel, site->stmt);
        PUSH(finder->scratch, channel->sites, *site);
    }
    return channels;
}
