#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/output.h"
#include "cli/summary.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"
#include "search/explore/explore.h"

enum {
    /* A live sample takes some 20 us, in which CPython makes about this many stores. */
    RECORDING_SPAN = 10000,
    MAX_SHARDS = 65536,
};

static const double PROGRESS_SECONDS = 5;

static uint64_t advances, seconds, jobs, to = UINT32_MAX, span = UINT64_MAX;
static const char *first_start, *shard, *caches;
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
    {"from", "N", "0", "Start no sample before N stores. 'sample' is the case's last.",
     .text = &first_start},
    {"to", "N", NULL, "Start none after N stores.", .number = &to, .most = UINT32_MAX},
    {"span", "N", NULL, "Stores in one sample; 0 is any. Default: 0, or 10000 in a recording.",
     .number = &span, .most = UINT32_MAX},
    {"caches", "STATE", "both", "cold, warm or both.", .text = &caches},
    {"no-tears", NULL, NULL, "Advance only between reads, never inside one.", .flag = &no_tears},
    {"no-faults", NULL, NULL, "Leave out the failed and cut reads.", .flag = &no_faults},
    {"by-use", NULL, NULL, "Skip what differs only in bytes that the unwinder says it ignores.",
     .flag = &by_use},
    SR_ACCEPT_OPTION,
    {0},
};

