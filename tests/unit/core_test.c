/* The core's mechanisms are really in use, and its limits hold. */
#include "rig.h"

#include <stackrace/unwind.h>

#include "bugs/bugs.h"
#include "engine/timeline/memory.h"
#include "layout/catalog.h"

static size_t count_reads(const struct rig *rig, uint32_t sample, enum sr_kind kind) {
    size_t count = 0;
    for (uint32_t i = 0; i < rig->outcome->trace_count; i++)
        count += rig->outcome->trace[i].sample == sample && rig->outcome->trace[i].kind == kind;
    return count;
}

static void run_traced(struct rig *rig, const char *python, const char *steps) {
    rig->options.trace = true;
    rig_load(rig, python, steps);
    rig_expect_clean(rig);
    assert_int_equal(rig->outcome->verdicts[SR_DECLINED], 0);
}

static void frames_come_from_copies_of_their_chunks(void **state) {
    run_traced(*state, "3.13", "call a times=2000\n");
    assert_int_equal(((struct rig *)*state)->outcome->deepest, 2000);
    assert_in_range(((struct rig *)*state)->outcome->accesses, 1, 100);
}

static void code_is_read_again_only_where_nothing_vouches_for_it(void **state) {
    static const struct {
        const char *python;
        bool header, text;
    } builds[] = {{"3.11", true, true},
                  {"3.12", true, false},
                  {"3.13t", true, false},
                  {"3.14", false, false}};
    for (size_t i = 0; i < SR_COUNT_OF(builds); i++) {
        run_traced(*state, builds[i].python, "call a\nsample\n");
        assert_int_equal(count_reads(*state, 2, SR_KIND_CODE) > 0, builds[i].header);
        assert_int_equal(count_reads(*state, 2, SR_KIND_STRING) > 0, builds[i].text);
    }
}

static void the_anchor_spares_the_older_chunks(void **state) {
    static const char steps[] = "call a times=2000\nsample\nreturn\ncall b\n";
    run_traced(*state, "3.14", steps);
    assert_true(count_reads(*state, 2, SR_KIND_CHUNK) > 30);
    run_traced(*state, "3.15", steps);
    assert_in_range(count_reads(*state, 2, SR_KIND_CHUNK), 1, 3);
}

static void a_stack_past_the_limit_is_cut(void **state) {
    struct rig *rig = *state;
    rig_load(rig, "3.15", "call a times=16384\nsample\ncall b\n");
    rig_expect_clean(rig);
    assert_int_equal(rig->outcome->verdicts[SR_EXACT], 1);
    assert_int_equal(rig->outcome->verdicts[SR_DECLINED], 1);
    assert_true(rig->outcome->answer.stacks[0].cut);
    assert_int_equal(rig->outcome->deepest, SR_MAX_FRAMES);
}

static void big_valid_things_are_read_on_every_build(void **state) {
    struct rig *rig = *state;
    for (size_t build = 0; build < sr_layout_main_count(); build++) {
        run_traced(rig, sr_layout_series(sr_layout_main(build)).text,
                   "code a text=ucs4 padding=5000 extra-lines=20000 extra-bytes=200000\ncall "
                   "a\nstep lines=19999\ncall a\n"
                   "thread 2\ntask 2 times=300\nrun 1\nawait q times=300\nawait s\nsuspend "
                   "on=gather task=2 times=300\n");
        assert_int_equal(rig->outcome->verdicts[SR_EXACT], 2 + 301);
    }
}

static void failing_any_one_read_gives_no_wrong_answer(void **state) {
    struct rig *rig = *state;
    for (size_t build = 0; build < sr_layout_main_count(); build++) {
        run_traced(rig, sr_layout_series(sr_layout_main(build)).text,
                   "call a\ngreenlet 2\ncall b\nresume w\nthread 2\nrun 1\ntask 2 "
                   "parent=group\nawait q\nsample\nfail read=9999\n");
        for (uint32_t nth = 1; nth == 1 || rig->outcome->missed_cues == 0; nth++) {
            rig->schedule.cues.items[1].nth = nth;
            rig_expect_clean(rig);
        }
        assert_true(rig->schedule.cues.items[1].nth > 50);
    }
}

