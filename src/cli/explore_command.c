#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/against.h"
#include "cli/instant_options.h"
#include "cli/output.h"
#include "cli/reports.h"
#include "cli/save_accepted.h"
#include "cli/summary.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"
#include "search/explore/explore.h"
#include "search/findings/groups.h"

enum { MAX_SHARDS = 65536 };

static const double PROGRESS_SECONDS = 5;

static uint64_t advances, seconds, jobs, span = UINT64_MAX;
static const char *shard, *caches;
static bool no_tears, no_faults, by_use, stop_at_first;

static const struct sr_option options[] = {
    {"advances", "N", "1", "The most times that the target moves in a sample.", .number = &advances,
     .most = SR_MAX_ADVANCES},
    {"seconds", "N", NULL, "Stop after this long, finished or not.", .number = &seconds,
     .least = 1},
    {"first", NULL, NULL, "Stop at the first finding.", .flag = &stop_at_first},
    {"jobs", "N", "1", "Processes that share the work.", .number = &jobs, .least = 1,
     .most = SR_MAX_JOBS},
    {"shard", "I/N", "1/1", "Do only the Ith of N parts of the work.", .text = &shard},
    SR_INSTANT_OPTIONS,
    {"span", "N", NULL, "Stores in one sample; 0 is any. Default: 0, or 10000 in a recording.",
     .number = &span, .most = UINT32_MAX},
    {"caches", "STATE", "both", "cold, warm or both.", .text = &caches},
    {"no-tears", NULL, NULL, "Advance only between reads, never inside one.", .flag = &no_tears},
    {"no-faults", NULL, NULL, "Fail and cut no read, and never kill the process.",
     .flag = &no_faults},
    SR_JUDGE_FAULTS_OPTION,
    {"by-use", NULL, NULL, "Skip what differs only in bytes that the unwinder says it ignores.",
     .flag = &by_use},
    SR_AGAINST_OPTIONS,
    SR_ACCEPT_OPTION,
    SR_SAVE_ACCEPTED_OPTION,
    SR_REPORT_OPTIONS,
    {0},
};

struct session {
    struct sr_setup setup;
    struct sr_subject subject;
    struct sr_explore_options options;
    struct sr_exploration exploration;
    struct sr_findings findings;
    double began, last_progress;
    bool broken;
    struct sr_error error;
};

static bool parse_shard(struct sr_explore_options *chosen, struct sr_error *error) {
    struct sr_slice rest = sr_slice_of(shard);
    uint64_t part = 0, parts = 0;
    if (!sr_slice_number(sr_slice_split(&rest, '/'), &part) || !sr_slice_number(rest, &parts) ||
        part < 1 || part > parts || parts > MAX_SHARDS)
        return sr_fail(error, "--shard takes I/N, with I from 1 to N and N up to %d, not '%s'",
                       MAX_SHARDS, shard);
    chosen->shard = (uint32_t)part - 1;
    chosen->shards = (uint32_t)parts;
    return true;
}

static bool parse_caches(struct sr_explore_options *chosen, struct sr_error *error) {
    chosen->no_warm = strcasecmp(caches, "cold") == 0;
    chosen->no_cold = strcasecmp(caches, "warm") == 0;
    return chosen->no_warm || chosen->no_cold || strcasecmp(caches, "both") == 0 ||
           sr_fail(error, "--caches takes cold, warm or both, not '%s'", caches);
}

static bool check_uses(const struct sr_adapter *adapter, struct sr_error *error) {
    return !by_use || (adapter->dialect.shows & SR_NOTES_USES) != 0 ||
           sr_fail(error, "--by-use needs an unwinder that calls sr_note_use, and %s does not",
                   adapter->name);
}

static bool choose_instants(struct session *session) {
    const struct sr_timeline *timeline = &session->subject.timeline;
    struct sr_explore_options *chosen = &session->options;
    if (!sr_instant_options_choose(&session->subject, &chosen->instants, &session->error))
        return false;
    chosen->instants.with_reuse = !chosen->no_warm;
    chosen->first_look = timeline->recording != NULL;
    if (span == UINT64_MAX)
        span = timeline->recording != NULL ? SR_SAMPLE_SPAN : 0;
    chosen->span = span < sr_timeline_end(timeline) - timeline->start ? (uint32_t)span : 0;
    return true;
}

static bool save_finding(void *context, const struct sr_hit *hit) {
    struct session *session = context;
    struct sr_found *found;
    if (sr_findings_pass_over(&session->findings, &session->subject, hit, &found))
        return true;
    sr_print_note("Found %s: %s. Shrinking it.", sr_verdict_names[hit->identity.verdict],
                  hit->identity.reason);
    session->broken |=
        !sr_findings_examine(&session->findings, &session->subject, hit, &found, &session->error);
    return !session->broken && !(stop_at_first && found != NULL);
}

