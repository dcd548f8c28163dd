// One description of each access that a kernel's own body makes to device memory: its subscripts as
// affine forms over the kernel's axes and the innermost loop, however they were spelt.
#ifndef AMBI_ANALYSIS_ACCESS_H
#define AMBI_ANALYSIS_ACCESS_H

#include "analysis/ranges.h"
#include "ir/layout.h"

typedef uint16_t AxisSet; // a bit for each axis
// A value that may follow any axis, since it comes from something that changes.
enum { ANY_AXIS = 1 << MAX_RANK };

// `form` is exact. The rest is for weighing costs, and holds away from the edges: it sees through
// a `clamp`, a `mod` or a choice.
typedef struct {
    Form form;
    int64_t strides[MAX_RANK], loop_stride, offset;
    uint64_t rest;     // a hash of its other terms
    AxisSet irregular; // axes that it follows, but by no stride
    bool is_bounded;   // near an edge, it is something else
} Subscript;

typedef struct {
    IrExpr *element;
    IrVar *view; // the kernel's parameter, or NULL for a view that could not be folded
    const Form *indexes;
    // Last dimensions of constant length, such as a pixel's channels, count as part of the one
    // before them. That is a *run*, and `row_rank` dimensions lie before it. A flattened
    // view is one run.
    uint32_t row_rank;
    Subscript *subscripts; // for those, and then for the position in the run
    const IrStmt *loop;    // the innermost around it, or NULL
    bool is_contiguous;    // its run is, as that of a parameter with a last stride is not
    bool is_read, is_written;
    bool is_whole;       // rather than a part of the element, and not through a view or an atomic
    bool is_borrowed;    // by a view or an atomic
    bool is_conditional; // within its loop
} Access;

typedef struct {
    LIST(Access *) list; // in the order of the code
    Map by_element;
    AxisSet *follows;   // by variable id
    Map indexes;        // see access_indexes
    uint32_t *mentions; // likewise
    uint32_t hidden;    // uses of views that are passed on, or cut, and so indexed out of sight
} Accesses;

// Runs range analysis too. `functions` is as it needs them.
const Accesses *accesses_describe(Session *session, IrFunctionList functions, Premises premises);
// The forms of the indexes of an IR_ELEMENT, a `load` or a `store`, in any function and space. NULL
// for any other expression.
static inline const Form *access_indexes(const Accesses *accesses, const IrExpr *access) {
    return map_get_address(&accesses->indexes, access);
}

// The variable that a view is all of, flattened or not; or NULL.
static inline IrVar *viewed_variable(const IrExpr *view) {
    view = view->kind == IR_FLATTEN ? view->operands[0] : view;
    return view->kind == IR_VARIABLE ? view->var : NULL;
}

static inline IrVar *viewed_parameter(const IrExpr *view) {
    IrVar *var = viewed_variable(view);
    return var && var->kind == VAR_PARAMETER ? var : NULL;
}

// The axes that its value may follow.
AxisSet axes_followed(const Accesses *accesses, const IrExpr *expr);

static inline const Subscript *access_column(const Access *access) {
    return &access->subscripts[access->row_rank];
}

static inline bool subscript_follows(const Subscript *subscript, uint32_t axis) {
    return subscript->strides[axis] || (subscript->irregular >> axis & 1);
}

// Whether a step along the axis moves it to another run.
bool access_changes_row(const Access *access, uint32_t axis);
// The first dimension of a view parameter's runs.
uint32_t view_row_rank(const IrVar *view);
// The most elements that one instruction can move, with none left over.
static inline uint32_t widest_block(const Type *element) {
    return WIDEST_ACCESS / alignment_of(element->size);
}

#endif
