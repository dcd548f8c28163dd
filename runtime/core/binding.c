// Matches a caller's arguments to an entry's parameters.
#include "core/binding.h"

#include "core/buffer.h"
#include "core/conversion.h"

#include <inttypes.h>
#include <string.h>

static bool is_number(const ambi_arg *arg) {
    return arg->kind >= AMBI_ARG_SIGNED && arg->kind <= AMBI_ARG_BOOL;
}

static const char *flaw_of(const ambi_arg *arg) {
    if (arg->kind > AMBI_ARG_BUFFER || arg->flags > (AMBI_READ_ONLY | AMBI_FRESH) ||
        (arg->reserved[0] | arg->reserved[1] | arg->reserved[2]))
        return "it is not initialized, or is for a later version of Ambi";
    if (arg->kind < AMBI_ARG_HOST)
        return arg->type != AMBI_NONE && !api_scalar(arg->type) ? "a number's type is a scalar"
                                                                : NULL;
    if (arg->type != AMBI_STRUCT && !api_scalar(arg->type))
        return "its type is neither a scalar nor AMBI_STRUCT";
    if (arg->kind == AMBI_ARG_HOST && arg->offset)
        return "only a buffer takes an offset";
    if (arg->rank > AMBI_MAX_AXES)
        return "its shape is missing, or has more than AMBI_MAX_AXES axes";
    for (uint32_t axis = 0; axis < arg->rank; axis++)
        if (arg->shape[axis] < 0)
            return "it has a negative length";
    return NULL;
}

ambi_status binding_check_form(const ambi_arg *args, size_t count, ambi_error **error) {
    if (count && !args)
        return fail_null(error, "the array of arguments");
    for (size_t i = 0; i < count; i++) {
        const char *flaw = flaw_of(&args[i]);
        if (flaw)
            return api_fail(error, AMBI_ERROR_USAGE, "argument %zu is malformed: %s", i + 1, flaw);
    }
    return AMBI_OK;
}

// "the argument `x` of `saxpy` ..."
static ambi_status refuse(const EntryCall *call, uint32_t index, ambi_error **error,
                          const char *format, ...) PRINTF_LIKE(4, 5);

static ambi_status refuse(const EntryCall *call, uint32_t index, ambi_error **error,
                          const char *format, ...) {
    const Parameter *parameter = &call->plan->parameters[index];
    EvalFailure failure = {.span = parameter->span};
    text_format(&failure.message, "the argument `%s` of `%s` ", parameter->name,
                call->plan->function->name);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&failure.message, format, arguments);
    va_end(arguments);
    return fail_evaluation(error, AMBI_ERROR_REFUSED, &failure, (Span){0});
}

static ambi_status refuse_call(const EntryCall *call, ambi_error **error, const char *problem,
                               const char *name) {
    const IrFunction *function = call->plan->function;
    return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, function->span, "`%s` %s `%s`",
                       function->name, problem, name);
}

static ambi_status place_size(EntryCall *call, const ambi_arg *arg, ambi_error **error) {
    const IrVarList *sizes = &call->plan->function->sizes;
    for (uint32_t i = 0; i < sizes->count; i++) {
        if (strcmp(sizes->items[i]->name, arg->name) != 0)
            continue;
        Bits value = 0;
        if (call->binding.sizes[i] != SIZE_UNKNOWN)
            return refuse_call(call, error, "was twice given the size", arg->name);
        if (!is_number(arg) || !conversion_fit(arg, type_scalar(TYPE_I64), &value) ||
            (int64_t)value < 0)
            return refuse_call(call, error, "needs a whole number, 0 or more, for the size",
                               arg->name);
        call->binding.sizes[i] = (int64_t)value;
        return AMBI_OK;
    }
    return refuse_call(call, error, "has no parameter or size named", arg->name);
}

static ambi_status place_named(EntryCall *call, const ambi_arg *arg, ambi_error **error) {
    for (uint32_t i = 0; i < call->plan->parameter_count; i++) {
        if (strcmp(call->plan->parameters[i].name, arg->name) != 0)
            continue;
        if (call->slots[i].arg)
            return refuse(call, i, error, "is given twice");
        call->slots[i].arg = arg;
        return AMBI_OK;
    }
    return place_size(call, arg, error);
}