static void show_progress(void *context, const struct sr_exploration *so_far) {
    struct session *session = context;
    double now = sr_now();
    if (now - session->last_progress < PROGRESS_SECONDS)
        return;
    session->last_progress = now;
    sr_print_note("%" PRIu64 " schedules in %.0f s, %zu finding%s", so_far->schedules,
                  now - session->began, so_far->hits.count, sr_plural(so_far->hits.count));
}

static void explore(struct session *session) {
    const struct sr_exploration *exploration = &session->exploration;
    session->began = session->last_progress = sr_now();
    session->options.deadline = sr_deadline_in((double)seconds);
    session->broken |=
        !sr_explore(&session->subject, &session->options, &session->exploration, &session->error);
    session->findings.seconds = sr_now() - session->began;
    sr_findings_count(&session->findings, exploration->schedules, exploration->verdicts);
    for (size_t i = 0; i < exploration->hits.count; i++) {
        const struct sr_hits *hits = &exploration->hits.items[i];
        struct sr_found *found = sr_findings_find(&session->findings, &hits->identity);
        if (found != NULL)
            found->hits = hits->count;
    }
    bool cut_short = session->broken || (stop_at_first && session->findings.found.count > 0);
    session->broken |= !sr_against_finish(&session->setup, cut_short, &session->error);
    sr_findings_group(&session->findings);
}

/* The stage that says most for the search as a whole: the best of those with the most advances. */
static const struct sr_stage_result *find_main_stage(const struct sr_exploration *exploration) {
    const struct sr_stage_result *best = &exploration->stages[0];
    for (size_t i = 1; i < exploration->stage_count; i++) {
        const struct sr_stage_result *result = &exploration->stages[i];
        if (result->stage.advances > best->stage.advances ||
            (result->stage.form == SR_STAGE_FIRST_LOOK && best->stage.advances == 1 &&
             result->kinds_covered > best->kinds_covered))
            best = result;
    }
    return best;
}

static json_t *describe_stage(const struct sr_stage_result *result) {
    static const char *const forms[] = {"advances", "faults", "kills", "earlier", "first_look"};
    json_t *stage =
        json_pack("{ss si sb sI sb}", "form", forms[result->stage.form], "advances",
                  (int)result->stage.advances, "faults", result->stage.form == SR_STAGE_FAULTS,
                  "schedules", (json_int_t)result->schedules, "finished", result->finished);
    sr_summary_add_kinds(stage, result->kinds_covered, result->kinds);
    return stage;
}

static void print_json(const struct session *session) {
    const struct sr_exploration *exploration = &session->exploration;
    const struct sr_stage_result *main_stage = find_main_stage(exploration);
    json_t *stages = json_array(), *others = json_array();
    for (size_t i = 0; i < exploration->stage_count; i++)
        json_array_append_new(exploration->stages[i].stage.form <= SR_STAGE_FAULTS ? stages
                                                                                   : others,
                              describe_stage(&exploration->stages[i]));
    json_t *summary = sr_summary_json(&session->findings, &session->setup);
    json_object_update_new(summary, json_pack("{sb si so}", "finished", exploration->finished,
                                              "advances", (int)advances, "stages", stages));
    json_object_set_new(summary, "other_stages", others);
    sr_summary_add_kinds(summary, main_stage->kinds_covered, main_stage->kinds);
    sr_against_add_json(summary);
    sr_print_json(summary);
}

/* So that a claim of "all schedules" never hides what was left out. */
static void append_limits(struct sr_text *text, const struct session *session) {
    const struct sr_timeline *timeline = &session->subject.timeline;
    struct sr_period starts = *session->options.instants.starts;
    if (starts.first > timeline->start || starts.last < sr_timeline_end(timeline))
        sr_text_printf(text, ", starting at stores %u to %u of %u", starts.first - timeline->start,
                       starts.last - timeline->start, sr_timeline_end(timeline) - timeline->start);
    if (session->options.instants.function != NULL)
        sr_text_printf(text, ", starting in %s", session->options.instants.function);
    if (session->options.span != 0)
        sr_text_printf(text, ", spanning up to %u stores", session->options.span);
    if (session->options.no_cold || session->options.no_warm)
        sr_text_printf(text, ", with %s caches", session->options.no_cold ? "warm" : "cold");
    if (no_tears)
        sr_text_printf(text, ", with no tears");
    if (by_use)
        sr_text_printf(text, ", by use");
    if (session->options.shards > 1)
        sr_text_printf(text, ", in shard %s", shard);
}

static void print_stage(const struct sr_stage_result *result) {
    static const char *const forms[] = {
        [SR_STAGE_FAULTS] = "1 failed or cut read",
        [SR_STAGE_KILLS] = "the process killed before a read",
        [SR_STAGE_EARLIER] = "0 advances, and caches warmed earlier",
        [SR_STAGE_FIRST_LOOK] = "1 short advance, as a first look at each kind of instant",
    };
    struct sr_text line = {0};
    if (result->stage.form == SR_STAGE_ADVANCES)
        sr_text_printf(&line, "%u advance%s", result->stage.advances,
                       sr_plural(result->stage.advances));
    else
        sr_text_printf(&line, "%s", forms[result->stage.form]);
    if (result->stage.form == SR_STAGE_FAULTS && !sr_judges_faults)
        sr_text_printf(&line, ", judged for safety");
    sr_print_line("%12" PRIu64 " with %s%s", result->schedules, line.bytes,
                  result->finished ? "" : " (unfinished)");
    sr_text_release(&line);
}

