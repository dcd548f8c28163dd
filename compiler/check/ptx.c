// `@ptx`, which gives a `fn` a body for NVIDIA's GPUs: see "Inline PTX" in docs/language.md. The
// body in Ambi is what the analyses see.
//
// The library's `@amdgcn` likewise calls a built-in of Clang for AMD's GPUs, where `$int(x)` is the
// bits of `x` as a vector of that type of C. Assembly would not do there, since LLVM must know an
// instruction to put in the waits that it needs.
#include "check/checker.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_OPERAND = 256, NEWEST_TOOLKIT = 9999 };

typedef struct {
    Checker *checker;
    const InstanceKey *key;
    const IrFunction *function;
    Span span;
    IrPtx *ptx;
    Text text;
    bool applies, is_for_amd;
} Expander;

static const char name_letters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static const char *take_name(Expander *expander, const char **at) {
    const size_t length = strspn(*at, name_letters);
    *at += length;
    return session_string(expander->checker->session, *at - length, length);
}

static uint32_t operand_number(Expander *expander, PtxOperand operand) {
    IrPtx *ptx = expander->ptx;
    for (uint32_t i = 0; i < ptx->operands.count; i++) {
        const PtxOperand *known = &ptx->operands.items[i];
        if (known->role == operand.role && known->parameter == operand.parameter &&
            known->element == operand.element)
            return i;
    }
    PUSH(expander->checker->session, ptx->operands, operand);
    return ptx->operands.count - 1;
}

// `count` is 0 for a scalar.
static void put_registers(Expander *expander, PtxOperand operand, uint64_t count) {
    if (!type_is_scalar(operand.type) || operand.type->size < 4 || count > LONGEST_OPERAND) {
        check_error(expander->checker, expander->span,
                    "an operand of `@ptx` must be a number of 32 or 64 bits, or up to 256 of them; "
                    "`bitcast` others");
        return;
    }
    operand.element = -1;
    if (count == 0)
        text_format(&expander->text, "%%%u", operand_number(expander, operand));
    for (operand.element = 0; (uint64_t)operand.element < count; operand.element++)
        text_format(&expander->text, "%s%%%u", operand.element ? ", " : "{",
                    operand_number(expander, operand));
    text_put(&expander->text, count ? "}" : "");
}

static void put_value(Expander *expander, PtxOperand operand, const Type *type) {
    const bool is_array = type->kind == TYPE_ARRAY;
    operand.type = is_array ? type->element : type;
    put_registers(expander, operand, is_array ? type->count : 0);
}

static void put_result(Expander *expander) {
    put_value(expander, (PtxOperand){.role = PTX_RESULT, .is_written = true},
              expander->function->result);
}

static void put_parameter(Expander *expander, uint32_t position) {
    const IrVar *var = expander->function->parameters.items[position];
    if (var->mode == MODE_VALUE) {
        put_value(expander, (PtxOperand){.role = PTX_VALUE, .parameter = position}, var->type);
        return;
    }
    const uint32_t rank = var->type->count;
    expander->applies &= var->type->space == SPACE_PRIVATE;
    const PtxOperand operand = {PTX_VARIABLE, var->type->element, position, 0,
                                var->mode != MODE_IN};
    const bool is_run = rank == 1 && is_constant(var->dims[0]);
    put_registers(expander, operand, rank == 0 ? 0 : is_run ? var->dims[0]->bits : UINT64_MAX);
}

static bool find_parameter(Expander *expander, const char *name, uint32_t *position) {
    const IrVarList *parameters = &expander->function->parameters;
    for (*position = 0; *position < parameters->count; ++*position)
        if (strcmp(parameters->items[*position]->name, name) == 0)
            return true;
    check_error(expander->checker, expander->span, "`$%s` stands for nothing", name);
    return false;
}

static void put_address(Expander *expander, Space space, const char *name) {
    uint32_t position = 0;
    if (!find_parameter(expander, name, &position))
        return;
    const IrVar *var = expander->function->parameters.items[position];
    if (var->mode == MODE_VALUE)
        check_error(expander->checker, expander->span, "`%s` has no address; declare it `in`",
                    name);
    expander->applies &= var->mode != MODE_VALUE && var->type->space == space;
    put_value(expander, (PtxOperand){.role = PTX_ADDRESS, .parameter = position},
              type_scalar(space == SPACE_SHARED ? TYPE_U32 : TYPE_U64));
}

// One lane is a scalar, as the built-ins want.
static void put_vector_type(Text *text, const char *lane, uint64_t count) {
    text_format(text, count > 1 ? "%s __attribute__((ext_vector_type(%" PRIu64 ")))" : "%s", lane,
                count);
}

// A view's elements are named one by one. If LLVM first joins them into words, it loads some twice.
static void put_vector(Expander *expander, const char *lane, const char *name) {
    Text *text = &expander->text;
    uint32_t position = 0;
    if (!find_parameter(expander, name, &position))
        return;
    const IrVar *var = expander->function->parameters.items[position];
    const uint64_t size = var->type->element->size,
                   count = var->mode == MODE_VALUE ? var->type->count : var->dims[0]->bits,
                   lane_size = strcmp(lane, "long") == 0 ? 8
                               : size == 1               ? 4
                                                         : size;
    const uint32_t number = operand_number(expander, (PtxOperand){.parameter = position});
    text_put(text, "__builtin_bit_cast(");
    put_vector_type(text, lane, count * size / lane_size);
    if (var->mode == MODE_VALUE) {
        text_format(text, ", %%%u)", number);
        return;
    }
    text_put(text, ", ((");
    put_vector_type(text, size == 1 ? "char" : size == 2 ? "unsigned short" : "float", count);
    for (uint32_t i = 0; i < count; i++)
        text_format(text, "%s%s%%%u[%u]", i ? ", " : "){", size == 1 ? "(char)" : "", number, i);
    text_put(text, "}))");
}

