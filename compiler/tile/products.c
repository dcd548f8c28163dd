// Matrix products, of factors in shared memory or in registers.
#include "tile/staging.h"

// See tensor_cores.ambi in stdlib/builtin.
enum { STEP_BYTES = 32, BLOCK = 16, WARPGROUP_BITS = 7, WIDEST_PRODUCT = 256 };

IrExpr *call_helper(Spreader *d, const char *name, const HelperArgument *given, uint32_t count,
                    IrExpr **operands) {
    return d->request->call(
        d->request->context,
        &(HelperCall){name, given, count, 1U << d->thread_bits, operands, d->b.span});
}

uint32_t first_factor(const IrExpr *product) {
    return product->callee->array.start == START_BEFORE;
}

static bool emulates_cores(const Target *target) {
    return target->capabilities.is_simulated && target->warp == 32;
}

static bool has_cores(const Target *target) {
    return target->nvidia_sm >= 80 || emulates_cores(target);
}

bool has_hopper_units(const Target *target) {
    return emulates_cores(target) ||
           (target->nvidia_sm == 90 && target->warp_style == WARP_STYLE_CUDA);
}

TensorCores cores_for(const Spreader *d, const IrExpr *product) {
    const Target *target = d->request->target;
    const Shape left = shape_of(product->operands[first_factor(product)]->type);
    const uint32_t rows = left.lengths[0], columns = product->type->element->count;
    const MatrixInstruction *instruction = matrix_instruction_for(d, product);
    if (instruction)
        return instruction->cores;
    // Only Hopper's are known to add f64s as `fma` does.
    const bool is_double = left.element->kind == TYPE_F64;
    const bool suits = is_double ? target->nvidia_sm == 90 || emulates_cores(target)
                                 : left.element->size <= 2 || product->callee->array.allows_tf32;
    if (!has_cores(target) || !suits || (rows & (rows - 1)) || 2 * rows < 1U << d->thread_bits ||
        rows < BLOCK || d->thread_bits < 5 || columns % BLOCK ||
        left.lengths[1] * left.element->size % STEP_BYTES)
        return CORES_NONE;
    return has_hopper_units(target) && !is_double && d->thread_bits >= WARPGROUP_BITS &&
                   columns <= WIDEST_PRODUCT
               ? CORES_WARPGROUP
               : CORES_WARP;
}

bool holds_left_factor(const Spreader *d, const IrExpr *product) {
    bool is_transposed;
    const IrExpr *left =
        without_transposes(product->operands[first_factor(product)], &is_transposed);
    return cores_for(d, product) &&
           (shape_of(left->type).element->size == 2 || matrix_instruction_for(d, product)) &&
           !is_transposed && !is_fetchable(d, left) && !staged_variable(d, left);
}

// The array that goes to shared memory for a factor.
static const IrExpr *factor_as_it_lies(const Spreader *d, IrExpr *factor, bool *is_transposed) {
    const IrExpr *source = without_transposes(factor, is_transposed);
    const ArrayVariable *variable = staged_variable(d, source);
    bool is_transposed_too = false;
    source = variable ? without_transposes(variable->value, &is_transposed_too) : source;
    *is_transposed ^= is_transposed_too;
    return source;
}

// AMD's lanes read 8 bytes of a row of the right factor at once, and so get neighbouring columns.
Spread spread_for_sums(const Spreader *d, const IrExpr *product, const Spread *wanted) {
    const MatrixInstruction *instruction = matrix_instruction_for(d, product);
    const Shape shape = shape_of(product->type);
    if (!instruction)
        return (cores_for(d, product) ? spread_for_tensor_cores
                                      : spread_for_outer_products)(d, &shape);
    bool is_transposed;
    const Shape right = shape_of(
        factor_as_it_lies(d, product->operands[first_factor(product) + 1], &is_transposed)->type);
    return matrix_spread(d, instruction, &shape,
                         is_transposed ? 1 : 8 / (uint32_t)right.element->size, wanted);
}

Spread spread_for_held_factor(const Spreader *d, const IrExpr *product, const Spread *wanted) {
    const MatrixInstruction *instruction = matrix_instruction_for(d, product);
    const Shape shape = shape_of(product->operands[first_factor(product)]->type);
    if (!instruction)
        return spread_for_tensor_cores(d, &shape);
    const uint32_t run = WIDEST_ACCESS / (uint32_t)shape.element->size;
    return matrix_spread(d, instruction, &shape, run >> instruction->sum_run_bits, wanted);
}