static void print_text(const struct session *session) {
    const struct sr_exploration *exploration = &session->exploration;
    size_t found = session->findings.found.count;
    sr_against_print();
    for (size_t i = 0; i < found; i++)
        sr_summary_print_finding(&session->findings.found.items[i], &session->setup);
    const struct sr_stage_result *main_stage = find_main_stage(exploration);
    for (size_t i = 0; i < exploration->stage_count; i++)
        print_stage(&exploration->stages[i]);
    sr_summary_print_kinds(advances > 0 ? "Raced" : "Sampled", main_stage->kinds_covered,
                           main_stage->kinds);
    sr_summary_print_counts(&session->findings);
    struct sr_text line = {0};
    if (found == 0)
        sr_text_printf(&line, "No %sbreach",
                       sr_against_name != NULL                ? "new "
                       : session->findings.accepted.count > 0 ? "other "
                                                              : "");
    else
        sr_text_printf(&line, "%zu finding%s", found, sr_plural(found));
    sr_text_printf(&line, " in %s %" PRIu64 " schedules with up to %" PRIu64 " advance%s",
                   exploration->finished ? "all" : "the first", exploration->schedules, advances,
                   sr_plural(advances));
    append_limits(&line, session);
    sr_print_line("%s.%s", line.bytes, exploration->finished ? "" : " The search did not finish.");
    sr_text_release(&line);
}

/* A deadline may cut a search short, since the user asked for that. Nothing else may pass for one
 * that was done. */
static bool check_work_done(struct session *session) {
    const struct sr_exploration *exploration = &session->exploration;
    if (exploration->overflowed)
        return sr_fail(
            &session->error,
            "a sample made more reads than can be followed, and was not raced: use fuzz");
    if (!sr_summary_check_judged(&session->findings, &session->subject, &session->error))
        return false;
    return exploration->schedules > 0 || exploration->finished ||
           sr_fail(&session->error, "no schedule ran: give it more --seconds");
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct session session = {.setup = sr_setup_of(invocation), .findings.locate = sr_locate_cause};
    struct sr_reports reports = {0};
    if (!sr_reports_check(invocation, &session.error) || !sr_save_accepted_check(&session.error))
        return sr_print_error(&session.error);
    session.subject.setup = &session.setup;
    session.options = (struct sr_explore_options){
        .advances = (uint32_t)advances,
        .counts_errors = true,
        .no_tears = no_tears,
        .no_faults = no_faults,
        .by_use = by_use,
        .jobs = (uint32_t)jobs,
        .context = &session,
        .on_finding = save_finding,
        .on_progress = show_progress,
    };
    session.broken = !sr_setup_accept(&session.setup, &session.error) ||
                     !parse_shard(&session.options, &session.error) ||
                     !parse_caches(&session.options, &session.error) ||
                     !check_uses(session.setup.adapter, &session.error) ||
                     !sr_subject_load(&session.subject, invocation->operands[0], &session.error) ||
                     !choose_instants(&session) ||
                     !sr_against_start(invocation, &session.setup, invocation->operands[0],
                                       invocation->operands, &session.error);
    if (!session.broken)
        explore(&session);
    sr_reports_add_all(&reports, &session.findings, &session.setup);
    if (!session.broken || session.findings.found.count > 0)
        (invocation->json ? print_json : print_text)(&session);
    if (!session.broken && session.findings.found.count == 0)
        session.broken = !check_work_done(&session);
    enum sr_exit code =
        session.broken ? sr_print_error(&session.error) : sr_summary_exit(&session.findings);
    code = sr_reports_save(&reports, &session.findings, &session.setup,
                           session.broken ? session.error.text : NULL, code);
    code = sr_save_accepted(&session.findings, session.setup.accepted, code);
    sr_exploration_release(&session.exploration);
    sr_findings_release(&session.findings);
    sr_subject_release(&session.subject);
    return code;
}

const struct sr_command sr_explore_command = {
    .name = "explore",
    .summary = "Run every schedule of a case within a bound, fewest advances first.",
    .usage = "FILE [OPTION...]",
    .details =
        "FILE is a case, a recording or a fuzzer's input. One sample races the target: it starts\n"
        "at every instant, and the target moves before or inside each of its reads. The case's\n"
        "own earlier samples warm the caches. The process is also killed before each read. Each\n"
        "read is also failed and cut short, and then only safety is judged.",
    .example = "stackrace explore corpus/regressions/frame-slot-reused.case --advances 2 "
               "--seconds 10",
    .options = options,
    .shared = SR_TAKES_ALL,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
