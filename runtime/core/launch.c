// Launches a kernel whose arguments are bound. Once the kernel is built, nothing here allocates.
#include "core/launch.h"

#include "core/build.h"
#include "core/overlap.h"
#include "core/reduction.h"
#include "core/repeat.h"
#include "core/strided.h"
#include "core/tensor_maps.h"
#include "core/transfer.h"
#include "core/use.h"

#include <string.h>

static SizedView view_at(const Launch *launch, uint32_t index) {
    return sized_view(&launch->arguments[index].view,
                      launch->kernel->function->parameters.items[index]->type);
}

static bool is_strided(const Launch *launch, uint32_t index) {
    const Type *type = launch->kernel->function->parameters.items[index]->type;
    return type->kind == TYPE_VIEW &&
           view_first_contiguous(&launch->arguments[index].view, type->count, type->element->size);
}

static Extent extent_of(const Launch *launch, uint32_t index) {
    const Type *type = launch->kernel->function->parameters.items[index]->type;
    const EvalView *view = &launch->arguments[index].view;
    if (type->kind != TYPE_VIEW)
        return (Extent){0};
    const ViewReach reach = view_reach(view, type->count, type->element->size);
    return transfer_extent(view->memory, reach.start, reach.bytes);
}

static bool may_share(const IrFunction *kernel, uint32_t first, uint32_t second) {
    for (uint32_t i = 0; i < kernel->in_place.count; i++) {
        const IrInPlace pair = kernel->in_place.items[i];
        if ((pair.first == first && pair.second == second) ||
            (pair.first == second && pair.second == first))
            return true;
    }
    return false;
}

static ambi_status judge_overlap(const Launch *launch, uint32_t first, uint32_t second,
                                 Variant *addresses, ambi_error **error) {
    const IrFunction *kernel = launch->kernel->function;
    const IrVar *a = kernel->parameters.items[first], *b = kernel->parameters.items[second];
    const SizedView x = view_at(launch, first), y = view_at(launch, second);
    const bool is_in_place = may_share(kernel, first, second);
    if (is_in_place && a->type->element == b->type->element && views_are_same(&x, &y)) {
        *addresses &= ~(Variant)VARIANT_DISTINCT;
        return AMBI_OK;
    }
    if (!views_overlap(&x, &y))
        return AMBI_OK;
    return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, launch->where,
                       "the arguments `%s` and `%s` of `%s` overlap, and it may write `%s`%s",
                       a->name, b->name, kernel->name, b->mode == MODE_IN ? a->name : b->name,
                       is_in_place ? "; @in_place allows only the very same view, of one type"
                                   : "");
}

// Applies the overlap rule, and finds what the addresses let a variant assume.
static ambi_status check_addresses(const Launch *launch, Extent *extents, Variant *addresses,
                                   ambi_error **error) {
    const IrVarList *parameters = &launch->kernel->function->parameters;
    *addresses = VARIANT_ALIGNED | VARIANT_DISTINCT;
    for (uint32_t i = 0; i < parameters->count; i++) {
        const EvalView *view = &launch->arguments[i].view;
        extents[i] = extent_of(launch, i);
        if (!extents[i].bytes)
            continue;
        if (view_minds_alignment(parameters->items[i]) &&
            transfer_extent(view->memory, view->offset, 1).start % MEMORY_ALIGNMENT)
            *addresses &= ~(Variant)VARIANT_ALIGNED;
        for (uint32_t j = 0; j < i; j++)
            if (extents_overlap(extents[j], extents[i]) &&
                (parameters->items[i]->mode != MODE_IN || parameters->items[j]->mode != MODE_IN))
                TRY(judge_overlap(launch, j, i, addresses, error));
    }
    return AMBI_OK;
}

typedef struct {
    const IrVar *parameter;
    int64_t loads;
} LoadCount;

static void count_mention(IrExpr *expr, void *context) {
    LoadCount *count = context;
    count->loads += expr->kind == IR_VARIABLE && expr->var == count->parameter;
}

static void discount_store(IrStmt *stmt, void *context) {
    LoadCount *count = context;
    count->loads -= stmt->kind == IR_ASSIGN && ir_root(stmt->target) == count->parameter &&
                    !ir_contains(stmt->value, IR_TARGET);
}

