// Operations on floats, in the one mode that kernels ask for: round to nearest, and keep
// subnormals. Reciprocals, roots and the like are rounded correctly, where a card is within 1 ULP.
#include "operations.h"

#include <cmath>
#include <limits>

template <class T> constexpr int FRACTION_BITS = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
template <class T> constexpr int BIAS = sizeof(T) == 2 ? 15 : sizeof(T) == 4 ? 127 : 1023;
template <class T> constexpr u64 QUIET_BIT = u64(1) << (FRACTION_BITS<T> - 1);

template <class T> static int biased_exponent(T x) {
    return bits_of(x) >> FRACTION_BITS<T> & (2 * BIAS<T> + 1);
}

template <class T> static bool is_negative(T x) {
    return bits_of(x) >> (8 * sizeof x - 1);
}

template <class T> static bool is_nan(T x) {
    return std::isnan(f64(x));
}

template <class T> static bool is_signaling(T x) {
    return is_nan(x) && !(bits_of(x) & QUIET_BIT<T>);
}

template <class T> static T quiet(T x) {
    return from_bits<T>(bits_of(x) | QUIET_BIT<T>);
}

static f32 flush(f32 x) {
    return biased_exponent(x) ? x : std::copysign(0.0F, x);
}

// The bit of v_cmp_class's mask that stands for this number.
template <class T> static int class_of(T x) {
    if (is_nan(x))
        return is_signaling(x) ? 0 : 1;
    const int size = std::isinf(f64(x)) ? 3 : biased_exponent(x) ? 2 : x != 0;
    return is_negative(x) ? 5 - size : 6 + size;
}

// Which NaNs a minimum or maximum passes on, rather than take the other operand.
enum NanRule { SIGNALING, NEITHER, BOTH };

template <NanRule RULE, class T> static T extreme(T a, T b, bool wants_less) {
    for (const T x : {a, b})
        if (RULE == BOTH ? is_nan(x) : RULE == SIGNALING && is_signaling(x))
            return quiet(x);
    if (is_nan(a) || is_nan(b))
        return !is_nan(a) ? a : !is_nan(b) ? b : quiet(a);
    return (a == b ? is_negative(a) : a < b) == wants_less ? a : b;
}

template <NanRule RULE, class T> static T least(T a, T b) {
    return extreme<RULE>(a, b, true);
}

template <NanRule RULE, class T> static T most(T a, T b) {
    return extreme<RULE>(a, b, false);
}

template <NanRule R, class T> static T median(T a, T b, T c) {
    if (is_nan(a) || is_nan(b) || is_nan(c))
        return least<R>(least<R>(a, b), c);
    return most<R>(least<R>(a, b), least<R>(most<R>(a, b), c));
}

template <class T> static T fused(T a, T b, T c) {
    if constexpr (sizeof(T) == 2)
        return T(std::fma(f64(a), f64(b), f64(c)));
    else
        return std::fma(a, b, c);
}

template <class T> static T fraction(T x) {
    const T below_one = from_bits<T>(bits_of(T(1)) - 1), exact = T(f64(x) - std::floor(f64(x)));
    return exact > below_one ? below_one : exact;
}

static std::pair<f64, int> split(f64 x) {
    int exponent = 0;
    const f64 mantissa = std::isfinite(x) ? std::frexp(x, &exponent) : x;
    return {mantissa, exponent};
}

template <class T> static T to_integer(f64 x) {
    using Limits = std::numeric_limits<T>;
    return is_nan(x) ? 0 : T(std::fmin(std::fmax(x, Limits::min()), Limits::max()));
}

static u32 to_f16_toward_zero(f32 x) {
    const f16 nearest = f16(x);
    return bits_of(nearest) - (std::fabs(f32(nearest)) > std::fabs(x));
}

