// Infers compile-time arguments by matching the types of arguments against those of parameters.
//
// Nothing is refused here: the first evidence wins, and what disagrees with it is reported when
// the argument is converted.
#include "check/checker.h"

// In the order in which they are heard.
typedef enum {
    EVIDENCE_EXACT,   // a view, or a value inside a larger type
    EVIDENCE_VALUE,   // a value that may convert to another argument's type
    EVIDENCE_LITERAL, // a number with no type of its own
} Evidence;

// What is known of one argument: its type, or a view's element type and dimensions.
typedef struct {
    const Type *type;
    int64_t dims[MAX_RANK];
    bool is_literal;
} GivenShape;

typedef struct {
    Checker *checker;
    Global *global;
    Argument *arguments;
    Evidence evidence;
    bool *may_widen;
} Inference;

static int generic_of(const Global *global, const AstExpr *pattern) {
    return pattern->kind == AST_NAME ? check_generic_named(global->decl, pattern->name) : -1;
}

static GenericKind kind_at(const Global *global, int at) {
    return check_generic_kind(&global->decl->generics.items[at]);
}

static void match_argument(Inference *inference, const AstExpr *pattern, Argument given) {
    const int at = generic_of(inference->global, pattern);
    if (at < 0 || inference->arguments[at].kind != ARGUMENT_ABSENT)
        return;
    const GenericKind wanted = given.kind == ARGUMENT_CALLABLE ? GENERIC_FUNCTION : GENERIC_VALUE;
    if (kind_at(inference->global, at) == wanted)
        inference->arguments[at] = given;
}

static void match_length(Inference *inference, const AstExpr *pattern, int64_t length) {
    if (length != LENGTH_UNKNOWN)
        match_argument(inference, pattern,
                       (Argument){.kind = ARGUMENT_INTEGER, .bits = (Bits)length});
}

static void match_generic(Inference *inference, int at, const Type *type) {
    Argument *argument = &inference->arguments[at];
    const GenericKind kind = kind_at(inference->global, at);
    if (kind > GENERIC_FLOAT)
        return;
    if (inference->evidence == EVIDENCE_LITERAL) {
        if (kind == GENERIC_FLOAT && type_is_integer(type))
            type = type_scalar(TYPE_F32);
        if (argument->kind == ARGUMENT_ABSENT ||
            (argument->kind == ARGUMENT_WEAK_TYPE && type_is_float(type)))
            *argument = (Argument){.kind = ARGUMENT_WEAK_TYPE, .type = type};
    } else if (argument->kind == ARGUMENT_ABSENT ||
               (inference->may_widen[at] && check_converts(argument->type, type))) {
        *argument = (Argument){.kind = ARGUMENT_TYPE, .type = type};
        inference->may_widen[at] = inference->evidence == EVIDENCE_VALUE;
    }
}

static void match(Inference *inference, const AstExpr *pattern, const Type *type);

static void match_struct(Inference *inference, const AstArgList *args, const Record *record) {
    const AstDecl *decl = record->global->decl;
    for (uint32_t i = 0; i < args->count; i++) {
        const AstArg *arg = &args->items[i];
        const int at = arg->name.text ? check_generic_named(decl, arg->name.text) : (int)i;
        if (at < 0 || (uint32_t)at >= decl->generics.count)
            continue;
        if (record->arguments[at].kind == ARGUMENT_TYPE)
            match(inference, arg->value, record->arguments[at].type);
        else
            match_argument(inference, arg->value, record->arguments[at]);
    }
}

static void match(Inference *inference, const AstExpr *pattern, const Type *type) {
    Checker *checker = inference->checker;
    const int at = generic_of(inference->global, pattern);
    if (at >= 0)
        match_generic(inference, at, type);
    if (pattern->kind != AST_INDEX)
        return;
    const AstArgList *args = &pattern->args;
    const Callable *template = check_template_named(checker, inference->global, pattern->base);
    if (!template) {
        for (uint32_t i = 0; i < args->count; i++, type = type->element) {
            if (type->kind != TYPE_ARRAY)
                return;
            match_length(inference, args->items[i].value, type->count);
        }
        match(inference, pattern->base, type);
    } else if (template->builtin == BUILTIN_VEC && args->count == 2) {
        match(inference, args->items[0].value, type_lane(type));
        if (type->kind == TYPE_VECTOR)
            match_length(inference, args->items[1].value, type->count);
    } else if (type->kind == TYPE_STRUCT &&
               check_record_of(checker, type)->global == template->global) {
        match_struct(inference, args, check_record_of(checker, type));
    }
}

