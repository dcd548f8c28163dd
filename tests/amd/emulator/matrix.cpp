// Decodes MFMA and WMMA, which give D = A B + C for 16 by 16 sums that lie across a whole wave.
// Where each element lies is as AMD's Matrix Instruction Calculator 1.3.2 has it.
#include "machine.h"

#include <cmath>
#include <regex>

namespace {
enum { SIDE = 16, MOST_TERMS = 64 };

// An operand's registers are cut into slots of its elements' width, the lowest first.
struct Place {
    int lane, slot;
};

struct Product {
    int generation, terms;
    u32 bits; // of a factor's elements
    bool is_integer, is_brain, flushes;
    u32 signed_factors; // a bit for A, and one for B
    Operand d, factors[2], c;
};

using Factor = std::array<std::array<f64, MOST_TERMS>, SIDE>;
} // namespace

// Of A[i][k], and equally of B[k][i].
static Place place_of_term(const Product &product, int i, int k) {
    if (product.generation == 11)
        return {i, k};
    if (product.generation == 12 && product.bits == 16)
        return {SIDE * (k / 4 % 2) + i, 4 * (k / 8) + k % 4};
    const int each = product.generation == 12 ? 8 : product.terms / 4;
    return {SIDE * (k / each) + i, k % each};
}

static Place place_of_sum(const Product &product, int i, int j) {
    if (product.generation == 11)
        return {SIDE * (i % 2) + j, i / 2};
    const int each = product.generation == 12 ? 8 : 4;
    return {SIDE * (i / each) + j, i % each};
}

static u32 read_slot(const Wave &wave, const Operand &operand, u32 bits, Place place) {
    const u32 first = place.slot * bits;
    if (operand.kind != Operand::VECTOR || int(first / 32) >= operand.count)
        fail("an operand lacks the registers of its matrix");
    return wave.v[operand.number + first / 32][place.lane] >> first % 32 & low_bits(bits);
}

static f64 flushed(const Product &product, f64 value, f64 least_normal) {
    return product.flushes && std::abs(value) < least_normal ? std::copysign(0.0, value) : value;
}

static f64 value_of_term(const Product &product, int which, u32 bits) {
    if (product.is_integer)
        return product.signed_factors >> which & 1 ? f64(i8(bits)) : f64(bits);
    if (product.bits == 16 && !product.is_brain)
        return flushed(product, f64(from_bits<f16>(bits)), 0x1p-14);
    return flushed(product, from_bits<f32>(bits << (32 - product.bits)), 0x1p-126);
}

static void read_factor(const Product &product, const Wave &wave, int which, Factor &factor) {
    const Operand &operand = product.factors[which];
    for (int i = 0; i < SIDE; i++) {
        for (int k = 0; k < product.terms; k++) {
            const Place place = place_of_term(product, i, k);
            const u32 bits = read_slot(wave, operand, product.bits, place);
            if (product.generation == 11 &&
                bits != read_slot(wave, operand, product.bits, {place.lane + SIDE, place.slot}))
                fail("the two halves of the wave hold different factors");
            factor[i][k] = value_of_term(product, which, bits);
        }
    }
}

// The manuals do not say how a sum is rounded on its way. Here it is rounded once.
static u32 sum_of(const Product &product, u32 start, const f64 *a, const f64 *b) {
    f64 sum = product.is_integer ? 0 : flushed(product, from_bits<f32>(start), 0x1p-126);
    for (int k = 0; k < product.terms; k++)
        sum += a[k] * b[k];
    return product.is_integer ? start + u32(i32(sum))
                              : bits_of(f32(flushed(product, sum, 0x1p-126)));
}

static void multiply(const Product &product, Wave &wave) {
    if (wave.size != (product.generation == 9 ? 64 : 32) || wave.exec() != low_bits(wave.size))
        fail("a matrix instruction needs all the lanes of a wave of the usual size");
    Factor a, b;
    read_factor(product, wave, 0, a);
    read_factor(product, wave, 1, b);
    std::array<u32, size_t(SIDE) * SIDE> sums;
    for (int at = 0; at < SIDE * SIDE; at++) {
        const int i = at / SIDE, j = at % SIDE;
        const u32 start = product.c.kind == Operand::VECTOR
                              ? read_slot(wave, product.c, 32, place_of_sum(product, i, j))
                              : read_scalar(wave, product.c, B32);
        sums[at] = sum_of(product, start, a[i].data(), b[j].data());
    }
    for (int at = 0; at < SIDE * SIDE; at++) {
        const Place place = place_of_sum(product, at / SIDE, at % SIDE);
        wave.v[product.d.number + place.slot][place.lane] = sums[at];
    }
}

Step decode_matrix(Instruction &instruction) {
    static const std::regex form("v_(?:mfma|wmma)_[fi]32_16x16x(\\d+)_?(f32|f16|bf16|iu?8)(_1k)?");
    std::smatch parts;
    if (!std::regex_match(instruction.name, parts, form))
        return nullptr;
    const std::string type = parts[2];
    const std::vector<Operand> &operands = instruction.operands;
    const u32 bits = type == "f32" ? 32 : type.ends_with("16") ? 16 : 8;
    const Product product = {
        .generation = amd_card()->generation,
        .terms = std::stoi(parts[1]),
        .bits = bits,
        .is_integer = bits == 8,
        .is_brain = type == "bf16",
        .flushes = bits == 16 && strcmp(amd_card()->arch, "gfx90a") == 0,
        .signed_factors = type == "iu8" ? instruction.take_list("neg_lo") : 3,
        .d = operands.at(0),
        .factors = {operands.at(1), operands.at(2)},
        .c = operands.at(3),
    };
    return [product](Wave &wave) { multiply(product, wave); };
}
