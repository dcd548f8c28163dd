// Conversions, which round once and saturate on every device, and bit casts.
#include "emit/printer.h"

#include <string.h>

// Prints text in the notation of the operations' forms, with T as `type`.
static void put_form(Printer *printer, const Type *type, const char *text) {
    emit_expand(printer, (Use){.type = type}, text);
}

static bool is_c_float(const Type *type) {
    return type_is_float(type) && !is_small_float(type);
}

static const char *cast_to(Printer *printer, const Type *type) {
    return session_format(printer->session, "(%s)", emit_value_type(printer, type));
}

// ptxas takes the result of `neg.s16` or `abs.s16` to fit 16 bits, so that -(-32768) stays 32768.
// An empty `asm` keeps the arithmetic before it in 32 bits, where those instructions do not arise.
const char *emit_wrapper(Printer *printer) {
    PrintedHelper helper = {
        .result = type_scalar(TYPE_I16), .parameters = {type_scalar(TYPE_I32)}, .count = 1};
    if (emit_begin_helper(printer, &helper, "wrap_i16")) {
        put_form(printer, helper.result, "@ASM(\"\" : \"+r\"(a)); return ($T)a;");
        emit_end_helper(printer, &helper);
    }
    return helper.name;
}

static bool needs_wrapper(const Printer *printer, const Type *from, const Type *to) {
    return to->kind == TYPE_I16 && type_is_integer(from) && from->size >= 2 &&
           has_bug(printer, BUG_I16_ARITHMETIC);
}

static bool widens_badly(const Printer *printer, const Type *from, const Type *to) {
    return from->kind == TYPE_I32 && type_is_integer(to) && to->size == 8 &&
           has_bug(printer, BUG_WIDENED_COUNTER);
}

// A value that may have wrapped has a range that reaches an end of its type.
static bool cannot_have_wrapped(const Printer *printer, const IrExpr *value) {
    if (!(value->facts & FACT_RANGE))
        return !printer->options->no_analysis;
    return value->kind == IR_DEREFERENCE || (value->low > INT32_MIN && value->high < INT32_MAX);
}

// The helper for a conversion that could lose a subnormal, if the device would.
static const char *conversion_in_software(const Printer *printer, const Type *from,
                                          const Type *to) {
    if (!keeps_subnormals_in_software(printer))
        return NULL;
    if (from->kind == TYPE_F32)
        return to->kind == TYPE_F64    ? "widen_in_integers"
               : to->kind == TYPE_BOOL ? "truth_in_integers"
                                       : NULL;
    return from->kind == TYPE_F64 && to->kind == TYPE_F32 ? "narrow_in_integers" : NULL;
}

static bool is_c_cast(const Printer *printer, const Type *from, const Type *to) {
    if (widens_badly(printer, from, to) || conversion_in_software(printer, from, to) ||
        (type_is_float(from) && type_is_float(to) && has_bug(printer, BUG_FLOAT_CVT)))
        return false;
    return !needs_wrapper(printer, from, to) && type_is_scalar(from) && !is_small_float(from) &&
           !is_small_float(to) && !(type_is_float(from) && type_is_integer(to));
}

// The two negations are to ptxas what OP_OPAQUE is for wider floats, and any GPU has them.
static void put_widening(Printer *printer) {
    if (has_ptx(printer))
        put_form(printer, type_scalar(TYPE_F32),
                 "float r; @ASM(\"xor.b16 %0, %0, 0x8000;\" : \"+h\"(a)); "
                 "@ASM(\"cvt.f32.f16 %0, %1;\" : \"=f\"(r) : \"h\"(a)); return -r;");
    else
        put(printer, "return (float)__builtin_bit_cast(_Float16, a);");
}

static Bits greatest(const Type *integer) {
    return UINT64_MAX >> (64 - 8 * integer->size + type_is_signed_integer(integer));
}

