// The typed C functions of an entry, and the structs that they take.
#include "cli/c_text.h"
#include "cli/header.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    const char *type, *kind, *maker;
} SCALARS[] = {
    [AMBI_BOOL] = {"bool", "AMBI_BOOL", "ambi_bool"},
    [AMBI_I8] = {"int8_t", "AMBI_I8", "ambi_int"},
    [AMBI_I16] = {"int16_t", "AMBI_I16", "ambi_int"},
    [AMBI_I32] = {"int32_t", "AMBI_I32", "ambi_int"},
    [AMBI_I64] = {"int64_t", "AMBI_I64", "ambi_int"},
    [AMBI_U8] = {"uint8_t", "AMBI_U8", "ambi_uint"},
    [AMBI_U16] = {"uint16_t", "AMBI_U16", "ambi_uint"},
    [AMBI_U32] = {"uint32_t", "AMBI_U32", "ambi_uint"},
    [AMBI_U64] = {"uint64_t", "AMBI_U64", "ambi_uint"},
    [AMBI_F16] = {"uint16_t", "AMBI_F16", "ambi_float"},
    [AMBI_BF16] = {"uint16_t", "AMBI_BF16", "ambi_float"},
    [AMBI_F32] = {"float", "AMBI_F32", "ambi_float"},
    [AMBI_F64] = {"double", "AMBI_F64", "ambi_float"},
    [AMBI_F8E4M3] = {"uint8_t", "AMBI_F8E4M3", "ambi_float"},
    [AMBI_F8E5M2] = {"uint8_t", "AMBI_F8E5M2", "ambi_float"},
};

const char *header_claim(Header *header, const char *name) {
    return c_claim(header->arena, header->names, header->prefix, name);
}

void header_open_function(Header *header, const char *name, const char *parameters) {
    if (header->has_symbols)
        text_format(&header->prototypes, "ambi_status %s(%s);\n\n", name, parameters);
    text_format(&header->functions, "%sambi_status %s(%s) {\n",
                header->has_symbols ? "" : "static inline ", name, parameters);
}

static const char *c_type(Header *header, const ambi_type *type);

static HeaderMember member_of(Header *header, const char *name, const ambi_type *type) {
    const bool is_array = ambi_type_kind(type) == AMBI_ARRAY;
    while (ambi_type_kind(type) == AMBI_ARRAY)
        type = ambi_type_part(type, 0);
    return (HeaderMember){name, ambi_type_kind(type), c_type(header, type),
                          is_array ? AMBI_MODE_IN : AMBI_MODE_VALUE, is_array};
}

static void put_field(Header *header, Text *out, const char *name, const ambi_type *type) {
    text_format(out, "    %s %s", c_type(header, type), name);
    for (; ambi_type_kind(type) == AMBI_ARRAY; type = ambi_type_part(type, 0))
        text_format(out, "[%zu]", ambi_type_part_count(type));
    text_put(out, ";\n");
}

// Two modules may each have a struct of one name, so a type is known by its name and its fields.
static const char *define_struct(Header *header, const ambi_type *type) {
    static const char *const LANES[] = {"x", "y", "z", "w"};
    HeaderMember *members =
        arena_allocate(header->arena, ambi_type_part_count(type), sizeof *members);
    Text text = {0};
    for (size_t i = 0; i < ambi_type_part_count(type); i++) {
        const char *field = ambi_type_part_name(type, i);
        members[i] = member_of(header, field ? field : LANES[i], ambi_type_part(type, i));
        put_field(header, &text,
                  field ? c_local_name(header->arena, field, header->prefix, false) : LANES[i],
                  ambi_type_part(type, i));
    }
    const char *fields = arena_take(header->arena, &text), *own = ambi_type_name(type);
    const char *key = arena_format(header->arena, "%s %s", own, fields);
    const json_t *known = json_object_get(header->type_names, key);
    if (known)
        return json_string_value(known);
    const char *word = c_word(header->arena, own, strlen(own));
    const char *name = header_claim(header, word);
    report_set(header->type_names, key, json_string(name));
    text_format(&header->types, "typedef struct %s {\n%s} %s;\n", name, fields, name);
    text_format(&header->types, "typedef char %s[sizeof(%s) == %zu ? 1 : -1];\n\n",
                header_claim(header, arena_format(header->arena, "%s_layout_check", word)), name,
                ambi_type_size(type));
    header_fortran_add_type(header, name, type, members);
    return name;
}

