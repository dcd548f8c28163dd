// Decodes loads, stores and atomics, in global memory, LDS and scratch.
#include "operations.h"

namespace {
struct Address {
    enum Space { GLOBAL, FLAT, LDS, SCRATCH, BUFFER } space;
    Operand vector, scalar, resource;
    i64 offset;
};

// What moves between memory and the registers of a lane.
struct Transfer {
    Operand data;
    u32 bytes;
    bool is_signed;
};
} // namespace

static char *checked(char *start, u64 size, u64 offset, u32 bytes, const char *space) {
    if (offset + bytes > size)
        fail("bad address: " + std::to_string(bytes) + " bytes at " + std::to_string(offset) +
             " of " + std::to_string(size) + " in " + space);
    return start + offset;
}

static char *in_lds(Wave &wave, u32 offset, u32 bytes) {
    return checked(wave.lds->data(), wave.lds->size(), offset, bytes, "LDS");
}

static char *in_scratch(Wave &wave, int lane, u32 offset, u32 bytes) {
    const size_t size = wave.scratch.size() / wave.size;
    return checked(wave.scratch.data() + lane * size, size, offset, bytes, "scratch");
}

static char *in_global(u64 address, u32 bytes, u32 unit = 1) {
    allocation_of(address, bytes, unit);
    return reinterpret_cast<char *>(address);
}

static u64 read_lane(const Wave &wave, const Operand &operand, int lane) {
    if (operand.kind != Operand::VECTOR)
        return 0;
    const u64 low = wave.v[operand.number][lane];
    return operand.count > 1 ? low | u64(wave.v[operand.number + 1][lane]) << 32 : low;
}

// Kernels use buffers only for scratch. There the scalar parts count the bytes of all lanes.
static char *locate(Wave &wave, const Address &address, int lane, u32 bytes) {
    const u64 own = read_lane(wave, address.vector, lane) + address.offset;
    const u64 common = read_scalar(wave, address.scalar, address.scalar.count > 1 ? B64 : B32);
    switch (address.space) {
    case Address::GLOBAL: return in_global(common + own, bytes);
    case Address::LDS: return in_lds(wave, own, bytes);
    case Address::SCRATCH: return in_scratch(wave, lane, common + own, bytes);
    case Address::BUFFER:
        return in_scratch(wave, lane, (wave.s[address.resource.number] + common) / wave.size + own,
                          bytes);
    case Address::FLAT: break;
    }
    const u64 aperture = own & ~low_bits(32);
    return aperture == LDS_APERTURE       ? in_lds(wave, own, bytes)
           : aperture == SCRATCH_APERTURE ? in_scratch(wave, lane, own, bytes)
                                          : in_global(own, bytes);
}

static u32 extend(const char *from, const Transfer &transfer) {
    const u32 value = u8(from[0]) | (transfer.bytes == 2 ? u8(from[1]) << 8 : 0);
    return transfer.is_signed ? sign_extend(value, 8 * transfer.bytes) : value;
}

static void load(Wave &wave, int lane, const Transfer &transfer, const char *from) {
    const Operand &to = transfer.data;
    for (u32 i = 0; i < transfer.bytes / 4; i++)
        memcpy(&wave.v[to.number + i][lane], from + 4 * i, 4);
    if (transfer.bytes >= 4)
        return;
    const u32 kept = to.bits ? 0xFFFF0000 >> to.shift : 0;
    u32 &word = wave.v[to.number][lane];
    word = (word & kept) | (extend(from, transfer) << to.shift & ~kept);
}

static void store(const Wave &wave, int lane, const Transfer &transfer, char *to) {
    const Operand &from = transfer.data;
    for (u32 i = 0; i < transfer.bytes / 4; i++)
        memcpy(to + 4 * i, &wave.v[from.number + i][lane], 4);
    for (u32 i = 0; i < transfer.bytes % 4; i++)
        to[i] = char(wave.v[from.number][lane] >> (from.shift + 8 * i));
}

static std::optional<Transfer> take_transfer(Instruction &instruction, Operand data) {
    static const std::map<std::string, int> sizes = {
        {"ubyte", 1},    {"sbyte", -1},    {"byte", 1},    {"ushort", 2},   {"sshort", -2},
        {"short", 2},    {"dword", 4},     {"dwordx2", 8}, {"dwordx3", 12}, {"dwordx4", 16},
        {"dwordx8", 32}, {"dwordx16", 64}, {"u8", 1},      {"i8", -1},      {"b8", 1},
        {"u16", 2},      {"i16", -2},      {"b16", 2},     {"b32", 4},      {"b64", 8},
        {"b96", 12},     {"b128", 16},     {"b256", 32},   {"b512", 64},
    };
    if (const bool is_high = instruction.cut("d16_hi_") || instruction.cut("_d16_hi");
        is_high || instruction.cut("d16_") || instruction.cut("_d16")) {
        data.shift = 16 * is_high;
        data.bits = 16;
    }
    const auto found = sizes.find(instruction.name);
    if (found == sizes.end())
        return std::nullopt;
    return Transfer{data, u32(std::abs(found->second)), found->second < 0};
}

