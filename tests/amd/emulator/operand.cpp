// Parses operands, and reads and writes them with their modifiers.
#include "machine.h"

#include <cmath>

static bool unwrap(std::string &text, const std::string &before, const std::string &after = "") {
    if (!text.starts_with(before) || !text.ends_with(after))
        return false;
    text = text.substr(before.size(), text.size() - before.size() - after.size());
    return true;
}

static std::optional<Operand> parse_name(const std::string &text) {
    static const std::map<std::string, Operand> names = {
        {"vcc", {Operand::SCALAR, VCC, 2}},
        {"vcc_lo", scalar_register(VCC)},
        {"vcc_hi", scalar_register(VCC + 1)},
        {"exec", {Operand::SCALAR, EXEC, 2}},
        {"exec_lo", scalar_register(EXEC)},
        {"exec_hi", scalar_register(EXEC + 1)},
        {"flat_scratch", {Operand::SCALAR, FLAT_SCRATCH, 2}},
        {"flat_scratch_lo", scalar_register(FLAT_SCRATCH)},
        {"flat_scratch_hi", scalar_register(FLAT_SCRATCH + 1)},
        {"m0", scalar_register(M0)},
        {"src_scc", scalar_register(SCC)},
        {"src_shared_base", constant(LDS_APERTURE)},
        {"src_private_base", constant(SCRATCH_APERTURE)},
        {"null", {}},
        {"off", {}},
    };
    const auto found = names.find(text);
    return found == names.end() ? std::nullopt : std::optional(found->second);
}

// v7, v7.h or v[6:7]
static std::optional<Operand> parse_register(std::string text) {
    static const std::tuple<const char *, Operand::Kind, int> files[] = {
        {"s", Operand::SCALAR, 0},
        {"ttmp", Operand::SCALAR, TTMP},
        {"v", Operand::VECTOR, 0},
        {"a", Operand::VECTOR, FIRST_AGPR},
    };
    const bool is_high = unwrap(text, "", ".h"), is_half = is_high || unwrap(text, "", ".l");
    const size_t digits = text.find_first_of("[0123456789");
    for (const auto &[prefix, kind, base] : files) {
        if (digits == std::string::npos || text.substr(0, digits) != prefix)
            continue;
        const bool is_range = text[digits] == '[';
        const int first = std::stoi(text.substr(digits + is_range));
        const int last = is_range ? std::stoi(text.substr(text.find(':') + 1)) : first;
        return Operand{kind, base + first, last - first + 1, 0, 16U * is_high, 16U * is_half};
    }
    return std::nullopt;
}

// LLVM prints inline constants in decimal, and literals in hexadecimal.
static Operand parse_number(const std::string &text) {
    if (text.find('.') != std::string::npos)
        return {.kind = Operand::REAL,
                .value = text.starts_with("0.159") ? 0x3FC45F306DC9C882 : bits_of(std::stod(text))};
    return {.kind = text.starts_with("0x") ? Operand::LITERAL : Operand::INTEGER,
            .value = std::stoull(text, nullptr, 0)};
}

std::optional<Operand> parse_operand(std::string text) {
    const bool is_negated = unwrap(text, "neg(", ")") || (!isdigit(text[1]) && unwrap(text, "-"));
    const bool is_absolute = unwrap(text, "|", "|"), is_signed = unwrap(text, "sext(", ")");
    std::optional<Operand> operand = parse_name(text);
    if (!operand)
        operand = isdigit(text[0]) || text[0] == '-' ? parse_number(text) : parse_register(text);
    if (operand) {
        operand->is_negated = is_negated;
        operand->is_absolute = is_absolute;
        operand->is_signed = is_signed;
    }
    return operand;
}

static u64 real_as(f64 real, Type type) {
    if (type.bits == 64)
        return bits_of(real);
    return type.bits == 16 && type.kind == Type::FLOAT ? bits_of(f16(real)) : bits_of(f32(real));
}

