// Statements, and the lines that they stand on.
#include "emit/printer.h"

enum { MAX_INDENT = 32 };

static void put_file_name(Printer *printer, const char *name) {
    put(printer, " \"");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '?') // `??/` is a trigraph
            text_format(printer->out, "\\%c", *at);
        else if (*at < ' ' || *at > '~')
            text_format(printer->out, "\\%03o", *at);
        else
            text_put_char(printer->out, (char)*at);
    }
    put(printer, "\"");
}

// Every line has a directive, or it would count on to a line of the source that it is not from.
static void put_line_directive(Printer *printer, Span span) {
    if (!span.source)
        span = printer->function.debug_span;
    if (!span.source)
        return;
    text_format(printer->out, "#line %u", source_position(span.source, span.start).line);
    if (span.source != printer->function.debug_span.source)
        put_file_name(printer, span.source->name);
    printer->function.debug_span = span;
    emit_end_line(printer);
}

void emit_begin_line(Printer *printer, Span span) {
    if (printer->function.is_helper)
        span = (Span){0};
    if (span.source && !span.source->is_library)
        printer->where = span;
    if (printer->options->debug)
        put_line_directive(printer, span);
    if (span.source) {
        const EmittedLine line = {printer->function_lines + printer->function.line + 1, span};
        PUSH(printer->session, printer->emitted->lines, line);
    }
    for (uint32_t i = 0; i < printer->function.depth && i < MAX_INDENT; i++)
        put(printer, "    ");
}

void emit_end_line(Printer *printer) {
    put(printer, "\n");
    printer->function.line++;
}

void emit_line(Printer *printer, Span span, const char *text) {
    emit_begin_line(printer, span);
    put(printer, text);
    emit_end_line(printer);
}

// Compilers take `restrict` to exclude other threads too, and keep values across a barrier.
static bool is_restricted(const Printer *printer, const IrVar *var) {
    return var->type->kind == TYPE_POINTER && var->no_alias &&
           (var->type->read_only || !printer->threads_interact);
}

void emit_variable(Printer *printer, const IrVar *var) {
    Local *local = local_of(printer, var);
    local->name = namer_local(&printer->namer, var->name, var->is_made);
    if (var->type->kind == TYPE_BOOL && !local->is_byte) {
        put(printer, "bool ");
        put(printer, local->name);
    } else if (is_restricted(printer, var)) {
        put(printer, emit_value_type(printer, var->type));
        put(printer, printer->spelling->no_alias);
        put(printer, local->name);
    } else {
        emit_declarator(printer, var->type, local->name);
    }
}

// BUG_SHARED_SCALAR spares an array's element.
static void put_shared(Printer *printer, const IrVar *var) {
    put(printer, printer->spelling->shared);
    emit_variable(printer, var);
    // A compiler cannot see that another trip of a loop has written it.
    if (printer->spelling->is_called)
        text_format(printer->out, " = %s",
                    type_is_scalar(var->type) ? "0" : printer->spelling->zeros);
    if (!has_bug(printer, BUG_SHARED_SCALAR) ||
        (var->type->kind == TYPE_ARRAY && !emit_is_wrapped(printer, var->type)))
        return;
    Local *local = local_of(printer, var);
    local->name = session_format(printer->session, "%s[0]", local->name);
    put(printer, "[1]");
}

static void put_declaration(Printer *printer, const IrStmt *stmt) {
    const IrVar *var = stmt->var;
    if (!local_of(printer, var)->is_read)
        put(printer, printer->spelling->maybe_unused);
    if (var->kind == VAR_SHARED) {
        put_shared(printer, var);
        return;
    }
    emit_variable(printer, var);
    if (var->is_written_first && !stmt->value)
        return;
    put(printer, " = ");
    emit_initializer(printer, var->type, stmt->value);
}

