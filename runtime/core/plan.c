// An entry or test, checked for one device, with the kernels that have been built for it.
#include "core/plan.h"

#include "api/for_runtime.h"
#include "core/build.h"
#include "core/choice.h"
#include "core/scratch.h"
#include "core/tuning.h"

#include <string.h>

static void destroy_plan(Counted *self) {
    Plan *plan = (Plan *)self;
    while (plan->builds) {
        Build *next = plan->builds->next;
        build_free(plan->builds);
        plan->builds = next;
    }
    choice_release_all(plan);
    session_free(&plan->session);
    ambi_tuning_release(plan->tuning);
    api_program_drop(plan->program);
    pthread_mutex_destroy(&plan->lock);
    free(plan);
}

static const char *copy_string(Session *session, const char *string) {
    return string ? session_string(session, string, strlen(string)) : NULL;
}

static void copy_request(Session *session, PlanRequest *request) {
    EntryRequest *entry = &request->entry;
    ArgumentHint *hints = session_copy(session, entry->hints, entry->hint_count * sizeof *hints);
    for (uint32_t i = 0; i < entry->hint_count; i++)
        hints[i].dims = session_copy(session, hints[i].dims, hints[i].rank * sizeof(int64_t));
    TunedValue *tuned = session_copy(session, entry->tuned, entry->tuned_count * sizeof *tuned);
    for (uint32_t i = 0; i < entry->tuned_count; i++)
        tuned[i].name = copy_string(session, tuned[i].name);
    entry->hints = hints;
    entry->tuned = tuned;
    entry->spelling = copy_string(session, entry->spelling);
    request->untuned = copy_string(session, request->untuned);
}

static Kernel *kernel_of(Plan *plan, IrFunction *function) {
    Session *session = &plan->session;
    Kernel *kernel = map_get_address(&plan->kernels, function);
    if (kernel)
        return kernel;
    kernel = NEW(session, Kernel);
    kernel->function = function;
    kernel->signature = eval_compile_signature(session, function);
    kernel->survey = reduction_survey(session, function, &plan->device->info.description.target,
                                      api_program_options(plan->program));
    kernel->overwrites = NEW_ARRAY(session, bool, function->parameters.count);
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        kernel->overwrites[i] =
            parameter->mode >= MODE_OUT && effects_overwrite(function, parameter);
    }
    map_put_address(session, &plan->kernels, function, kernel);
    return kernel;
}

static void note_mention(IrExpr *expr, void *mentioned) {
    if (expr->kind == IR_VARIABLE)
        ((bool *)mentioned)[expr->var->id] = true;
}

// By the id of each variable. Shared arrays are declared in the body, but sized by the launch.
static const bool *signature_mentions(Session *session, const IrFunction *kernel) {
    bool *mentioned = NEW_ARRAY(session, bool, kernel->variable_count);
    const IrWalk walk = {.expr = note_mention, .context = mentioned};
    IrFunction signature = *kernel;
    signature.body = NULL;
    ir_walk_function(&signature, &walk);
    for (uint32_t i = 0; i < kernel->shared.count; i++)
        for (uint32_t axis = 0; axis < kernel->shared.items[i]->type->count; axis++)
            ir_walk_expr(kernel->shared.items[i]->dims[axis], &walk);
    return mentioned;
}

static void list_parameters(Plan *plan) {
    const IrFunction *function = plan->function;
    const uint32_t count = function->parameters.count;
    const bool *mentioned = plan->kernel ? signature_mentions(&plan->session, function) : NULL;
    plan->parameters = NEW_ARRAY(&plan->session, Parameter, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const IrVar *var = function->parameters.items[i];
        const bool is_view = var->mode != MODE_VALUE;
        plan->parameters[i] = (Parameter){
            .name = var->name,
            .span = var->span,
            .mode = var->mode,
            .rank = is_view ? var->type->count : 0,
            .element = is_view ? var->type->element : var->type,
            .has_leading_axes = var->has_leading_axes,
            .is_overwritten = plan->kernel && plan->kernel->overwrites[i],
            .is_in_signature = mentioned && mentioned[var->id],
        };
    }
    plan->parameters[count] = (Parameter){
        .name = "result", .span = function->span, .mode = MODE_OUT, .element = function->result};
    plan->parameter_count = count + (function->result->kind != TYPE_VOID);
}

