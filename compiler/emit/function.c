// Functions and kernels: their heads, and printing only once what several kernels share.
#include "emit/printer.h"

#include <inttypes.h>

enum { SHORT_PARAMETER_LIST = 60 };

static void begin_function(Printer *printer, const IrFunction *function) {
    printer->out->length = 0;
    printer->function.line = 0;
    printer->function.labels = 0;
    printer->function.depth = 0;
    printer->function.is_fast = function->is_fast;
    printer->function.debug_span = (Span){0};
    printer->function.decoy_bodies = (Map){0};
    survey_locals(printer, function);
    emit_end_line(printer);
}

static bool ends_in_return(const IrStmt *chain) {
    chain = ir_last(chain);
    if (chain && chain->kind == IR_IF)
        return ends_in_return(chain->body) && ends_in_return(chain->otherwise);
    return chain &&
           (chain->kind == IR_BLOCK ? ends_in_return(chain->body) : chain->kind == IR_RETURN);
}

// After a fault, a thread leaves even a `while true`, and to return nothing would be undefined.
static void put_last_return(Printer *printer, const Type *result) {
    emit_need(printer, NEED_LENIENCE);
    emit_begin_line(printer, (Span){0});
    put(printer, "return ");
    if (type_part_count(result) > 0)
        emit_literal_type(printer, result);
    emit_initializer(printer, result, NULL);
    put(printer, ";");
    emit_end_line(printer);
}

static void put_statements(Printer *printer, const IrFunction *function) {
    emit_decoy_declaration(printer, function);
    emit_statements(printer, function->body);
    if (function->result->kind != TYPE_VOID && !ends_in_return(function->body))
        put_last_return(printer, function->result);
}

static void put_body(Printer *printer, const IrFunction *function) {
    if (function->ptx)
        emit_ptx(printer, function, put_statements);
    else
        put_statements(printer, function);
    printer->function.depth = 0;
    emit_line(printer, (Span){0}, "}");
    namer_close_scope(&printer->namer, 0);
}

static void open_body(Printer *printer, bool has_parameters) {
    put(printer, has_parameters ? ") {" : "void) {");
    emit_end_line(printer);
    printer->function.depth = 1;
}

static void keep_function(Printer *printer, size_t name_at, const char *name) {
    const Text *text = printer->out;
    text_append(&printer->functions, text->data, name_at);
    text_put(&printer->functions, name);
    text_append(&printer->functions, text->data + name_at, text->length - name_at);
    printer->function_lines += printer->function.line;
}

typedef struct {
    uint32_t nodes;
    bool loops;
} InlinedSize;

enum { LARGEST_INLINED = 1200 };

static void add_inlined_size(IrExpr *expr, void *context) {
    InlinedSize *size = context;
    if (++size->nodes > LARGEST_INLINED || expr->kind != IR_CALL)
        return;
    size->loops |= ir_count_statements(expr->callee->body, IR_WHILE, IR_FOR) > 0;
    ir_walk(expr->callee->body, &(IrWalk){.expr = add_inlined_size, .context = size});
}

// On a CPU, any call that is left keeps a loop from being vectorized.
static bool is_worth_inlining(const IrFunction *function) {
    InlinedSize size = {.loops = ir_count_statements(function->body, IR_WHILE, IR_FOR) > 0};
    ir_walk(function->body, &(IrWalk){.expr = add_inlined_size, .context = &size});
    return !size.loops && size.nodes <= LARGEST_INLINED;
}

static const char *function_qualifiers(const Printer *printer, const IrFunction *function) {
    if (function->ptx)
        return printer->spelling->helper;
    // On AMD a call takes scratch memory, and the library's functions are known not to multiply.
    const Source *source = function->span.source;
    bool is_forced = emit_forces_inlining(printer, function->result) ||
                     (target_is_amd(printer->target) && source && source->is_library &&
                      !printer->function.is_helper) ||
                     (target_is_serial(printer->target) && !printer->options->debug &&
                      is_worth_inlining(function));
    for (uint32_t i = 0; i < function->parameters.count; i++)
        is_forced |= emit_forces_inlining(printer, function->parameters.items[i]->type);
    return is_forced                     ? printer->spelling->inlined
           : printer->function.is_helper ? printer->spelling->helper
                                         : printer->spelling->function;
}

static void put_result(Printer *printer, const IrFunction *function) {
    emit_begin_line(printer, function->span);
    const char *result = emit_value_type(printer, function->result);
    text_format(printer->out, "%s%s%s", function_qualifiers(printer, function), result,
                function->result->kind == TYPE_POINTER ? "" : " ");
}

