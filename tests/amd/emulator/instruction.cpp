// Turns machine code into steps, by way of the text that LLVM's disassembler gives.
#include "machine.h"

#include <algorithm>

// From llvm-c/Disassembler.h and Target.h, which only a far larger package has.
extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUDisassembler();
void *LLVMCreateDisasmCPU(const char *triple, const char *cpu, void *, int, void *, void *);
size_t LLVMDisasmInstruction(void *, const char *code, u64 room, u64 pc, char *text, size_t size);
}

// These only order or pace what the emulator does in order and at once.
static const char *const HINTS[] = {
    "s_nop",
    "v_nop",
    "s_wait",
    "s_clause",
    "s_delay_alu",
    "s_sleep",
    "s_setprio",
    "s_inst_prefetch",
    "s_set_inst_prefetch_distance",
    "s_dcache_",
    "buffer_inv",
    "buffer_wb",
    "buffer_gl0_inv",
    "buffer_gl1_inv",
    "global_inv",
    "global_wb",
    "s_barrier_signal",
    "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_",
    "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
};

// Parts of names on other generations, and what gfx11 has for them. They apply in this order.
static const std::pair<const char *, const char *> RENAMINGS[] = {
    {"_e32", ""},
    {"_e64", ""},
    {"v_dual_", "v_"},
    {"_nc_", "_"},
    {"andn1", "and_not0"},
    {"andn2", "and_not1"},
    {"orn2", "or_not1"},
    {"ff1_i32", "ctz_i32"},
    {"ffbl_b32", "ctz_i32_b32"},
    {"flbit_i32_b", "clz_i32_u"},
    {"flbit_i32", "cls_i32"},
    {"ffbh_u32", "clz_i32_u32"},
    {"ffbh_i32", "cls_i32"},
    {"cvt_flr", "cvt_floor"},
    {"cvt_rpi", "cvt_nearest"},
    {"pkrtz", "pk_rtz"},
    {"legacy_f32", "dx9_zero_f32"},
    {"accvgpr_read", "mov"},
    {"accvgpr_write", "mov"},
    {"accvgpr_mov", "mov"},
    {"v_addc_co", "v_add_co_ci"},
    {"v_subb_co", "v_sub_co_ci"},
    {"v_subbrev_co", "v_subrev_co_ci"},
    {"s_add_co_ci", "s_addc"},
    {"s_sub_co_ci", "s_subb"},
    {"s_add_co", "s_add"},
    {"s_sub_co", "s_sub"},
    {"s_addk_co", "s_addk"},
    {"mad_co_", "mad_"},
    {"s_barrier_wait", "s_barrier"},
    {"ds_read", "ds_load"},
    {"ds_write", "ds_store"},
    {"wrxchg", "storexchg"},
    {"2st64", "2_stride64"},
    {"load2", "load_2addr"},
    {"store2", "store_2addr"},
};

bool Instruction::cut(const std::string &part, const char *replacement) {
    const size_t at = name.find(part);
    if (at != std::string::npos)
        name.replace(at, part.size(), replacement);
    return at != std::string::npos;
}

std::optional<std::string> Instruction::take(const std::string &modifier) {
    const auto node = modifiers.extract(modifier);
    return node ? std::optional(node.mapped()) : std::nullopt;
}

i64 Instruction::take_number(const std::string &modifier, i64 otherwise) {
    const auto text = take(modifier);
    return text ? std::stoll(*text, nullptr, 0) : otherwise;
}

// Packs a list of digits such as [1,0,1], the first lowest.
u32 Instruction::take_list(const std::string &modifier, u32 otherwise, int bits_each) {
    const auto text = take(modifier);
    if (!text)
        return otherwise;
    u32 packed = 0;
    for (size_t i = 0; 2 * i + 1 < text->size(); i++)
        packed |= ((*text)[2 * i + 1] - '0') << (i * bits_each);
    return packed;
}

static std::vector<std::string> words_of(const std::string &text) {
    std::vector<std::string> words;
    for (size_t at = 0; (at = text.find_first_not_of(' ', at)) != std::string::npos;) {
        const size_t end = std::min(text.find(' ', at), text.size());
        words.push_back(text.substr(at, end - at - (text[end - 1] == ',')));
        at = end;
    }
    return words;
}

static Instruction parse(const std::string &text, u32 first_word) {
    const std::vector<std::string> words = words_of(text);
    Instruction instruction = {words.at(0), {}, {}, first_word};
    for (const auto &[part, replacement] : RENAMINGS)
        instruction.cut(part, replacement);
    for (size_t i = 1; i < words.size(); i++) {
        const size_t end = std::min(words[i].find_first_of(":("), words[i].size());
        if (const auto operand = parse_operand(words[i]))
            instruction.operands.push_back(*operand);
        else
            instruction.modifiers[words[i].substr(0, end)] =
                words[i].c_str() + end + !!words[i][end];
    }
    return instruction;
}

static void check_all_taken(const Instruction &instruction) {
    if (!instruction.modifiers.empty())
        fail("unknown modifier " + instruction.modifiers.begin()->first);
}

static Step decode_single(Instruction &instruction) {
    const Instruction whole = instruction;
    for (const auto decoder : {decode_control, decode_cross_lane, decode_matrix, decode_access,
                               decode_scalar, decode_vector}) {
        instruction = whole;
        if (Step step = decoder(instruction))
            return step;
    }
    return nullptr;
}

static Step decode_text(const std::string &text, u32 first_word) {
    if (std::any_of(std::begin(HINTS), std::end(HINTS),
                    [&](const char *hint) { return text.starts_with(hint); }))
        return [](Wave &) {};
    const size_t join = text.find("::");
    Instruction first = parse(text.substr(0, join), first_word), second = {};
    if (join != std::string::npos)
        second = parse(text.substr(join + 2), first_word);
    Step step = second.name.empty() ? decode_single(first) : decode_pair(first, second);
    if (!step)
        fail("unknown instruction");
    check_all_taken(first);
    check_all_taken(second);
    return step;
}

static void *make_disassembler() {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    return LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", amd_card()->arch, nullptr, 0, nullptr, nullptr);
}

void decode(const char *code, size_t room, Decoded &decoded) {
    static void *const disassembler = make_disassembler();
    char text[256] = "";
    u32 first_word;
    memcpy(&first_word, code, sizeof first_word);
    decoded.bytes = LLVMDisasmInstruction(disassembler, code, room, 0, text, sizeof text);
    decoded.text = decoded.bytes ? text + strspn(text, "\t ") : hex(first_word);
    if (!decoded.bytes)
        fail("unknown instruction");
    decoded.step = decode_text(decoded.text, first_word);
}
