// What to write in place of the names that C, CUDA, OpenCL and their libraries have.
#include "check/checker.h"

#include <string.h>

// Each row is some names with spaces around them, and what to write in their place.
static const char *const name_hints[][2] = {
    {" threadIdx get_local_id ", "a kernel names its own indexes: `threads t in 64`"},
    {" blockIdx get_group_id ", "a kernel names its own indexes: `groups g in count`"},
    {" get_global_id ", "a map kernel names its own index: `kernel f(...) for i in n`"},
    {" blockDim get_local_size ", "write `GROUP_SIZE`, or the count given after `threads`"},
    {" gridDim get_num_groups get_global_size ", "write the count given after `groups` or `for`"},
    {" __syncthreads work_group_barrier CLK_LOCAL_MEM_FENCE CLK_GLOBAL_MEM_FENCE ",
     "write `barrier()`"},
    {" __syncwarp sub_group_barrier ", "write `warp_barrier()`"},
    {" __threadfence mem_fence ", "write `fence()`"},
    {" warpSize get_sub_group_size ", "write `WARP`"},
    {" __shfl_sync ", "write `shuffle(v, lane)`"},
    {" __shfl_xor_sync ", "write `shuffle_xor(v, mask)`"},
    {" __shfl_up_sync ", "write `shuffle_up(v, d)`"},
    {" __shfl_down_sync ", "write `shuffle_down(v, d)`"},
    {" __ballot_sync ", "write `ballot(p)`"},
    {" __any_sync ", "write `warp_any(p)`"},
    {" __all_sync ", "write `warp_all(p)`"},
    {" atomicAdd atomic_inc ", "write `atomic_add(place, v)`"},
    {" atomicExch atomic_xchg ", "write `atomic_exchange(place, v)`"},
    {" atomicCAS atomic_cmpxchg ", "write `atomic_cas(place, expected, v)`"},
    {" __ldg ", "write the element itself, of a view that is declared `in`"},
    {" __saturatef saturate ", "write `clamp(x, 0, 1)`"},
    {" __half2float __bfloat162float __int2float_rn ", "write `f32(x)`"},
    {" __float2half __float2half_rn ", "write `f16(x)`"},
    {" __fmaf_rn mad ", "write `fma`"},
    {" __umulhi __mulhi __umul64hi ", "write `mul_hi`"},
    {" __brev __brevll ", "write `reverse_bits`"},
    {" cudaMalloc malloc clCreateBuffer ", "a host function declares `buffer t: f32[n];`"},
    {" cudaFree free ", "a `buffer` is freed at the end of its block"},
    {" cudaMemcpy memcpy ", "write `copy(to, from)`"},
    {" cudaMemset memset ", "write `fill(t, v)`"},
    {" cudaDeviceSynchronize clFinish ", "the host waits by itself when it needs a value"},
    {" __popc __popcll ", "write `popcount`"},
    {" printf ", "write `print(\"x = {}\", x)`"},
    {" fabs fabsf ", "write `abs`"},
    {" fmin fminf ", "write `min`"},
    {" fmax fmaxf ", "write `max`"},
    {" fmod fmodf ", "write `a % b`"},
    {" rint rintf ", "write `round_even`"},
    {" tgamma tgammaf ", "write `gamma`"},
    {" gammaln ", "write `lgamma`"},
    {" range xrange ", "a loop counts by itself: `for i in n`, or `for i in a..b step 2`"},
    {" lerp ", "write `mix`"},
    {" M_PI M_PI_F ", "write `PI`"},
    {" INFINITY ", "write `INF`"},
    {" FLT_MAX DBL_MAX INT_MAX UINT_MAX ", "write `max_value(T)`"},
    {" INT_MIN ", "write `min_value(i32)`"},
    {" FLT_EPSILON DBL_EPSILON ", "write `epsilon(T)`"},
    {" __float_as_int __float_as_uint __int_as_float as_float as_int as_uint ",
     "write `bitcast[T](x)`"},
    {" size_t ptrdiff_t usize isize ", "write `i64`"},
    {" void ", "a function that gives nothing has no `->`"},
    {" swap ",
     "values are swapped through a `let`, and views chosen by `let from = even ? a : b;`"},
};

