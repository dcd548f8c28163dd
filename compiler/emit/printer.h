// What the parts of the printer share.
#ifndef AMBI_EMIT_PRINTER_H
#define AMBI_EMIT_PRINTER_H

#include "check/check.h"
#include "emit/dialect.h"
#include "emit/emit.h"
#include "emit/namer.h"
#include "lower/lane_moves.h"

#include <string.h>

// What the top of the file, or the build flags, must provide.
typedef enum {
    NEED_F64 = 1 << 0,
    NEED_ATOMICS64 = 1 << 1,
    NEED_EXACT_DIVISION = 1 << 2,
    NEED_UNROLLING = 1 << 3,
    NEED_EXTENDED_ATOMICS64 = 1 << 4,
    NEED_LENIENCE = 1 << 5, // the author wrote something legal that C compilers warn of
    NEED_WORDS = 1 << 6,    // the dialect's `words`, which may alias any type
    NEED_ATOMICS = 1 << 7,
    NEED_DECOY = 1 << 8,
    NEED_TENSOR_MAP = 1 << 9,
} Need;

typedef struct {
    const char *name;
    bool is_read;
    bool is_byte; // a bool that is held as it is in memory
} Local;

// Of the function in hand.
typedef struct {
    bool is_helper;    // one written in Ambi, whose lines are no part of the author's source
    bool is_unfusable; // its kernel has no product that a vendor's compiler may fuse
    bool is_fast;
    LIST(Local) locals; // by IrVar.id
    uint32_t line;      // lines printed so far
    uint32_t depth;
    uint32_t labels;
    uint32_t flat_loop; // the label of the innermost loop, if that is printed with `goto`
    Span debug_span;
    Map decoy_bodies; // of loops, by the address of the first statement
} FunctionState;

typedef struct {
    Session *session;
    const Target *target;
    const Options *options;
    const Spelling *spelling;
    Checker *helper_checker; // made when it is first needed
    Namer namer;
    unsigned needs; // Need flags
    Span where;     // of what is being printed, for a refusal
    bool is_refused;

    // The sections of the file. `out` is the function, helper or table in hand.
    Text types, tables, helpers, functions;
    Text *out;
    uint32_t function_lines; // in `functions`
    uint64_t table_bytes;
    NameList file_names; // of all that it defines but kernels
    Emitted *emitted;

    Map types_by_address, types_by_description;
    Map pointer_names;
    Map tables_by_address, tables_by_content;
    Map helper_names;
    Text helper_name;
    Map forms, use_helpers;
    Map function_names; // by address
    Map function_texts, stock_names;

    bool threads_interact; // in the kernel in hand
    FunctionState function;
} Printer;

// Inlining mixes functions of different modes, so this goes for all of a program.
static inline bool keeps_subnormals_in_software(const Printer *printer) {
    return !printer->target->has_subnormals && printer->options->is_reproducible_anywhere;
}

static inline void put(Printer *printer, const char *text) {
    text_put(printer->out, text);
}

static inline bool is_half(const Type *type) {
    return type->kind == TYPE_F16 || type->kind == TYPE_BF16;
}

// A float that C holds as an unsigned integer.
static inline bool is_small_float(const Type *type) {
    return type_is_float(type) && type->size < 4;
}

static inline bool is_narrow(const Type *type) {
    return type_is_integer(type) && type->size < 4;
}

static inline bool has_ptx(const Printer *printer) {
    return target_has_ptx(printer->target);
}

static inline bool has_bug(const Printer *printer, VendorBug bug) {
    return target_has_bug(printer->target, bug);
}

static inline Local *local_of(const Printer *printer, const IrVar *var) {
    return &printer->function.locals.items[var->id];
}

// emit.c

// Notes a need, and refuses the program if the target cannot meet it.
void emit_need(Printer *printer, Need need);
void emit_refuse(Printer *printer, const char *what);
// Turns off the warnings that those needs would draw from a compiler that is built on Clang.
void emit_clang_pragmas(Text *out, unsigned needs);

// survey.c

// Before anything is printed: finds the array types that must be wrapped in structs.
void survey_arrays(Printer *printer, const IrFunction *function);
// Fills in `locals` but for their names, and sets the author's names aside.
void survey_locals(Printer *printer, const IrFunction *function);
bool survey_is_unfusable(const Printer *printer, const LoweredKernel *kernel);

// types.c

