// Reads the notation in which ir/operations.def spells each operation.
#include "emit/printer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *start;
    size_t length;
} Word;

static bool is_word(Word word, const char *text) {
    return strlen(text) == word.length && memcmp(word.start, text, word.length) == 0;
}

static Condition condition_named(Word word) {
    static const char *const names[] = {"exact",  "natural", "positive",  "near",
                                        "shared", "fast",    "unfusable", "computed"};
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        if (is_word(word, names[i]))
            return (Condition)(1U << i);
    return 0;
}

static const Type *scalar_named(Word word) {
    for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++)
        if (is_word(word, type_scalar(kind)->name))
            return type_scalar(kind);
    return NULL;
}

static bool word_holds(Printer *printer, Use use, Word word) {
    const Type *type = use.type;
    const Target *target = printer->target;
    const struct {
        const char *word;
        bool holds;
    } guards[] = {
        {"int", type_is_integer(type)},
        {"signed", type_is_signed_integer(type)},
        {"unsigned", type_is_integer(type) && !type_is_signed_integer(type)},
        {"narrow", is_narrow(type)},
        {"half", is_half(type)},
        {"float", type_is_float(type) && !is_half(type)},
        {"32", type_is_scalar(type) && type->size == 4},
        {"64", type_is_scalar(type) && type->size == 8},
        {"cuda", target->dialect == DIALECT_CUDA},
        {"ptx", has_ptx(printer)},
        {"amd", target->warp_style == WARP_STYLE_AMD},
        {"intel", target->warp_style == WARP_STYLE_INTEL},
        {"exact_division", target->has_exact_division},
        {"extended_atomics", target->has_extended_atomics64},
    };
    for (uint32_t i = 0; i < COUNT_OF(guards); i++)
        if (is_word(word, guards[i].word))
            return guards[i].holds;
    if (condition_named(word))
        return use.conditions & condition_named(word);
    if (scalar_named(word))
        return type == scalar_named(word);
    if (strncmp(word.start, "sm", 2) != 0)
        report_bug(printer->session, printer->where, "no guard is called `%.*s`", (int)word.length,
                   word.start);
    return has_ptx(printer) && target->nvidia_sm >= strtoul(word.start + 2, NULL, 10);
}

// The form's text if its guards hold.
static Form try_form(Printer *printer, Use use, const char *at) {
    Form form = {0};
    bool any_holds = false;
    while (*at != ':') {
        const bool is_negated = *at == '!';
        const Word word = {at + is_negated, strcspn(at + is_negated, "| :")};
        any_holds |= word_holds(printer, use, word) != is_negated;
        form.conditions |= condition_named(word) & use.conditions;
        at = word.start + word.length;
        if (*at != '|' && !any_holds)
            return (Form){0};
        any_holds &= *at == '|';
        at += *at != ':';
    }
    at += strlen(": ");
    form.text = session_string(printer->session, at, strcspn(at, "\n"));
    return form;
}

static Form search_column(Printer *printer, Use use, const char *column) {
    Form form = {0};
    for (; *column && !form.text; column = strchr(column, '\n') + 1)
        form = try_form(printer, use, column);
    return form;
}

Form emit_find_form(Printer *printer, Use use) {
    const uint32_t key = use.operation << 16 | use.conditions << 8 | use.type->kind;
    Form *form = map_get(&printer->forms, &key, sizeof key);
    if (form)
        return *form;
    const OperationInfo *info = operation_info(use.operation);
    form = NEW(printer->session, Form);
    if (printer->target->dialect == DIALECT_OPENCL)
        *form = search_column(printer, use, info->opencl);
    if (!form->text)
        *form = search_column(printer, use, info->cuda);
    map_put(printer->session, &printer->forms, &key, sizeof key, form);
    return *form;
}

// Of the binary operator that `text` starts with, up to a space; BINDS_POSTFIX if there is none.
static Binding operator_binding(const char *text) {
    const bool is_doubled = text[0] != '\0' && text[1] == text[0];
    if (text[0] == '\0' || (text[1] != ' ' && (text[1] == '\0' || text[2] != ' ')))
        return BINDS_POSTFIX;
    switch (text[0]) {
    case '*':
    case '/':
    case '%': return BINDS_PRODUCT;
    case '+':
    case '-': return BINDS_SUM;
    case '<':
    case '>': return is_doubled ? BINDS_SHIFT : BINDS_ORDER;
    case '=':
    case '!': return BINDS_EQUALITY;
    case '&': return is_doubled ? BINDS_AND : BINDS_BIT_AND;
    case '^': return BINDS_BIT_XOR;
    case '|': return is_doubled ? BINDS_OR : BINDS_BIT_OR;
    default: return BINDS_POSTFIX;
    }
}

Binding emit_form_binding(const char *text) {
    Binding loosest = *text == '!'            ? BINDS_NOT
                      : strchr("(-~*", *text) ? BINDS_PREFIX
                                              : BINDS_POSTFIX;
    int depth = 0;
    for (; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (depth == 0 && *text == ' ' && operator_binding(text + 1) < loosest)
            loosest = operator_binding(text + 1);
    }
    return loosest;
}

static Binding operator_before(const char *text, const char *at) {
    if (at - text < 3 || at[-1] != ' ')
        return BINDS_POSTFIX;
    return operator_binding(at[-3] == ' ' ? at - 2 : at - 3);
}

