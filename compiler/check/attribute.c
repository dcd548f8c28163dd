// Attributes: where each may stand, and what its arguments mean.
#include "check/checker.h"

#include <string.h>

typedef enum {
    ATTRIBUTE_UNROLL,
    ATTRIBUTE_UNCHECKED,
    ATTRIBUTE_MATH,
    ATTRIBUTE_TUNE,
    ATTRIBUTE_IN_PLACE,
    ATTRIBUTE_FAULTS,
    ATTRIBUTE_THREADS,
    ATTRIBUTE_STAGES,
    ATTRIBUTE_PTX,
    ATTRIBUTE_AMDGCN,
    ATTRIBUTE_DIFFERENTIABLE,
    ATTRIBUTE_BACKWARD,
    ATTRIBUTE_UNKNOWN,
} Attribute;

enum {
    ON_FN = 1 << AST_DECL_FN,
    ON_KERNEL = 1 << AST_DECL_KERNEL,
    ON_ENTRY = ON_KERNEL | 1 << AST_DECL_HOST_FN,
    ON_TEST = 1 << AST_DECL_TEST,
    ON_LOOP = ON_TEST << 1,
    ON_DECLARATION = ON_LOOP - 1,
    ON_TILE_KERNEL = ON_LOOP << 1,
    MAX_UNROLL = 1024,
    MAX_TILE_THREADS = 1024,
    MAX_STAGES = 8,
};

static const struct {
    const char *name;
    unsigned places;
    const char *place_words, *example;
} attributes[] = {
    {"unroll", ON_LOOP, "a `for` that is not `const`", "@unroll` or `@unroll(4)"},
    {"unchecked", ON_DECLARATION, "a declaration", "@unchecked"},
    {"math", ON_DECLARATION, "a declaration",
     "@math(precise)`, `@math(reproducible)` or `@math(fast)"},
    {"tune", ON_ENTRY, "a kernel or a host function", "@tune(TILE = [16, 32])"},
    {"in_place", ON_KERNEL, "a kernel", "@in_place(x, y)"},
    {"faults", ON_TEST, "a test", "@faults(\"text\")"},
    {"threads", ON_TILE_KERNEL, "a kernel with `groups` and no `threads`", "@threads(256)"},
    {"stages", ON_TILE_KERNEL, "a kernel with `groups` and no `threads`", "@stages(3)"},
    {"ptx", ON_FN, "a `fn`", "@ptx(\"text\")"},
    {"amdgcn", ON_FN, "a `fn`", "@amdgcn(\"text\")"},
    {"differentiable", ON_ENTRY, "a kernel or a host function", "@differentiable(x, w)"},
    {"backward", ON_FN | ON_ENTRY, "a function or a kernel", "@backward(rule)"},
};

static Attribute kind_of(const AstAttribute *attribute) {
    Attribute kind = 0;
    while (kind < ATTRIBUTE_UNKNOWN && strcmp(attributes[kind].name, attribute->name.text) != 0)
        kind++;
    return kind;
}

static void report_form(Checker *checker, const AstAttribute *attribute) {
    check_error(checker, attribute->span, "this attribute is written `%s`",
                attributes[kind_of(attribute)].example);
}

// ATTRIBUTE_UNKNOWN after an error. `seen` has a bit for each that came before.
static Attribute placed_kind(Checker *checker, const AstAttribute *attribute, unsigned place,
                             unsigned *seen) {
    const Attribute kind = kind_of(attribute);
    const char *name = attribute->name.text;
    if (kind == ATTRIBUTE_UNKNOWN) {
        Suggestion suggestion = {.written = name};
        for (size_t i = 0; i < ATTRIBUTE_UNKNOWN; i++)
            check_consider(&suggestion, attributes[i].name);
        check_error(checker, attribute->name.span, "unknown attribute `@%s`%s", name,
                    check_suggest(checker, &suggestion));
    } else if (!(attributes[kind].places & place)) {
        check_error(checker, attribute->span, "`@%s` belongs on %s", name,
                    attributes[kind].place_words);
    } else if (*seen >> kind & 1 && kind != ATTRIBUTE_IN_PLACE && kind != ATTRIBUTE_TUNE) {
        check_error(checker, attribute->span, "`@%s` is given twice", name);
    } else {
        *seen |= 1U << kind;
        return kind;
    }
    return ATTRIBUTE_UNKNOWN;
}

// Whether it has `count` arguments, each of one kind and with no name.
static bool has_arguments(const AstAttribute *attribute, uint32_t count, AstExprKind kind) {
    for (uint32_t i = 0; i < attribute->args.count; i++)
        if (attribute->args.items[i].name.text || attribute->args.items[i].value->kind != kind)
            return false;
    return attribute->args.count == count;
}

