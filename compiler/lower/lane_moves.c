// Finds which lane each lane of a shuffle reads, and the instruction that has just that pattern.
#include "lower/lane_moves.h"

#include "ir/arithmetic.h"

enum { MOST_LANES = 64, MOST_NODES = 64 };

// DPP's controls, from AMD's manuals of the instruction sets. Those below 0x100 permute four lanes.
enum {
    ROW_ROTATE = 0x120,
    WAVE_SHIFT_DOWN = 0x130,
    WAVE_ROTATE_DOWN = 0x134,
    WAVE_SHIFT_UP = 0x138,
    WAVE_ROTATE_UP = 0x13c,
    ROW_MIRROR = 0x140,
    HALF_ROW_MIRROR = 0x141,
    ROW_SHARE = 0x150,
    ROW_XOR = 0x160,
};

static uint32_t dpp_source(uint32_t control, uint32_t lane) {
    const uint32_t row = lane & ~15U, count = control & 15;
    switch (control) {
    case WAVE_SHIFT_DOWN: return lane + (lane < 63);
    case WAVE_SHIFT_UP: return lane - (lane > 0);
    case WAVE_ROTATE_DOWN: return (lane + 1) & 63;
    case WAVE_ROTATE_UP: return (lane - 1) & 63;
    case ROW_MIRROR: return lane ^ 15;
    case HALF_ROW_MIRROR: return lane ^ 7;
    default: break;
    }
    switch (control - count) {
    case ROW_ROTATE: return row | ((lane - count) & 15);
    case ROW_SHARE: return row | count;
    case ROW_XOR: return lane ^ count;
    default: return (lane & ~3U) | (control >> 2 * (lane & 3) & 3);
    }
}

// An offset that is no rotation holds masks for `and` at bit 0, and for `xor` at bit 10.
static uint32_t swizzle_source(uint32_t offset, uint32_t lane) {
    const uint32_t within =
        offset >= rotating_swizzle(0) ? lane + (offset >> 5) : (lane & offset) ^ (offset >> 10);
    return (lane & 32) | (within & 31);
}

static uint32_t move_source(LaneMove move, uint32_t lane) {
    const uint32_t control = lane_move_control(move);
    switch (lane_move_kind(move)) {
    case MOVE_READ_LANE: return control;
    case MOVE_DPP:
    case MOVE_DPP_SHIFT: return dpp_source(control, lane);
    case MOVE_SWIZZLE: return swizzle_source(control, lane);
    case MOVE_SWIZZLE_DOWN: return lane % 32 + control < 32 ? lane + control : lane;
    case MOVE_SWIZZLE_UP: return lane % 32 >= control ? lane - control : lane;
    default: return lane;
    }
}

// A few lanes settle the control of each candidate, and all lanes are then held against it. The
// cheapest come first.
static LaneMove move_for_sources(const Target *target, const uint32_t *sources) {
    const uint32_t first = sources[0] & 31, last = sources[31] & 31;
    const uint32_t quad =
        (first & 3) | (sources[1] & 3) << 2 | (sources[2] & 3) << 4 | (sources[3] & 3) << 6;
    const struct {
        unsigned needs; // AmdFeature flags
        LaneMove move;
    } candidates[] = {
        {0, lane_move(MOVE_READ_LANE, sources[0])},
        {AMD_ROW_DPP, lane_move(MOVE_DPP, quad)},
        {AMD_ROW_DPP, lane_move(MOVE_DPP, ROW_ROTATE + (-first & 15))},
        {AMD_ROW_DPP, lane_move(MOVE_DPP, ROW_MIRROR)},
        {AMD_ROW_DPP, lane_move(MOVE_DPP, HALF_ROW_MIRROR)},
        {AMD_ROW_SHARE, lane_move(MOVE_DPP, ROW_SHARE + (first & 15))},
        {AMD_ROW_SHARE, lane_move(MOVE_DPP, ROW_XOR + (first & 15))},
        {AMD_WAVE_DPP, lane_move(MOVE_DPP, WAVE_ROTATE_DOWN)},
        {AMD_WAVE_DPP, lane_move(MOVE_DPP, WAVE_ROTATE_UP)},
        {AMD_WAVE_DPP, lane_move(MOVE_DPP_SHIFT, WAVE_SHIFT_DOWN)},
        {AMD_WAVE_DPP, lane_move(MOVE_DPP_SHIFT, WAVE_SHIFT_UP)},
        {0, lane_move(MOVE_SWIZZLE, (first ^ last) | first << 10)},
        {AMD_ROTATION, lane_move(MOVE_SWIZZLE, rotating_swizzle(first))},
        {AMD_ROTATION, lane_move(MOVE_SWIZZLE_DOWN, first)},
        {AMD_ROTATION, lane_move(MOVE_SWIZZLE_UP, 31 - last)},
    };
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        uint32_t lane = 0;
        while (lane < target->warp && move_source(candidates[i].move, lane) == sources[lane])
            lane++;
        if (lane == target->warp && !(candidates[i].needs & ~target->amd_features))
            return candidates[i].move;
    }
    return MOVE_NONE;
}