// An `out` view may be read too.
static bool may_read(const IrFunction *kernel, const IrVar *parameter) {
    LoadCount count = {parameter, 0};
    ir_walk(kernel->body, &(IrWalk){discount_store, count_mention, &count});
    return count.loads > 0;
}

static ambi_status check_readable(const Launch *launch, uint32_t index, ambi_error **error) {
    const IrFunction *kernel = launch->kernel->function;
    const Block *block = launch->arguments[index].view.memory;
    const IrVar *parameter = kernel->parameters.items[index];
    if (!(block->memory->forbidden & KERNELS_READ) || !may_read(kernel, parameter))
        return AMBI_OK;
    return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, launch->where,
                       "the argument `%s` of `%s` is CL_MEM_WRITE_ONLY, but may be read",
                       parameter->name, kernel->name);
}

static bool is_empty(const Launch *launch) {
    for (uint32_t axis = 0; axis < launch->kernel->function->axes.count; axis++)
        if (!launch->binding->counts[axis])
            return true;
    return false;
}

// sim stops at a fault, and skips the launches after it.
static bool is_overwritten(const Launch *launch, uint32_t index) {
    return launch->kernel->overwrites[index] && !is_strided(launch, index) &&
           !launch->stream->device->backend->launch_ir;
}

static ambi_status use_all(const Launch *launch, const Extent *extents, ambi_error **error) {
    const IrVarList *parameters = &launch->kernel->function->parameters;
    for (uint32_t i = 0; i < parameters->count; i++)
        if (extents[i].bytes && !is_overwritten(launch, i))
            TRY(use_to_read(launch->stream, launch->arguments[i].view.memory, error));
    for (uint32_t i = 0; i < parameters->count; i++) {
        const EvalView *view = &launch->arguments[i].view;
        if (extents[i].bytes && parameters->items[i]->mode != MODE_IN)
            TRY(use_to_write(launch->stream, view->memory, view->offset,
                             is_overwritten(launch, i) ? extents[i].bytes : 0, error));
    }
    return held_add(launch->stream->owner.held, &launch->plan->counted) ? AMBI_OK
                                                                        : api_fail_memory(error);
}

static BackendMemory *memory_of(const Launch *launch, const Extent *extents, uint32_t index) {
    return extents[index].bytes ? ((Block *)launch->arguments[index].view.memory)->memory : NULL;
}

static uint64_t offset_of(const Launch *launch, const Extent *extents, uint32_t index) {
    return extents[index].bytes ? launch->arguments[index].view.offset : 0;
}

static LaunchArgument pass_number(const Type *type, Bits value, Bits *storage) {
    bits_store(type, storage, value);
    return (LaunchArgument){.kind = LAUNCH_VALUE, .size = (uint32_t)type->size, .value = storage};
}

static LaunchArgument pass_memory(BackendMemory *memory, uint64_t offset) {
    return (LaunchArgument){.kind = LAUNCH_MEMORY, .memory = memory, .offset = offset};
}

static LaunchArgument pass_one(const Launch *launch, const Extent *extents, const Build *build,
                               uint32_t position, Bits *storage) {
    const Type *type = build->lowered->kernel->parameters.items[position]->type;
    const uint32_t index = build->lowered->arguments[position].index;
    const EvalBinding *binding = launch->binding;
    switch (build->lowered->arguments[position].kind) {
    case ARGUMENT_VALUE: {
        const bool is_map = launch->kernel->function->parameters.items[index]->tensor_map.rows;
        return (LaunchArgument){.kind = LAUNCH_VALUE,
                                .size = is_map ? TENSOR_MAP_BYTES : (uint32_t)type->size,
                                .value = launch->arguments[index].value};
    }
    case ARGUMENT_VIEW:
        return pass_memory(memory_of(launch, extents, index), offset_of(launch, extents, index));
    case ARGUMENT_OFFSET: return pass_number(type, offset_of(launch, extents, index), storage);
    case ARGUMENT_SIZE: return pass_number(type, (Bits)binding->sizes[index], storage);
    case ARGUMENT_START: return pass_number(type, (Bits)binding->starts[index], storage);
    case ARGUMENT_COUNT: return pass_number(type, (Bits)binding->counts[index], storage);
    case ARGUMENT_LAYOUT: {
        const SizedView view = view_at(launch, index);
        const LayoutWord word = lowered_word(build->lowered, position);
        return pass_number(type, (Bits)view_word(&view.at, view.element_bytes, word), storage);
    }
    case ARGUMENT_TOTAL:
        return pass_number(type, (Bits)variant_index_count(launch->kernel->function, binding),
                           storage);
    case ARGUMENT_FAULT: return pass_memory(launch->stream->owner.reports->fault_memory, 0);
    case ARGUMENT_PRINT: return pass_memory(launch->stream->owner.reports->print_memory, 0);
    case ARGUMENT_TAG: return pass_number(type, build->tag, storage);
    case ARGUMENT_SHARED: break;
    }
    return (LaunchArgument){.kind = LAUNCH_SHARED};
}

