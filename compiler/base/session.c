// The arena, and protected calls on the caller's stack or a deep one.
#include "base/session.h"

#include "base/floats.h"
#include "base/text.h"
#include "os/os.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_CHUNK = 16 << 10,
    HUGE_PAGE = 2 << 20, // and the largest chunk
    // Address space only: pages are committed as a walk reaches them.
    DEEP_STACK_BYTES = 128 << 20,
    // What one walk over the tallest tree may need below a session_check_stack that passed.
    STACK_RESERVE_BYTES = 48 << 20,
};

struct ArenaChunk {
    ArenaChunk *next;
    max_align_t bytes[];
};

_Noreturn void session_stop(Session *session) {
    longjmp(*session->escape, 1);
}

_Noreturn void session_out_of_memory(Session *session) {
    session->out_of_memory = true;
    session_stop(session);
}

bool session_run(Session *session, SessionStep *step, void *context) {
    jmp_buf escape;
    jmp_buf *outer = session->escape;
    const uint32_t errors_before = session->diagnostics.error_count;
    if (!outer)
        session->out_of_memory = false;
    session->escape = &escape;
    if (setjmp(escape)) {
        session->escape = outer;
        if (outer && session->out_of_memory)
            session_stop(session);
        return false;
    }
    step(session, context);
    session->escape = outer;
    return session->diagnostics.error_count == errors_before;
}

typedef struct {
    Session *session;
    SessionStep *step;
    void *context;
    bool succeeded;
} DeepCall;

static void *run_on_deep_stack(void *argument) {
    DeepCall *call = argument;
    DEFAULT_FLOATS(inherited);
    const uintptr_t top = (uintptr_t)__builtin_frame_address(0);
    call->session->stack_floor = top - (DEEP_STACK_BYTES - STACK_RESERVE_BYTES);
    call->succeeded = session_run(call->session, call->step, call->context);
    call->session->stack_floor = 0;
    return NULL;
}

static bool run_in_thread(DeepCall *call) {
    OsThread thread;
    return !os_start_thread(&thread, DEEP_STACK_BYTES, run_on_deep_stack, call) &&
           !os_join_thread(thread);
}

bool session_run_deep(Session *session, SessionStep *step, void *context) {
    if (session->stack_floor)
        return session_run(session, step, context);
    DeepCall call = {session, step, context, false};
    // A jump cannot cross threads, so running out of memory is passed on from here.
    jmp_buf *outer = session->escape;
    session->escape = NULL;
    if (!run_in_thread(&call))
        session->out_of_memory = true;
    session->escape = outer;
    if (outer && session->out_of_memory)
        session_stop(session);
    return call.succeeded;
}

typedef struct {
    Session *session;
    SessionStep *step;
    void *context;
    bool is_finished;
} ScratchCall;

static void run_with_scratch(Session *scratch, void *context) {
    ScratchCall *call = context;
    call->session->escape = scratch->escape;
    call->step(scratch, call->context);
    call->is_finished = true;
}

static void adopt_errors(Session *session, void *scratch) {
    for (const Diagnostic *error = ((Session *)scratch)->diagnostics.first; error;
         error = error->next)
        report_error(session, error->span, "%s", error->message);
}

void session_with_scratch(Session *session, SessionStep *step, void *context) {
    Session scratch = {.stack_floor = session->stack_floor};
    jmp_buf *outer = session->escape;
    ScratchCall call = {session, step, context, false};
    session_run(&scratch, run_with_scratch, &call);
    const bool was_out_of_memory = session->out_of_memory || scratch.out_of_memory;
    session->escape = NULL; // so that nothing jumps past the freeing
    session_run(session, adopt_errors, &scratch);
    session->escape = outer;
    session->out_of_memory |= was_out_of_memory;
    session->diagnostics.has_bug |= scratch.diagnostics.has_bug;
    session_free(&scratch);
    if (!call.is_finished || session->out_of_memory)
        session_stop(session);
}

void session_check_stack(Session *session, Span where) {
    if ((uintptr_t)__builtin_frame_address(0) >= session->stack_floor)
        return;
    report_error(session, where, "calls and expressions together are nested past the limit");
    session_stop(session);
}

void session_free(Session *session) {
    while (session->chunks) {
        ArenaChunk *next = session->chunks->next;
        free(session->chunks);
        session->chunks = next;
    }
    *session = (Session){0};
}

// A large compilation would spend a third of its time taking page faults, one for each 4 KiB.
static char *add_chunk(Session *session, size_t bytes) {
    const size_t whole = sizeof(ArenaChunk) + bytes;
    ArenaChunk *chunk = whole == HUGE_PAGE ? os_allocate_huge_page(HUGE_PAGE) : calloc(1, whole);
    if (!chunk)
        session_out_of_memory(session);
    chunk->next = session->chunks;
    session->chunks = chunk;
    session->total_bytes += bytes;
    return (char *)chunk->bytes;
}

static void *allocate_in_new_chunk(Session *session, size_t bytes) {
    size_t chunk = session->total_bytes < SMALLEST_CHUNK ? SMALLEST_CHUNK : session->total_bytes;
    if (chunk >= HUGE_PAGE / 2)
        chunk = HUGE_PAGE - sizeof(ArenaChunk);
    char *memory = add_chunk(session, bytes > chunk / 4 ? bytes : chunk);
    if (bytes <= chunk / 4) {
        session->free_start = memory + bytes;
        session->free_bytes = chunk - bytes;
    }
    return memory;
}

void *session_allocate(Session *session, size_t count, size_t size) {
    const size_t alignment = alignof(uint64_t);
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        session_out_of_memory(session);
    bytes = bytes ? (bytes + alignment - 1) & -alignment : alignment;
    if (bytes > session->free_bytes)
        return allocate_in_new_chunk(session, bytes);
    char *memory = session->free_start;
    session->free_start += bytes;
    session->free_bytes -= bytes;
    return memory;
}

SessionMark session_mark(const Session *session) {
    return (SessionMark){session->chunks, session->free_start, session->free_bytes};
}

// Across chunks it does nothing, so that work at the end of one cannot keep making the next anew.
void session_rewind(Session *session, SessionMark mark) {
    if (session->chunks != mark.chunks || !mark.free_start)
        return;
    memset(mark.free_start, 0, mark.free_bytes - session->free_bytes);
    session->free_start = mark.free_start;
    session->free_bytes = mark.free_bytes;
}

void *session_copy(Session *session, const void *bytes, size_t size) {
    void *copy = session_allocate(session, 1, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *session_string(Session *session, const char *text, size_t length) {
    char *copy = session_allocate(session, 1, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *session_format(Session *session, const char *format, ...) {
    Text text = {.session = session};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

void *session_grow(Session *session, void *items, uint32_t count, uint32_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    if (count > UINT32_MAX / 2)
        session_out_of_memory(session);
    const uint32_t wanted = count ? count * 2 : 4;
    void *grown = session_allocate(session, wanted, size);
    *capacity = wanted;
    return count ? memcpy(grown, items, count * size) : grown;
}
