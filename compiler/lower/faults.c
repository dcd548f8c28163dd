// How a thread notes its first fault in registers, and reports it once when it ends.
#include "lower/lowerer.h"

// A thread's state. 32-bit checks have numbers of their own, so that each costs few instructions;
// the vendor's compiler drops whichever set stays zero.
enum { STATE_SITE, STATE_TRIPS, STATE_INDEX, STATE_LENGTH, STATE_NUMBERS, STATE_FIELDS };
enum { RECORD_SITE, RECORD_TAG, RECORD_NUMBERS, RECORD_FIELDS };

// Leaving a loop at once could make its results differ between threads that later meet. So after
// a fault, such a thread goes on for as many trips as any ordinary loop of that kind takes.
enum { TRIPS_AFTER_FAULT = 1 << 16 };

// On a CPU, a group ends at its first fault.
static bool threads_meet(const Lowering *unit) {
    return !unit->is_serial &&
           (unit->kernel->source->effects & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP));
}

static void make_fault_types(Lowering *unit) {
    if (unit->fault_type)
        return;
    Session *session = unit->session;
    const Type *numbers = type_array(session, I64_TYPE, FAULT_NUMBERS);
    const Field state[] = {{"site", U32_TYPE, 0},
                           {"trips", U32_TYPE, 0},
                           {"index", I32_TYPE, 0},
                           {"length", I32_TYPE, 0},
                           {"numbers", numbers, 0}};
    const Field record[] = {{"site", U32_TYPE, 0}, {"tag", U32_TYPE, 0}, {"numbers", numbers, 0}};
    unit->fault_type =
        type_struct(session, "Fault", session_copy(session, state, sizeof state), STATE_FIELDS);
    unit->record_type = type_struct(session, "FaultRecord",
                                    session_copy(session, record, sizeof record), RECORD_FIELDS);
}

static const Type *state_pointer(Lowering *unit) {
    make_fault_types(unit);
    return type_pointer(unit->session, unit->fault_type, SPACE_PRIVATE, false);
}

static const Type *record_pointer(Lowering *unit) {
    make_fault_types(unit);
    return type_pointer(unit->session, unit->record_type, SPACE_DEVICE, false);
}

static IrExpr *create_state(Lowerer *kernel, const void *key) {
    (void)key;
    Builder *b = &kernel->b;
    const Type *pointer = state_pointer(kernel->unit);
    return make_node(b, IR_ADDRESS, pointer,
                     make_ref(b, add_var(b, "fault", pointer->element, NULL)), NULL);
}

static IrExpr *create_record(Lowerer *kernel, const void *key) {
    (void)key;
    Lowering *unit = kernel->unit;
    return make_ref(&kernel->b, add_passed(unit, "fault_record", record_pointer(unit),
                                           (KernelArgument){ARGUMENT_FAULT, 0}));
}

static IrExpr *reach_state(Lowerer *l) {
    return lower_ambient(l, (const void *)&l->unit->fault_type, "fault", create_state);
}

IrVar *fault_state(Lowerer *kernel) {
    return reach_state(kernel)->operands[0]->var;
}

static IrExpr *reach_record(Lowerer *l) {
    return lower_ambient(l, (const void *)&l->unit->record_type, "fault_record", create_record);
}

static IrExpr *field_at(Builder *b, IrVar *pointer, uint32_t field) {
    return make_field(b, make_deref(b, make_ref(b, pointer), NULL), field);
}

static IrExpr *number_at(Builder *b, IrVar *pointer, uint32_t field, int64_t position) {
    return make_index(b, field_at(b, pointer, field), make_int(b, I32_TYPE, position));
}

static IrExpr *is_clear(Builder *b, IrExpr *site) {
    return make_binary(b, OP_EQUAL, site, make_zero(b, U32_TYPE));
}

// What a check writes to the thread's state if it is the first to fail.
typedef struct {
    IrExpr *places[1 + FAULT_NUMBERS];
    IrVar *values[1 + FAULT_NUMBERS];
    uint32_t count;
} Note;

static IrVar *add_noted(Builder *b, Note *note, const char *name, IrExpr *place) {
    note->places[note->count] = place;
    return note->values[note->count++] = add_parameter(b, name, place->type);
}