static void put_assignment(Printer *printer, const IrExpr *target, const IrExpr *value) {
    if (target->kind == IR_SWIZZLE && target->type->kind == TYPE_VECTOR) {
        emit_swizzle_assignment(printer, target, value);
        return;
    }
    const bool may_compound = value->kind == IR_OPERATION && value->operand_count == 2 &&
                              ir_same(target, value->operands[0]);
    const char *compound = may_compound ? emit_compound_operator(printer, value) : NULL;
    if (ir_same(target, value))
        emit_need(printer, NEED_LENIENCE);
    emit_place(printer, target);
    put(printer, " ");
    put(printer, compound ? compound : "");
    put(printer, "= ");
    emit_loose(printer, compound ? value->operands[1] : value);
}

// A result that is dropped is cast away, unless the whole expression is a call.
static void put_evaluation(Printer *printer, const IrExpr *value) {
    const size_t start = printer->out->length;
    if (emit_expr(printer, value) == PRECEDENCE_POSTFIX &&
        (value->kind == IR_CALL || value->type->kind == TYPE_VOID ||
         (value->kind == IR_OPERATION && operation_has(value->operation, TRAIT_ATOMIC))))
        return;
    printer->out->length = start;
    put(printer, "(void)");
    emit_bound(printer, value, PRECEDENCE_NOT);
}

static void put_simple_statement(Printer *printer, const IrStmt *stmt) {
    emit_begin_line(printer, stmt->span);
    switch (stmt->kind) {
    case IR_DECLARE: put_declaration(printer, stmt); break;
    case IR_ASSIGN: put_assignment(printer, stmt->target, stmt->value); break;
    case IR_EVALUATE: put_evaluation(printer, stmt->value); break;
    case IR_BREAK: put(printer, "break"); break;
    case IR_CONTINUE: put(printer, "continue"); break;
    case IR_RETURN:
        put(printer, stmt->value ? "return " : "return");
        if (stmt->value)
            emit_loose(printer, stmt->value);
        break;
    case IR_BLOCK:
    case IR_IF:
    case IR_WHILE:
    case IR_FOR:
    case IR_ASSERT:
    case IR_PRINT:
    case IR_LAUNCH: report_bug(printer->session, stmt->span, "this statement was not lowered");
    }
    put(printer, ";");
    emit_end_line(printer);
}

// Goes on from an opening brace, and begins the line of the closing one.
static void put_block(Printer *printer, const IrStmt *chain, Span closing) {
    const uint32_t scope = namer_open_scope(&printer->namer);
    put(printer, "{");
    emit_end_line(printer);
    printer->function.depth++;
    emit_statements(printer, chain);
    printer->function.depth--;
    namer_close_scope(&printer->namer, scope);
    emit_begin_line(printer, closing);
    put(printer, "}");
}

static void put_test(Printer *printer, const char *keyword, const IrExpr *condition) {
    put(printer, keyword);
    emit_expr(printer, condition);
    put(printer, ") ");
}

static void put_if(Printer *printer, const IrStmt *stmt) {
    emit_begin_line(printer, stmt->span);
    for (const IrStmt *next = NULL;; stmt = next) {
        next = ir_else_if(stmt);
        if (stmt->is_rare && printer->spelling->unlikely) {
            text_format(printer->out, "if (%s(", printer->spelling->unlikely);
            emit_expr(printer, stmt->value);
            put(printer, ")) ");
        } else {
            put_test(printer, "if (", stmt->value);
        }
        put_block(printer, stmt->body, next ? next->span : (Span){0});
        if (stmt->otherwise)
            put(printer, " else ");
        if (!next)
            break;
    }
    if (stmt->otherwise)
        put_block(printer, stmt->otherwise, (Span){0});
}

void emit_for_start(Printer *printer, const IrStmt *loop) {
    emit_variable(printer, loop->var);
    put(printer, " = ");
    emit_loose(printer, loop->value);
}

void emit_for_test(Printer *printer, const IrStmt *loop) {
    put(printer, local_of(printer, loop->var)->name);
    put(printer, loop->counts_down ? " > " : " < ");
    if (loop->end->kind == IR_CONSTANT && loop->end->bits == 0 && !loop->counts_down)
        emit_need(printer, NEED_LENIENCE);
    const size_t start = printer->out->length;
    if (emit_loose(printer, loop->end) <= PRECEDENCE_ORDER)
        emit_parenthesize(printer, start);
}

