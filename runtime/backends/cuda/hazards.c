// NVIDIA's GPUs do not wait for a register by themselves: each instruction says how many cycles to
// stall after it. `CS2R` zeroes a pair of registers, slowly. If a predicated instruction then
// writes the pair, ptxas times later readers by that one alone. Where the predicate is false, they
// get what the pair held before it was zeroed. No spelling in the source keeps ptxas from this.
#include "backends/cuda/hazards.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { ZEROING_CYCLES = 7, OPCODE_CS2R = 0x805, SPECIAL_ZERO = 0xff, ALWAYS = 7, NO_BARRIER = 7 };

typedef struct __attribute__((packed, may_alias)) {
    uint64_t opcode : 12, predicate : 4, destination : 8, : 40;
    uint64_t : 8, special : 8, : 25, stall : 4, : 1, write_barrier : 3, : 15;
} MachineInstruction;

// The parts of a 64-bit ELF file that lead to its code.
enum { SECTION_OF_BITS = 1, SECTION_HAS_CODE = 4 };

typedef struct {
    uint8_t before[40];
    uint64_t sections_offset;
    uint8_t between[12];
    uint16_t section_count, names_section;
} CubinHeader;

typedef struct {
    uint32_t name, type;
    uint64_t flags, address, offset, size, rest[3];
} CubinSection;

// The readers of a load wait on its barrier, which takes long enough.
static bool is_overwritten_soon(const MachineInstruction *zeroing, const MachineInstruction *end) {
    unsigned cycles = zeroing->stall;
    for (const MachineInstruction *next = zeroing + 1; next < end && cycles < ZEROING_CYCLES;
         cycles += next++->stall)
        if (next->predicate != ALWAYS && next->write_barrier == NO_BARRIER &&
            next->destination / 2 == zeroing->destination / 2)
            return true;
    return false;
}

static void mend_code(MachineInstruction *each, const MachineInstruction *end) {
    for (; each < end; each++)
        if (each->opcode == OPCODE_CS2R && each->special == SPECIAL_ZERO &&
            is_overwritten_soon(each, end))
            each->stall = ZEROING_CYCLES;
}

void cubin_mend_hazards(char *cubin, size_t size) {
    CubinHeader header;
    if (size < sizeof header || memcmp(cubin, "\177ELF", 4) != 0)
        return;
    memcpy(&header, cubin, sizeof header);
    for (size_t i = 0; i < header.section_count; i++) {
        CubinSection section;
        const size_t place = header.sections_offset + i * sizeof section;
        if (place > size - sizeof section)
            return;
        memcpy(&section, cubin + place, sizeof section);
        if (section.type != SECTION_OF_BITS || !(section.flags & SECTION_HAS_CODE) ||
            section.offset > size || section.size > size - section.offset)
            continue;
        MachineInstruction *first = (MachineInstruction *)(cubin + section.offset);
        mend_code(first, first + section.size / sizeof *first);
    }
}
