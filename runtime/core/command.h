// The units of work that a stream runs, or records for a graph.
#ifndef AMBI_CORE_COMMAND_H
#define AMBI_CORE_COMMAND_H

#include "core/stream.h"

typedef enum { COMMAND_LAUNCH, COMMAND_SIMULATE, COMMAND_COPY, COMMAND_FILL } CommandKind;

typedef struct {
    BackendMemory *to, *from;
    uint64_t to_offset, from_offset, bytes;
    uint32_t pattern, pattern_bytes; // of a fill
} MemoryCommand;

typedef struct {
    CommandKind kind;
    const Build *build; // of a kernel
    double view_bytes;  // likewise, with each `inout` view twice
    union {
        BackendLaunch launch;
        SimLaunch simulation;
        MemoryCommand memory;
    };
} Command;

// Under the stream's lock, with all that the command uses held.
ambi_status command_submit(ambi_stream *stream, const Command *command, ambi_error **error);
// Queues it on `queue`, which is the stream's or one that is capturing.
ambi_status command_run(ambi_stream *stream, BackendQueue *queue, const Command *command,
                        ambi_error **error);

// Copies a command into a graph that is being recorded.
ambi_status graph_record(Recording *recording, const Command *command, ambi_error **error);
// False if memory ran out.
bool graph_note_use(Recording *recording, Block *block, bool is_written);

#endif
