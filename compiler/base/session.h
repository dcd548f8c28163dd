// The state of one compilation: its arena, its diagnostics, and the way out when it must stop.
#ifndef AMBI_BASE_SESSION_H
#define AMBI_BASE_SESSION_H

#include "base/diagnostic.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct ArenaChunk ArenaChunk;

// All zeros is a fresh session. One thread uses it at a time.
struct Session {
    ArenaChunk *chunks;
    char *free_start;
    size_t free_bytes;
    size_t total_bytes;
    jmp_buf *escape;
    uintptr_t stack_floor; // non-zero while on the deep stack
    bool out_of_memory;
    Diagnostics diagnostics;
    struct EvalBuilder *constant_evaluator; // the bytecode of functions that constants have called
    uint64_t constant_steps;                // that the latest constant took
};

typedef void SessionStep(Session *session, void *context);

// Runs `step`. False if it reported an error, stopped or ran out of memory. Calls may nest.
bool session_run(Session *session, SessionStep *step, void *context);

// The same, on a stack with room for the tallest tree that the parser accepts. An embedder's thread
// may have only 512 KiB, so every recursive walk of a tree runs under this, and no user's callback.
bool session_run_deep(Session *session, SessionStep *step, void *context);

// Inside a step of `session`, runs `step` with a second session whose memory is freed however it
// ends. If either session stops, both do. Its errors, without their notes, pass to `session`.
void session_with_scratch(Session *session, SessionStep *step, void *context);

// Stops with an error at `where` if the deep stack is nearly spent. For recursion that the height
// of one tree does not bound, such as checking a function from the middle of another.
void session_check_stack(Session *session, Span where);

// Leaves the innermost running step. Report why first.
_Noreturn void session_stop(Session *session);
_Noreturn void session_out_of_memory(Session *session);

// Frees all that was allocated, and leaves a fresh session.
void session_free(Session *session);

// Zeroed memory that lives as long as the session. Only inside a step, which it leaves on failure.
void *session_allocate(Session *session, size_t count, size_t size);
void *session_copy(Session *session, const void *bytes, size_t size);
char *session_string(Session *session, const char *text, size_t length);
char *session_format(Session *session, const char *format, ...) PRINTF_LIKE(2, 3);

typedef struct {
    ArenaChunk *chunks;
    char *free_start;
    size_t free_bytes;
} SessionMark;

// Lets the session use again what it allocated after the mark. Nothing may still refer to that.
SessionMark session_mark(const Session *session);
void session_rewind(Session *session, SessionMark mark);

#define NEW(session, T) ((T *)session_allocate((session), 1, sizeof(T)))
#define NEW_ARRAY(session, T, count) ((T *)session_allocate((session), (count), sizeof(T)))

// A growable array in a session. All zeros is empty.
#define LIST(T)                                                                                    \
    struct {                                                                                       \
        T *items;                                                                                  \
        uint32_t count, capacity;                                                                  \
    }

// `item` points at each in turn. The list must not grow meanwhile.
#define EACH_ITEM(item, list)                                                                      \
    for (__typeof__(*(list).items) *item = (list).items;                                           \
         item && item < (list).items + (list).count; item++)

// `value` must not itself push to the list.
#define PUSH(session, list, value)                                                                 \
    ((list).items = session_grow((session), (list).items, (list).count, &(list).capacity,          \
                                 sizeof *(list).items),                                            \
     (list).items[(list).count] = (value), (void)(list).count++)

void *session_grow(Session *session, void *items, uint32_t count, uint32_t *capacity, size_t size);

#endif