static Bits least(const Type *integer) {
    return type_is_signed_integer(integer) ? ~greatest(integer) : 0;
}

// PTX saturates, but gives 0 for a NaN only from an f32 to 32 bits.
static void put_ptx_truncation(Printer *printer, const Type *from, const Type *to) {
    if (is_narrow(to)) {
        text_format(printer->out, "return (%s)min(max(%s(a), %d), %d);",
                    emit_value_type(printer, to),
                    emit_converter(printer, from, type_scalar(TYPE_I32)), (int)(int64_t)least(to),
                    (int)greatest(to));
        return;
    }
    put_form(printer, to, "$T r; @ASM(\"cvt.rzi");
    put_form(printer, to, type_is_signed_integer(to) ? ".s$B" : ".u$B");
    put_form(printer, from, ".$X %0, %1;\" : ");
    put_form(printer, to, "\"=$R\"(r) : ");
    put_form(printer, from, "\"$R\"(@OPAQUE(a))); ");
    put(printer, from->size == 4 && to->size == 4 ? "return r;" : "return a == a ? r : 0;");
}

// sm_89 got the instructions with CUDA 12.1, and the source of OpenCL cannot ask for the version.
static bool converts_f8(const Printer *printer) {
    const uint32_t first = printer->spelling->toolkit_version ? 89 : 90;
    return has_ptx(printer) && printer->target->nvidia_sm >= first;
}

// NULL unless it is a conversion for which converts_f8 has an instruction.
static const char *f8_in_ambi(const Type *from, const Type *to) {
    if (from->kind == TYPE_F8E4M3 && to->kind == TYPE_F32)
        return "widen_f8e4m3";
    return from->kind == TYPE_F32 && type_is_f8(to) ? "narrow_to_f8" : NULL;
}

static const char *f8_fallback(Printer *printer, const Type *from, const Type *to) {
    PrintedHelper helper = {.result = to, .parameters = {from}, .count = 1};
    const HelperRequest request = {.name = f8_in_ambi(from, to), .types = {from, to}};
    emit_need(printer, NEED_LENIENCE); // it goes unused with a later toolkit
    if (emit_begin_helper(printer, &helper, "%s_from_%s_in_integers", to->name, from->name))
        emit_end_ambi_helper(printer, &helper, &request, OP_COUNT);
    return helper.name;
}

// The instructions work on pairs. The registers of 32 bits are for BUG_HALF_BYTES.
static void put_ptx_f8(Printer *printer, const Type *from, const Type *to) {
    const bool may_lack_it = printer->target->nvidia_sm == 89;
    if (may_lack_it)
        text_format(printer->out, "#if %s < 1201\nreturn %s(a); #else\n",
                    printer->spelling->toolkit_version, f8_fallback(printer, from, to));
    if (type_is_f8(to))
        put_form(printer, to,
                 session_format(
                     printer->session,
                     "int r; @ASM(\"{ .reg .b16 p; cvt.rn.satfinite.%sx2.f32 p, 0f00000000, %%1; "
                     "cvt.u32.u16 %%0, p; }\" : \"=r\"(r) : \"f\"(@OPAQUE<f32>(a))); return ($T)r;",
                     to->name + strlen("f8")));
    else
        put_form(
            printer, type_scalar(TYPE_U16),
            "float r; @ASM(\"{ .reg .b32 p; .reg .b16 l, h; cvt.rn.f16x2.e4m3x2 p, %1; "
            "mov.b32 {l, h}, p; cvt.f32.f16 %0, l; }\" : \"=f\"(r) : \"h\"(($T)a)); return r;");
    put(printer, may_lack_it ? " #endif\n" : "");
}