static const char *const std_hints[][2] = {
    {" max amax max_element ", "the greatest element is `std.maximum(x)`"},
    {" min amin min_element ", "the least element is `std.minimum(x)`"},
    {" dot inner_product ", "write `std.inner(x, y)`"},
    {" scan cumsum prefix_sum partial_sum ", "write `std.inclusive_scan[std.add](x, y)`"},
    {" sort_by_key ", "write `std.sort_pairs(keys, values)`"},
    {" filter copy_if ", "write `std.compact[keep](x, y)`"},
    {" transform ", "write `std.map[f](x, y)`"},
    {" arange sequence ", "write `std.iota(x)`"},
    {" fill copy ", "it is built in, so leave out `std.`"},
};

static const char *const c_types[][2] = {
    {"float", "f32"},
    {"double", "f64"},
    {"half", "f16"},
    {"int", "i32"},
    {"uint", "u32"},
    {"unsigned", "u32"},
    {"long", "i64"},
    {"ulong", "u64"},
    {"short", "i16"},
    {"ushort", "u16"},
    {"char", "i8"},
    {"uchar", "u8"},
    {"int8_t", "i8"},
    {"int16_t", "i16"},
    {"int32_t", "i32"},
    {"int64_t", "i64"},
    {"__half", "f16"},
    {"__nv_bfloat16", "bf16"},
    {"uint8_t", "u8"},
    {"uint16_t", "u16"},
    {"uint32_t", "u32"},
    {"uint64_t", "u64"},
    {"__nv_fp8_e4m3", "f8e4m3"},
    {"__nv_fp8_e5m2", "f8e5m2"},
};

// `float`, `float4`, `make_float4`.
static const char *type_hint(Checker *checker, const char *name) {
    if (strncmp(name, "make_", strlen("make_")) == 0)
        name += strlen("make_");
    for (size_t i = 0; i < COUNT_OF(c_types); i++) {
        if (strncmp(name, c_types[i][0], strlen(c_types[i][0])) != 0)
            continue;
        const char *lanes = name + strlen(c_types[i][0]);
        if (!lanes[0] || (lanes[0] >= '2' && lanes[0] <= '4' && !lanes[1]))
            return session_format(checker->session, "write `%s%s%s`", c_types[i][1],
                                  *lanes ? "x" : "", lanes);
    }
    return NULL;
}

// `sqrtf`, `__expf`, `native_sin`.
static const char *math_hint(Checker *checker, const char *name) {
    const char *stem = name + strspn(name, "_");
    size_t length = strlen(stem);
    if (strncmp(stem, "native_", strlen("native_")) == 0) {
        stem += strlen("native_");
        length = strlen(stem);
    } else if (length && stem[length - 1] == 'f') {
        length--;
    }
    for (Operation operation = 0; length && operation < OP_COUNT; operation++) {
        const char *known = operation_info(operation)->name;
        if (strlen(known) == length && strncmp(known, stem, length) == 0)
            return session_format(checker->session, "write `%s`", known);
    }
    return NULL;
}

static const char *find_hint(Checker *checker, const char *const rows[][2], size_t count,
                             const char *name) {
    const char *word = session_format(checker->session, " %s ", name);
    for (size_t i = 0; i < count; i++)
        if (strstr(rows[i][0], word))
            return rows[i][1];
    return NULL;
}

const char *check_std_hint(Checker *checker, const char *name) {
    return find_hint(checker, std_hints, COUNT_OF(std_hints), name);
}

const char *check_name_hint(Checker *checker, const char *name) {
    const char *advice = find_hint(checker, name_hints, COUNT_OF(name_hints), name);
    if (advice)
        return advice;
    const char *type = type_hint(checker, name);
    return type ? type : math_hint(checker, name);
}
