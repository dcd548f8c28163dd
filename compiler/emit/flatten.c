// Control flow as labels and jumps, for blocks nested deeper than Clang's parser goes.
//
// The variables of a flattened block join the scope around it. Only C may jump past them.
#include "emit/printer.h"

static void put_label(Printer *printer, const char *role, uint32_t label) {
    emit_begin_line(printer, (Span){0});
    text_format(printer->out, "ambi_%s%u:%s;", role, label,
                printer->function.flat_loop == label ? " __attribute__((unused))" : "");
    emit_end_line(printer);
}

void emit_goto(Printer *printer, Span span, const char *role, uint32_t label) {
    emit_begin_line(printer, span);
    text_format(printer->out, "goto ambi_%s%u;", role, label);
    emit_end_line(printer);
}

static void put_jump_unless(Printer *printer, const IrStmt *stmt, const char *role,
                            uint32_t label) {
    emit_begin_line(printer, stmt->span);
    put(printer, "if (!(");
    if (stmt->kind == IR_FOR)
        emit_for_test(printer, stmt);
    else
        emit_expr(printer, stmt->value);
    text_format(printer->out, ")) goto ambi_%s%u;", role, label);
    emit_end_line(printer);
}

static void flatten_if(Printer *printer, const IrStmt *stmt) {
    const uint32_t end = ++printer->function.labels;
    for (const IrStmt *link = stmt; link; link = ir_else_if(link)) {
        const uint32_t otherwise = ++printer->function.labels;
        put_jump_unless(printer, link, "else", otherwise);
        emit_statements(printer, link->body);
        emit_goto(printer, (Span){0}, "end", end);
        put_label(printer, "else", otherwise);
        stmt = link;
    }
    emit_statements(printer, stmt->otherwise);
    put_label(printer, "end", end);
}

static void put_for_part(Printer *printer, const IrStmt *stmt,
                         void (*part)(Printer *printer, const IrStmt *loop)) {
    if (stmt->kind != IR_FOR)
        return;
    emit_begin_line(printer, stmt->span);
    part(printer, stmt);
    put(printer, ";");
    emit_end_line(printer);
}

static void flatten_loop(Printer *printer, const IrStmt *stmt) {
    const uint32_t outer = printer->function.flat_loop;
    const uint32_t label = ++printer->function.labels;
    put_for_part(printer, stmt, emit_for_start);
    put_label(printer, "loop", label);
    put_jump_unless(printer, stmt, "end", label);
    printer->function.flat_loop = label;
    emit_statements(printer, stmt->body);
    put_label(printer, "next", label);
    printer->function.flat_loop = outer;
    put_for_part(printer, stmt, emit_for_step);
    emit_goto(printer, (Span){0}, "loop", label);
    put_label(printer, "end", label);
}

void emit_flattened(Printer *printer, const IrStmt *stmt) {
    if (stmt->kind == IR_BLOCK)
        emit_statements(printer, stmt->body);
    else if (stmt->kind == IR_IF)
        flatten_if(printer, stmt);
    else
        flatten_loop(printer, stmt);
}
