// Instances of functions and kernels: each is checked once, when it is first needed.
#include "analysis/effects.h"
#include "analysis/uniformity.h"
#include "check/checker.h"
#include "reduce/reduce.h"
#include "schedule/axis_order.h"

#include <inttypes.h>

enum { SHARED_ALIGNMENT = 16, STEPS_PER_NODE = 8 };

bool check_is_entry(Checker *checker, const Global *global) {
    const AstDecl *decl = global->decl;
    const Module *main = checker->program->main;
    return (decl->kind == AST_DECL_KERNEL || decl->kind == AST_DECL_HOST_FN) &&
           global->home == &checker->modules[main->index] && (decl->is_public || !main->is_library);
}

static FunctionKind kind_of(const AstDecl *decl) {
    if (decl->kind == AST_DECL_KERNEL)
        return decl->threads.count ? FUNCTION_GROUP_KERNEL : FUNCTION_MAP_KERNEL;
    return decl->kind == AST_DECL_FN ? FUNCTION_PLAIN : FUNCTION_HOST;
}

// 0 unless all its dimensions are constants. It saturates well below 2^64, so that sums are safe.
static uint64_t constant_bytes(const IrVar *shared) {
    uint64_t bytes = shared->type->element->size;
    for (uint32_t d = 0; d < shared->type->count; d++) {
        if (!is_constant(shared->dims[d]))
            return 0;
        if (__builtin_mul_overflow(bytes, shared->dims[d]->bits, &bytes) || bytes > UINT32_MAX)
            bytes = UINT32_MAX;
    }
    return round_up(bytes, SHARED_ALIGNMENT);
}

static void count_node(IrExpr *expr, void *count) {
    (void)expr;
    ++*(uint64_t *)count;
}

// Each kernel has all that it calls walked again, however many kernels share that.
static void spend_on_callees(Checker *checker, const IrFunctionList *functions, Span where) {
    uint64_t nodes = 0;
    for (uint32_t i = 0; i < functions->count; i++)
        ir_walk_function(functions->items[i], &(IrWalk){.expr = count_node, .context = &nodes});
    check_spend(checker, nodes * STEPS_PER_NODE, where);
}

static void check_shared_bytes(Checker *checker, IrFunction *kernel, IrFunctionList functions) {
    Map counted = {0};
    uint64_t total = 0;
    for (uint32_t i = 0; i < functions.count; i++) {
        for (uint32_t j = 0; j < functions.items[i]->shared.count; j++) {
            IrVar *shared = functions.items[i]->shared.items[j];
            if (!map_get_address(&counted, shared->shared_key))
                total += constant_bytes(shared);
            map_put_address(checker->session, &counted, shared->shared_key, shared);
        }
    }
    if (total > checker->target.shared_bytes)
        check_error(checker, kernel->span,
                    "`%s` needs %" PRIu64 " bytes of shared memory, but `SHARED_BYTES` is %u",
                    kernel->name, total, checker->target.shared_bytes);
}

static void check_group(Checker *checker, Instance *instance) {
    IrFunction *kernel = &instance->function;
    const Target target = checker->has_target ? checker->target : target_sim(1);
    if (kernel->effects & EFFECT_IN_GROUP) {
        const IrFunctionList functions = ir_reachable(checker->session, kernel);
        spend_on_callees(checker, &functions, kernel->span);
        if (checker->has_target)
            check_shared_bytes(checker, kernel, functions);
    }
    const uint32_t errors_before = checker->session->diagnostics.error_count;
    uniformity_check(checker->session, kernel, &target);
    checker->context->is_incomplete |= checker->session->diagnostics.error_count != errors_before;
}

static void check_map(Checker *checker, IrFunction *kernel) {
    const uint32_t errors_before = checker->session->diagnostics.error_count;
    reductions_find(checker->session, kernel,
                    !checker->has_target && !kernel->span.source->is_library);
    checker->context->is_incomplete |= checker->session->diagnostics.error_count != errors_before;
    if (!kernel->is_tiled)
        axis_order_choose(checker->session, kernel);
}

static void check_written_body(Checker *checker, const AstDecl *decl) {
    IrFunction *function = current_function(checker);
    const bool reaches_end = check_block(checker, decl->body, &function->body);
    if (reaches_end && decl->type) {
        Span end = decl->body->span;
        end.start = end.end - 1;
        check_error(checker, end,
                    "`%s` can reach its end without returning a value; every path needs a `return`",
                    function->name);
    }
}

