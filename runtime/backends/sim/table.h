// A hash table on the heap, from a non-zero word to three words.
#ifndef AMBI_BACKENDS_SIM_TABLE_H
#define AMBI_BACKENDS_SIM_TABLE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t values[3];
} SimEntry;

// All zeros is empty.
typedef struct {
    SimEntry *entries;
    size_t count, capacity;
} SimTable;

// NULL if the key is not there.
const SimEntry *sim_table_find(const SimTable *table, uint64_t key);
// The values of a new entry are zeros. NULL if memory ran out.
SimEntry *sim_table_enter(SimTable *table, uint64_t key);
// Frees it, and leaves it empty.
void sim_table_clear(SimTable *table);

// Goes on from `hash`. Different single words never collide.
uint64_t sim_hash(uint64_t hash, const void *bytes, size_t size);

#endif
