#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "cli/against.h"
#include "cli/confirming.h"
#include "cli/instant_options.h"
#include "cli/output.h"
#include "cli/real_maker.h"
#include "cli/reports.h"
#include "cli/save_accepted.h"
#include "cli/summary.h"
#include "cli/unwinders.h"
#include "engine/runner/host.h"
#include "run/isolate/stop.h"
#include "run/isolate/worker.h"
#include "run/load/load.h"
#include "search/findings/groups.h"
#include "search/fuzz/campaign.h"
#include "unwinders/profilers/profiler.h"

enum { DEFAULT_SECONDS = 60 };

static uint64_t seconds, runs, seed, jobs;
static bool empty_corpus, keep_going;
static const char *corpus;

static const struct sr_option options[] = {
    {"seconds", "N", NULL, "Stop after this long. Default: 60, unless --runs is given.",
     .number = &seconds, .least = 1},
    {"runs", "N", NULL, "Stop after this many executions.", .number = &runs, .least = 1},
    {"seed", "N", "1", "With --runs and one job, a seed repeats its search.", .number = &seed},
    {"jobs", "N", "1", "Fuzzers to run at once.", .number = &jobs, .least = 1, .most = SR_MAX_JOBS,
     .letter = 'j'},
    {"empty-corpus", NULL, NULL, "Start without the supplied seeds.", .flag = &empty_corpus},
    {"corpus", "DIR", NULL, "Keep new inputs in DIR/TARGET, and start from those there.",
     .text = &corpus},
    {"keep-going", NULL, NULL, "Go on after a finding.", .flag = &keep_going},
    SR_NO_CONFIRM_OPTION,
    SR_JUDGE_FAULTS_OPTION,
    SR_INSTANT_OPTIONS,
    SR_AGAINST_OPTIONS,
    SR_ACCEPT_OPTION,
    SR_SAVE_ACCEPTED_OPTION,
    SR_REPORT_OPTIONS,
    {0},
};

static bool refuse_operand(const char *name, struct sr_error *error) {
    struct sr_text known = {0};
    for (size_t i = SR_TARGET_ANY + 1; i < SR_TARGET_COUNT; i++)
        sr_text_printf(&known, " %s", sr_targets[i].name);
    sr_fail(error, "unknown target '%s': choose from%s, or name a file", name, known.bytes);
    sr_text_release(&known);
    return false;
}

/* A target's name wins over a file's. */
static bool choose_cases(const char *name, struct sr_campaign *campaign, struct sr_subject *subject,
                         struct sr_error *error) {
    campaign->target = name != NULL ? sr_target_named(name) : NULL;
    if (name == NULL ||
        (campaign->target != NULL && campaign->target != &sr_targets[SR_TARGET_ANY])) {
        if (sr_instant_options_given())
            return sr_fail(error, "--from, --to and --in need a file to fuzz");
        return sr_check_real_builds(campaign->setup, error);
    }
    if (access(name, F_OK) != 0 && strpbrk(name, "./") == NULL)
        return refuse_operand(name, error);
    campaign->target = &sr_targets[SR_TARGET_RACE];
    campaign->subject = subject;
    return sr_subject_load(subject, name, error) &&
           sr_instant_options_choose(subject, &campaign->instants, error);
}

/* The folder of the unwinder's coverage build, as cmake/Fuzzers.cmake names it. False if there is
 * none. */
static bool find_programs(const struct sr_invocation *invocation, struct sr_text *path) {
    bool is_core =
        invocation->adapter == &sr_core_adapter || invocation->adapter == &sr_batched_core_adapter;
    struct sr_error ignored;
    if (invocation->adapter == sr_profiler_selected() || !sr_path_of_self(path, &ignored))
        return false;
    struct sr_text folder = {0};
    if (!is_core)
        sr_text_printf(&folder, "%s-fuzz", strrchr(path->bytes, '/') + 1);
    else if (strcmp(invocation->sanitizer, "address") != 0)
        sr_text_printf(&folder, "fuzz-%s", invocation->sanitizer);
    else
        sr_text_printf(&folder, "fuzz");
    bool found = sr_path_of_sibling(folder.bytes, path, &ignored);
    if (!found)
        sr_print_note(
            "stackrace: %s is not built, so the search has no coverage of the unwinder to guide it",
            folder.bytes);
    sr_text_release(&folder);
    return found;
}

