/* Exploration finds exactly the outcomes that brute force finds, each with as few advances. An
 * outcome is strict: every byte that the unwinder saw, its answers, and their verdicts. By use, the
 * bytes are those that it noted, so a byte that it looks at unannounced shows as another answer. */
#include <string.h>

#include "base/random.h"
#include "bugs/bugs.h"
#include "run/isolate/worker.h"
#include "search/explore/explore.h"
#include "search/subjects.h"

enum { SLOTS = 1 << 18, MAX_READS = 256, WORD = 8 };

struct outcomes {
    uint64_t runs, count;
    struct {
        uint64_t key;
        uint32_t advances;
    } slots[SLOTS];
};

static bool by_use;
static uint64_t bytes_seen;
static void (*serve_use)(void *, const void *, size_t);
static size_t (*serve_read)(void *, uint64_t, void *, size_t);

static size_t watch_read(void *context, uint64_t address, void *buffer, size_t length) {
    size_t copied = serve_read(context, address, buffer, length);
    bytes_seen = sr_mix(bytes_seen + address + copied);
    for (size_t i = 0; i < copied && !by_use; i += WORD) {
        uint64_t word = 0;
        memcpy(&word, (char *)buffer + i, i + WORD <= copied ? WORD : copied - i);
        if (word != 0)
            bytes_seen = sr_mix(bytes_seen + i) ^ word;
    }
    return copied;
}

static void watch_use(void *context, const void *bytes, size_t length) {
    bytes_seen = sr_hash(bytes_seen, bytes, length);
    if (serve_use != NULL)
        serve_use(context, bytes, length);
}

static void *reset_watched(struct sr_host *host) {
    bytes_seen = 0;
    serve_read = host->read;
    host->read = watch_read;
    serve_use = host->on_use;
    if (by_use)
        host->on_use = watch_use;
    return sr_core_adapter.reset(host);
}

static size_t find_slot(const struct outcomes *outcomes, uint64_t key) {
    size_t slot = key % SLOTS;
    while (outcomes->slots[slot].key != 0 && outcomes->slots[slot].key != key)
        slot = (slot + 1) % SLOTS;
    return slot;
}

static void add_outcome(void *context, const struct sr_outcome *outcome, uint32_t advances) {
    struct outcomes *outcomes = context;
    uint64_t key =
        sr_hash(bytes_seen ^ outcome->digest, outcome->verdicts, sizeof outcome->verdicts);
    key |= UINT64_C(1) << 63;
    size_t slot = find_slot(outcomes, key);
    outcomes->runs++;
    if (outcomes->slots[slot].key == 0) {
        assert_true(++outcomes->count < SLOTS / 2);
        outcomes->slots[slot].key = key;
        outcomes->slots[slot].advances = advances;
    }
    outcomes->slots[slot].advances = SR_MIN(outcomes->slots[slot].advances, advances);
}

static void note_explored(void *context, const struct sr_schedule *schedule,
                          const struct sr_outcome *outcome) {
    uint32_t advances = 0;
    for (size_t i = schedule->cues.count; schedule->cues.items[--i].action != SR_CUE_SAMPLE;)
        advances++;
    add_outcome(context, outcome, advances);
}

struct brute {
    const struct sr_timeline *timeline;
    struct sr_run_options options;
    struct sr_runner *runner;
    struct sr_outcome *outcome;
    struct sr_schedule schedule;
    struct outcomes *outcomes;
    uint32_t racing_sample, most_advances;
    sr_instant horizon;
    uint32_t span;
    bool tears;
};

/* A tear inside 16 KiB of bytes that no event ever stores to would only take time. */
static bool is_worth_tearing(const struct sr_timeline *timeline, sr_instant from,
                             const struct sr_access *read, uint32_t byte) {
    uint64_t word = read->address + byte;
    if (word % WORD != 0)
        return false;
    if (byte + WORD >= read->length || word % SR_PAGE == 0)
        return true;
    for (sr_instant i = from; i < sr_timeline_end(timeline); i++) {
        const struct sr_event *event = &timeline->events.items[i];
        if (event->address < word + 2 * WORD && word < event->address + event->size + WORD)
            return true;
    }
    return false;
}

