// Literals, initializers, and the constants that stand at file scope.
#include "emit/printer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MAX_INLINE_BYTES = 64,        // of a constant that is spelt out at each use
    MAX_OPENCL_TABLES = 64 << 10, // the constant memory of a GPU
    VALUES_PER_LINE = 8,
};

static bool is_finite(const Type *type, Bits bits) {
    return isfinite(float_decode(type_float_format(type), bits));
}

// For BUG_VISIBLE_NAN: the optimizer cannot see bits that are read back from memory.
static const char *opaque_reinterpreter(Printer *printer, const Type *type) {
    PrintedHelper helper = {.result = type, .parameters = {type_unsigned(type->size)}, .count = 1};
    if (emit_begin_helper(printer, &helper, "opaque_%s", type->name)) {
        emit_expand(printer, (Use){.type = type}, "volatile $U bits = a; return @FROM_BITS(bits);");
        emit_end_helper(printer, &helper);
    }
    return helper.name;
}

static const char *special_maker(Printer *printer, const Type *type, Bits bits) {
    if (has_bug(printer, BUG_VISIBLE_NAN) && isnan(float_decode(type_float_format(type), bits)))
        return opaque_reinterpreter(printer, type);
    return emit_reinterpreter(printer, type_unsigned(type->size), type);
}

static Precedence put_float(Printer *printer, const Type *type, Bits bits) {
    Text *out = printer->out;
    if (type->kind == TYPE_F64)
        emit_need(printer, NEED_F64);
    if (!is_finite(type, bits)) {
        text_format(out, "%s(0x%" PRIx64 "%s)", special_maker(printer, type, bits), bits,
                    type->size == 8 ? printer->spelling->u64_suffix : "u");
        return PRECEDENCE_POSTFIX;
    }
    const size_t start = out->length;
    float_print(out, type_float_format(type), bits);
    if (!strpbrk(out->data + start, ".e"))
        put(printer, ".0");
    if (type->kind == TYPE_F32)
        put(printer, "f");
    return out->data[start] == '-' ? PRECEDENCE_PREFIX : PRECEDENCE_POSTFIX;
}

static void put_small_float(Printer *printer, const Type *type, Bits bits) {
    text_format(printer->out, "0x%0*x /* ", 2 * (int)type->size, (unsigned)bits);
    float_print(printer->out, type_float_format(type), bits);
    put(printer, " */");
}

static const char *integer_suffix(const Printer *printer, const Type *type, Bits bits,
                                  bool is_loose) {
    const bool fits_int = (int64_t)bits > INT32_MIN && (int64_t)bits <= INT32_MAX;
    switch (type->kind) {
    case TYPE_U32: return "u";
    case TYPE_U64: return printer->spelling->u64_suffix;
    case TYPE_I64: return is_loose && fits_int ? "" : printer->spelling->i64_suffix;
    default: return "";
    }
}

// Large unsigned numbers are mostly masks and hashes.
static Precedence put_integer(Printer *printer, const Type *type, Bits bits, bool is_loose) {
    const char *suffix = integer_suffix(printer, type, bits, is_loose);
    const int64_t value = (int64_t)bits;
    if (!type_is_signed_integer(type)) {
        text_format(printer->out, bits >> 24 ? "0x%" PRIx64 "%s" : "%" PRIu64 "%s", bits, suffix);
        return PRECEDENCE_POSTFIX;
    }
    // C has no literal for the least value, only the negation of one that is too large.
    if (value == (type->size == 8 ? INT64_MIN : INT32_MIN)) {
        text_format(printer->out, "%" PRId64 "%s - 1", value + 1, suffix);
        return PRECEDENCE_SUM;
    }
    text_format(printer->out, "%" PRId64 "%s", value, suffix);
    return value < 0 ? PRECEDENCE_PREFIX : PRECEDENCE_POSTFIX;
}

Precedence emit_scalar(Printer *printer, const Type *type, Bits bits, bool is_loose) {
    if (type->kind == TYPE_BOOL) {
        put(printer, bits ? "true" : "false");
        return PRECEDENCE_POSTFIX;
    }
    if (type->size >= 4)
        return type_is_float(type) ? put_float(printer, type, bits)
                                   : put_integer(printer, type, bits, is_loose);
    if (!is_loose)
        text_format(printer->out, "(%s)", emit_value_type(printer, type));
    if (is_small_float(type))
        put_small_float(printer, type, bits);
    else
        put_integer(printer, type, bits, true);
    return PRECEDENCE_PREFIX;
}

static bool has_double_braces(Printer *printer, const Type *type) {
    return type->kind == TYPE_ARRAY && emit_is_wrapped(printer, type);
}

// `run` counts the scalars on the line, and is NULL where all must stay on one.
static void put_bytes(Printer *printer, const Type *type, const char *bytes, uint32_t *run) {
    if (type_is_scalar(type)) {
        emit_scalar(printer, type, bytes ? bits_load(type, bytes) : 0, true);
        if (run)
            ++*run;
        return;
    }
    if (!bytes) {
        put(printer, printer->spelling->zeros);
        return;
    }
    const bool is_double = has_double_braces(printer, type);
    put(printer, is_double ? "{{" : "{");
    for (uint32_t i = 0; i < type->count; i++) {
        const bool breaks = i > 0 && type->kind != TYPE_VECTOR && run && *run >= VALUES_PER_LINE;
        put(printer, breaks ? ",\n    " : i > 0 ? ", " : "");
        if (breaks)
            *run = 0;
        put_bytes(printer, type_part(type, i), bytes + type_part_offset(type, i), run);
    }
    put(printer, is_double ? "}}" : "}");
}