static Step decode_scalar_load(Instruction &instruction) {
    const auto transfer = take_transfer(instruction, instruction.operands.at(0));
    if (!transfer)
        return nullptr;
    return [=, operands = instruction.operands,
            offset = instruction.take_number("offset")](Wave &wave) {
        const u32 more = read_scalar(wave, operands[2], B32), unit = std::min(transfer->bytes, 4U);
        const u64 address = read_scalar(wave, operands[1], B64) + offset +
                            (operands[2].kind == Operand::SCALAR ? i64(more) : i32(more));
        // The compiler reads a whole word for a smaller value that is aligned as one.
        const char *from = in_global(address & -u64(unit), transfer->bytes, unit);
        if (unit == 4)
            memcpy(&wave.s[operands[0].number], from, transfer->bytes);
        else
            wave.s[operands[0].number] = extend(from, *transfer);
    };
}

// The MI200 and MI300 read LDS in phases of 128 bytes, from 32 banks of 4 bytes. Composable
// Kernel's manual gives the lanes of each phase for 16 bytes; narrower reads are taken to go in
// order.
static void check_banks(const Wave &wave, const Address &address, u32 bytes) {
    std::map<std::pair<int, u32>, u32> words; // by phase and bank
    for_lanes(wave.exec(), [&](int lane) {
        const int phase =
            bytes == 16 ? (lane & 16 ? lane ^ 20 : lane) / 4 : lane / (bytes == 8 ? 16 : 32);
        const u32 first = u32(read_lane(wave, address.vector, lane) + address.offset) / 4;
        for (u32 word = first; word < first + (bytes + 3) / 4; word++)
            if (words.try_emplace({phase, word % 32}, word).first->second != word)
                fail("a bank conflict");
    });
}

// All addresses are found first, since a load may replace the register that holds them.
static Step move(bool is_load, const std::vector<std::pair<Address, Transfer>> &parts) {
    const bool checks_banks =
        is_load && parts[0].first.space == Address::LDS && setting("AMD_CONFLICTS", "") == "fail";
    return [=](Wave &wave) {
        for (size_t i = 0; checks_banks && i < parts.size(); i++)
            check_banks(wave, parts[i].first, parts[i].second.bytes);
        for_lanes(wave.exec(), [&](int lane) {
            std::array<char *, 2> places = {};
            for (size_t i = 0; i < parts.size(); i++)
                places[i] = locate(wave, parts[i].first, lane, parts[i].second.bytes);
            for (size_t i = 0; i < parts.size(); i++)
                is_load ? load(wave, lane, parts[i].second, places[i])
                        : store(wave, lane, parts[i].second, places[i]);
        });
    };
}

static Step decode_move(Instruction &instruction, bool is_load, Address address) {
    const std::vector<Operand> &data = instruction.operands;
    const bool is_double = instruction.cut("2addr_");
    const u32 stride = instruction.cut("stride64_") ? 64 : 1;
    const auto first = take_transfer(instruction, data.at(0));
    if (!first || !is_double)
        return first ? move(is_load, {{address, *first}}) : nullptr;
    Transfer second = *first;
    second.data.number = is_load ? data[0].number + int(first->bytes / 4) : data.at(1).number;
    Address other = address;
    address.offset = instruction.take_number("offset0") * stride * first->bytes;
    other.offset = instruction.take_number("offset1") * stride * first->bytes;
    return move(is_load, {{address, *first}, {other, second}});
}

// The name in the table of operations, of an atomic that gfx9 and gfx10 name without its type.
static std::string typed_atomic(Instruction &instruction) {
    static const std::map<std::string, const char *> names = {
        {"add", "add_u"},  {"sub", "sub_u"},   {"inc", "inc_u"},         {"dec", "dec_u"},
        {"and", "and_b"},  {"or", "or_b"},     {"xor", "xor_b"},         {"smin", "min_i"},
        {"smax", "max_i"}, {"umin", "min_u"},  {"umax", "max_u"},        {"fmin", "min_f"},
        {"fmax", "max_f"}, {"swap", "swap_b"}, {"cmpswap", "cmpswap_b"},
    };
    const char *bits = instruction.cut("_x2") ? "64" : "32";
    const auto found = names.find(instruction.name);
    return found == names.end() ? instruction.name : found->second + std::string(bits);
}

