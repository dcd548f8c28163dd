// Launches a map kernel that reduces, as the group kernels that do its work.
#include "core/reduction.h"

#include "core/binaries.h"
#include "core/build.h"

#include <inttypes.h>

static IrFunction *make_tiled(Session *session, const Kernel *parent, const void *tile) {
    return reduction_kernel(session, parent->survey, tile);
}

// With no binding, for any launch.
static ambi_status find_tiled(Plan *plan, Kernel *kernel, const EvalArgument *arguments,
                              const EvalBinding *binding, Kernel **tiled, ambi_error **error) {
    ReductionTile tile;
    *tiled = kernel;
    if (!kernel->survey || !reduction_tile(kernel->survey, arguments, binding, &tile))
        return AMBI_OK;
    return plan_derive(plan, kernel, make_tiled, &tile, sizeof tile, tiled, error);
}

ambi_status reduction_portable(Plan *plan, Kernel *kernel, Kernel **portable, ambi_error **error) {
    return find_tiled(plan, kernel, NULL, NULL, portable, error);
}

static ambi_status borrow_scratch(const Launch *launch, uint64_t bytes, Block **block,
                                  ambi_error **error) {
    const ambi_status status = stream_borrow(launch->stream, bytes, block, error);
    if (status != AMBI_ERROR_MEMORY || !error)
        return status;
    ambi_error_release(*error);
    *error = NULL;
    return api_fail_at(error, status, SEVERITY_ERROR, launch->where,
                       "out of memory: the reductions of `%s` need %" PRIu64
                       " bytes for their partial totals; give each index a loop, "
                       "or add with `atomic_add`",
                       launch->kernel->function->name, bytes);
}

// Binding has given each view of scratch memory its length.
static ambi_status give_memory(const Launch *launch, EvalArgument *arguments, uint32_t first,
                               Block *arrivals, ambi_error **error) {
    const IrVarList *parameters = &launch->kernel->function->parameters;
    for (uint32_t i = first; i < parameters->count; i++) {
        const Type *type = parameters->items[i]->type;
        EvalView *view = &arguments[i].view;
        Block *block = arrivals;
        if (type->count)
            TRY(borrow_scratch(launch, view_bytes(view, 1, type->element->size), &block, error));
        else
            TRY(reports_arrivals(arrivals->device, launch->stream->owner.reports, &arrivals->memory,
                                 error));
        view->memory = block;
        arguments[i].shape_unknown = false;
    }
    return AMBI_OK;
}

static ambi_status launch_tiled(Launch launch, EvalArgument *arguments, uint32_t first,
                                Block *arrivals, ambi_error **error) {
    EvalBinding binding;
    EvalFailure failure = {0};
    binding.sizes = launch.binding->sizes;
    if (!eval_bind(launch.kernel->signature, arguments, &binding, &failure))
        return fail_evaluation(error, AMBI_ERROR_REFUSED, &failure, launch.where);
    TRY(give_memory(&launch, arguments, first, arrivals, error));
    launch.arguments = arguments;
    launch.binding = &binding;
    launch.repeatable = NULL;
    launch.is_laid_out = true;
    TRY(launch_kernel(&launch, error));
    if (!launch.kernel->function->finish)
        return AMBI_OK;
    TRY(plan_adopt(launch.plan, launch.kernel, launch.kernel->function->finish, &launch.kernel,
                   error));
    return launch_unbound(launch, arguments, binding.sizes, error);
}

ambi_status reduction_launch(const Launch *launch, bool *is_done, ambi_error **error) {
    Launch tiled = *launch;
    bool is_ahead = false;
    TRY(build_is_ahead(launch->plan, launch->kernel, &is_ahead, error));
    TRY(find_tiled(launch->plan, launch->kernel, is_ahead ? NULL : launch->arguments,
                   is_ahead ? NULL : launch->binding, &tiled.kernel, error));
    *is_done = tiled.kernel != launch->kernel;
    if (!*is_done)
        return AMBI_OK;
    const uint32_t first = launch->kernel->function->parameters.count;
    const uint32_t count = tiled.kernel->function->parameters.count;
    EvalArgument *arguments = scratch_take(launch->scratch, count * sizeof *arguments);
    if (!arguments)
        return api_fail_memory(error);
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = i < first ? launch->arguments[i] : (EvalArgument){.shape_unknown = true};
    Block arrivals = {.device = launch->stream->device, .is_temporary = true};
    const ambi_status status = launch_tiled(tiled, arguments, first, &arrivals, error);
    for (uint32_t i = first; i < count; i++)
        if (arguments[i].view.memory != &arrivals)
            stream_give_back(launch->stream, arguments[i].view.memory);
    return status;
}