static bool is_all_finite(const Type *type, const char *bytes) {
    if (type->kind == TYPE_F32 || type->kind == TYPE_F64)
        return is_finite(type, bits_load(type, bytes));
    for (uint32_t i = 0; i < type_part_count(type); i++)
        if (!is_all_finite(type_part(type, i), bytes + type_part_offset(type, i)))
            return false;
    return true;
}

// An infinity or a NaN has no portable constant expression, so such a table is given as its bits.
static void define_table_of_bits(Printer *printer, const Type *type, const char *bytes,
                                 const char *name) {
    const Type *word = type_scalar(TYPE_U32);
    const uint32_t count = (uint32_t)(type->size / word->size);
    text_format(printer->out, "union { %s bits[%u]; ", emit_value_type(printer, word), count);
    emit_declarator(printer, type, "value");
    text_format(printer->out, "; } %s = {{", name);
    for (uint32_t i = 0; i < count; i++) {
        put(printer, i == 0 ? "" : i % VALUES_PER_LINE ? ", " : ",\n    ");
        put_integer(printer, word, bits_load(word, bytes + i * word->size), true);
    }
    put(printer, "}}");
}

// Gives the text that refers to it.
static const char *define_table(Printer *printer, const Type *type, const char *bytes,
                                const char *wanted) {
    const char *name = namer_global(&printer->namer, wanted ? wanted : "table");
    PUSH(printer->session, printer->file_names, name);
    Text *outer = printer->out;
    printer->out = &printer->tables;
    text_format(printer->out, "\n%s", printer->spelling->table);
    if (bytes && !is_all_finite(type, bytes)) {
        define_table_of_bits(printer, type, bytes, name);
        name = session_format(printer->session, "%s.value", name);
    } else {
        uint32_t run = 0;
        emit_declarator(printer, type, name);
        put(printer, " = ");
        put_bytes(printer, type, bytes, &run);
    }
    put(printer, ";\n");
    printer->out = outer;
    printer->table_bytes += type->size;
    if (printer->spelling->has_constant_memory && !printer->target->is_cpu &&
        printer->table_bytes > MAX_OPENCL_TABLES)
        emit_refuse(printer, "more than the 64 KiB of constant arrays that OpenCL is sure to have; "
                             "pass the array as an argument");
    return name;
}

static const char *table_of_bytes(Printer *printer, const Type *type, const char *bytes,
                                  const char *wanted) {
    Text key = {.session = printer->session};
    text_format(&key, "%s %s:", emit_type_key(printer, type), wanted ? wanted : "");
    if (bytes)
        text_append(&key, bytes, type->size);
    const char *name = map_get(&printer->tables_by_content, key.data, key.length);
    if (!name) {
        name = define_table(printer, type, bytes, wanted);
        map_put(printer->session, &printer->tables_by_content, key.data, key.length, (void *)name);
    }
    return name;
}

void emit_table(Printer *printer, const IrExpr *constant) {
    const Type *type = constant->type;
    if (type_is_scalar(type)) {
        char bytes[sizeof(Bits)];
        bits_store(type, bytes, constant->bits);
        put(printer, table_of_bytes(printer, type, bytes, NULL));
        return;
    }
    const void *key[] = {constant->constant, emit_type_key(printer, type)};
    const char *name = map_get(&printer->tables_by_address, (const void *)key, sizeof key);
    if (!name) {
        name = table_of_bytes(printer, type, constant->constant->bytes, constant->constant->name);
        map_put(printer->session, &printer->tables_by_address, (const void *)key, sizeof key,
                (void *)name);
    }
    put(printer, name);
}

void emit_literal_type(Printer *printer, const Type *type) {
    text_format(printer->out, printer->spelling->is_cpp ? "%s" : "(%s)",
                emit_value_type(printer, type));
}

Precedence emit_constant(Printer *printer, const IrExpr *constant) {
    const Type *type = constant->type;
    if (type_is_scalar(type))
        return emit_scalar(printer, type, constant->bits, false);
    if (type->kind == TYPE_POINTER) {
        text_format(printer->out, "(%s)0", emit_value_type(printer, type));
        return PRECEDENCE_PREFIX;
    }
    if (type->size > MAX_INLINE_BYTES && constant->constant->bytes) {
        emit_table(printer, constant);
    } else {
        emit_literal_type(printer, type);
        emit_initializer(printer, type, constant);
    }
    return PRECEDENCE_POSTFIX;
}

static bool is_made_of_parts(const IrExpr *value) {
    return value->kind == IR_CONSTRUCT && value->operand_count == value->type->count;
}

// C++ takes an `int` in braces for a byte only with a cast.
static void put_part(Printer *printer, const IrExpr *part) {
    if (part->type->kind == TYPE_BOOL && part->kind != IR_CONSTANT && printer->spelling->is_cpp) {
        put(printer, "(bool)");
        emit_bound(printer, part, PRECEDENCE_NOT);
    } else {
        emit_initializer(printer, part->type, part);
    }
}

static void put_parts(Printer *printer, const IrExpr *value) {
    const bool is_double = has_double_braces(printer, value->type);
    put(printer, is_double ? "{{" : "{");
    for (uint32_t i = 0; i < value->operand_count; i++) {
        put(printer, i > 0 ? ", " : "");
        put_part(printer, value->operands[i]);
    }
    put(printer, is_double ? "}}" : "}");
}

void emit_initializer(Printer *printer, const Type *type, const IrExpr *value) {
    if (!value && type->kind == TYPE_POINTER)
        put(printer, "0");
    else if (!value)
        put_bytes(printer, type, NULL, NULL);
    else if (value->kind == IR_CONSTANT && type_part_count(type) > 0)
        put_bytes(printer, type, value->constant->bytes, NULL);
    else if (is_made_of_parts(value))
        put_parts(printer, value);
    else
        emit_loose(printer, value);
}
