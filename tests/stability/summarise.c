/* Usage: summarise FILE...      one line for each fuzzer input: its reads, answers and verdicts
 *        summarise --text FILE  the input as a case */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/random.h"
#include "cpython/model/model.h"
#include "engine/case/bytes.h"
#include "engine/case/cues.h"
#include "engine/case/text.h"
#include "engine/runner/runner.h"

static void load(const char *path, struct sr_case *test_case) {
    struct sr_text input = {0};
    struct sr_error error;
    if (!sr_file_read(path, SR_CASE_FILE_LIMIT, &input, &error)) {
        fprintf(stderr, "%s\n", error.text);
        exit(error.code);
    }
    sr_case_decode(test_case, sr_text_slice(&input), NULL);
    sr_text_release(&input);
}

static void print_outcome(const struct sr_outcome *outcome) {
    uint64_t reads = 0;
    for (uint32_t i = 0; i < outcome->trace_count; i++) {
        const struct sr_access *access = &outcome->trace[i];
        uint64_t facts[] = {access->address, access->length, access->copied, access->served.last};
        for (size_t fact = 0; fact < SR_COUNT_OF(facts); fact++)
            reads = sr_mix(reads + facts[fact]);
    }
    printf("%" PRIu32 " %" PRIx64 " %" PRIx64, outcome->trace_count, reads, outcome->digest);
    for (size_t verdict = 0; verdict < SR_VERDICT_COUNT; verdict++)
        printf(" %" PRIu64, outcome->verdicts[verdict]);
    printf("\n");
}

static void run_inputs(char **paths) {
    struct sr_model *model = sr_model_new(&(struct sr_model_options){0});
    struct sr_runner *runner = sr_runner_new();
    struct sr_outcome *outcome = sr_outcome_new();
    struct sr_case test_case = {0};
    struct sr_timeline timeline = {0};
    struct sr_schedule schedule = {0};
    for (; *paths != NULL; paths++) {
        load(*paths, &test_case);
        sr_model_run(model, &test_case, &timeline);
        sr_schedule_from_case(&schedule, &test_case, &timeline);
        sr_runner_run(runner, &timeline, &schedule,
                      &(struct sr_run_options){&sr_core_adapter, .trace = true, .digest = true},
                      outcome);
        print_outcome(outcome);
    }
    SR_RELEASE(schedule.cues);
    sr_timeline_release(&timeline);
    sr_case_release(&test_case);
    sr_outcome_free(outcome);
    sr_runner_free(runner);
    sr_model_free(model);
}

static void print_as_text(const char *path) {
    struct sr_case test_case = {0};
    struct sr_text text = {0};
    load(path, &test_case);
    sr_case_write(&text, &test_case, NULL, NULL);
    fputs(text.bytes, stdout);
    sr_text_release(&text);
    sr_case_release(&test_case);
}

int main(int count, char **arguments) {
    if (count == 3 && strcmp(arguments[1], "--text") == 0)
        print_as_text(arguments[2]);
    else
        run_inputs(arguments + 1);
    return 0;
}
