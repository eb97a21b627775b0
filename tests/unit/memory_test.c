/* Paged memory, and what the runner's cues do to reads of it. */
#include "rig.h"

#include <string.h>

#include "base/random.h"
#include "engine/timeline/memory.h"
#include "engine/timeline/playback.h"
#include "layout/catalog.h"

enum { COMPARED = 640 << 10 };

static uint64_t hash_memory(struct sr_memory *memory) {
    uint64_t hash = 0;
    for (uint64_t offset = 0; offset < COMPARED; offset += SR_PAGE) {
        uint64_t page[SR_PAGE / sizeof(uint64_t)];
        size_t words =
            sr_memory_read(memory, SR_MODEL_BASE + offset, page, sizeof page) / sizeof page[0];
        hash = sr_mix(hash + words);
        for (size_t i = 0; i < words; i++)
            hash = hash * 31 + page[i];
    }
    return hash;
}

static void going_back_gives_the_same_bytes_as_starting_afresh(void **state) {
    struct rig *rig = *state;
    rig_load(rig, "3.15",
             "code a extra-bytes=9000\ncall a times=3\nthread 2\ncall a\nexit\nreturn "
             "times=3\nfree a\ncall b\nresume w\n");
    struct sr_memory *reused = sr_memory_new();
    struct sr_random random = {1};
    for (unsigned i = 0; i < 40; i++) {
        sr_instant instant = (sr_instant)sr_random_below(&random, sr_timeline_end(&rig->timeline));
        struct sr_memory *fresh = sr_memory_new();
        sr_memory_restart(fresh, &rig->timeline, instant);
        sr_memory_restart(reused, &rig->timeline, instant);
        assert_int_equal(hash_memory(reused), hash_memory(fresh));
        sr_memory_write(reused, rig->timeline.runtime + 4090, "scribbled over", 14);
        sr_memory_advance(reused, instant + (sr_instant)sr_random_below(&random, 50));
        sr_memory_free(fresh);
    }
    sr_memory_free(reused);
}

struct pair {
    struct sr_memory *memory;
    struct sr_playback *playback;
    struct sr_random random;
};

static void expect_same_read(struct pair *pair, uint64_t address, size_t length) {
    uint8_t expected[200], got[200];
    size_t copied = sr_memory_read(pair->memory, address, expected, length);
    assert_int_equal(sr_playback_read(pair->playback, address, got, length), copied);
    assert_memory_equal(got, expected, copied);
}

static const struct sr_event *pick_event(struct pair *pair, const struct sr_timeline *timeline,
                                         bool only_tests) {
    for (;;) {
        const struct sr_event *event =
            &timeline->events.items[sr_random_below(&pair->random, timeline->events.count)];
        if (!only_tests || event->kind == SR_EVENT_TEST)
            return event;
    }
}

/* Mostly plants an anchor, so that guarded events act. Now and then it writes somewhere new. */
static void write_to_both(struct pair *pair, const struct sr_timeline *timeline) {
    bool stray = sr_random_below(&pair->random, 200) == 0;
    const struct sr_event *event = pick_event(pair, timeline, !stray);
    uint64_t address = event->address + (stray ? 3 : 0);
    assert_int_equal(sr_playback_write(pair->playback, address, &event->value, 8),
                     sr_memory_write(pair->memory, address, &event->value, 8));
}

static const char anchored_program[] =
    "code a extra-bytes=9000\ncall a times=3\nthread 2\ncall a times=2\nreturn\nexit\n"
    "return times=3\nfree a\ncall b\nresume w\nyield\nreturn\n";

static void restart_both(struct pair *pair, const struct sr_timeline *timeline) {
    sr_instant now = (sr_instant)sr_random_below(&pair->random, sr_timeline_end(timeline));
    sr_memory_restart(pair->memory, timeline, now);
    sr_playback_restart(pair->playback, timeline, now);
}

