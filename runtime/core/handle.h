// Counted objects, and the sets in which queued work keeps them alive.
#ifndef AMBI_CORE_HANDLE_H
#define AMBI_CORE_HANDLE_H

#include "ambi.h"

#include <stdatomic.h>
#include <stdbool.h>

// The first member of each counted object.
typedef struct Counted Counted;
struct Counted {
    _Atomic uint64_t references;
    _Atomic uint64_t held_in; // the epoch of the last HeldSet that took it
    void (*destroy)(Counted *self);
};

// Zeroed memory that starts with a Counted of one reference; NULL if there is none.
void *counted_create(size_t size, void (*destroy)(Counted *self));
// Both take NULL.
void *counted_retain(void *object);
void counted_release(void *object);

// One reference to each of some objects. An object's stamp saves a search, at the price of an
// occasional second reference when two sets take turns.
typedef struct {
    Counted **items;
    size_t count, capacity;
    uint64_t epoch; // shared with no other set of the device, and renewed whenever it is emptied
} HeldSet;

bool held_add_new(HeldSet *set, Counted *object);
void held_clear(HeldSet *set, uint64_t new_epoch);
void held_free(HeldSet *set);

static inline bool held_has(const HeldSet *set, Counted *object) {
    return atomic_load_explicit(&object->held_in, memory_order_relaxed) == set->epoch;
}

// False if memory ran out.
static inline bool held_add(HeldSet *set, Counted *object) {
    return held_has(set, object) || held_add_new(set, object);
}

// Makes room for one more in a heap array. NULL, with the array as it was, if memory ran out.
void *heap_grow(void *items, size_t count, size_t *capacity, size_t item_size);

#endif
