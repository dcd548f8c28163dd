// What a kernel needs to be dense is packed, and it is specialized for the layouts of the rest.
#include "core/strided.h"

#include "core/build.h"
#include "core/packing.h"
#include "core/tensor_maps.h"

static IrFunction *make_for_layouts(Session *session, const Kernel *parent, const void *layouts) {
    return kernel_for_layouts(session, parent->function, layouts, false);
}

static ambi_status launch_laid_out(Launch launch, EvalArgument *arguments, ambi_error **error) {
    const IrVarList *parameters = &launch.kernel->function->parameters;
    ArgumentLayout *layouts = scratch_take(launch.scratch, parameters->count * sizeof *layouts);
    if (!layouts)
        return api_fail_memory(error);
    bool is_special = false;
    for (uint32_t i = 0; i < parameters->count; i++) {
        const Type *type = parameters->items[i]->type;
        const bool is_strided =
            type->kind == TYPE_VIEW && !launch.stream->device->backend->launch_ir &&
            view_first_contiguous(&arguments[i].view, type->count, type->element->size);
        layouts[i] = is_strided ? argument_layout(&arguments[i].view, type) : (ArgumentLayout){0};
        is_special |= is_strided;
    }
    if (is_special)
        TRY(plan_derive(launch.plan, launch.kernel, make_for_layouts, layouts,
                        parameters->count * sizeof *layouts, &launch.kernel, error));
    launch.is_laid_out = true;
    launch.repeatable = NULL;
    return launch_unbound(launch, arguments, launch.binding->sizes, error);
}

// Kernels count strides in elements. One that was built ahead knows none.
static bool must_be_packed(const SizedView *view, bool is_ahead) {
    if (sized_is_contiguous(view))
        return false;
    ViewAxis axes[MAX_VIEW_AXES];
    for (uint32_t i = view_axes(&view->at, view->rank, axes); i-- > 0;)
        if (axes[i].stride % (int64_t)view->element_bytes)
            return true;
    return is_ahead;
}

// A factor is fetched many times over, and far faster in runs than an element at a time.
static bool repays_packing(const IrVar *parameter, const SizedView *view) {
    if (!parameter->is_pipelined)
        return false;
    const EvalView *at = &view->at;
    const uint32_t last = view->rank - 1;
    return at->dims[last] > 1 && at->strides[last] != (int64_t)view->element_bytes &&
           view_bytes(at, view->rank, view->element_bytes) <=
               view_reach(at, view->rank, view->element_bytes).bytes;
}

static ambi_status launch_packed(const Launch *launch, Packing *packing, EvalArgument *arguments,
                                 ambi_error **error) {
    TRY(packing_begin(packing, error));
    for (uint32_t i = 0; i < packing->count; i++)
        if (packing->views[i].is_packed)
            arguments[i].view = packing->views[i].packed.at;
    Launch packed = *launch;
    packed.arguments = arguments;
    packed.repeatable = NULL;
    bool is_done = false;
    TRY(tensor_maps_launch(&packed, &is_done, error));
    if (!is_done)
        TRY(launch_laid_out(*launch, arguments, error));
    return packing_finish(packing, error);
}

ambi_status strided_launch(const Launch *launch, ambi_error **error) {
    const IrFunction *kernel = launch->kernel->function;
    const uint32_t count = kernel->parameters.count;
    EvalArgument *arguments = scratch_take(launch->scratch, count * sizeof *arguments);
    Packing packing = {{launch->stream, launch->plan, launch->where},
                       kernel->name,
                       scratch_take(launch->scratch, count * sizeof(PackedView)),
                       count};
    if (!arguments || !packing.views)
        return api_fail_memory(error);
    bool packs = false, is_ahead = false;
    TRY(build_is_ahead(launch->plan, launch->kernel, &is_ahead, error));
    for (uint32_t i = 0; i < count; i++) {
        PackedView *view = &packing.views[i];
        arguments[i] = launch->arguments[i];
        *view = packing_describe(kernel->parameters.items[i], &arguments[i].view);
        view->is_needed |= must_be_packed(&view->given, is_ahead) ||
                           repays_packing(kernel->parameters.items[i], &view->given);
        packs |= view->is_needed;
    }
    if (packs && launch->may_fault) {
        *launch->may_fault = true;
        return AMBI_OK;
    }
    const ambi_status status = launch_packed(launch, &packing, arguments, error);
    packing_close(&packing);
    return status;
}