// Of an array, its innermost element's.
static const char *c_type(Header *header, const ambi_type *type) {
    while (ambi_type_kind(type) == AMBI_ARRAY)
        type = ambi_type_part(type, 0);
    const ambi_kind kind = ambi_type_kind(type);
    if (SCALARS[kind].type)
        return SCALARS[kind].type;
    const char *address = arena_format(header->arena, "%p", (const void *)type);
    if (!json_object_get(header->met, address))
        report_set(header->met, address, json_string(define_struct(header, type)));
    return json_string_value(json_object_get(header->met, address));
}

typedef struct {
    HeaderMember *items;
    size_t count;
} HeaderMembers;

static void members_add(Header *header, HeaderMembers *list, HeaderMember member) {
    list->items = arena_extend(header->arena, list->items, list->count, sizeof member);
    list->items[list->count++] = member;
}

// One of an entry's ways to be called, as it is put together.
typedef struct {
    Header *header;
    const ambi_signature *signature;
    bool on_buffers, with_layouts;
    json_t *names;
    Text parameters, lengths, shapes, args;
    HeaderMembers members, length_members; // those of `parameters` and `lengths`
    size_t axes;
} Function;

static const char *local_name(Function *function, const char *name) {
    return c_local_name(function->header->arena, name, function->header->prefix, true);
}

static const char *new_local_name(Function *function, const char *wanted) {
    const char *name = local_name(function, wanted);
    while (!set_add(function->names, name))
        name = arena_format(function->header->arena, "%s_", name);
    return name;
}

static void add_length(Function *function, const char *name) {
    text_format(&function->lengths, "    int64_t %s,", name);
    members_add(function->header, &function->length_members,
                (HeaderMember){.name = name, .kind = AMBI_I64});
}

static void add_value(Function *function, const char *name, const ambi_type *type) {
    const ambi_kind kind = ambi_type_kind(type);
    const char *spelt = c_type(function->header, type);
    HeaderMember member = member_of(function->header, name, type);
    if (SCALARS[kind].type) {
        const bool narrow = kind == AMBI_F16 || kind == AMBI_BF16 || kind >= AMBI_F8E4M3;
        member.kind = narrow ? AMBI_F32 : kind;
        text_format(&function->parameters, "    %s %s,\n", narrow ? "float" : spelt, name);
        text_format(&function->args, "%s(%s)", SCALARS[kind].maker, name);
    } else {
        const bool array = kind == AMBI_ARRAY;
        text_format(&function->parameters, array ? "    const %s *%s,\n" : "    %s %s,\n", spelt,
                    name);
        text_format(&function->args, "ambi_value(%s%s, %zu)", array ? "" : "&", name,
                    ambi_type_size(type));
    }
    members_add(function->header, &function->members, member);
}

static bool is_parameter(const ambi_signature *signature, const char *name) {
    for (size_t i = 0; i < ambi_signature_parameter_count(signature); i++)
        if (strcmp(ambi_signature_parameter_name(signature, i), name) == 0)
            return ambi_signature_parameter_mode(signature, i) == AMBI_MODE_VALUE;
    return false;
}

// The caller states a length that is an expression, and Ambi holds it against the expression.
static const char *dimension(Function *function, size_t index, size_t axis) {
    const ambi_signature *signature = function->signature;
    Arena *arena = function->header->arena;
    const char *text = ambi_signature_dimension_text(signature, index, axis);
    const int64_t size = ambi_signature_dimension_size(signature, index, axis);
    const int64_t constant = ambi_signature_dimension_constant(signature, index, axis);
    if (size >= 0)
        return local_name(function, ambi_signature_size_name(signature, (size_t)size));
    if (constant >= 0)
        return arena_format(arena, "%" PRId64, constant);
    if (is_parameter(signature, text))
        return arena_format(arena, "(int64_t)%s", local_name(function, text));
    const char *name = new_local_name(
        function,
        arena_format(arena, "%s_length%zu", ambi_signature_parameter_name(signature, index), axis));
    add_length(function, name);
    text_put_char(&function->lengths, ' ');
    c_comment(&function->lengths, text);
    return name;
}