static Evidence evidence_of(const AstParameter *parameter, const GivenShape *shape) {
    if (shape->is_literal)
        return EVIDENCE_LITERAL;
    const bool may_convert = parameter->mode == AST_MODE_VALUE &&
                             (parameter->type->kind == AST_NAME || type_is_scalar(shape->type));
    return may_convert ? EVIDENCE_VALUE : EVIDENCE_EXACT;
}

static void infer(Checker *checker, Global *global, const AstParameterList *parameters,
                  const GivenShape *shapes, Argument *arguments) {
    Inference inference = {checker, global, arguments, EVIDENCE_EXACT,
                           NEW_ARRAY(checker->session, bool, global->decl->generics.count)};
    for (; inference.evidence <= EVIDENCE_LITERAL; inference.evidence++) {
        for (uint32_t i = 0; i < parameters->count; i++) {
            const AstParameter *parameter = &parameters->items[i];
            if (!shapes[i].type || evidence_of(parameter, &shapes[i]) != inference.evidence)
                continue;
            const ViewSyntax syntax = check_parameter_syntax(checker, global, parameter);
            match(&inference, syntax.element, shapes[i].type);
            for (uint32_t d = 0; d < syntax.rank && d < MAX_RANK; d++)
                match_length(&inference, syntax.dims[d].value, shapes[i].dims[d]);
        }
    }
}

static bool is_all_literals(Value value) {
    if (value.kind == VALUE_LIST && value.choice)
        return is_all_literals(value.choice[1]) && is_all_literals(value.choice[2]);
    for (uint32_t i = 0; value.kind == VALUE_LIST && i < value.item_count; i++)
        if (!is_all_literals(value.items[i]))
            return false;
    return value.kind == VALUE_LIST || is_untyped(value);
}

static uint32_t axis_count(const Type *type) {
    uint32_t count = 0;
    for (; type && type->kind == TYPE_ARRAY; type = type->element)
        count++;
    return type && type->kind == TYPE_VIEW ? type->count : count;
}

// How many of an argument's `axes` are the view's own. Leading ones take all that the element, as
// it is written, does not.
static uint32_t own_axes(Checker *checker, Global *global, ViewSyntax syntax, uint32_t axes) {
    if (!syntax.has_leading_axes)
        return syntax.rank;
    for (ViewSyntax inner = syntax; inner.rank;) {
        inner = check_split_view(checker, global, inner.element);
        axes -= inner.rank < axes ? inner.rank : axes;
    }
    return axes + 1 < syntax.rank ? syntax.rank : axes;
}

// Gives the length of a view's axis to the dimension that it is, if it is one by itself.
static void note_length(GivenShape *shape, ViewSyntax syntax, uint32_t own, uint32_t axis,
                        int64_t length) {
    const uint32_t dimension = axis + syntax.rank - own;
    if (dimension < MAX_RANK && dimension >= syntax.has_leading_axes)
        shape->dims[dimension] = length;
}

static GivenShape given_shape(Checker *checker, Global *global, Value value, ViewSyntax syntax) {
    GivenShape shape = {.type = check_natural_type(checker, value),
                        .is_literal = is_all_literals(value)};
    const uint32_t axes = axis_count(shape.type);
    const uint32_t own =
        is_view(value) && syntax.has_leading_axes ? axes : own_axes(checker, global, syntax, axes);
    for (uint32_t d = 0; d < MAX_RANK; d++)
        shape.dims[d] = LENGTH_UNKNOWN;
    for (uint32_t d = 0; d < own && d < axes; d++) {
        note_length(&shape, syntax, own, d,
                    is_view(value) ? check_static_length(checker, value.expr, d)
                                   : shape.type->count);
        shape.type = is_view(value) ? shape.type : shape.type->element;
    }
    if (is_view(value) && shape.type)
        shape.type = shape.type->element;
    return shape;
}

