// The words that hover and completion show for a name.
#include "cli/lsp/names.h"

#include <string.h>

enum { LONGEST_VALUE = 200 };

// The built-ins that have no row in ir/operations.def, but for types.
static const struct {
    const char *name, *documentation;
} OTHER_BUILTINS[] = {
    {"vec", "`vec[T, N]`: the vector of N lanes of T."},
    {"bitcast", "`bitcast[T](x)`: the bits of x as a T, which has the same size."},
    {"no_gradient", "`no_gradient(x)`: x, held constant when a gradient is derived."},
    {"sizeof", "`sizeof(T)`: the size of a T in bytes."},
    {"is_float", "`is_float(T)`: whether T is a scalar float type."},
    {"is_int", "`is_int(T)`: whether T is a scalar integer type."},
    {"is_signed", "`is_signed(T)`: whether T is a signed integer or a float."},
    {"min_value", "`min_value(T)`: the least finite T."},
    {"max_value", "`max_value(T)`: the greatest finite T."},
    {"epsilon", "`epsilon(T)`: the distance from 1 to the next T."},
    {"len", "`len(a)`: the first dimension of a view or an array."},
    {"flat", "`flat(a)`: all of a view, at rank 1."},
    {"reshape", "`reshape(x, m, n)`: the same elements in another shape."},
    {"transposed", "`transposed(a)`: a with its last two axes swapped; of an array, a copy."},
    {"permuted", "`permuted(a, 2, 0, 1)`: a with its axes in this order; of an array, a copy."},
    {"iota", "`iota[M, N]()`: an `i64` array of this shape, which counts from 0."},
    {"map", "`map[f](a, ...)`: f of each element, with the arrays broadcast together."},
    {"sum", "`sum(a)` or `sum[AXIS = 1](a)`: an array's total, or its totals along an axis."},
    {"reduce",
     "`reduce[op](a)` or `reduce[op, AXIS = 1](a)`: an array's elements, combined by op."},
    {"matmul", "`matmul(a, b)`: the product of two arrays of rank 2."},
    {"load_padded",
     "`load_padded[M, N](x, i, j, pad)`: a block of x, with pad for what is outside."},
    {"store_clipped", "`store_clipped(x, i, j, a)`: writes the part of a that falls inside x."},
    {"add_clipped", "`add_clipped(x, i, j, a)`: adds the part of a that falls inside x."},
    {"assert", "`assert(condition)` or `assert(condition, \"why\")`: a fault unless it holds."},
    {"print", "`print(\"x = {}\", x)`: writes a line, from a kernel or on the host."},
    {"dot", "`dot(a, b)`: the sum of the products of their lanes."},
    {"cross", "`cross(a, b)`: the cross product of vectors of 3 lanes."},
    {"length", "`length(v)`: the Euclidean length."},
    {"distance", "`distance(a, b)`: the length of `a - b`."},
    {"normalize", "`normalize(v)`: v scaled to length 1."},
    {"mix", "`mix(a, b, t)`: from exactly a at 0 to exactly b at 1."},
    {"smoothstep", "`smoothstep(low, high, x)`: rises smoothly from 0 to 1."},
    {"PI", "The ratio of a circle's circumference to its diameter."},
    {"INF", "Infinity, of any float type."},
    {"NAN", "Not a number, of any float type."},
    {"GROUP_SIZE", "How many threads the group has."},
    {"WARP", "How many threads a warp of the target has."},
    {"MAX_THREADS", "The most threads that a group of the target may have."},
    {"SHARED_BYTES", "The most shared memory that a group of the target may have."},
    {"NVIDIA_SM", "The target's architecture, such as 90; 0 on other makers' devices."},
    {"IS_CUDA", "Whether the target is CUDA."},
    {"IS_C", "Whether the target is C, as on the `cpu` device."},
    {"IS_HIP", "Whether the target is HIP."},
    {"IS_OPENCL", "Whether the target is OpenCL."},
    {"IS_CPU", "Whether the target is a CPU."},
    {"DEVICE_SYNC", "Whether `fence()` works, and a group may wait for one that has started."},
};

static const char *text_between(const Cursor *cursor, const Source *source, uint32_t start,
                                uint32_t end) {
    while (end > start && strchr(" \t\n;", source->text[end - 1]))
        end--;
    return session_string(cursor->session, source->text + start, end - start);
}

static const char *describe_decl(const Cursor *cursor, const AstDecl *decl) {
    const Span span = decl->span;
    uint32_t end = decl->body ? decl->body->span.start : span.end;
    if (decl->value && decl->value->span.end - decl->value->span.start > LONGEST_VALUE)
        end = decl->type ? decl->type->span.end : decl->name.span.end;
    const uint32_t attributes = decl->attributes.count;
    uint32_t start = attributes ? decl->attributes.items[attributes - 1].span.end : span.start;
    start += (uint32_t)strspn(span.source->text + start, " \t\n");
    return text_between(cursor, span.source, start, end);
}

// `: f32` or ` = 3`.
static const char *describe_value(const Cursor *cursor, const Meaning *meaning) {
    Session *session = cursor->session;
    const Value value = meaning->finding ? meaning->finding->value : poison((Span){0});
    if (meaning->type) {
        const Span span = meaning->type->span;
        return session_format(session, ": %s",
                              text_between(cursor, span.source, span.start, span.end));
    }
    if (value.kind == VALUE_TYPED)
        return session_format(session, ": %s", type_name(session, value.expr->type));
    if (value.kind == VALUE_TYPE)
        return session_format(session, meaning->kind == MEANS_FIELD ? ": %s" : " = %s",
                              type_name(session, value.type));
    if (value.kind == VALUE_INTEGER)
        return session_format(session, " = %s", exact_text(session, value.integer));
    return "";
}

const char *describe_signature(const Cursor *cursor, const Meaning *meaning) {
    if (meaning->decl)
        return describe_decl(cursor, meaning->decl);
    if (meaning->kind == MEANS_BUILTIN || meaning->kind == MEANS_WORD)
        return meaning->name.text;
    return session_format(cursor->session, "%s%s%s", meaning->keyword, meaning->name.text,
                          describe_value(cursor, meaning));
}

static const char *document_builtin(const Cursor *cursor, const Meaning *meaning) {
    const Value value = meaning->finding->value;
    if (value.kind == VALUE_TYPE)
        return session_format(cursor->session, "A type of %u byte%s.", (unsigned)value.type->size,
                              plural(value.type->size));
    if (value.kind == VALUE_CALLABLE && value.callable->builtin == BUILTIN_OPERATION)
        return operation_info(value.callable->op.operation)->documentation;
    for (size_t i = 0; i < COUNT_OF(OTHER_BUILTINS); i++)
        if (strcmp(OTHER_BUILTINS[i].name, meaning->name.text) == 0)
            return OTHER_BUILTINS[i].documentation;
    return "";
}

const char *describe_documentation(const Cursor *cursor, const Meaning *meaning) {
    if (meaning->decl)
        return meaning->decl->doc ? meaning->decl->doc : "";
    if (meaning->kind == MEANS_BUILTIN)
        return document_builtin(cursor, meaning);
    if (meaning->documentation)
        return meaning->documentation;
    if (!meaning->type && meaning->finding && meaning->finding->instance &&
        *describe_value(cursor, meaning))
        return session_format(cursor->session, "In `%s`.", meaning->finding->instance);
    return "";
}
