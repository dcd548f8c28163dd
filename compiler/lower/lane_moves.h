// The instructions by which AMD's GPUs move a word between lanes in a fixed pattern. Any other
// shuffle computes an address for each lane, and goes through the crossbar of shared memory.
#ifndef AMBI_LOWER_LANE_MOVES_H
#define AMBI_LOWER_LANE_MOVES_H

#include "ir/ir.h"

typedef enum {
    MOVE_NONE,
    MOVE_IF_KNOWN,     // none yet, but the vendor's compiler may find the operand to be a constant
    MOVE_READ_LANE,    // of lane `control`
    MOVE_DPP,          // with that control
    MOVE_DPP_SHIFT,    // likewise, where a lane with no source keeps its own word
    MOVE_SWIZZLE,      // with that offset
    MOVE_SWIZZLE_DOWN, // a rotation by `control` lanes, where those that wrap keep their own
    MOVE_SWIZZLE_UP,
} LaneMoveKind;

// A kind and a control. It is the `number` of a lowered shuffle.
typedef uint32_t LaneMove;

static inline LaneMove lane_move(LaneMoveKind kind, uint32_t control) {
    return (uint32_t)kind << 16 | control;
}

static inline LaneMoveKind lane_move_kind(LaneMove move) {
    return (LaneMoveKind)(move >> 16);
}

static inline uint32_t lane_move_control(LaneMove move) {
    return move & 0xffff;
}

// The offset of the swizzle in which each of 32 lanes reads the one `distance` above it.
static inline uint32_t rotating_swizzle(uint32_t distance) {
    return 0xc000 | (distance & 31) << 5;
}

// For one of the four shuffles, whose second operand is `operand` in every lane.
LaneMove lane_move_by(const Target *target, Operation shuffle, int32_t operand);
// For a shuffle of checked IR, in `function`.
LaneMove lane_move_of(const Target *target, const IrFunction *function, const IrExpr *shuffle);

#endif