void emit_for_step(Printer *printer, const IrStmt *loop) {
    put(printer, local_of(printer, loop->var)->name);
    if (!loop->step || (loop->step->kind == IR_CONSTANT && loop->step->bits == 1)) {
        put(printer, loop->counts_down ? "--" : "++");
        return;
    }
    put(printer, loop->counts_down ? " -= " : " += ");
    emit_loose(printer, loop->step);
}

static void put_for_head(Printer *printer, const IrStmt *stmt) {
    put(printer, "for (");
    emit_for_start(printer, stmt);
    put(printer, "; ");
    emit_for_test(printer, stmt);
    put(printer, "; ");
    emit_for_step(printer, stmt);
    put(printer, ") ");
}

static void put_loop_hint(Printer *printer, const IrStmt *loop) {
    const Spelling *spelling = printer->spelling;
    if (loop->most_threads && spelling->independent)
        emit_line(printer, (Span){0}, spelling->independent);
    if (!loop->unroll)
        return;
    emit_need(printer, NEED_UNROLLING);
    emit_begin_line(printer, loop->span);
    put(printer, loop->unroll > 0 ? spelling->unroll_by[0] : spelling->unroll);
    if (loop->unroll > 0)
        text_format(printer->out, "%d%s", loop->unroll, spelling->unroll_by[1]);
    emit_end_line(printer);
}

static void put_loop(Printer *printer, const IrStmt *stmt) {
    const uint32_t scope = namer_open_scope(&printer->namer);
    put_loop_hint(printer, stmt);
    emit_begin_line(printer, stmt->span);
    if (stmt->kind == IR_FOR)
        put_for_head(printer, stmt);
    else
        put_test(printer, "while (", stmt->value);
    put_block(printer, stmt->body, stmt->span);
    namer_close_scope(&printer->namer, scope);
}

static void put_compound_statement(Printer *printer, const IrStmt *stmt) {
    if (printer->function.depth >= printer->spelling->max_depth) {
        emit_flattened(printer, stmt);
        return;
    }
    if (stmt->kind == IR_IF) {
        put_if(printer, stmt);
    } else if (stmt->kind == IR_BLOCK) {
        emit_begin_line(printer, stmt->span);
        put_block(printer, stmt->body, (Span){0});
    } else {
        put_loop(printer, stmt);
    }
    emit_end_line(printer);
}

// Whether a compiler can tell that nothing after the statement runs.
static bool may_end_flow(const IrStmt *stmt) {
    const IrStmt *last = ir_last(stmt->kind == IR_IF ? stmt->otherwise : stmt->body);
    switch (stmt->kind) {
    case IR_BREAK:
    case IR_CONTINUE:
    case IR_RETURN: return true;
    case IR_WHILE: return stmt->value->kind == IR_CONSTANT;
    case IR_IF:
    case IR_BLOCK:
        return (stmt->value && stmt->value->kind == IR_CONSTANT) || (last && may_end_flow(last));
    case IR_DECLARE:
    case IR_ASSIGN:
    case IR_EVALUATE:
    case IR_FOR:
    case IR_ASSERT:
    case IR_PRINT:
    case IR_LAUNCH: break;
    }
    return false;
}

void emit_statements(Printer *printer, const IrStmt *chain) {
    emit_decoy_update(printer, chain);
    for (const IrStmt *stmt = chain; stmt; stmt = stmt->next) {
        const bool is_jump = stmt->kind == IR_BREAK || stmt->kind == IR_CONTINUE;
        if (stmt->next && may_end_flow(stmt))
            emit_need(printer, NEED_LENIENCE);
        if (stmt->kind == IR_BLOCK || stmt->kind == IR_IF || stmt->kind == IR_WHILE ||
            stmt->kind == IR_FOR)
            put_compound_statement(printer, stmt);
        else if (is_jump && printer->function.flat_loop)
            emit_goto(printer, stmt->span, stmt->kind == IR_BREAK ? "end" : "next",
                      printer->function.flat_loop);
        else
            put_simple_statement(printer, stmt);
    }
}
