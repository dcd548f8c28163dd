// `print` on a device: a kernel writes the values' bits, and the host makes the text.
#include "lower/lowerer.h"

#include <stdlib.h>

enum { RECORD_HEAD_WORDS = 2 }; // the tag and the site

// Each scalar takes one word, or two, the low one first.
static uint64_t words_for(const Type *type) {
    if (type_is_scalar(type))
        return type->size == 8 ? 2 : 1;
    if (type->kind != TYPE_STRUCT)
        return type->count * words_for(type->element);
    uint64_t words = 0;
    for (uint32_t i = 0; i < type->count; i++)
        words += words_for(type_part(type, i));
    return words;
}

static uint64_t record_words(const PrintSite *site) {
    uint64_t words = RECORD_HEAD_WORDS;
    for (uint32_t i = 0; i < site->value_count; i++)
        words += words_for(site->types[i]);
    return words;
}

typedef struct {
    Builder *b;
    IrExpr *buffer;
    IrVar *cursor;
} Writer;

static IrExpr *header_word(const Writer *writer, int position) {
    return make_deref(writer->b, make_copy(writer->b, writer->buffer),
                      make_int(writer->b, I32_TYPE, position));
}

static void write_word(const Writer *writer, IrExpr *word) {
    Builder *b = writer->b;
    add_assignment(b, make_deref(b, make_copy(b, writer->buffer), make_ref(b, writer->cursor)),
                   make_cast(b, U32_TYPE, word));
    add_assignment(b, make_ref(b, writer->cursor), make_plus(b, make_ref(b, writer->cursor), 1));
}

static void write_scalar(const Writer *writer, IrExpr *value) {
    Builder *b = writer->b;
    if (type_is_float(value->type))
        value = make_node(b, IR_BITCAST, type_unsigned(value->type->size), value, NULL);
    write_word(writer, make_copy(b, value));
    if (value->type->size == 8)
        write_word(writer, make_exact(b, OP_SHIFT_RIGHT, value, make_int(b, value->type, 32)));
}

static void write_value(const Writer *writer, IrExpr *value) {
    Builder *b = writer->b;
    const Type *type = value->type;
    if (type_is_scalar(type)) {
        write_scalar(writer, value);
    } else if (type->kind == TYPE_STRUCT) {
        for (uint32_t i = 0; i < type->count; i++)
            write_value(writer, make_field(b, make_copy(b, value), i));
    } else {
        IrVar *part = make_variable(b, VAR_INDEX, "part", I32_TYPE);
        const IrChain outer = begin_chain(b);
        write_value(writer, make_index(b, value, make_ref(b, part)));
        add_for(b, part, make_zero(b, I32_TYPE), make_int(b, I32_TYPE, type->count), NULL,
                end_chain(b, outer));
    }
}

static IrExpr *create_buffer(Lowerer *kernel, const void *key) {
    (void)key;
    const Type *words = type_pointer(kernel->b.session, U32_TYPE, SPACE_DEVICE, false);
    return make_ref(&kernel->b, add_passed(kernel->unit, "print_buffer", words,
                                           (KernelArgument){ARGUMENT_PRINT, 0}));
}

static IrExpr *has_room(const Writer *writer, uint64_t words) {
    Builder *b = writer->b;
    IrExpr *end = make_plus(b, make_cast(b, I64_TYPE, make_ref(b, writer->cursor)), (int64_t)words);
    return make_binary(b, OP_LESS_EQUAL, end,
                       make_cast(b, I64_TYPE, header_word(writer, PRINT_CAPACITY)));
}

