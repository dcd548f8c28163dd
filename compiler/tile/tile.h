// The schedule of tile kernels: a group takes each index, and its threads share out the arrays.
#ifndef AMBI_TILE_TILE_H
#define AMBI_TILE_TILE_H

#include "ir/ir.h"

// A compile-time argument of a helper: a type, or else a number.
typedef struct {
    const Type *type;
    int64_t number;
} HelperArgument;

// A call of a function in stdlib/builtin/tiles.ambi, whose other compile-time arguments are
// inferred.
typedef struct {
    const char *name;
    const HelperArgument *given;
    uint32_t given_count, threads;
    IrExpr **operands;
    Span span;
} HelperCall;

typedef struct {
    const Target *target;
    uint32_t threads, stages; // the author's hints, or 0
    IrExpr *(*call)(void *context, const HelperCall *call);
    void *context;
} TileRequest;

bool has_matrix_cores(const Target *target); // AMD's

// Makes a checked tile kernel a group kernel. If that cannot be done it stays a map kernel, which
// means the same, and its `tile_remark` says why. False if it is then too large, which is an error.
bool tile_schedule(Session *session, IrFunction *kernel, const TileRequest *request);

#endif