static void run_both(struct pair *pair, const struct sr_timeline *timeline, uint64_t stride) {
    enum { STOPS = 7 };
    for (unsigned stop = 0; stop < STOPS; stop++) {
        if (sr_random_below(&pair->random, 3) == 0)
            write_to_both(pair, timeline);
        sr_instant now =
            sr_memory_instant(pair->memory) + (sr_instant)sr_random_below(&pair->random, stride);
        sr_memory_advance(pair->memory, now);
        sr_playback_advance(pair->playback, now);
        assert_int_equal(sr_playback_instant(pair->playback), sr_memory_instant(pair->memory));
        for (unsigned read = 0; read < 4; read++)
            expect_same_read(pair,
                             pick_event(pair, timeline, read < 2)->address + 15 -
                                 sr_random_below(&pair->random, 60),
                             sr_random_below(&pair->random, 200));
    }
}

static void lanes_give_the_same_bytes_as_one_memory(void **state) {
    enum { RUNS = 4000 };
    struct rig *rig = *state;
    const struct sr_timeline *timeline = &rig->timeline;
    rig_load(rig, "3.15", anchored_program);
    struct pair pair = {sr_memory_new(), sr_playback_new(), {1}};
    unsigned began_in_lanes = 0, ended_in_lanes = 0;
    for (unsigned run = 0; run < RUNS; run++) {
        restart_both(&pair, timeline);
        began_in_lanes += sr_playback_uses_lanes(pair.playback);
        run_both(&pair, timeline, sr_timeline_end(timeline) / 7);
        ended_in_lanes += sr_playback_uses_lanes(pair.playback);
    }
    assert_true(ended_in_lanes > RUNS / 2 && began_in_lanes > ended_in_lanes);
    sr_memory_free(pair.memory);
    sr_playback_free(pair.playback);
}

/* The same events over and over stand in for a long recording. */
static void checkpoints_give_the_same_bytes_as_one_memory(void **state) {
    struct rig *rig = *state;
    struct sr_timeline *timeline = &rig->timeline;
    rig_load(rig, "3.15", anchored_program);
    struct pair pair = {sr_memory_new(), sr_playback_new(), {1}};
    uint64_t lap = sr_timeline_end(timeline) - timeline->start;
    for (size_t i = 0; i <= SR_LONG_TIMELINE_EVENTS; i++) {
        struct sr_event event = timeline->events.items[timeline->start + i];
        if (event.kind == SR_EVENT_STORE && event.size == 4)
            event.value++; /* so that no two laps leave the same bytes */
        *SR_PUSH(timeline->events) = event;
    }
    timeline->step_starts.count = 0;
    for (unsigned run = 0; run < 300; run++) {
        restart_both(&pair, timeline);
        run_both(&pair, timeline, run % 10 == 0 ? 30 * lap : lap / 7);
        assert_false(sr_playback_uses_lanes(pair.playback));
    }
    sr_memory_free(pair.memory);
    sr_playback_free(pair.playback);
}

/* A recording maps neighbouring pages apart, and one store may cross from one to the next. */
static void lanes_keep_a_store_that_crosses_two_mappings(void **state) {
    enum { FIRST = SR_PAGE, SECOND = 2 * SR_PAGE };
    struct rig *rig = *state;
    struct sr_timeline *timeline = &rig->timeline;
    sr_timeline_clear(timeline, sr_layout_builtin(0));
    *SR_PUSH(timeline->events) = (struct sr_event){FIRST, .size = SR_PAGE, .kind = SR_EVENT_MAP};
    *SR_PUSH(timeline->events) = (struct sr_event){SECOND, .size = SR_PAGE, .kind = SR_EVENT_MAP};
    timeline->start = sr_timeline_end(timeline);
    sr_timeline_store(timeline, SR_NO_INDEX, SECOND - 8, "one page, two pa", 16);
    struct sr_playback *playback = sr_playback_new();
    for (unsigned run = 0; run < 100; run++) {
        char word[8];
        sr_playback_restart(playback, timeline, timeline->start);
        sr_playback_write(playback, SECOND, "scribble", sizeof word);
        sr_playback_advance(playback, SR_FOREVER);
        assert_int_equal(sr_playback_read(playback, SECOND, word, sizeof word), sizeof word);
        assert_memory_equal(word, ", two pa", sizeof word);
    }
    assert_true(sr_playback_uses_lanes(playback));
    sr_playback_free(playback);
}