static void run_and_extend(struct brute *brute, uint32_t advances) {
    struct sr_access reads[MAX_READS];
    size_t count = 0;
    struct sr_cue last = SR_LAST(brute->schedule.cues);
    sr_runner_run(brute->runner, brute->timeline, &brute->schedule, &brute->options,
                  brute->outcome);
    add_outcome(brute->outcomes, brute->outcome, advances);
    for (size_t i = 0; advances < brute->most_advances && i < brute->outcome->trace_count; i++)
        if (brute->outcome->trace[i].sample == brute->racing_sample && count < MAX_READS)
            reads[count++] = brute->outcome->trace[i];
    assert_true(count < MAX_READS);
    for (const struct sr_access *read = reads; read < reads + count; read++) {
        for (uint32_t byte = 0; byte < (brute->tears ? read->length : 1); byte++) {
            if (read->nth < last.nth || (read->nth == last.nth && byte <= last.bytes) ||
                (byte > 0 && !is_worth_tearing(brute->timeline, last.instant, read, byte)))
                continue;
            for (sr_instant to = last.instant + 1; to <= brute->horizon; to++) {
                *SR_PUSH(brute->schedule.cues) =
                    (struct sr_cue){SR_CUE_ADVANCE, to, SR_KIND_NONE, read->nth, byte, 0};
                /* An advance before the first byte is only a later start. */
                if (read->nth > 1 || byte > 0)
                    run_and_extend(brute, advances + 1);
                brute->schedule.cues.count--;
            }
        }
    }
}

/* The cases below have plain samples only, and the last marks the first start. */
static void run_every_schedule(struct brute *brute, const struct sr_schedule *own) {
    sr_instant first = SR_LAST(own->cues).instant;
    for (sr_instant start = first; start <= sr_timeline_end(brute->timeline); start++) {
        for (int warm = 0; warm < 2; warm++) {
            struct sr_cue sample = {.action = SR_CUE_SAMPLE, .instant = start};
            brute->horizon = SR_MIN(sr_timeline_end(brute->timeline),
                                    brute->span == 0 ? SR_FOREVER : start + brute->span);
            brute->schedule.cues.count = 0;
            for (size_t i = 0; warm && i < own->cues.count - (start == first); i++)
                *SR_PUSH(brute->schedule.cues) = own->cues.items[i];
            if (warm && brute->schedule.cues.count == 0)
                *SR_PUSH(brute->schedule.cues) = sample;
            *SR_PUSH(brute->schedule.cues) = sample;
            brute->racing_sample = (uint32_t)brute->schedule.cues.count;
            run_and_extend(brute, 0);
        }
    }
}

struct trial {
    const char *python, *bug, *steps;
    uint32_t advances;
    bool tears;
    uint32_t span;
};

/* Exploration may go past a span, and so find more, or the same with fewer advances. */
static void compare(const struct outcomes *explored, const struct outcomes *forced, bool spanned) {
    for (size_t i = 0; i < SLOTS; i++) {
        if (forced->slots[i].key == 0)
            continue;
        size_t slot = find_slot(explored, forced->slots[i].key);
        assert_int_equal(explored->slots[slot].key, forced->slots[i].key);
        assert_in_range(explored->slots[slot].advances, spanned ? 0 : forced->slots[i].advances,
                        forced->slots[i].advances);
    }
    assert_true(spanned || explored->count == forced->count);
    assert_true(forced->count > 10 && explored->runs * 2 < forced->runs);
}

