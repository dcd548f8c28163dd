// What each of the checker's files offers the others.
#ifndef AMBI_CHECK_CHECKER_H
#define AMBI_CHECK_CHECKER_H

#include "check/state.h"
#include "tile/tile.h"

// ---- report.c

// Both add the chain of instantiations as notes.
Diagnostic *check_error(Checker *checker, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
Value check_fail(Checker *checker, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
// For what is wrong only as this function was called: a note shows the call.
Value check_fail_for_caller(Checker *checker, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
// Reports that `value` is not `wanted`, which reads like "a type", unless it is poison.
// The float type that loses nothing beside the rest of the statement in hand.
const char *check_float_to_advise(Checker *checker);
Value check_mismatch(Checker *checker, Value value, const char *wanted);
const char *check_describe(Checker *checker, Value value);
bool check_arity(Checker *checker, const char *name, uint32_t given, uint32_t wanted, Span span);

// Finds the candidate that a misspelt name most likely meant.
typedef struct {
    const char *written, *best;
    size_t distance;
} Suggestion;

void check_consider(Suggestion *suggestion, const char *candidate);
// The end of a message: empty, or "; did you mean `name`?".
const char *check_suggest(Checker *checker, const Suggestion *suggestion);

// ---- budget.c

void check_open_budget(Checker *checker);
// These count against a limit, and stop the step past it. Memory needs no spending, only a call
// to check_spend now and then.
void check_spend(Checker *checker, uint64_t steps, Span where);
void *check_allocate_constant(Checker *checker, const Type *type, Span where);
void check_nest(Checker *checker, const AstDecl *decl);
void check_count_instantiation(Checker *checker, const AstDecl *decl);

// ---- foreign.c

// What to write in place of a name from C, CUDA or OpenCL; NULL for any other name.
const char *check_name_hint(Checker *checker, const char *name);
// What to write in place of `std.name`, for a name from NumPy or Thrust; NULL for any other.
const char *check_std_hint(Checker *checker, const char *name);

// ---- scope.c

void check_declare_modules(Checker *checker);
// Reports the names that `decls`, which are in `home`, declare twice, and tests that are `pub`.
void check_top_names(Checker *checker, const Namespace *home, const AstDeclList *decls);
void check_enter(Checker *checker, Context *context, Namespace *home, Span site);
void check_leave(Checker *checker);
// Gives what check_close_scope takes.
uint32_t check_open_scope(Checker *checker);
void check_close_scope(Checker *checker, uint32_t outer_start);
void check_drop_bindings(Checker *checker);
void check_bind_value(Checker *checker, AstName name, const char *role, Value value);
// With no type, the name is bound to poison.
IrVar *check_bind_variable(Checker *checker, AstName name, const char *role, VarKind kind,
                           const Type *type);
NameBinding *check_find_local(Checker *checker, const char *name);
Global *check_global_of(Checker *checker, Namespace *home, const AstDecl *decl);
Global *check_find_global(Checker *checker, Namespace *home, const char *name);
Value check_name(Checker *checker, const char *name, Span span);
bool check_is_declared(Checker *checker, const char *name);
// `advice` ends the message unless there is a better guess at what was meant.
// An entry's spelling comes from a caller in any language, to whom Ambi's syntax is no advice.
#define ENTRY_SOURCE "<entry>"
bool is_from_host_program(Span span);
Value check_unknown_name(Checker *checker, const char *name, Span span, const char *advice);
Value check_module_member(Checker *checker, Value module, AstName member, Span span);
// Whether what `progress` tracks must be checked now, in which case it counts as started.
bool check_must_start(Checker *checker, Progress *progress);
// Leaves the context in which it was checked.
void check_finish(Checker *checker, Progress *progress);

// ---- unused.c

// Code that is parsed but not checked still counts as using the names that it mentions.
void check_skip_expr(Checker *checker, const AstExpr *expr);
void check_skip_block(Checker *checker, const AstBlock *block);
void check_warn_unused(Checker *checker, AstName name, const char *role);

// ---- lints.c

// Only the pass with no target warns, and never about the library.
void check_warn(Checker *checker, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
// Of `f32[2][3]`, whose lengths go the other way in C.
void check_warn_c_order(Checker *checker, const AstExpr *type, const Type *element);
// Of a loop over a size in a kernel that has no indexes.
void check_warn_serial(Checker *checker, const AstLoop *loop, IrExpr *start, IrExpr *end);
// Of `1 / 9`, which is 0, where that is not an error.
void check_warn_zero_quotient(Checker *checker, Value value);
// Of a built-in that is called as a statement, but only gives a value.
void check_warn_dropped(Checker *checker, const AstExpr *call, const IrExpr *result);

// ---- prelude.c

void check_declare_builtins(Checker *checker);
// False if there is no such built-in.
bool check_builtin_name(Checker *checker, const char *name, Span span, Value *value);
// Of one of the checker's `builtin_names`, apart from any use.
Value check_builtin_value(const Checker *checker, const char *name);
Operator check_operator_of(Operation operation);
// The operands of these two have their common type already.
IrExpr *check_math_call(Checker *checker, Operation operation, IrExpr **operands, Span span);
IrExpr *check_geometry_call(Checker *checker, const Operator *op, IrExpr **operands, Span span);
// A function of the compiler's own, with a parameter for each of `operands`, and no body yet.
IrFunction *check_make_function(Checker *checker, const char *name, const Type *result,
                                IrExpr *const *operands, uint32_t count);
void check_give_result(Checker *checker, IrFunction *function, IrExpr *result);

// ---- fold.c

// Gives a constant if the operands are constants, and `expr` itself otherwise.
IrExpr *check_fold(Checker *checker, IrExpr *expr);
Bits check_lane_bits(const IrExpr *constant, uint32_t lane);
IrExpr *check_constant_from(Checker *checker, const Type *type, const void *bytes, Span span);
// Converts lanes as `T(x)` does, and spreads a scalar over a vector.
IrExpr *check_cast(Checker *checker, const Type *type, IrExpr *expr);
// Whether it is an integer constant, typed or not.
bool check_is_exact(Value value, Exact *exact);
// An operation on untyped constants. False if it must wait for a type.
bool check_fold_untyped(Checker *checker, Operation operation, const Value *operands, Span span,
                        Value *result);

// ---- constant.c

// A value known at compile time, of `type` unless that is NULL. `role` reads like "a dimension".
Value check_constant(Checker *checker, const AstExpr *expr, const Type *type, const char *role);
// Evaluates a value that was checked with `in_constant` set.
Value check_evaluate(Checker *checker, Value value, const char *role);
// The first part of `expr` that only a running program can compute, or NULL.
const IrExpr *check_run_time_part(IrExpr *expr);
// False for poison, or after an error.
bool check_constant_integer(Checker *checker, const AstExpr *expr, const char *role, int64_t low,
                            int64_t high, int64_t *result);
Value check_named_constant(Checker *checker, AstName name, const AstExpr *type,
                           const AstExpr *value);
Value check_global_constant(Checker *checker, Global *global, Span span);
// A fresh use of a named constant's value.
Value check_reuse(Checker *checker, Value value, Span span);

// ---- convert.c

bool check_converts(const Type *from, const Type *to);
// Reports a variable that has its type only from a literal, and meets a number that this type
// cannot hold. False if `use` and `other` are no such pair.
bool check_blame_guess(Checker *checker, Value use, Value other);
IrExpr *check_coerce(Checker *checker, Value value, const Type *type);
// The one among the values' types that holds the others, or that of their literals.
const Type *check_common_type(Checker *checker, const Value *values, uint32_t count,
                              const char *role, Span span);
// The type that a value has with no context.
const Type *check_natural_type(Checker *checker, Value value);
IrExpr *check_settle(Checker *checker, Value value);
// The same, but no view.
IrExpr *check_settle_data(Checker *checker, Value value);
// An integer of any type.
IrExpr *check_integer(Checker *checker, Value value, const char *role);
IrExpr *check_integer_i64(Checker *checker, Value value, const char *role);
IrExpr *check_condition(Checker *checker, Value value);
bool check_real(Checker *checker, Value constant, double *real);
// An 8-bit float, or a vector or array of them, in f32; any other value as it is.
Value check_widen_f8(Checker *checker, Value value);
bool check_needs_float(Value value);
uint32_t check_lanes(Value value);

// ---- operator.c

Value check_operator(Checker *checker, const Operator *given, Value *operands, Span span);
Value check_binary(Checker *checker, AstOperator op, Value left, Value right, Span span);
Value check_choose(Checker *checker, Value *operands, Span span);
// Computes a deferred value with lanes of this type.
// `pow` of two untyped integers, which may be an integer or a float.
bool check_is_whole_power(Value value);
IrExpr *check_resume(Checker *checker, Value value, const Type *lane);
IrExpr *check_operation(Checker *checker, Operation operation, const Type *type, Span span,
                        IrExpr *const *operands);
bool check_domain(Checker *checker, const Operator *op, const Type *type, Span span);

bool check_is_joined(const Operator *op, uint32_t operand);            // it shares the others' type
bool check_is_known(Value value);                                      // before the program runs
const char *check_operator_word(Checker *checker, const Operator *op); // to name a function by

// ---- array.c

Shape check_shape_of(Value value); // whose element is NULL unless the value has a type
const char *check_shape_text(Checker *checker, const Shape *shape);
const Type *check_shaped(Checker *checker, const Shape *shape, const Type *element, Span span);
bool check_broadcast(Checker *checker, const Value *values, uint32_t count, const char *role,
                     Span span, Shape *shape);
// Values that stand for the elements of these, where only their types matter.
ValueList check_leaves(Checker *checker, const Value *values, uint32_t count);
// False if an operand is poison.
bool check_begin_loop(Checker *checker, ArrayLoop *loop, const char *name, const Shape *shape,
                      IrExpr *const *operands, uint32_t count, Span span);
Value check_element(Checker *checker, const ArrayLoop *loop, uint32_t position);
Value check_end_loop(Checker *checker, ArrayLoop *loop, Value element);
// Broadcasts a value, and converts each element as `T(x)` does.
IrExpr *check_spread(Checker *checker, IrExpr *value, const Shape *shape, const Type *element);
// NULL, with no error, unless the value is an array that converts implicitly.
IrExpr *check_widened(Checker *checker, Value value, const Type *type);
// As check_coerce, but it also broadcasts.
IrExpr *check_filled(Checker *checker, Value value, const Type *type);
// The operator on each element. `type` is for the operands that have none.
Value check_lifted(Checker *checker, const Operator *op, const Value *values, const Type *type,
                   Span span);
// `s + matmul(a, b)` with its sums starting from `s`; poison, with no error, for any other sum.
Value check_sum_of_products(Checker *checker, const Value *values, Span span);

// ---- array_call.c and array_access.c

bool check_has_array_arguments(const Callable *callable);
Argument *check_array_arguments(Checker *checker, const Callable *callable, const AstExpr *index,
                                uint32_t *count);
Shape check_given_shape(const Callable *callable);
Value check_array_call(Checker *checker, const Callable *callable, Value *values, uint32_t count,
                       Span span);
Value check_all_or_any(Checker *checker, Operation operation, IrExpr *array, Span span);
Value check_transfer(Checker *checker, const Callable *callable, const Value *values,
                     uint32_t count, Span span);

// ---- expression.c

Value check_expr(Checker *checker, const AstExpr *expr);
Value *check_arguments(Checker *checker, const AstArgList *args);
// Reports the first argument that has a name.
bool check_positional(Checker *checker, const AstArgList *args, const char *owner);
// Reports the first argument that has no name though one before it has.
bool check_names_come_last(Checker *checker, const AstArgList *args);
// An i64 whose leaves were converted first.
IrExpr *check_dimension(Checker *checker, const AstExpr *expr);

// ---- access.c

Value check_brackets(Checker *checker, Value base, const AstExpr *expr);
Value check_member(Checker *checker, Value base, const AstExpr *expr);
// Reports a run of elements that constants show to lie outside a view. Either end may be NULL.
bool check_run_in_range(Checker *checker, const IrExpr *view, uint32_t dimension, const IrExpr *low,
                        const IrExpr *high, Span span);

// ---- view.c

enum { LENGTH_UNKNOWN = -1 };

int64_t check_static_length(Checker *checker, const IrExpr *view, uint32_t dimension);
int64_t check_static_count(Checker *checker, const IrExpr *view);
// A `let` that names a view keeps its layout, and the lengths that are constants.
void check_name_view(Checker *checker, IrVar *let, const IrExpr *view);
// Of a view or a place.
Space check_space_of(const IrExpr *expr);
// Whether it only looks like a place, since a call that changes nothing leaves no trace in the IR.
bool check_is_copy(Checker *checker, const IrExpr *place);
// A view itself, or one of an array, or of a view's element at rank 0.
IrExpr *check_any_view(Checker *checker, Value value);
// `value` as a view of `wanted`'s element type and rank, in whatever space it is. With leading
// axes, it keeps its own rank.
IrExpr *check_view_argument(Checker *checker, Value value, const Type *wanted,
                            bool has_leading_axes, const char *parameter);
// Of a view or a place. `action` reads like "assign to".
bool check_writable(Checker *checker, const IrExpr *expr, Span span, const char *action);
IrExpr *check_length(Checker *checker, IrExpr *view, uint32_t dimension, Span span);

// ---- shape.c

// `flat`, `reshape`, `transposed` and `permuted`.
Value check_shape_call(Checker *checker, Builtin builtin, const AstExpr *call);
// Passes a demand on to the parameters that the view comes from, or reports that it cannot be met.
// `user` reads like "`flat`".
bool check_demand(Checker *checker, const IrExpr *view, LayoutDemand demand, const char *user);
// Merges the leading axes of each argument whose parameter has them.
bool check_leading_axes(Checker *checker, IrFunction *callee, IrExpr **arguments);

// ---- types.c

// What stands where a type should, whatever it turns out to be.
Value check_type_expr(Checker *checker, const AstExpr *expr);
const Type *check_type(Checker *checker, const AstExpr *expr);
const Type *check_array_of(Checker *checker, const Type *element, uint64_t length, Span span);
const Type *check_array_type(Checker *checker, const Type *element, const AstExpr *index);
const Type *check_vector_type(Checker *checker, const AstExpr *index);
const Type *check_struct(Checker *checker, Global *global, const Argument *arguments, Span site);
const Record *check_record_of(Checker *checker, const Type *type);
bool check_is_padded(Checker *checker, const Type *type);
const Field *check_field(Checker *checker, const Type *type, AstName name);
// `vec` or a generic struct, if that is what `expr` names in the signature of `owner`, or with no
// owner in the body being checked. Reports nothing.
const Callable *check_template_named(Checker *checker, const Global *owner, const AstExpr *expr);

// The type of a view, as it is written.
typedef struct {
    const AstExpr *element;
    const AstArg *dims;
    uint32_t rank;
    bool has_leading_axes;
} ViewSyntax;

bool check_no_leading_axes(Checker *checker, const AstArg *arg);

ViewSyntax check_split_view(Checker *checker, const Global *owner, const AstExpr *type);
// Whether a dimension is written as one that binds a size is.
bool check_looks_like_size(const AstExpr *dimension);
// The first such among the last brackets of a type that names no constant, or NULL.
const AstExpr *check_run_time_length(Checker *checker, const AstExpr *type);
const Type *check_view_type(Checker *checker, ViewSyntax syntax, Space space, bool read_only);

// ---- construct.c

Value check_construct(Checker *checker, const Type *type, const AstExpr *call, Value *values);
Value check_construct_generic(Checker *checker, const Callable *callable, const AstExpr *call,
                              Value *values);
Value check_bitcast(Checker *checker, const Type *type, Value value, Span span);

// ---- builtin.c

Value check_builtin_call(Checker *checker, const Callable *callable, const AstExpr *call);
Value check_builtin_values(Checker *checker, const Callable *callable, Value *values,
                           uint32_t count, Span span);
// Notes that what is at `span` works only in a group kernel. False after an error.
bool check_in_group(Checker *checker, const char *name, Span span, Span reason);
IrStmt *check_evaluate_stmt(Checker *checker, IrExpr *expr);

// ---- query.c

// The built-ins that ask about a type.
Value check_type_query(Checker *checker, const Callable *callable, Value operand, Span span);

// ---- message.c

Value check_assert(Checker *checker, const AstExpr *call);
Value check_print(Checker *checker, const AstExpr *call);

// ---- generic.c

typedef enum {
    GENERIC_TYPE,
    GENERIC_NUMBER,
    GENERIC_INT,
    GENERIC_FLOAT,
    GENERIC_FUNCTION,
    GENERIC_VALUE,
} GenericKind;

GenericKind check_generic_kind(const AstGeneric *generic);
// The position of a compile-time parameter, or -1.
int check_generic_named(const AstDecl *decl, const char *name);
bool check_is_function(Value value);
// `callable[...]`.
Value check_apply(Checker *checker, const Callable *callable, const AstExpr *index);
// A copy of the arguments given so far, or all ARGUMENT_ABSENT.
Argument *check_given_arguments(Checker *checker, const Callable *callable);
Argument *check_unknown_arguments(Checker *checker, const AstDecl *decl);
// Of an integer or a `bool`.
Argument check_scalar_argument(const Type *type, Bits bits);
// Fills in defaults, and holds each argument against its parameter.
bool check_complete(Checker *checker, Global *global, Argument *arguments, Span site);
// Binds the parameters' names in the current context, and gives it its title.
void check_bind_generics(Checker *checker, const AstDecl *decl, const Argument *arguments);
const char *check_spelling(Checker *checker, const AstDecl *decl, const Argument *arguments);
// The bytes that tell `owner` with these arguments from all else.
Text check_key(Checker *checker, const void *owner, const Argument *arguments, uint32_t count);

// ---- infer.c

// `values` has one for each of `parameters`, which may be a struct's fields.
// False if one of them is poison.
bool check_infer(Checker *checker, Global *global, const AstParameterList *parameters,
                 const Value *values, Argument *arguments);
void check_infer_from_hints(Checker *checker, Global *global, const EntryRequest *request,
                            Argument *arguments);

// ---- call.c

Value check_call(Checker *checker, const AstExpr *call);
Value check_call_values(Checker *checker, const Callable *callable, Value *values, Span span);

// Of a built-in too, with any number of arguments.
Value check_call_with(Checker *checker, const Callable *callable, Value *values, uint32_t count,
                      Span span);

// ---- launch.c

typedef struct {
    Global *global;
    const Argument *arguments; // with no defaults yet, since they may depend on run-time ones
    Span site;
    const uint32_t *positions; // of the parameter that each specializer is for
} PendingLaunch;

// `pending` is NULL if the kernel is known.
IrStmt *check_launch(Checker *checker, IrFunction *kernel, const PendingLaunch *pending,
                     IrExpr **arguments, Span span);

// ---- function.c

// NULL after an error that leaves not even a signature.
Instance *check_instance(Checker *checker, const InstanceKey *key);
// Checks what it can, and keeps nothing. The arguments may be unknown.
Instance *check_sketch(Checker *checker, const InstanceKey *key, bool with_body);
bool check_is_entry(Checker *checker, const Global *global);

// ---- signature.c

void check_signature(Checker *checker, const InstanceKey *key);
// A value parameter's whole type is its element.
ViewSyntax check_parameter_syntax(Checker *checker, const Global *owner,
                                  const AstParameter *parameter);
// What the host computes ahead of a launch: made of constants, sizes and value parameters.
IrExpr *check_launch_dimension(Checker *checker, const AstExpr *expr, const char *role);
// Gives NULL in place of a constant below `least`.
IrExpr *check_least_length(Checker *checker, IrExpr *length, int64_t least);

// ---- attribute.c

// Sets the context's math mode and checks.
void check_attributes(Checker *checker, const AstDecl *decl);
void check_in_place(Checker *checker, const AstDecl *decl);
int32_t check_unroll(Checker *checker, const AstLoop *loop);
const AstAttribute *check_ptx_attribute(const AstDecl *decl); // or NULL
TuneAxisList check_tune(Checker *checker, Global *global);
TileRequest check_tile_hints(Checker *checker, const AstDecl *decl);

// ---- gradient.c

// Of the function in hand, whose signature has been checked.
void check_gradient_attributes(Checker *checker, const InstanceKey *key);
// Gives the backward function in hand its body.
void check_derived_body(Checker *checker, const InstanceKey *key);
Value check_no_gradient(Checker *checker, Value value, Span span);

// ---- tiles.c

// Schedules the tile kernel in hand, where the target has groups of threads.
void check_schedule_tiles(Checker *checker, TileRequest *request);

// ---- ptx.c

// Gives the function in hand, whose body has been checked, the assembly of its `@ptx`.
void check_ptx(Checker *checker, const InstanceKey *key);

// ---- statement.c, local.c and loop.c

// Those that give a bool tell whether control can reach the end.
bool check_block(Checker *checker, const AstBlock *block, IrStmt **chain);
// Appends a chain, in a block of its own if it declares anything.
void check_append_scope(Checker *checker, IrChain *out, IrStmt *chain, Span span);
IrStmt *check_new_stmt(Checker *checker, IrStmtKind kind, Span span, IrExpr *value);
void check_local(Checker *checker, const AstStmt *stmt, IrChain *out);
// Declares a variable of the compiler's own, and gives a use of it.
IrExpr *check_hold(Checker *checker, const char *name, IrExpr *value, IrChain *out);
bool check_for(Checker *checker, const AstStmt *stmt, IrChain *out);
bool check_while(Checker *checker, const AstStmt *stmt, IrChain *out);
void check_jump(Checker *checker, const AstStmt *stmt, IrChain *out);

#endif