static bool read_math(const AstAttribute *attribute, MathMode *mode) {
    static const char *const names[] = {
        [MATH_PRECISE] = "precise", [MATH_REPRODUCIBLE] = "reproducible", [MATH_FAST] = "fast"};
    for (MathMode i = 0; i < COUNT_OF(names) && has_arguments(attribute, 1, AST_NAME); i++) {
        if (strcmp(attribute->args.items[0].value->name, names[i]) == 0) {
            *mode = i;
            return true;
        }
    }
    return false;
}

static bool apply(Checker *checker, Attribute kind, const AstAttribute *attribute) {
    switch (kind) {
    case ATTRIBUTE_UNCHECKED:
        checker->context->is_unchecked = true;
        return attribute->args.count == 0;
    case ATTRIBUTE_MATH: return read_math(attribute, &checker->context->math);
    case ATTRIBUTE_FAULTS:
        checker->context->expects_fault = true;
        return has_arguments(attribute, 1, AST_STRING);
    case ATTRIBUTE_IN_PLACE: return has_arguments(attribute, 2, AST_NAME);
    case ATTRIBUTE_THREADS:
    case ATTRIBUTE_STAGES: return attribute->args.count == 1 && !attribute->args.items[0].name.text;
    case ATTRIBUTE_DIFFERENTIABLE:
        return attribute->args.count && has_arguments(attribute, attribute->args.count, AST_NAME);
    case ATTRIBUTE_BACKWARD: return has_arguments(attribute, 1, AST_NAME);
    case ATTRIBUTE_TUNE: return attribute->args.count > 0;
    default: return true;
    }
}

void check_attributes(Checker *checker, const AstDecl *decl) {
    unsigned seen = 0;
    const unsigned place = 1U << decl->kind | (decl->is_tiled ? ON_TILE_KERNEL : 0);
    checker->context->math = checker->options.math;
    checker->context->is_unchecked = checker->options.unchecked;
    for (uint32_t i = 0; i < decl->attributes.count; i++) {
        const AstAttribute *attribute = &decl->attributes.items[i];
        if (!apply(checker, placed_kind(checker, attribute, place, &seen), attribute))
            report_form(checker, attribute);
    }
    const bool is_sim = checker->has_target && checker->target.capabilities.is_simulated;
    if (!checker->context->instance || checker->context->on_host ||
        checker->context->home->is_prelude || is_sim)
        checker->context->math = MATH_REPRODUCIBLE;
}

const AstAttribute *check_ptx_attribute(const AstDecl *decl) {
    for (uint32_t i = 0; i < decl->attributes.count; i++)
        if (kind_of(&decl->attributes.items[i]) == ATTRIBUTE_PTX ||
            kind_of(&decl->attributes.items[i]) == ATTRIBUTE_AMDGCN)
            return &decl->attributes.items[i];
    return NULL;
}

static bool find_view(Checker *checker, const AstDecl *decl, const AstExpr *name,
                      uint32_t *position) {
    for (*position = 0; *position < decl->parameters.count; ++*position) {
        const AstParameter *parameter = &decl->parameters.items[*position];
        if (parameter->mode != AST_MODE_VALUE && strcmp(parameter->name.text, name->name) == 0)
            return true;
    }
    check_error(checker, name->span, "`%s` is not one of the views of `%s`", name->name,
                decl->name.text);
    return false;
}

void check_in_place(Checker *checker, const AstDecl *decl) {
    for (uint32_t i = 0; i < decl->attributes.count && decl->kind == AST_DECL_KERNEL; i++) {
        const AstAttribute *attribute = &decl->attributes.items[i];
        const AstArg *args = attribute->args.items;
        IrInPlace pair;
        if (kind_of(attribute) != ATTRIBUTE_IN_PLACE || !has_arguments(attribute, 2, AST_NAME) ||
            !find_view(checker, decl, args[0].value, &pair.first) ||
            !find_view(checker, decl, args[1].value, &pair.second))
            continue;
        const IrVar *first = current_function(checker)->parameters.items[pair.first];
        const IrVar *second = current_function(checker)->parameters.items[pair.second];
        if (pair.first == pair.second)
            check_error(checker, attribute->span, "`@in_place` names two different views");
        else if (first && second && first->type->count != second->type->count)
            check_error(checker, attribute->span,
                        "`%s` and `%s` differ in rank, so they can never be the very same view",
                        first->name, second->name);
        PUSH(checker->session, current_function(checker)->in_place, pair);
    }
}