// A literal has 32 bits, which are the high half of an f64.
static u64 literal_as(u64 literal, Type type) {
    if (type.bits < 64 || type.kind == Type::UNSIGNED)
        return literal;
    return type.kind == Type::FLOAT ? literal << 32 : sign_extend(literal, 32);
}

u64 read_scalar(const Wave &wave, const Operand &operand, Type type) {
    switch (operand.kind) {
    case Operand::OFF: return 0;
    case Operand::INTEGER: return type.bits == 64 ? operand.value : u32(operand.value);
    case Operand::LITERAL: return literal_as(operand.value, type);
    case Operand::REAL: return real_as(from_bits<f64>(operand.value), type);
    case Operand::SCALAR:
        return wave.s[operand.number] |
               (type.bits == 64 ? u64(wave.s[operand.number + 1]) << 32 : 0);
    default: fail("an operand is not a scalar");
    }
}

void write_scalar(Wave &wave, const Operand &operand, u32 bits, u64 value) {
    if (operand.kind == Operand::OFF)
        return;
    wave.s[operand.number] = value;
    if (bits == 64)
        wave.s[operand.number + 1] = value >> 32;
}

template <class Value> static void fill(Lanes &lanes, int count, Value value) {
    for (int lane = 0; lane < count; lane++)
        lanes[lane] = value(lane);
}

static void read_plain(const Wave &wave, const Operand &operand, Type type, int count, Lanes &to) {
    if (type.kind == Type::FLAG) {
        const u64 mask = read_scalar(wave, operand, B64);
        fill(to, count, [&](int lane) { return mask >> lane & 1; });
    } else if (operand.kind == Operand::LANE) {
        fill(to, count, [](int lane) { return lane; });
    } else if (operand.kind != Operand::VECTOR) {
        std::fill_n(to.begin(), count, read_scalar(wave, operand, type));
    } else if (const auto *v = &wave.v[operand.number]; type.bits == 64) {
        fill(to, count, [&](int lane) { return v[0][lane] | u64(v[1][lane]) << 32; });
    } else {
        fill(to, count, [&](int lane) { return v[0][lane]; });
    }
}

void read_lanes(const Wave &wave, const Operand &operand, Type type, int count, Lanes &lanes) {
    if (operand.is_widened)
        type.bits = 16;
    read_plain(wave, operand, type, count, lanes);
    if (const u32 shift = operand.shift, bits = operand.bits; bits) {
        const u64 mask = low_bits(bits), sign = u64(operand.is_signed) << (bits - 1);
        fill(lanes, count, [&](int lane) { return ((lanes[lane] >> shift & mask) ^ sign) - sign; });
    }
    const u64 cleared = u64(operand.is_absolute) << (type.bits - 1);
    const u64 flipped = u64(operand.is_negated) << (type.bits - 1);
    if (cleared || flipped)
        fill(lanes, count, [&](int lane) { return (lanes[lane] & ~cleared) ^ flipped; });
    if (operand.is_widened)
        fill(lanes, count, [&](int lane) { return bits_of(f32(from_bits<f16>(lanes[lane]))); });
}

template <class Value> static void store(u32 *to, u64 mask, Value value) {
    if (mask & (mask + 1))
        return for_lanes(mask, [&](int lane) { to[lane] = value(lane); });
    for (int lane = 0, count = std::popcount(mask); lane < count; lane++)
        to[lane] = value(lane);
}

void write_lanes(Wave &wave, const Operand &operand, u32 bits, u64 mask, const Lanes &lanes) {
    u32 *low = wave.v[operand.number].data();
    const u32 shift = operand.shift, kept = operand.bits ? ~(low_bits(operand.bits) << shift) : 0;
    store(low, mask, [&](int lane) { return (low[lane] & kept) | (lanes[lane] << shift & ~kept); });
    if (bits == 64)
        store(wave.v[operand.number + 1].data(), mask, [&](int lane) { return lanes[lane] >> 32; });
}