// A step that is given NULL stops, even if the checker has reported that mistake before.
static IrFunction *checked(Session *session, IrFunction *function, Span where) {
    if (function)
        return function;
    if (!session->diagnostics.listed_errors)
        report_error(session, where, "this kernel has an error, which an earlier call reported");
    session_stop(session);
}

static IrFunction *check_requested(Plan *plan, const EntryRequest *request) {
    Session *session = &plan->session;
    IrFunction *function = check_entry(plan->checker, request);
    if (!function && plan->request.is_from_tuning && session->diagnostics.first)
        report_note(
            session, session->diagnostics.first, (Span){0},
            "`%s` is right with its defaults, but the device's tuning gives it other values",
            plan->request.untuned);
    return checked(session, function, (Span){0});
}

// A parameter that the spelling gave, or an argument decided, is not there to be tuned.
static IrFunction *check_with_axes(Plan *plan) {
    Session *session = &plan->session;
    EntryRequest request = plan->request.entry;
    const ambi_declaration *declaration = ambi_program_find_entry(plan->program, request.spelling);
    const size_t generic_count = ambi_declaration_generic_count(declaration);
    request.is_open = NEW_ARRAY(session, bool, generic_count);
    IrFunction *function = check_requested(plan, &request);
    const TuneAxisList axes = check_tune_axes(plan->checker, function->name);
    for (uint32_t i = 0; i < axes.count; i++)
        for (size_t at = 0; at < generic_count; at++)
            if (request.is_open[at] &&
                strcmp(ambi_declaration_generic_name(declaration, at), axes.items[i].name) == 0)
                PUSH(session, plan->tune_axes, axes.items[i]);
    return function;
}

static IrFunction *check_tuned(Plan *plan) {
    PlanRequest *request = &plan->request;
    IrFunction *function = check_with_axes(plan);
    if (request->untuned)
        return function;
    request->untuned = function->spelling;
    return choice_gather(plan, function) ? check_requested(plan, &request->entry) : function;
}

static void prepare(Session *session, void *context) {
    Plan *plan = context;
    copy_request(session, &plan->request);
    plan->checker =
        checker_create(session, api_program_syntax(plan->program),
                       &plan->device->info.description.target, api_program_options(plan->program));
    plan->function =
        plan->request.entry.spelling
            ? check_tuned(plan)
            : checked(session, check_test(plan->checker, (uint32_t)plan->request.test), (Span){0});
    if (plan->function->kind != FUNCTION_HOST)
        plan->kernel = kernel_of(plan, plan->function);
    plan->code = plan->kernel ? plan->kernel->signature : eval_compile(session, plan->function);
    plan->signature = api_signature(session, plan->function);
    list_parameters(plan);
}

static ambi_status run_step(Plan *plan, SessionStep *step, void *context, ambi_error **error) {
    if (session_run_deep(&plan->session, step, context)) {
        plan->session.diagnostics = (Diagnostics){0}; // warnings are for `ambi check`
        return AMBI_OK;
    }
    if (plan->session.out_of_memory)
        plan->checker = NULL;
    return api_fail_session(error, AMBI_ERROR_COMPILE, &plan->session);
}

ambi_status plan_create(ambi_device *device, const ambi_program *program,
                        const PlanRequest *request, Plan **plan, ambi_error **error) {
    Plan *made = counted_create(sizeof *made, destroy_plan);
    if (!made)
        return api_fail_memory(error);
    made->device = device;
    made->program = api_program_hold(program);
    made->request = *request;
    made->builds_end = &made->builds;
    pthread_mutex_init(&made->lock, NULL);
    made->tuning = tuning_of(device);
    const ambi_status status = run_step(made, prepare, made, error);
    if (status == AMBI_OK)
        *plan = made;
    else
        counted_release(made);
    return status;
}