static void check_body(Checker *checker, const InstanceKey *key) {
    const AstDecl *decl = key->global->decl;
    Instance *instance = checker->context->instance;
    IrFunction *function = &instance->function;
    TileRequest tiles = check_tile_hints(checker, decl);
    check_gradient_attributes(checker, key);
    if (decl->primal)
        check_derived_body(checker, key);
    else
        check_written_body(checker, decl);
    if (checker->context->is_incomplete)
        return;
    function->effects = effects_of_chain(function->body);
    ir_verify(checker->session, function, false);
    if (key->is_as_written)
        return;
    if (function->kind == FUNCTION_GROUP_KERNEL)
        check_group(checker, instance);
    if (function->kind == FUNCTION_MAP_KERNEL)
        check_map(checker, function);
    if (function->is_tiled && !checker->context->is_incomplete)
        check_schedule_tiles(checker, &tiles);
}

static void enter_function(Checker *checker, Context *context, Instance *instance,
                           const InstanceKey *key) {
    const AstDecl *decl = key->global->decl;
    const FunctionKind kind = kind_of(decl);
    check_enter(checker, context, key->global->home, key->site);
    context->instance = instance;
    context->on_host = key->on_host || kind == FUNCTION_HOST;
    context->guesses_caller = key->guesses_caller && kind == FUNCTION_PLAIN;
    check_attributes(checker, decl);
    check_bind_generics(checker, decl, key->arguments);
    instance->group_size = kind == FUNCTION_PLAIN ? key->group_size : 0;
    instance->function = (IrFunction){.kind = kind,
                                      .name = decl->name.text,
                                      .spelling = context->title ? context->title : decl->name.text,
                                      .span = decl->name.span,
                                      .is_fast = context->math == MATH_FAST,
                                      .is_tiled = decl->is_tiled,
                                      .is_made = key->global->home->is_prelude};
}

// After an error, what looks unused is more likely misspelt.
static void close_function(Checker *checker, uint32_t errors_before) {
    check_close_scope(checker, checker->context->scope_start);
    for (uint32_t i = 0; i < checker->context->unused.count &&
                         checker->session->diagnostics.error_count == errors_before;
         i++)
        check_warn_unused(checker, checker->context->unused.items[i].name,
                          checker->context->unused.items[i].role);
}

Instance *check_sketch(Checker *checker, const InstanceKey *key, bool with_body) {
    const uint32_t errors_before = checker->session->diagnostics.error_count;
    Instance *instance = NEW(checker->session, Instance);
    Context context;
    enter_function(checker, &context, instance, key);
    context.is_incomplete = true;
    check_nest(checker, key->global->decl);
    check_signature(checker, key);
    if (with_body) {
        check_body(checker, key);
        close_function(checker, errors_before);
    }
    check_finish(checker, &instance->progress);
    return instance;
}

static void build_instance(Checker *checker, Instance *instance, const InstanceKey *key) {
    const uint32_t errors_before = checker->session->diagnostics.error_count;
    *instance = (Instance){.progress = instance->progress, .identity = instance->identity};
    Context context;
    enter_function(checker, &context, instance, key);
    check_count_instantiation(checker, key->global->decl);
    check_signature(checker, key);
    check_body(checker, key);
    check_ptx(checker, key);
    close_function(checker, errors_before);
    check_finish(checker, &instance->progress);
}

static Instance *instance_for(Checker *checker, const Text *key, const void *identity) {
    Instance *instance = map_get(&checker->instances, key->data, key->length);
    if (!instance) {
        instance = NEW(checker->session, Instance);
        instance->identity = identity ? identity : instance;
        map_put(checker->session, &checker->instances, key->data, key->length, instance);
    }
    return instance;
}

// Most functions do not use the size of their group, so it joins the key only for those that do.
static Instance *find_instance(Checker *checker, const InstanceKey *key) {
    const AstDecl *decl = key->global->decl;
    Text bytes = check_key(checker, key->global, key->arguments, decl->generics.count);
    const size_t identity_length = bytes.length;
    const void *identity = map_get(&checker->identities, bytes.data, identity_length);
    text_put_char(&bytes, (char)(decl->kind == AST_DECL_FN ? key->on_host : key->is_as_written));
    for (uint32_t i = 0; i < decl->parameters.count; i++)
        text_put_char(&bytes, (char)(key->spaces ? key->spaces[i] : SPACE_DEVICE));
    Instance *instance = instance_for(checker, &bytes, identity);
    if (!identity)
        map_put(checker->session, &checker->identities, bytes.data, identity_length, instance);
    if (decl->kind != AST_DECL_FN || !instance->needs.group_size ||
        instance->group_size == key->group_size)
        return instance;
    text_append(&bytes, (const char *)&key->group_size, sizeof key->group_size);
    return instance_for(checker, &bytes, instance->identity);
}

Instance *check_instance(Checker *checker, const InstanceKey *key) {
    Instance *instance = find_instance(checker, key);
    if (instance->is_provisional && instance->progress.is_finished && !key->guesses_caller)
        instance->progress.request = 0;
    if (check_must_start(checker, &instance->progress))
        build_instance(checker, instance, key);
    if (instance->progress.is_finished)
        return instance;
    check_error(checker, key->site, "`%s` calls itself, but recursion is not allowed",
                key->global->decl->name.text);
    return NULL;
}