// A GPU does best with no branch, so that the accesses around a check can be issued together. A CPU
// predicts one for nothing.
static void finish_check(const Lowering *unit, Builder *b, IrVar *fault, IrVar *holds,
                         const Note *note) {
    const bool branches = unit->target->is_cpu;
    IrExpr *fails = make_not(b, make_ref(b, holds));
    IrExpr *is_first = is_clear(b, field_at(b, fault, STATE_SITE));
    if (!branches)
        is_first = make_frozen(b, "is_first", make_both(b, fails, is_first));
    const IrChain outer = begin_chain(b);
    for (uint32_t i = 0; i < note->count; i++)
        add_assignment(b, note->places[i],
                       make_choice(b, branches ? NULL : make_copy(b, is_first),
                                   make_ref(b, note->values[i]), make_copy(b, note->places[i])));
    if (branches)
        add_if(b, is_first, end_chain(b, (IrChain){0}), NULL);
    add_if(b, branches ? fails : NULL, end_chain(b, outer), NULL);
    b->out.last->is_rare = branches;
    add_stmt(b, IR_RETURN, make_ref(b, holds));
}

static void write_in_range(const Lowering *unit, Builder *b, IrVar *fault, bool is_short) {
    static const char *const names[] = {"index", "length"};
    Note note = {0};
    add_noted(b, &note, "site", field_at(b, fault, STATE_SITE));
    IrExpr *sides[2];
    for (uint32_t i = 0; i < 2; i++) {
        IrExpr *place =
            is_short ? field_at(b, fault, STATE_INDEX + i) : number_at(b, fault, STATE_NUMBERS, i);
        sides[i] = make_cast(b, type_unsigned(place->type->size),
                             make_ref(b, add_noted(b, &note, names[i], place)));
    }
    finish_check(unit, b, fault, add_let(b, "holds", make_binary(b, OP_LESS, sides[0], sides[1])),
                 &note);
}

static void write_check(const Lowering *unit, Builder *b, IrVar *fault, uint32_t number_count) {
    static const char *const names[FAULT_NUMBERS] = {"first", "second", "third"};
    Note note = {0};
    add_noted(b, &note, "site", field_at(b, fault, STATE_SITE));
    IrVar *holds = add_parameter(b, "holds", BOOL_TYPE);
    for (uint32_t i = 0; i < number_count; i++)
        add_noted(b, &note, names[i], number_at(b, fault, STATE_NUMBERS, i));
    finish_check(unit, b, fault, holds, &note);
}

static void write_gives_up(Builder *b, IrVar *fault) {
    IrExpr *has_faulted = make_not(b, is_clear(b, field_at(b, fault, STATE_SITE)));
    add_assignment(b, field_at(b, fault, STATE_TRIPS),
                   make_binary(b, OP_ADD, field_at(b, fault, STATE_TRIPS),
                               make_cast(b, U32_TYPE, has_faulted)));
    add_stmt(b, IR_RETURN,
             make_binary(b, OP_GREATER, field_at(b, fault, STATE_TRIPS),
                         make_int(b, U32_TYPE, TRIPS_AFTER_FAULT)));
}

// Looking before the exchange keeps a launch in which every thread faults quick.
static void write_report(Lowering *unit, Builder *b, IrVar *fault) {
    IrVar *record = add_parameter(b, "record", record_pointer(unit));
    IrVar *tag = add_parameter(b, "tag", U32_TYPE);
    add_exit_if(b, is_clear(b, field_at(b, fault, STATE_SITE)), IR_RETURN);
    IrVar *seen = add_let(
        b, "seen",
        make_operation(b, OP_ATOMIC_LOAD, U32_TYPE, field_at(b, record, RECORD_SITE), NULL));
    add_exit_if(b, make_not(b, is_clear(b, make_ref(b, seen))), IR_RETURN);
    IrVar *before = add_let(b, "before",
                            ir_operation(b->session, OP_ATOMIC_CAS, U32_TYPE, b->span,
                                         field_at(b, record, RECORD_SITE), make_zero(b, U32_TYPE),
                                         field_at(b, fault, STATE_SITE)));
    add_exit_if(b, make_not(b, is_clear(b, make_ref(b, before))), IR_RETURN);
    add_assignment(b, field_at(b, record, RECORD_TAG), make_ref(b, tag));
    for (uint32_t i = 0; i < FAULT_NUMBERS; i++) {
        IrExpr *number = number_at(b, fault, STATE_NUMBERS, i);
        if (i < 2)
            number = make_exact(b, OP_ADD, number, field_at(b, fault, STATE_INDEX + i));
        add_assignment(b, number_at(b, record, RECORD_NUMBERS, i), number);
    }
}

