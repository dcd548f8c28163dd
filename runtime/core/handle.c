// Counted objects, and the sets in which queued work keeps them alive.
#include "core/handle.h"

#include <stdlib.h>

void *counted_create(size_t size, void (*destroy)(Counted *self)) {
    Counted *object = calloc(1, size);
    if (object) {
        atomic_init(&object->references, 1);
        object->destroy = destroy;
    }
    return object;
}

void *counted_retain(void *object) {
    if (object)
        atomic_fetch_add_explicit(&((Counted *)object)->references, 1, memory_order_relaxed);
    return object;
}

void counted_release(void *object) {
    Counted *counted = object;
    if (counted && atomic_fetch_sub_explicit(&counted->references, 1, memory_order_acq_rel) == 1)
        counted->destroy(counted);
}

void *heap_grow(void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity)
        return items;
    const size_t wanted = count ? count * 2 : 16;
    void *grown = realloc(items, wanted * item_size);
    if (grown)
        *capacity = wanted;
    return grown;
}

bool held_add_new(HeldSet *set, Counted *object) {
    Counted **items = heap_grow(set->items, set->count, &set->capacity, sizeof(Counted *));
    if (!items)
        return false;
    set->items = items;
    items[set->count++] = counted_retain(object);
    atomic_store_explicit(&object->held_in, set->epoch, memory_order_relaxed);
    return true;
}

void held_clear(HeldSet *set, uint64_t new_epoch) {
    for (size_t i = 0; i < set->count; i++)
        counted_release(set->items[i]);
    set->count = 0;
    set->epoch = new_epoch;
}

void held_free(HeldSet *set) {
    held_clear(set, 0);
    free(set->items);
    *set = (HeldSet){0};
}
