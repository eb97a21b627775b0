#include "search/scenario/play.h"

#include <string.h>

#include "engine/case/text.h"
#include "layout/catalog.h"
#include "run/isolate/sandbox.h"
#include "run/isolate/worker.h"
#include "search/findings/findings.h"
#include "search/scenario/embed.h"
#include "search/scenario/rounds.h"

const char *sr_scenario_misfit(const struct sr_scenario *scenario, const struct sr_setup *setup) {
    if (scenario->python != NULL && setup->adapter != &sr_core_adapter)
        return "it tests its own walker of frame objects, not --unwinder";
    if (scenario->python != NULL && setup->python != NULL)
        return "it embeds the Python that the build found, not --python";
    if (scenario->meanwhile != NULL && setup->adapter != &sr_core_adapter)
        return "it calls the unwinder from two threads, which only the core allows";
    if (setup->python != NULL && !sr_adapter_supports(setup->adapter, setup->python))
        return "the unwinder does not support that Python";
    return NULL;
}

/* The user's, or the script's, or else the newest that the unwinder supports. */
static const struct sr_layout *choose_build(const struct sr_layout *scripted,
                                            const struct sr_setup *setup) {
    const struct sr_layout *layout = setup->python != NULL ? setup->python : scripted;
    for (size_t i = sr_layout_main_count(); i > 0 && !sr_adapter_supports(setup->adapter, layout);
         i--)
        layout = sr_layout_main(i - 1);
    return layout;
}

static bool read_script(struct sr_scenario_run *run, const struct sr_setup *setup,
                        struct sr_error *error) {
    struct sr_case *script = &run->subject.test_case;
    struct sr_text text = {0};
    sr_text_printf(&text, "stackrace case 1\n%s", run->scenario->script);
    bool parsed = sr_case_parse(sr_text_slice(&text), run->subject.path.bytes, script, NULL, error);
    sr_text_release(&text);
    if (!parsed)
        return false;
    const struct sr_layout *build = choose_build(script->layout, setup);
    run->every_step_must_run = build == script->layout;
    script->layout = build;
    for (size_t i = 0; i < script->steps.count; i++)
        if (sr_ops[script->steps.items[i].op].role == SR_ROLE_CORRUPTION ||
            sr_op_is_fault(script->steps.items[i].op))
            return sr_fail_at(error, run->subject.path.bytes, script->steps.items[i].line,
                              "a scenario uses reachable states only");
    return sr_adapter_supports(setup->adapter, build) ||
           sr_fail(error, "the unwinder supports no built-in Python: give --python a layout file");
}

static void play_in_child(void *run) {
    sr_scenario_run_play(run);
}

static void play_and_dump_core(void *run) {
    sr_crash_record_dump_core();
    sr_scenario_run_play(run);
}

static bool play_in_worker(struct sr_scenario_run *run, bool dumps_core, struct sr_text *log,
                           struct sr_error *error) {
    struct sr_worker *worker = sr_worker_new(dumps_core ? play_and_dump_core : play_in_child, run);
    struct sr_job_result result;
    run->pulse = sr_worker_outcome(worker);
    sr_worker_do_job(worker, &result);
    sr_text_append(log, result.log.bytes, result.log.length);
    if (result.end == SR_JOB_BROKE)
        *error = result.error;
    else if (result.end != SR_JOB_DONE && !sr_tally_has_breach(run->tally))
        sr_tally_fault(run->tally, result.identity.verdict, result.identity.reason);
    sr_worker_free(worker);
    return result.end != SR_JOB_BROKE;
}

/* Turns a hit of a free run, which no one can ask for again, into a small case. It saves nothing
 * if the engine cannot repeat the hit, as with a race that only TSan sees. */
static void save_as_case(const struct sr_scenario_run *run, const struct sr_setup *setup,
                         struct sr_text *path) {
    struct sr_transcript *transcript = run->transcript;
    struct sr_schedule schedule = {{transcript->cues, transcript->count, transcript->count}};
    struct sr_subject subject = {.setup = setup};
    struct sr_findings findings = {0};
    struct sr_trial trial;
    struct sr_error ignored;
    sr_subject_set_case(&subject, &run->subject.test_case);
    sr_subject_set_schedule(&subject, &schedule);
    struct sr_sandbox *sandbox = sr_sandbox_new(&subject, SR_RUN_KEEP_GOING);
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, &ignored);
    for (size_t i = 0; ran && i < sr_trial_count(&trial) && findings.found.count == 0; i++) {
        struct sr_hit hit = sr_trial_hit(&trial, i);
        if (hit.identity.verdict == run->tally->breach.verdict)
            sr_findings_add(&findings, &subject, &hit, &ignored);
    }
    sr_sandbox_free(sandbox);
    if (findings.found.count > 0)
        sr_text_printf(path, "%s", sr_text_string(&findings.found.items[0].path));
    sr_findings_release(&findings);
    sr_subject_release(&subject);
}

static bool play_script(struct sr_scenario_run *run, bool dumps_core,
                        struct sr_scenario_result *result, struct sr_error *error) {
    if (!read_script(run, run->subject.setup, error))
        return false;
    run->tally->python = sr_layout_series(run->subject.test_case.layout);
    bool played = play_in_worker(run, dumps_core, &result->log, error);
    memcpy(&result->tally, run->tally, sizeof *run->tally);
    return played;
}

bool sr_scenario_play(const struct sr_named_scenario *named, const struct sr_play_options *options,
                      struct sr_scenario_result *result, struct sr_error *error) {
    const char *python = named->scenario->python;
    struct sr_tally *tally = &result->tally;
    struct sr_scenario_run run = {
        .scenario = named->scenario,
        .subject.setup = options->setup,
        .free_samples = options->free_samples,
        .tally = sr_shared_new(sizeof *run.tally),
        .transcript = sr_shared_new(sizeof *run.transcript),
    };
    sr_text_printf(&run.subject.path, "%s", named->name);
    bool played = python != NULL
                      ? sr_embed_play(python, options->free_samples, tally, &result->log, error)
                      : play_script(&run, options->dumps_core, result, error);
    /* A crash, or what another program found, has not met the accepted file yet. */
    if (played && tally->found)
        tally->found =
            !sr_tally_accept(tally, &run.subject, tally->breach.verdict, tally->breach.reason);
    if (played && tally->found && python == NULL && run.free_samples > 0 &&
        options->setup->out != NULL)
        save_as_case(&run, options->setup, &result->case_path);
    sr_subject_release(&run.subject);
    sr_shared_free(run.tally, sizeof *run.tally);
    sr_shared_free(run.transcript, sizeof *run.transcript);
    return played;
}

void sr_scenario_result_release(struct sr_scenario_result *result) {
    sr_text_release(&result->log);
    sr_text_release(&result->case_path);
}
