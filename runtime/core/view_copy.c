// Contiguous runs go to the driver. Where they are many, a kernel moves them.
#include "core/view_copy.h"

#include "core/binaries.h"
#include "core/launch.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 4, WIDEST_UNIT = 8, AXES_BUILT_AHEAD = 5 };

static char *host_address(const EvalView *view) {
    return (char *)(uintptr_t)view->offset;
}

static const Backend *backend_of(const Mover *mover) {
    return mover->stream->device->backend;
}

ambi_status view_borrow_like(const Mover *mover, const SizedView *view, SizedView *borrowed,
                             ambi_error **error) {
    const uint64_t bytes = sized_bytes(view);
    *borrowed = *view;
    view_make_contiguous(&borrowed->at, view->rank, view->element_bytes);
    if (!view->at.memory) {
        borrowed->at.offset = (uintptr_t)malloc(bytes);
        return borrowed->at.offset ? AMBI_OK : api_fail_memory(error);
    }
    Block *block = NULL;
    TRY(stream_borrow(mover->stream, bytes, &block, error));
    // So that sim still knows which elements have been written.
    if (backend_of(mover)->mark_unwritten && !stream_is_building_graph(mover->stream))
        backend_of(mover)->mark_unwritten(block->memory, bytes, "a copy", type_scalar(TYPE_U8));
    borrowed->at.memory = block;
    borrowed->at.offset = 0;
    return AMBI_OK;
}

void view_give_back(const Mover *mover, const SizedView *borrowed) {
    Block *block = borrowed->at.memory;
    if (!block)
        free(host_address(&borrowed->at));
    else if (backend_of(mover)->mark_unwritten)
        backend_of(mover)->mark_unwritten(block->memory, 0, NULL, NULL);
    stream_give_back(mover->stream, block);
}

// An earlier fault comes first, since sim has skipped the launches after it.
static ambi_status check_written(const Mover *mover, const EvalView *from, uint64_t bytes,
                                 const Block *to, ambi_error **error) {
    const Block *block = from->memory;
    BackendError cause = {.span = mover->where};
    if (!backend_of(mover)->check_written ||
        backend_of(mover)->check_written(block->memory, from->offset, bytes, to ? to->memory : NULL,
                                         &cause))
        return AMBI_OK;
    const ambi_status earlier = stream_wait(mover->stream, error);
    if (earlier == AMBI_OK)
        return fail_backend(error, &cause);
    backend_error_free(&cause);
    return earlier;
}

static ambi_status read_run(const Mover *mover, const EvalView *to, const EvalView *from,
                            uint64_t bytes, ambi_error **error) {
    if (stream_is_building_graph(mover->stream))
        return api_fail_at(error, AMBI_ERROR_USAGE, SEVERITY_ERROR, mover->where,
                           "%s, which cannot wait for this value",
                           stream_describe_graph(mover->stream));
    TRY(transfer_read(mover->stream, host_address(to), from->memory, from->offset, bytes, error));
    return check_written(mover, from, bytes, NULL, error);
}

static ambi_status copy_run(const Mover *mover, const EvalView *to, const EvalView *from,
                            uint64_t bytes, ambi_error **error) {
    if (!to->memory && !from->memory) {
        memmove(host_address(to), host_address(from), bytes);
        return AMBI_OK;
    }
    if (!to->memory)
        return read_run(mover, to, from, bytes, error);
    if (!from->memory)
        return transfer_write(mover->stream, to->memory, to->offset, host_address(from), bytes,
                              error);
    TRY(check_written(mover, from, bytes, to->memory, error));
    return transfer_copy(mover->stream, to->memory, to->offset, from->memory, from->offset, bytes,
                         error);
}

// Makes the dimensions from `first` on, which are contiguous, part of the element.
static SizedView in_runs(SizedView view, uint32_t first) {
    for (; view.rank > first; view.rank--)
        view.element_bytes *= (uint64_t)view.at.dims[view.rank - 1];
    return view;
}

static SizedView row_of(const SizedView *view, int64_t index) {
    SizedView row = *view;
    row.at.offset += view_distance(&view->at, 0, index);
    view_drop_first(&row.at, row.rank--, 1);
    return row;
}

static bool suits_a_kernel(const Mover *mover, const SizedView *runs) {
    return runs->at.memory && !backend_of(mover)->launch_ir &&
           view_bytes(&runs->at, runs->rank, 1) > MOST_RUNS;
}

static uint64_t alignment_bits(const SizedView *view) {
    const Block *block = view->at.memory;
    return view->element_bytes | view_stride_bits(&view->at, view->rank) |
           (block->memory->address + view->at.offset);
}

// Each run becomes a last dimension.
static SizedView in_units(SizedView runs, uint32_t unit) {
    if (runs.element_bytes > unit) {
        runs.at.dims[runs.rank] = (int64_t)(runs.element_bytes / unit);
        runs.at.strides[runs.rank++] = unit;
    }
    runs.element_bytes = unit;
    return runs;
}

// False if it has too many axes, or only part of a split dimension.
static bool make_one_split(SizedView *view, EvalSplit *split) {
    ViewAxis axes[MAX_VIEW_AXES];
    const uint32_t count = view_axes(&view->at, view->rank, axes);
    if (count > AXES_BUILT_AHEAD ||
        (view->at.split && view->at.dims[view->at.split_dimension] != view->at.split->length))
        return false;
    int64_t shape[AXES_BUILT_AHEAD], strides[AXES_BUILT_AHEAD];
    for (uint32_t i = 0; i < count; i++) {
        shape[i] = axes[i].length;
        strides[i] = axes[i].stride;
    }
    view_merge(&view->at, split, view->rank = 1, count, shape, strides);
    return true;
}

