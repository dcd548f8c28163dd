// The limits on what a request may ask of the checker.
//
// Copies, instances and constants multiply each other, so all draw on one budget of steps. Memory
// is most of it, and is read off the arena. What takes time but no memory is counted where source
// text is read again. No clock is used, so a program is accepted everywhere or nowhere.
#include "check/checker.h"

enum {
    MOST_STEPS = 2000000000,
    FEWEST_STEPS = MOST_STEPS / 64,
    STEPS_PER_BYTE_HELD = 5,
    // More than reading any text once takes, so that length alone is never refused.
    STEPS_PER_BYTE_WRITTEN = 1000,
};

void check_open_budget(Checker *checker) {
    Budget *budget = &checker->budget;
    budget->shared_steps = MOST_STEPS;
    for (uint32_t i = 0; i < checker->program->modules.count; i++) {
        const Module *module = checker->program->modules.items[i];
        for (uint32_t j = 0; !module->is_library && j < module->files.count; j++)
            budget->own_steps +=
                (uint64_t)module->files.items[j]->source->length * STEPS_PER_BYTE_WRITTEN;
    }
}

static _Noreturn void refuse(Checker *checker, Span where) {
    Budget *budget = &checker->budget;
    Diagnostic *error =
        check_error(checker, where,
                    "checking the program passes the limit of 2 billion steps, here; copies by "
                    "`const for`, instantiations and constants all count");
    if (budget->shared_steps < MOST_STEPS)
        report_note(checker->session, error, (Span){0},
                    "launches of this entry that passed the limit before have used part of it");
    // A prepared entry keeps the memory of what it refused, and may be asked again and again.
    if (budget->shared_steps > FEWEST_STEPS)
        budget->shared_steps /= 2;
    session_stop(checker->session);
}

void check_spend(Checker *checker, uint64_t steps, Span where) {
    Budget *budget = &checker->budget;
    const size_t bytes = checker->session->total_bytes;
    budget->steps += steps + (uint64_t)(bytes - budget->bytes_counted) * STEPS_PER_BYTE_HELD;
    budget->bytes_counted = bytes;
    if (budget->steps > budget->shared_steps + budget->own_steps)
        refuse(checker, where);
}

void *check_allocate_constant(Checker *checker, const Type *type, Span where) {
    // It is paid for first, since one constant may be larger than the whole budget.
    check_spend(checker, type->size * STEPS_PER_BYTE_HELD, where);
    void *bytes = session_allocate(checker->session, 1, type->size);
    checker->budget.bytes_counted = checker->session->total_bytes;
    return bytes;
}

void check_nest(Checker *checker, const AstDecl *decl) {
    if (checker->context->home->is_prelude || checker->context->depth++ <= MAX_CALL_DEPTH)
        return;
    check_error(checker, checker->context->site, "%s are nested past the limit of %d, at `%s`",
                decl->kind == AST_DECL_STRUCT ? "generic structs" : "calls", MAX_CALL_DEPTH,
                decl->name.text);
    session_stop(checker->session);
}

void check_count_instantiation(Checker *checker, const AstDecl *decl) {
    const Span site = checker->context->site;
    check_nest(checker, decl);
    check_spend(checker, decl->span.end - decl->span.start, site.source ? site : decl->name.span);
    if (decl->generics.count == 0 || ++checker->budget.instantiations <= MAX_INSTANTIATIONS)
        return;
    check_error(checker, site, "the program is past the limit of %d instantiations",
                MAX_INSTANTIATIONS);
    session_stop(checker->session);
}