static void put_parameters(Printer *printer, const IrFunction *function) {
    put(printer, "(");
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        put(printer, i > 0 ? ", " : "");
        emit_variable(printer, function->parameters.items[i]);
    }
    open_body(printer, function->parameters.count > 0);
}

// Nothing in a helper can fault, so it needs no last `return`.
void emit_helper_function(Printer *printer, const IrFunction *function, const char *name) {
    begin_function(printer, function);
    put_result(printer, function);
    put(printer, name);
    put_parameters(printer, function);
    emit_statements(printer, function->body);
    put(printer, "}\n");
}

// The text in hand leaves out the name, which is given only if no earlier function reads the same.
static const char *print_function(Printer *printer, const IrFunction *function) {
    const uint32_t mapped_lines = printer->emitted->lines.count;
    begin_function(printer, function);
    put_result(printer, function);
    const size_t name_at = printer->out->length;
    put_parameters(printer, function);
    put_body(printer, function);

    // Functions that only happen to read alike keep their own names.
    Text *key = printer->out;
    const size_t length = key->length;
    const char *wanted = function->spelling;
    text_put(key, wanted);
    const char *name = map_get(&printer->function_texts, key->data, key->length);
    if (name) {
        printer->emitted->lines.count = mapped_lines;
    } else {
        name = namer_global(&printer->namer, wanted);
        map_put(printer->session, &printer->function_texts, key->data, key->length, (void *)name);
        PUSH(printer->session, printer->file_names, name);
        key->length = length;
        keep_function(printer, name_at, name);
    }
    return name;
}

void emit_function(Printer *printer, const IrFunction *function) {
    const bool is_stock = function->is_made && !function->span.source;
    const char *name = is_stock ? map_get_string(&printer->stock_names, function->spelling) : NULL;
    if (!name) {
        name = print_function(printer, function);
        if (is_stock)
            map_put_string(printer->session, &printer->stock_names, function->spelling,
                           (void *)name);
    }
    map_put_address(printer->session, &printer->function_names, function, (void *)name);
}

static void put_kernel_parameter(Printer *printer, const IrVar *var, KernelArgumentKind kind) {
    local_of(printer, var)->is_byte = true;
    if (kind == ARGUMENT_SHARED)
        put(printer, printer->spelling->shared_parameter);
    else
        emit_variable(printer, var);
}

static bool is_tensor_map(const LoweredKernel *kernel, uint32_t position) {
    const KernelArgument argument = kernel->arguments[position];
    return argument.kind == ARGUMENT_VALUE &&
           kernel->checked->parameters.items[argument.index]->tensor_map.rows;
}

static void put_addresses_of_maps(Printer *printer, const LoweredKernel *kernel) {
    for (uint32_t i = 0; i < kernel->kernel->parameters.count; i++) {
        const IrVar *var = kernel->kernel->parameters.items[i];
        if (!is_tensor_map(kernel, i))
            continue;
        emit_need(printer, NEED_TENSOR_MAP | NEED_LENIENCE);
        emit_begin_line(printer, (Span){0});
        emit_variable(printer, var);
        text_format(printer->out, " = (%s)&ambi_map%u;",
                    emit_value_type(printer, type_scalar(TYPE_U64)), i);
        emit_end_line(printer);
    }
}

static const IrVar *put_kernel_parameters(Printer *printer, const LoweredKernel *kernel) {
    const IrVarList *parameters = &kernel->kernel->parameters;
    const IrVar *shared = NULL;
    bool has_any = false;
    size_t line_start = printer->out->length;
    for (uint32_t i = 0; i < parameters->count; i++) {
        const KernelArgumentKind kind = kernel->arguments[i].kind;
        if (kind == ARGUMENT_SHARED)
            shared = parameters->items[i];
        if (kind == ARGUMENT_SHARED && !printer->spelling->shared_parameter)
            continue;
        const bool breaks = printer->out->length - line_start > SHORT_PARAMETER_LIST;
        put(printer, breaks ? "," : has_any ? ", " : "");
        if (breaks) {
            emit_end_line(printer);
            emit_begin_line(printer, (Span){0});
            line_start = printer->out->length;
            put(printer, "        ");
        }
        if (is_tensor_map(kernel, i))
            text_format(printer->out, "const __grid_constant__ ambi_tensor_map ambi_map%u", i);
        else
            put_kernel_parameter(printer, parameters->items[i], kind);
        has_any = true;
    }
    if (printer->spelling->is_called)
        text_format(printer->out, "%sint ambi_part, int ambi_parts", has_any ? ", " : "");
    open_body(printer, has_any || printer->spelling->is_called);
    return shared;
}

