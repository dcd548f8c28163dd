// AMD's matrix instructions, and the spreads that they work with.
#include "tile/spreader.h"

enum { SIDE = 16, LOG_SIDE = 4, WIDEST = 8, SIMULATED_GFX = 0x942 };

// From AMD's Matrix Instruction Calculator. A factor gets the first that takes it.
static const MatrixInstruction instructions[] = {
    {0x90a, 0x90a, CORES_MFMA, TYPE_I8, 4, 4, 2, false},
    {0x90a, 0x90a, CORES_MFMA, TYPE_F16, 4, 4, 2, true},
    {0x90a, 0x90a, CORES_MFMA, TYPE_BF16, 4, 4, 2, true},
    {0x940, 0x942, CORES_MFMA, TYPE_I8, 8, 4, 2, false},
    {0x940, 0x942, CORES_MFMA, TYPE_F16, 4, 4, 2, false},
    {0x940, 0x942, CORES_MFMA, TYPE_BF16, 4, 4, 2, false},
    {0x950, 0x950, CORES_MFMA, TYPE_I8, 16, 4, 2, false},
    {0x950, 0x950, CORES_MFMA, TYPE_F16, 8, 4, 2, false},
    {0x950, 0x950, CORES_MFMA, TYPE_BF16, 8, 4, 2, false},
    {0x90a, 0x90a, CORES_MFMA, TYPE_F32, 1, 4, 2, false},
    {0x940, 0x950, CORES_MFMA, TYPE_F32, 1, 4, 2, false},
    {0x1100, 0x1153, CORES_WMMA, TYPE_U8, 16, 1, 0, false},
    {0x1100, 0x1153, CORES_WMMA, TYPE_I8, 16, 1, 0, false},
    {0x1100, 0x1153, CORES_WMMA, TYPE_F16, 16, 1, 0, false},
    {0x1100, 0x1153, CORES_WMMA, TYPE_BF16, 16, 1, 0, false},
    {0x1200, 0x1201, CORES_WMMA, TYPE_U8, 8, 2, 3, false},
    {0x1200, 0x1201, CORES_WMMA, TYPE_I8, 8, 2, 3, false},
    {0x1200, 0x1201, CORES_WMMA, TYPE_F16, 8, 2, 3, false},
    {0x1200, 0x1201, CORES_WMMA, TYPE_BF16, 8, 2, 3, false},
};

bool has_matrix_cores(const Target *target) {
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(instructions); i++)
        found |= target->amd_gfx >= instructions[i].first_gfx &&
                 target->amd_gfx <= instructions[i].last_gfx;
    return found;
}

// Only `@math(fast)` may lose subnormals. Factors may be widened, which is exact.
static bool takes_factors(const Spreader *d, const MatrixInstruction *instruction,
                          const Type *element) {
    const TypeKind kind = instruction->element;
    return (!instruction->flushes || d->is_fast) &&
           (kind == element->kind || (kind == TYPE_I8 && element->kind == TYPE_U8) ||
            (kind == TYPE_BF16 && type_is_f8(element)) ||
            (kind == TYPE_F32 && !type_is_integer(element) && element->size < 4));
}

const MatrixInstruction *matrix_instruction_for(const Spreader *d, const IrExpr *product) {
    const Target *target = d->request->target;
    const Shape left = shape_of(product->operands[first_factor(product)]->type);
    const uint32_t gfx = target->capabilities.is_simulated ? SIMULATED_GFX : target->amd_gfx,
                   rows = left.lengths[0];
    if ((rows & (rows - 1)) || rows < SIDE ||
        (uint64_t)rows * target->warp < (uint64_t)SIDE << d->thread_bits ||
        product->type->element->count % SIDE || left.lengths[1] % SIDE ||
        (left.element->size > 2 && !product->callee->array.allows_tf32))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(instructions); i++) {
        const MatrixInstruction *each = &instructions[i];
        if (gfx >= each->first_gfx && gfx <= each->last_gfx &&
            target->warp == (each->cores == CORES_MFMA ? 64 : 32) &&
            takes_factors(d, each, left.element))
            return each;
    }
    return NULL;
}

Spread matrix_spread(const Spreader *d, const MatrixInstruction *instruction, const Shape *shape,
                     uint32_t width, const Spread *wanted) {
    Spread best = spread_for_matrix_cores(d, shape, instruction->sum_run_bits);
    for (uint32_t bits = 0; 1U << bits <= WIDEST && shape->lengths[1] % (SIDE << bits) == 0;
         bits++) {
        const Spread spread = spread_for_matrix_cores(d, shape, instruction->sum_run_bits + bits);
        if (wanted && spreads_share_threads(&spread, wanted))
            return spread;
        best = 1U << bits <= width ? spread : best;
    }
    return best;
}

uint32_t matrix_run(const Spread *spread) {
    return 1U << spread->threads[LOG_SIDE].bit;
}