static IrFunction *helper_function(Lowering *unit, Helper helper) {
    static const char *const names[HELPER_COUNT] = {"in_range",   "in_range_64", "check",
                                                    "check_with", "gives_up",    "report_fault"};
    if (unit->helpers[helper])
        return unit->helpers[helper];
    IrFunction *function = NEW(unit->session, IrFunction);
    *function = (IrFunction){.name = names[helper],
                             .spelling = names[helper],
                             .result = helper == HELPER_REPORT ? VOID_TYPE : BOOL_TYPE,
                             .is_made = true};
    Builder b = {.session = unit->session, .function = function};
    IrVar *fault = add_parameter(&b, "fault", state_pointer(unit));
    switch (helper) {
    case HELPER_IN_RANGE: write_in_range(unit, &b, fault, true); break;
    case HELPER_IN_RANGE_64: write_in_range(unit, &b, fault, false); break;
    case HELPER_CHECK: write_check(unit, &b, fault, 0); break;
    case HELPER_CHECK_WITH: write_check(unit, &b, fault, FAULT_NUMBERS); break;
    case HELPER_GIVES_UP: write_gives_up(&b, fault); break;
    default: write_report(unit, &b, fault);
    }
    function->body = b.out.first;
    return unit->helpers[helper] = function;
}

// The copies that unrolling makes of one check share a site.
static IrExpr *site_number(Lowerer *l, FaultSite site) {
    Lowering *unit = l->unit;
    const uintptr_t key[] = {site.kind,       site.is_unsigned, (uintptr_t)site.span.source,
                             site.span.start, site.span.end,    site.subject.start};
    uint32_t *number = map_get(&unit->sites, key, sizeof key);
    if (!number) {
        PUSH(unit->session, unit->result->fault_sites, site);
        number = session_copy(unit->session, &unit->result->fault_sites.count, sizeof *number);
        map_put(unit->scratch, &unit->sites, key, sizeof key, number);
    }
    return make_int(&l->b, U32_TYPE, *number);
}

IrExpr *fault_check_index(Lowerer *l, const IrExpr *access, uint32_t operand, IrExpr *index,
                          IrExpr *length) {
    Builder *b = &l->b;
    const IrExpr *source = access->operands[operand];
    const bool is_short = index->type == I32_TYPE || index->type->size < 4 || fits_i32(source);
    const Type *type = is_short && length->type == I32_TYPE ? I32_TYPE : I64_TYPE;
    const FaultSite site = {FAULT_INDEX, source->span, ir_subject(access, operand), NULL,
                            source->type->kind == TYPE_U64};
    IrExpr *state = reach_state(l);
    IrExpr *const arguments[] = {state, site_number(l, site), make_cast(b, type, index),
                                 make_cast(b, type, length)};
    return make_call(
        b, helper_function(l->unit, type == I32_TYPE ? HELPER_IN_RANGE : HELPER_IN_RANGE_64),
        arguments);
}

IrExpr *fault_check(Lowerer *l, FaultSite site, IrExpr *condition, IrExpr *const *numbers) {
    Builder *b = &l->b;
    if (is_constant(condition, true))
        return condition;
    IrExpr *arguments[3 + FAULT_NUMBERS] = {reach_state(l), site_number(l, site), condition};
    for (uint32_t i = 0; numbers && i < FAULT_NUMBERS; i++)
        arguments[3 + i] = numbers[i] ? make_cast(b, I64_TYPE, numbers[i]) : make_zero(b, I64_TYPE);
    return make_call(b, helper_function(l->unit, numbers ? HELPER_CHECK_WITH : HELPER_CHECK),
                     arguments);
}

static IrExpr *state_field(Lowerer *l, uint32_t field) {
    return make_field(&l->b, make_deref(&l->b, reach_state(l), NULL), field);
}

