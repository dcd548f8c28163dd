// Proves that a `shared` array is written before it is read.
//
// A group's size is a constant, and the indexes of its first writes seldom depend on more than the
// thread and a few constant loops. So those writes are simply run, thread by thread, with every
// other value unknown. A read may be of any element that the ranges of its indexes allow.
#include "analysis/initialization.h"

#include "analysis/effects.h"
#include "base/map.h"
#include "ir/arithmetic.h"

#include <string.h>

// Beyond these the array is just cleared, which keeps translation linear.
enum { MOST_ELEMENTS = 1 << 16, MOST_STEPS = 1 << 18 };

typedef enum { UNWRITTEN, WRITTEN, VISIBLE } State; // visible: written before a barrier

typedef struct {
    Session *session;
    const IrVar *array;
    const IrFunction *kernel;
    uint32_t warp, element_count;
    uint8_t *states;
    Map values; // of each `let` in scope, and each index of a loop being run
    uint32_t thread;
    LIST(uint32_t) writes; // of that thread, in the statement being run
    int64_t steps_left;
    bool reads_unwritten;
} Proof;

static int64_t length_of(const Proof *proof, uint32_t dimension) {
    return (int64_t)proof->array->dims[dimension]->bits;
}

static bool is_own_element(const Proof *proof, const IrExpr *expr) {
    return expr->kind == IR_ELEMENT && expr->operands[0]->kind == IR_VARIABLE &&
           expr->operands[0]->var == proof->array;
}

static bool evaluate(Proof *proof, const IrExpr *expr, Bits *value);

static bool evaluate_variable(Proof *proof, const IrVar *var, Bits *value) {
    const IrAxisList *threads = &proof->kernel->threads;
    uint32_t rest = proof->thread;
    for (uint32_t i = threads->count; i-- > 0; rest /= ir_axis_length(&threads->items[i])) {
        *value = threads->items[i].start->bits + rest % ir_axis_length(&threads->items[i]);
        if (threads->items[i].index == var)
            return true;
    }
    const IrExpr *defined = map_get_address(&proof->values, var);
    return defined && evaluate(proof, defined, value);
}

static bool evaluate_operation(Proof *proof, const IrExpr *expr, Bits *value) {
    const Operation operation = expr->operation;
    if (operation == OP_THREAD_INDEX || operation == OP_LANE || operation == OP_WARP_INDEX) {
        *value = operation == OP_LANE         ? proof->thread % proof->warp
                 : operation == OP_WARP_INDEX ? proof->thread / proof->warp
                                              : proof->thread;
        return true;
    }
    Bits operands[3] = {0};
    if (!arithmetic_has(operation) || effects_of_node(expr))
        return false;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!evaluate(proof, expr->operands[i], &operands[i]))
            return false;
    if (operation_has(operation, TRAIT_DIVIDES) && operands[1] == 0)
        return false;
    *value = arithmetic_apply(operation, expr->operands[operation == OP_SELECT]->type, operands);
    return true;
}

// False if the value is unknown.
static bool evaluate(Proof *proof, const IrExpr *expr, Bits *value) {
    if (--proof->steps_left < 0 || !(type_is_integer(expr->type) || expr->type->kind == TYPE_BOOL))
        return false;
    if (expr->kind == IR_CONSTANT) {
        *value = expr->bits;
        return true;
    }
    if (expr->kind == IR_VARIABLE)
        return evaluate_variable(proof, expr->var, value);
    if (expr->kind == IR_OPERATION)
        return evaluate_operation(proof, expr, value);
    if (expr->kind < IR_CONVERT || expr->kind > IR_CHOOSE || expr->kind == IR_BITCAST ||
        !evaluate(proof, expr->operands[0], value))
        return false;
    if (expr->kind == IR_CHOOSE)
        return evaluate(proof, expr->operands[*value ? 1 : 2], value);
    if (expr->kind != IR_CONVERT)
        return *value != (expr->kind == IR_AND) || evaluate(proof, expr->operands[1], value);
    *value = arithmetic_convert(expr->operands[0]->type, expr->type, *value);
    return true;
}

