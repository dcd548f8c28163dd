// The Fortran module that declares a header's structs and functions.
#include "cli/header.h"

#include <ctype.h>
#include <string.h>

// Fortran allows 63 characters in a name, and 132 in a line.
enum { LONGEST_STEM = 54, LONGEST_PIECE = 100 };

static const char *const SCALARS[] = {
    [AMBI_BOOL] = "logical(c_bool)",     [AMBI_I8] = "integer(c_int8_t)",
    [AMBI_I16] = "integer(c_int16_t)",   [AMBI_I32] = "integer(c_int32_t)",
    [AMBI_I64] = "integer(c_int64_t)",   [AMBI_U8] = "integer(c_int8_t)",
    [AMBI_U16] = "integer(c_int16_t)",   [AMBI_U32] = "integer(c_int32_t)",
    [AMBI_U64] = "integer(c_int64_t)",   [AMBI_F16] = "integer(c_int16_t)",
    [AMBI_BF16] = "integer(c_int16_t)",  [AMBI_F32] = "real(c_float)",
    [AMBI_F64] = "real(c_double)",       [AMBI_F8E4M3] = "integer(c_int8_t)",
    [AMBI_F8E5M2] = "integer(c_int8_t)",
};

static const char *lower_case(Arena *arena, const char *name) {
    char *copy = arena_format(arena, "%s", name);
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

// Fortran ignores case, and a name starts with a letter. One in `scope` also hides none of the
// module's, nor of iso_c_binding's.
static const char *claim(Header *header, json_t *scope, const char *wanted) {
    Arena *arena = header->arena;
    const bool is_odd = *wanted == '_' || strncmp(lower_case(arena, wanted), "c_", 2) == 0;
    const char *stem = arena_format(arena, "%s%.*s", is_odd ? "u" : "", LONGEST_STEM, wanted);
    const char *name = stem;
    for (size_t n = 2; json_object_get(header->fortran.taken, lower_case(arena, name)) ||
                       !set_add(scope, lower_case(arena, name));
         n++)
        name = arena_format(arena, "%s_%zu", stem, n);
    return name;
}

static const char *type_of(Header *header, const HeaderMember *member) {
    if (member->kind == AMBI_NONE)
        return "type(c_ptr)";
    if (SCALARS[member->kind])
        return SCALARS[member->kind];
    const json_t *name = json_object_get(header->fortran.type_names, member->type_name);
    return arena_format(header->arena, "type(%s)", json_string_value(name));
}

void header_fortran_begin(Header *header) {
    header->fortran.taken = json_object();
    header->fortran.type_names = json_object();
    header->fortran.module = claim(header, header->fortran.taken, header->prefix);
}

// The last index is the fastest in C, and the first in Fortran.
static const char *extents(Header *header, const ambi_type *array) {
    if (ambi_type_kind(array) != AMBI_ARRAY)
        return "";
    const char *inner = extents(header, ambi_type_part(array, 0));
    return arena_format(header->arena, "%s%s%zu", inner, *inner ? ", " : "",
                        ambi_type_part_count(array));
}

void header_fortran_add_type(Header *header, const char *c_name, const ambi_type *type,
                             const HeaderMember *fields) {
    Text *out = &header->fortran.types;
    const char *name = claim(header, header->fortran.taken, c_name);
    json_t *scope = json_object();
    report_set(header->fortran.type_names, c_name, json_string(name));
    text_format(out, "  type, bind(C) :: %s\n", name);
    for (size_t i = 0; i < ambi_type_part_count(type); i++) {
        const char *shape = extents(header, ambi_type_part(type, i));
        text_format(out, "    %s :: %s", type_of(header, &fields[i]),
                    claim(header, scope, fields[i].name));
        text_format(out, "%s%s%s\n", *shape ? "(" : "", shape, *shape ? ")" : "");
    }
    text_put(out, "  end type\n");
    json_decref(scope);
}

static void put_label(Text *out, const char *symbol) {
    text_put(out, "&\n        bind(C, name=\"");
    for (; strlen(symbol) > LONGEST_PIECE; symbol += LONGEST_PIECE)
        text_format(out, "%.*s&\n        &", LONGEST_PIECE, symbol);
    text_format(out, "%s\")\n", symbol);
}

void header_fortran_add_function(Header *header, const char *symbol, const HeaderMember *parameters,
                                 size_t count) {
    Text *out = &header->fortran.interfaces, declarations = {0};
    json_t *scope = json_object();
    text_format(out, "    integer(c_int) function %s(",
                claim(header, header->fortran.taken, symbol));
    for (size_t i = 0; i < count; i++) {
        const HeaderMember *each = &parameters[i];
        const char *name = claim(header, scope, each->name);
        const char *passing = each->mode == AMBI_MODE_VALUE ? "value"
                              : each->mode == AMBI_MODE_IN  ? "intent(in)"
                                                            : "intent(inout)";
        text_format(out, "%s &\n        %s", i ? "," : "", name);
        text_format(&declarations, "      %s, %s ::%s%s%s\n", type_of(header, each), passing,
                    strlen(type_of(header, each)) + strlen(name) > LONGEST_PIECE ? " &\n" : " ",
                    name, each->is_array ? "(*)" : "");
    }
    text_put(out, ") ");
    put_label(out, symbol);
    text_format(out, "      import\n%s    end function\n",
                arena_take(header->arena, &declarations));
    json_decref(scope);
}

void header_fortran_end(Header *header, Text *out) {
    text_format(out,
                "! Made by `ambi build`. Do not edit.\n"
                "module %s\n  use, intrinsic :: iso_c_binding\n  implicit none\n"
                "%s  interface\n%s  end interface\nend module\n",
                header->fortran.module, arena_take(header->arena, &header->fortran.types),
                arena_take(header->arena, &header->fortran.interfaces));
    json_decref(header->fortran.taken);
    json_decref(header->fortran.type_names);
}
