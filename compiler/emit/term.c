// Prints the terms and texts that forms are made of; see form.h.
#include "emit/printer.h"

#include <string.h>

typedef struct {
    Printer *printer;
    Use use;
    const Operand *operands;
} TermPrinter;

static const char *placeholder(Printer *printer, Use use, char letter) {
    const Type *type = use.type;
    const Spelling *spelling = printer->spelling;
    const bool is_shared = use.conditions & WHEN_SHARED;
    const Type *bits = type_unsigned(type->size);
    switch (letter) {
    case 'T': return emit_value_type(printer, type);
    case 'U': return emit_value_type(printer, bits);
    case 'S': return emit_value_type(printer, type_scalar(bits->kind - TYPE_U8 + TYPE_I8));
    case 'W': return emit_value_type(printer, type->size < 4 ? type_scalar(TYPE_U32) : bits);
    case 'B': return bits->name + 1;
    case 'M': return type->size == 1 ? "7" : type->size == 2 ? "15" : type->size == 4 ? "31" : "63";
    case 'N': return session_format(printer->session, "%u", printer->target->warp);
    case 'f': return type->kind == TYPE_F32 ? spelling->f32_suffix : "";
    case 'A': return spelling->spaces[is_shared ? SPACE_SHARED : SPACE_DEVICE];
    case 'Q':
        return !spelling->has_generic_pointers ? placeholder(printer, use, 'A')
               : is_shared                     ? "__attribute__((address_space(3))) "
                                               : "__attribute__((address_space(1))) ";
    case 'X': return type->name;
    case 'R': return emit_ptx_constraint(type);
    case 'G': return spelling->has_generic_pointers ? "" : is_shared ? ".shared" : ".global";
    case 'P': return spelling->has_generic_pointers ? "" : spelling->ptx_global_address;
    default: report_bug(printer->session, printer->where, "`$%c` stands for nothing", letter);
    }
}

static const char *referent(Printer *printer, Use use, Word name, const Type *type) {
    if (is_word(name, "BITS"))
        return emit_reinterpreter(printer, type, type_unsigned(type->size));
    if (is_word(name, "FROM_BITS"))
        return emit_reinterpreter(printer, type_unsigned(type->size), type);
    if (is_word(name, "ASM"))
        return printer->spelling->assembly;
    if (is_word(name, "WRAP"))
        return emit_wrapper(printer);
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
    const Type *type = use.type;
    at = name.start + name.length;
    if (*at == '<') {
        const Word named = {at + 1, strcspn(at + 1, ">")};
        type = is_word(named, "u$B") ? type_unsigned(type->size) : emit_scalar_named(named);
        at = named.start + named.length + 1;
    }
    put(printer, referent(printer, use, name, type));
    return at;
}

static void put_text(const TermPrinter *terms, const char *at) {
    Printer *printer = terms->printer;
    while (*at) {
        const size_t plain = strcspn(at, "$@");
        text_append(printer->out, at, plain);
        at += plain;
        if (*at == '@') {
            at = put_reference(printer, terms->use, at);
        } else if (*at == '$') {
            if (terms->operands && at[1] == 'D')
                text_put_char(printer->out, (char)('x' + terms->operands[0].expr->bits));
            else
                put(printer, placeholder(printer, terms->use, at[1]));
            at += 2;
        }
    }
}

void emit_expand(Printer *printer, Use use, const char *text) {
    put_text(&(TermPrinter){printer, use, NULL}, text);
}

// Beside an operator, C promotes a narrow constant anyway, and widens one to match the other side.
static bool may_be_loose(const Operand *operands, uint32_t position) {
    const IrExpr *first = operands[0].expr;
    return operands[position].expr->type->size < 4 ||
           (position == 1 && first && first->kind != IR_CONSTANT);
}

static Precedence put_term_operand(const TermPrinter *terms, uint32_t position, bool is_beside) {
    Printer *printer = terms->printer;
    const IrExpr *expr = terms->operands[position].expr;
    if (!expr) {
        put(printer, terms->operands[position].text);
        return PRECEDENCE_POSTFIX;
    }
    if (position == 0 && operation_has(terms->use.operation, TRAIT_ATOMIC))
        return emit_address(printer, expr);
    return is_beside && may_be_loose(terms->operands, position) ? emit_loose(printer, expr)
                                                                : emit_expr(printer, expr);
}

// `is_beside` if it is an operand of a binary operator.
static Precedence put_term(const TermPrinter *terms, const FormTerm *term, bool is_beside);

static void put_term_call(const TermPrinter *terms, const FormTerm *call) {
    put_text(terms, call->text);
    put(terms->printer, "(");
    for (uint32_t i = 0; i < MAX_TERM_PARTS && call->parts[i]; i++) {
        put(terms->printer, i > 0 ? ", " : "");
        put_term(terms, call->parts[i], false);
    }
    put(terms->printer, ")");
}

// Two minus signs must not meet.
static void put_unary(const TermPrinter *terms, const FormTerm *term, bool is_beside) {
    Printer *printer = terms->printer;
    put(printer, term->kind == TERM_CAST ? "(" : "");
    put_text(terms, term->text);
    put(printer, term->kind == TERM_CAST ? ")" : "");
    const size_t start = printer->out->length;
    if (put_term(terms, term->parts[0], is_beside) < PRECEDENCE_NOT ||
        (*term->text == '-' && printer->out->data[start] == '-'))
        emit_parenthesize(printer, start);
}

static void put_infix(const TermPrinter *terms, const FormTerm *term) {
    Printer *printer = terms->printer;
    for (uint32_t side = 0; side < 2; side++) {
        if (side == 1)
            text_format(printer->out, " %s ", term->text);
        const size_t start = printer->out->length;
        const Precedence part = put_term(terms, term->parts[side], true);
        if (emit_needs_parentheses(part, term->precedence, side == 1))
            emit_parenthesize(printer, start);
    }
}

static void put_term_choice(const TermPrinter *terms, const FormTerm *term) {
    static const char *const before[MAX_TERM_PARTS] = {"", " ? ", " : "};
    for (uint32_t i = 0; i < MAX_TERM_PARTS; i++) {
        put(terms->printer, before[i]);
        const size_t start = terms->printer->out->length;
        if (put_term(terms, term->parts[i], false) <= PRECEDENCE_CHOICE)
            emit_parenthesize(terms->printer, start);
    }
}

static Precedence put_term(const TermPrinter *terms, const FormTerm *term, bool is_beside) {
    const Text *out = terms->printer->out;
    const size_t start = out->length;
    switch (term->kind) {
    case TERM_OPERAND: return put_term_operand(terms, term->position, is_beside);
    case TERM_WORD: put_text(terms, term->text); break;
    case TERM_CALL:
        put_term_call(terms, term);
        // What `@BITS` stands for may be a cast.
        return out->data[start] == '(' ? PRECEDENCE_PREFIX : PRECEDENCE_POSTFIX;
    case TERM_CAST:
    case TERM_PREFIX: put_unary(terms, term, is_beside); break;
    case TERM_INFIX: put_infix(terms, term); break;
    case TERM_CHOICE: put_term_choice(terms, term); break;
    }
    return term->precedence;
}

Precedence emit_term(Printer *printer, Use use, const FormTerm *term, const Operand *operands) {
    return put_term(&(TermPrinter){printer, use, operands}, term, false);
}
