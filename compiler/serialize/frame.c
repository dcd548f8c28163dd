// Takes large variables off the stack. No function calls itself, so each variable can have a fixed
// place in memory that the caller gives.
#include "serialize/serialize.h"

// In bytes: a variable, and all of one function's.
enum { LARGEST_ON_STACK = 16 << 10, MOST_ON_STACK = 64 << 10, FRAME_ALIGNMENT = 64 };

typedef struct {
    Builder b;
    Session *scratch;
    Map pointers; // by variable
    Map framed;   // the functions that take the frame
    IrVar *base;  // in the function in hand, or NULL so far
    uint64_t on_stack, *bytes;
} Framer;

static IrExpr *frame_base(Framer *framer) {
    Builder *b = &framer->b;
    if (!framer->base)
        framer->base =
            add_parameter(b, "frame", type_pointer(b->session, U8_TYPE, SPACE_SHARED, false));
    map_put_address(framer->scratch, &framer->framed, b->function, b->function);
    return make_ref(b, framer->base);
}

static void rewrite_in_frame(IrExpr *expr, void *context) {
    Framer *framer = context;
    Builder *b = &framer->b;
    IrVar *pointer =
        expr->kind == IR_VARIABLE ? map_get_address(&framer->pointers, expr->var) : NULL;
    if (pointer)
        *expr = *make_deref(b, make_ref(b, pointer), NULL);
    if (expr->kind != IR_CALL || !map_get_address(&framer->framed, expr->callee))
        return;
    IrExpr **operands = NEW_ARRAY(b->session, IrExpr *, expr->operand_count + 1);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        operands[i] = expr->operands[i];
    operands[expr->operand_count++] = frame_base(framer);
    expr->operands = operands;
}

// The value is assigned by a statement of its own, which is then walked as any other.
static void move_to_frame(IrStmt *stmt, void *context) {
    Framer *framer = context;
    Builder *b = &framer->b;
    IrVar *var = stmt->kind == IR_DECLARE ? stmt->var : NULL;
    if (!var || var->kind == VAR_SHARED || var->type->size < FRAME_ALIGNMENT)
        return;
    if (var->type->size <= LARGEST_ON_STACK && framer->on_stack <= MOST_ON_STACK) {
        framer->on_stack += var->type->size;
        return;
    }
    b->span = stmt->span;
    if (!var->is_written_first)
        add_assignment(b, make_ref(b, var), stmt->value ? stmt->value : make_zero(b, var->type));
    ir_append(&b->out, stmt->next);
    stmt->next = end_chain(b, (IrChain){0});
    const Type *type = type_pointer(b->session, var->type, SPACE_PRIVATE, false);
    stmt->var = make_variable(b, VAR_LET, var->name, type);
    stmt->var->is_made = var->is_made;
    IrExpr *place =
        make_offset(b, frame_base(framer), make_int(b, I64_TYPE, (int64_t)*framer->bytes));
    stmt->value = make_node(b, IR_BITCAST, type, place, NULL);
    *framer->bytes += round_up(var->type->size, FRAME_ALIGNMENT);
    map_put_address(framer->scratch, &framer->pointers, var, stmt->var);
}

IrVar *place_large_variables(Session *session, Session *scratch, IrFunctionList functions,
                             uint64_t *bytes) {
    Framer framer = {.scratch = scratch, .bytes = bytes};
    for (uint32_t i = 0; i < functions.count; i++) {
        framer.b = (Builder){.session = session, .function = functions.items[i]};
        framer.base = NULL;
        framer.on_stack = 0;
        ir_walk(functions.items[i]->body, &(IrWalk){move_to_frame, rewrite_in_frame, &framer});
    }
    return framer.base;
}

static void add_variable_bytes(IrStmt *stmt, void *bytes) {
    if (stmt->kind == IR_DECLARE && stmt->var->kind != VAR_SHARED)
        *(uint64_t *)bytes += stmt->var->type->size;
}

uint64_t bytes_of_variables(IrFunctionList functions) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < functions.count; i++)
        ir_walk(functions.items[i]->body, &(IrWalk){.stmt = add_variable_bytes, .context = &bytes});
    return bytes;
}

static void add_passed_bytes(IrExpr *expr, void *bytes) {
    for (uint32_t i = 0; expr->kind == IR_CALL && i <= expr->operand_count; i++) {
        const uint64_t size = (i ? expr->operands[i - 1] : expr)->type->size;
        *(uint64_t *)bytes += size > LARGEST_ON_STACK ? size : 0;
    }
}

uint64_t bytes_passed_in_calls(IrFunctionList functions) {
    uint64_t bytes = 0;
    EACH_ITEM (function, functions)
        ir_walk((*function)->body, &(IrWalk){.expr = add_passed_bytes, .context = &bytes});
    return bytes;
}
