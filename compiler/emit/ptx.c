// The inline assembly, or on AMD the built-in, that stands in for the body of one of the library's
// functions.
#include "emit/printer.h"

#include <stdlib.h>
#include <string.h>

const char *emit_ptx_constraint(const Type *type) {
    if (type->kind == TYPE_F32 || type->kind == TYPE_F64)
        return type->size == 4 ? "f" : "d";
    return type->size == 2 ? "h" : type->size == 4 ? "r" : "l";
}

static void put_address(Printer *printer, const PtxOperand *operand, const char *name) {
    const char *conversion = operand->type->size == 4 ? printer->spelling->ptx_shared_address
                                                      : printer->spelling->ptx_global_address;
    text_format(printer->out, "(%s)%s(%s)", emit_value_type(printer, operand->type), conversion,
                name);
}

// Lowering may have narrowed a scalar.
static void put_value(Printer *printer, const PtxOperand *operand, const char *name) {
    if (operand->element >= 0)
        text_format(printer->out, "%s.at[%d]", name, operand->element);
    else if (operand->role == PTX_VALUE && operand->type->size == 8)
        text_format(printer->out, "(%s)%s", emit_value_type(printer, operand->type), name);
    else
        put(printer, name);
}

static void put_operand(Printer *printer, const IrFunction *function, const PtxOperand *operand) {
    const bool is_result = operand->role == PTX_RESULT;
    const char *name =
        is_result ? "ambi_result"
                  : local_of(printer, function->parameters.items[operand->parameter])->name;
    const char *access = is_result ? "=" : "+";
    text_format(printer->out, "\"%s%s\"(", operand->is_written ? access : "",
                emit_ptx_constraint(operand->type));
    if (operand->role == PTX_ADDRESS)
        put_address(printer, operand, name);
    else if (operand->role == PTX_VARIABLE)
        text_format(printer->out, "%s[%d]", name, operand->element < 0 ? 0 : operand->element);
    else
        put_value(printer, operand, name);
    put(printer, ")");
}

static void put_operands(Printer *printer, const IrFunction *function, bool are_written) {
    const char *separator = " ";
    put(printer, " :");
    for (uint32_t i = 0; i < function->ptx->operands.count; i++) {
        const PtxOperand *operand = &function->ptx->operands.items[i];
        if (operand->is_written != are_written)
            continue;
        put(printer, separator);
        put_operand(printer, function, operand);
        separator = ", ";
    }
}

// Each line of the text is a string on a line of its own. PTX takes only ASCII, even in comments.
static void put_text(Printer *printer, const char *text) {
    while (*(text += strspn(text, " \n"))) {
        const size_t length = strcspn(text, "\n");
        emit_end_line(printer);
        emit_begin_line(printer, (Span){0});
        put(printer, "    \"");
        for (const char *end = text + length; text < end; text++) {
            put(printer, strchr("\"\\?", *text) ? "\\" : "");
            text_put_char(printer->out, *text >= ' ' && *text <= '~' ? *text : ' ');
        }
        put(printer, "\\n\"");
    }
}

static void put_assembly(Printer *printer, const IrFunction *function) {
    const IrPtx *ptx = function->ptx;
    const bool has_result = function->result->kind != TYPE_VOID;
    if (has_result)
        emit_line(printer, (Span){0},
                  session_format(printer->session, "%s ambi_result;",
                                 emit_value_type(printer, function->result)));
    emit_begin_line(printer, function->span);
    text_format(printer->out, "%s%s(", printer->spelling->assembly,
                ptx->is_ordered ? " volatile" : "");
    put_text(printer, ptx->text);
    put_operands(printer, function, true);
    put_operands(printer, function, false);
    put(printer, ptx->touches_memory ? " : \"memory\");" : ");");
    emit_end_line(printer);
    if (has_result)
        emit_line(printer, (Span){0}, "return ambi_result;");
}

static void put_builtin(Printer *printer, const IrFunction *function) {
    emit_begin_line(printer, function->span);
    text_format(printer->out, "return __builtin_bit_cast(%s, __builtin_amdgcn_",
                emit_value_type(printer, function->result));
    for (const char *at = function->ptx->text; *at;) {
        char *end;
        if (*at != '%') {
            text_put_char(printer->out, *at++);
            continue;
        }
        const PtxOperand *operand = &function->ptx->operands.items[strtoul(at + 1, &end, 10)];
        put(printer, local_of(printer, function->parameters.items[operand->parameter])->name);
        at = end;
    }
    put(printer, ");");
    emit_end_line(printer);
}

void emit_ptx(Printer *printer, const IrFunction *function, BodyPrinter *put_portable) {
    if (printer->target->amd_gfx) {
        put_builtin(printer, function);
        return;
    }
    const char *version = printer->spelling->toolkit_version;
    const uint32_t toolkit = version ? function->ptx->toolkit : 0;
    if (toolkit)
        emit_line(printer, (Span){0},
                  session_format(printer->session, "#if %s >= %u", version, toolkit));
    put_assembly(printer, function);
    if (toolkit) {
        emit_need(printer, NEED_LENIENCE); // for helpers that only the portable body calls
        emit_line(printer, (Span){0}, "#else");
        put_portable(printer, function);
        emit_line(printer, (Span){0}, "#endif");
    }
}
