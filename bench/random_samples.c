/* How fast a search can move about a long recording. Each run is a reset of the core and one sample
 * at a random instant, with a short advance in it.
 *
 *     random_samples RECORDING RUNS
 *
 * Prints the CPU seconds to load it, those of the first run, and those of all the others. */
#include <stdio.h>
#include <time.h>

#include "base/random.h"
#include "cpython/record/format.h"
#include "engine/runner/runner.h"

enum { MOST_READS = 20, NEAR_STORES = 200 };

static double lap_cpu_seconds(void) {
    static clock_t last;
    clock_t before = last;
    last = clock();
    return (double)(last - before) / CLOCKS_PER_SEC;
}

int main(int argc, char **argv) {
    struct sr_error error = {.text = "usage: random_samples RECORDING RUNS"};
    struct sr_recording recording = {0};
    if (argc != 3 || !sr_recording_load(argv[1], &recording, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return SR_EXIT_BAD_INPUT;
    }
    printf("%f ", lap_cpu_seconds());
    const struct sr_timeline *timeline = &recording.timeline;
    struct sr_runner *runner = sr_runner_new();
    struct sr_outcome *outcome = sr_outcome_new();
    struct sr_random random = {1};
    for (uint64_t run = 0, runs = strtoull(argv[2], NULL, 10); run <= runs; run++) {
        sr_instant now =
            timeline->start +
            (sr_instant)sr_random_below(&random, sr_timeline_end(timeline) - timeline->start);
        struct sr_cue cues[] = {{.action = SR_CUE_SAMPLE, .instant = now},
                                {.action = SR_CUE_ADVANCE,
                                 .instant = now + (sr_instant)sr_random_below(&random, NEAR_STORES),
                                 .nth = 1 + (uint32_t)sr_random_below(&random, MOST_READS)}};
        sr_runner_run(runner, timeline, &(struct sr_schedule){.cues = {cues, 2, 2}},
                      &(struct sr_run_options){.adapter = &sr_core_adapter}, outcome);
        if (run == 0 || run == runs)
            printf("%f ", lap_cpu_seconds());
    }
    printf("\n");
    sr_outcome_free(outcome);
    sr_runner_free(runner);
    sr_recording_release(&recording);
    return SR_EXIT_CLEAN;
}