static ambi_status place_all(EntryCall *call, const ambi_arg *args, size_t count,
                             ambi_error **error) {
    const Plan *plan = call->plan;
    size_t positional = 0;
    while (positional < count && !args[positional].name)
        positional++;
    if (positional > plan->parameter_count)
        return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, plan->function->span,
                           "`%s` takes %" PRIu32 " argument%s, but was given %zu",
                           plan->function->name, plan->parameter_count,
                           plan->parameter_count == 1 ? "" : "s", positional);
    for (size_t i = 0; i < positional; i++)
        call->slots[i].arg = &args[i];
    for (size_t i = positional; i < count; i++) {
        if (!args[i].name)
            return api_fail(error, AMBI_ERROR_USAGE,
                            "argument %zu has no name, but follows one that has", i + 1);
        TRY(place_named(call, &args[i], error));
    }
    return AMBI_OK;
}

static bool has_axes(const Type *type) {
    return type->kind == TYPE_VECTOR || type->kind == TYPE_ARRAY;
}

static void describe_shape(Text *out, const int64_t *shape, uint32_t rank) {
    text_put_char(out, '[');
    for (uint32_t axis = 0; axis < rank; axis++)
        text_format(out, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    text_put_char(out, ']');
}

static void describe_memory(Text *out, const ambi_arg *arg) {
    if (arg->type == AMBI_STRUCT)
        text_format(out, "(%" PRIu64 " bytes)", arg->element_size);
    else
        text_put(out, api_scalar(arg->type)->name);
    if (arg->rank)
        describe_shape(out, arg->shape, arg->rank);
}

static ambi_status refuse_type(const EntryCall *call, uint32_t index, ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    const ambi_arg *arg = call->slots[index].arg;
    Text words = {0};
    if (is_number(arg))
        conversion_describe(&words, arg);
    else
        describe_memory(&words, arg);
    text_put(&words, ", but must be ");
    if (parameter->rank)
        text_format(&words, "an array of rank %" PRIu32 "%s with elements of type ",
                    parameter->rank - parameter->has_leading_axes,
                    parameter->has_leading_axes ? " or more" : "");
    else
        text_put(&words, is_number(arg) ? "a value that fits the type " : "of type ");
    type_print(&words, parameter->element);
    if (arg->type == AMBI_STRUCT)
        text_format(&words, " (%" PRIu64 " bytes)", parameter->element->size);
    const ambi_status status = refuse(call, index, error, "is %s", text_string(&words));
    text_free(&words);
    return status;
}

static bool has_rank(const ambi_arg *arg, const Parameter *parameter, uint32_t inner) {
    const bool is_boxed = !parameter->rank && arg->rank == inner + 1 && arg->shape[0] == 1;
    return arg->rank == parameter->rank + inner || is_boxed ||
           (parameter->has_leading_axes && arg->rank + 1 >= parameter->rank + inner);
}

// Whether the argument's axes are the parameter's, and then the `inner` ones of its element unless
// that is given whole.
static bool has_axes_of(const ambi_arg *arg, const Parameter *parameter, uint32_t *inner) {
    const Type *element = parameter->element;
    const bool is_opaque = arg->type == AMBI_STRUCT;
    *inner = 0;
    if (is_opaque && arg->element_size == element->size && has_rank(arg, parameter, 0))
        return true;
    for (const Type *type = element; has_axes(type); type = type->element)
        ++*inner;
    if (!has_rank(arg, parameter, *inner))
        return false;
    for (uint32_t axis = arg->rank - *inner; axis < arg->rank; axis++, element = element->element)
        if (arg->shape[axis] != element->count)
            return false;
    return api_kind_of(element) == arg->type && (!is_opaque || arg->element_size == element->size);
}

static ambi_status refuse_rank(const EntryCall *call, uint32_t index, uint32_t inner,
                               ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    const ambi_arg *arg = call->slots[index].arg;
    Text words = {0};
    text_format(&words, "has rank %" PRIu32 ", but must have rank %" PRIu32 "%s", arg->rank,
                parameter->rank + inner - parameter->has_leading_axes,
                parameter->has_leading_axes ? " or more" : "");
    if (inner) {
        text_format(&words, ", of which the last %s each element, ",
                    inner > 1 ? "axes hold" : "axis holds");
        type_print(&words, parameter->element);
    }
    text_put(&words, "; it is ");
    describe_memory(&words, arg);
    const ambi_status status = refuse(call, index, error, "%s", text_string(&words));
    text_free(&words);
    return status;
}

static bool count_bytes(uint64_t each, const int64_t *dims, uint32_t rank, uint64_t *bytes) {
    bool overflows = false;
    *bytes = each;
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (!dims[axis]) {
            *bytes = 0;
            return true;
        }
        overflows |= __builtin_mul_overflow(*bytes, (uint64_t)dims[axis], bytes);
    }
    return !overflows && *bytes <= INT64_MAX;
}