// A factor in shared memory, where it may lie transposed.
typedef struct {
    IrVar *tile;
    bool is_transposed;
    Shape shape; // as it lies
} Factor;

static IrExpr *tile_element(Spreader *d, const Factor *factor, IrExpr *row, IrExpr *column) {
    const Type *element = factor->tile->type->element;
    const HelperArgument given[] = {{.type = element},
                                    {.number = factor->shape.lengths[0]},
                                    {.number = panel_bytes(d, &factor->shape) / WIDEST_ACCESS}};
    IrExpr *offset =
        call_helper(d, "tile_offset", given, COUNT_OF(given), (IrExpr *[]){row, column});
    IrExpr *place = make_node(&d->b, IR_ELEMENT, element, make_ref(&d->b, factor->tile), offset);
    place->is_unchecked = true;
    return place;
}

static void add_write_of(Spreader *d, const Fragment *share, const Factor *factor) {
    Builder *b = &d->b;
    const IrChain outer = begin_chain(b);
    RegisterLoop loop = registers_begin(d, &share->spread);
    const IrChain inner = begin_chain(b);
    add_assignment(b,
                   tile_element(d, factor, coordinate_of(d, &loop, 1), coordinate_of(d, &loop, 0)),
                   register_of(d, &loop, share));
    add_if(b, is_real_element(d, &loop, &share->shape), end_chain(b, inner), NULL);
    registers_end(d, &loop, 1);
    add_if(b, is_owner(d, &share->spread), end_chain(b, outer), NULL);
}

static Factor factor_in_shared(Spreader *d, IrExpr *expr) {
    Factor factor;
    IrExpr *source = without_transposes(expr, &factor.is_transposed);
    const ArrayVariable *variable = staged_variable(d, source);
    factor.shape = shape_of(factor_as_it_lies(d, expr, &factor.is_transposed)->type);
    if (variable || is_fetchable(d, source)) {
        factor.tile = variable ? variable->staged : stage_load(d, source);
        return factor;
    }
    const Fragment share = distribute(d, source, NULL);
    factor.tile = begin_tile(d, &share.shape);
    add_write_of(d, &share, &factor);
    return factor;
}

// The sums' rows of one column of the left factor, or their columns of one row of the right.
static Fragment slice_of_factor(Spreader *d, const Fragment *sums, const Factor *factor,
                                uint32_t axis, IrVar *term) {
    Builder *b = &d->b;
    const uint32_t length = length_from_last(&sums->shape, axis);
    const Shape shape = {2, {axis ? length : 1, axis ? 1 : length}, factor->tile->type->element};
    const Spread spread = spread_projected(&sums->spread, &shape);
    const Fragment share = new_share(d, axis ? "left" : "right", &shape, &spread);
    RegisterLoop loop = registers_begin(d, &spread);
    IrExpr *own = coordinate_of(d, &loop, axis);
    const IrChain outer = begin_chain(b);
    const bool is_row = (axis == 1) != factor->is_transposed;
    add_assignment(b, register_of(d, &loop, &share),
                   tile_element(d, factor, is_row ? own : make_ref(b, term),
                                is_row ? make_ref(b, term) : own));
    add_if(b, is_real_element(d, &loop, &shape), end_chain(b, outer), NULL);
    registers_end(d, &loop, 1);
    return share;
}

static void add_outer_products(Spreader *d, const Fragment *sums, const Factor *factors,
                               uint32_t depth) {
    enum { TERMS_UNROLLED = 4 };
    Builder *b = &d->b;
    IrVar *term = make_variable(b, VAR_INDEX, "term", I32_TYPE);
    const IrChain outer = begin_chain(b);
    const Fragment left = slice_of_factor(d, sums, &factors[0], 1, term),
                   right = slice_of_factor(d, sums, &factors[1], 0, term);
    RegisterLoop loop = registers_begin(d, &sums->spread);
    add_assignment(b, register_of(d, &loop, sums),
                   make_product_step(b, register_of(d, &loop, sums), register_of(d, &loop, &left),
                                     register_of(d, &loop, &right)));
    registers_end(d, &loop, 1);
    IrStmt *body = end_chain(b, outer);
    add_for(b, term, int_of(b, 0), int_of(b, depth), NULL, body)->unroll = TERMS_UNROLLED;
}

