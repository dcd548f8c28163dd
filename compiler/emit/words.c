// Moves a value of any type as machine words: to and from memory, and between lanes.
#include "emit/printer.h"

enum { WIDEST_WORD_LOG = 4, MAX_SPELT_WORDS = 16 };

// A short run is spelt out, so that the words are in registers whatever the optimiser unrolls.
static void put_each_word(Printer *printer, uint32_t count, const char *before, const char *between,
                          const char *after) {
    if (count > MAX_SPELT_WORDS) {
        text_format(printer->out, "for (int i = 0; i < %u; i++) { %s[i]%s[i]%s; } ", count, before,
                    between, after);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        text_format(printer->out, "%s[%u]%s[%u]%s; ", before, i, between, i, after);
}

static void put_union(Printer *printer, const Type *type, const char *word, uint32_t count) {
    text_format(printer->out, "union { %s value; %s words[%u]; } as; ",
                emit_memory_type(printer, type), word, count);
}

static void define_block_access(Printer *printer, PrintedHelper *helper, const Type *array,
                                uint32_t log) {
    const char *word = printer->spelling->words[log];
    const uint32_t count = (uint32_t)(array->size >> log);
    const bool is_load = helper->count == 1;
    const char *pointer = session_format(printer->session, "%s%s%s *",
                                         printer->spelling->spaces[helper->parameters[0]->space],
                                         is_load ? "const " : "", word);
    emit_need(printer, NEED_WORDS);
    put_union(printer, array, word, count);
    text_format(printer->out, "%smemory = (%s)a; ", pointer, pointer);
    if (is_load) {
        put_each_word(printer, count, "as.words", " = memory", "");
        put(printer, "return as.value;");
    } else {
        put(printer, "as.value = b; ");
        put_each_word(printer, count, "memory", " = as.words", "");
    }
    emit_end_helper(printer, helper);
}

static void define_block_copy(Printer *printer, PrintedHelper *helper, const Type *array) {
    emit_need(printer, NEED_WORDS);
    if (helper->count == 1)
        text_format(printer->out, "%s r; memcpy(&r, a, sizeof r); return r;",
                    emit_value_type(printer, array));
    else
        put(printer, "memcpy(a, &b, sizeof b);");
    emit_end_helper(printer, helper);
}

Precedence emit_block_access(Printer *printer, const IrExpr *expr) {
    const bool is_load = expr->operation == OP_LOAD_BLOCK;
    const Type *array = is_load ? expr->type : expr->operands[1]->type;
    const Type *pointer = expr->operands[0]->type;
    uint32_t log = WIDEST_WORD_LOG;
    while ((expr->number | array->size) % (1U << log) != 0)
        log--;
    PrintedHelper helper = {.result = expr->type, .count = expr->operand_count};
    if (emit_begin_helper(printer, &helper, "%s%u%s_%s", is_load ? "load" : "store", 1U << log,
                          emit_space_key(printer, pointer->space), emit_type_key(printer, array))) {
        helper.parameters[0] =
            type_pointer(printer->session, pointer->element, pointer->space, is_load);
        helper.parameters[1] = array;
        if (printer->spelling->words[log])
            define_block_access(printer, &helper, array, log);
        else
            define_block_copy(printer, &helper, array);
    }
    emit_call(printer, helper.name, expr->operands, expr->operand_count);
    return PRECEDENCE_POSTFIX;
}

void emit_each_word(Printer *printer, const Type *type, const char *exchange) {
    const uint32_t count = (uint32_t)((type->size + 3) / 4);
    put_union(printer, type, emit_value_type(printer, type_scalar(TYPE_U32)), count);
    if (type->size % 4 != 0)
        text_format(printer->out, "as.words[%u] = 0; ", count - 1);
    put(printer, "as.value = a; ");
    put_each_word(printer, count, "as.words",
                  session_format(printer->session, " = %s(as.words", exchange), ", b)");
    put(printer, "return as.value;");
}

const char *emit_wordwise_exchange(Printer *printer, Use use) {
    const Type *word = type_scalar(TYPE_U32);
    if (use.type == word)
        report_bug(printer->session, printer->where, "this target has no warp operations");
    use.conditions &= WHEN_NEAR;
    PrintedHelper helper = {
        .result = use.type, .parameters = {use.type, type_scalar(TYPE_I32)}, .count = 2};
    if (emit_begin_use_helper(printer, &helper, use, "")) {
        emit_each_word(printer, use.type,
                       emit_use_helper(printer, (Use){use.operation, use.conditions, word}));
        emit_end_helper(printer, &helper);
    }
    return helper.name;
}
