// A hash map in a session, from bytes, strings or addresses to pointers.
#ifndef AMBI_BASE_MAP_H
#define AMBI_BASE_MAP_H

#include "base/session.h"

typedef struct MapSlot MapSlot;

// All zeros is empty. Keys are copied. A missing key reads as NULL.
typedef struct {
    MapSlot *slots;
    uint32_t count, capacity;
} Map;

void *map_get(const Map *map, const void *key, size_t length);
void map_put(Session *session, Map *map, const void *key, size_t length, void *value);

void *map_get_string(const Map *map, const char *key);
void map_put_string(Session *session, Map *map, const char *key, void *value);

void *map_get_address(const Map *map, const void *key);
void map_put_address(Session *session, Map *map, const void *key, void *value);

#endif