static void put_dynamic_shared(Printer *printer, const IrVar *var) {
    if (printer->spelling->shared_declaration)
        emit_line(printer, (Span){0}, printer->spelling->shared_declaration);
    emit_begin_line(printer, (Span){0});
    emit_variable(printer, var);
    text_format(printer->out, " = (%s)ambi_shared;", emit_value_type(printer, var->type));
    emit_end_line(printer);
}

// Intel's sub-groups need not run on from one row of a group to the next.
static uint32_t pinned_sub_group(Printer *printer, const LoweredKernel *kernel) {
    const Target *target = printer->target;
    if (target->warp_style != WARP_STYLE_INTEL || !(kernel->checked->effects & EFFECT_MEETS_WARP))
        return 0;
    if (kernel->block[0] % target->warp != 0)
        emit_refuse(printer, "a last thread axis that is a multiple of `WARP` on this device");
    return target->warp;
}

static bool assumes_device_memory(const LoweredKernel *kernel, const Target *target) {
    return target->views_are_local && target_minds_remote_views(target) &&
           (kernel->checked->effects & EFFECT_ATOMIC);
}

void emit_assumptions(Text *out, const LoweredKernel *kernel, const Target *target,
                      const char *quote) {
    variant_print_promises(out, kernel->variant, quote);
    if (assumes_device_memory(kernel, target))
        text_format(out, "%s%sdevice_memory%s", kernel->variant & VARIANT_PROMISES ? ", " : "",
                    quote, quote);
}

// The two things that a launch can get wrong without any error.
static void put_launch_note(Printer *printer, const LoweredKernel *kernel) {
    const uint32_t *block = kernel->block;
    const uint64_t scratch = kernel->frame_bytes + kernel->dynamic_shared_bytes;
    text_format(printer->out, "// %s: ", kernel->checked->spelling);
    if (!printer->spelling->is_called)
        text_format(printer->out, "groups of %u x %u x %u threads", block[0], block[1], block[2]);
    else
        put(printer, "call it for each part from 0, in any order");
    if (printer->spelling->is_called && scratch)
        text_format(printer->out, "; each needs %" PRIu64 " bytes, and its sized arrays'", scratch);
    if ((kernel->variant & VARIANT_PROMISES) || assumes_device_memory(kernel, printer->target))
        put(printer, "; assumes ");
    emit_assumptions(printer->out, kernel, printer->target, "");
    emit_end_line(printer);
}

// For a caller that knows the parameters only at run time.
static void put_packed_entry(Printer *printer, const LoweredKernel *kernel, const char *symbol) {
    const IrVarList *parameters = &kernel->kernel->parameters;
    emit_end_line(printer);
    emit_begin_line(printer, (Span){0});
    text_format(printer->out, "void %s_packed(void *const *arguments, int part, int parts) {",
                symbol);
    emit_end_line(printer);
    emit_begin_line(printer, (Span){0});
    text_format(printer->out, "    %s(", symbol);
    for (uint32_t i = 0; i < parameters->count; i++) {
        text_format(printer->out, "*(%s const *)arguments[%u],",
                    emit_memory_type(printer, parameters->items[i]->type), i);
        emit_end_line(printer);
        emit_begin_line(printer, (Span){0});
        put(printer, "        ");
    }
    put(printer, "part, parts);");
    emit_end_line(printer);
    emit_line(printer, (Span){0}, "}");
}

void emit_kernel(Printer *printer, const LoweredKernel *kernel, const char *symbol) {
    const IrFunction *function = kernel->kernel;
    begin_function(printer, function);
    put_launch_note(printer, kernel);
    emit_begin_line(printer, function->span);
    printer->spelling->kernel_head(printer->out, kernel, pinned_sub_group(printer, kernel));
    emit_end_line(printer);
    emit_begin_line(printer, function->span);
    put(printer, symbol);
    put(printer, "(");
    const IrVar *shared = put_kernel_parameters(printer, kernel);
    if (shared && local_of(printer, shared)->is_read)
        put_dynamic_shared(printer, shared);
    put_addresses_of_maps(printer, kernel);
    put_body(printer, function);
    if (printer->spelling->is_called)
        put_packed_entry(printer, kernel, symbol);
    keep_function(printer, 0, "");
}