static void update(const Operation &operation, char *place, u64 value, u64 compared) {
    Sources sources;
    Lanes results;
    sources[0][0] = 0;
    memcpy(sources[0].data(), place, operation.result.bits / 8);
    sources[1][0] = value;
    sources[2][0] = compared;
    operation.apply(sources, results, 1);
    memcpy(place, results.data(), operation.result.bits / 8);
}

static Step atomic(const Operation *operation, const Operation *in_global_memory, Address address,
                   Operand result, Operand value, Operand compared) {
    return [=](Wave &wave) {
        const u32 bytes = operation->result.bits / 8;
        for_lanes(wave.exec(), [&](int lane) {
            char *place = locate(wave, address, lane, bytes);
            const bool is_global =
                address.space != Address::LDS &&
                read_lane(wave, address.vector, lane) >> 48 != LDS_APERTURE >> 48;
            if (u64(place) % bytes)
                fail("bad address: an atomic is not aligned");
            if (is_global && operation->result.kind == Type::FLOAT &&
                !amd_card()->float_atomics_reach_host &&
                allocation_of(u64(place), bytes).is_on_host)
                fail("bad address: this card's float atomics do nothing in the host's memory");
            std::array<char, 8> old = {};
            memcpy(old.data(), place, bytes);
            update(is_global ? *in_global_memory : *operation, place, read_lane(wave, value, lane),
                   read_lane(wave, compared, lane));
            if (result.kind == Operand::VECTOR)
                load(wave, lane, {result, bytes, false}, old.data());
        });
    };
}

// A compare-and-swap has the new value first, but for gfx9's and gfx10's ds_cmpst.
static Step decode_atomic(Instruction &instruction, bool returns, const Address &address) {
    std::vector<Operand> &data = instruction.operands;
    const Operand result = returns ? remove_at(data, 0) : Operand();
    instruction.cut("storexchg", "swap");
    instruction.cut("cmpstore", "cmpswap");
    const bool is_reversed = instruction.cut("cmpst", "cmpswap");
    const std::string name = typed_atomic(instruction);
    const Operation *operation = find_operation(name);
    if (!operation || operation->sources.size() > 2U + name.starts_with("cmpswap"))
        return nullptr;
    Operand value = data.at(0), compared = data.back();
    value.count = compared.count = int(operation->result.bits / 32);
    if (data.size() == 1 && data[0].count > value.count)
        compared.number += value.count;
    if (is_reversed)
        std::swap(value, compared);
    const bool flushes = name == "add_f32" && amd_card()->float_atomics_flush;
    return atomic(operation, flushes ? find_operation("add_f32_flush") : operation, address, result,
                  value, compared);
}

static std::optional<Address::Space> take_space(Instruction &instruction) {
    static const std::pair<const char *, Address::Space> prefixes[] = {
        {"global_", Address::GLOBAL},   {"flat_", Address::FLAT},     {"ds_", Address::LDS},
        {"scratch_", Address::SCRATCH}, {"buffer_", Address::BUFFER},
    };
    for (const auto &[prefix, space] : prefixes)
        if (instruction.cut_prefix(prefix))
            return space;
    return std::nullopt;
}

// The operands are any result, the vector address, any data, and the scalar parts of the address.
// A store to a buffer has its data first. This leaves the result and the data.
static Address take_address(Instruction &instruction, Address::Space space) {
    std::vector<Operand> &operands = instruction.operands;
    Address address = {.space = space, .offset = instruction.take_number("offset")};
    if (space != Address::FLAT && space != Address::LDS)
        address.scalar = remove_at(operands, operands.size() - 1);
    if (space == Address::BUFFER) {
        address.resource = remove_at(operands, operands.size() - 1);
        instruction.take("offen");
    }
    const bool has_result =
        instruction.name.starts_with("load_") ||
        (space == Address::LDS ? instruction.has("_rtn") : operands.size() == 3);
    address.vector = remove_at(operands, has_result || space == Address::BUFFER);
    return address;
}

Step decode_access(Instruction &instruction) {
    for (const char *cache_policy : {"glc", "slc", "dlc", "sc0", "sc1", "nt", "scope", "th"})
        instruction.take(cache_policy);
    if (instruction.cut_prefix("s_load_"))
        return decode_scalar_load(instruction);
    const auto space = take_space(instruction);
    if (!space || instruction.operands.size() < 2)
        return nullptr;
    const Address address = take_address(instruction, *space);
    if (instruction.cut_prefix("load_"))
        return decode_move(instruction, true, address);
    if (instruction.cut_prefix("store_"))
        return decode_move(instruction, false, address);
    if (space == Address::LDS)
        return decode_atomic(instruction, instruction.cut("_rtn"), address);
    if (space != Address::BUFFER && instruction.cut_prefix("atomic_"))
        return decode_atomic(instruction, instruction.operands.size() == 2, address);
    return nullptr;
}
