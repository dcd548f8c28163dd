// The small functions that the printer adds to a file, each once and only if it is used.
#include "emit/printer.h"

#include <string.h>

bool emit_begin_helper(Printer *printer, PrintedHelper *helper, const char *format, ...) {
    Text *name = &printer->helper_name;
    name->session = printer->session;
    name->length = 0;
    text_put(name, "ambi_");
    va_list arguments;
    va_start(arguments, format);
    text_vformat(name, format, arguments);
    va_end(arguments);
    helper->name = map_get(&printer->helper_names, name->data, name->length);
    if (helper->name)
        return false;
    char *kept = session_string(printer->session, name->data, name->length);
    map_put_string(printer->session, &printer->helper_names, kept, kept);
    helper->name = kept;
    helper->body = (Text){.session = printer->session};
    helper->outer = printer->out;
    printer->out = &helper->body;
    return true;
}

// The length of the first line of `body`. A union's members stay on one line with it.
static size_t line_length(const char *body) {
    const bool is_union = strncmp(body, "union ", strlen("union ")) == 0;
    if (*body == '}')
        return 1;
    if (*body == '#')
        return strcspn(body, "\n");
    int depth = 0;
    size_t at = 0;
    for (; body[at]; at++) {
        const char c = body[at];
        if (depth == 0 && (c == ';' || (c == '{' && !is_union && body[at + 1] == ' ')))
            return at + 1;
        depth += (c == '(' || c == '{') - (c == ')' || c == '}');
    }
    return at;
}

static void lay_out(Text *out, const char *body) {
    for (int depth = 1; *(body += strspn(body, " \n"));) {
        const size_t length = line_length(body);
        depth -= *body == '}';
        text_format(out, "%*s%.*s\n", 4 * depth, "", (int)length, body);
        depth += body[length - 1] == '{';
        body += length;
    }
}

bool emit_forces_inlining(const Printer *printer, const Type *passed) {
    if (type_part_count(passed) > 0 && has_bug(printer, BUG_FORWARDED_STRUCT))
        return true;
    if (passed->kind == TYPE_POINTER)
        return passed->space == SPACE_SHARED && has_bug(printer, BUG_SHARED_IN_CALLEE);
    // On a CPU, a call copies an array, and keeps a loop from being vectorized.
    return printer->target->is_cpu && passed->kind == TYPE_ARRAY;
}

// Only a helper that writes its second parameter through its first can notice.
static bool must_copy_second(const Printer *printer, const PrintedHelper *helper) {
    return helper->count == 2 && type_writes_variables(helper->parameters[0]) &&
           target_shares_argument(printer->target, helper->parameters[1]);
}

void emit_end_helper(Printer *printer, PrintedHelper *helper) {
    Text *out = &printer->helpers;
    printer->out = helper->outer;
    PUSH(printer->session, printer->file_names, helper->name);
    bool is_forced = false;
    for (uint32_t i = 0; i < helper->count; i++)
        is_forced |= emit_forces_inlining(printer, helper->parameters[i]);
    text_format(out, "\n%s%s %s(",
                is_forced ? printer->spelling->inlined : printer->spelling->helper,
                emit_value_type(printer, helper->result), helper->name);
    const bool copies = must_copy_second(printer, helper);
    for (uint32_t i = 0; i < helper->count; i++) {
        const Type *type = helper->parameters[i];
        text_format(out, "%s%s%s%c%s", i > 0 ? ", " : "", emit_value_type(printer, type),
                    type->kind == TYPE_POINTER ? "" : " ", 'a' + i,
                    copies && i == 1 ? "_given" : "");
    }
    text_put(out, helper->count > 0 ? ") {\n" : "void) {\n");
    if (copies)
        text_format(out, "    %s b = b_given;\n", emit_value_type(printer, helper->parameters[1]));
    lay_out(out, text_string(&helper->body));
    text_put(out, "}\n");
}
