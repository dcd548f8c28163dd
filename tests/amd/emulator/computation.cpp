// Binds operations to operands, and runs them.
#include "computation.h"

static std::map<std::string, Operation> operations;

void add_operation(const std::string &name, const Operation &operation) {
    operations.emplace(name, operation);
}

const Operation *find_operation(const std::string &name) {
    if (operations.empty()) {
        add_integer_operations();
        add_float_operations();
    }
    const auto found = operations.find(name);
    return found == operations.end() ? nullptr : &found->second;
}

// cmp_le_f32 is cmp_f32 with one more source.
static void expand_comparison(Instruction &instruction) {
    static const std::pair<std::string, u32> conditions[] = {
        {"lt", LESS},           {"eq", EQUAL},           {"gt", GREATER},
        {"le", LESS | EQUAL},   {"ge", GREATER | EQUAL}, {"lg", LESS | GREATER},
        {"ne", LESS | GREATER}, {"o", 15 ^ UNORDERED},   {"u", UNORDERED},
    };
    for (const auto &[condition, outcomes] : conditions)
        if (instruction.cut("cmp_" + condition + "_", "cmp_"))
            instruction.operands.push_back(constant(outcomes));
        else if (instruction.cut("cmp_n" + condition + "_", "cmp_"))
            instruction.operands.push_back(constant(15 ^ outcomes));
}

// Some instructions are others with a source that goes without saying.
static void expand(Instruction &instruction) {
    static const std::pair<const char *, const char *> accumulators[] = {
        {"fmac_", "fma_"}, {"mac_", "mad_"}, {"dot2c", "dot2"},    {"dot4c", "dot4"},
        {"addk", "add"},   {"mulk", "mul"},  {"bitset", "bitset"}, {"cmov", "cselect"},
    };
    for (const auto &[part, replacement] : accumulators)
        if (instruction.cut(part, replacement))
            instruction.operands.push_back(instruction.operands.at(0));
    for (const char *part : {"fmaak", "fmamk"})
        instruction.cut(part, "fma");
    for (const char *part : {"madak", "madmk"})
        instruction.cut(part, "mad");
    if (instruction.has("mbcnt"))
        instruction.operands.push_back({.kind = Operand::LANE});
    if (instruction.has("bitop3"))
        instruction.operands.push_back(constant(instruction.take_number("bitop3")));
    expand_comparison(instruction);
}

// The scalar unit has a few operations of its own, and shares the rest.
static const Operation *operation_of(const std::string &name) {
    const Operation *own = find_operation(name);
    return own ? own : find_operation(name.substr(2));
}

bool bind(Instruction &instruction, int implicit_flag, Computation &computation) {
    expand(instruction);
    const bool is_from_indexed = instruction.cut("movrels_", "mov_");
    computation.indexed =
        instruction.cut("movreld_", "mov_") ? INDEXED_DESTINATION : is_from_indexed;
    const Operation *operation = computation.operation = operation_of(instruction.name);
    if (!operation)
        return false;
    std::vector<Operand> &rest = computation.sources = instruction.operands;
    if (operation->result.kind != Type::FLAG)
        computation.destination = remove_at(rest, 0);
    if (operation->has_flag)
        computation.flag = rest.size() > operation->sources.size() ? remove_at(rest, 0)
                                                                   : scalar_register(implicit_flag);
    if (rest.size() < operation->sources.size() && operation->sources.back().kind == Type::FLAG)
        rest.push_back(scalar_register(implicit_flag));
    return rest.size() == operation->sources.size();
}

namespace {
struct Results {
    Lanes values;
    u64 flags, lanes;
};
} // namespace

static Operand offset_by_m0(const Wave &wave, Operand operand) {
    if (operand.kind == Operand::VECTOR || operand.kind == Operand::SCALAR)
        operand.number =
            (operand.number + wave.s[M0]) % (operand.kind == Operand::VECTOR ? 256 : 128);
    return operand;
}

template <class T> static u64 clamp_to_unit(u64 bits) {
    const T x = from_bits<T>(bits);
    return bits_of(x > 1 ? T(1) : x > 0 ? x : T(0));
}

static void clamp_all(Results &results, u32 bits) {
    const auto clamp = bits == 16   ? clamp_to_unit<f16>
                       : bits == 32 ? clamp_to_unit<f32>
                                    : clamp_to_unit<f64>;
    for_lanes(results.lanes, [&](int lane) { results.values[lane] = clamp(results.values[lane]); });
}

static void evaluate(const Computation &computation, const Wave &wave, Results &results) {
    const Operation &operation = *computation.operation;
    const u32 indexed = computation.indexed | (computation.is_uniform ? 0 : wave.indexed);
    results.lanes = computation.is_uniform ? 1 : wave.exec();
    const int count = computation.permutation ? wave.size : std::bit_width(results.lanes);
    Sources sources;
    for (size_t i = 0; i < operation.sources.size(); i++) {
        const Operand &source = computation.sources[i];
        read_lanes(wave, indexed >> i & 1 ? offset_by_m0(wave, source) : source,
                   operation.sources[i], count, sources[i]);
    }
    if (computation.permutation)
        results.lanes = permute(*computation.permutation, results.lanes, sources[0]);
    if (computation.is_reversed)
        std::swap(sources[0], sources[1]);
    results.flags = operation.apply(sources, results.values, count) & results.lanes;
    if (computation.flags_nonzero)
        results.flags = results.values[0] != 0;
    if (computation.is_clamped)
        clamp_all(results, operation.result.bits);
}

// Makes a result for a part of a register into one for all of it.
static void fill_rest(Operand &destination, bool has_sign, Results &results) {
    for_lanes(results.lanes, [&](int lane) {
        const u64 part = results.values[lane] & low_bits(destination.bits);
        results.values[lane] = (has_sign ? sign_extend(part, destination.bits) : part)
                               << destination.shift;
    });
    destination.shift = destination.bits = 0;
}

static void commit(const Computation &computation, Wave &wave, Results &results) {
    const u32 indexed = computation.indexed | (computation.is_uniform ? 0 : wave.indexed);
    const u32 bits = computation.operation->result.bits;
    Operand to = computation.destination;
    if (indexed & INDEXED_DESTINATION)
        to = offset_by_m0(wave, to);
    if (to.bits && computation.rest != Computation::KEPT)
        fill_rest(to, computation.rest == Computation::SIGN, results);
    if (to.kind == Operand::VECTOR)
        write_lanes(wave, to, bits, results.lanes, results.values);
    else if (to.kind == Operand::SCALAR)
        write_scalar(wave, to, bits, results.values[0]);
    write_scalar(wave, computation.flag, computation.is_uniform ? 1 : wave.size, results.flags);
    if (computation.sets_exec)
        write_scalar(wave, scalar_register(EXEC), wave.size, results.flags);
}

Step step_of(const std::vector<Computation> &computations) {
    return [computations](Wave &wave) {
        std::array<Results, 2> results;
        for (size_t i = 0; i < computations.size(); i++)
            evaluate(computations[i], wave, results[i]);
        for (size_t i = 0; i < computations.size(); i++)
            commit(computations[i], wave, results[i]);
    };
}