static void print_progress(double elapsed, uint64_t executions, size_t findings) {
    sr_print_note("%4.0f s  %" PRIu64 " executions, %.0f a second, %zu finding%s", elapsed,
                  executions, (double)executions / elapsed, findings, sr_plural(findings));
}

static double share_with_frame(const struct sr_target_counts *counts) {
    return (double)counts->with_frame / (double)SR_MAX(counts->executions, 1);
}

static json_t *describe_counts(const struct sr_target_counts *counts) {
    return json_pack("{sI sf sI sf sI}", "executions", (json_int_t)counts->executions,
                     "whole_frame_share", share_with_frame(counts), "deepest_stack",
                     (json_int_t)counts->deepest, "cpu_seconds", counts->cpu_seconds, "peak_bytes",
                     (json_int_t)counts->peak_bytes);
}

static void print_json(const struct sr_campaign *campaign,
                       const struct sr_campaign_result *result) {
    struct sr_target_counts total = sr_campaign_total(result);
    json_t *summary = sr_summary_json(&result->findings, campaign->setup), *targets = json_object();
    json_object_update_new(summary, describe_counts(&total));
    for (enum sr_target_id i = 0; i < SR_TARGET_COUNT; i++)
        if (result->targets[i].executions > 0)
            json_object_set_new(targets, sr_campaign_target_name(campaign, i),
                                describe_counts(&result->targets[i]));
    json_object_set_new(summary, "targets", targets);
    json_object_set_new(summary, "engine",
                        json_string(campaign->programs != NULL ? "libfuzzer" : "loop"));
    if (result->programs + result->failed_programs > 0)
        json_object_update_new(summary,
                               json_pack("{sI sI}", "programs", (json_int_t)result->programs,
                                         "failed_programs", (json_int_t)result->failed_programs));
    if (campaign->subject != NULL)
        sr_summary_add_kinds(summary, result->kinds_covered, result->kinds);
    sr_against_add_json(summary);
    sr_print_json(summary);
}

static void print_text(const struct sr_campaign *campaign,
                       const struct sr_campaign_result *result) {
    sr_print_line("%-12s %11s %19s %14s", "TARGET", "EXECUTIONS", "WITH A WHOLE FRAME",
                  "DEEPEST STACK");
    for (enum sr_target_id i = 0; i < SR_TARGET_COUNT; i++) {
        const struct sr_target_counts *counts = &result->targets[i];
        if (counts->executions > 0)
            sr_print_line("%-12s %11" PRIu64 " %18.1f%% %14" PRIu32,
                          sr_campaign_target_name(campaign, i), counts->executions,
                          100 * share_with_frame(counts), counts->deepest);
    }
    if (campaign->subject != NULL)
        sr_summary_print_kinds("Sampled", result->kinds_covered, result->kinds);
    if (result->programs > 0)
        sr_print_line("Recorded %" PRIu64 " program%s on real CPython.", result->programs,
                      sr_plural(result->programs));
    sr_print_line("%s", "");
    sr_against_print();
    sr_summary_print(&result->findings, campaign->setup);
}

/* A few programs that fail cost a search little, but one that mostly fails has not been made. */
static bool check_programs(const struct sr_campaign *campaign,
                           const struct sr_campaign_result *result, struct sr_error *error) {
    if (!campaign->setup->is_profiler || campaign->subject != NULL || sr_interrupted())
        return true;
    if (result->programs == 0 && result->failed_programs == 0)
        return sr_fail(error, "no program ran: give it more --seconds or --runs");
    if (result->failed_programs == 0)
        return true;
    sr_lack(error, "%" PRIu64 " of %" PRIu64 " programs could not be recorded, such as %s",
            result->failed_programs, result->failed_programs + result->programs,
            result->program_trouble.text);
    if (result->failed_programs >= result->programs)
        return false;
    sr_print_error(error);
    return true;
}