static ambi_status bind_number(EntryCall *call, uint32_t index, ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    const Type *lane = type_lane(parameter->element);
    ArgumentSlot *slot = &call->slots[index];
    Bits bits = 0;
    if (parameter->mode >= MODE_OUT)
        return refuse(call, index, error, "is a number, but must be memory that it can write");
    if (parameter->rank || !type_is_scalar(lane) || !conversion_fit(slot->arg, lane, &bits))
        return refuse_type(call, index, error);
    slot->bytes = parameter->element->size;
    if (!(slot->host = scratch_take(&call->scratch, slot->bytes)))
        return api_fail_memory(error);
    for (uint64_t at = 0; at < slot->bytes; at += lane->size)
        bits_store(lane, slot->host + at, bits);
    slot->source = parameter->mode == MODE_VALUE ? SOURCE_VALUE : SOURCE_HOST;
    slot->reach = (ViewReach){(uintptr_t)slot->host, slot->bytes};
    call->arguments[index].value = slot->host;
    return AMBI_OK;
}

static void gather(unsigned char *to, const ArgumentSlot *slot, const SizedView *view) {
    const uint64_t size = view->element_bytes;
    for (uint64_t at = 0, i = 0; at < slot->bytes; at += size, i++) {
        uint64_t address = (uintptr_t)slot->host, rest = i;
        for (uint32_t d = view->rank; d-- > 0; rest /= (uint64_t)view->at.dims[d])
            address += view_distance(&view->at, d, (int64_t)(rest % (uint64_t)view->at.dims[d]));
        memcpy(to + at, (const void *)(uintptr_t)address, size);
    }
}

// A value is copied, since the caller's may be misaligned or lie in an array that is written.
static ambi_status bind_host(EntryCall *call, uint32_t index, const SizedView *given,
                             ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    ArgumentSlot *slot = &call->slots[index];
    if (!slot->arg->data && slot->bytes)
        return refuse(call, index, error, "points at NULL");
    slot->host = slot->arg->data;
    slot->reach = view_reach(&given->at, given->rank, given->element_bytes);
    slot->reach.start += (uintptr_t)slot->host;
    slot->source = parameter->mode == MODE_VALUE ? SOURCE_VALUE : SOURCE_HOST;
    if (slot->source == SOURCE_HOST)
        return AMBI_OK;
    unsigned char *copy = scratch_take(&call->scratch, slot->bytes);
    if (!copy)
        return api_fail_memory(error);
    gather(copy, slot, given);
    slot->scattered = NULL;
    if (type_lane(parameter->element)->kind == TYPE_BOOL)
        for (uint64_t at = 0; at < slot->bytes; at++)
            copy[at] = copy[at] != 0;
    call->arguments[index].value = copy;
    return AMBI_OK;
}