static void run_write(Proof *proof, const IrExpr *element) {
    uint64_t position = 0;
    for (uint32_t d = 0; d + 1 < element->operand_count; d++) {
        Bits index = 0;
        if (!evaluate(proof, element->operands[d + 1], &index) ||
            index >= (Bits)length_of(proof, d))
            return;
        position = position * (uint64_t)length_of(proof, d) + index;
    }
    PUSH(proof->session, proof->writes, (uint32_t)position);
}

static bool run_chain(Proof *proof, IrStmt *chain);

// Under an unknown condition, only what both arms write is sure. They mostly go in the same order.
static bool run_if(Proof *proof, IrStmt *stmt) {
    Bits holds = 0;
    if (evaluate(proof, stmt->value, &holds))
        return run_chain(proof, holds ? stmt->body : stmt->otherwise);
    const uint32_t first = proof->writes.count;
    bool goes_on = run_chain(proof, stmt->body);
    const uint32_t second = proof->writes.count;
    goes_on &= run_chain(proof, stmt->otherwise);
    uint32_t same = 0;
    while (first + same < second && second + same < proof->writes.count &&
           proof->writes.items[first + same] == proof->writes.items[second + same])
        same++;
    proof->writes.count = first + same;
    return goes_on;
}

// A `break` or `continue` is taken to end everything, which only loses writes.
static bool run_for(Proof *proof, IrStmt *loop) {
    Bits start = 0, end = 0, step = 0;
    if (loop->counts_down || !evaluate(proof, loop->value, &start) ||
        !evaluate(proof, loop->end, &end) || !evaluate(proof, loop->step, &step) ||
        (start | end | step) > INT32_MAX || step == 0)
        return !ir_count_statements(loop->body, IR_RETURN, IR_RETURN);
    IrExpr index = {.kind = IR_CONSTANT, .type = loop->var->type};
    map_put_address(proof->session, &proof->values, loop->var, &index);
    bool goes_on = true;
    for (index.bits = start; goes_on && index.bits < end; index.bits += step)
        goes_on = --proof->steps_left > 0 && run_chain(proof, loop->body);
    map_put_address(proof->session, &proof->values, loop->var, NULL);
    return goes_on;
}

static void note_let(Proof *proof, const IrStmt *stmt) {
    if (stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET)
        map_put_address(proof->session, &proof->values, stmt->var, stmt->value);
}

// Lists the elements that the thread is sure to write. False if it may jump.
static bool run_statement(Proof *proof, IrStmt *stmt) {
    note_let(proof, stmt);
    if (--proof->steps_left < 0)
        return false;
    if (stmt->kind == IR_ASSIGN && is_own_element(proof, stmt->target))
        run_write(proof, stmt->target);
    if (stmt->kind == IR_IF)
        return run_if(proof, stmt);
    if (stmt->kind == IR_FOR)
        return run_for(proof, stmt);
    if (stmt->kind == IR_BLOCK)
        return run_chain(proof, stmt->body);
    return !ir_is_jump(stmt) && !ir_count_statements(stmt->body, IR_RETURN, IR_RETURN);
}

static bool run_chain(Proof *proof, IrStmt *chain) {
    EACH_STATEMENT (stmt, chain)
        if (!run_statement(proof, stmt))
            return false;
    return true;
}

// `element` is NULL for a use that may read any. An index that fails its check reads nothing.
static void check_read(Proof *proof, const IrExpr *element, uint32_t dimension, uint64_t position) {
    if (dimension == proof->array->type->count) {
        proof->reads_unwritten |= proof->states[position] != VISIBLE || --proof->steps_left < 0;
        return;
    }
    const IrExpr *index = element ? element->operands[dimension + 1] : NULL;
    const bool has_range = index && (index->facts & FACT_RANGE);
    const int64_t length = length_of(proof, dimension);
    const int64_t high = has_range && index->high < length ? index->high : length - 1;
    for (int64_t i = has_range && index->low > 0 ? index->low : 0;
         i <= high && !proof->reads_unwritten; i++)
        check_read(proof, element, dimension + 1, position * (uint64_t)length + (uint64_t)i);
}

// The uses of the array in one statement.
typedef struct {
    Proof *proof;
    const IrExpr *overwritten, *indexed;
    bool has_write;
} SharedUses;

