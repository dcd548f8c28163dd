// Notes what a kernel's schedule is, for `ambi check --remarks`.
#include "schedule/scheduler.h"

#include <stdarg.h>

void remark(Scheduler *s, Span span, const char *format, ...) {
    Text text = {.session = s->unit->session};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    if (map_get_string(&s->remarked, text_string(&text)))
        return;
    map_put_string(s->unit->scratch, &s->remarked, text_string(&text), s);
    PUSH(s->unit->session, s->result.remarks, ((Remark){span, text_string(&text)}));
}

// As one factor of a matrix product is: along its loop, and along just one of two axes.
static bool is_factor(const Access *access, uint32_t axis, uint32_t other) {
    bool in_loop = false, along = false, across = false;
    for (uint32_t d = 0; d <= access->row_rank; d++) {
        in_loop |= access->subscripts[d].loop_stride != 0;
        along |= subscript_follows(&access->subscripts[d], axis);
        across |= subscript_follows(&access->subscripts[d], other);
    }
    return in_loop && along && !across && type_is_float(access->element->type);
}

void remark_on_accesses(Scheduler *s) {
    const Accesses *accesses = unit_accesses(s->unit);
    const IrAxisList *axes = &s->unit->kernel->axes;
    const uint32_t last = axes->count - 1;
    const IrStmt *factor_loops[2] = {0};
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (access->view && access_is_uncoalesced(access, last))
            remark(s, access->element->span,
                   "uncoalesced: neighbouring threads touch different rows of `%s`",
                   access->view->name);
        for (uint32_t side = 0; last > 0 && side < 2; side++)
            if (is_factor(access, last - side, last - 1 + side))
                factor_loops[side] = access->loop;
        if (factor_loops[0] && factor_loops[0] == factor_loops[1])
            remark(s, factor_loops[0]->span,
                   "no tensor cores: they would change this loop's order of arithmetic; "
                   "`std.gemm` uses them for `f16` and `bf16`");
    }
}