struct session {
    struct sr_setup setup;
    struct sr_subject subject;
    struct sr_explore_options options;
    struct sr_period starts;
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

static bool parse_first_start(const struct sr_subject *subject, uint64_t *stores,
                              struct sr_error *error) {
    if (first_start[0] != '-' && sr_slice_number(sr_slice_of(first_start), stores))
        return true;
    if (strcasecmp(first_start, "sample") != 0)
        return sr_fail(error, "--from takes a number of stores or 'sample', not '%s'", first_start);
    for (size_t i = 0; i < subject->schedule.cues.count; i++)
        if (subject->schedule.cues.items[i].action == SR_CUE_SAMPLE)
            *stores = subject->schedule.cues.items[i].instant - subject->timeline.start;
    return true;
}

static bool choose_instants(struct session *session) {
    const struct sr_timeline *timeline = &session->subject.timeline;
    uint64_t length = sr_timeline_end(timeline) - timeline->start;
    uint64_t from = 0;
    if (!parse_first_start(&session->subject, &from, &session->error))
        return false;
    if (from > SR_MIN(to, length))
        return sr_fail(&session->error, "--from %" PRIu64 " is past %s, which is %" PRIu64, from,
                       from > to ? "--to" : "the timeline's last store", SR_MIN(to, length));
    session->starts = (struct sr_period){(sr_instant)(timeline->start + from),
                                         (sr_instant)(timeline->start + SR_MIN(to, length))};
    session->options.starts = &session->starts;
    if (span == UINT64_MAX)
        span = session->subject.recording.length > 0 ? RECORDING_SPAN : 0;
    session->options.span = span < length ? (uint32_t)span : 0;
    return true;
}

static bool save_finding(void *context, const struct sr_hit *hit) {
    struct session *session = context;
    if (sr_findings_accept(&session->findings, &session->subject, hit->schedule, &hit->identity,
                           &session->setup) ||
        sr_findings_find(&session->findings, &hit->identity) != NULL)
        return true;
    sr_print_note("Found %s: %s. Shrinking it.", sr_verdict_names[hit->identity.verdict],
                  hit->identity.reason);
    session->broken |=
        !sr_findings_add_schedule(&session->findings, &session->subject, hit->schedule,
                                  &hit->identity, &session->setup, &session->error);
    return !session->broken && !stop_at_first;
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
    session->broken |= !sr_explore(&session->subject, &session->setup, &session->options,
                                   &session->exploration, &session->error);
    session->findings.seconds = sr_now() - session->began;
    sr_findings_count(&session->findings, exploration->schedules, exploration->verdicts);
    for (size_t i = 0; i < exploration->hits.count; i++) {
        const struct sr_hits *hits = &exploration->hits.items[i];
        struct sr_found *found = sr_findings_find(&session->findings, &hits->identity);
        if (found != NULL)
            found->hits = hits->count;
    }
}

static void print_json(const struct session *session) {
    const struct sr_exploration *exploration = &session->exploration;
    json_t *stages = json_array();
    for (size_t i = 0; i < exploration->stage_count; i++)
        json_array_append_new(stages,
                              json_pack("{si sb sI sb}", "advances",
                                        (int)exploration->stages[i].stage.advances, "faults",
                                        exploration->stages[i].stage.faults, "schedules",
                                        (json_int_t)exploration->stages[i].schedules, "finished",
                                        exploration->stages[i].finished));
    json_t *summary = sr_summary_json(&session->findings, &session->setup);
    json_object_update_new(summary, json_pack("{sb si so}", "finished", exploration->finished,
                                              "advances", (int)advances, "stages", stages));
    sr_print_json(summary);
}

/* So that a claim of "all schedules" never hides what was left out. */
static void append_limits(struct sr_text *text, const struct session *session) {
    const struct sr_timeline *timeline = &session->subject.timeline;
    struct sr_period starts = session->starts;
    if (starts.first > timeline->start || starts.last < sr_timeline_end(timeline))
        sr_text_printf(text, ", starting at stores %u to %u of %u", starts.first - timeline->start,
                       starts.last - timeline->start, sr_timeline_end(timeline) - timeline->start);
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

static void print_text(const struct session *session) {
    const struct sr_exploration *exploration = &session->exploration;
    size_t found = session->findings.found.count;
    for (size_t i = 0; i < found; i++)
        sr_summary_print_finding(&session->findings.found.items[i], &session->setup);
    for (size_t i = 0; i < exploration->stage_count; i++) {
        struct sr_explore_stage stage = exploration->stages[i].stage;
        sr_print_line("%12" PRIu64 " with %u %s%s%s", exploration->stages[i].schedules,
                      stage.faults ? 1 : stage.advances,
                      stage.faults ? "failed or cut read" : "advance",
                      stage.faults ? "" : sr_plural(stage.advances),
                      exploration->stages[i].finished ? "" : " (unfinished)");
    }
    sr_summary_print_counts(&session->findings);
    struct sr_text line = {0};
    if (found == 0)
        sr_text_printf(&line, "No %sbreach", session->findings.accepted.count > 0 ? "other " : "");
    else
        sr_text_printf(&line, "%zu finding%s", found, sr_plural(found));
    sr_text_printf(&line, " in %s %" PRIu64 " schedules with up to %" PRIu64 " advance%s",
                   exploration->finished ? "all" : "the first", exploration->schedules, advances,
                   sr_plural(advances));
    append_limits(&line, session);
    sr_print_line("%s.%s", line.bytes, exploration->finished ? "" : " The search did not finish.");
    if (exploration->overflowed)
        sr_print_line("A sample made more reads than can be followed, and was not raced.");
    sr_text_release(&line);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct session session = {.setup = sr_setup_of(invocation)};
    session.options = (struct sr_explore_options){
        .advances = (uint32_t)advances,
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
                     !sr_subject_load(&session.subject, invocation->operands[0], &session.setup,
                                      &session.error) ||
                     !choose_instants(&session);
    if (!session.broken)
        explore(&session);
    if (!session.broken || session.findings.found.count > 0)
        (invocation->json ? print_json : print_text)(&session);
    enum sr_exit code =
        session.broken ? sr_print_error(&session.error) : sr_summary_exit(&session.findings);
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
        "own earlier samples warm the caches. Each read is also failed and cut short.",
    .example = "stackrace explore corpus/regressions/frame-slot-reused.case --advances 2 "
               "--seconds 10",
    .options = options,
    .shared = SR_TAKES_ALL,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
