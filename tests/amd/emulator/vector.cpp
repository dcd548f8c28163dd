// Decodes the vector unit's arithmetic, in its plain, SDWA, DPP, mixed, packed and dual forms.
#include "computation.h"

static void select_half(Operand &operand, bool is_high, u32 bits = 16) {
    operand.shift = is_high ? bits : 0;
    operand.bits = bits;
}

// BYTE_2, WORD_1 or DWORD
static void select_part(Operand &operand, const std::optional<std::string> &part) {
    if (!part || part == "DWORD")
        return;
    operand.bits = part->starts_with("BYTE") ? 8 : 16;
    operand.shift = operand.bits * (part->back() - '0');
}

static void take_sdwa(Instruction &instruction, Computation &computation) {
    for (size_t i = 0; i < computation.sources.size(); i++)
        select_part(computation.sources[i], instruction.take("src" + std::to_string(i) + "_sel"));
    select_part(computation.destination, instruction.take("dst_sel"));
    const auto unused = instruction.take("dst_unused");
    computation.rest = unused == "UNUSED_PRESERVE" ? Computation::KEPT
                       : unused == "UNUSED_SEXT"   ? Computation::SIGN
                                                   : Computation::ZEROS;
}

// op_sel has a bit for each source that is printed, and then one for the destination.
static void take_halves(Instruction &instruction, bool keeps_rest, Computation &computation) {
    const Operation &operation = *computation.operation;
    const auto list = instruction.modifiers.find("op_sel");
    const size_t last = list == instruction.modifiers.end() ? 0 : list->second.size() / 2 - 1;
    const u32 high = instruction.take_list("op_sel");
    for (size_t i = 0; i < last; i++)
        if (high >> i & 1)
            select_half(computation.sources.at(i), true);
    if (operation.result.bits != 16)
        return;
    select_half(computation.destination, high >> last & 1 || computation.destination.shift);
    computation.rest = keeps_rest ? Computation::KEPT : Computation::ZEROS;
}

// On gfx9 only the instructions that are new with op_sel keep the other half of a register.
static bool keeps_other_half(Instruction &instruction) {
    if (amd_card()->generation > 9)
        return true;
    const bool is_new = instruction.operands.size() == 4 || instruction.name == "v_add_i16" ||
                        instruction.name == "v_sub_i16";
    return !instruction.cut("_legacy") && is_new;
}

// An integer instruction that clamps is an operation of its own.
static bool bind_vector(Instruction &instruction, Computation &computation) {
    computation.is_reversed = instruction.cut("subrev", "sub");
    const bool clamps = instruction.take("clamp").has_value();
    if (clamps && find_operation(instruction.name.substr(2) + "_clamp"))
        instruction.name += "_clamp";
    else
        computation.is_clamped = clamps;
    computation.sets_exec = instruction.cut("cmpx", "cmp");
    if (!bind(instruction, computation.sets_exec ? EXEC : VCC, computation))
        return false;
    return !computation.is_clamped || computation.operation->result.kind == Type::FLOAT;
}

static std::optional<Computation> decode_plain(Instruction &instruction) {
    Computation computation;
    const bool is_sdwa = instruction.cut("_sdwa"), keeps_rest = keeps_other_half(instruction);
    if (instruction.cut("_dpp"))
        computation.permutation = take_permutation(instruction);
    if (!bind_vector(instruction, computation))
        return std::nullopt;
    if (is_sdwa)
        take_sdwa(instruction, computation);
    else
        take_halves(instruction, keeps_rest, computation);
    return computation;
}

// v_fma_mix computes in f32, from sources that may each be either half of a register.
static Step decode_mixed(Instruction &instruction) {
    const bool is_high = instruction.cut("mixhi", "mix");
    const bool is_half = is_high || instruction.cut("mixlo", "mix");
    const u32 high = instruction.take_list("op_sel"), narrow = instruction.take_list("op_sel_hi");
    Computation computation;
    if (instruction.cut("_dpp"))
        computation.permutation = take_permutation(instruction);
    if (!bind_vector(instruction, computation))
        return nullptr;
    for_lanes(narrow, [&](int i) {
        Operand &source = computation.sources.at(i);
        source.is_widened = true;
        select_half(source, high >> i & 1 && source.kind != Operand::REAL);
    });
    if (is_half)
        select_half(computation.destination, is_high);
    return step_of({computation});
}

static Operand element_of(Operand operand, u32 bits, bool is_second) {
    if (bits == 16)
        select_half(operand, is_second);
    else if (operand.kind == Operand::VECTOR || operand.kind == Operand::SCALAR)
        operand.number += is_second;
    else if (is_second)
        operand = constant(operand.kind == Operand::INTEGER ? operand.value >> 32 : 0);
    return operand;
}

// A packed instruction is two computations, one for each element.
static Step decode_packed(Instruction &instruction) {
    const u32 second[] = {instruction.take_list("op_sel"), instruction.take_list("op_sel_hi", 7)};
    const u32 negated[] = {instruction.take_list("neg_lo"), instruction.take_list("neg_hi")};
    Computation whole;
    if (!bind_vector(instruction, whole))
        return nullptr;
    const u32 bits = whole.operation->result.bits;
    std::vector<Computation> elements(2, whole);
    for (u32 k = 0; k < 2; k++) {
        elements[k].destination = element_of(whole.destination, bits, k);
        for (size_t i = 0; i < whole.sources.size(); i++) {
            elements[k].sources[i] = element_of(whole.sources[i], bits, second[k] >> i & 1);
            elements[k].sources[i].is_negated = negated[k] >> i & 1;
        }
    }
    return step_of(elements);
}

// v_pk_mov_b32 takes an element from each source.
static Step decode_packed_move(Instruction &instruction) {
    const u32 second = instruction.take_list("op_sel");
    instruction.take("op_sel_hi");
    std::vector<Computation> moves;
    for (const u32 k : {0, 1})
        moves.push_back(
            {.operation = find_operation("mov_b32"),
             .sources = {element_of(instruction.operands.at(1 + k), 32, second >> k & 1)},
             .destination = element_of(instruction.operands.at(0), 32, k)});
    return step_of(moves);
}

static Step decode_swap(const Instruction &instruction) {
    const Operation *move = find_operation("mov_b32");
    const Operand a = instruction.operands.at(0), b = instruction.operands.at(1);
    return step_of({{.operation = move, .sources = {a}, .destination = b},
                    {.operation = move, .sources = {b}, .destination = a}});
}

Step decode_vector(Instruction &instruction) {
    if (!instruction.name.starts_with("v_"))
        return nullptr;
    if (instruction.name == "v_swap_b32")
        return decode_swap(instruction);
    if (instruction.name == "v_pk_mov_b32")
        return decode_packed_move(instruction);
    if (instruction.name.starts_with("v_fma_mix"))
        return decode_mixed(instruction);
    if (instruction.cut("v_pk_", "v_"))
        return decode_packed(instruction);
    const auto computation = decode_plain(instruction);
    return computation ? step_of({*computation}) : nullptr;
}

Step decode_pair(Instruction &first, Instruction &second) {
    const auto x = decode_plain(first), y = decode_plain(second);
    return x && y ? step_of({*x, *y}) : nullptr;
}