// A type as part of a helper's name.
const char *emit_type_key(Printer *printer, const Type *type);
// Likewise a space, with an underscore before it; nothing where a pointer reaches them all.
const char *emit_space_key(const Printer *printer, Space space);
void emit_wrap_array(Printer *printer, const Type *array);
bool emit_is_wrapped(Printer *printer, const Type *array);
// These define the type on first use. They differ for a bool, which in memory is a byte.
const char *emit_value_type(Printer *printer, const Type *type);
const char *emit_memory_type(Printer *printer, const Type *type);
// `float name[4]`, of the type as it is in memory.
void emit_declarator(Printer *printer, const Type *type, const char *name);
const char *emit_field_name(Printer *printer, const Type *type, uint32_t field);

// constants.c

// `is_loose` where C converts an `int` to the type anyway, so that no cast or suffix is needed.
Precedence emit_scalar(Printer *printer, const Type *type, Bits bits, bool is_loose);
Precedence emit_constant(Printer *printer, const IrExpr *constant);
// The constant as an object at file scope.
void emit_table(Printer *printer, const IrExpr *constant);
// What follows the `=` of a declaration; NULL for zeros.
void emit_initializer(Printer *printer, const Type *type, const IrExpr *value);
// A value of `type`, up to the opening brace of its initializer.
void emit_literal_type(Printer *printer, const Type *type);

// expression.c

// The C type of what is printed is exactly that of the expression, but a bool may be an `int`.
Precedence emit_expr(Printer *printer, const IrExpr *expr);
// For where C converts to the expression's type anyway.
Precedence emit_loose(Printer *printer, const IrExpr *expr);
void emit_bound(Printer *printer, const IrExpr *expr, Precedence least);
void emit_as_int(Printer *printer, const IrExpr *integer);
void emit_parenthesize(Printer *printer, size_t start);
// Whether an operand needs parentheses beside a binary operator.
bool emit_needs_parentheses(Precedence operand, Precedence beside, bool is_right);
Precedence emit_place(Printer *printer, const IrExpr *place);
Precedence emit_address(Printer *printer, const IrExpr *place);
// Whether it reads a bool that is held as a byte, which may be any byte.
bool emit_is_byte(const Printer *printer, const IrExpr *expr);
Precedence emit_byte_test(Printer *printer, const IrExpr *byte, const char *test);
Space emit_space_of(const IrExpr *place);
void emit_call(Printer *printer, const char *name, IrExpr *const *arguments, uint32_t count);

// helper.c

enum { MAX_OPERANDS = 4 };

typedef struct {
    const char *name;
    const Type *result;
    const Type *parameters[MAX_OPERANDS]; // named a, b, c and d
    uint32_t count;
    Text body;
    Text *outer;
} PrintedHelper;

// Names the helper. If it is new, gives true and turns `out` to its body, whose statements are to
// be printed on one line; emit_end_helper then lays it out and adds it to the file.
bool emit_begin_helper(Printer *printer, PrintedHelper *helper, const char *format, ...)
    PRINTF_LIKE(3, 4);
void emit_end_helper(Printer *printer, PrintedHelper *helper);
// Whether a function or helper that takes or gives such a value must be inlined.
bool emit_forces_inlining(const Printer *printer, const Type *passed);

// ambi_helper.c

// In place of emit_end_helper: gives the helper the signature and body of a function in Ambi.
// `defined` is the operation that it stands for, or OP_COUNT.
void emit_end_ambi_helper(Printer *printer, PrintedHelper *helper, const HelperRequest *request,
                          Operation defined);

// form.c

// What a form's guards may ask of one use of an operation.
typedef enum {
    WHEN_EXACT = 1 << 0,
    WHEN_NATURAL = 1 << 1,
    WHEN_POSITIVE = 1 << 2,
    WHEN_NEAR = 1 << 3,
    WHEN_SHARED = 1 << 4,
    WHEN_FAST = 1 << 5,
    WHEN_UNFUSABLE = 1 << 6,
    WHEN_COMPUTED = 1 << 7,
    WHEN_EASY = 1 << 8,
} Condition;

typedef struct {
    Operation operation;
    unsigned conditions; // Condition flags
    const Type *type;    // the T of its signature
} Use;

// An expression, or else text that binds as a postfix does.
typedef struct {
    const IrExpr *expr;
    const char *text;
} Operand;

typedef struct {
    const OperationForm *form; // NULL if none applies
    unsigned conditions;       // those that its guards name
} FoundForm;

// Part of a guard, or of a form's text.
typedef struct {
    const char *start;
    size_t length;
} Word;

