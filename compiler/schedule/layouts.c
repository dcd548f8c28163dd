// Specializes a kernel on the layouts of its arguments.
//
// A permuted argument is passed in the order of its memory, and the body sees a permutation of it.
// The optimizer folds that away, so the scheduler needs to know only which strides are not implied.
#include "schedule/layouts.h"

#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/clone.h"
#include "reduce/reduce.h"
#include "schedule/axis_order.h"

#include <stdlib.h>

// A dimension that is broadcast, or has one element, costs nothing wherever it stands.
static bool has_place_in_memory(const EvalView *view, uint32_t dimension) {
    return view->dims[dimension] > 1 && view->strides[dimension];
}

static void order_by_strides(const EvalView *view, uint32_t rank, uint8_t *order) {
    for (uint32_t d = 0; d < rank; d++)
        order[d] = (uint8_t)d;
    for (uint32_t outer = 0; outer < rank; outer++)
        for (uint32_t inner = outer + 1; inner < rank; inner++) {
            const uint8_t a = order[outer], b = order[inner];
            if (has_place_in_memory(view, a) && has_place_in_memory(view, b) &&
                llabs(view->strides[a]) < llabs(view->strides[b])) {
                order[outer] = b;
                order[inner] = a;
            }
        }
}

ArgumentLayout argument_layout(EvalView *view, const Type *type) {
    ArgumentLayout result = {0};
    if (!view_first_contiguous(view, type->count, type->element->size))
        return result;
    uint8_t order[MAX_RANK] = {0};
    order_by_strides(view, type->count, order);
    view_permute(view, type->count, order);
    for (uint32_t d = 0; d < type->count; d++)
        result.turns[d] = (int8_t)(order[d] - d);
    result.layout = layout_strided(view_first_contiguous(view, type->count, type->element->size));
    if (view->split)
        result.layout.carries[view->split_dimension] = (uint8_t)view->split->count;
    return result;
}

int64_t view_word(const EvalView *view, uint64_t element_bytes, LayoutWord word) {
    if (word.kind == WORD_STRIDE)
        return view->strides[word.dimension] / (int64_t)element_bytes;
    if (!view_is_split_at(view, word.dimension) || word.carry >= view->split->count)
        return word.kind == WORD_STEP || word.kind == WORD_PERIOD;
    if (word.kind == WORD_START || word.kind == WORD_STEP)
        return word.kind == WORD_START ? view->split_start : view->split_step;
    return word.kind == WORD_PERIOD
               ? view->split->carries[word.carry].period
               : view->split->carries[word.carry].jump / (int64_t)element_bytes;
}

static void lay_out_parameter(Cloner *cloner, IrVar *parameter, const ArgumentLayout *given) {
    const uint32_t rank = parameter->type->count;
    IrExpr **dims = NEW_ARRAY(cloner->session, IrExpr *, rank);
    uint8_t back[MAX_RANK] = {0};
    for (uint32_t d = 0; d < rank; d++) {
        dims[d] = parameter->dims[(int)d + given->turns[d]];
        back[(int)d + given->turns[d]] = (uint8_t)d;
    }
    parameter->dims = dims;
    parameter->layout = given->layout;
    IrExpr *passed = ir_variable(cloner->session, parameter, parameter->span);
    IrExpr *seen = make_permuted(cloner->session, passed, back, parameter->span);
    if (seen != passed)
        clone_replace(cloner, parameter, seen);
}

IrFunction *kernel_for_layouts(Session *session, const IrFunction *kernel,
                               const ArgumentLayout *layouts, bool keeps_axes) {
    IrFunction *copy = clone_root(session, kernel);
    Cloner cloner = {.session = session, .owner = copy};
    for (uint32_t i = 0; i < copy->parameters.count; i++)
        if (copy->parameters.items[i]->mode != MODE_VALUE)
            lay_out_parameter(&cloner, copy->parameters.items[i], &layouts[i]);
    if (cloner.replacements.count) {
        copy->shared = (IrVarList){0};
        copy->body = clone_chain(&cloner, copy->body);
        if (copy->kind == FUNCTION_MAP_KERNEL && !keeps_axes && !reductions_are_ordered(copy))
            axis_order_choose(session, copy);
    }
    return copy;
}

static IrExpr *add_copied_view(Builder *b, const char *name, const Type *unit, Mode mode) {
    const IrFunction *kernel = b->function;
    const uint32_t rank = kernel->axes.count;
    IrVar *view =
        add_parameter(b, name, type_view(b->session, unit, rank, SPACE_DEVICE, mode == MODE_IN));
    view->mode = mode;
    view->dims = NEW_ARRAY(b->session, IrExpr *, rank);
    IrExpr *element = ir_new_expr(b->session, IR_ELEMENT, unit, b->span, rank + 1);
    element->operands[0] = make_ref(b, view);
    for (uint32_t d = 0; d < rank; d++) {
        view->dims[d] = make_ref(b, kernel->sizes.items[d]);
        element->operands[d + 1] = make_ref(b, kernel->axes.items[d].index);
    }
    return element;
}

IrFunction *kernel_for_copying(Session *session, uint32_t unit_bytes, uint32_t rank) {
    IrFunction *kernel = NEW(session, IrFunction);
    *kernel = (IrFunction){.kind = FUNCTION_MAP_KERNEL,
                           .name = "copy_view",
                           .spelling = "copy_view",
                           .result = VOID_TYPE};
    Builder b = {.session = session, .function = kernel};
    for (uint32_t d = 0; d < rank; d++) {
        IrVar *size = ir_new_var(session, kernel, VAR_SIZE, "n", I64_TYPE, b.span);
        const IrAxis axis = {make_variable(&b, VAR_INDEX, "i", I64_TYPE), make_zero(&b, I64_TYPE),
                             make_ref(&b, size)};
        PUSH(session, kernel->sizes, size);
        PUSH(session, kernel->axes, axis);
    }
    IrExpr *from = add_copied_view(&b, "from", type_unsigned(unit_bytes), MODE_IN);
    add_assignment(&b, add_copied_view(&b, "to", type_unsigned(unit_bytes), MODE_OUT), from);
    kernel->body = b.out.first;
    kernel->effects = effects_of_chain(kernel->body);
    return kernel;
}
