// A hash table with open addressing, at most half full.
#include "backends/sim/table.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static uint64_t scramble(uint64_t word) {
    word = (word ^ word >> 32) * 0x9E3779B97F4A7C15;
    return word ^ word >> 29;
}

uint64_t sim_hash(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = scramble(scramble(hash + 1) ^ word);
    }
    return hash;
}

static SimEntry *probe(const SimTable *table, uint64_t key) {
    for (size_t at = scramble(key);; at++) {
        SimEntry *entry = &table->entries[at & (table->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

const SimEntry *sim_table_find(const SimTable *table, uint64_t key) {
    const SimEntry *entry = table->count ? probe(table, key) : NULL;
    return entry && entry->key ? entry : NULL;
}

static bool grow_table(SimTable *table) {
    SimTable grown = {NULL, table->count, table->capacity ? table->capacity * 2 : 16};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].key)
            *probe(&grown, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = grown;
    return true;
}

SimEntry *sim_table_enter(SimTable *table, uint64_t key) {
    if (table->count * 2 >= table->capacity && !grow_table(table))
        return NULL;
    SimEntry *entry = probe(table, key);
    table->count += !entry->key;
    entry->key = key;
    return entry;
}

void sim_table_clear(SimTable *table) {
    free(table->entries);
    *table = (SimTable){0};
}
