// Decodes what moves values between the lanes of a wave.
#include "computation.h"

using LaneMap = std::function<int(int lane)>;

// A row is 16 lanes. Gives -1 for a lane that has no source.
static LaneMap take_dpp_pattern(Instruction &instruction) {
    using Pattern = int (*)(int lane, int n);
    static const std::pair<const char *, Pattern> patterns[] = {
        {"row_shl", [](int lane, int n) { return lane % 16 + n < 16 ? lane + n : -1; }},
        {"row_shr", [](int lane, int n) { return lane % 16 >= n ? lane - n : -1; }},
        {"row_ror", [](int lane, int n) { return (lane & 48) | ((lane - n) & 15); }},
        {"row_share", [](int lane, int n) { return (lane & 48) | n; }},
        {"row_newbcast", [](int lane, int n) { return (lane & 48) | n; }},
        {"row_xmask", [](int lane, int n) { return lane ^ n; }},
        {"row_mirror", [](int lane, int) { return lane ^ 15; }},
        {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
        {"row_bcast", [](int lane, int n) { return (lane & ~n) - 1; }},
        {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : -1; }},
        {"wave_shr", [](int lane, int) { return lane - 1; }},
        {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
        {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
    };
    for (const auto &row : patterns)
        if (const auto text = instruction.take(row.first))
            return [pattern = row.second, n = text->empty() ? 0 : std::stoi(*text)](int lane) {
                return pattern(lane, n);
            };
    const bool is_quad = instruction.modifiers.contains("quad_perm");
    if (!is_quad && !instruction.modifiers.contains("dpp8"))
        fail("unknown pattern of DPP");
    const u32 list = instruction.take_list(is_quad ? "quad_perm" : "dpp8", 0, 4);
    return [=, span = is_quad ? 4 : 8](int lane) {
        return (lane & -span) | int(list >> lane % span * 4 & 7);
    };
}

Permutation take_permutation(Instruction &instruction) {
    const i64 rows = instruction.take_number("row_mask", 15);
    const i64 banks = instruction.take_number("bank_mask", 15);
    Permutation permutation = {
        .reads_inactive = instruction.take_number("fi") != 0,
        .reads_zero = instruction.take("bound_ctrl") || instruction.modifiers.contains("dpp8"),
    };
    const LaneMap from = take_dpp_pattern(instruction);
    for (int lane = 0; lane < MOST_LANES; lane++) {
        permutation.from[lane] = from(lane);
        permutation.enabled |= u64(rows >> lane / 16 & banks >> lane % 16 / 4 & 1) << lane;
    }
    return permutation;
}

u64 permute(const Permutation &permutation, u64 exec, Lanes &lanes) {
    const Lanes before = lanes;
    u64 enabled = exec & permutation.enabled;
    for_lanes(enabled, [&](int lane) {
        const int from = permutation.from[lane];
        const bool can_read = from >= 0 && (permutation.reads_inactive || exec >> from & 1);
        lanes[lane] = can_read ? before[from] : 0;
        enabled ^= u64(!can_read && !permutation.reads_zero) << lane;
    });
    return enabled;
}

using SourceLane = std::function<int(const Wave &, int lane)>;

// Each active lane takes the value of another, or zero if that one is inactive.
static Step gather(Operand to, Operand from, const SourceLane &source_lane,
                   bool reads_inactive = false, bool reads_zero = true) {
    return [=](Wave &wave) {
        Permutation permutation = {{}, ~u64(0), reads_inactive, reads_zero};
        for (int lane = 0; lane < wave.size; lane++)
            permutation.from[lane] = source_lane(wave, lane) & (wave.size - 1);
        Lanes lanes;
        read_lanes(wave, from, B32, wave.size, lanes);
        write_lanes(wave, to, 32, permute(permutation, wave.exec(), lanes), lanes);
    };
}

// The pattern is a rotation, a permutation of each quad, or masks to and, or and xor a lane with.
static Step decode_swizzle(Instruction &instruction) {
    const u32 pattern = u16(instruction.first_word);
    if (pattern >= 0xE000)
        fail("unknown modifier, the swizzle for FFTs");
    instruction.take("offset");
    const auto from = [=](const Wave &, int lane) -> int {
        const u32 kept = (pattern & 31) | 32, by = pattern >> 5 & 31;
        if (pattern >= 0xC000)
            return (lane & kept) | ((pattern & 0x400 ? lane - by : lane + by) & ~kept);
        if (pattern >= 0x8000)
            return (lane & ~3) | (pattern >> lane % 4 * 2 & 3);
        return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
    };
    return gather(instruction.operands.at(0), instruction.operands.at(1), from);
}

static SourceLane take_addressed_lane(Instruction &instruction) {
    return [address = instruction.operands.at(1).number,
            offset = instruction.take_number("offset")](const Wave &wave, int lane) {
        return int((wave.v[address][lane] + offset) / 4);
    };
}

// Each active lane sends its value; the highest wins, and a lane that is sent none gets zero.
static Step scatter(Operand to, Operand from, const SourceLane &target_lane) {
    return [=](Wave &wave) {
        Lanes lanes = {};
        for_lanes(wave.exec(), [&](int lane) {
            lanes[target_lane(wave, lane) & (wave.size - 1)] = wave.v[from.number][lane];
        });
        write_lanes(wave, to, 32, wave.exec(), lanes);
    };
}

// Two scalars hold a selector for each lane of a row. permlanex16 reads the neighbouring row.
static Step decode_permlane(Instruction &instruction, int other_row) {
    const u32 options = instruction.take_list("op_sel");
    const std::vector<Operand> operands = instruction.operands;
    const auto from = [=](const Wave &wave, int lane) -> int {
        const u32 selectors = read_scalar(wave, operands.at(2 + lane % 16 / 8), B32);
        return ((lane & 48) ^ other_row) | (selectors >> lane % 8 * 4 & 15);
    };
    return gather(operands.at(0), operands.at(1), from, options & 1, options & 2);
}

// The odd spans of the first register change places with the even spans of the second.
static Step swap_spans(const std::vector<Operand> &operands, int span) {
    return [span, a = operands.at(0).number, b = operands.at(1).number](Wave &wave) {
        const auto old_a = wave.v[a], old_b = wave.v[b];
        for_lanes(wave.exec(), [&](int lane) {
            wave.v[lane & span ? a : b][lane] = (lane & span ? old_b : old_a)[lane ^ span];
        });
    };
}

static Step decode_one_lane(const std::string &name, const std::vector<Operand> &operands) {
    const auto lane_in = [=](const Wave &wave) {
        if (operands.size() == 3)
            return int(read_scalar(wave, operands[2], B32) % wave.size);
        return wave.exec() ? std::countr_zero(wave.exec()) : 0;
    };
    if (name == "v_writelane_b32")
        return [=](Wave &wave) {
            wave.v[operands[0].number][lane_in(wave)] = read_scalar(wave, operands[1], B32);
        };
    return [=](Wave &wave) {
        write_scalar(wave, operands[0], 32, wave.v[operands[1].number][lane_in(wave)]);
    };
}

Step decode_cross_lane(Instruction &instruction) {
    const std::string &name = instruction.name;
    const std::vector<Operand> &operands = instruction.operands;
    if (name == "v_readlane_b32" || name == "v_readfirstlane_b32" || name == "v_writelane_b32")
        return decode_one_lane(name, operands);
    if (name == "ds_swizzle_b32")
        return decode_swizzle(instruction);
    if (name == "ds_bpermute_b32")
        return gather(operands.at(0), operands.at(2), take_addressed_lane(instruction));
    if (name == "ds_permute_b32")
        return scatter(operands.at(0), operands.at(2), take_addressed_lane(instruction));
    if (name == "v_permlane16_b32" || name == "v_permlanex16_b32")
        return decode_permlane(instruction, name == "v_permlanex16_b32" ? 16 : 0);
    if (name == "v_permlane16_swap_b32" || name == "v_permlane32_swap_b32")
        return swap_spans(operands, name == "v_permlane16_swap_b32" ? 16 : 32);
    return nullptr;
}