static IrExpr *has_faulted(Lowerer *l) {
    return make_not(&l->b, is_clear(&l->b, state_field(l, STATE_SITE)));
}

IrExpr *fault_gives_up(Lowerer *l) {
    if (!threads_meet(l->unit))
        return has_faulted(l);
    IrExpr *state = reach_state(l);
    return make_call(&l->b, helper_function(l->unit, HELPER_GIVES_UP), &state);
}

IrExpr *fault_skips(Lowerer *l, IrExpr *trips) {
    Builder *b = &l->b;
    if (!threads_meet(l->unit))
        return has_faulted(l);
    return make_and(b, has_faulted(l),
                    make_binary(b, OP_GREATER, trips, make_int(b, trips->type, TRIPS_AFTER_FAULT)));
}

static IrExpr *load_reported_site(Lowerer *l) {
    Builder *b = &l->b;
    IrExpr *site = make_field(b, make_deref(b, reach_record(l), NULL), RECORD_SITE);
    return make_ref(b, add_let(b, "seen", make_operation(b, OP_ATOMIC_LOAD, U32_TYPE, site, NULL)));
}

IrExpr *fault_seen_elsewhere(Lowerer *l) {
    return make_not(&l->b, is_clear(&l->b, load_reported_site(l)));
}

// A CPU would take minutes over the trips that a million threads make after their faults. So a
// group that starts after a fault was reported gives up its loops at once, in every thread alike.
void add_fault_inheritance(Lowerer *kernel) {
    Builder *b = &kernel->b;
    if (!kernel->unit->target->is_cpu || !kernel->unit->helpers[HELPER_GIVES_UP])
        return;
    IrExpr *scratch = shared_scratch(kernel, U32_TYPE);
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_deref(b, make_copy(b, scratch), NULL), load_reported_site(kernel));
    add_if(b, make_binary(b, OP_EQUAL, flat_thread_index(kernel), make_zero(b, I32_TYPE)),
           end_chain(b, outer), NULL);
    add_barrier(b);
    add_assignment(b, state_field(kernel, STATE_SITE), make_deref(b, scratch, NULL));
    add_assignment(b, state_field(kernel, STATE_TRIPS),
                   make_choice(b, has_faulted(kernel), make_int(b, U32_TYPE, TRIPS_AFTER_FAULT),
                               make_zero(b, U32_TYPE)));
}

// If a loop of two trips, which no compiler can count, is cut short, then others may have been.
static void add_loop_probe(Lowerer *kernel) {
    Builder *b = &kernel->b;
    IrVar *trips = add_var(b, "probe_trips", I32_TYPE, NULL);
    IrExpr *zero = make_binary(b, OP_SHIFT_RIGHT, make_hardware_id(b, OP_GROUP_COUNT, 2),
                               make_int(b, I32_TYPE, 30));
    IrExpr *two = make_frozen(b, "probe_end", make_plus(b, zero, 2));
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, trips), make_plus(b, make_ref(b, trips), 1));
    IrStmt *body = end_chain(b, outer);
    add_stmt(b, IR_WHILE, make_binary(b, OP_LESS, make_ref(b, trips), two))->body = body;
    const FaultSite site = {.kind = FAULT_ASSERTION,
                            .span = kernel->source->span,
                            .reason =
                                "this driver ends a thread's loops after 65,535 trips in all"};
    IrExpr *is_whole = make_binary(b, OP_EQUAL, make_ref(b, trips), make_int(b, I32_TYPE, 2));
    add_stmt(b, IR_EVALUATE, fault_check(kernel, site, is_whole, NULL));
}

void add_fault_report(Lowerer *kernel) {
    if (target_has_bug(kernel->unit->target, BUG_CUT_LOOPS))
        add_loop_probe(kernel);
    else if (!kernel->unit->may_fault)
        return;
    IrExpr *arguments[3] = {reach_state(kernel)};
    arguments[1] = reach_record(kernel);
    arguments[2] = lower_tag(kernel);
    add_stmt(&kernel->b, IR_EVALUATE,
             make_call(&kernel->b, helper_function(kernel->unit, HELPER_REPORT), arguments));
}