static LaneMove move_for_operands(const Target *target, Operation shuffle, const Bits *operands) {
    uint32_t sources[MOST_LANES] = {0};
    for (uint32_t lane = 0; lane < target->warp; lane++) {
        const uint32_t operand = (uint32_t)operands[lane];
        const uint32_t source = shuffle == OP_SHUFFLE       ? operand % target->warp
                                : shuffle == OP_SHUFFLE_XOR ? lane ^ operand
                                : shuffle == OP_SHUFFLE_UP  ? lane - operand
                                                            : lane + operand;
        sources[lane] = source < target->warp ? source : lane;
    }
    return move_for_sources(target, sources);
}

LaneMove lane_move_by(const Target *target, Operation shuffle, int32_t operand) {
    Bits operands[MOST_LANES];
    for (uint32_t lane = 0; lane < MOST_LANES; lane++)
        operands[lane] = (Bits)operand;
    return move_for_operands(target, shuffle, operands);
}

typedef struct {
    const IrVar *var;
    const IrExpr *value;
} LetSearch;

static void find_let(IrStmt *stmt, void *context) {
    LetSearch *search = context;
    if (stmt->kind == IR_DECLARE && stmt->var == search->var)
        search->value = stmt->value;
}

typedef struct {
    const IrFunction *function;
    uint32_t nodes;
} LaneEvaluation;

static bool evaluate_lanes(LaneEvaluation *evaluation, const IrExpr *expr, Bits *values);

static bool evaluate_let(LaneEvaluation *evaluation, const IrVar *var, Bits *values) {
    LetSearch search = {.var = var};
    if (var->kind == VAR_LET)
        ir_walk(evaluation->function->body, &(IrWalk){.stmt = find_let, .context = &search});
    return search.value && evaluate_lanes(evaluation, search.value, values);
}

// False unless the expression is made of `lane()` and constants alone.
static bool evaluate_lanes(LaneEvaluation *evaluation, const IrExpr *expr, Bits *values) {
    if (++evaluation->nodes > MOST_NODES || !type_is_scalar(expr->type) ||
        type_is_float(expr->type))
        return false;
    if (expr->kind == IR_VARIABLE)
        return evaluate_let(evaluation, expr->var, values);
    const bool is_arithmetic = expr->kind == IR_OPERATION && arithmetic_has(expr->operation) &&
                               !operation_has(expr->operation, TRAIT_ATOMIC);
    if (!is_arithmetic && !ir_is_operation(expr, OP_LANE) && expr->kind != IR_CONSTANT &&
        expr->kind != IR_CONVERT && expr->kind != IR_CHOOSE)
        return false;
    Bits parts[3][MOST_LANES] = {{0}};
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!evaluate_lanes(evaluation, expr->operands[i], parts[i]))
            return false;
    for (uint32_t lane = 0; lane < MOST_LANES; lane++) {
        const Bits given[] = {parts[0][lane], parts[1][lane], parts[2][lane]};
        if (is_arithmetic && ir_is_integer_division(expr) && given[1] == 0)
            return false;
        const Type *from = expr->operand_count ? expr->operands[0]->type : NULL;
        values[lane] = is_arithmetic               ? arithmetic_apply(expr->operation, from, given)
                       : expr->kind == IR_CONSTANT ? expr->bits
                       : expr->kind == IR_CONVERT  ? arithmetic_convert(from, expr->type, given[0])
                       : expr->kind == IR_CHOOSE   ? given[given[0] ? 1 : 2]
                                                   : lane;
    }
    return true;
}

LaneMove lane_move_of(const Target *target, const IrFunction *function, const IrExpr *shuffle) {
    if (target->warp_style != WARP_STYLE_AMD || target->warp < 32)
        return MOVE_NONE;
    Bits operands[MOST_LANES];
    if (evaluate_lanes(&(LaneEvaluation){.function = function}, shuffle->operands[1], operands))
        return move_for_operands(target, shuffle->operation, operands);
    return shuffle->operation == OP_SHUFFLE ? MOVE_NONE : lane_move(MOVE_IF_KNOWN, 0);
}
