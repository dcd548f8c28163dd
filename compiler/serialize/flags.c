// Turns the jumps of loops that hold barriers into flags, since each thread must come to the end of
// a trip before the next can begin.
#include "analysis/effects.h"
#include "serialize/serialize.h"

typedef struct {
    Builder *b;
    IrVar *skips, *breaks; // this trip is over; and the loop too
} JumpFlags;

static void add_setting(Builder *b, IrVar *flag) {
    add_assignment(b, make_ref(b, flag), make_int(b, BOOL_TYPE, true));
}

// True if the chain had a jump. What follows one runs only while `skips` is false.
static bool flag_jumps(const JumpFlags *flags, IrStmt **chain) {
    Builder *b = flags->b;
    const IrChain outer = begin_chain(b);
    bool jumps = false;
    IrStmt *rest = *chain;
    for (IrStmt *stmt; !jumps && (stmt = ir_take_first(&rest));) {
        b->span = stmt->span;
        if (ir_is_jump(stmt)) {
            add_setting(b, flags->skips);
            if (stmt->kind == IR_BREAK)
                add_setting(b, flags->breaks);
            rest = NULL;
            jumps = true;
            continue;
        }
        if (!ir_is_loop(stmt)) {
            jumps = flag_jumps(flags, &stmt->body);
            jumps |= flag_jumps(flags, &stmt->otherwise);
        }
        ir_append(&b->out, stmt);
    }
    if (rest) {
        flag_jumps(flags, &rest);
        add_if(b, make_not(b, make_ref(b, flags->skips)), rest, NULL);
    }
    *chain = end_chain(b, outer);
    return jumps;
}

void flag_jumps_of_loop(Builder *b, IrStmt *loop) {
    const bool breaks = ir_leaves_loop(loop->body, IR_BREAK);
    if (!breaks && !ir_leaves_loop(loop->body, IR_CONTINUE))
        return;
    b->span = loop->span;
    const IrChain outer = begin_chain(b);
    const JumpFlags flags = {b, add_var(b, "skips", BOOL_TYPE, NULL),
                             breaks ? add_var(b, "breaks", BOOL_TYPE, NULL) : NULL};
    flag_jumps(&flags, &loop->body);
    ir_append(&b->out, loop->body);
    if (breaks)
        add_exit_if(b, make_ref(b, flags.breaks), IR_BREAK);
    loop->body = end_chain(b, outer);
}

bool replace_jumps_by_flags(Builder *b, IrStmt *chain) {
    bool meets = false;
    EACH_STATEMENT (stmt, chain) {
        const bool holds = replace_jumps_by_flags(b, stmt->body);
        if (holds && ir_is_loop(stmt))
            flag_jumps_of_loop(b, stmt);
        meets |= replace_jumps_by_flags(b, stmt->otherwise) || holds || is_barrier(stmt);
    }
    return meets;
}
