#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "startup.h"

/* What the kernel draws from: the program rises from its base and the libraries fall. */
static struct sr_placement placed(unsigned program_bits, unsigned library_bits) {
    const uint64_t page = 4096;
    const uint64_t widest_stack_gap = UINT64_C(17) << 30;
    return (struct sr_placement){0x555555554000 + (page << program_bits),
                                 0x7ffffffff000 - widest_stack_gap - (page << library_bits)};
}

static void every_draw_of_28_bits_is_left_alone(void **state) {
    (void)state;
    for (unsigned bits = 0; bits <= 28; bits++) {
        assert_true(sr_placement_suits_asan(placed(bits, bits)));
        assert_true(sr_placement_is_classic(placed(bits, bits)));
    }
}

static void higher_draws_are_not_classic(void **state) {
    (void)state;
    for (unsigned bits = 29; bits <= 32; bits++) {
        assert_false(sr_placement_is_classic(placed(bits, 0)));
        assert_false(sr_placement_is_classic(placed(0, bits)));
    }
}

static void asan_minds_only_a_program_in_its_heap(void **state) {
    (void)state;
    assert_true(sr_placement_suits_asan(placed(31, 32)));
    assert_false(sr_placement_suits_asan((struct sr_placement){0x600000001000, 0x7f0000000000}));
    assert_false(sr_placement_suits_asan((struct sr_placement){0x63ffffff0000, 0x7f0000000000}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_draw_of_28_bits_is_left_alone),
        cmocka_unit_test(higher_draws_are_not_classic),
        cmocka_unit_test(asan_minds_only_a_program_in_its_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