static ambi_status bind_buffer(EntryCall *call, uint32_t index, const SizedView *given,
                               ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    ArgumentSlot *slot = &call->slots[index];
    const ambi_buffer *buffer = slot->arg->buffer;
    const uint64_t offset = slot->arg->offset;
    if (parameter->mode == MODE_VALUE)
        return refuse(call, index, error, "is a buffer, but must be a value");
    if (!buffer)
        return refuse(call, index, error, "has no buffer");
    if (buffer->device != call->plan->device)
        return refuse(call, index, error, "is a buffer of another device");
    if (buffer->is_pinned)
        return refuse(call, index, error, "is pinned host memory: pass it as an array, or copy it");
    const ViewReach reach = view_reach(&given->at, given->rank, given->element_bytes);
    const uint64_t start = offset + reach.start;
    if (offset > buffer->size || start > buffer->size || reach.bytes > buffer->size - start)
        return refuse(call, index, error,
                      "is out of range: %" PRIu64 " bytes at offset %" PRId64
                      " of a buffer of %" PRIu64,
                      reach.bytes, (int64_t)start, buffer->size);
    EvalView *view = &call->arguments[index].view;
    view->memory = buffer->block;
    view->offset = buffer->offset + offset;
    slot->source = SOURCE_BUFFER;
    if (slot->bytes && parameter->mode >= MODE_OUT &&
        buffer->block->memory->forbidden & KERNELS_WRITE)
        return refuse(call, index, error, "is CL_MEM_READ_ONLY, but may be written");
    const uint32_t alignment = parameter->element->alignment;
    const uint64_t steps =
        slot->bytes && slot->arg->strides ? view_stride_bits(&given->at, given->rank) : 0;
    if (slot->bytes && ((buffer->block->memory->address + view->offset) | steps) & (alignment - 1))
        return refuse(call, index, error, "is not aligned to %" PRIu32 " bytes", alignment);
    return AMBI_OK;
}

// Whether its elements are less than 2^62 bytes apart.
static bool strides_are_moderate(const ambi_arg *arg) {
    Wide reach = 0;
    for (uint32_t axis = 0; axis < arg->rank; axis++) {
        const Wide distance = (Wide)arg->strides[axis] * (arg->shape[axis] - 1);
        reach += wide_min(distance < 0 ? -distance : distance, INT64_MAX);
    }
    return reach < (Wide)1 << 62;
}

// The first `axes` of the argument, as a view of that rank.
static bool describe_axes(EntryCall *call, const ambi_arg *arg, uint32_t axes, SizedView *view) {
    if (axes == view->rank) {
        memcpy(view->at.dims, arg->shape, axes * sizeof(int64_t));
        memcpy(view->at.strides, arg->strides, axes * sizeof(int64_t));
        return true;
    }
    EvalSplit *split = scratch_take(&call->scratch, sizeof *split);
    if (split)
        view_merge(&view->at, split, view->rank, axes + 1 - view->rank, arg->shape, arg->strides);
    return split != NULL;
}

// `given` has the parameter's view, and becomes one of scalars if its elements are not contiguous.
static ambi_status bind_strides(EntryCall *call, uint32_t index, uint32_t inner, SizedView *given,
                                ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    ArgumentSlot *slot = &call->slots[index];
    const ambi_arg *arg = slot->arg;
    if (!strides_are_moderate(arg))
        return refuse(call, index, error, "has strides that reach past any memory");
    uint64_t scalar = given->element_bytes;
    bool is_whole = true;
    for (uint32_t axis = arg->rank - inner; axis < arg->rank; axis++) {
        scalar /= (uint64_t)arg->shape[axis];
        is_whole &= arg->shape[axis] == 1 || arg->strides[axis] == (int64_t)scalar;
    }
    if (!is_whole)
        *given = (SizedView){.rank = arg->rank < MAX_RANK ? arg->rank : MAX_RANK,
                             .element_bytes = scalar};
    if (given->rank && !describe_axes(call, arg, arg->rank - (is_whole ? inner : 0), given))
        return api_fail_memory(error);
    if (parameter->mode >= MODE_OUT && view_overlaps_itself(given))
        return refuse(call, index, error, "overlaps itself, but may be written");
    if (is_whole)
        call->arguments[index].view = given->at;
    else if ((slot->scattered = scratch_take(&call->scratch, sizeof *given)))
        *slot->scattered = *given;
    return call->scratch.failed ? api_fail_memory(error) : AMBI_OK;
}