static const char *memory_arg(Function *function, const char *name, const ambi_type *type,
                              bool read_only) {
    Arena *arena = function->header->arena;
    const ambi_kind kind = ambi_type_kind(type);
    if (SCALARS[kind].type)
        return arena_format(arena, "%s(%s, %s, 0)",
                            function->on_buffers ? "ambi_view"
                            : read_only          ? "ambi_const_array"
                                                 : "ambi_array",
                            SCALARS[kind].kind, name);
    return arena_format(arena,
                        function->on_buffers ? "ambi_struct_view(%zu, %s, 0)"
                        : read_only
                            ? "ambi_read_only(ambi_struct_array(%zu, (void *)(uintptr_t)%s, 0))"
                            : "ambi_struct_array(%zu, %s, 0)",
                        ambi_type_size(type), name);
}

static void add_sized_arg(Function *function, const char *memory, size_t index) {
    const size_t rank = ambi_signature_parameter_rank(function->signature, index);
    text_format(&function->args, "ambi_shaped(%s, %zu, shapes + %zu)", memory, rank,
                function->axes);
    for (size_t axis = 0; axis < rank; axis++, function->axes++)
        text_format(&function->shapes, "%s, ", dimension(function, index, axis));
}

static void add_laid_out_arg(Function *function, const char *memory, const char *view) {
    const char *name =
        new_local_name(function, arena_format(function->header->arena, "%s_layout", view));
    text_format(&function->parameters, "%s %s, ", function->header->layout, name);
    text_format(&function->args,
                "ambi_at(ambi_strided(\n            ambi_shaped(%s, %s.rank, %s.shape),\n"
                "            %s.strides), %s.offset)",
                memory, name, name, name, name);
}

static HeaderMember view_member(Function *function, const char *name, size_t index) {
    if (function->on_buffers)
        return (HeaderMember){.name = name};
    HeaderMember member = member_of(function->header, name,
                                    ambi_signature_parameter_type(function->signature, index));
    member.mode = ambi_signature_parameter_mode(function->signature, index);
    member.is_array |= ambi_signature_parameter_rank(function->signature, index) > 0;
    return member;
}

static void add_view(Function *function, const char *name, size_t index) {
    const ambi_type *type = ambi_signature_parameter_type(function->signature, index);
    const size_t rank = ambi_signature_parameter_rank(function->signature, index);
    const bool read_only =
        ambi_signature_parameter_mode(function->signature, index) == AMBI_MODE_IN;
    if (function->on_buffers)
        text_format(&function->parameters, "    ambi_buffer *%s, ", name);
    else
        text_format(&function->parameters, "    %s%s *%s, ", read_only ? "const " : "",
                    c_type(function->header, type), name);
    members_add(function->header, &function->members, view_member(function, name, index));
    const char *memory = memory_arg(function, name, type, read_only);
    if (function->with_layouts && rank)
        add_laid_out_arg(function, memory, name);
    else
        add_sized_arg(function, memory, index);
    const bool leads =
        ambi_signature_parameter_flags(function->signature, index) & AMBI_LEADING_AXES;
    Text shape = {0};
    for (size_t axis = 0; axis < rank; axis++)
        text_format(&shape, "%s%s%s",
                    axis    ? ", "
                    : leads ? "[..."
                            : "[",
                    ambi_signature_dimension_text(function->signature, index, axis),
                    axis + 1 == rank ? "]" : "");
    c_comment(&function->parameters, rank ? text_string(&shape) : "one value");
    text_free(&shape);
}

static void add_parameters(Function *function) {
    const ambi_signature *signature = function->signature;
    const size_t count = ambi_signature_parameter_count(signature);
    for (size_t i = 0; i < count; i++)
        set_add(function->names, local_name(function, ambi_signature_parameter_name(signature, i)));
    for (size_t i = 0; !function->with_layouts && i < ambi_signature_size_count(signature); i++) {
        const char *name = local_name(function, ambi_signature_size_name(signature, i));
        set_add(function->names, name);
        add_length(function, name);
        text_put_char(&function->lengths, '\n');
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = local_name(function, ambi_signature_parameter_name(signature, i));
        text_put(&function->args, "        ");
        if (ambi_signature_parameter_mode(signature, i) == AMBI_MODE_VALUE)
            add_value(function, name, ambi_signature_parameter_type(signature, i));
        else
            add_view(function, name, i);
        text_put(&function->args, ",\n");
    }
}

static const char *quote(Header *header, const char *spelling) {
    Text text = {0};
    c_string(&text, spelling);
    return arena_take(header->arena, &text);
}

static const char *claim_beside(Header *header, const char *name, const char *suffix) {
    const char *stem = name + strlen(header->prefix) + 1;
    return header_claim(header, arena_format(header->arena, "%s_%s", stem, suffix));
}

