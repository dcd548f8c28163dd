// The table of what arithmetic instructions compute in one lane. Vector, scalar, packed and atomic
// instructions all draw on it.
#ifndef AMBI_TESTS_AMD_OPERATIONS_H
#define AMBI_TESTS_AMD_OPERATIONS_H

#include "machine.h"

enum { MOST_SOURCES = 4 };
using Sources = std::array<Lanes, MOST_SOURCES>;

// A bool, as a source or a result, is a lane's bit of a mask, or SCC.
struct Operation {
    Type result;
    bool has_flag;
    std::vector<Type> sources;
    u64 (*apply)(const Sources &sources, Lanes &results, int count); // gives the flags
};

template <class T> struct Flagged {
    T value;
    bool flag;
};

// A comparison's last source says which of these outcomes make it true.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

template <class T> u32 outcome(T a, T b) {
    return a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED;
}

void add_operation(const std::string &name, const Operation &operation);
void add_integer_operations();
void add_float_operations();
const Operation *find_operation(const std::string &name);

template <class T>
constexpr Type TYPE_OF = {T(-1) < T(0) ? Type::SIGNED : Type::UNSIGNED, 8 * sizeof(T)};
template <> inline constexpr Type TYPE_OF<bool> = {Type::FLAG, 1};
template <> inline constexpr Type TYPE_OF<f16> = {Type::FLOAT, 16};
template <> inline constexpr Type TYPE_OF<f32> = {Type::FLOAT, 32};
template <> inline constexpr Type TYPE_OF<f64> = {Type::FLOAT, 64};
template <class T> inline constexpr Type TYPE_OF<Flagged<T>> = TYPE_OF<T>;

template <class Signature> struct Lifted;

template <class R, class... A> struct Lifted<R(A...)> {
    static constexpr bool HAS_FLAG = std::is_class_v<R> || std::is_same_v<R, bool>;

    template <class F, size_t... I>
    static R call(const Sources &sources, int lane, std::index_sequence<I...>) {
        return F()(from_bits<A>(sources[I][lane])..., 0, 0, 0);
    }

    template <class F> static u64 apply(const Sources &sources, Lanes &results, int count) {
        u64 flags = 0;
        for (int lane = 0; lane < count; lane++) {
            const R result = call<F>(sources, lane, std::index_sequence_for<A...>());
            if constexpr (std::is_class_v<R>) {
                results[lane] = bits_of(result.value);
                flags |= u64(result.flag) << lane;
            } else if constexpr (HAS_FLAG) {
                flags |= u64(result) << lane;
            } else {
                results[lane] = bits_of(result);
            }
        }
        return flags;
    }

    template <class F> static void add(const std::string &name, F) {
        add_operation(name, {TYPE_OF<R>, HAS_FLAG, {TYPE_OF<A>...}, apply<F>});
    }
};

// A row of the table: the result is an expression of the sources a, b, c and d.
#define OPERATION(name, signature, ...)                                                            \
    Lifted<signature>::add(name,                                                                   \
                           [](auto a, auto b, auto c, auto d, auto...) { return __VA_ARGS__; })

#endif