// A new variable, with just that order of registers.
static Fragment copied_to(Spreader *d, const char *name, IrExpr *expr, const Spread *spread) {
    const Fragment given = distribute(d, expr, spread),
                   copy = new_share(d, name, &given.shape, spread);
    assign_share(d, &copy, &given);
    return copy;
}

static void place_next_fetch(Spreader *d) {
    ir_append(&d->b.out, d->next_fetch);
    d->next_fetch = NULL;
}

// `held` has no registers if the left factor is in shared memory.
static void add_core_product(Spreader *d, const IrExpr *call, TensorCores cores,
                             const Fragment *sums, const Fragment *held, const Factor *factors) {
    Builder *b = &d->b;
    const MatrixInstruction *instruction = matrix_instruction_for(d, call);
    IrExpr *operands[] = {make_ref(b, held->registers ? held->registers : factors[0].tile),
                          make_ref(b, factors[1].tile), make_ref(b, sums->registers)};
    HelperArgument given[12] = {
        {.number = sums->shape.lengths[0]},
        {.number = sums->shape.lengths[1]},
        {.number = call->operands[first_factor(call) + 1]->type->count},
        {.number = held->registers && instruction ? matrix_run(&held->spread) : !!held->registers},
        {.number = factors[0].is_transposed},
        {.number = factors[1].is_transposed}};
    uint32_t count = 6;
    if (instruction) {
        given[count++].number =
            held->registers ? 0 : panel_bytes(d, &factors[0].shape) / WIDEST_ACCESS;
        given[count++].number = panel_bytes(d, &factors[1].shape) / WIDEST_ACCESS;
        given[count++].number = matrix_run(&sums->spread) >> instruction->sum_run_bits;
        given[count++].type = type_scalar(instruction->element);
        given[count++].number = instruction->terms;
        given[count++].number = instruction->teams;
    }
    const char *name = instruction           ? "tile_product_by_waves"
                       : cores == CORES_WARP ? "tile_product_by_warps"
                                             : "tile_start_product";
    add_stmt(b, IR_EVALUATE, call_helper(d, name, given, count, operands));
}

static Fragment held_factor(Spreader *d, const IrExpr *call) {
    IrExpr *left = call->operands[first_factor(call)];
    const Spread usual = spread_for_held_factor(d, call, NULL), own = spread_of(d, left, &usual),
                 spread = spread_for_held_factor(d, call, &own);
    return copied_to(d, "left", left, &spread);
}

Fragment distribute_product(Spreader *d, IrExpr *call, const Spread *wanted) {
    Builder *b = &d->b;
    const Shape shape = shape_of(call->type),
                left = shape_of(call->operands[first_factor(call)]->type);
    const Spread spread = spread_for_sums(d, call, wanted);
    TensorCores cores = cores_for(d, call);
    IrStmt *next_fetch = d->next_fetch;
    d->next_fetch = NULL;
    const uint32_t first = first_factor(call);
    Fragment sums = first ? copied_to(d, "sums", call->operands[0], &spread) : (Fragment){0},
             held = {0};
    Factor factors[2] = {0};
    if (holds_left_factor(d, call))
        held = held_factor(d, call);
    else
        factors[0] = factor_in_shared(d, call->operands[first]);
    factors[1] = factor_in_shared(d, call->operands[first + 1]);
    if (call->callee->array.start == START_AFTER)
        sums = copied_to(d, "sums", call->operands[2], &spread);
    b->span = call->span;
    sums = sums.registers ? sums : new_share(d, "sums", &shape, &spread);
    await_copies(d);
    d->next_fetch = next_fetch;
    if (cores == CORES_WARPGROUP && left.element->size != 2 &&
        (factors[0].is_transposed || !factors[1].is_transposed))
        cores = CORES_WARP;
    d->cores_used |= 1U << cores;
    if (cores != CORES_WARPGROUP)
        place_next_fetch(d);
    if (!cores) {
        add_outer_products(d, &sums, factors, left.lengths[1]);
        return sums;
    }
    add_core_product(d, call, cores, &sums, &held, factors);
    place_next_fetch(d);
    if (cores == CORES_WARPGROUP)
        add_stmt(b, IR_EVALUATE,
                 call_helper(d, "tile_await_product", NULL, 0,
                             (IrExpr *[]){make_ref(b, sums.registers)}));
    return sums;
}