int32_t check_unroll(Checker *checker, const AstLoop *loop) {
    unsigned seen = 0;
    int64_t count = 0;
    for (uint32_t i = 0; i < loop->attributes.count; i++) {
        const AstAttribute *attribute = &loop->attributes.items[i];
        const AstArg *arg = attribute->args.items;
        if (placed_kind(checker, attribute, loop->is_const ? 0 : ON_LOOP, &seen) ==
            ATTRIBUTE_UNKNOWN)
            continue;
        if (attribute->args.count == 0)
            count = UNROLL_FULLY;
        else if (attribute->args.count > 1 || arg->name.text)
            report_form(checker, attribute);
        else
            check_constant_integer(checker, arg->value, "the count of `@unroll`", 1, MAX_UNROLL,
                                   &count);
    }
    return (int32_t)count;
}

static bool is_tunable(Checker *checker, const AstDecl *decl, const AstArg *arg,
                       const TuneAxisList *axes) {
    const int at = check_generic_named(decl, arg->name.text);
    if (at < 0 || check_generic_kind(&decl->generics.items[at]) != GENERIC_VALUE ||
        !decl->generics.items[at].default_value) {
        check_error(checker, arg->name.span,
                    "`%s` is not an integer or `bool` compile-time parameter with a default",
                    arg->name.text);
        return false;
    }
    for (uint32_t i = 0; i < axes->count; i++) {
        if (strcmp(axes->items[i].name, arg->name.text) == 0) {
            check_error(checker, arg->name.span, "`%s` is given twice", arg->name.text);
            return false;
        }
    }
    return true;
}

static bool parameter_holds(Checker *checker, Global *global, const AstArg *arg, const IrExpr *list,
                            uint32_t i) {
    Argument *arguments = check_unknown_arguments(checker, global->decl);
    arguments[check_generic_named(global->decl, arg->name.text)] =
        check_scalar_argument(list->type->element, check_lane_bits(list, i));
    const uint32_t errors_before = checker->session->diagnostics.error_count;
    check_complete(checker, global, arguments, arg->span);
    return checker->session->diagnostics.error_count == errors_before;
}

static void add_tune_axis(Checker *checker, Global *global, const AstArg *arg, TuneAxisList *axes) {
    const Value list = check_constant(checker, arg->value, NULL, "a list of candidates");
    const Type *type = list.kind == VALUE_TYPED ? list.expr->type : NULL;
    if (!type || type->kind != TYPE_ARRAY ||
        (!type_is_integer(type->element) && type->element->kind != TYPE_BOOL)) {
        check_mismatch(checker, list, "an array of integers or of `bool`");
        return;
    }
    int64_t *values = NEW_ARRAY(checker->session, int64_t, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        if (!parameter_holds(checker, global, arg, list.expr, i))
            return;
        values[i] = (int64_t)check_lane_bits(list.expr, i);
    }
    PUSH(checker->session, *axes, ((TuneAxis){arg->name.text, values, type->count}));
}

TuneAxisList check_tune(Checker *checker, Global *global) {
    const AstDecl *decl = global->decl;
    TuneAxisList axes = {0};
    for (uint32_t i = 0; i < decl->attributes.count; i++) {
        const AstAttribute *attribute = &decl->attributes.items[i];
        for (uint32_t j = 0; kind_of(attribute) == ATTRIBUTE_TUNE && j < attribute->args.count;
             j++) {
            const AstArg *arg = &attribute->args.items[j];
            if (!arg->name.text)
                report_form(checker, attribute);
            else if (is_tunable(checker, decl, arg, &axes))
                add_tune_axis(checker, global, arg, &axes);
        }
    }
    return axes;
}

TileRequest check_tile_hints(Checker *checker, const AstDecl *decl) {
    TileRequest request = {0};
    EACH_ITEM (attribute, decl->attributes) {
        const Attribute kind = kind_of(attribute);
        const bool is_threads = kind == ATTRIBUTE_THREADS;
        int64_t count;
        if ((!is_threads && kind != ATTRIBUTE_STAGES) || attribute->args.count != 1 ||
            !check_constant_integer(checker, attribute->args.items[0].value,
                                    is_threads ? "a count of threads" : "a count of stages", 1,
                                    is_threads ? MAX_TILE_THREADS : MAX_STAGES, &count))
            continue;
        if (is_threads && (count & (count - 1)))
            check_error(checker, attribute->span, "a tile kernel's threads must be a power of two");
        *(is_threads ? &request.threads : &request.stages) = (uint32_t)count;
    }
    return request;
}
