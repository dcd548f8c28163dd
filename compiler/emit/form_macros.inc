// The macros that the tables of forms are written in; see form.h.

// clang-format off
#define FORM(id, when, ...) {.operation = OP_##id, .guards = when, __VA_ARGS__}
#define INLINE(id, when, tree) FORM(id, when, .kind = FORM_INLINE, .term = tree)
#define HELPER(id, when, tree) FORM(id, when, .kind = FORM_HELPER, .term = tree)
#define INTRINSIC(id, when, body) FORM(id, when, .kind = FORM_INTRINSIC, .text = body)
#define AMBI(id, when, name) FORM(id, when, .kind = FORM_AMBI, .text = name)
#define END_OF_FORMS {.guards = NULL}

#define TERM(what, binds, ...) \
    (&(const FormTerm){.kind = TERM_##what, .precedence = PRECEDENCE_##binds, __VA_ARGS__})
#define A TERM(OPERAND, POSTFIX, .position = 0)
#define B TERM(OPERAND, POSTFIX, .position = 1)
#define C TERM(OPERAND, POSTFIX, .position = 2)
#define WORD(word) TERM(WORD, POSTFIX, .text = word)
#define CALL(name, ...) TERM(CALL, POSTFIX, .text = name, .parts = {__VA_ARGS__})
#define CAST(type, x) TERM(CAST, PREFIX, .text = type, .parts = {x})
#define PREFIX(sign, x) TERM(PREFIX, PREFIX, .text = sign, .parts = {x})
#define NOT(x) TERM(PREFIX, NOT, .text = "!", .parts = {x})
#define CHOICE(c, x, y) TERM(CHOICE, CHOICE, .parts = {c, x, y})
#define INFIX(binds, sign, x, y) TERM(INFIX, binds, .text = sign, .parts = {x, y})

#define TIMES(x, y) INFIX(PRODUCT, "*", x, y)
#define OVER(x, y) INFIX(PRODUCT, "/", x, y)
#define MODULO(x, y) INFIX(PRODUCT, "%", x, y)
#define PLUS(x, y) INFIX(SUM, "+", x, y)
#define MINUS(x, y) INFIX(SUM, "-", x, y)
#define LEFT(x, y) INFIX(SHIFT, "<<", x, y)
#define RIGHT(x, y) INFIX(SHIFT, ">>", x, y)
#define ORDER(x, sign, y) INFIX(ORDER, sign, x, y)
#define SAME(x, y) INFIX(EQUALITY, "==", x, y)
#define DIFFER(x, y) INFIX(EQUALITY, "!=", x, y)
#define AND(x, y) INFIX(BIT_AND, "&", x, y)
#define XOR(x, y) INFIX(BIT_XOR, "^", x, y)
#define OR(x, y) INFIX(BIT_OR, "|", x, y)

#define ZERO WORD("0")
#define BITS(x) CALL("@BITS", x)
#define IS_NEGATIVE(x) ORDER(x, "<", ZERO)
#define AS_T(x) CAST("$T", x)
#define AS_U(x) CAST("$U", x)
#define AS_W(x) CAST("$W", x)
// clang-format on
