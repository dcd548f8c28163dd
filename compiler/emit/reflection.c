// The JSON that tells a host how to launch emitted kernels; docs/generated-code.md has its format.
#include "emit/dialect.h"
#include "emit/emit.h"

#include "base/map.h"

#include <inttypes.h>
#include <stddef.h>

typedef struct {
    Session *session;
    Text *out;
    const Target *target;
    Map struct_numbers; // positions in `structs`, by address
    LIST(const Type *) structs;
} Reflector;

// How many bytes the well-formed UTF-8 character at `at` has; 0 if there is none.
static size_t character_length(const unsigned char *at) {
    if (*at < 0x80)
        return 1;
    const size_t length = *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf5 ? 4 : 0;
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    const bool is_excluded = (*at == 0xe0 && at[1] < 0xa0) || (*at == 0xed && at[1] > 0x9f) ||
                             (*at == 0xf0 && at[1] < 0x90) || (*at == 0xf4 && at[1] > 0x8f);
    return is_excluded ? 0 : length;
}

static bool is_plain(unsigned char byte) {
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

// Gives how many bytes it took.
static size_t put_character(Text *out, const unsigned char *at) {
    const size_t length = character_length(at);
    if (*at == '"' || *at == '\\')
        text_format(out, "\\%c", *at);
    else if (*at < ' ' || length == 0)
        text_format(out, "\\u%04x", length ? *at : 0xfffd);
    else
        text_append(out, (const char *)at, length);
    return length ? length : 1;
}

static void put_string(Text *out, const char *string) {
    text_put(out, string ? "\"" : "null");
    for (const unsigned char *at = (const unsigned char *)string; at && *at;) {
        size_t plain = 0;
        while (is_plain(at[plain]))
            plain++;
        text_append(out, (const char *)at, plain);
        at += plain ? plain : put_character(out, at);
    }
    text_put(out, string ? "\"" : "");
}

static void put_member(Text *out, const char *before, const char *key, const char *string) {
    text_put(out, before);
    put_string(out, key);
    text_put(out, ": ");
    put_string(out, string);
}

static const char *separator(uint32_t position) {
    return position > 0 ? ", " : "";
}

// Begins an item of a list that has one to a line.
static void begin_item(Text *out, uint32_t position, size_t indent) {
    text_put(out, position > 0 ? ",\n" : "\n");
    text_append(out, "        ", indent);
    text_put_char(out, '{');
}

static uint32_t struct_number(Reflector *reflector, const Type *type) {
    uint32_t *number = map_get_address(&reflector->struct_numbers, type);
    if (!number) {
        number = NEW(reflector->session, uint32_t);
        *number = reflector->structs.count;
        PUSH(reflector->session, reflector->structs, type);
        map_put_address(reflector->session, &reflector->struct_numbers, type, number);
    }
    return *number;
}

static void put_type(Reflector *reflector, const Type *type) {
    Text *out = reflector->out;
    if (type->kind == TYPE_STRUCT) {
        text_format(out, "{\"struct\": %u}", struct_number(reflector, type));
    } else if (type->kind == TYPE_ARRAY) {
        text_format(out, "{\"length\": %u, \"element\": ", type->count);
        put_type(reflector, type->element);
        text_put_char(out, '}');
    } else {
        put_string(out, type->name);
    }
}

static void put_typed(Reflector *reflector, const Type *type) {
    text_put(reflector->out, "\"type\": ");
    put_type(reflector, type);
    text_format(reflector->out, ", \"bytes\": %" PRIu64, type->size);
}

static void put_constant(Text *out, const Type *type, Bits bits) {
    if (type->kind == TYPE_BOOL) {
        text_put(out, bits ? "true" : "false");
    } else if (type_is_float(type)) {
        text_format(out, "[\"float\", \"%s\", \"", type->name);
        float_print(out, type_float_format(type), bits);
        text_put(out, "\"]");
    } else if (type_is_signed_integer(type)) {
        text_format(out, "%" PRId64, (int64_t)bits);
    } else {
        text_format(out, "%" PRIu64, bits);
    }
}

static const char *formula_head(const IrExpr *expr) {
    switch (expr->kind) {
    case IR_OPERATION:
        return expr->operation == OP_ADD_PRODUCT ? NULL : operation_info(expr->operation)->name;
    case IR_CONVERT: return expr->type->name;
    case IR_AND: return "&&";
    case IR_OR: return "||";
    case IR_CHOOSE: return "?";
    case IR_FIELD: return ".";
    case IR_CALL: return "call";
    case IR_CONSTANT:
    case IR_VARIABLE:
    case IR_BITCAST:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_TARGET:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return NULL;
}

static void put_formula(Reflector *reflector, const IrExpr *expr) {
    Text *out = reflector->out;
    const char *head = formula_head(expr);
    if (expr->kind == IR_VARIABLE) {
        put_string(out, expr->var->name);
    } else if (expr->kind == IR_CONSTANT && type_is_scalar(expr->type)) {
        put_constant(out, expr->type, expr->bits);
    } else if (!head) {
        text_put(out, "[\"source\", ");
        put_string(out, span_text(reflector->session, expr->span));
        text_put_char(out, ']');
    } else {
        text_format(out, "[\"%s\"", head);
        if (expr->kind == IR_CALL) {
            text_put(out, ", ");
            put_string(out, expr->callee->spelling);
        }
        for (uint32_t i = 0; i < expr->operand_count; i++) {
            text_put(out, ", ");
            put_formula(reflector, expr->operands[i]);
        }
        if (expr->kind == IR_FIELD)
            text_format(out, ", \"%s\"", expr->operands[0]->type->fields[expr->number].name);
        text_put_char(out, ']');
    }
}

static void put_formulas(Reflector *reflector, const char *key, IrExpr *const *formulas,
                         uint32_t count) {
    text_format(reflector->out, "\"%s\": [", key);
    for (uint32_t i = 0; i < count; i++) {
        text_put(reflector->out, separator(i));
        put_formula(reflector, formulas[i]);
    }
    text_put_char(reflector->out, ']');
}

static void put_view(Reflector *reflector, const IrVar *view) {
    put_typed(reflector, view->type->element);
    text_put(reflector->out, ", ");
    put_formulas(reflector, "shape", view->dims, view->type->count);
}

static void put_parameters(Reflector *reflector, const IrFunction *kernel) {
    static const char *const modes[] = {"value", "in", "out", "inout"};
    Text *out = reflector->out;
    text_put(out, ",\n      \"parameters\": [");
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        const IrVar *parameter = kernel->parameters.items[i];
        begin_item(out, i, 8);
        text_format(out, "\"name\": \"%s\", \"mode\": \"%s\", ", parameter->name,
                    parameter->is_made ? "scratch" : modes[parameter->mode]);
        if (parameter->mode == MODE_VALUE)
            put_typed(reflector, parameter->type);
        else
            put_view(reflector, parameter);
        text_put(out, parameter->has_leading_axes ? ", \"leading_axes\": true}" : "}");
    }
    text_put(out, "],\n      \"sizes\": [");
    for (uint32_t i = 0; i < kernel->sizes.count; i++)
        text_format(out, "%s\"%s\"", separator(i), kernel->sizes.items[i]->name);
    text_put(out, "],\n      ");
    put_formulas(reflector, "requires", kernel->requirements.items, kernel->requirements.count);
    text_put(out, ",\n      \"in_place\": [");
    for (uint32_t i = 0; i < kernel->in_place.count; i++)
        text_format(out, "%s[\"%s\", \"%s\"]", separator(i),
                    kernel->parameters.items[kernel->in_place.items[i].first]->name,
                    kernel->parameters.items[kernel->in_place.items[i].second]->name);
    text_put_char(out, ']');
}

static const char *pass_subject(const IrFunction *kernel, KernelArgument pass) {
    switch (pass.kind) {
    case ARGUMENT_VALUE:
    case ARGUMENT_VIEW:
    case ARGUMENT_LAYOUT:
    case ARGUMENT_OFFSET: return kernel->parameters.items[pass.index]->name;
    case ARGUMENT_SIZE: return kernel->sizes.items[pass.index]->name;
    default: return NULL;
    }
}

static void put_arguments(Reflector *reflector, const LoweredKernel *kernel) {
    static const char *const kinds[] = {"value",  "view",  "offset", "size", "start", "count",
                                        "shared", "fault", "print",  "tag",  "stride"};
    Text *out = reflector->out;
    text_put(out, ",\n      \"arguments\": [");
    for (uint32_t i = 0, listed = 0; i < kernel->kernel->parameters.count; i++) {
        const KernelArgument pass = kernel->arguments[i];
        const Type *type = kernel->kernel->parameters.items[i]->type;
        if (pass.kind == ARGUMENT_SHARED &&
            !emit_spelling(reflector->session, reflector->target).shared_parameter)
            continue;
        begin_item(out, listed++, 8);
        put_member(out, "", "pass", kinds[pass.kind]);
        if (pass_subject(kernel->checked, pass))
            put_member(out, ", ", "of", pass_subject(kernel->checked, pass));
        if (pass.kind == ARGUMENT_START || pass.kind == ARGUMENT_COUNT)
            text_format(out, ", \"axis\": %u", pass.index);
        if (pass.kind == ARGUMENT_LAYOUT)
            text_format(out, ", \"dimension\": %u", lowered_word(kernel, i).dimension);
        if (type->kind != TYPE_POINTER) {
            text_put(out, ", ");
            put_typed(reflector, type);
        }
        text_put_char(out, '}');
    }
    text_put_char(out, ']');
}

static void put_geometry(Reflector *reflector, const LoweredKernel *kernel) {
    Text *out = reflector->out;
    text_put(out, ",\n      \"axes\": [");
    for (uint32_t i = 0; i < kernel->checked->axes.count; i++) {
        const IrAxis *axis = &kernel->checked->axes.items[i];
        begin_item(out, i, 8);
        text_format(out, "\"name\": \"%s\", \"start\": ", axis->index->name);
        put_formula(reflector, axis->start);
        text_put(out, ", \"end\": ");
        put_formula(reflector, axis->end);
        text_put_char(out, '}');
    }
    text_format(out, "],\n      \"block\": [%u, %u, %u],\n      \"grid\": [", kernel->block[0],
                kernel->block[1], kernel->block[2]);
    for (uint32_t i = 0; i < 3; i++) {
        const GridRule *rule = &kernel->grid[i];
        begin_item(out, i, 8);
        text_put(out, "\"axes\": [");
        for (uint32_t k = 0; k < rule->axis_count; k++)
            text_format(out, "%s%u", separator(k), rule->first_axis + k);
        text_format(out, "], \"padding\": %u, \"per_group\": %u, \"limit\": %u}", rule->padding,
                    rule->per_group, rule->limit);
    }
    text_format(out, "],\n      \"grid_is_folded\": %s", kernel->grid_is_folded ? "true" : "false");
}

static bool is_sized(const IrVar *shared) {
    for (uint32_t i = 0; i < shared->type->count; i++)
        if (shared->dims[i]->kind != IR_CONSTANT)
            return true;
    return false;
}

static void put_shared(Reflector *reflector, const LoweredKernel *kernel) {
    Text *out = reflector->out;
    text_format(out,
                ",\n      \"shared\": {\"static_bytes\": %" PRIu64 ", \"dynamic_bytes\": %" PRIu64
                ", \"arrays\": [",
                kernel->static_shared_bytes, kernel->dynamic_shared_bytes + kernel->frame_bytes);
    for (uint32_t i = 0, listed = 0; i < kernel->checked->shared.count; i++) {
        const IrVar *shared = kernel->checked->shared.items[i];
        if (!is_sized(shared))
            continue;
        begin_item(out, listed++, 8);
        text_format(out, "\"name\": \"%s\", ", shared->name);
        put_view(reflector, shared);
        text_put_char(out, '}');
    }
    text_put(out, "]}");
}

static void put_assumptions(Text *out, const LoweredKernel *kernel, const Target *target) {
    text_put(out, ",\n      \"assumes\": [");
    emit_assumptions(out, kernel, target, "\"");
    text_put_char(out, ']');
}

static void put_fault_sites(Reflector *reflector, const LoweredKernel *kernel) {
    static const char *const kinds[] = {"index",     "slice", "reshape",  "division", "step",
                                        "assertion", "shape", "requires", "overflow"};
    Text *out = reflector->out;
    text_put(out, ",\n      \"fault_sites\": [");
    for (uint32_t i = 0; i < kernel->fault_sites.count; i++) {
        const FaultSite *site = &kernel->fault_sites.items[i];
        const Source *source = site->span.source;
        const Position position =
            source ? source_position(source, site->span.start) : (Position){0};
        begin_item(out, i, 8);
        put_member(out, "", "kind", kinds[site->kind]);
        put_member(out, ", ", "file", source ? source->name : NULL);
        text_format(out, ", \"line\": %u, \"column\": %u", position.line, position.column);
        put_member(out, ", ", "subject",
                   site->subject.source ? span_text(reflector->session, site->subject) : NULL);
        put_member(out, ", ", "reason", site->reason);
        text_format(out, ", \"is_unsigned\": %s}", site->is_unsigned ? "true" : "false");
    }
    text_put_char(out, ']');
}

static void put_print_sites(Reflector *reflector, const LoweredKernel *kernel) {
    Text *out = reflector->out;
    text_put(out, ",\n      \"print_sites\": [");
    for (uint32_t i = 0; i < kernel->print_sites.count; i++) {
        const PrintSite *site = &kernel->print_sites.items[i];
        begin_item(out, i, 8);
        text_put(out, "\"pieces\": [");
        for (uint32_t k = 0; k <= site->value_count; k++) {
            text_put(out, separator(k));
            put_string(out, site->pieces[k]);
        }
        text_put(out, "], \"values\": [");
        for (uint32_t k = 0; k < site->value_count; k++) {
            text_format(out, "%s{", separator(k));
            put_typed(reflector, site->types[k]);
            if (site->formats[k].text) {
                text_put(out, ", \"format\": ");
                put_string(out, site->formats[k].text);
            }
            text_put_char(out, '}');
        }
        text_put(out, "]}");
    }
    text_put_char(out, ']');
}

// The list grows while it is printed, by the structs that fields hold.
static void put_structs(Reflector *reflector) {
    Text *out = reflector->out;
    text_put(out, ",\n  \"structs\": [");
    for (uint32_t i = 0; i < reflector->structs.count; i++) {
        const Type *type = reflector->structs.items[i];
        begin_item(out, i, 4);
        put_member(out, "", "name", type->name);
        text_format(out, ", \"bytes\": %" PRIu64 ", \"alignment\": %u, \"fields\": [", type->size,
                    type->alignment);
        for (uint32_t k = 0; k < type->count; k++) {
            begin_item(out, k, 6);
            text_format(out, "\"name\": \"%s\", \"offset\": %" PRIu64 ", ", type->fields[k].name,
                        type->fields[k].offset);
            put_typed(reflector, type->fields[k].type);
            text_put_char(out, '}');
        }
        text_put(out, "]}");
    }
    text_put_char(out, ']');
}

// A host that knows only version 1 could not launch a kernel with strides or scratch memory.
static int version_for(LoweredKernel *const *kernels, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        for (uint32_t i = 0; i < kernels[k]->checked->parameters.count; i++) {
            const IrVar *parameter = kernels[k]->checked->parameters.items[i];
            if (parameter->mode != MODE_VALUE &&
                (parameter->is_made || view_first_packed(parameter)))
                return 2;
        }
    return 1;
}

static void put_file_members(Text *out, const Emitted *emitted, const Target *target, int version) {
    text_format(out, "{\n  \"format\": \"ambi-reflection\",\n  \"version\": %d,\n", version);
    text_format(out, "  \"target\": \"%s\",\n  \"warp\": %u,\n",
                dialect_info(target->dialect)->name, target->warp);
    text_put(out, "  \"build_flags\": [");
    for (uint32_t i = 0; emitted->build_flags[i]; i++)
        text_format(out, "%s\"%s\"", separator(i), emitted->build_flags[i]);
    text_format(out,
                "],\n  \"fault_record\": {\"bytes\": %zu, \"site\": %zu, \"tag\": %zu, "
                "\"numbers\": %zu},\n",
                sizeof(FaultRecord), offsetof(FaultRecord, site), offsetof(FaultRecord, tag),
                offsetof(FaultRecord, numbers));
    text_format(out,
                "  \"print_buffer\": {\"used\": %d, \"capacity\": %d, \"lost\": %d, "
                "\"records\": %d},\n",
                PRINT_USED, PRINT_CAPACITY, PRINT_LOST, PRINT_HEADER_WORDS);
}

void emit_reflection(Session *session, Text *out, const Emitted *emitted,
                     LoweredKernel *const *kernels, uint32_t count, const Target *target) {
    Reflector reflector = {.session = session, .out = out, .target = target};
    put_file_members(out, emitted, target, version_for(kernels, count));
    text_put(out, "  \"kernels\": [");
    for (uint32_t i = 0; i < count; i++) {
        const LoweredKernel *kernel = kernels[i];
        begin_item(out, i, 4);
        put_member(out, "\n      ", "name", kernel->checked->spelling);
        put_member(out, ",\n      ", "symbol", emitted->symbols[i]);
        if (kernel->checked->finish)
            put_member(out, ",\n      ", "then", kernel->checked->finish->spelling);
        put_parameters(&reflector, kernel->checked);
        put_assumptions(out, kernel, target);
        put_arguments(&reflector, kernel);
        put_geometry(&reflector, kernel);
        put_shared(&reflector, kernel);
        put_fault_sites(&reflector, kernel);
        put_print_sites(&reflector, kernel);
        text_put(out, "\n    }");
    }
    text_put_char(out, ']');
    put_structs(&reflector);
    text_put(out, "\n}\n");
}
