/* Prints a target's dictionary: whole encoded steps and releases, for engines that mutate raw
 * bytes. */
#include <stdio.h>

#include "engine/case/bytes.h"
#include "layout/catalog.h"

enum { HEADER_BYTES = 2 };

static void print_case(const struct sr_fuzz_target *target, const struct sr_case *test_case) {
    struct sr_text bytes = {0};
    sr_case_encode(&bytes, test_case, target, SIZE_MAX);
    printf("\"");
    for (size_t i = HEADER_BYTES; i < bytes.length; i++)
        printf("\\x%02x", (uint8_t)bytes.bytes[i]);
    printf("\"\n");
    sr_text_release(&bytes);
}

static void print_step(const struct sr_fuzz_target *target, struct sr_step step) {
    if (sr_target_admits(target, &step))
        print_case(target, &(struct sr_case){sr_layout_builtin(0), .steps = {&step, 1, 1}});
}

/* The step with each of an operand's words, or with a few sizes that CPython cares about. */
static void print_variants(const struct sr_fuzz_target *target, enum sr_op op, size_t index) {
    static const uint64_t sizes[] = {2, 200, 4000, 16200};
    const struct sr_operand_info *info = &sr_ops[op].operands[index];
    struct sr_step step = sr_step_of(op);
    for (uint64_t value = info->min + 1; info->word != NULL && value <= info->max; value++) {
        step.operands[index] = value;
        print_step(target, step);
    }
    for (size_t i = 0; info->word == NULL && i < SR_COUNT_OF(sizes); i++) {
        step.operands[index] = sizes[i];
        if (sizes[i] <= info->max && (i == 0 || sr_ops[op].role == SR_ROLE_PROGRAM))
            print_step(target, step);
    }
}

int main(int argc, char **argv) {
    const struct sr_fuzz_target *target = argc == 2 ? sr_target_named(argv[1]) : NULL;
    if (target == NULL) {
        fputs("usage: make_dictionary TARGET\n", stderr);
        return SR_EXIT_BAD_INPUT;
    }
    printf("# Made by fuzz/make_dictionary.c.\n");
    for (size_t i = SR_NUMBERED_LAYOUTS; i < sr_layout_builtin_count(); i++)
        print_case(target, &(struct sr_case){.layout = sr_layout_builtin(i)});
    for (enum sr_op op = 0; op < SR_OP_COUNT; op++) {
        print_step(target, sr_step_of(op));
        for (size_t i = 0; sr_ops[op].operands[i].key != NULL; i++)
            print_variants(target, op, i);
    }
    return SR_EXIT_CLEAN;
}