static void note_write(IrStmt *stmt, void *context) {
    SharedUses *uses = context;
    const bool writes = stmt->kind == IR_ASSIGN && is_own_element(uses->proof, stmt->target);
    uses->has_write |= writes;
    uses->overwritten = writes && !ir_contains(stmt->value, IR_TARGET) ? stmt->target : NULL;
}

static void note_read(IrExpr *expr, void *context) {
    SharedUses *uses = context;
    Proof *proof = uses->proof;
    if (is_own_element(proof, expr)) {
        uses->indexed = expr->operands[0];
        if (expr != uses->overwritten)
            check_read(proof, expr, 0, 0);
    } else if (expr->kind == IR_VARIABLE && expr->var == proof->array && expr != uses->indexed) {
        check_read(proof, NULL, 0, 0);
    }
}

// Checks the reads of `head`, a chain of one statement, and says whether it writes the array.
static bool check_reads(Proof *proof, IrStmt *head) {
    SharedUses uses = {.proof = proof};
    ir_walk(head, &(IrWalk){note_write, note_read, &uses});
    return uses.has_write;
}

static void follow_apart(Proof *proof, IrStmt *stmt) {
    const uint32_t threads = ir_group_size(proof->kernel);
    for (proof->thread = 0; proof->thread < threads; proof->thread++) {
        proof->writes.count = 0;
        run_statement(proof, stmt);
        for (uint32_t i = 0; i < proof->writes.count; i++)
            if (proof->states[proof->writes.items[i]] == UNWRITTEN)
                proof->states[proof->writes.items[i]] = WRITTEN;
    }
}

static void follow_together(Proof *proof, IrStmt *chain);

// The group may not come here at all, so what it writes counts only inside.
static void follow_optional(Proof *proof, IrStmt *chain) {
    uint8_t *const before = proof->states;
    proof->steps_left -= proof->element_count / 16;
    proof->states = session_copy(proof->session, before, proof->element_count);
    follow_together(proof, chain);
    proof->states = before;
}

static bool is_finished(const Proof *proof) {
    return proof->reads_unwritten || proof->steps_left < 0;
}

// Before a barrier, every jump is the whole group's, so all threads run each of these statements.
static void follow_together(Proof *proof, IrStmt *chain) {
    for (IrStmt *stmt = chain; stmt && !is_finished(proof); stmt = stmt->next) {
        IrStmt head = *stmt;
        head.next = NULL;
        note_let(proof, stmt);
        if (stmt->kind == IR_EVALUATE && ir_is_operation(stmt->value, OP_BARRIER)) {
            proof->steps_left -= proof->element_count / 16;
            for (uint32_t i = 0; i < proof->element_count; i++)
                proof->states[i] = proof->states[i] == UNWRITTEN ? UNWRITTEN : VISIBLE;
        } else if (stmt->kind == IR_BLOCK) {
            follow_together(proof, stmt->body);
        } else if ((effects_of_chain(stmt->body) | effects_of_chain(stmt->otherwise)) &
                   EFFECT_MEETS_GROUP) {
            head.body = head.otherwise = NULL;
            check_reads(proof, &head);
            follow_optional(proof, stmt->body);
            follow_optional(proof, stmt->otherwise);
        } else if (check_reads(proof, &head) && memchr(proof->states, 0, proof->element_count)) {
            follow_apart(proof, stmt);
        }
    }
}

bool shared_is_written_first(Session *session, const IrFunction *function, const IrVar *array,
                             const IrFunction *kernel, uint32_t warp) {
    Proof proof = {session, array, kernel, warp, .element_count = 1, .steps_left = MOST_STEPS};
    for (uint32_t d = 0; d < array->type->count; d++) {
        if (array->dims[d]->kind != IR_CONSTANT ||
            array->dims[d]->bits * proof.element_count > MOST_ELEMENTS)
            return false;
        proof.element_count *= (uint32_t)array->dims[d]->bits;
    }
    const SessionMark mark = session_mark(session);
    proof.states = NEW_ARRAY(session, uint8_t, proof.element_count + 1);
    follow_together(&proof, function->body);
    session_rewind(session, mark);
    return !is_finished(&proof);
}
