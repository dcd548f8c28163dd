// Operations on integers and bits. Those named s_ are for the scalar unit alone, and those that end
// in _clamp saturate.
#include "operations.h"

#include <algorithm>
#include <limits>

using std::max, std::min;

template <class T> static T saturate(i64 value) {
    return std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

template <class T> static Flagged<T> with_overflow(__int128 exact) {
    return {T(exact), T(exact) != exact};
}

// The flag is bit 64 of the exact result, whatever its sign.
static Flagged<u64> with_carry(__int128 exact) {
    return {u64(exact), bool(exact >> 64 & 1)};
}

template <class T> static T reverse_bits(T value) {
    T reversed = 0;
    for (u32 i = 0; i < 8 * sizeof value; i++)
        reversed = reversed << 1 | (value >> i & 1);
    return reversed;
}

template <class T> static T bit_field(T value, u32 offset, u32 width) {
    constexpr u32 bits = 8 * sizeof value;
    const u64 field = value >> offset % bits & low_bits(width);
    return std::is_signed_v<T> && width ? sign_extend(field, min(width, bits)) : field;
}

static u32 permute_bytes(u64 bytes, u32 selectors) {
    u32 result = 0;
    for (int at = 0; at < 32; at += 8) {
        const u8 k = selectors >> at;
        const bool is_ones = k > 12 || (k >= 8 && k < 12 && bytes >> (16 * (k - 8) + 15) & 1);
        result |= u32(k < 8 ? u8(bytes >> 8 * k) : is_ones * 255) << at;
    }
    return result;
}

template <class Part> static u32 dot(u32 a, u32 b) {
    u32 sum = 0;
    for (u32 at = 0; at < 32; at += 8 * sizeof(Part))
        sum += i64(Part(a >> at)) * Part(b >> at);
    return sum;
}

static u32 look_up_bits(u32 a, u32 b, u32 c, u32 truth_table) {
    u32 result = 0;
    for (int row = 0; row < 8; row++)
        if (truth_table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static u64 u24(u32 value) {
    return value & 0xFFFFFF;
}

static i64 i24(u32 value) {
    return sign_extend(value, 24);
}

template <class T> static void add_bitwise(const std::string &type) {
    OPERATION("mov" + type, T(T), a);
    OPERATION("not" + type, T(T), ~a);
    OPERATION("and" + type, T(T, T), a & b);
    OPERATION("or" + type, T(T, T), a | b);
    OPERATION("xor" + type, T(T, T), a ^ b);
    OPERATION("lshlrev" + type, T(u32, T), b << a % (8 * sizeof b));
    OPERATION("lshrrev" + type, T(u32, T), b >> a % (8 * sizeof b));
    OPERATION("cndmask" + type, T(T, T, bool), c ? b : a);
}

template <class T, class S> static void add_wide_bitwise(const std::string &bits) {
    constexpr u32 N = 8 * sizeof(T);
    OPERATION("nand_b" + bits, T(T, T), ~(a & b));
    OPERATION("nor_b" + bits, T(T, T), ~(a | b));
    OPERATION("xnor_b" + bits, T(T, T), ~(a ^ b));
    OPERATION("and_not0_b" + bits, T(T, T), ~a & b);
    OPERATION("and_not1_b" + bits, T(T, T), a & ~b);
    OPERATION("or_not1_b" + bits, T(T, T), a | ~b);
    OPERATION("bfm_b" + bits, T(u32, u32), low_bits(a % N) << b % N);
    OPERATION("ctz_i32_b" + bits, i32(T), a ? std::countr_zero(a) : -1);
    OPERATION("clz_i32_u" + bits, i32(T), a ? std::countl_zero(a) : -1);
    OPERATION(N == 32 ? "cls_i32" : "cls_i32_i64", i32(S),
              a && ~a ? std::countl_zero(T(a < 0 ? ~a : a)) : -1);
    OPERATION("swap_b" + bits, T(T, T), b);
    OPERATION("cmpswap_b" + bits, T(T, T, T), a == c ? b : a);
    OPERATION("s_lshl_b" + bits, T(T, u32), a << b % N);
    OPERATION("s_lshr_b" + bits, T(T, u32), a >> b % N);
    OPERATION("s_ashr_i" + bits, S(S, u32), a >> b % N);
    OPERATION("s_bfe_u" + bits, T(T, u32), bit_field(a, b, b >> 16 & 127));
    OPERATION("s_bfe_i" + bits, S(S, u32), bit_field(a, b, b >> 16 & 127));
    OPERATION("s_brev_b" + bits, T(T), reverse_bits(a));
    OPERATION("s_bcnt0_i32_b" + bits, u32(T), std::popcount(T(~a)));
    OPERATION("s_bcnt1_i32_b" + bits, u32(T), std::popcount(a));
    OPERATION("s_bitcmp0_b" + bits, bool(T, u32), !(a >> b % N & 1));
    OPERATION("s_bitcmp1_b" + bits, bool(T, u32), a >> b % N & 1);
    OPERATION("s_bitset0_b" + bits, T(u32, T), b & ~(T(1) << a % N));
    OPERATION("s_bitset1_b" + bits, T(u32, T), b | T(1) << a % N);
    OPERATION("s_cselect_b" + bits, T(T, T, bool), c ? a : b);
}

template <class T> static void add_common(const std::string &type) {
    OPERATION("cmp" + type, bool(T, T, u32), outcome(a, b) & c);
    OPERATION("min" + type, T(T, T), min(a, b));
    OPERATION("max" + type, T(T, T), max(a, b));
    OPERATION("add" + type, T(T, T), u64(a) + b);
    OPERATION("sub" + type, T(T, T), u64(a) - b);
    if constexpr (std::is_signed_v<T>)
        OPERATION("ashrrev" + type, T(u32, T), b >> a % (8 * sizeof b));
    if constexpr (sizeof(T) < 8) {
        OPERATION("add" + type + "_clamp", T(T, T), saturate<T>(i64(a) + b));
        OPERATION("sub" + type + "_clamp", T(T, T), saturate<T>(i64(a) - b));
        OPERATION("min3" + type, T(T, T, T), min(min(a, b), c));
        OPERATION("max3" + type, T(T, T, T), max(max(a, b), c));
        OPERATION("med3" + type, T(T, T, T), max(min(a, b), min(max(a, b), c)));
        OPERATION("minmax" + type, T(T, T, T), max(min(a, b), c));
        OPERATION("maxmin" + type, T(T, T, T), min(max(a, b), c));
        OPERATION("mul_lo" + type, T(T, T), u64(a) * b);
        OPERATION("mad" + type, T(T, T, T), u64(a) * b + c);
    }
}

static void add_products() {
    OPERATION("mul_hi_u32", u32(u32, u32), u64(a) * b >> 32);
    OPERATION("mul_hi_i32", i32(i32, i32), i64(a) * b >> 32);
    OPERATION("mul_u32_u24", u32(u32, u32), u24(a) * u24(b));
    OPERATION("mul_i32_i24", u32(u32, u32), i24(a) * i24(b));
    OPERATION("mul_hi_u32_u24", u32(u32, u32), u24(a) * u24(b) >> 32);
    OPERATION("mul_hi_i32_i24", u32(u32, u32), i24(a) * i24(b) >> 32);
    OPERATION("mad_u32_u24", u32(u32, u32, u32), u24(a) * u24(b) + c);
    OPERATION("mad_i32_i24", u32(u32, u32, u32), i24(a) * i24(b) + c);
    OPERATION("mad_u32_u16", u32(u16, u16, u32), u32(a) * b + c);
    OPERATION("mad_i32_i16", u32(i16, i16, u32), a * b + c);
    OPERATION("mad_u64_u32", Flagged<u64>(u32, u32, u64), with_carry(__int128(a) * b + c));
    OPERATION("mad_i64_i32", Flagged<u64>(i32, i32, i64), with_carry(__int128(a) * b + c));
    OPERATION("dot4_u32_u8", u32(u32, u32, u32), dot<u8>(a, b) + c);
    OPERATION("dot4_i32_i8", u32(u32, u32, u32), dot<i8>(a, b) + c);
    OPERATION("dot2_u32_u16", u32(u32, u32, u32), dot<u16>(a, b) + c);
    OPERATION("dot2_i32_i16", u32(u32, u32, u32), dot<i16>(a, b) + c);
}

static void add_vector_only() {
    OPERATION("add_co_u32", Flagged<u32>(u32, u32), with_overflow<u32>(i64(a) + b));
    OPERATION("sub_co_u32", Flagged<u32>(u32, u32), with_overflow<u32>(i64(a) - b));
    OPERATION("add_co_ci_u32", Flagged<u32>(u32, u32, bool), with_overflow<u32>(i64(a) + b + c));
    OPERATION("sub_co_ci_u32", Flagged<u32>(u32, u32, bool), with_overflow<u32>(i64(a) - b - c));
    OPERATION("add3_u32", u32(u32, u32, u32), a + b + c);
    OPERATION("or3_b32", u32(u32, u32, u32), a | b | c);
    OPERATION("xor3_b32", u32(u32, u32, u32), a ^ b ^ c);
    OPERATION("and_or_b32", u32(u32, u32, u32), (a & b) | c);
    OPERATION("xad_u32", u32(u32, u32, u32), (a ^ b) + c);
    OPERATION("sad_u32", u32(u32, u32, u32), max(a, b) - min(a, b) + c);
    OPERATION("lshl_add_u32", u32(u32, u32, u32), (a << b % 32) + c);
    OPERATION("lshl_add_u64", u64(u64, u32, u64), (a << b % 8) + c);
    OPERATION("add_lshl_u32", u32(u32, u32, u32), (a + b) << c % 32);
    OPERATION("lshl_or_b32", u32(u32, u32, u32), a << b % 32 | c);
    OPERATION("bitop3_b32", u32(u32, u32, u32, u32), look_up_bits(a, b, c, d));
    OPERATION("bitop3_b16", u16(u16, u16, u16, u32), look_up_bits(a, b, c, d));
    OPERATION("alignbit_b32", u32(u32, u32, u32), (u64(a) << 32 | b) >> c % 32);
    OPERATION("alignbyte_b32", u32(u32, u32, u32), (u64(a) << 32 | b) >> c % 4 * 8);
    OPERATION("perm_b32", u32(u32, u32, u32), permute_bytes(u64(a) << 32 | b, c));
    OPERATION("bfe_u32", u32(u32, u32, u32), bit_field(a, b, c % 32));
    OPERATION("bfe_i32", i32(i32, u32, u32), bit_field(a, b, c % 32));
    OPERATION("bfi_b32", u32(u32, u32, u32), (a & b) | (~a & c));
    OPERATION("bfrev_b32", u32(u32), reverse_bits(a));
    OPERATION("bcnt_u32_b32", u32(u32, u32), std::popcount(a) + b);
    OPERATION("mbcnt_lo_u32_b32", u32(u32, u32, u32), std::popcount(a & low_bits(c)) + b);
    OPERATION("mbcnt_hi_u32_b32", u32(u32, u32, u32), std::popcount(a & low_bits(c) >> 32) + b);
    OPERATION("cvt_i32_i16", i32(i16), a);
    OPERATION("cvt_u32_u16", u32(u16), a);
    OPERATION("cvt_pk_i16_i32", u32(i32, i32), u16(saturate<i16>(a)) | u32(saturate<i16>(b)) << 16);
    OPERATION("cvt_pk_u16_u32", u32(u32, u32), saturate<u16>(a) | u32(saturate<u16>(b)) << 16);
    OPERATION("ashr_pk_i8_i32", u16(i32, i32, u32),
              u8(saturate<i8>(a >> c % 32)) | u8(saturate<i8>(b >> c % 32)) << 8);
    OPERATION("ashr_pk_u8_i32", u16(i32, i32, u32),
              saturate<u8>(a >> c % 32) | saturate<u8>(b >> c % 32) << 8);
    OPERATION("inc_u32", u32(u32, u32), a >= b ? 0 : a + 1);
    OPERATION("dec_u32", u32(u32, u32), a == 0 || a > b ? b : a - 1);
}

static void add_scalar_only() {
    OPERATION("s_add_i32", Flagged<i32>(i32, i32), with_overflow<i32>(i64(a) + b));
    OPERATION("s_sub_i32", Flagged<i32>(i32, i32), with_overflow<i32>(i64(a) - b));
    OPERATION("s_min_i32", Flagged<i32>(i32, i32), Flagged<i32>{min(a, b), a < b});
    OPERATION("s_min_u32", Flagged<u32>(u32, u32), Flagged<u32>{min(a, b), a < b});
    OPERATION("s_max_i32", Flagged<i32>(i32, i32), Flagged<i32>{max(a, b), a >= b});
    OPERATION("s_max_u32", Flagged<u32>(u32, u32), Flagged<u32>{max(a, b), a >= b});
    OPERATION("s_lshl1_add_u32", Flagged<u32>(u32, u32), with_overflow<u32>(i64(a) * 2 + b));
    OPERATION("s_lshl2_add_u32", Flagged<u32>(u32, u32), with_overflow<u32>(i64(a) * 4 + b));
    OPERATION("s_lshl3_add_u32", Flagged<u32>(u32, u32), with_overflow<u32>(i64(a) * 8 + b));
    OPERATION("s_lshl4_add_u32", Flagged<u32>(u32, u32), with_overflow<u32>(i64(a) * 16 + b));
    OPERATION("s_mul_i32", u32(u32, u32), a * b);
    OPERATION("s_mul_u64", u64(u64, u64), a * b);
    OPERATION("s_abs_i32", u32(i32), std::abs(i64(a)));
    OPERATION("s_absdiff_i32", u32(u32, u32), std::abs(i64(i32(a - b))));
    OPERATION("s_sext_i32_i8", i32(u32), sign_extend(a, 8));
    OPERATION("s_sext_i32_i16", i32(u32), sign_extend(a, 16));
    OPERATION("s_pack_ll_b32_b16", u32(u32, u32), (a & 0xFFFF) | b << 16);
    OPERATION("s_pack_lh_b32_b16", u32(u32, u32), (a & 0xFFFF) | (b & 0xFFFF0000));
    OPERATION("s_pack_hl_b32_b16", u32(u32, u32), a >> 16 | b << 16);
    OPERATION("s_pack_hh_b32_b16", u32(u32, u32), a >> 16 | (b & 0xFFFF0000));
}

void add_integer_operations() {
    add_bitwise<u16>("_b16");
    add_bitwise<u32>("_b32");
    add_bitwise<u64>("_b64");
    add_wide_bitwise<u32, i32>("32");
    add_wide_bitwise<u64, i64>("64");
    add_common<u16>("_u16");
    add_common<u32>("_u32");
    add_common<u64>("_u64");
    add_common<i16>("_i16");
    add_common<i32>("_i32");
    add_common<i64>("_i64");
    add_products();
    add_vector_only();
    add_scalar_only();
}
