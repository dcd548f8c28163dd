// The shuffles that lowering found one of AMD's instructions for; see lower/lane_moves.h.
#include "emit/printer.h"

static const char *rotation_text(Session *session, uint32_t distance, const char *has_source) {
    return session_format(session,
                          "$T moved = ($T)__builtin_amdgcn_ds_swizzle((int)a, %#x); "
                          "return @LANE() %% 32 %s %u ? moved : a;",
                          rotating_swizzle(distance), has_source, 32 - distance);
}

// With no word of its own to keep, a DPP move can become part of the instruction that uses it.
static const char *move_text(Session *session, LaneMove move) {
    const uint32_t control = lane_move_control(move);
    const char *format = "return ($T)__builtin_amdgcn_%s(%s(int)a, %#x%s);";
    switch (lane_move_kind(move)) {
    case MOVE_READ_LANE: return session_format(session, format, "readlane", "", control, "");
    case MOVE_DPP:
        return session_format(session, format, "update_dpp", "0, ", control, ", 15, 15, true");
    case MOVE_DPP_SHIFT:
        return session_format(session, format, "update_dpp", "(int)a, ", control,
                              ", 15, 15, false");
    case MOVE_SWIZZLE_DOWN: return rotation_text(session, control, "<");
    case MOVE_SWIZZLE_UP: return rotation_text(session, 32 - control, ">=");
    default: return session_format(session, format, "ds_swizzle", "", control, "");
    }
}

// A loop that halves or doubles a distance has constants only once LLVM has unrolled it.
static void put_known_moves(Printer *printer, Use use) {
    for (uint32_t distance = 1; distance < printer->target->warp; distance *= 2) {
        const LaneMove move = lane_move_by(printer->target, use.operation, (int32_t)distance);
        if (move)
            text_format(printer->out, "if (__builtin_constant_p(b) && b == %u) return %s(a, b); ",
                        distance, emit_lane_mover(printer, use, move));
    }
    text_format(printer->out, "return %s(a, b);", emit_use_helper(printer, use));
}

const char *emit_lane_mover(Printer *printer, Use use, LaneMove move) {
    static const char *const names[] = {
        [MOVE_IF_KNOWN] = "any",  [MOVE_READ_LANE] = "lane",  [MOVE_DPP] = "dpp",
        [MOVE_DPP_SHIFT] = "dpp", [MOVE_SWIZZLE] = "swizzle", [MOVE_SWIZZLE_DOWN] = "down",
        [MOVE_SWIZZLE_UP] = "up"};
    const LaneMoveKind kind = lane_move_kind(move);
    const Type *word = type_scalar(TYPE_U32);
    const char *detail = names[kind];
    if (kind != MOVE_IF_KNOWN) {
        use = (Use){OP_SHUFFLE, 0, use.type};
        detail = session_format(printer->session, "%s_%x", detail, lane_move_control(move));
    }
    PrintedHelper helper = {
        .result = use.type, .parameters = {use.type, type_scalar(TYPE_I32)}, .count = 2};
    if (!emit_begin_use_helper(printer, &helper, use, detail))
        return helper.name;
    if (use.type != word)
        emit_each_word(printer, use.type,
                       emit_lane_mover(printer, (Use){use.operation, use.conditions, word}, move));
    else if (kind == MOVE_IF_KNOWN)
        put_known_moves(printer, use);
    else
        emit_expand(printer, use, move_text(printer->session, move));
    emit_end_helper(printer, &helper);
    return helper.name;
}