// The helper of stdlib/builtin/helper_conversions.ambi that does it; NULL if the target has a way.
static const char *conversion_in_ambi(const Printer *printer, const Type *from, const Type *to) {
    const Target *target = printer->target;
    const bool is_ptx = has_ptx(printer);
    if (conversion_in_software(printer, from, to))
        return conversion_in_software(printer, from, to);
    if (from->kind == TYPE_BF16 && to->kind == TYPE_F32)
        return "widen_bf16";
    if (from->kind == TYPE_F16 && to->kind == TYPE_F32)
        return is_ptx || target_is_amd(target) ? NULL : "widen_f16";
    if (from->kind == TYPE_F32 && to->kind == TYPE_BF16)
        return is_ptx && target->nvidia_sm >= 80 ? NULL : "narrow_to_bf16";
    if (from->kind == TYPE_F32 && to->kind == TYPE_F16)
        return is_ptx || target_is_amd(target) ? NULL : "narrow_to_f16";
    if (from->kind == TYPE_F8E5M2 && to->kind == TYPE_F32)
        return "widen_f8e5m2";
    if (f8_in_ambi(from, to))
        return converts_f8(printer) ? NULL : f8_in_ambi(from, to);
    if (from->kind == TYPE_F64 && is_small_float(to))
        return "narrow_from_f64";
    if (type_is_integer(from) && from->size >= 4 && to->kind == TYPE_BF16)
        return "half_from_integer";
    return is_c_float(from) && type_is_integer(to) && !is_ptx ? "saturating_cast" : NULL;
}

static void put_conversion(Printer *printer, const Type *from, const Type *to) {
    const Type *f32 = type_scalar(TYPE_F32);
    // NVIDIA's OpenCL may pack another i16 into the register that still holds half of the source.
    if (needs_wrapper(printer, from, to) && from->size == 8)
        put_form(
            printer, to,
            "int r; @ASM(\"bfe.s32 %0, %1, 0, 16;\" : \"=r\"(r) : \"r\"((int)a)); return ($T)r;");
    else if (needs_wrapper(printer, from, to))
        text_format(printer->out, "return %s((int)a);", emit_wrapper(printer));
    else if (widens_badly(printer, from, to))
        put_form(printer, to,
                 "$T r; @ASM(\"cvt.s64.s32 %0, %1;\" : \"=l\"(r) : \"r\"(a)); return r;");
    else if (f8_in_ambi(from, to))
        put_ptx_f8(printer, from, to);
    else if (is_half(from) && to == f32)
        put_widening(printer);
    // Unhidden, an operation on f32 would be merged with the rounding, into one that is not exact.
    else if (from == f32 && is_half(to) && target_is_amd(printer->target))
        put_form(printer, to, "return __builtin_bit_cast($T, (_Float16)@OPAQUE<f32>(a));");
    // ptxas still makes one instruction of two of these, and they are free of BUG_FLOAT_CVT.
    else if (from == f32 && is_half(to) && printer->target->nvidia_sm >= 80)
        put_form(printer, to,
                 "$T r; @ASM(\"{ .reg .b16 l, h; .reg .b32 p; cvt.rn.$Xx2.f32 p, 0f00000000, %1; "
                 "mov.b32 {l, h}, p; mov.b16 %0, l; }\" : \"=h\"(r) : \"f\"(a)); return r;");
    else if (from == f32 && is_half(to))
        put_form(
            printer, to,
            "$T r; @ASM(\"{ .reg .b16 h; cvt.rn.$X.f32 h, %1; mov.b16 %0, h; }\" : \"=h\"(r) : "
            "\"f\"(@OPAQUE<f32>(a))); return r;"); // see BUG_HALF_BYTES
    else if (is_small_float(from) || is_small_float(to))
        text_format(printer->out, "return %s(%s(a));", emit_converter(printer, f32, to),
                    emit_converter(printer, from, f32));
    else if (type_is_float(to))
        text_format(printer->out, "return %s%s(a);", cast_to(printer, to),
                    emit_use_helper(printer, (Use){.operation = OP_OPAQUE, .type = from}));
    else
        put_ptx_truncation(printer, from, to);
}