static u32 to_bf16(f32 x) {
    const u32 bits = bits_of(x);
    return (is_nan(x) ? bits_of(quiet(x)) : bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// Division takes three instructions, which scale the operands clear of overflow and subnormals,
// scale the quotient back, and deal with zeros, infinities and NaNs.

template <class T> constexpr int DIVISION_SCALE = sizeof(T) == 4 ? 64 : 128;

template <class T> static Flagged<T> scale_for_division(T x, T divisor, T dividend) {
    if (dividend == 0 || divisor == 0)
        return {NAN, false};
    const T up = std::ldexp(x, DIVISION_SCALE<T>), down = std::ldexp(x, -DIVISION_SCALE<T>);
    const long double smallest = std::numeric_limits<T>::min(), size = std::fabs(divisor);
    const bool has_tiny_quotient = std::fabs(dividend) / size < smallest;
    if (biased_exponent(dividend) - biased_exponent(divisor) >= (sizeof(T) == 4 ? 96 : 768))
        return {x == divisor ? up : x, true};
    if (!biased_exponent(divisor))
        return {up, false};
    if (1 / size < smallest)
        return {!has_tiny_quotient || x == divisor ? down : x, has_tiny_quotient};
    if (has_tiny_quotient)
        return {x == dividend ? up : x, true};
    return {biased_exponent(dividend) <= FRACTION_BITS<T> + (sizeof(T) == 8) ? up : x, false};
}

// Rounding this again, to fewer bits, is the same as rounding the exact sum.
static __float128 sum_rounded_to_odd(__float128 a, __float128 b) {
    const __float128 sum = a + b, part = sum - a, error = (a - (sum - part)) + (b - part);
    auto bits = std::bit_cast<__int128>(sum);
    if ((error < 0 || error > 0) && !(bits & 1))
        bits += (error > 0) == (sum > 0) ? 1 : -1;
    return std::bit_cast<__float128>(bits);
}

template <class T> static T fused_and_scaled(T a, T b, T c) {
    const int scale = biased_exponent(c) > BIAS<T> ? DIVISION_SCALE<T> : -DIVISION_SCALE<T>;
    return T(sum_rounded_to_odd(__float128(a) * b, c) * std::ldexp(1.0, scale));
}

template <class T> static T fix_quotient(T quotient, T divisor, T dividend) {
    if (is_nan(dividend) || is_nan(divisor))
        return quiet(is_nan(dividend) ? dividend : divisor);
    const f64 n = dividend, d = divisor, sign = is_negative(n) == is_negative(d) ? 1 : -1;
    if (n == 0 || d == 0 || std::isinf(n) || std::isinf(d))
        return T(n / d);
    if (biased_exponent(dividend) - biased_exponent(divisor) < -(BIAS<T> + FRACTION_BITS<T>))
        return T(sign * 0);
    return T(std::copysign(is_nan(quotient) ? INFINITY : f64(quotient), sign));
}

// A segment of 53 bits of 2/pi, for reducing the angle x.
static f64 two_over_pi(f64 x, u32 segment) {
    static const u64 words[] = {
        0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561,
        0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484,
        0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B, 0x1FF897FFDE05980F,
        0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B,
        0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B0000,
    };
    const int exponent = biased_exponent(x);
    const int first = int(segment % 32) * 53 + std::max(exponent - 1077, 0);
    u64 bits = 0;
    for (size_t at = first; at < first + 53U; at++)
        bits = bits << 1 | (at / 64 < std::size(words) && words[at / 64] >> (63 - at % 64) & 1);
    return std::ldexp(f64(bits), (exponent >= 1968 ? 128 : 0) - 53 - first);
}

template <class T, NanRule R>
static void add_extremes(const std::string &min, const std::string &max, const std::string &end) {
    OPERATION(min + end, T(T, T), least<R>(a, b));
    OPERATION(max + end, T(T, T), most<R>(a, b));
    if constexpr (sizeof(T) < 8) {
        OPERATION(min + "3" + end, T(T, T, T), least<R>(least<R>(a, b), c));
        OPERATION(max + "3" + end, T(T, T, T), most<R>(most<R>(a, b), c));
        OPERATION(min + max + end, T(T, T, T), most<R>(least<R>(a, b), c));
        OPERATION(max + min + end, T(T, T, T), least<R>(most<R>(a, b), c));
        if constexpr (R != BOTH)
            OPERATION("med3" + end, T(T, T, T), median<R>(a, b, c));
    }
}

// The approximations flush subnormals in f32 alone.
template <class T, class F> static T approximate(T x, F function) {
    if constexpr (sizeof(T) == 4)
        return flush(function(flush(x)));
    else
        return T(function(f64(x)));
}

#define APPROXIMATION(name, ...)                                                                   \
    OPERATION(name, T(T), approximate(a, [](f64 x) { return __VA_ARGS__; }))

template <class T, class Exponent> static void add_common(const std::string &type) {
    OPERATION("cmp" + type, bool(T, T, u32), outcome(a, b) & c);
    OPERATION("cmp_class" + type, bool(T, u32), b >> class_of(a) & 1);
    OPERATION("add" + type, T(T, T), a + b);
    OPERATION("sub" + type, T(T, T), a - b);
    OPERATION("mul" + type, T(T, T), a * b);
    OPERATION("fma" + type, T(T, T, T), fused(a, b, c));
    OPERATION("floor" + type, T(T), std::floor(f64(a)));
    OPERATION("ceil" + type, T(T), std::ceil(f64(a)));
    OPERATION("trunc" + type, T(T), std::trunc(f64(a)));
    OPERATION("rndne" + type, T(T), std::nearbyint(f64(a)));
    OPERATION("fract" + type, T(T), fraction(a));
    OPERATION("ldexp" + type, T(T, Exponent), std::ldexp(f64(a), b));
    OPERATION("frexp_mant" + type, T(T), split(a).first);
    OPERATION((sizeof(T) == 2 ? "frexp_exp_i16" : "frexp_exp_i32") + type, Exponent(T),
              split(a).second);
    OPERATION("div_fixup" + type, T(T, T, T), fix_quotient(a, b, c));
    OPERATION("sin" + type, T(T), std::sin(2 * M_PI * std::remainder(f64(a), 1)));
    OPERATION("cos" + type, T(T), std::cos(2 * M_PI * std::remainder(f64(a), 1)));
    APPROXIMATION("rcp" + type, 1 / x);
    APPROXIMATION("rsq" + type, 1 / std::sqrt(x));
    APPROXIMATION("sqrt" + type, std::sqrt(x));
    APPROXIMATION("exp" + type, std::exp2(x));
    APPROXIMATION("log" + type, std::log2(x));
    add_extremes<T, SIGNALING>("min", "max", type);
    add_extremes<T, NEITHER>("min", "max", "_num" + type);
    add_extremes<T, BOTH>("minimum", "maximum", type);
    if constexpr (sizeof(T) > 2) {
        OPERATION("div_scale" + type, Flagged<T>(T, T, T), scale_for_division(a, b, c));
        OPERATION("div_fmas" + type, T(T, T, T, bool),
                  d ? fused_and_scaled(a, b, c) : fused(a, b, c));
        OPERATION("cvt_i32" + type, i32(T), to_integer<i32>(a));
        OPERATION("cvt_u32" + type, u32(T), to_integer<u32>(a));
        OPERATION("cvt" + type + "_i32", T(i32), a);
        OPERATION("cvt" + type + "_u32", T(u32), a);
    }
}

static void add_conversions() {
    OPERATION("cvt_f32_f16", f32(f16), a);
    OPERATION("cvt_f16_f32", f16(f32), a);
    OPERATION("cvt_f32_f64", f32(f64), a);
    OPERATION("cvt_f64_f32", f64(f32), a);
    OPERATION("cvt_f16_i16", f16(i16), f32(a));
    OPERATION("cvt_f16_u16", f16(u16), f32(a));
    OPERATION("cvt_i16_f16", i16(f16), to_integer<i16>(a));
    OPERATION("cvt_u16_f16", u16(f16), to_integer<u16>(a));
    OPERATION("cvt_floor_i32_f32", i32(f32), to_integer<i32>(std::floor(a)));
    OPERATION("cvt_nearest_i32_f32", i32(f32), to_integer<i32>(std::floor(a + 0.5)));
    OPERATION("cvt_f32_ubyte0", f32(u32), u8(a));
    OPERATION("cvt_f32_ubyte1", f32(u32), u8(a >> 8));
    OPERATION("cvt_f32_ubyte2", f32(u32), u8(a >> 16));
    OPERATION("cvt_f32_ubyte3", f32(u32), u8(a >> 24));
    OPERATION("cvt_f32_bf16", u32(u32), a << 16);
    OPERATION("cvt_pk_bf16_f32", u32(f32, f32), to_bf16(a) | to_bf16(b) << 16);
    OPERATION("cvt_pk_f16_f32", u32(f32, f32), bits_of(f16(a)) | bits_of(f16(b)) << 16);
    OPERATION("cvt_pk_rtz_f16_f32", u32(f32, f32),
              to_f16_toward_zero(a) | to_f16_toward_zero(b) << 16);
    OPERATION("pack_b32_f16", u32(f16, f16), bits_of(a) | bits_of(b) << 16);
    OPERATION("s_cvt_hi_f32_f16", f32(u32), from_bits<f16>(a >> 16));
}

void add_float_operations() {
    add_common<f16, i16>("_f16");
    add_common<f32, i32>("_f32");
    add_common<f64, i32>("_f64");
    add_conversions();
    OPERATION("rcp_iflag_f32", f32(f32), flush(1 / flush(a)));
    OPERATION("mad_f32", f32(f32, f32, f32), flush(flush(flush(a) * flush(b)) + flush(c)));
    OPERATION("mul_dx9_zero_f32", f32(f32, f32), a == 0 || b == 0 ? 0 : a * b);
    OPERATION("fma_mix_f32", f32(f32, f32, f32), fused(a, b, c));
    OPERATION("fma_mix_f16", f16(f32, f32, f32), fused(a, b, c));
    OPERATION("add_f32_flush", f32(f32, f32), flush(flush(a) + flush(b)));
    OPERATION("trig_preop_f64", f64(f64, u32), two_over_pi(a, b));
}