static ambi_status bind_dimensions(EntryCall *call, uint32_t index, uint32_t axes,
                                   ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    ArgumentSlot *slot = &call->slots[index];
    EvalView *view = &call->arguments[index].view;
    const int64_t *shape = slot->arg->shape;
    uint64_t rows = 0;
    slot->leading = shape;
    slot->leading_count = parameter->has_leading_axes ? axes + 1 - parameter->rank : 1;
    if (!count_bytes(parameter->element->size, shape, axes, &slot->bytes) ||
        !count_bytes(1, shape, slot->leading_count, &rows))
        return refuse(call, index, error, "is larger than any memory");
    for (uint32_t d = 0; d < parameter->rank; d++)
        view->dims[d] = d ? shape[d + slot->leading_count - 1] : (int64_t)rows;
    view_make_contiguous(view, parameter->rank, parameter->element->size);
    return AMBI_OK;
}

static ambi_status bind_memory(EntryCall *call, uint32_t index, ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    ArgumentSlot *slot = &call->slots[index];
    const ambi_arg *arg = slot->arg;
    uint32_t inner;
    if (!has_axes_of(arg, parameter, &inner))
        return has_rank(arg, parameter, inner) || (arg->type == AMBI_STRUCT && inner)
                   ? refuse_type(call, index, error)
                   : refuse_rank(call, index, inner, error);
    if (parameter->mode >= MODE_OUT && arg->flags & AMBI_READ_ONLY)
        return refuse(call, index, error, "is read-only, but may be written");
    slot->is_fresh = arg->flags & AMBI_FRESH;
    if (slot->is_fresh && parameter->mode != MODE_OUT)
        return refuse(call, index, error, "is marked fresh, but is not an `out` parameter");
    TRY(bind_dimensions(call, index, arg->rank - inner, error));
    SizedView given = {call->arguments[index].view, parameter->rank, parameter->element->size};
    if (arg->strides && slot->bytes)
        TRY(bind_strides(call, index, inner, &given, error));
    return arg->kind == AMBI_ARG_HOST ? bind_host(call, index, &given, error)
                                      : bind_buffer(call, index, &given, error);
}

static ambi_status bind_one(EntryCall *call, uint32_t index, ambi_error **error) {
    ArgumentSlot *slot = &call->slots[index];
    // Clearing all the dimensions, few of which are used, took a tenth of a launch's time.
    EvalArgument *argument = &call->arguments[index];
    argument->value = argument->view.memory = NULL;
    argument->view.split = NULL;
    argument->view.offset = 0;
    argument->shape_unknown = false;
    if (slot->arg && slot->arg->kind != AMBI_ARG_OMITTED)
        return is_number(slot->arg) ? bind_number(call, index, error)
                                    : bind_memory(call, index, error);
    if (call->plan->parameters[index].mode != MODE_OUT)
        return refuse(call, index, error, "is missing");
    slot->source = SOURCE_OMITTED;
    slot->is_fresh = true;
    *argument = (EvalArgument){.shape_unknown = true};
    return AMBI_OK;
}

// The first argument that was given for leading axes of the same name; else `index` itself.
static uint32_t first_namesake(const EntryCall *call, uint32_t index) {
    IrVar *const *parameters = call->plan->function->parameters.items;
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (parameters[i]->has_leading_axes && call->slots[i].source != SOURCE_OMITTED &&
            parameters[i]->dims[0]->var == parameters[index]->dims[0]->var)
            return i;
    return index;
}