static void pass_all(const Launch *launch, const Extent *extents, const Build *build,
                     BackendLaunch *native) {
    const uint32_t count = build->lowered->kernel->parameters.count;
    LaunchArgument *arguments = scratch_take(launch->scratch, count * sizeof *arguments);
    Bits *storage = scratch_take(launch->scratch, count * sizeof *storage);
    const bool passes_shared = launch->stream->device->backend->passes_shared;
    native->arguments = arguments;
    native->argument_count = 0;
    for (uint32_t i = 0; arguments && storage && i < count; i++)
        if (passes_shared || build->lowered->arguments[i].kind != ARGUMENT_SHARED)
            arguments[native->argument_count++] = pass_one(launch, extents, build, i, &storage[i]);
}

static ambi_status describe_native(const Launch *launch, const Extent *extents, Command *command,
                                   ambi_error **error) {
    const Build *build = command->build;
    const uint64_t sized_bytes = launch->binding->sized_shared_bytes;
    BackendLaunch *native = &command->launch;
    if (!lowered_grid(build->lowered, launch->binding, native->groups))
        return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, launch->where,
                           "this launch of `%s` has more groups than the device can count",
                           build->function->name);
    command->kind = COMMAND_LAUNCH;
    native->kernel = build->kernel;
    native->shared_bytes = (uint32_t)(build->lowered->dynamic_shared_bytes +
                                      build->lowered->frame_bytes + sized_bytes);
    memcpy(native->block, build->lowered->block, sizeof native->block);
    pass_all(launch, extents, build, native);
    return AMBI_OK;
}

static void describe_simulation(const Launch *launch, const Extent *extents, Command *command) {
    const uint32_t count = launch->kernel->function->parameters.count;
    EvalArgument *arguments = scratch_take(launch->scratch, count * sizeof *arguments);
    for (uint32_t i = 0; arguments && i < count; i++) {
        arguments[i] = launch->arguments[i];
        arguments[i].view.memory = memory_of(launch, extents, i);
        arguments[i].view.offset = offset_of(launch, extents, i);
    }
    command->kind = COMMAND_SIMULATE;
    command->simulation =
        (SimLaunch){command->build->kernel, arguments, .binding = launch->binding};
}

// Some of AMD's GPUs have a faster atomic, which such memory would silently drop.
static bool writes_remotely(const Launch *launch, const Extent *extents) {
    const IrFunction *kernel = launch->kernel->function;
    if (!target_minds_remote_views(&launch->stream->device->info.description.target) ||
        !(kernel->effects & EFFECT_ATOMIC))
        return false;
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (extents[i].bytes && kernel->parameters.items[i]->mode != MODE_IN &&
            memory_of(launch, extents, i)->is_remote)
            return true;
    return false;
}

static Variant choose_variant(const Launch *launch, const Extent *extents, Variant addresses) {
    const Variant variant =
        variant_for_target(&launch->stream->device->info.description.target,
                           variant_for_launch(launch->kernel->function, launch->arguments,
                                              launch->binding, addresses));
    return writes_remotely(launch, extents) ? VARIANT_REMOTE | (variant & KEPT_IF_REMOTE) : variant;
}