/* What the probing adapter reads, and what it got. */
static struct {
    uint64_t address;
    uint8_t bytes[3 * SR_PAGE];
    size_t length, copied;
    bool done;
} probe;

static void *reset_probe(struct sr_host *host) {
    (void)host;
    probe.done = false;
    return NULL;
}

static void read_once(void *state, struct sr_host *host) {
    (void)state;
    if (!probe.done) {
        sr_read_some(host, sr_runtime_address(host), probe.bytes, 1);
        probe.copied = sr_read_some(host, probe.address, probe.bytes, probe.length);
    }
    probe.done = true;
}

/* Two words of ones become twos, on a page with no mapping after it. */
static const struct sr_access *run_probe(struct rig *rig, struct sr_cue cue, size_t length) {
    static const struct sr_adapter adapter = {SR_ADAPTER_ABI, "probe", .reset = reset_probe,
                                              .sample = read_once};
    uint8_t bytes[16];
    rig_load(rig, "3.13", "");
    probe.address = SR_MODEL_BASE + SR_MODEL_SPAN;
    probe.length = length;
    *SR_PUSH(rig->timeline.events) =
        (struct sr_event){probe.address, .size = SR_PAGE, .kind = SR_EVENT_MAP};
    sr_timeline_store(&rig->timeline, 0, probe.address, memset(bytes, 1, sizeof bytes),
                      sizeof bytes);
    *SR_PUSH(rig->schedule.cues) =
        (struct sr_cue){SR_CUE_SAMPLE, .instant = sr_timeline_end(&rig->timeline)};
    sr_timeline_store(&rig->timeline, 0, probe.address, memset(bytes, 2, sizeof bytes),
                      sizeof bytes);
    cue.instant = SR_FOREVER;
    *SR_PUSH(rig->schedule.cues) = cue;
    rig->options = (struct sr_run_options){&adapter, .strict = true, .trace = true};
    rig_run(rig);
    return &rig->outcome->trace[1];
}

static void an_advance_tears_a_read_between_words(void **state) {
    struct rig *rig = *state;
    assert_int_equal(
        run_probe(rig, (struct sr_cue){SR_CUE_ADVANCE, .nth = 2, .bytes = 11}, 16)->torn_at, 8);
    assert_memory_equal(probe.bytes, "\1\1\1\1\1\1\1\1\2\2\2\2\2\2\2\2", 16);
    assert_int_equal(rig->outcome->findings[0].circumstances.advances, 1);

    run_probe(rig, (struct sr_cue){SR_CUE_ADVANCE, .nth = 1}, 16);
    assert_int_equal(probe.bytes[0], 2);
    assert_int_equal(rig->outcome->findings[0].circumstances.advances, 0);
}

static void a_read_stops_at_a_cut_or_an_unmapped_page(void **state) {
    struct rig *rig = *state;
    assert_true(run_probe(rig, (struct sr_cue){SR_CUE_CUT, .nth = 2, .bytes = 5}, 16)->faulted);
    assert_int_equal(probe.copied, 5);
    assert_int_equal(run_probe(rig, (struct sr_cue){SR_CUE_FAIL, .nth = 2}, 16)->copied, 0);
    assert_false(
        run_probe(rig, (struct sr_cue){SR_CUE_FAIL, .nth = 3}, sizeof probe.bytes)->faulted);
    assert_int_equal(probe.copied, SR_PAGE);
    assert_int_equal(rig->outcome->missed_cues, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(going_back_gives_the_same_bytes_as_starting_afresh),
        RIG_TEST(lanes_give_the_same_bytes_as_one_memory),
        RIG_TEST(checkpoints_give_the_same_bytes_as_one_memory),
        RIG_TEST(lanes_keep_a_store_that_crosses_two_mappings),
        RIG_TEST(an_advance_tears_a_read_between_words),
        RIG_TEST(a_read_stops_at_a_cut_or_an_unmapped_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
