/* The floor under bench/explore.py: the least that the core must do for one schedule, with no
 * race, no engine and no oracle. That is a reset, a sample and a closing sample.
 *
 *     core_alone CASE
 *
 * Prints how many of those it does a second, on the memory at the case's end. */
#include <stackrace/unwind.h>
#include <stdio.h>

#include "base/clock.h"
#include "engine/timeline/memory.h"
#include "run/load/load.h"

enum { RUNS = 50000 };

static size_t read_memory(void *memory, uint64_t address, void *buffer, size_t length) {
    return sr_memory_read(memory, address, buffer, length);
}

static bool run_once(const struct sr_layout *layout, const struct sr_target *target) {
    struct sr_unwinder *unwinder = sr_require_memory(sr_unwinder_new(layout, target));
    sr_unwinder_sample(unwinder);
    const struct sr_sample *closing = sr_unwinder_sample(unwinder);
    bool whole = closing->thread_count > 0 && closing->threads[0].frame_count > 0;
    sr_unwinder_free(unwinder);
    return whole;
}

int main(int argc, char **argv) {
    struct sr_subject subject = {.setup = &(struct sr_setup){.adapter = &sr_core_adapter}};
    struct sr_error error = {.text = "usage: core_alone CASE"};
    if (argc != 2 || !sr_subject_load(&subject, argv[1], &error)) {
        fprintf(stderr, "%s\n", error.text);
        return SR_EXIT_BAD_INPUT;
    }
    struct sr_memory *memory = sr_memory_new();
    sr_memory_restart(memory, &subject.timeline, SR_FOREVER);
    struct sr_target target = {memory, subject.timeline.runtime, .read = read_memory};
    unsigned whole = 0;
    double start = sr_now();
    for (unsigned i = 0; i < RUNS; i++)
        whole += run_once(&subject.timeline.layout, &target);
    printf("%.0f\n", whole / (sr_now() - start));
    sr_memory_free(memory);
    sr_subject_release(&subject);
    return SR_EXIT_CLEAN;
}
