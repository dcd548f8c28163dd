// The stall after a zeroed pair of registers, in instructions that ptxas 13.0 made for sm_90.
#include "backends/cuda/hazards.h"

#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    uint64_t low, high;
} Encoded;

static const Encoded ZERO_R2 = {0x0000000000027805, 0x000fe4000001ff00};
static const Encoded MAYBE_PRODUCT_TO_R2 = {0x000f424304028825, 0x000fe400078e00ff};
static const Encoded MAYBE_SUM_TO_R7 = {0x0000000108078824, 0x000fe400008e060d};
static const Encoded SUM_TO_R2 = {0x0000000b02027210, 0x000fca0007f1e0ff};

static uint64_t stall_after_zeroing(Encoded second, Encoded third) {
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr section;
        Encoded code[3];
    } cubin = {.header = {.e_ident = ELFMAG, .e_shoff = sizeof cubin.header, .e_shnum = 1},
               .section = {.sh_type = SHT_PROGBITS,
                           .sh_flags = SHF_EXECINSTR,
                           .sh_offset = sizeof cubin.header + sizeof cubin.section,
                           .sh_size = sizeof cubin.code},
               .code = {ZERO_R2, second, third}};
    cubin_mend_hazards((char *)&cubin, sizeof cubin);
    const uint64_t stall_bits = (uint64_t)15 << 41;
    assert_int_equal(cubin.code[0].high & ~stall_bits, ZERO_R2.high & ~stall_bits);
    assert_memory_equal(&cubin.code[1], &second, sizeof second);
    return (cubin.code[0].high & stall_bits) >> 41;
}

static void test_a_predicated_write_to_the_pair_waits(void **state) {
    (void)state;
    assert_int_equal(stall_after_zeroing(MAYBE_PRODUCT_TO_R2, SUM_TO_R2), 7);
    assert_int_equal(stall_after_zeroing(MAYBE_SUM_TO_R7, MAYBE_PRODUCT_TO_R2), 7);
}

static void test_other_code_is_left_alone(void **state) {
    (void)state;
    assert_int_equal(stall_after_zeroing(MAYBE_SUM_TO_R7, SUM_TO_R2), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_predicated_write_to_the_pair_waits),
        cmocka_unit_test(test_other_code_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
