// Errors with their chain of instantiations, and the words that help to mend them.
#include "check/checker.h"

#include <string.h>

enum { MAX_CHAIN_NOTES = 8, MAX_SUGGESTED_LENGTH = 64 };

// A long chain keeps its innermost links and its outermost, which is in the user's own code.
static void note_chain(Checker *checker, Diagnostic *error) {
    uint32_t remaining = 0, shown = 0;
    for (const Context *link = checker->context; link; link = link->outer)
        remaining += link->title && link->site.source;
    for (const Context *link = checker->context; link; link = link->outer) {
        if (!link->title || !link->site.source)
            continue;
        if (--remaining == 0 || shown++ < MAX_CHAIN_NOTES)
            report_note(checker->session, error, link->site, "in `%s`, instantiated here",
                        link->title);
    }
}

static Diagnostic *report(Checker *checker, Span span, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

static Diagnostic *report(Checker *checker, Span span, const char *format, va_list arguments) {
    Text message = {.session = checker->session};
    text_vformat(&message, format, arguments);
    checker->context->is_incomplete = true;
    Diagnostic *error = report_error(checker->session, span, "%s", text_string(&message));
    note_chain(checker, error);
    return error;
}

Diagnostic *check_error(Checker *checker, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = report(checker, span, format, arguments);
    va_end(arguments);
    return error;
}

Value check_fail(Checker *checker, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(checker, span, format, arguments);
    va_end(arguments);
    return poison(span);
}

Value check_fail_for_caller(Checker *checker, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = report(checker, span, format, arguments);
    va_end(arguments);
    const Context *context = checker->context;
    if (is_inside(checker, FUNCTION_PLAIN) && !context->title && context->site.source)
        report_note(checker->session, error, context->site, "in `%s`, called here",
                    current_function(checker)->name);
    return poison(span);
}

static const char *callable_noun(const Callable *callable) {
    if (!callable->global)
        return callable->builtin == BUILTIN_VEC ? "generic type" : "function";
    switch (callable->global->decl->kind) {
    case AST_DECL_STRUCT: return "generic type";
    case AST_DECL_KERNEL: return "kernel";
    default: return "function";
    }
}

const char *check_describe(Checker *checker, Value value) {
    switch (value.kind) {
    case VALUE_TYPED:
        return session_format(checker->session, is_view(value) ? "a view of `%s`" : "`%s`",
                              name_of(checker, value.expr->type));
    case VALUE_LIST: return "an array";
    case VALUE_TYPE:
        return session_format(checker->session, "the type `%s`", name_of(checker, value.type));
    case VALUE_CALLABLE:
        return session_format(checker->session, "the %s `%s`", callable_noun(value.callable),
                              value.callable->spelling);
    case VALUE_MODULE: return "a module";
    case VALUE_STATEMENT: return "a call that gives no value";
    default: return check_needs_float(value) ? "a float" : "an integer";
    }
}

Value check_mismatch(Checker *checker, Value value, const char *wanted) {
    if (value.kind == VALUE_POISON)
        return value;
    return check_fail(checker, value.span, "expected %s, found %s", wanted,
                      check_describe(checker, value));
}

bool check_arity(Checker *checker, const char *name, uint32_t given, uint32_t wanted, Span span) {
    if (given != wanted)
        check_error(checker, span, "`%s` takes %u argument%s, but is given %u", name, wanted,
                    plural(wanted), given);
    return given == wanted;
}

static int lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

// Insertions, deletions, changes and swaps of neighbours. Case is free.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][MAX_SUGGESTED_LENGTH + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            const bool differs = lower_case(a[i - 1]) != lower_case(b[j - 1]);
            row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void check_consider(Suggestion *suggestion, const char *candidate) {
    const size_t written = strlen(suggestion->written), length = strlen(candidate);
    if (written > MAX_SUGGESTED_LENGTH || length > MAX_SUGGESTED_LENGTH)
        return;
    const size_t distance = edit_distance(suggestion->written, written, candidate, length);
    if (distance <= written / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *check_suggest(Checker *checker, const Suggestion *suggestion) {
    return suggestion->best
               ? session_format(checker->session, "; did you mean `%s`?", suggestion->best)
               : "";
}

// Each row is some names with spaces around them, and what to write in their place.
static const char *const habits[][2] = {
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
};

static const char *const c_types[][2] = {
    {"float", "f32"},    {"double", "f64"},         {"half", "f16"},    {"int", "i32"},
    {"uint", "u32"},     {"unsigned", "u32"},       {"long", "i64"},    {"ulong", "u64"},
    {"short", "i16"},    {"ushort", "u16"},         {"char", "i8"},     {"uchar", "u8"},
    {"int8_t", "i8"},    {"int16_t", "i16"},        {"int32_t", "i32"}, {"int64_t", "i64"},
    {"__half", "f16"},   {"__nv_bfloat16", "bf16"}, {"uint8_t", "u8"},  {"uint16_t", "u16"},
    {"uint32_t", "u32"}, {"uint64_t", "u64"},
};

// `float`, `float4`, `make_float4`.
static const char *type_habit(Checker *checker, const char *name) {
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
static const char *math_habit(Checker *checker, const char *name) {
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

const char *check_habit(Checker *checker, const char *name) {
    const char *word = session_format(checker->session, " %s ", name);
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (strstr(habits[i][0], word))
            return habits[i][1];
    const char *type = type_habit(checker, name);
    return type ? type : math_habit(checker, name);
}
