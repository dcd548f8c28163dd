// Gives some of a call's views contiguous memory for as long as it runs.
#include "core/packing.h"

PackedView packing_describe(const IrVar *parameter, const EvalView *view) {
    if (parameter->mode == MODE_VALUE)
        return (PackedView){0};
    PackedView described = {parameter->name, sized_view(view, parameter->type),
                            .is_written = parameter->mode != MODE_IN};
    const bool is_demanded =
        parameter->demand == DEMAND_DENSE || (parameter->demand == DEMAND_UNSPLIT && view->split);
    described.is_needed = is_demanded && !sized_is_contiguous(&described.given);
    return described;
}

static bool is_shared_with(const PackedView *owner, const PackedView *other) {
    return other != owner && other->name && views_are_same(&owner->given, &other->given);
}

// A copy would not see what is written through another view, unless that is the same and shares it.
static ambi_status find_sharers(const Packing *packing, PackedView *owner, ambi_error **error) {
    PackedView *const end = packing->views + packing->count;
    for (const PackedView *other = packing->views; other < end; other++)
        owner->is_written |= other->is_written && is_shared_with(owner, other);
    for (PackedView *other = packing->views; other < end; other++) {
        if (is_shared_with(owner, other)) {
            other->packed = owner->packed;
            other->is_packed = true;
        } else if (other != owner && other->name && (owner->is_written || other->is_written) &&
                   views_overlap(&owner->given, &other->given)) {
            return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, packing->mover.where,
                               "the arguments `%s` and `%s` of `%s` overlap, and `%s` must be "
                               "copied, since it is not contiguous",
                               owner->name, other->name, packing->callee, owner->name);
        }
    }
    return AMBI_OK;
}

ambi_status packing_begin(Packing *packing, ambi_error **error) {
    for (uint32_t i = 0; i < packing->count; i++) {
        PackedView *view = &packing->views[i];
        if (!view->is_needed || view->is_packed)
            continue;
        TRY(view_borrow_like(&packing->mover, &view->given, &view->packed, error));
        view->is_packed = view->is_owner = true;
        TRY(find_sharers(packing, view, error));
        TRY(view_copy(&packing->mover, &view->packed, &view->given, error));
    }
    return AMBI_OK;
}

ambi_status packing_finish(const Packing *packing, ambi_error **error) {
    for (uint32_t i = 0; i < packing->count; i++) {
        const PackedView *view = &packing->views[i];
        if (view->is_owner && view->is_written)
            TRY(view_copy(&packing->mover, &view->given, &view->packed, error));
    }
    return AMBI_OK;
}

void packing_close(Packing *packing) {
    for (uint32_t i = 0; i < packing->count; i++)
        if (packing->views[i].is_owner)
            view_give_back(&packing->mover, &packing->views[i].packed);
    packing->count = 0;
}
