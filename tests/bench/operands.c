// Makes a workload's arguments, and compares its results.
#include "operands.h"

static size_t rank_of(const Operand *operand) {
    size_t rank = 0;
    while (rank < MOST_RANK && operand->shape[rank])
        rank++;
    return rank;
}

static int64_t element_count(const Operand *operand) {
    int64_t count = 1;
    for (size_t axis = 0; axis < rank_of(operand); axis++)
        count *= operand->shape[axis];
    return count;
}

uint64_t operand_bytes(const Operand *operand) {
    return (uint64_t)element_count(operand) * bench_element_size(operand->type);
}

static ambi_arg make_argument(const Operand *operand, ambi_buffer *buffer) {
    if (operand->role == ROLE_SCALAR)
        return operand->type == AMBI_I32 ? ambi_int((int64_t)operand->low)
                                         : ambi_float(operand->low);
    const size_t rank = rank_of(operand);
    if (!operand->is_struct)
        return ambi_shaped(ambi_view(operand->type, buffer, 0), rank, operand->shape);
    const size_t size = (size_t)operand->shape[rank - 1] * bench_element_size(operand->type);
    return ambi_shaped(ambi_struct_view(size, buffer, 0), rank - 1, operand->shape);
}

Launch launch_on(const Workload *workload, ambi_buffer *const *buffers) {
    Launch launch = {0};
    for (size_t i = 0; i < MOST_OPERANDS && workload->operands[i].role; i++)
        launch.args[launch.count++] = make_argument(&workload->operands[i], buffers[i]);
    return launch;
}

Launch make_launch(ambi_device *device, const Workload *workload) {
    ambi_buffer *buffers[MOST_OPERANDS] = {0};
    for (uint32_t i = 0; i < MOST_OPERANDS; i++) {
        const Operand *operand = &workload->operands[i];
        if (operand->role != ROLE_INPUT && operand->role != ROLE_OUTPUT)
            continue;
        const int64_t count = element_count(operand);
        buffers[i] = bench_random(device, operand->type, count, operand->low, operand->high, i);
        if (operand->shaper)
            bench_shape(operand->shaper, operand->shaper_argument, operand->type, buffers[i],
                        count);
    }
    return launch_on(workload, buffers);
}

void release_launch(Launch *launch) {
    for (size_t i = 0; i < launch->count; i++)
        ambi_buffer_release(launch->args[i].buffer);
}

void copy_launch(const Launch *to, const Launch *from) {
    for (size_t i = 0; i < from->count; i++)
        if (from->args[i].buffer)
            bench_check(ambi_buffer_copy(to->args[i].buffer, 0, from->args[i].buffer, 0,
                                         ambi_buffer_size(from->args[i].buffer), NULL,
                                         bench_error()));
}

Baseline make_baseline(ambi_device *device, const Workload *workload, const Launch *launch) {
    Baseline baseline = {.device = device,
                         .name = workload->baseline ? workload->baseline : workload->name,
                         .groups = {1, 1, 1},
                         .threads = {workload->threads[0], workload->threads[1]},
                         .argument_count = launch->count};
    for (int d = 0; d < 3 && workload->extent[d]; d++) {
        const int64_t each = d == 2                   ? 1
                             : workload->per_group[d] ? workload->per_group[d]
                                                      : workload->threads[d];
        baseline.groups[d] = (uint32_t)((workload->extent[d] + each - 1) / each);
    }
    for (size_t i = 0; i < launch->count; i++) {
        const Operand *operand = &workload->operands[i];
        baseline.arguments[i].buffer = launch->args[i].buffer;
        baseline.arguments[i].type = operand->type;
        if (operand->type == AMBI_F64)
            baseline.arguments[i].value.d = operand->low;
        else if (operand->type == AMBI_F32)
            baseline.arguments[i].value.f = (float)operand->low;
        else
            baseline.arguments[i].value.i = (int32_t)operand->low;
    }
    for (size_t i = 0; i < MOST_SIZES && workload->sizes[i]; i++)
        baseline.arguments[baseline.argument_count++].value.i = (int32_t)workload->sizes[i];
    return baseline;
}

int64_t count_wrong(const Workload *workload, const Launch *actual, const Launch *expected) {
    for (size_t i = 0; i < actual->count; i++) {
        const Operand *operand = &workload->operands[i];
        if (operand->role != ROLE_OUTPUT)
            continue;
        const int64_t count = element_count(operand);
        const int64_t wrong =
            bench_mismatches(operand->type, actual->args[i].buffer, expected->args[i].buffer, count,
                             workload->tolerance);
        if ((double)wrong > workload->chaotic_share * (double)count)
            return wrong;
    }
    return 0;
}
