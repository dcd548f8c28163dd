// What the stand-in drivers share. They run no kernel: they exist to fail when told to, and to
// notice what is leaked.
//
//   STAND_IN_FAIL=NAME:CODE   every call of that function fails with that code
//   STAND_IN_FAIL_AT=N        the Nth call that can fail runs out of memory, and prints its name
//   STAND_IN_LOST=CODE        after that call, so do all later ones, and all with this code
#ifndef AMBI_TESTS_STAND_IN_H
#define AMBI_TESTS_STAND_IN_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int live_objects;

static inline int number_in(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static inline int injected_failure(const char *function, int out_of_memory) {
    static int calls;
    const char *named = getenv("STAND_IN_FAIL");
    const size_t length = strlen(function);
    if (named && strncmp(named, function, length) == 0 && named[length] == ':')
        return (int)strtol(named + length + 1, NULL, 10);
    const int first = number_in("STAND_IN_FAIL_AT", INT32_MAX),
              lost = number_in("STAND_IN_LOST", 0);
    if (++calls == first)
        printf("injected: %s\n", function);
    if (lost && calls >= first)
        return lost;
    return calls == first ? out_of_memory : 0;
}

static inline void *make_object(size_t bytes) {
    live_objects++;
    return calloc(1, bytes);
}

static inline int free_object(void *object) {
    live_objects--;
    free(object);
    return 0;
}

__attribute__((destructor)) static void report_leaks(void) {
    if (live_objects)
        printf("leaked: %d\n", live_objects);
}

#endif
