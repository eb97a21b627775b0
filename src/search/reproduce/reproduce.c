#include "search/reproduce/reproduce.h"

#include "run/isolate/stop.h"
#include "run/load/load.h"
#include "run/subject/work.h"
#include "search/explore/nearby.h"
#include "search/fuzz/mutation_loop.h"

enum {
    NEARBY_WORK = 600, /* around each written case: its cues on every read, and a little more */
    /* Lines move between releases and kinds between sanitizers, so a closer match may not exist. */
    WORK_AFTER_LOOSE_MATCH = 50000,
};

struct hunt {
    const struct sr_reproduce_options *options;
    const struct sr_setup *setup;
    struct sr_reproduction *result;
    struct sr_mutation_loop *loop;
    struct sr_subject subject;
    uint64_t work_at_match;
    bool broken;
    struct sr_error *error;
};

static uint64_t count_work(const struct sr_findings *findings) {
    return findings->executions + findings->verdicts[SR_CRASH] * SR_CRASH_WORK;
}

static bool is_over(const struct hunt *hunt) {
    const struct sr_reproduction *result = hunt->result;
    uint64_t limit = hunt->options->executions;
    if (result->likeness != SR_UNLIKE &&
        count_work(&result->findings) - hunt->work_at_match >= WORK_AFTER_LOOSE_MATCH)
        return true;
    return hunt->broken || result->likeness == SR_SAME_LINES ||
           (limit != 0 && result->findings.executions >= limit) ||
           sr_should_stop(hunt->options->deadline);
}

static void pass_over(struct sr_reproduction *result, const struct sr_identity *identity) {
    for (size_t i = 0; i < result->passed_over.count; i++)
        if (sr_identity_equal(&result->passed_over.items[i], identity))
            return;
    *SR_PUSH(result->passed_over) = *identity;
}

static bool is_closer(struct hunt *hunt, const struct sr_crash *crash) {
    if (crash == NULL)
        return false;
    enum sr_likeness likeness = sr_crash_compare(hunt->options->reported, crash);
    struct sr_identity identity = sr_identity_of_crash(crash);
    if (likeness == SR_UNLIKE)
        pass_over(hunt->result, &identity);
    return likeness > hunt->result->likeness;
}

/* The subject gives the crash under this schedule, or its own if that is null. A looser match stays
 * on disk, unlisted. */
static void adopt(struct hunt *hunt, const struct sr_crash *crash,
                  const struct sr_schedule *schedule) {
    struct sr_reproduction *result = hunt->result;
    struct sr_identity identity = sr_identity_of_crash(crash);
    struct sr_setup setup = *hunt->setup;
    setup.same_lines_as = crash;
    result->likeness = sr_crash_compare(hunt->options->reported, crash);
    hunt->work_at_match = count_work(&result->findings);
    sr_findings_forget(&result->findings);
    hunt->broken |= !sr_findings_add_schedule(&result->findings, &hunt->subject, schedule,
                                              &identity, &setup, hunt->error);
}

static bool consider(void *context, const struct sr_hit *hit) {
    struct hunt *hunt = context;
    if (is_closer(hunt, hit->crash))
        adopt(hunt, hit->crash, hit->schedule);
    return !is_over(hunt);
}

static void try_subject(struct hunt *hunt, uint64_t nearby_work) {
    struct sr_run_options options = sr_setup_run_options(hunt->setup);
    options.trace = options.keep_going = true;
    struct sr_trial trial;
    struct sr_nearby nearby = {
        .subject = &hunt->subject,
        .setup = hunt->setup,
        .sandbox = sr_sandbox_new(&hunt->subject, &options),
        .work = nearby_work,
        .deadline = hunt->options->deadline,
        .context = hunt,
        .on_finding = consider,
    };
    hunt->broken |= !sr_sandbox_run(nearby.sandbox, NULL, &trial, hunt->error);
    sr_findings_count(&hunt->result->findings, 1, trial.verdicts);
    if (consider(hunt, &(struct sr_hit){.crash = trial.crash}) && nearby_work > 0)
        hunt->broken |= !sr_explore_nearby(&nearby, &trial, hunt->error);
    sr_findings_count(&hunt->result->findings, nearby.executions, nearby.verdicts);
    sr_sandbox_free(nearby.sandbox);
}

static bool load_known(struct hunt *hunt, size_t index) {
    const char *path = hunt->options->known->files.items[index].path;
    struct sr_error cause;
    return sr_subject_load(&hunt->subject, path, hunt->setup, &cause);
}

/* Written cases first, as they are few and each is aimed at a bug. */
static void try_known_cases(struct hunt *hunt) {
    const struct sr_corpus *known = hunt->options->known;
    for (int written = 1; written >= 0; written--) {
        for (size_t i = 0; i < known->files.count && !is_over(hunt); i++) {
            if (sr_is_case_name(known->files.items[i].name) != written || !load_known(hunt, i))
                continue;
            sr_mutation_loop_add(hunt->loop, &hunt->subject.test_case);
            try_subject(hunt, 0);
        }
    }
}

static void explore_known_cases(struct hunt *hunt) {
    const struct sr_corpus *known = hunt->options->known;
    for (size_t i = 0; i < known->files.count && !is_over(hunt); i++)
        if (sr_is_case_name(known->files.items[i].name) && load_known(hunt, i))
            try_subject(hunt, NEARBY_WORK);
}

static void breed_cases(struct hunt *hunt) {
    while (!is_over(hunt)) {
        const struct sr_crash *crash = NULL;
        const struct sr_case *crasher = NULL;
        hunt->broken = !sr_mutation_loop_run(hunt->loop, &hunt->result->findings, &crash, &crasher,
                                             hunt->error);
        if (crash != NULL && sr_crash_compare(hunt->options->reported, crash) != SR_UNLIKE)
            sr_mutation_loop_favour_crasher(hunt->loop);
        if (!is_closer(hunt, crash))
            continue;
        sr_subject_release(&hunt->subject);
        sr_subject_from_case(&hunt->subject, crasher, hunt->setup->adapter);
        try_subject(hunt, 0); /* in a fresh process, as a replay will be */
    }
}

bool sr_reproduce(const struct sr_reproduce_options *options, const struct sr_setup *setup,
                  struct sr_reproduction *reproduction, struct sr_error *error) {
    struct hunt hunt = {.options = options,
                        .setup = setup,
                        .result = reproduction,
                        .loop = sr_mutation_loop_new(setup, options->seed),
                        .error = error};
    double start = sr_now();
    try_known_cases(&hunt);
    explore_known_cases(&hunt);
    breed_cases(&hunt);
    reproduction->findings.seconds = sr_now() - start;
    sr_mutation_loop_free(hunt.loop);
    sr_subject_release(&hunt.subject);
    return !hunt.broken;
}

void sr_reproduction_release(struct sr_reproduction *reproduction) {
    sr_findings_release(&reproduction->findings);
    SR_RELEASE(reproduction->passed_over);
}