static enum sr_exit run_campaign(const struct sr_campaign *campaign, struct sr_setup *setup,
                                 bool json) {
    struct sr_campaign_result result = {.findings.locate = sr_locate_cause};
    struct sr_reports reports = {0};
    struct sr_error error;
    bool completed = sr_campaign_run(campaign, &result, &error) &&
                     check_programs(campaign, &result, &error) &&
                     (result.findings.executions > 0 || sr_interrupted() ||
                      sr_fail(&error, "no input ran: give it more --seconds")) &&
                     (campaign->subject == NULL ||
                      sr_summary_check_judged(&result.findings, campaign->subject, &error));
    bool cut_short = !completed || (!keep_going && result.findings.found.count > 0);
    completed = sr_against_finish(setup, cut_short, &error) && completed;
    sr_findings_group(&result.findings);
    enum sr_exit code = completed ? SR_EXIT_CLEAN : sr_print_error(&error);
    if (completed || result.findings.found.count > 0) {
        sr_confirm_findings(&result.findings, campaign->setup);
        sr_reports_add_all(&reports, &result.findings, campaign->setup);
        (json ? print_json : print_text)(campaign, &result);
        code = sr_summary_exit(&result.findings);
    }
    code = sr_reports_save(&reports, &result.findings, campaign->setup,
                           completed ? NULL : error.text, code);
    code = sr_save_accepted(&result.findings, setup->accepted, code);
    if (result.lost_inputs)
        sr_print_note("stackrace: new inputs were not kept: %s", result.corpus_trouble.text);
    sr_findings_release(&result.findings);
    return code;
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_setup setup = sr_setup_of(invocation);
    struct sr_campaign campaign = {
        .setup = &setup,
        .python = invocation->python,
        .corpus = corpus,
        .seed = seed,
        .seconds = seconds == 0 && runs == 0 ? DEFAULT_SECONDS : seconds,
        .executions = runs,
        .jobs = (unsigned)jobs,
        .keep_going = keep_going,
        .on_progress = print_progress,
    };
    struct sr_subject subject = {.setup = &setup};
    struct sr_text programs = {0}, seeds = {0}, bugs = {0};
    struct sr_error error;
    bool ready =
        sr_reports_check(invocation, &error) && sr_save_accepted_check(&error) &&
        sr_setup_accept(&setup, &error) &&
        choose_cases(invocation->operands[0], &campaign, &subject, &error) &&
        (empty_corpus || campaign.subject != NULL || sr_path_of_data("corpus", &seeds, &error));
    char *old_words[] = {"--keep-going", "--no-confirm", "--empty-corpus", invocation->operands[0],
                         NULL};
    ready = ready && sr_against_start(invocation, &setup, subject.path.bytes, old_words, &error);
    sr_append_bug_names(&bugs, invocation->bugs);
    campaign.bugs = bugs.bytes;
    campaign.programs = ready && find_programs(invocation, &programs) ? programs.bytes : NULL;
    campaign.seeds = seeds.bytes;
    enum sr_exit code =
        ready ? run_campaign(&campaign, &setup, invocation->json) : sr_print_error(&error);
    sr_subject_release(&subject);
    sr_text_release(&programs);
    sr_text_release(&seeds);
    sr_text_release(&bugs);
    return code;
}

const struct sr_command sr_fuzz_command = {
    .name = "fuzz",
    .summary = "Search for wrong stacks and crashes, guided by coverage.",
    .usage = "[TARGET | FILE] [OPTION...]",
    .details =
        "The targets are race, interpreter, stack_chunk, frame, code and tasks. With none\n"
        "named, all share the time. With a FILE, a recording or a case, the program stays\n"
        "as it is and only the schedule varies. Each finding is shrunk and saved as a .case file,\n"
        "and then tried on real CPython. A released profiler is raced on real CPython throughout.",
    .example = "stackrace fuzz race --seconds 10\n"
               "stackrace fuzz --empty-corpus --bug code-address-reuse   # exits 1\n"
               "stackrace fuzz --unwinder py-spy --keep-going   # exits 1",
    .options = options,
    .shared = SR_TAKES_ALL,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