const char *emit_converter(Printer *printer, const Type *from, const Type *to) {
    if (from->kind == TYPE_VECTOR)
        return emit_vector_converter(printer, from, to);
    if (from == to || is_c_cast(printer, from, to))
        return cast_to(printer, to);
    PrintedHelper helper = {.result = to, .parameters = {from}, .count = 1};
    if (!emit_begin_helper(printer, &helper, "%s_from_%s", to->name, from->name))
        return helper.name;
    const HelperRequest request = {.name = conversion_in_ambi(printer, from, to),
                                   .types = {from, to}};
    if (request.name) {
        emit_end_ambi_helper(printer, &helper, &request, OP_COUNT);
    } else {
        put_conversion(printer, from, to);
        emit_end_helper(printer, &helper);
    }
    return helper.name;
}

// One of these is cast to `int`, which loses nothing, so another cast can take that one's place.
static bool is_hardware_id(const IrExpr *expr) {
    return expr->kind == IR_OPERATION &&
           (expr->operation == OP_LOCAL_ID || expr->operation == OP_GROUP_ID ||
            expr->operation == OP_GROUP_COUNT);
}

static void drop_cast(Text *out, size_t start) {
    const size_t length = strcspn(out->data + start, ")") + 1;
    out->length -= length;
    memmove(out->data + start, out->data + start + length, out->length - start + 1);
}

static Precedence put_cast(Printer *printer, const IrExpr *expr) {
    put(printer, "(");
    put(printer, emit_value_type(printer, expr->type));
    put(printer, ")");
    const size_t start = printer->out->length;
    emit_bound(printer, expr->operands[0], PRECEDENCE_NOT);
    if (is_hardware_id(expr->operands[0]))
        drop_cast(printer->out, start);
    return PRECEDENCE_PREFIX;
}

static Precedence put_applied(Printer *printer, const char *function, const IrExpr *operand) {
    put(printer, function);
    put(printer, "(");
    emit_expr(printer, operand);
    put(printer, ")");
    return *function == '(' ? PRECEDENCE_PREFIX : PRECEDENCE_POSTFIX;
}

Precedence emit_convert(Printer *printer, const IrExpr *expr) {
    const IrExpr *operand = expr->operands[0];
    const Type *from = type_lane(operand->type);
    const Type *to = type_lane(expr->type);
    // A helper converts a float only once it knows that it is in range.
    const bool is_in_range = printer->function.is_helper && is_c_float(from) && type_is_integer(to);
    if (expr->type->kind == TYPE_POINTER || is_in_range ||
        is_c_cast(printer, operand->type, expr->type) ||
        (widens_badly(printer, operand->type, expr->type) && cannot_have_wrapped(printer, operand)))
        return put_cast(printer, expr);
    return put_applied(printer, emit_converter(printer, operand->type, expr->type), operand);
}

static const char *float_reinterpreter(Printer *printer, const Type *from, const Type *to) {
    if (to->kind == TYPE_F64)
        emit_need(printer, NEED_F64);
    return printer->spelling->reinterpreter(from, to);
}

// Whether any scalar in it has a kind from `first` to `last`.
static bool holds_kinds(const Type *type, TypeKind first, TypeKind last) {
    while (type->kind == TYPE_ARRAY || type->kind == TYPE_VECTOR)
        type = type->element;
    for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++)
        if (holds_kinds(type->fields[i].type, first, last))
            return true;
    return type->kind >= first && type->kind <= last;
}

static bool holds_bool(const Type *type) {
    return holds_kinds(type, TYPE_BOOL, TYPE_BOOL);
}

static bool may_extend_to_float(const Printer *printer, const Type *from, const Type *to) {
    return has_bug(printer, BUG_EXTENDED_FLOAT) && holds_kinds(from, TYPE_I8, TYPE_U64) &&
           holds_kinds(to, TYPE_F16, TYPE_F32);
}