// Beside an operator, C promotes a narrow constant anyway, and widens one to match the other side.
static bool may_be_loose(const Operand *operands, uint32_t position) {
    const IrExpr *first = operands[0].expr;
    return operands[position].expr->type->size < 4 ||
           (position == 1 && first && first->kind != IR_CONSTANT);
}

// Prints the operand for the `$n` at `at`, in parentheses if what stands around it needs them.
static void put_operand(Printer *printer, Use use, const char *text, const char *at,
                        const Operand *operands) {
    const uint32_t position = (uint32_t)(at[1] - '0');
    const IrExpr *expr = operands[position].expr;
    if (!expr) {
        put(printer, operands[position].text);
        return;
    }
    const Binding left = operator_before(text, at);
    const Binding right = at[2] == ' ' ? operator_binding(at + 3) : BINDS_POSTFIX;
    const bool is_beside = left != BINDS_POSTFIX || right != BINDS_POSTFIX;
    const size_t start = printer->out->length;
    Binding binding = BINDS_POSTFIX;
    if (position == 0 && operation_has(use.operation, TRAIT_ATOMIC))
        binding = emit_address(printer, expr);
    else if (is_beside && may_be_loose(operands, position))
        binding = emit_loose(printer, expr);
    else
        binding = emit_expr(printer, expr);
    const char before = at > text ? at[-1] : ' ';
    if ((left != BINDS_POSTFIX && emit_needs_parentheses(binding, left, true)) ||
        (right != BINDS_POSTFIX && emit_needs_parentheses(binding, right, false)) ||
        (strchr(")~!-", before) && binding < BINDS_NOT) ||
        (before == '-' && printer->out->data[start] == '-'))
        emit_parenthesize(printer, start);
}

static const char *placeholder(Printer *printer, Use use, char letter) {
    const Type *type = use.type;
    const bool is_shared = use.conditions & WHEN_SHARED;
    const Type *twin = type_unsigned(type->size);
    switch (letter) {
    case 'T': return emit_value_type(printer, type);
    case 'U': return emit_value_type(printer, twin);
    case 'S': return emit_value_type(printer, type_scalar(twin->kind - TYPE_U8 + TYPE_I8));
    case 'W': return emit_value_type(printer, type->size < 4 ? type_scalar(TYPE_U32) : twin);
    case 'B': return twin->name + 1;
    case 'M': return type->size == 1 ? "7" : type->size == 2 ? "15" : type->size == 4 ? "31" : "63";
    case 'N': return session_format(printer->session, "%u", printer->target->warp);
    case 'f': return type->kind == TYPE_F32 ? printer->spelling->f32_suffix : "";
    case 'A': return printer->spelling->spaces[is_shared ? SPACE_SHARED : SPACE_DEVICE];
    case 'X': return type->name;
    case 'R': return emit_ptx_constraint(type);
    case 'G':
        return printer->spelling->has_generic_pointers ? "" : is_shared ? ".shared" : ".global";
    case 'P': return printer->spelling->has_generic_pointers ? "" : "(ulong)";
    default: report_bug(printer->session, printer->where, "`$%c` stands for nothing", letter);
    }
}

static const char *referent(Printer *printer, Use use, Word name, const Type *named) {
    const Type *type = named ? named : use.type;
    if (is_word(name, "BITS"))
        return emit_reinterpreter(printer, type, type_unsigned(type->size));
    if (is_word(name, "FROM_BITS"))
        return emit_reinterpreter(printer, type_unsigned(type->size), type);
    if (is_word(name, "TO"))
        return emit_converter(printer, use.type, type);
    if (is_word(name, "FROM"))
        return emit_converter(printer, type, use.type);
    if (is_word(name, "ASM"))
        return printer->spelling->assembly;
    if (is_word(name, "WRAP"))
        return emit_wrapper(printer);
    if (is_word(name, "ROUNDED"))
        return emit_rounder(printer);
    for (Operation other = 0; other < OP_COUNT; other++) {
        if (!is_word(name, operation_info(other)->id))
            continue;
        const unsigned kept = operation_has(other, TRAIT_ATOMIC) ? WHEN_SHARED : 0;
        return emit_use_helper(printer, (Use){other, use.conditions & kept, type});
    }
    report_bug(printer->session, printer->where, "no operation is called `%.*s`", (int)name.length,
               name.start);
}

// Prints the `@NAME` or `@NAME<type>` at `at`, and gives what follows it.
static const char *put_reference(Printer *printer, Use use, const char *at) {
    const Word name = {at + 1, strcspn(at + 1, "<( ")};
    const Type *named = NULL;
    at = name.start + name.length;
    if (*at == '<') {
        const Word type = {at + 1, strcspn(at + 1, ">")};
        named = is_word(type, "u$B") ? type_unsigned(use.type->size) : scalar_named(type);
        at = type.start + type.length + 1;
    }
    put(printer, referent(printer, use, name, named));
    return at;
}

void emit_expand(Printer *printer, Use use, const char *text, const Operand *operands) {
    for (const char *at = text; *at;) {
        const size_t plain = strcspn(at, "$@");
        text_append(printer->out, at, plain);
        at += plain;
        if (*at == '@') {
            at = put_reference(printer, use, at);
        } else if (*at == '$') {
            if (operands && at[1] >= '0' && at[1] <= '9')
                put_operand(printer, use, text, at, operands);
            else if (operands && at[1] == 'D')
                text_put_char(printer->out, (char)('x' + operands[0].expr->bits));
            else
                put(printer, placeholder(printer, use, at[1]));
            at += 2;
        }
    }
}