IrFunction *view_copy_kernel(Session *session, size_t index) {
    ArgumentLayout any = {.layout = layout_strided(1)};
    any.layout.carries[0] = AXES_BUILT_AHEAD - 1;
    return index > 1 ? NULL
                     : kernel_for_layouts(session, kernel_for_copying(session, index ? 4 : 1, 1),
                                          (const ArgumentLayout[]){any, any}, true);
}

typedef struct {
    uint32_t unit, rank; // a rank of 0 stands for what is built ahead
} CopyKey;

static IrFunction *make_copy_kernel(Session *session, const Kernel *parent, const void *key) {
    const CopyKey *copy = key;
    (void)parent;
    return copy->rank ? kernel_for_copying(session, copy->unit, copy->rank)
                      : view_copy_kernel(session, copy->unit > 1);
}

static ambi_status launch_copy(const Mover *mover, CopyKey key, const SizedView *to,
                               const SizedView *from, ambi_error **error) {
    Launch launch = {mover->stream, mover->plan, .where = mover->where, .is_laid_out = !key.rank};
    TRY(plan_derive(mover->plan, NULL, make_copy_kernel, &key, sizeof key, &launch.kernel, error));
    EvalArgument arguments[] = {{.view = from->at}, {.view = to->at}};
    return launch_unbound(launch, arguments, NULL, error);
}

static ambi_status copy_apart(const Mover *mover, const SizedView *to, const SizedView *from,
                              ambi_error **error);

// `is_done` is false if no kernel takes these views as they are.
static ambi_status copy_by_kernel(const Mover *mover, const SizedView *to, const SizedView *from,
                                  bool *is_done, ambi_error **error) {
    const uint64_t bits = alignment_bits(to) | alignment_bits(from) | WIDEST_UNIT;
    const bool is_ahead = binaries_serve(mover->plan);
    const uint32_t unit = is_ahead ? (bits % 4 ? 1 : 4) : (uint32_t)(bits & -bits);
    *is_done = to->rank < MAX_RANK || to->element_bytes == unit;
    if (!*is_done)
        return AMBI_OK;
    SizedView target = in_units(*to, unit), source = in_units(*from, unit);
    const CopyKey key = {unit, is_ahead ? 0 : target.rank};
    EvalSplit splits[2];
    *is_done =
        !is_ahead || (make_one_split(&target, splits) && make_one_split(&source, splits + 1));
    return *is_done ? launch_copy(mover, key, &target, &source, error) : AMBI_OK;
}

static ambi_status copy_runs(const Mover *mover, const SizedView *to, const SizedView *from,
                             ambi_error **error) {
    bool is_done = false;
    if (suits_a_kernel(mover, to))
        TRY(copy_by_kernel(mover, to, from, &is_done, error));
    EvalView target = to->at, source = from->at;
    for (int64_t i = 0; !is_done && to->rank == 1 && i < to->at.dims[0]; i++) {
        target.offset = to->at.offset + view_distance(&to->at, 0, i);
        source.offset = from->at.offset + view_distance(&from->at, 0, i);
        TRY(copy_run(mover, &target, &source, to->element_bytes, error));
    }
    for (int64_t i = 0; !is_done && to->rank > 1 && i < to->at.dims[0]; i++) {
        const SizedView to_row = row_of(to, i), from_row = row_of(from, i);
        TRY(copy_apart(mover, &to_row, &from_row, error));
    }
    return AMBI_OK;
}

// Both are on the device or both on the host, unless both are contiguous.
static ambi_status copy_apart(const Mover *mover, const SizedView *to, const SizedView *from,
                              ambi_error **error) {
    const uint32_t a = view_first_contiguous(&to->at, to->rank, to->element_bytes);
    const uint32_t b = view_first_contiguous(&from->at, from->rank, from->element_bytes);
    const SizedView target = in_runs(*to, a > b ? a : b), source = in_runs(*from, target.rank);
    return target.rank ? copy_runs(mover, &target, &source, error)
                       : copy_run(mover, &to->at, &from->at, target.element_bytes, error);
}

ambi_status view_copy(const Mover *mover, const SizedView *to, const SizedView *from,
                      ambi_error **error) {
    if (!sized_bytes(to))
        return AMBI_OK;
    const bool is_one_run = sized_is_contiguous(to) && sized_is_contiguous(from);
    const bool crosses = !to->at.memory != !from->at.memory;
    if (is_one_run || !(crosses || views_overlap(to, from)))
        return copy_apart(mover, to, from, error);
    SizedView between;
    TRY(view_borrow_like(mover, sized_is_contiguous(from) ? to : from, &between, error));
    ambi_status status = view_copy(mover, &between, from, error);
    if (status == AMBI_OK)
        status = view_copy(mover, to, &between, error);
    view_give_back(mover, &between);
    return status;
}

ambi_status view_fill(const Mover *mover, const SizedView *to, const void *element,
                      ambi_error **error) {
    const uint64_t bytes = sized_bytes(to), size = to->element_bytes;
    if (!bytes || (to->at.memory && sized_is_contiguous(to)))
        return transfer_fill(mover->stream, to->at.memory, to->at.offset, element, size,
                             bytes ? bytes / size : 0, error);
    const SizedView given = {{.offset = (uintptr_t)element}, 0, size};
    SizedView one;
    TRY(view_borrow_like(mover, &(SizedView){{.memory = to->at.memory}, 0, size}, &one, error));
    SizedView broadcast = {{one.at.memory, one.at.offset, .split = NULL}, to->rank, size};
    memcpy(broadcast.at.dims, to->at.dims, to->rank * sizeof *to->at.dims);
    ambi_status status = view_copy(mover, &one, &given, error);
    if (status == AMBI_OK)
        status = copy_apart(mover, to, &broadcast, error);
    view_give_back(mover, &one);
    return status;
}
