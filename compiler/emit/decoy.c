// Avoids BUG_SIGNED_SUMS. GCC makes a loop's sums the lanes of one vector only if they are all
// alike, so a loop that may have several gets one of another kind, the decoy. Each sum then has a
// vector of its own.
#include "emit/printer.h"

enum { SEVERAL = 2, DECOY_BITS = 32 };

typedef struct {
    Session *session;
    Map declared, moving; // sets of the loop's own variables, and of those that follow its index
    Map read, written;    // sets of variables, or of the pointers to memory
    IrVarList writes;     // the members of `written`
    const IrExpr *overwritten; // the IR_VARIABLE in the last assignment's target
} SumSearch;

// It stops counting at SEVERAL. Only a signed sum needs casts in order to wrap.
static uint32_t count_signed(const Type *type) {
    if (type->element)
        return count_signed(type->element) ? SEVERAL : 0;
    uint32_t count = type_is_signed_integer(type);
    for (uint32_t i = 0; i < type_part_count(type) && count < SEVERAL; i++)
        count += count_signed(type_part(type, i));
    return count;
}

static void add_to(SumSearch *search, Map *set, IrVar *var) {
    map_put_address(search->session, set, var, var);
}

static bool follows_index(const SumSearch *search, const IrExpr *expr) {
    bool follows = expr->kind == IR_VARIABLE && map_get_address(&search->moving, expr->var);
    for (uint32_t i = 0; !follows && i < expr->operand_count; i++)
        follows = follows_index(search, expr->operands[i]);
    return follows;
}

// Of a place, or of what a pointer reaches. Each trip has its own, if that follows the index.
static void note_write(SumSearch *search, const IrExpr *place) {
    IrVar *root = ir_root(place);
    if (!root || !count_signed(place->type) || follows_index(search, place) ||
        map_get_address(&search->written, root))
        return;
    if (root->type->kind != TYPE_POINTER && map_get_address(&search->declared, root))
        return;
    add_to(search, &search->written, root);
    PUSH(search->session, search->writes, root);
}

static void note_statement(IrStmt *stmt, void *context) {
    SumSearch *search = context;
    if (stmt->kind == IR_DECLARE || stmt->kind == IR_FOR)
        add_to(search, &search->declared, stmt->var);
    if (stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET && stmt->value &&
        follows_index(search, stmt->value))
        add_to(search, &search->moving, stmt->var);
    if (stmt->kind != IR_ASSIGN)
        return;
    note_write(search, stmt->target);
    search->overwritten = stmt->target;
    while (search->overwritten->operand_count)
        search->overwritten = search->overwritten->operands[0];
}

static void note_expression(IrExpr *expr, void *context) {
    SumSearch *search = context;
    if (expr->kind == IR_VARIABLE && expr != search->overwritten)
        add_to(search, &search->read, expr->var);
    for (uint32_t i = 0; expr->kind == IR_CALL && i < expr->operand_count; i++) {
        const Type *type = expr->operands[i]->type;
        if (type->kind == TYPE_POINTER && !type->read_only)
            note_write(search, expr->operands[i]);
    }
}

static bool may_have_sums(Session *session, const IrStmt *loop) {
    SumSearch search = {.session = session};
    if (loop->kind == IR_FOR)
        add_to(&search, &search.moving, loop->var);
    ir_walk(loop->body, &(IrWalk){note_statement, note_expression, &search});
    uint32_t sums = 0;
    for (uint32_t i = 0; i < search.writes.count; i++)
        if (map_get_address(&search.read, search.writes.items[i]))
            sums += count_signed(search.writes.items[i]->type);
    return sums >= SEVERAL;
}

static void note_loop(IrStmt *stmt, void *context) {
    Printer *printer = context;
    if (ir_is_loop(stmt) && may_have_sums(printer->session, stmt))
        map_put_address(printer->session, &printer->function.decoy_bodies, stmt->body, stmt);
}

// One serves the whole function, since the `asm` that keeps it would spoil any loop around it.
void emit_decoy_declaration(Printer *printer, const IrFunction *function) {
    if (has_bug(printer, BUG_SIGNED_SUMS))
        ir_walk(function->body, &(IrWalk){.stmt = note_loop, .context = printer});
    if (!printer->function.decoy_bodies.count)
        return;
    emit_need(printer, NEED_DECOY);
    emit_line(printer, (Span){0}, "AMBI_DECLARE_DECOY");
}

// Each depth has its own bit, so that the trips of an unrolled inner loop cannot cancel it.
void emit_decoy_update(Printer *printer, const IrStmt *chain) {
    if (!map_get_address(&printer->function.decoy_bodies, chain))
        return;
    const uint32_t bit = printer->function.depth % DECOY_BITS;
    emit_line(printer, (Span){0}, session_format(printer->session, "AMBI_DECOY(%u)", bit));
}