/* Fails two reads, one for each attempt, at each instant of a task's end. */
static void what_cannot_be_read_is_not_said_to_exist(void **state) {
    static const enum sr_kind kinds[] = {SR_KIND_GENERATOR, SR_KIND_GREENLET, SR_KIND_TASK};
    struct rig *rig = *state;
    rig_load(rig, "3.13", "greenlet 2\nthread 2\nrun 1\nreturn\n");
    for (sr_instant instant = SR_LAST(rig->timeline.step_starts);
         instant < sr_timeline_end(&rig->timeline); instant++) {
        for (uint32_t pair = 0; pair < SR_COUNT_OF(kinds) * 8 * 8; pair++) {
            enum sr_kind kind = kinds[pair / 64];
            rig->schedule.cues.count = 0;
            *SR_PUSH(rig->schedule.cues) = (struct sr_cue){SR_CUE_SAMPLE, .instant = instant};
            *SR_PUSH(rig->schedule.cues) =
                (struct sr_cue){SR_CUE_FAIL, instant, kind, .nth = 1 + pair % 8};
            *SR_PUSH(rig->schedule.cues) =
                (struct sr_cue){SR_CUE_FAIL, instant, kind, .nth = 2 + pair % 8 + pair / 8 % 8};
            rig_expect_clean(rig);
        }
    }
}

static void a_greenlet_switch_hides_no_native_marker(void **state) {
    struct rig *rig = *state;
    for (size_t build = 0; build < sr_layout_main_count(); build++) {
        rig_load(rig, sr_layout_series(sr_layout_main(build)).text,
                 "call a\ncall b via=c\ncall c via=constructor\nresume w\ncall d\ngreenlet 2\n"
                 "call e\ncall f via=c\ngreenlet 1\n");
        for (sr_instant now = rig->timeline.start; now < sr_timeline_end(&rig->timeline); now++)
            *SR_PUSH(rig->schedule.cues) = (struct sr_cue){SR_CUE_SAMPLE, .instant = now};
        rig_expect_clean(rig);
    }
}

/* Plants the anchor on each frame in turn before the last step, and counts those that keep it. */
static size_t count_stranded_anchors(struct rig *rig, const char *steps) {
    rig_load(rig, "3.15", steps);
    const struct sr_timeline *timeline = &rig->timeline;
    uint64_t thread = timeline->runtime + timeline->layout.at[SR_RUNTIME_MAIN_STORAGE] +
                      timeline->layout.at[SR_INTERPRETER_THREAD_STORAGE];
    uint64_t anchor = thread + timeline->layout.at[SR_THREAD_ANCHOR];
    struct sr_memory *memory = sr_memory_new();
    size_t stranded = 0;
    for (size_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *frame = &timeline->objects.items[i];
        uint64_t left = 0;
        if (frame->kind != SR_KIND_FRAME || frame->life.last < SR_LAST(timeline->step_starts))
            continue;
        sr_memory_restart(memory, timeline,
                          SR_MAX(frame->life.first, SR_LAST(timeline->step_starts)));
        sr_memory_write(memory, anchor, &frame->address, sizeof frame->address);
        sr_memory_advance(memory, SR_FOREVER);
        sr_memory_read(memory, anchor, &left, sizeof left);
        stranded += left == frame->address;
    }
    sr_memory_free(memory);
    return stranded;
}

static void each_site_of_the_anchor_bug_strands_the_anchor(void **state) {
    static const char *const sites[][2] = {
        {"anchor-not-advanced:yield", "call a\nresume w\nyield\n"},
        {"anchor-not-advanced:create", "call a\ncreate w\n"},
        {"anchor-not-advanced:throw",
         "call a\nresume w\nresume x via=delegate\nyield\nthrow w\nyield\n"},
        {"anchor-not-advanced:throw-method", "call a\nresume w\nyield\nthrow w method=b\nreturn\n"},
        {"anchor-not-advanced:clear", "call a\ncreate w\nclose w\n"},
        {"anchor-not-advanced:binding", "call a\nmiscall b\n"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(sites); i++) {
        size_t sound = count_stranded_anchors(*state, sites[i][1]);
        for (size_t on = 0; on < SR_COUNT_OF(sites); on++) {
            sr_bugs_on = sr_bug_mask(sites[on][0]);
            size_t stranded = count_stranded_anchors(*state, sites[i][1]);
            sr_bugs_on = 0;
            /* The throw ends with a yield of the inner generator. */
            if ((stranded > sound) != (on == i || (i == 2 && on == 0)))
                fail_msg("%s with %s on: %zu, and %zu without", sites[i][0], sites[on][0], stranded,
                         sound);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(frames_come_from_copies_of_their_chunks),
        RIG_TEST(code_is_read_again_only_where_nothing_vouches_for_it),
        RIG_TEST(the_anchor_spares_the_older_chunks),
        RIG_TEST(a_stack_past_the_limit_is_cut),
        RIG_TEST(big_valid_things_are_read_on_every_build),
        RIG_TEST(failing_any_one_read_gives_no_wrong_answer),
        RIG_TEST(what_cannot_be_read_is_not_said_to_exist),
        RIG_TEST(a_greenlet_switch_hides_no_native_marker),
        RIG_TEST(each_site_of_the_anchor_bug_strands_the_anchor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
