// Types in C: each is the obvious declaration, made when it is first used.
#include "emit/printer.h"

#include <string.h>

typedef struct {
    const char *key;
    const char *name; // once it is defined
    const char **fields;
    bool is_wrapped;
} TypeEntry;

// Equal for types that read alike in C, such as the structs that lowering makes for each kernel.
static const char *description_of(Printer *printer, const Type *type) {
    Text text = {.session = printer->session};
    if (type->kind == TYPE_ARRAY)
        text_format(&text, "%s_%u", emit_type_key(printer, type->element), type->count);
    else
        text_put(&text, type->name);
    for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++)
        text_format(&text, " %s:%s", type->fields[i].name,
                    emit_type_key(printer, type->fields[i].type));
    text_put(&text, type->kind == TYPE_STRUCT ? ";" : "");
    return text.data;
}

// A struct's key is its name in C and then `struct`, so that no other type's key reads the same.
static TypeEntry *entry_of(Printer *printer, const Type *type) {
    Session *session = printer->session;
    TypeEntry *entry = map_get_address(&printer->types_by_address, type);
    if (entry)
        return entry;
    const char *description = description_of(printer, type);
    entry = map_get_string(&printer->types_by_description, description);
    if (!entry) {
        entry = NEW(session, TypeEntry);
        entry->key =
            type->kind == TYPE_STRUCT
                ? session_format(session, "%sstruct", namer_global(&printer->namer, type->name))
                : description;
        map_put_string(session, &printer->types_by_description, description, entry);
    }
    map_put_address(session, &printer->types_by_address, type, entry);
    return entry;
}

const char *emit_type_key(Printer *printer, const Type *type) {
    return type->kind <= TYPE_VECTOR ? type->name : entry_of(printer, type)->key;
}

const char *emit_space_key(const Printer *printer, Space space) {
    static const char *const keys[] = {"", "_constant", "_local", "_global"};
    return printer->spelling->has_generic_pointers ? "" : keys[space];
}

void emit_wrap_array(Printer *printer, const Type *array) {
    entry_of(printer, array)->is_wrapped = true;
}

bool emit_is_wrapped(Printer *printer, const Type *array) {
    return entry_of(printer, array)->is_wrapped;
}

static bool is_plain_array(Printer *printer, const Type *type) {
    return type->kind == TYPE_ARRAY && !emit_is_wrapped(printer, type);
}

void emit_declarator(Printer *printer, const Type *type, const char *name) {
    const Type *element = type;
    while (is_plain_array(printer, element))
        element = element->element;
    put(printer, emit_memory_type(printer, element));
    if (element->kind != TYPE_POINTER)
        put(printer, " ");
    put(printer, name);
    for (; type != element; type = type->element)
        text_format(printer->out, "[%u]", type->count);
}

static void define_fields(Printer *printer, const Type *type, TypeEntry *entry) {
    Namer fields = {.session = printer->session};
    entry->fields = NEW_ARRAY(printer->session, const char *, type->count);
    put(printer, "\n");
    for (uint32_t i = 0; i < type->count; i++) {
        entry->fields[i] = namer_global(&fields, type->fields[i].name);
        put(printer, "    ");
        emit_declarator(printer, type->fields[i].type, entry->fields[i]);
        put(printer, ";\n");
    }
    const Field *last = &type->fields[type->count - 1];
    const uint32_t tail = (uint32_t)(type->size - last->offset - last->type->size);
    if (tail && has_bug(printer, BUG_TAIL_PADDING))
        text_format(printer->out, "    %s ambi_padding[%u];\n", printer->spelling->scalars[TYPE_U8],
                    tail);
}

static void define_members(Printer *printer, const Type *type, TypeEntry *entry) {
    static const char *const lanes[] = {"x, y", "x, y, z", "x, y, z, w"};
    if (type->kind == TYPE_STRUCT) {
        define_fields(printer, type, entry);
        return;
    }
    put(printer, " ");
    emit_declarator(printer, type->element,
                    type->kind == TYPE_VECTOR
                        ? lanes[type->count - 2]
                        : session_format(printer->session, "at[%u]", type->count));
    put(printer, "; ");
}

static void define_type(Printer *printer, const Type *type, TypeEntry *entry) {
    Text *outer = printer->out;
    Text definition = {.session = printer->session};
    printer->out = &definition;
    entry->name =
        type->kind == TYPE_STRUCT
            ? session_string(printer->session, entry->key, strlen(entry->key) - strlen("struct"))
            : session_format(printer->session, "ambi_%s", entry->key);
    if (is_small_float(type)) {
        text_format(&definition, "typedef %s %s; // its bits\n",
                    printer->spelling->scalars[type_unsigned(type->size)->kind], entry->name);
    } else {
        put(printer, "typedef struct {");
        define_members(printer, type, entry);
        text_format(&definition, "} %s;\n", entry->name);
    }
    printer->out = outer;
    PUSH(printer->session, printer->file_names, entry->name);
    if (printer->types.length == 0)
        text_put_char(&printer->types, '\n');
    text_append(&printer->types, definition.data, definition.length);
}

static const char *pointer_type(Printer *printer, const Type *type) {
    const char *element = emit_memory_type(printer, type->element);
    const bool is_const = type->read_only || type->space == SPACE_CONSTANT;
    const uintptr_t key[] = {(uintptr_t)element, type->space, is_const};
    char *name = map_get(&printer->pointer_names, key, sizeof key);
    if (!name) {
        name = session_format(printer->session, "%s%s%s *", printer->spelling->spaces[type->space],
                              is_const ? "const " : "", element);
        map_put(printer->session, &printer->pointer_names, key, sizeof key, name);
    }
    return name;
}

const char *emit_value_type(Printer *printer, const Type *type) {
    if (type->kind == TYPE_F64)
        emit_need(printer, NEED_F64);
    if (type->kind <= TYPE_F64 && !is_small_float(type))
        return printer->spelling->scalars[type->kind];
    if (type->kind == TYPE_POINTER)
        return pointer_type(printer, type);
    if (type->kind == TYPE_VIEW || is_plain_array(printer, type))
        report_bug(printer->session, printer->where, "`%s` has no name in C",
                   type_name(printer->session, type));
    TypeEntry *entry = entry_of(printer, type);
    if (!entry->name)
        define_type(printer, type, entry);
    return entry->name;
}

const char *emit_memory_type(Printer *printer, const Type *type) {
    return emit_value_type(printer, type->kind == TYPE_BOOL ? type_scalar(TYPE_U8) : type);
}

const char *emit_field_name(Printer *printer, const Type *type, uint32_t field) {
    emit_value_type(printer, type);
    return entry_of(printer, type)->fields[field];
}