static void put_argument(Expander *expander, const Argument *argument) {
    if (argument->kind == ARGUMENT_TYPE && type_is_integer(argument->type))
        text_format(&expander->text, "%c%u", type_is_signed_integer(argument->type) ? 's' : 'u',
                    (unsigned)argument->type->size * 8);
    else if (argument->kind == ARGUMENT_TYPE && type_is_f8(argument->type))
        text_put(&expander->text, argument->type->name + strlen("f8"));
    else if (argument->kind == ARGUMENT_TYPE)
        text_put(&expander->text, name_of(expander->checker, argument->type));
    else
        text_format(&expander->text, "%" PRId64, (int64_t)argument->bits);
}

// `at` follows a `$`. Gives where the placeholder ends.
static const char *put_placeholder(Expander *expander, const char *at) {
    const bool is_braced = *at == '{';
    at += is_braced;
    const char *name = take_name(expander, &at);
    const int generic = check_generic_named(expander->key->global->decl, name);
    uint32_t position = 0;
    if (*at == '(') {
        const bool is_shared = strcmp(name, "shared") == 0;
        at++;
        const char *view = take_name(expander, &at);
        if (expander->is_for_amd)
            put_vector(expander, name, view);
        else if (*at == ')' && (is_shared || strcmp(name, "global") == 0))
            put_address(expander, is_shared ? SPACE_SHARED : SPACE_DEVICE, view);
        else
            check_error(expander->checker, expander->span,
                        "an address is written `$shared(x)` or `$global(x)`");
        at += *at == ')';
    } else if (strcmp(name, "return") == 0) {
        put_result(expander);
    } else if (generic >= 0) {
        put_argument(expander, &expander->key->arguments[generic]);
    } else if (find_parameter(expander, name, &position)) {
        put_parameter(expander, position);
    }
    return at + (is_braced && *at == '}');
}

// Inline assembly numbers the operands that it writes first.
static void number_outputs(Expander *expander) {
    const IrFunction *function = expander->function;
    if (function->result->kind != TYPE_VOID)
        put_result(expander);
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *var = function->parameters.items[i];
        if ((var->mode == MODE_INOUT || var->mode == MODE_OUT) && var->type->space == SPACE_PRIVATE)
            put_parameter(expander, i);
    }
    expander->text.length = 0;
}

static void expand(Expander *expander, const char *at) {
    if (!expander->is_for_amd)
        number_outputs(expander);
    while (*at) {
        const char letter = *at++;
        if (letter == '$')
            at = put_placeholder(expander, at);
        else if (letter == '%')
            text_put(&expander->text, "%%");
        else
            text_put_char(&expander->text, letter);
    }
    expander->ptx->text = text_string(&expander->text);
    if (!expander->ptx->text[strspn(expander->ptx->text, " \t\r\n")])
        check_error(expander->checker, expander->span, "`@ptx` needs some text");
}

static bool is_word(const AstArg *arg, const char *word) {
    return !arg->name.text && arg->value->kind == AST_NAME && strcmp(arg->value->name, word) == 0;
}

static bool read_option(Checker *checker, const AstArg *arg, IrPtx *ptx) {
    int64_t toolkit = 0;
    if (arg->name.text && strcmp(arg->name.text, "toolkit") == 0 &&
        check_constant_integer(checker, arg->value, "a version", 1, NEWEST_TOOLKIT, &toolkit))
        ptx->toolkit = (uint32_t)toolkit;
    ptx->touches_memory |= is_word(arg, "memory");
    ptx->is_ordered |= is_word(arg, "memory") || is_word(arg, "ordered");
    return toolkit || is_word(arg, "memory") || is_word(arg, "ordered");
}

static bool read_options(Checker *checker, const AstAttribute *attribute, IrPtx *ptx) {
    const AstArg *args = attribute->args.items;
    bool is_sound = attribute->args.count > 0 && args[0].value->kind == AST_STRING;
    for (uint32_t i = 1; is_sound && i < attribute->args.count; i++)
        is_sound = read_option(checker, &args[i], ptx);
    if (!is_sound)
        check_error(checker, attribute->span,
                    "`@ptx` takes a text, and then `ordered`, `memory` or `toolkit = N`");
    return is_sound;
}

void check_ptx(Checker *checker, const InstanceKey *key) {
    const AstAttribute *attribute = check_ptx_attribute(key->global->decl);
    if (!attribute)
        return;
    checker->context->unused.count = 0;
    IrFunction *function = current_function(checker);
    IrPtx *ptx = NEW(checker->session, IrPtx);
    const bool is_for_amd = strcmp(attribute->name.text, "amdgcn") == 0;
    if (is_for_amd && !attribute->span.source->is_library) {
        check_error(checker, attribute->span, "`@amdgcn` is only for the compiler's own library");
        return;
    }
    if (checker->context->is_incomplete || !read_options(checker, attribute, ptx))
        return;
    const bool applies = checker->has_target && !key->on_host &&
                         (is_for_amd ? checker->target.amd_gfx : checker->target.nvidia_sm);
    Expander expander = {checker,         key,       function,
                         attribute->span, ptx,       {.session = checker->session},
                         applies,         is_for_amd};
    expand(&expander, attribute->args.items[0].value->string.text);
    if (expander.applies) {
        function->ptx = ptx;
        function->effects |= ptx->is_ordered ? EFFECT_READS | EFFECT_WRITES : 0;
    } else if (!function->body && checker->has_target && !key->guesses_caller) {
        check_error(checker, key->site, "`%s` has no body for this target and these views",
                    function->name);
    }
}