// Whether a compile-time parameter that is a dimension of a view is still open.
static bool lacks_length(Checker *checker, Global *global, const AstParameterList *parameters,
                         const Argument *arguments) {
    for (uint32_t i = 0; i < parameters->count; i++) {
        const ViewSyntax syntax = check_parameter_syntax(checker, global, &parameters->items[i]);
        for (uint32_t d = 0; d < syntax.rank; d++) {
            const int at = generic_of(global, syntax.dims[d].value);
            if (at >= 0 && arguments[at].kind == ARGUMENT_ABSENT)
                return true;
        }
    }
    return false;
}

bool check_infer(Checker *checker, Global *global, const AstParameterList *parameters,
                 const Value *values, Argument *arguments) {
    if (global->decl->generics.count == 0)
        return true;
    GivenShape *shapes = NEW_ARRAY(checker->session, GivenShape, parameters->count);
    for (uint32_t i = 0; i < parameters->count; i++) {
        shapes[i] = given_shape(checker, global, values[i],
                                check_parameter_syntax(checker, global, &parameters->items[i]));
        if (!shapes[i].type)
            return false;
    }
    infer(checker, global, parameters, shapes, arguments);
    // In a body that is checked without its own arguments, the length may yet be a constant.
    return !checker->context->is_incomplete ||
           !lacks_length(checker, global, parameters, arguments);
}

// The element that a host's array holds, given the axes that its view leaves over.
static const Type *hinted_element(Checker *checker, Global *global, const AstExpr *pattern,
                                  const ArgumentHint *hint, uint32_t axis) {
    if (axis >= hint->rank)
        return hint->scalar;
    const ViewSyntax array = check_split_view(checker, global, pattern);
    const int at = generic_of(global, pattern);
    const bool is_vector = axis + 1 == hint->rank && array.rank == 0 && hint->dims[axis] >= 2 &&
                           hint->dims[axis] <= MAX_LANES;
    if (array.rank == 0 && (!is_vector || (at >= 0 && kind_at(global, at) != GENERIC_TYPE)))
        return hint->scalar;
    if (is_vector)
        return type_vector(hint->scalar, (uint32_t)hint->dims[axis]);
    const Type *type = hinted_element(checker, global, array.element, hint, axis + array.rank);
    for (uint32_t d = axis + array.rank; d-- > axis && type;) {
        const bool fits = d < hint->rank && hint->dims[d] > 0 &&
                          (uint64_t)hint->dims[d] < MAX_VALUE_BYTES / type->size;
        type = fits ? check_array_of(checker, type, (uint64_t)hint->dims[d], pattern->span) : NULL;
    }
    return type;
}

// Whether the element is written as a vector, or an array of them, whose lanes are a host's axis.
static bool has_lanes(Checker *checker, Global *global, ViewSyntax syntax,
                      const ArgumentHint *hint) {
    while (syntax.rank)
        syntax = check_split_view(checker, global, syntax.element);
    const AstExpr *element = syntax.element;
    if (element->kind == AST_INDEX) {
        const Callable *template = check_template_named(checker, global, element->base);
        return hint->rank && template && template->builtin == BUILTIN_VEC;
    }
    const bool is_fixed = element->kind == AST_NAME && generic_of(global, element) < 0;
    const Value type = is_fixed ? check_type_expr(checker, element) : poison(element->span);
    return hint->rank && type.kind == VALUE_TYPE && type.type->kind == TYPE_VECTOR;
}

void check_infer_from_hints(Checker *checker, Global *global, const EntryRequest *request,
                            Argument *arguments) {
    const AstParameterList *parameters = &global->decl->parameters;
    GivenShape *shapes = NEW_ARRAY(checker->session, GivenShape, parameters->count);
    for (uint32_t i = 0; i < parameters->count && i < request->hint_count; i++) {
        const ArgumentHint *hint = &request->hints[i];
        if (!hint->scalar)
            continue;
        const ViewSyntax syntax = check_parameter_syntax(checker, global, &parameters->items[i]);
        const uint32_t own = own_axes(
            checker, global, syntax,
            hint->rank - (syntax.has_leading_axes && has_lanes(checker, global, syntax, hint)));
        shapes[i].type = hinted_element(checker, global, syntax.element, hint, own);
        shapes[i].is_literal = hint->is_weak;
        for (uint32_t d = 0; d < MAX_RANK; d++)
            shapes[i].dims[d] = LENGTH_UNKNOWN;
        for (uint32_t d = 0; d < own && d < hint->rank; d++)
            note_length(&shapes[i], syntax, own, d, hint->dims[d]);
    }
    infer(checker, global, parameters, shapes, arguments);
}
