// The memory that a launch can reach: its views, and each group's `shared` arrays.
#include "backends/sim/launch.h"

#include <stdlib.h>
#include <string.h>

static bool is_same_view(const Region *a, const Region *b) {
    return a->memory.bytes == b->memory.bytes && a->start == b->start && a->size == b->size;
}

static Region region_of_view(const IrVar *parameter, const EvalView *view) {
    Region region = {.var = parameter, .start = view->offset};
    const SimMemory *memory = view->memory;
    if (!memory)
        return region;
    region.memory = (EvalMemory){memory->bytes, memory->written != NULL};
    region.written = memory->written;
    region.buffer_name = memory->name;
    const Type *type = parameter->type;
    const ViewReach reach = view_reach(view, type->count, type->element->size);
    region.start = reach.start;
    region.size = reach.bytes;
    region.is_strided = view_first_contiguous(view, type->count, type->element->size);
    return region;
}

// A written view overlaps no other unless the two are the same, so only written views can race,
// and those that are the same share one region.
static bool watch_written_view(SimRun *launch, uint32_t position, uint32_t count) {
    Region *region = &launch->views[position];
    if (!region->size || region->var->mode == MODE_IN || !launch->device->finds_races ||
        launch->arguments[position].view.memory != region)
        return true;
    for (uint32_t i = 0; i < count; i++)
        if (is_same_view(&launch->views[i], region))
            launch->arguments[i].view.memory = region;
    return sim_open_shadow(region);
}

bool sim_open_views(SimRun *launch, const EvalArgument *arguments) {
    const IrVarList *parameters = &launch->outline->function->parameters;
    launch->arguments = calloc(parameters->count + 1, sizeof(EvalArgument));
    launch->views = calloc(parameters->count + 1, sizeof(Region));
    if (!launch->arguments || !launch->views)
        return sim_out_of_memory(launch->error);
    for (uint32_t i = 0; i < parameters->count; i++) {
        launch->arguments[i] = arguments[i];
        if (parameters->items[i]->type->kind == TYPE_VIEW) {
            launch->views[i] = region_of_view(parameters->items[i], &arguments[i].view);
            launch->arguments[i].view.memory = &launch->views[i];
        }
    }
    for (uint32_t i = 0; i < parameters->count; i++)
        if (!watch_written_view(launch, i, parameters->count))
            return sim_out_of_memory(launch->error);
    return true;
}

void sim_close_views(SimRun *launch) {
    for (uint32_t i = 0; launch->views && i < launch->outline->function->parameters.count; i++)
        sim_close_shadow(&launch->views[i]);
    free(launch->views);
    free(launch->arguments);
}

// One allocation holds the bytes, and then the map of those written.
static bool open_shared(SimRun *launch, Region *region, const IrVar *var, uint64_t bytes) {
    *region = (Region){.memory = {calloc(2, bytes + 1), true}, .var = var, .size = bytes};
    if (!region->memory.bytes)
        return false;
    region->written = region->memory.bytes + bytes;
    return !launch->device->finds_races || sim_open_shadow(region);
}

bool sim_find_shared(void *context, uint32_t array, uint64_t bytes, EvalMemory **memory) {
    SimRun *launch = context;
    Region *region = &launch->group->shared[array];
    const IrVar *var = launch->outline->shared.items[array].var;
    if (!region->var && !open_shared(launch, region, var, bytes))
        return sim_out_of_memory(launch->error);
    if (region->born != launch->group->born) {
        region->born = launch->group->born;
        memset(region->written, 0, region->size);
        sim_mark_padding(region->written, region->size, var->type->element);
    }
    *memory = &region->memory;
    return true;
}

void sim_close_shared(SimRun *launch, SimGroup *group) {
    for (uint32_t i = 0; group->shared && i < launch->outline->shared.count; i++) {
        sim_close_shadow(&group->shared[i]);
        free(group->shared[i].memory.bytes);
    }
    free(group->shared);
}
