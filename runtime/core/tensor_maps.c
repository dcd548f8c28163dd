// Launches the twin of a tile kernel that loads by TMA.
#include "core/tensor_maps.h"

#include "core/build.h"
#include "core/transfer.h"

#include <string.h>

static bool has_rows_for_tma(const TensorMapRequest *request) {
    const EvalView *view = request->view;
    const uint32_t last = request->rank - 1;
    bool holds = !view->split && request->address % MEMORY_ALIGNMENT == 0 &&
                 view->strides[last] == request->element_bytes;
    for (uint32_t d = 0; d < last; d++)
        holds &= view->dims[d] == 1 ||
                 (view->strides[d] > 0 && view->strides[d] % MEMORY_ALIGNMENT == 0);
    return holds;
}

static bool make_tensor_map(const Launch *launch, IrTensorMap wanted, void *map) {
    const ambi_device *device = launch->stream->device;
    const Type *type = launch->kernel->function->parameters.items[wanted.view]->type;
    const EvalView *view = &launch->arguments[wanted.view].view;
    if (!view_bytes(view, type->count, 1))
        return false;
    const TensorMapRequest request = {view, transfer_extent(view->memory, view->offset, 1).start,
                                      type->count, (uint32_t)type->element->size, wanted.rows};
    return has_rows_for_tma(&request) &&
           (device->backend->launch_ir ||
            device->backend->make_tensor_map(device->driver, &request, map));
}

ambi_status tensor_maps_launch(const Launch *launch, bool *is_done, ambi_error **error) {
    const IrFunction *kernel = launch->kernel->function;
    if (!kernel->with_tensor_maps)
        return AMBI_OK;
    const IrVarList *parameters = &kernel->with_tensor_maps->parameters;
    const uint32_t own = kernel->parameters.count;
    Launch mapped = *launch;
    bool is_ahead = false, twin_is_ahead = false;
    TRY(plan_adopt(launch->plan, launch->kernel, kernel->with_tensor_maps, &mapped.kernel, error));
    TRY(build_is_ahead(launch->plan, launch->kernel, &is_ahead, error));
    TRY(build_is_ahead(launch->plan, mapped.kernel, &twin_is_ahead, error));
    // A group that took several indexes would make its mbarriers again.
    if ((is_ahead && !twin_is_ahead) ||
        variant_needs_loops(variant_for_launch(kernel, launch->arguments, launch->binding, 0)))
        return AMBI_OK;
    EvalArgument *arguments = scratch_take(launch->scratch, parameters->count * sizeof *arguments);
    char *map =
        scratch_take(launch->scratch, (parameters->count - own + 1) * (size_t)TENSOR_MAP_BYTES);
    if (!arguments || !map)
        return api_fail_memory(error);
    map += -(uintptr_t)map % TENSOR_MAP_ALIGNMENT;
    for (uint32_t i = own; i < parameters->count; i++, map += TENSOR_MAP_BYTES) {
        arguments[i] = (EvalArgument){.value = memset(map, 0, TENSOR_MAP_BYTES)};
        if (!make_tensor_map(launch, parameters->items[i]->tensor_map, map))
            return AMBI_OK;
    }
    memcpy(arguments, launch->arguments, own * sizeof *arguments);
    mapped.arguments = arguments;
    *is_done = true;
    return launch_kernel(&mapped, error);
}
