// Lowers accesses to variables and memory, each under the guard that its checks make.
#include "analysis/ranges.h"
#include "lower/lowerer.h"

static Place lower_element(Lowerer *l, const IrExpr *element) {
    Builder *b = &l->b;
    const View view = lower_view(l, element->operands[0]);
    Place place = {make_copy_if_any(b, view.array), make_copy_if_any(b, view.valid)};
    IrExpr *indexes[MAX_RANK];
    lower_indexes(l, element, &view, indexes, &place.guard);
    if (!view.array)
        place.expr = make_deref(b, make_copy(b, view.pointer),
                                view.rank ? view_offset(l, &view, indexes, view.rank) : NULL);
    for (uint32_t d = 0; view.array && d < view.rank; d++)
        place.expr = make_index(b, place.expr, indexes[d]);
    return place;
}

static Place lower_part(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    Place whole = lower_place(l, expr->operands[0]);
    IrExpr *part = ir_copy_node(b->session, expr);
    part->facts = 0;
    if (expr->kind == IR_INDEX) {
        if (!ir_is_place(whole.expr) && !ir_is_part(whole.expr))
            whole.expr = make_frozen(b, "whole", whole.expr);
        IrExpr *index = lower_compact(l, expr->operands[1]);
        if (index_is_checked(l, expr, 1)) {
            index = lower_repeatable(l, "index", index);
            IrExpr *length = make_int(b, I32_TYPE, whole.expr->type->count);
            whole.guard = make_both(b, whole.guard,
                                    fault_check_index(l, expr, 1, make_copy(b, index), length));
        }
        part->operands[1] = index;
    }
    part->operands[0] = whole.expr;
    return (Place){part, whole.guard};
}

Place lower_place(Lowerer *l, const IrExpr *expr) {
    if (expr->kind == IR_VARIABLE)
        return (Place){make_copy(&l->b, l->bindings[expr->var->id].value), NULL};
    if (expr->kind == IR_ELEMENT)
        return lower_element(l, expr);
    return ir_is_part(expr) ? lower_part(l, expr) : (Place){lower_value(l, expr), NULL};
}

static IrExpr *make_block_access(Builder *b, const Type *array, const IrExpr *pointer,
                                 const IrExpr *value, uint32_t alignment) {
    IrExpr *access =
        make_operation(b, value ? OP_STORE_BLOCK : OP_LOAD_BLOCK, value ? VOID_TYPE : array,
                       make_copy(b, pointer), make_copy_if_any(b, value));
    access->number = alignment;
    return access;
}

// A vector or struct is aligned only as its scalars are, so a vendor's compiler moves it piecemeal.
// NULL unless the element is known to be better aligned than that.
static IrExpr *move_whole_element(Lowerer *l, const IrExpr *source, IrExpr *place, IrExpr *value) {
    enum { LARGEST_ELEMENT = 64 };
    Builder *b = &l->b;
    const Type *type = source->type;
    if (source->kind != IR_ELEMENT || source->number <= type->alignment ||
        type->size > LARGEST_ELEMENT || source->operands[0]->type->space != SPACE_DEVICE ||
        l->unit->target->is_cpu || place->kind != IR_DEREFERENCE)
        return NULL;
    const Type *one = type_array(b->session, type, 1);
    IrExpr *pointer = place->operand_count == 2
                          ? make_offset(b, place->operands[0], place->operands[1])
                          : place->operands[0];
    if (value)
        return make_block_access(b, one, pointer, make_node(b, IR_CONSTRUCT, one, value, NULL),
                                 source->number);
    return make_index(b, make_block_access(b, one, pointer, NULL, source->number),
                      make_zero(b, I32_TYPE));
}

void lower_write(Lowerer *l, const IrExpr *source, IrExpr *place, IrExpr *value) {
    IrExpr *whole = move_whole_element(l, source, place, value);
    if (whole)
        add_stmt(&l->b, IR_EVALUATE, whole);
    else
        add_assignment(&l->b, place, value);
}

IrExpr *lower_read(Lowerer *l, const IrExpr *source, Place place) {
    Builder *b = &l->b;
    IrExpr *block = move_whole_element(l, source, place.expr, NULL);
    if (block)
        place.expr = block;
    IrExpr *value = make_choice(b, place.guard, place.expr,
                                place.guard ? make_zero(b, place.expr->type) : NULL);
    const IrExpr *whole = ir_whole(source);
    const bool can_change =
        whole->kind == IR_ELEMENT || (whole->kind == IR_VARIABLE && whole->var->is_exposed);
    return l->is_strict && can_change ? make_ref(b, add_let(b, "value", value)) : value;
}

