// The axes of a group kernel that the compiler makes.
#ifndef AMBI_REDUCE_GRID_AXES_H
#define AMBI_REDUCE_GRID_AXES_H

#include "ir/build.h"

// A grid has three axes, so the first of them counts through any more, whose indexes this declares.
void merge_group_axes(Builder *b, IrAxisList *axes);

#endif