static double count_view_bytes(const Launch *launch, const Extent *extents) {
    const IrVarList *parameters = &launch->kernel->function->parameters;
    double bytes = 0;
    for (uint32_t i = 0; i < parameters->count; i++) {
        const Type *type = parameters->items[i]->type;
        const int times = parameters->items[i]->mode == MODE_INOUT ? 2 : 1;
        if (extents[i].bytes)
            bytes += times * (double)view_bytes(&launch->arguments[i].view, type->count,
                                                type->element->size);
    }
    return bytes;
}

static ambi_status submit(const Launch *launch, const Extent *extents, const Build *build,
                          ambi_error **error) {
    const ambi_device *device = launch->stream->device;
    Command command;
    command.build = build;
    command.view_bytes = count_view_bytes(launch, extents);
    if (launch->binding->sized_shared_bytes)
        TRY(build_check_shared(command.build, launch->binding->sized_shared_bytes, launch->where,
                               error));
    if (command.build->may_fault || command.build->may_print)
        TRY(stream_expect(launch->stream, command.build, error));
    if (device->backend->launch_ir)
        describe_simulation(launch, extents, &command);
    else
        TRY(describe_native(launch, extents, &command, error));
    if (launch->scratch->failed)
        return api_fail_memory(error);
    TRY(use_all(launch, extents, error));
    if (device->logs)
        device_log(device, "%s %s",
                   stream_is_building_graph(launch->stream) ? "recorded" : "launched",
                   launch->kernel->function->spelling);
    TRY(command_submit(launch->stream, &command, error));
    if (launch->repeatable)
        repeat_remember(launch->stream, launch->plan, launch->repeatable, launch->arguments,
                        &command);
    return AMBI_OK;
}

ambi_status launch_kernel(const Launch *launch, ambi_error **error) {
    const uint32_t count = launch->kernel->function->parameters.count;
    Extent *extents = scratch_take(launch->scratch, count * sizeof *extents);
    if (!extents)
        return api_fail_memory(error);
    Variant addresses;
    bool has_strides = false;
    TRY(check_addresses(launch, extents, &addresses, error));
    for (uint32_t i = 0; i < count; i++) {
        has_strides |= is_strided(launch, i);
        if (extents[i].bytes)
            TRY(check_readable(launch, i, error));
    }
    if (is_empty(launch))
        return AMBI_OK;
    if (has_strides && !launch->is_laid_out)
        return strided_launch(launch, error);
    bool is_done = false;
    if (launch->kernel->survey)
        TRY(reduction_launch(launch, &is_done, error));
    else if (!launch->is_laid_out)
        TRY(tensor_maps_launch(launch, &is_done, error));
    if (is_done)
        return AMBI_OK;
    const Variant variant =
        launch->stream->device->backend->launch_ir ? 0 : choose_variant(launch, extents, addresses);
    const Build *build;
    TRY(build_find(launch->plan, launch->kernel, variant, &build, error));
    if (!launch->may_fault)
        return submit(launch, extents, build, error);
    *launch->may_fault |= build->may_fault;
    return AMBI_OK;
}

static ambi_status bind_and_launch(Launch launch, EvalArgument *arguments, const int64_t *sizes,
                                   ambi_error **error) {
    const uint32_t size_count = launch.kernel->function->sizes.count;
    EvalBinding binding;
    binding.sizes = scratch_take(launch.scratch, size_count * sizeof(int64_t));
    if (!binding.sizes)
        return api_fail_memory(error);
    for (uint32_t i = 0; i < size_count; i++)
        binding.sizes[i] = sizes ? sizes[i] : SIZE_UNKNOWN;
    EvalFailure failure = {0};
    if (!eval_bind(launch.kernel->signature, arguments, &binding, &failure))
        return fail_evaluation(error, AMBI_ERROR_REFUSED, &failure, launch.where);
    launch.arguments = arguments;
    launch.binding = &binding;
    return launch_kernel(&launch, error);
}

ambi_status launch_unbound(Launch launch, EvalArgument *arguments, const int64_t *sizes,
                           ambi_error **error) {
    Scratch scratch;
    scratch_open(&scratch);
    launch.scratch = &scratch;
    const ambi_status status = bind_and_launch(launch, arguments, sizes, error);
    scratch_close(&scratch);
    return status;
}
