// Open addressing with linear probing.
#include "base/map.h"

#include <string.h>

struct MapSlot {
    const void *key; // NULL in a free slot
    void *value;
    uint32_t length, hash;
};

// FNV-1a, folded so that the low bits, which pick the slot, depend on all of the state.
static uint32_t hash_key(const void *key, size_t length) {
    const unsigned char *bytes = key;
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3U;
    return (uint32_t)(hash ^ hash >> 32);
}

static MapSlot *find_slot(const Map *map, const void *key, size_t length, uint32_t hash) {
    for (uint32_t at = hash;; at++) {
        MapSlot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && slot->length == length && memcmp(slot->key, key, length) == 0))
            return slot;
    }
}

static void grow_map(Session *session, Map *map) {
    Map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8};
    grown.slots = NEW_ARRAY(session, MapSlot, grown.capacity);
    for (uint32_t i = 0; i < map->capacity; i++) {
        const MapSlot *slot = &map->slots[i];
        if (slot->key)
            *find_slot(&grown, slot->key, slot->length, slot->hash) = *slot;
    }
    *map = grown;
}

void *map_get(const Map *map, const void *key, size_t length) {
    return map->count ? find_slot(map, key, length, hash_key(key, length))->value : NULL;
}

void map_put(Session *session, Map *map, const void *key, size_t length, void *value) {
    if (map->count >= map->capacity / 4 * 3)
        grow_map(session, map);
    const uint32_t hash = hash_key(key, length);
    MapSlot *slot = find_slot(map, key, length, hash);
    if (!slot->key) {
        *slot = (MapSlot){session_copy(session, key, length), NULL, (uint32_t)length, hash};
        map->count++;
    }
    slot->value = value;
}

void *map_get_string(const Map *map, const char *key) {
    return map_get(map, key, strlen(key));
}

void map_put_string(Session *session, Map *map, const char *key, void *value) {
    map_put(session, map, key, strlen(key), value);
}

void *map_get_address(const Map *map, const void *key) {
    return map_get(map, &key, sizeof key);
}

void map_put_address(Session *session, Map *map, const void *key, void *value) {
    map_put(session, map, &key, sizeof key, value);
}
