// Times each command of a stream, and adds them up by name.
#include "core/profile.h"

#include "core/plan.h"

#include <stdlib.h>
#include <string.h>

// Reading events waits for the device, so it is put off until there are this many.
enum { MOST_UNREAD = 1024 };

typedef struct {
    char *name;
    double launches, seconds, bytes;
    double occupancy; // the mean over those seconds
} ProfileRow;

typedef struct {
    BackendEvent *start, *end;
    size_t row;
    double occupancy, bytes;
} TimedCommand;

struct ambi_profile {
    Counted counted;
    const Backend *backend;
    ProfileRow *rows;
    size_t count, capacity;
    TimedCommand unread[MOST_UNREAD];
    size_t unread_count;
};

static void drop_events(ambi_profile *profile) {
    for (; profile->unread_count; profile->unread_count--) {
        const TimedCommand *timed = &profile->unread[profile->unread_count - 1];
        profile->backend->free_event(timed->start);
        if (timed->end)
            profile->backend->free_event(timed->end);
    }
}

static void destroy_profile(Counted *self) {
    ambi_profile *profile = (ambi_profile *)self;
    drop_events(profile);
    for (size_t i = 0; i < profile->count; i++)
        free(profile->rows[i].name);
    free(profile->rows);
    free(profile);
}

static bool add_up(ambi_profile *profile, const TimedCommand *timed, BackendError *cause) {
    double seconds = 0;
    if (!profile->backend->query_event(timed->end, true, &(bool){0}, cause) ||
        !profile->backend->elapsed(timed->start, timed->end, &seconds, cause))
        return false;
    ProfileRow *row = &profile->rows[timed->row];
    row->launches++;
    row->seconds += seconds;
    row->bytes += timed->bytes;
    row->occupancy = row->seconds > seconds ? row->occupancy + (timed->occupancy - row->occupancy) *
                                                                   seconds / row->seconds
                                            : timed->occupancy;
    return true;
}

// A command that failed has no end.
static ambi_status read_events(ambi_profile *profile, ambi_error **error) {
    BackendError cause = {0};
    bool is_read = true;
    for (size_t i = 0; is_read && i < profile->unread_count; i++)
        is_read = !profile->unread[i].end || add_up(profile, &profile->unread[i], &cause);
    drop_events(profile);
    return backend_outcome(is_read, &cause, error);
}

static bool find_row(ambi_profile *profile, const char *name, size_t *row) {
    for (*row = 0; *row < profile->count; ++*row)
        if (strcmp(profile->rows[*row].name, name) == 0)
            return true;
    ProfileRow *rows = heap_grow(profile->rows, profile->count, &profile->capacity, sizeof *rows);
    if (!rows)
        return false;
    profile->rows = rows;
    rows[*row] = (ProfileRow){.name = strdup(name), .occupancy = -1};
    profile->count += rows[*row].name != NULL;
    return rows[*row].name;
}

static const char *describe_command(ambi_stream *stream, const Command *command,
                                    TimedCommand *timed) {
    const Backend *backend = stream->device->backend;
    const bool is_copy = command->kind == COMMAND_COPY;
    if (is_copy || command->kind == COMMAND_FILL) {
        timed->bytes = (double)command->memory.bytes * (is_copy ? 2 : 1);
        return is_copy ? "(copy)" : "(fill)";
    }
    timed->bytes = command->view_bytes;
    if (backend->occupancy)
        timed->occupancy = backend->occupancy(stream->device->driver, &command->launch);
    return command->build->function->spelling;
}

ambi_status profile_before(ambi_stream *stream, const Command *command, ambi_error **error) {
    ambi_profile *profile = stream->profile;
    if (profile->unread_count == MOST_UNREAD)
        TRY(read_events(profile, error));
    TimedCommand timed = {.occupancy = -1};
    if (!find_row(profile, describe_command(stream, command, &timed), &timed.row))
        return api_fail_memory(error);
    BackendError cause = {0};
    if (!profile->backend->record_event(stream->queue, &timed.start, &cause))
        return fail_backend(error, &cause);
    profile->unread[profile->unread_count++] = timed;
    return AMBI_OK;
}

ambi_status profile_after(ambi_stream *stream, ambi_error **error) {
    ambi_profile *profile = stream->profile;
    BackendEvent *end = NULL;
    BackendError cause = {0};
    if (!profile->backend->record_event(stream->queue, &end, &cause))
        return fail_backend(error, &cause);
    profile->unread[profile->unread_count - 1].end = end;
    return AMBI_OK;
}

static ambi_status begin_profile(ambi_stream *stream, ambi_error **error) {
    if (stream->profile)
        return api_fail(error, AMBI_ERROR_USAGE, "the stream is already being profiled");
    if (!(stream->profile = counted_create(sizeof *stream->profile, destroy_profile)))
        return api_fail_memory(error);
    stream->profile->backend = stream->device->backend;
    return AMBI_OK;
}

ambi_status ambi_profile_begin(ambi_stream *stream, ambi_error **error) {
    TRY(stream_enter_own(stream, error));
    return stream_leave(stream, begin_profile(stream, error));
}

static ambi_status hand_over(ambi_profile *ended, ambi_profile **profile, ambi_error **error) {
    if (!ended)
        return api_fail(error, AMBI_ERROR_USAGE, "the stream is not being profiled");
    if (!profile)
        return fail_null(error, "the place for the profile");
    TRY(read_events(ended, error));
    *profile = counted_retain(ended);
    return AMBI_OK;
}

ambi_status ambi_profile_end(ambi_stream *stream, ambi_profile **profile, ambi_error **error) {
    if (profile)
        *profile = NULL;
    TRY(stream_enter_own(stream, error));
    const ambi_status status = hand_over(stream->profile, profile, error);
    counted_release(stream->profile);
    stream->profile = NULL;
    return stream_leave(stream, status);
}

ambi_profile *ambi_profile_retain(ambi_profile *profile) {
    return counted_retain(profile);
}

void ambi_profile_release(ambi_profile *profile) {
    counted_release(profile);
}

size_t ambi_profile_count(const ambi_profile *profile) {
    return profile ? profile->count : 0;
}

const char *ambi_profile_name(const ambi_profile *profile, size_t index) {
    return index < ambi_profile_count(profile) ? profile->rows[index].name : NULL;
}

double ambi_profile_number(const ambi_profile *profile, size_t index, ambi_profile_key key) {
    if (index >= ambi_profile_count(profile))
        return 0;
    const ProfileRow *row = &profile->rows[index];
    switch (key) {
    case AMBI_PROFILE_LAUNCHES: return row->launches;
    case AMBI_PROFILE_SECONDS: return row->seconds;
    case AMBI_PROFILE_BYTES: return row->bytes;
    case AMBI_PROFILE_OCCUPANCY: return row->occupancy;
    }
    return 0;
}