static ambi_status match_leading_axes(EntryCall *call, uint32_t index, ambi_error **error) {
    ArgumentSlot *slot = &call->slots[index];
    const uint32_t first = first_namesake(call, index);
    const ArgumentSlot *model = &call->slots[first];
    if (slot->source == SOURCE_OMITTED) {
        slot->leading = first == index ? call->arguments[index].view.dims : model->leading;
        slot->leading_count = first == index ? 1 : model->leading_count;
        return slot->leading_count + call->plan->parameters[index].rank - 1 > AMBI_MAX_AXES
                   ? refuse(call, index, error, "would have more than AMBI_MAX_AXES axes")
                   : AMBI_OK;
    }
    if (slot->leading_count == model->leading_count &&
        memcmp(slot->leading, model->leading, slot->leading_count * sizeof(int64_t)) == 0)
        return AMBI_OK;
    Text shapes = {0};
    describe_shape(&shapes, slot->leading, slot->leading_count);
    text_format(&shapes, ", but `%s` has ", call->plan->parameters[first].name);
    describe_shape(&shapes, model->leading, model->leading_count);
    const ambi_status status = refuse(
        call, index, error, "has a shape mismatch: its leading axes are %s", text_string(&shapes));
    text_free(&shapes);
    return status;
}

static ambi_status bind_shapes(EntryCall *call, ambi_error **error) {
    const Plan *plan = call->plan;
    for (uint32_t i = 0; i < plan->parameter_count; i++)
        if (plan->parameters[i].has_leading_axes)
            TRY(match_leading_axes(call, i, error));
    EvalFailure failure = {0};
    if (!eval_bind(plan->code, call->arguments, &call->binding, &failure))
        return fail_evaluation(error, AMBI_ERROR_REFUSED, &failure, (Span){0});
    for (uint32_t i = 0; i < plan->parameter_count; i++)
        if (call->slots[i].source == SOURCE_OMITTED &&
            !count_bytes(plan->parameters[i].element->size, call->arguments[i].view.dims,
                         plan->parameters[i].rank, &call->slots[i].bytes))
            return refuse(call, i, error, "would be larger than any memory");
    return AMBI_OK;
}

ambi_status binding_open(EntryCall *call, Plan *plan, const ambi_arg *args, size_t count,
                         ambi_error **error) {
    Scratch *scratch = &call->scratch;
    const uint32_t size_count = plan->function->sizes.count;
    scratch_open(scratch);
    call->plan = plan;
    call->packing.views = NULL;
    call->packing.count = 0;
    call->slots = scratch_take(scratch, plan->parameter_count * sizeof(ArgumentSlot));
    call->arguments = scratch_take(scratch, plan->parameter_count * sizeof(EvalArgument));
    call->binding.sizes = scratch_take(scratch, size_count * sizeof(int64_t));
    if (!call->slots || !call->arguments || !call->binding.sizes)
        return api_fail_memory(error);
    for (uint32_t i = 0; i < size_count; i++)
        call->binding.sizes[i] = SIZE_UNKNOWN;
    memset(call->slots, 0, plan->parameter_count * sizeof(ArgumentSlot));
    TRY(binding_check_form(args, count, error));
    TRY(place_all(call, args, count, error));
    for (uint32_t i = 0; i < plan->parameter_count; i++)
        TRY(bind_one(call, i, error));
    return bind_shapes(call, error);
}

ambi_arg binding_shape(const EntryCall *call, uint32_t index) {
    const Parameter *parameter = &call->plan->parameters[index];
    ambi_arg whole = {.type = AMBI_STRUCT, .element_size = parameter->element->size};
    const ArgumentSlot *slot = &call->slots[index];
    if (parameter->has_leading_axes)
        whole = ambi_shaped(whole, slot->leading_count, slot->leading);
    for (uint32_t d = parameter->has_leading_axes; d < parameter->rank; d++)
        whole.shape[whole.rank++] = call->arguments[index].view.dims[d];
    ambi_arg scalars = whole;
    const Type *type = parameter->element;
    for (; has_axes(type) && scalars.rank < AMBI_MAX_AXES; type = type->element)
        scalars.shape[scalars.rank++] = type->count;
    scalars.type = api_kind_of(type);
    scalars.element_size = type->size;
    return type_is_scalar(type) ? scalars : whole;
}
