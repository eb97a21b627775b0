/* Runs a profiler on one recording after another, in one process, as a search over programs does.
 * Each run is a reset, one sample at a random instant with a short advance in it, and the closing
 * sample. Every recording gets the same random numbers.
 *
 *     profiler_runs PROFILER RUNS RECORDING...
 *
 * Prints for each recording its exact stacks and a digest of all reads and answers, and last the
 * CPU seconds that loading took. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/random.h"
#include "cpython/record/format.h"
#include "engine/runner/runner.h"
#include "unwinders/profilers/profiler.h"

enum { MOST_READS = 20, NEAR_STORES = 200 };

static void run_schedules(struct sr_runner *runner, const struct sr_timeline *timeline,
                          uint64_t runs, struct sr_outcome *outcome) {
    const struct sr_run_options options = {
        .adapter = sr_profiler_selected(), .digest = true, .keep_going = true};
    struct sr_random random = {1};
    uint64_t exact = 0, digest = 0;
    for (uint64_t run = 0; run < runs; run++) {
        sr_instant now =
            timeline->start +
            (sr_instant)sr_random_below(&random, sr_timeline_end(timeline) - timeline->start);
        struct sr_cue cues[] = {{.action = SR_CUE_SAMPLE, .instant = now},
                                {.action = SR_CUE_ADVANCE,
                                 .instant = now + (sr_instant)sr_random_below(&random, NEAR_STORES),
                                 .nth = 1 + (uint32_t)sr_random_below(&random, MOST_READS)}};
        sr_runner_run(runner, timeline, &(struct sr_schedule){.cues = {cues, 2, 2}}, &options,
                      outcome);
        exact += outcome->verdicts[SR_EXACT];
        digest = sr_mix(digest + outcome->digest + outcome->accesses);
    }
    printf("%" PRIu64 " %016" PRIx64 "\n", exact, digest);
}

int main(int argc, char **argv) {
    struct sr_error error = {.text = "usage: profiler_runs PROFILER RUNS RECORDING..."};
    struct sr_runner *runner = sr_runner_new();
    struct sr_outcome *outcome = sr_outcome_new();
    clock_t loading = 0;
    bool going = argc > 3 && sr_profiler_select(argv[1], &error) != NULL;
    for (int i = 3; going && i < argc; i++) {
        struct sr_recording recording = {0};
        loading -= clock();
        going = sr_recording_load(argv[i], &recording, &error);
        loading += clock();
        recording.timeline.recording = &recording;
        if (going)
            run_schedules(runner, &recording.timeline, strtoull(argv[2], NULL, 10), outcome);
        sr_recording_release(&recording);
    }
    /* Selecting anew reaps the profiler, whose time then counts as a child's. */
    going = going && sr_profiler_select("true {pid}", &error) != NULL;
    if (going)
        printf("%f\n", (double)loading / CLOCKS_PER_SEC);
    else
        fprintf(stderr, "%s\n", error.text);
    sr_outcome_free(outcome);
    sr_runner_free(runner);
    return going ? SR_EXIT_CLEAN : SR_EXIT_BAD_INPUT;
}