static void run_trial(const struct trial *trial) {
    struct sr_adapter watched = sr_core_adapter;
    struct sr_setup setup = {.adapter = &watched};
    struct sr_subject subject = {.setup = &setup};
    struct sr_exploration exploration = {0};
    struct sr_error error;
    watched.reset = reset_watched;
    sr_bugs_on = trial->bug == NULL ? 0 : sr_bug_mask(trial->bug);
    load_steps(&subject, trial->python, trial->steps);

    struct outcomes *explored = sr_shared_new(sizeof *explored);
    struct sr_explore_options options = {
        .advances = trial->advances,
        .instants.starts = &(struct sr_period){SR_LAST(subject.schedule.cues).instant, SR_FOREVER},
        .span = trial->span,
        .no_tears = !trial->tears,
        .no_faults = true,
        .by_use = by_use,
        .context = explored,
        .on_outcome = note_explored,
    };
    assert_true(sr_explore(&subject, &options, &exploration, &error));
    assert_true(exploration.finished);
    assert_int_equal(exploration.schedules, explored->runs);
    assert_int_equal(exploration.hits.count > 0, trial->bug != NULL);

    struct brute brute = {
        .timeline = &subject.timeline,
        .options = {.adapter = &watched, .trace = true, .digest = true, .keep_going = true},
        .runner = sr_runner_new(),
        .outcome = sr_outcome_new(),
        .outcomes = sr_alloc(sizeof *brute.outcomes),
        .most_advances = trial->advances,
        .span = trial->span,
        .tears = trial->tears,
    };
    run_every_schedule(&brute, &subject.schedule);
    print_message("%ju outcomes: %ju schedules, against %ju\n", (uintmax_t)brute.outcomes->count,
                  (uintmax_t)explored->runs, (uintmax_t)brute.outcomes->runs);
    compare(explored, brute.outcomes, trial->span != 0);

    free(brute.outcomes);
    SR_RELEASE(brute.schedule.cues);
    sr_outcome_free(brute.outcome);
    sr_runner_free(brute.runner);
    sr_shared_free(explored, sizeof *explored);
    sr_exploration_release(&exploration);
    sr_subject_release(&subject);
}

static void finds_what_brute_force_finds(void **state) {
    by_use = false;
    run_trial(*state);
    by_use = true;
    run_trial(*state);
}

#define TRIAL(name, python, bug, steps, ...)                                                       \
    {                                                                                              \
        name, finds_what_brute_force_finds, NULL, NULL, &(struct trial) {                          \
            python, bug, steps, .advances = __VA_ARGS__                                            \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL("tears in a reused slot", "3.13", "frame-slot-reused",
              "code b\ncall a times=2\nsample\nreturn times=2\ncall b\n", 1, true),
        TRIAL("a generator yields", "3.12", "chain-cut-by-yield",
              "call a\nresume w\nsample\nyield\n", 1, true),
        TRIAL("the unwinder writes the anchor", "3.15", NULL,
              "code c\ncall a\nsample\ncall b\nsample\nreturn\ncall c\n", 1, true),
        TRIAL("a chunk is unmapped", "3.11", NULL,
              "code a extra-bytes=9000\ncall a times=2\nsample\nreturn\ncall a\n", 1, false),
        TRIAL("a thread ends", "3.14t", NULL, "call a\nthread 2\ncall b\nsample\nexit\n", 1, false),
        TRIAL("tasks switch", "3.14", "task-switch-skew",
              "task 1\ntask 2 coroutine=q\nrun 1\nsample\nsuspend\nrun 2\n", 1, false),
        TRIAL("two advances", "3.14", "cleared-frame-as-native",
              "call a\ncall b\nsample\nreturn\nstep\n", 2, false),
        TRIAL("two advances that may tear", "3.13", NULL, "call a\ncall b\nsample\nreturn\nstep\n",
              2, true),
        TRIAL("a short span", "3.12", NULL,
              "code c\ncall a\ncall b\nsample\nreturn\ncall c\nresume w\n", 1, true, 4),
        TRIAL("two advances in a span", "3.15", NULL, "call a\ncall b\nsample\nreturn\ncall b\n", 2,
              false, 5),
        TRIAL("three advances", "3.13", NULL, "call a\nsample\nstep\nstep\nstep\nstep\n", 3, false),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
