// What is known, before it runs, of how a view's elements lie in memory.
#ifndef AMBI_IR_LAYOUT_H
#define AMBI_IR_LAYOUT_H

#include "ir/ir.h"

// The most that one split dimension has: one between each two of a host's axes.
enum { MAX_CARRIES = 12 };

// From the layouts of the variables in it.
Layout layout_of(const IrExpr *view);
// With run-time strides in the dimensions before `first_packed`.
Layout layout_strided(uint32_t first_packed);
// The first of the last dimensions that are contiguous: 0 if all are, and `rank` if none is.
uint32_t layout_first_packed(const Layout *layout, uint32_t rank);
bool layout_is_split(const Layout *layout);
// Whether a step in that dimension passes exactly over the next one.
static inline bool layout_merges(const Layout *layout, uint32_t dimension) {
    return layout->inner[dimension] == 0;
}

static inline uint32_t view_first_packed(const IrVar *view) {
    return layout_first_packed(&view->layout, view->type->count);
}

// A view is passed as a pointer and some *words*: for each dimension before the contiguous ones its
// stride, and if it is split, its start, its step, and each carry's period and jump.
typedef enum { WORD_STRIDE, WORD_START, WORD_STEP, WORD_PERIOD, WORD_JUMP } LayoutWordKind;

typedef struct {
    LayoutWordKind kind;
    uint32_t dimension, carry;
} LayoutWord;

// False past the last.
bool layout_word(const Layout *layout, uint32_t rank, uint32_t position, LayoutWord *word);

// How many of its operand's dimensions an IR_MERGE takes.
static inline uint32_t merged_count(const IrExpr *merge) {
    return merge->operands[0]->type->count + 1 - merge->type->count;
}

// Which dimension of its operand a derived view has there, unchanged; -1 if none.
int view_kept_dimension(const IrExpr *view, uint32_t dimension);

// Gives each view variable in the functions, which are an ir_reachable, the layout that follows
// from those of the last one's parameters. A callee's serves all of its calls.
void layouts_propagate(IrFunctionList functions);

// IR_PERMUTE, or the view itself if that is the order it has.
IrExpr *make_permuted(Session *session, IrExpr *view, const uint8_t *order, Span span);

#endif
