// Queued work, and the rules of stream capture, for the stand-in for CUDA and the mock of HIP. A
// call that breaks a rule spoils the capture, as it would with the real driver.
#ifndef AMBI_TESTS_STAND_IN_CAPTURE_H
#define AMBI_TESTS_STAND_IN_CAPTURE_H

#include "stand_in.h"

#include <stdbool.h>

#define REQUIRE(rule)                                                                              \
    do {                                                                                           \
        const int breach = (rule);                                                                 \
        if (breach)                                                                                \
            return breach;                                                                         \
    } while (0)

// The includer has defined Launch, and defines these.
static void *take_memory(size_t bytes);
static void give_back_memory(void *start);
static void run_kernel(Launch *launch);

enum { NON_BLOCKING = 1, MODE_RELAXED = 2 };
enum { NOT_PERMITTED = 900, SPOILT = 901, IMPLICIT = 906, MOST_STREAMS = 4096 };

// A copy, a fill of `width` bytes of `value`, or with no bytes the launch of the module at `from`.
typedef struct {
    char *to;
    const char *from;
    size_t bytes, width;
    unsigned value;
    Launch launch;
} Work;

typedef struct {
    void (*destroy)(void *context);
    void *context;
} UserObject;

// An executable graph is another reference to the same.
typedef struct {
    int references, mode;
    uint64_t id;
    bool is_spoilt;
    Work *work;
    size_t work_count;
    UserObject *objects[16];
    size_t object_count;
} Graph;

// A stream or an event.
typedef struct {
    Graph *capture;
    bool is_blocking;
    int device;
    double milliseconds;
} Point;

typedef struct Allocation {
    char *start;
    size_t bytes;
    struct Allocation *next;
    int kind, device;
} Allocation;

static Point *captured[MOST_STREAMS];
static size_t captured_count;
static _Thread_local int thread_mode;
static Allocation *allocations; // memory and modules
static Work late_work;

static void *allocate(size_t bytes) {
    Allocation *made = malloc(sizeof *made);
    *made = (Allocation){.start = take_memory(bytes), .bytes = bytes, .next = allocations};
    live_objects++;
    allocations = made;
    return made->start;
}

static Allocation **find_allocation(const char *address) {
    Allocation **link = &allocations;
    while (*link && (address < (*link)->start || address >= (*link)->start + (*link)->bytes))
        link = &(*link)->next;
    return link;
}

// Work runs as late as it can: when the next is queued, or the host waits.
static void catch_up(void) {
    Work work = late_work;
    late_work = (Work){0};
    if (work.from && work.bytes)
        memcpy(work.to, work.from, work.bytes);
    if (work.from && !work.bytes)
        run_kernel(&work.launch);
    for (size_t at = 0; work.width && at < work.bytes; at += work.width)
        memcpy(work.to + at, &work.value, work.width);
}

static void deallocate(void *start) {
    Allocation **link = find_allocation(start), *found = *link;
    if (!found) {
        printf("misused: what is freed is not allocated\n");
        return;
    }
    catch_up();
    *link = found->next;
    free(found);
    give_back_memory(start);
    live_objects--;
}

static int spoil(Graph *graph) {
    graph->is_spoilt = true;
    return NOT_PERMITTED;
}

// For a call that CUDA deems unsafe during any capture that is not relaxed.
static int check_mode(void) {
    int result = 0;
    for (size_t i = 0; thread_mode != MODE_RELAXED && i < captured_count; i++)
        if (captured[i]->capture->mode != MODE_RELAXED)
            result = spoil(captured[i]->capture);
    return result;
}

static Graph *capture_of(const Point *point) {
    return point ? point->capture : NULL;
}

// The capture that a use of stream 0 would depend on.
static Graph *capture_barring(const Point *stream) {
    for (size_t i = 0; !stream && i < captured_count; i++)
        if (captured[i]->is_blocking)
            return captured[i]->capture;
    return NULL;
}

static int check_stream(const Point *stream) {
    if (capture_barring(stream))
        return spoil(capture_barring(stream));
    const Graph *capture = capture_of(stream);
    return capture && capture->is_spoilt ? SPOILT : 0;
}

static int check_not_captured(const Point *point) {
    return capture_of(point) ? spoil(point->capture) : check_stream(point);
}

static int await(const Point *point) {
    catch_up();
    const int result = check_not_captured(point);
    return result ? result : check_mode();
}

static int queue(Point *stream, Work work) {
    Graph *graph = capture_of(stream);
    const int result = check_stream(stream);
    if (!result && graph) {
        graph->work = realloc(graph->work, (graph->work_count + 1) * sizeof work);
        graph->work[graph->work_count++] = work;
    } else if (!result) {
        catch_up();
        late_work = work;
    }
    return result;
}

static void join(Point *stream, Graph *graph) {
    stream->capture = graph;
    captured[captured_count++] = stream;
}

static void begin_capture(Point *stream, int mode) {
    static uint64_t last_id;
    Graph *graph = make_object(sizeof *graph);
    *graph = (Graph){.references = 1, .mode = mode, .id = last_id++};
    join(stream, graph);
}

static int follow(Point *stream, const Point *event) {
    if (event->capture && stream && !stream->capture)
        join(stream, event->capture);
    if (capture_of(stream) != event->capture)
        return spoil(event->capture ? event->capture : stream->capture);
    return check_stream(stream);
}

static void release_object(UserObject *object) {
    object->destroy(object->context);
    free_object(object);
}

static void release_graph(Graph *graph) {
    if (--graph->references)
        return;
    catch_up();
    while (graph->object_count)
        release_object(graph->objects[--graph->object_count]);
    free(graph->work);
    free_object(graph);
}

// NULL if it was spoilt.
static Graph *end_capture(const Point *stream) {
    Graph *graph = stream->capture;
    for (size_t i = captured_count; i-- > 0;) {
        if (captured[i]->capture == graph) {
            captured[i]->capture = NULL;
            captured[i] = captured[--captured_count];
        }
    }
    if (!graph->is_spoilt)
        return graph;
    release_graph(graph);
    return NULL;
}

static int replay(const Graph *graph, Point *stream) {
    const int result = check_not_captured(stream);
    for (size_t i = 0; !result && i < graph->work_count; i++) {
        const Work work = graph->work[i];
        if ((work.to && !*find_allocation(work.to)) || (work.from && !*find_allocation(work.from)))
            printf("misused: a graph uses what is not allocated\n");
        else
            queue(stream, work);
    }
    return result;
}

static void *new_stream(unsigned flags) {
    Point *stream = make_object(sizeof *stream);
    stream->is_blocking = !(flags & NON_BLOCKING);
    return stream;
}

static UserObject *new_user_object(void *context, void (*destroy)(void *)) {
    UserObject *object = make_object(sizeof *object);
    *object = (UserObject){destroy, context};
    return object;
}

static int exchange_mode(int *mode) {
    const int former = thread_mode;
    thread_mode = *mode;
    *mode = former;
    return 0;
}

// The status is 1 in a capture, and 2 if that is spoilt.
static int ask_if_capturing(const Point *stream, int *status) {
    REQUIRE(capture_barring(stream) ? IMPLICIT : 0);
    *status = capture_of(stream) ? 1 + stream->capture->is_spoilt : 0;
    return 0;
}

static int describe_capture(const Point *stream, uint64_t *id, Graph **graph) {
    *id = stream->capture->id;
    if (graph)
        *graph = stream->capture;
    return 0;
}

#endif
