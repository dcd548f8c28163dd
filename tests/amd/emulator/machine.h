// What the parts of the emulator share: the state of a wave, and instructions before and after
// they are decoded. It models no cache, wait count, hazard or time.
#ifndef AMBI_TESTS_AMD_MACHINE_H
#define AMBI_TESTS_AMD_MACHINE_H

#include "emulator.h"

#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;

template <class T> T from_bits(u64 bits) {
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T> u64 bits_of(T value) {
    u64 bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

constexpr u64 low_bits(u32 count) {
    return count >= 64 ? ~u64(0) : (u64(1) << count) - 1;
}

constexpr i64 sign_extend(u64 value, u32 bits) {
    return i64(value << (64 - bits)) >> (64 - bits);
}

// card.cpp

// Throws std::runtime_error, which the functions of emulator.h catch and report.
[[noreturn]] void fail(const std::string &reason);
std::string setting(const char *variable, const char *otherwise);
std::string hex(u64 number);

// Held by whatever allocates or launches.
extern std::recursive_mutex card_lock;

// Waves

enum { MOST_LANES = 64, FIRST_AGPR = 256, VECTOR_REGISTERS = 512 };
enum { FLAT_SCRATCH = 102, VCC = 106, TTMP = 108, M0 = 124, EXEC = 126, SCC = 253 };

// Where LDS and scratch lie among flat addresses.
constexpr u64 LDS_APERTURE = u64(0x7f01) << 48, SCRATCH_APERTURE = u64(0x7f02) << 48;

// Which operands have M0 added to their register's number: a bit for each source, and this one.
constexpr u32 INDEXED_DESTINATION = 8;

struct Wave {
    enum State { RUNNING, AT_BARRIER, ENDED } state;
    int size;
    u64 pc;
    u32 indexed;
    std::vector<char> *lds;
    std::vector<char> scratch; // that of each lane in turn
    std::array<u32, 256> s;
    std::array<std::array<u32, MOST_LANES>, VECTOR_REGISTERS> v;

    u64 mask_in(int number) const {
        return (s[number] | u64(s[number + 1]) << 32) & low_bits(size);
    }
    u64 exec() const {
        return mask_in(EXEC);
    }
};

template <class Visit> void for_lanes(u64 mask, Visit visit) {
    for (; mask; mask &= mask - 1)
        visit(std::countr_zero(mask));
}

// operand.cpp

struct Type {
    enum Kind { NONE, FLAG, UNSIGNED, SIGNED, FLOAT } kind;
    u32 bits;
};
constexpr Type B32 = {Type::UNSIGNED, 32}, B64 = {Type::UNSIGNED, 64};

struct Operand {
    enum Kind { OFF, SCALAR, VECTOR, INTEGER, LITERAL, REAL, LANE } kind = OFF;
    int number = 0, count = 1; // of registers
    u64 value = 0;             // a REAL's is an f64
    u32 shift = 0, bits = 0;   // the part of a register that is meant, unless `bits` is 0
    bool is_signed = false, is_negated = false, is_absolute = false;
    bool is_widened = false; // an f16 that is read as an f32
};

inline Operand scalar_register(int number) {
    return {.kind = Operand::SCALAR, .number = number};
}

inline Operand constant(u64 value) {
    return {.kind = Operand::INTEGER, .value = value};
}

inline Operand remove_at(std::vector<Operand> &operands, size_t index) {
    const Operand operand = operands.at(index);
    operands.erase(operands.begin() + i64(index));
    return operand;
}

// A value for each lane. Bits above those of its type mean nothing.
using Lanes = std::array<u64, MOST_LANES>;

std::optional<Operand> parse_operand(std::string text);
u64 read_scalar(const Wave &wave, const Operand &operand, Type type);
void write_scalar(Wave &wave, const Operand &operand, u32 bits, u64 value);
void read_lanes(const Wave &wave, const Operand &operand, Type type, int count, Lanes &lanes);
void write_lanes(Wave &wave, const Operand &operand, u32 bits, u64 mask, const Lanes &lanes);

// instruction.cpp

// An instruction as LLVM prints it, under the name that it has on gfx11.
struct Instruction {
    std::string name;
    std::vector<Operand> operands;
    std::map<std::string, std::string> modifiers; // one that nothing takes is an error
    u32 first_word;

    bool has(const char *part) const {
        return name.find(part) != std::string::npos;
    }

    // Each of these removes what it finds.
    bool cut_prefix(const std::string &prefix) {
        return name.starts_with(prefix) && cut(prefix);
    }
    bool cut(const std::string &part, const char *replacement = "");
    std::optional<std::string> take(const std::string &modifier);
    i64 take_number(const std::string &modifier, i64 otherwise = 0);
    u32 take_list(const std::string &modifier, u32 otherwise = 0, int bits_each = 1);
};

using Step = std::function<void(Wave &)>;

struct Decoded {
    std::string text;
    u32 bytes;
    Step step;
};

// Leaves the text in `decoded` even if it fails.
void decode(const char *code, size_t room, Decoded &decoded);

// Each gives an empty step for an instruction that it does not know.
Step decode_control(Instruction &instruction);
Step decode_scalar(Instruction &instruction);
Step decode_vector(Instruction &instruction);
Step decode_pair(Instruction &first, Instruction &second);
Step decode_cross_lane(Instruction &instruction);
Step decode_matrix(Instruction &instruction);
Step decode_access(Instruction &instruction);

// memory.cpp

struct Allocation {
    u64 start, bytes;
    bool is_on_host;
};

// The allocation that holds all these bytes, if its size is rounded up to a multiple of `unit`.
const Allocation &allocation_of(u64 address, u64 bytes, u64 unit = 1);

// module.cpp

struct HiddenParameter {
    std::string kind;
    u32 offset, bytes;
};

struct Kernel : AmdKernel {
    std::string name;
    AmdModule *module;
    u64 descriptor;
    u32 all_argument_bytes, agprs;
    std::vector<AmdParameter> visible;
    std::vector<HiddenParameter> hidden;
};

struct AmdModule {
    char *image = nullptr;
    size_t bytes = 0;
    std::map<std::string, Kernel> kernels;
    std::vector<Decoded> code; // by word of the image, filled in when first reached

    ~AmdModule() {
        amd_free(image);
    }
};

// dispatch.cpp

// What the driver and the hardware prepare for a launch.
class Dispatch {
  public:
    Dispatch(const Kernel &kernel, const AmdLaunch &launch);
    Dispatch(const Dispatch &) = delete;
    ~Dispatch();

    void start_wave(Wave &wave, u64 group, u32 first_thread) const;

    const Kernel &kernel;
    const AmdLaunch &launch;
    const u64 groups;
    const u32 threads, lds_bytes;

  private:
    void set_scalars(Wave &wave, u64 group, u32 first_thread) const;
    void set_thread_ids(Wave &wave, u32 first_thread) const;

    char *arguments = nullptr, *packet = nullptr;
};

#endif