// Any byte but 0 is a true bool, whose bits are 1. `at` is the offset of a `type` in `as.bytes`.
static void put_plain_bools(Printer *printer, const Type *type, const char *at, uint32_t depth) {
    Session *session = printer->session;
    if (!holds_bool(type))
        return;
    if (type->kind == TYPE_BOOL) {
        text_format(printer->out, "as.bytes[%s] = as.bytes[%s] != 0; ", at, at);
    } else if (type->kind == TYPE_STRUCT) {
        for (uint32_t i = 0; i < type->count; i++)
            put_plain_bools(
                printer, type->fields[i].type,
                session_format(session, "%s + %u", at, (uint32_t)type->fields[i].offset), depth);
    } else {
        text_format(printer->out, "for (int i%u = 0; i%u < %u; i%u++) { ", depth, depth,
                    type->count, depth);
        put_plain_bools(
            printer, type->element,
            session_format(session, "%s + i%u * %u", at, depth, (uint32_t)type->element->size),
            depth + 1);
        put(printer, "} ");
    }
}

static void put_reinterpretation(Printer *printer, const Type *from, const Type *to) {
    const uint32_t hidden =
        may_extend_to_float(printer, from, to) ? (uint32_t)(to->size + 3) / 4 : 0;
    text_format(printer->out, "union { %s from; %s to; ", emit_memory_type(printer, from),
                emit_memory_type(printer, to));
    if (holds_bool(from) || holds_bool(to))
        text_format(printer->out, "unsigned char bytes[%u]; ", (uint32_t)to->size);
    if (hidden)
        text_format(printer->out,
                    "float words[%u]; } as; as.words[%u] = 0; as.from = a; "
                    "for (int i = 0; i < %u; i++) { as.words[i] = %s(as.words[i]); } ",
                    hidden, hidden - 1, hidden,
                    emit_use_helper(printer, (Use){OP_OPAQUE, 0, type_scalar(TYPE_F32)}));
    else
        put(printer, "} as; as.from = a; ");
    put_plain_bools(printer, from, "0", 0);
    put_plain_bools(printer, to, "0", 0);
    put(printer, "return as.to;");
}

const char *emit_reinterpreter(Printer *printer, const Type *from, const Type *to) {
    if (needs_wrapper(printer, from, to))
        return emit_wrapper(printer);
    const char *own = !type_is_scalar(from) || !type_is_scalar(to) ? NULL
                      : is_c_float(from) != is_c_float(to) ? float_reinterpreter(printer, from, to)
                                                           : cast_to(printer, to);
    if (own)
        return own;
    PrintedHelper helper = {.result = to, .parameters = {from}, .count = 1};
    if (emit_begin_helper(printer, &helper, "bits_of_%s_as_%s", emit_type_key(printer, from),
                          emit_type_key(printer, to))) {
        put_reinterpretation(printer, from, to);
        emit_end_helper(printer, &helper);
    }
    return helper.name;
}

Precedence emit_bitcast(Printer *printer, const IrExpr *expr) {
    const IrExpr *operand = expr->operands[0];
    if (expr->type->kind == TYPE_POINTER || operand->type->kind == TYPE_POINTER)
        return put_cast(printer, expr);
    // The library makes no float of a sign extension.
    const Source *source = expr->span.source;
    const bool is_hidden = type_is_scalar(operand->type) && type_is_scalar(expr->type) &&
                           may_extend_to_float(printer, operand->type, expr->type) &&
                           !(source && source->is_library);
    if (is_hidden)
        text_format(printer->out, "%s(", emit_use_helper(printer, (Use){OP_OPAQUE, 0, expr->type}));
    const Precedence precedence =
        put_applied(printer, emit_reinterpreter(printer, operand->type, expr->type), operand);
    put(printer, is_hidden ? ")" : "");
    return is_hidden ? PRECEDENCE_POSTFIX : precedence;
}