static IrExpr *check_block(Lowerer *l, const IrExpr *expr, const View *view, IrExpr *first,
                           uint32_t count) {
    Builder *b = &l->b;
    IrExpr *start = first->type == I32_TYPE ? first : make_cast(b, I64_TYPE, first);
    IrExpr *last_start = make_plus(b, make_copy(b, view->dims[0]), -(int64_t)count);
    IrExpr *inside = make_and(
        b, make_binary(b, OP_GREATER_EQUAL, make_copy(b, start), make_zero(b, start->type)),
        make_binary(b, OP_LESS_EQUAL, make_copy(b, start), last_start));
    IrExpr *const numbers[] = {make_copy(b, start), make_copy(b, view->dims[0]),
                               make_plus(b, make_cast(b, I64_TYPE, make_copy(b, start)), count)};
    const FaultSite site = {.kind = FAULT_SLICE,
                            .span = expr->span,
                            .subject = expr->operands[0]->span,
                            .is_unsigned = first->type->kind == TYPE_U64};
    return fault_check(l, site, inside, numbers);
}

// Where the alignment is not proved, it is worth a test at run time.
static IrExpr *lower_by_alignment(Lowerer *l, const IrExpr *expr, IrExpr *narrow, uint32_t widest,
                                  IrExpr *guard) {
    Builder *b = &l->b;
    IrExpr *wide = make_copy(b, narrow);
    wide->number = widest;
    IrExpr *is_aligned =
        make_operation(b, OP_IS_ALIGNED, BOOL_TYPE, make_copy(b, narrow->operands[0]), NULL);
    is_aligned->number = widest;
    // An offset that the optimizer cannot see through keeps the two ways apart.
    if (target_has_bug(l->unit->target, BUG_MERGED_ALIGNMENT))
        narrow->operands[0] =
            make_offset(b, narrow->operands[0],
                        make_operation(b, OP_OPAQUE, I32_TYPE, make_zero(b, I32_TYPE), NULL));
    if (narrow->type != VOID_TYPE)
        return lower_guarded(l, expr, lower_either(l, is_aligned, wide, narrow), guard);
    IrStmt *stores[2];
    for (int i = 0; i < 2; i++) {
        stores[i] = ir_new_stmt(b->session, IR_EVALUATE, b->span);
        stores[i]->value = i ? narrow : wide;
    }
    const IrChain outer = begin_chain(b);
    add_if(b, is_aligned, stores[0], stores[1]);
    add_if(b, guard, end_chain(b, outer), NULL);
    return NULL;
}

// In a view that is not contiguous. `value` is NULL for a load.
static IrExpr *lower_run_by_elements(Lowerer *l, const Type *array, const View *view,
                                     const IrExpr *first, IrExpr *value, IrExpr *guard) {
    Builder *b = &l->b;
    IrVar *loaded = value ? NULL : add_var(b, "block", array, NULL);
    IrVar *k = make_variable(b, VAR_INDEX, "k", I32_TYPE);
    IrChain outer = begin_chain(b);
    IrExpr *index = make_cast(b, offset_type(l, view), make_copy(b, first));
    index = make_exact(b, OP_ADD, index, make_ref(b, k));
    IrExpr *element = make_deref(b, make_copy(b, view->pointer), view_offset(l, view, &index, 1));
    IrExpr *part = make_index(b, value ? value : make_ref(b, loaded), make_ref(b, k));
    add_assignment(b, value ? element : part, value ? part : element);
    IrStmt *body = end_chain(b, (IrChain){0});
    add_for(b, k, make_zero(b, I32_TYPE), make_int(b, I32_TYPE, array->count), NULL, body);
    add_if(b, guard, end_chain(b, outer), NULL);
    return loaded ? make_ref(b, loaded) : NULL;
}

IrExpr *lower_block_access(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const bool is_store = expr->operation == OP_STORE;
    const Type *array = is_store ? expr->operands[2]->type : expr->type;
    const View view = lower_view(l, expr->operands[0]);
    IrExpr *first = lower_repeatable(l, "first", lower_compact(l, expr->operands[1]));
    IrExpr *value =
        is_store ? lower_repeatable(l, "block", lower_value(l, expr->operands[2])) : NULL;
    IrExpr *guard = make_copy_if_any(b, view.valid);
    if (node_is_checked(l, expr))
        guard = make_both(b, guard, check_block(l, expr, &view, first, array->count));
    const Layout layout = layout_of(expr->operands[0]);
    if (!layout_merges(&layout, 0))
        return lower_run_by_elements(l, array, &view, first, value, guard);
    IrExpr *pointer = make_offset(b, make_copy(b, view.pointer), view_offset(l, &view, &first, 1));
    const uint32_t widest = alignment_of(array->size);
    const bool can_be_wide = pointer->type->space >= SPACE_SHARED;
    uint32_t known =
        can_be_wide && expr->number > array->alignment ? expr->number : array->alignment;
    known = known < widest ? known : widest;
    IrExpr *access = make_block_access(b, array, pointer, value, known);
    if (known < widest && can_be_wide && !l->unit->target->is_cpu)
        return lower_by_alignment(l, expr, access, widest, guard);
    return lower_guarded(l, expr, access, guard);
}