static void add_to_fortran(Function *function, const char *name) {
    Header *header = function->header;
    HeaderMembers all = {0};
    members_add(header, &all, (HeaderMember){.name = function->on_buffers ? "entry" : "device"});
    members_add(header, &all, (HeaderMember){.name = function->on_buffers ? "stream" : "program"});
    for (size_t i = 0; i < function->members.count; i++)
        members_add(header, &all, function->members.items[i]);
    for (size_t i = 0; i < function->length_members.count; i++)
        members_add(header, &all, function->length_members.items[i]);
    members_add(header, &all, (HeaderMember){.name = "error", .mode = AMBI_MODE_OUT});
    header_fortran_add_function(header, name, all.items, all.count);
}

// Without `spelling`, the function takes buffers and a prepared entry.
static void put_function(Header *header, const char *name, const char *spelling,
                         const ambi_signature *signature, bool with_layouts) {
    Function function = {.header = header,
                         .signature = signature,
                         .on_buffers = !spelling,
                         .with_layouts = with_layouts,
                         .names = json_object()};
    Text *out = &header->functions;
    const size_t count = ambi_signature_parameter_count(signature);
    add_parameters(&function);
    json_decref(function.names);
    const char *args = arena_take(header->arena, &function.args);
    const char *shapes = arena_take(header->arena, &function.shapes);
    if (!with_layouts)
        add_to_fortran(&function, name);
    header_open_function(header, name,
                         arena_format(header->arena, "\n    %s,\n%s%s    ambi_error **error",
                                      spelling ? "ambi_device *device, ambi_program *program"
                                               : "ambi_entry *entry, ambi_stream *stream",
                                      arena_take(header->arena, &function.parameters),
                                      arena_take(header->arena, &function.lengths)));
    if (strstr(args, " shapes + "))
        text_format(out, "    const int64_t shapes[] = {%s0};\n", shapes);
    if (count)
        text_format(out, "    const ambi_arg args[] = {\n%s    };\n", args);
    if (spelling)
        text_format(out, "    return ambi_call(device, program, %s, ", quote(header, spelling));
    else
        text_put(out, "    return ambi_entry_launch(entry, stream, ");
    text_format(out, "%s, %zu, error);\n}\n\n", count ? "args" : "NULL", count);
}

static void put_preparer(Header *header, const char *name, const char *spelling) {
    static const HeaderMember PARAMETERS[] = {{.name = "device"},
                                              {.name = "program"},
                                              {.name = "entry", .mode = AMBI_MODE_OUT},
                                              {.name = "error", .mode = AMBI_MODE_OUT}};
    header_open_function(header, name,
                         "\n    ambi_device *device, ambi_program *program, ambi_entry **entry,\n"
                         "    ambi_error **error");
    text_format(&header->functions,
                "    return ambi_entry_prepare(device, program, %s, NULL, 0, entry, error);\n}\n\n",
                quote(header, spelling));
    header_fortran_add_function(header, name, PARAMETERS, 4);
}

void header_add_entry(Header *header, const char *name, const char *spelling,
                      const ambi_signature *signature) {
    const char *doc = ambi_declaration_doc(ambi_program_find_entry(header->program, spelling));
    if (doc)
        c_comment(header->has_symbols ? &header->prototypes : &header->functions, doc);
    put_function(header, name, spelling, signature, false);
    put_preparer(header, claim_beside(header, name, "prepare"), spelling);
    put_function(header, claim_beside(header, name, "launch"), NULL, signature, false);
}

static void define_layout(Header *header) {
    header->layout = header_claim(header, "layout");
    text_format(&header->types,
                "typedef struct %s {\n"
                "    size_t rank;\n"
                "    int64_t shape[AMBI_MAX_AXES];\n"
                "    const int64_t *strides; /* in bytes; NULL if it is contiguous */\n"
                "    uint64_t offset;        /* into a buffer, in bytes; 0 for host memory */\n"
                "} %s;\n\n",
                header->layout, header->layout);
}

void header_add_strided(Header *header, const char *name, const char *spelling,
                        const ambi_signature *signature) {
    size_t axes = 0;
    for (size_t i = 0; i < ambi_signature_parameter_count(signature); i++)
        axes += ambi_signature_parameter_rank(signature, i);
    if (!axes)
        return;
    if (!header->layout)
        define_layout(header);
    put_function(header, claim_beside(header, name, "strided"), spelling, signature, true);
    put_function(header, claim_beside(header, name, "launch_strided"), NULL, signature, true);
}