typedef struct {
    Plan *plan;
    const IrStmt *stmt;
    Bits *key; // the statement's address, and then the specializers
    size_t key_bytes;
    Kernel *kernel;
} Site;

static void resolve_site(Session *session, void *context) {
    Site *site = context;
    const IrLaunch *launch = site->stmt->launch;
    IrFunction *function = launch->kernel;
    if (!function)
        function = checked(session, check_specialize(site->plan->checker, launch, site->key + 1),
                           site->stmt->span);
    site->kernel = kernel_of(site->plan, function);
    map_put(session, &site->plan->sites, site->key, site->key_bytes, site->kernel);
}

static ambi_status find_site(Site *site, ambi_error **error) {
    Plan *plan = site->plan;
    ambi_status status = AMBI_OK;
    pthread_mutex_lock(&plan->lock);
    site->kernel = map_get(&plan->sites, site->key, site->key_bytes);
    if (!site->kernel)
        status = plan->checker ? run_step(plan, resolve_site, site, error) : api_fail_memory(error);
    pthread_mutex_unlock(&plan->lock);
    return status;
}

ambi_status plan_kernel_at(Plan *plan, const IrStmt *launch, const Bits *specializers,
                           Kernel **kernel, ambi_error **error) {
    const uint32_t count = launch->launch->specializer_count;
    Scratch scratch;
    scratch_open(&scratch);
    Site site = {.plan = plan, .stmt = launch, .key_bytes = (1 + count) * sizeof(Bits)};
    if (!(site.key = scratch_take(&scratch, site.key_bytes)))
        return api_fail_memory(error);
    site.key[0] = (uintptr_t)launch;
    for (uint32_t i = 0; i < count; i++)
        site.key[1 + i] = specializers[i];
    const ambi_status status = find_site(&site, error);
    scratch_close(&scratch);
    *kernel = site.kernel;
    return status;
}

typedef struct {
    Plan *plan;
    const Kernel *parent;
    _Atomic(Kernel *) *list;
    KernelMaker *maker;
    const void *key;
    size_t key_bytes;
} Derivation;

static Kernel *find_derived(const Derivation *wanted) {
    Kernel *kernel = atomic_load_explicit(wanted->list, memory_order_acquire);
    while (kernel && (kernel->maker != wanted->maker ||
                      memcmp(kernel->key, wanted->key, wanted->key_bytes) != 0))
        kernel = kernel->next;
    return kernel;
}

static void derive(Session *session, void *context) {
    const Derivation *wanted = context;
    IrFunction *function = wanted->maker(session, wanted->parent, wanted->key);
    Kernel *kernel = kernel_of(wanted->plan, checked(session, function, (Span){0}));
    kernel->maker = wanted->maker;
    kernel->key = session_copy(session, wanted->key, wanted->key_bytes);
    kernel->next = atomic_load(wanted->list);
    atomic_store_explicit(wanted->list, kernel, memory_order_release);
}

ambi_status plan_derive(Plan *plan, Kernel *parent, KernelMaker *maker, const void *key,
                        size_t key_bytes, Kernel **kernel, ambi_error **error) {
    Derivation wanted = {plan,  parent, parent ? &parent->derived : &plan->derived,
                         maker, key,    key_bytes};
    if ((*kernel = find_derived(&wanted)))
        return AMBI_OK;
    pthread_mutex_lock(&plan->lock);
    const ambi_status status =
        find_derived(&wanted) ? AMBI_OK : run_step(plan, derive, &wanted, error);
    pthread_mutex_unlock(&plan->lock);
    *kernel = find_derived(&wanted);
    return status;
}

static IrFunction *given_function(Session *session, const Kernel *parent, const void *function) {
    (void)session, (void)parent;
    return *(IrFunction *const *)function;
}

ambi_status plan_adopt(Plan *plan, Kernel *parent, IrFunction *function, Kernel **kernel,
                       ambi_error **error) {
    return plan_derive(plan, parent, given_function, (const void *)&function, sizeof(IrFunction *),
                       kernel, error);
}