static inline bool is_word(Word word, const char *text) {
    return strlen(text) == word.length && memcmp(word.start, text, word.length) == 0;
}

const Type *emit_scalar_named(Word word);                                 // or NULL
const char *emit_condition_suffix(Printer *printer, unsigned conditions); // as `_exact_fast`
FoundForm emit_find_form(Printer *printer, Use use);

// term.c

Precedence emit_term(Printer *printer, Use use, const FormTerm *term, const Operand *operands);
// Prints a text of a form, with what its `$` and `@` stand for.
void emit_expand(Printer *printer, Use use, const char *text);

// operation.c

Precedence emit_operation(Printer *printer, const IrExpr *expr);
Precedence emit_use(Printer *printer, Use use, const Operand *operands);
// The name of a function that does it.
const char *emit_use_helper(Printer *printer, Use use);
// emit_begin_helper, under a name made of the use and, unless it is empty, `detail`.
bool emit_begin_use_helper(Printer *printer, PrintedHelper *helper, Use use, const char *detail);
// The `+` of `x += v`, if the operation can be printed so; else NULL.
const char *emit_compound_operator(Printer *printer, const IrExpr *expr);

// convert.c

// Each gives a function's name or a cast, to be followed by an operand in parentheses.
const char *emit_converter(Printer *printer, const Type *from, const Type *to);
const char *emit_reinterpreter(Printer *printer, const Type *from, const Type *to);
const char *emit_wrapper(Printer *printer);
Precedence emit_convert(Printer *printer, const IrExpr *expr);
Precedence emit_bitcast(Printer *printer, const IrExpr *expr);

// vector.c

// Of an `atomic_add` for which target_vector_sum_alignment holds.
Precedence emit_vector_sum(Printer *printer, const IrExpr *expr);
Precedence emit_vector_operation(Printer *printer, const IrExpr *expr, Use use);
const char *emit_vector_converter(Printer *printer, const Type *from, const Type *to);
// An IR_SPLAT, an IR_CONSTRUCT from vectors, or an IR_SWIZZLE of several lanes.
Precedence emit_vector(Printer *printer, const IrExpr *expr);
// An IR_INDEX of a vector, or an IR_SWIZZLE of one lane.
Precedence emit_lane(Printer *printer, const IrExpr *expr, bool as_place);
void emit_swizzle_assignment(Printer *printer, const IrExpr *target, const IrExpr *value);

// words.c

Precedence emit_block_access(Printer *printer, const IrExpr *expr);
const char *emit_wordwise_exchange(Printer *printer, Use use);
// The body of a shuffle's helper, given the name of the one for a u32.
void emit_each_word(Printer *printer, const Type *type, const char *exchange);

// amd_shuffles.c

// The name of a function that does a shuffle by that move.
const char *emit_lane_mover(Printer *printer, Use use, LaneMove move);

// statement.c

void emit_begin_line(Printer *printer, Span span);
void emit_end_line(Printer *printer);
void emit_line(Printer *printer, Span span, const char *text);
void emit_statements(Printer *printer, const IrStmt *chain);
// Names a variable, and prints its type and name.
void emit_variable(Printer *printer, const IrVar *var);
void emit_for_start(Printer *printer, const IrStmt *loop);
void emit_for_test(Printer *printer, const IrStmt *loop);
void emit_for_step(Printer *printer, const IrStmt *loop);

// decoy.c

// These print a line, where one is needed, at the top of a function and of a chain in it.
void emit_decoy_declaration(Printer *printer, const IrFunction *function);
void emit_decoy_update(Printer *printer, const IrStmt *chain);

// flatten.c

// Prints an IR_BLOCK, IR_IF, IR_WHILE or IR_FOR with labels in place of braces.
void emit_flattened(Printer *printer, const IrStmt *stmt);
void emit_goto(Printer *printer, Span span, const char *role, uint32_t label);

// ptx.c

typedef void BodyPrinter(Printer *printer, const IrFunction *function);
// The statements of a function that has `ptx`. `put_portable` prints them for an older compiler.
void emit_ptx(Printer *printer, const IrFunction *function, BodyPrinter *put_portable);
const char *emit_ptx_constraint(const Type *type);

// function.c

void emit_function(Printer *printer, const IrFunction *function);
void emit_helper_function(Printer *printer, const IrFunction *function, const char *name);
void emit_kernel(Printer *printer, const LoweredKernel *kernel, const char *symbol);

#endif
