// Finds the form whose guards hold for a use of an operation; see form.h.
#include "emit/printer.h"

#include <stdlib.h>

static const char *const bug_names[] = {
#define BUG(id, ...) "BUG_" #id,
#include "ir/bugs.def"
#undef BUG
};

static const char *const condition_names[] = {"exact", "natural",   "positive", "near", "shared",
                                              "fast",  "unfusable", "computed", "easy"};

static Condition condition_named(Word word) {
    for (uint32_t i = 0; i < COUNT_OF(condition_names); i++)
        if (is_word(word, condition_names[i]))
            return (Condition)(1U << i);
    return 0;
}

const char *emit_condition_suffix(Printer *printer, unsigned conditions) {
    const char *suffix = "";
    for (uint32_t i = 0; i < COUNT_OF(condition_names); i++)
        if (conditions >> i & 1)
            suffix = session_format(printer->session, "%s_%s", suffix, condition_names[i]);
    return suffix;
}

const Type *emit_scalar_named(Word word) {
    for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++)
        if (is_word(word, type_scalar(kind)->name))
            return type_scalar(kind);
    return NULL;
}

static bool word_holds(Printer *printer, Use use, Word word) {
    const Type *type = use.type;
    const Target *target = printer->target;
    const struct {
        const char *word;
        bool holds;
    } guards[] = {
        {"int", type_is_integer(type)},
        {"signed", type_is_signed_integer(type)},
        {"unsigned", type_is_integer(type) && !type_is_signed_integer(type)},
        {"narrow", is_narrow(type)},
        {"half", is_half(type)},
        {"float", type_is_float(type) && !is_small_float(type)},
        {"32", type_is_scalar(type) && type->size == 4},
        {"64", type_is_scalar(type) && type->size == 8},
        {"ptx", has_ptx(printer)},
        {"cpp", printer->spelling->is_cpp},
        {"native_sum", target_adds_natively(target, type)},
        {"gfx12", target->amd_gfx >= 0x1200},
        {"intel", target->warp_style == WARP_STYLE_INTEL},
        {"exact_division", target->has_exact_division},
        {"extended_atomics", target->has_extended_atomics64},
    };
    for (uint32_t i = 0; i < COUNT_OF(guards); i++)
        if (is_word(word, guards[i].word))
            return guards[i].holds;
    for (VendorBug bug = 0; bug < COUNT_OF(bug_names); bug++)
        if (is_word(word, bug_names[bug]))
            return has_bug(printer, bug);
    if (condition_named(word))
        return use.conditions & condition_named(word);
    if (emit_scalar_named(word))
        return type == emit_scalar_named(word);
    if (strncmp(word.start, "sm", 2) != 0)
        report_bug(printer->session, printer->where, "no guard is called `%.*s`", (int)word.length,
                   word.start);
    return has_ptx(printer) && target->nvidia_sm >= strtoul(word.start + 2, NULL, 10);
}

// The form, if its guards hold.
static FoundForm try_form(Printer *printer, Use use, const OperationForm *form) {
    FoundForm found = {form, 0};
    bool any_holds = false;
    for (const char *at = form->guards; *at; at += *at != '\0') {
        const bool is_negated = *at == '!';
        const Word word = {at + is_negated, strcspn(at + is_negated, "| ")};
        any_holds |= word_holds(printer, use, word) != is_negated;
        found.conditions |= condition_named(word) & use.conditions;
        at = word.start + word.length;
        if (*at != '|' && !any_holds)
            return (FoundForm){0};
        any_holds &= *at == '|';
    }
    return found;
}

static FoundForm search_tables(Printer *printer, Use use) {
    const OperationForm *const tables[] = {keeps_subnormals_in_software(printer) ? software_forms()
                                                                                 : NULL,
                                           target_is_amd(printer->target) ? amd_forms() : NULL,
                                           printer->spelling->forms(), ptx_forms(), common_forms()};
    FoundForm found = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const OperationForm *form = tables[i]; form && form->guards && !found.form; form++)
            if (form->operation == use.operation)
                found = try_form(printer, use, form);
    return found;
}

FoundForm emit_find_form(Printer *printer, Use use) {
    const uint32_t key = use.operation << 24 | use.conditions << 8 | use.type->kind;
    FoundForm *found = map_get(&printer->forms, &key, sizeof key);
    if (!found) {
        found = NEW(printer->session, FoundForm);
        *found = search_tables(printer, use);
        map_put(printer->session, &printer->forms, &key, sizeof key, found);
    }
    return *found;
}
