// Decodes the scalar unit's instructions: arithmetic, and the control of a wave.
#include "computation.h"

#include <algorithm>

static Step decode_branch(const Instruction &instruction) {
    using Condition = bool (*)(const Wave &);
    static const std::map<std::string, Condition> conditions = {
        {"s_branch", [](const Wave &) { return true; }},
        {"s_cbranch_scc0", [](const Wave &wave) { return wave.s[SCC] == 0; }},
        {"s_cbranch_scc1", [](const Wave &wave) { return wave.s[SCC] != 0; }},
        {"s_cbranch_vccz", [](const Wave &wave) { return wave.mask_in(VCC) == 0; }},
        {"s_cbranch_vccnz", [](const Wave &wave) { return wave.mask_in(VCC) != 0; }},
        {"s_cbranch_execz", [](const Wave &wave) { return wave.exec() == 0; }},
        {"s_cbranch_execnz", [](const Wave &wave) { return wave.exec() != 0; }},
    };
    const auto found = conditions.find(instruction.name);
    if (found == conditions.end())
        return nullptr;
    return [holds = found->second, words = i16(instruction.first_word)](Wave &wave) {
        wave.pc += holds(wave) ? 4 * words : 0;
    };
}

static Step jump(Operand link, Operand target) {
    return [=](Wave &wave) {
        const u64 next = wave.pc;
        if (target.kind != Operand::OFF)
            wave.pc = read_scalar(wave, target, B64);
        write_scalar(wave, link, 64, next);
    };
}

// s_and_saveexec_b64 and its like keep EXEC, and combine it with their source.
static Step decode_save_exec(const Instruction &instruction) {
    const Operation *operation = find_operation(instruction.name.substr(2));
    if (!operation)
        return nullptr;
    const Operand exec = scalar_register(EXEC);
    return step_of({
        {.operation = find_operation("mov_b" + std::to_string(operation->result.bits)),
         .sources = {exec},
         .destination = instruction.operands.at(0),
         .is_uniform = true},
        {.operation = operation,
         .sources = {instruction.operands.at(1), exec},
         .destination = exec,
         .flag = scalar_register(SCC),
         .is_uniform = true,
         .flags_nonzero = true},
    });
}

static Step decode_indexing(Instruction &instruction) {
    instruction.take("gpr_idx");
    return
        [index = instruction.operands.at(0), mode = instruction.first_word >> 8 & 15](Wave &wave) {
            wave.s[M0] = read_scalar(wave, index, B32) % 256;
            wave.indexed = mode;
        };
}

Step decode_control(Instruction &instruction) {
    const std::string &name = instruction.name;
    const std::vector<Operand> &operands = instruction.operands;
    if (name == "s_endpgm")
        return [](Wave &wave) { wave.state = Wave::ENDED; };
    if (name == "s_barrier")
        return [](Wave &wave) { wave.state = Wave::AT_BARRIER; };
    if (name == "s_trap")
        return [](Wave &) { fail("the kernel trapped"); };
    if (name == "s_getpc_b64")
        return jump(operands.at(0), {});
    if (name == "s_setpc_b64")
        return jump({}, operands.at(0));
    if (name == "s_swappc_b64")
        return jump(operands.at(0), operands.at(1));
    if (name == "s_set_gpr_idx_on")
        return decode_indexing(instruction);
    if (name == "s_set_gpr_idx_off")
        return [](Wave &wave) { wave.indexed = 0; };
    return instruction.cut("_saveexec") ? decode_save_exec(instruction)
                                        : decode_branch(instruction);
}

static bool sets_scc_if_nonzero(const std::string &name) {
    static const char *const stems[] = {"s_and_",  "s_or_",  "s_xor_",  "s_nand_", "s_nor_",
                                        "s_xnor_", "s_not_", "s_lshl_", "s_lshr_", "s_ashr_",
                                        "s_bfe_",  "s_bcnt", "s_abs"};
    return std::any_of(std::begin(stems), std::end(stems),
                       [&](const char *stem) { return name.starts_with(stem); });
}

Step decode_scalar(Instruction &instruction) {
    static const std::pair<const char *, const char *> synonyms[] = {
        {"s_add_u32", "s_add_co_u32"},     {"s_sub_u32", "s_sub_co_u32"},
        {"s_addc_u32", "s_add_co_ci_u32"}, {"s_subb_u32", "s_sub_co_ci_u32"},
        {"movk_i32", "mov_b32"},           {"cmpk", "cmp"},
    };
    instruction.cut("v_s_", "s_");
    if (!instruction.name.starts_with("s_"))
        return nullptr;
    if (instruction.has("k_") && instruction.name.ends_with("_i32"))
        instruction.operands.back() = constant(i16(instruction.first_word));
    for (const auto &[part, replacement] : synonyms)
        instruction.cut(part, replacement);
    Computation computation = {.is_uniform = true};
    if (!bind(instruction, SCC, computation))
        return nullptr;
    computation.flags_nonzero = sets_scc_if_nonzero(instruction.name);
    if (computation.flags_nonzero)
        computation.flag = scalar_register(SCC);
    return step_of({computation});
}
