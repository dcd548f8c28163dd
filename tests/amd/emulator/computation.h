// An operation bound to its operands, which is what an arithmetic instruction decodes to.
#ifndef AMBI_TESTS_AMD_COMPUTATION_H
#define AMBI_TESTS_AMD_COMPUTATION_H

#include "operations.h"

// DPP: the lane from which each lane takes the first source, or a negative number.
struct Permutation {
    std::array<int, MOST_LANES> from;
    u64 enabled;
    bool reads_inactive;
    bool reads_zero; // from a lane that cannot be read; otherwise the reader is disabled
};

struct Computation {
    const Operation *operation = nullptr;
    std::vector<Operand> sources;
    Operand destination, flag;
    enum Rest { KEPT, ZEROS, SIGN } rest = KEPT; // of a register, beside the destination's part
    std::optional<Permutation> permutation;
    u32 indexed = 0;
    bool is_uniform = false;  // computed once, whichever lanes are active
    bool is_reversed = false; // the first two sources change places, after any permutation
    bool is_clamped = false, sets_exec = false, flags_nonzero = false;
};

// Finds the operation of that name and deals out the instruction's operands. A flag that the
// instruction leaves unnamed is `implicit_flag`.
bool bind(Instruction &instruction, int implicit_flag, Computation &computation);

// Takes the modifiers of DPP.
Permutation take_permutation(Instruction &instruction);

// Gives the lanes that stay enabled.
u64 permute(const Permutation &permutation, u64 exec, Lanes &lanes);

// All of them read their sources before any writes.
Step step_of(const std::vector<Computation> &computations);

#endif