// A full buffer is not added to, so that its count of words cannot wrap.
static void reserve_words(Writer *writer, uint64_t words) {
    Builder *b = writer->b;
    writer->cursor =
        add_var(b, "cursor", U32_TYPE,
                make_operation(b, OP_ATOMIC_LOAD, U32_TYPE, header_word(writer, PRINT_USED), NULL));
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, writer->cursor),
                   make_operation(b, OP_ATOMIC_ADD, U32_TYPE, header_word(writer, PRINT_USED),
                                  make_int(b, U32_TYPE, (int64_t)words)));
    add_if(b, has_room(writer, 1), end_chain(b, outer), NULL);
    add_assignment(b, make_ref(b, writer->cursor),
                   make_plus(b, make_ref(b, writer->cursor), PRINT_HEADER_WORDS));
}

// The head is written even if the values do not fit, so that the host sees where the buffer ends.
static void write_record(Lowerer *l, const PrintSite *site, IrExpr *const *values) {
    Builder *b = &l->b;
    LoweredKernel *result = l->unit->result;
    Writer writer = {b, lower_ambient(l, &result->print_sites, "print_buffer", create_buffer),
                     NULL};
    const uint64_t words = record_words(site);
    reserve_words(&writer, words);
    IrVar *fits = add_let(b, "fits", has_room(&writer, words));
    IrExpr *head_fits = has_room(&writer, RECORD_HEAD_WORDS);
    IrChain outer = begin_chain(b);
    write_word(&writer, lower_tag(l));
    write_word(&writer, make_int(b, U32_TYPE, result->print_sites.count));
    add_if(b, head_fits, end_chain(b, outer), NULL);
    outer = begin_chain(b);
    for (uint32_t i = 0; i < site->value_count; i++)
        write_value(&writer, values[i]);
    IrStmt *written = end_chain(b, outer);
    IrStmt *lost = ir_new_stmt(b->session, IR_EVALUATE, b->span);
    lost->value = make_operation(b, OP_ATOMIC_ADD, U32_TYPE, header_word(&writer, PRINT_LOST),
                                 make_int(b, U32_TYPE, 1));
    add_if(b, make_ref(b, fits), written, lost);
    PUSH(b->session, result->print_sites, *site);
}

void lower_print(Lowerer *l, const IrStmt *stmt) {
    Builder *b = &l->b;
    const IrPrint *print = stmt->print;
    const PrintSite site = {print->pieces, print->formats,
                            NEW_ARRAY(b->session, const Type *, print->value_count),
                            print->value_count};
    IrExpr **values = NEW_ARRAY(b->session, IrExpr *, print->value_count);
    for (uint32_t i = 0; i < print->value_count; i++) {
        site.types[i] = print->values[i]->type;
        values[i] = make_frozen(b, "printed", lower_value(l, print->values[i]));
    }
    write_record(l, &site, values);
}

static const uint32_t *read_value(const Type *type, const uint32_t *words, char *memory) {
    if (type_is_scalar(type)) {
        bits_store(type, memory, type->size == 8 ? words[0] | (Bits)words[1] << 32 : words[0]);
        return words + words_for(type);
    }
    for (uint32_t i = 0; i < type->count; i++)
        words = read_value(type_part(type, i), words, memory + type_part_offset(type, i));
    return words;
}

uint32_t lowered_print(Text *out, const LoweredKernel *kernel, const uint32_t *record,
                       uint32_t available) {
    if (available < RECORD_HEAD_WORDS || record[1] >= kernel->print_sites.count)
        return 0;
    const PrintSite *site = &kernel->print_sites.items[record[1]];
    const uint64_t words = record_words(site);
    if (words > available)
        return 0;
    // With its padding, no scalar takes more than 8 bytes of a value.
    const void **values = malloc(site->value_count * sizeof(void *) + words * sizeof(Bits));
    if (!values) {
        out->failed = true;
        return (uint32_t)words;
    }
    char *memory = (char *)(values + site->value_count);
    record += RECORD_HEAD_WORDS;
    for (uint32_t i = 0; i < site->value_count; i++) {
        values[i] = memory;
        record = read_value(site->types[i], record, memory);
        memory += site->types[i]->size;
    }
    print_describe(out, site, values);
    free((void *)values);
    return (uint32_t)words;
}
