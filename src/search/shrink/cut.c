#include "search/shrink/cut.h"

#include <sys/stat.h>

#include "base/file.h"
#include "cpython/record/format.h"
#include "engine/timeline/memory.h"
#include "engine/timeline/pages.h"
#include "engine/timeline/playback.h"
#include "run/isolate/sandbox.h"
#include "run/load/load.h"
#include "search/shrink/excerpt.h"

enum {
    SMALL_FILE = 2 << 20, /* bytes; an interpreter that has only started takes half of that */
    MARGIN = 1000,        /* stores on each side of a sample, for a search near the case */
    NEAR_PAGES = 256,     /* beyond those that were read, for an unwinder that reads more */
};

struct cutter {
    const struct sr_subject *subject;
    struct sr_excerpt excerpt;
    struct sr_pages seen; /* an entry is 1 if the excerpt has the page */
};

static void keep_period(struct cutter *cutter, struct sr_period period) {
    struct sr_excerpt *excerpt = &cutter->excerpt;
    period.first = SR_MAX(period.first, excerpt->whole->start + MARGIN) - MARGIN;
    period.last = SR_MIN(period.last + MARGIN, sr_timeline_end(excerpt->whole));
    struct sr_period *last = excerpt->periods.count > 0 ? &SR_LAST(excerpt->periods).period : NULL;
    if (last != NULL && period.first <= last->last)
        last->last = SR_MAX(last->last, period.last);
    else
        *SR_PUSH(excerpt->periods) = (struct sr_excerpt_period){.period = period};
}

static void keep_samples(struct cutter *cutter, const struct sr_hit *hit) {
    const struct sr_schedule *schedule = &cutter->subject->schedule;
    struct sr_period window = {0};
    for (size_t i = sr_schedule_next_sample(schedule, 0); i < schedule->cues.count; i++) {
        const struct sr_cue *cue = &schedule->cues.items[i];
        window.last = SR_MAX(window.last, cue->instant);
        window.first = cue->action == SR_CUE_SAMPLE ? window.last : window.first;
        keep_period(cutter, window);
    }
    keep_period(cutter, hit->window); /* it may be the closing sample's */
}

static void keep_pages(struct cutter *cutter, uint64_t address, uint64_t size) {
    for (uint64_t page = address - address % SR_PAGE; page < address + size; page += SR_PAGE) {
        uint32_t *seen = sr_pages_entry(&cutter->seen, page, true);
        if (*seen == 0)
            *SR_PUSH(cutter->excerpt.pages) = page;
        *seen = 1;
    }
}

/* What a sample at another instant of the period would read: its threads, and the code that runs.
 */
static void keep_objects(struct cutter *cutter, struct sr_period period) {
    const struct sr_timeline *whole = cutter->excerpt.whole;
    const struct sr_truth *truth = &whole->truth;
    bool *runs = sr_alloc(truth->codes.count + 1), *seen = sr_alloc(truth->frames.count + 1);
    for (size_t i = 0, count = 0; i < truth->strands.count; i++) {
        const struct sr_true_stack *stacks =
            sr_strand_stacks_in(&truth->strands.items[i], period, &count);
        for (size_t j = 0; j < count; j++)
            for (uint32_t frame = stacks[j].leaf; frame != SR_NO_INDEX && !seen[frame];
                 frame = truth->frames.items[frame].caller) {
                seen[frame] = true;
                runs[SR_MIN((size_t)truth->frames.items[frame].code, truth->codes.count)] = true;
            }
    }
    for (size_t i = 0; i < whole->objects.count; i++) {
        const struct sr_object *object = &whole->objects.items[i];
        if (sr_periods_overlap(object->life, period) &&
            (object->code == SR_NO_INDEX || runs[object->code]))
            keep_pages(cutter, object->address, object->size);
    }
    free(runs);
    free(seen);
}

/* Breadth first, so the budget goes to what is nearest. */
static void keep_pages_pointed_to(struct cutter *cutter, sr_instant instant, size_t budget) {
    const struct sr_excerpt *excerpt = &cutter->excerpt;
    struct sr_memory *memory = sr_memory_new();
    size_t most = excerpt->pages.count + budget;
    sr_memory_restart(memory, excerpt->whole, instant);
    for (size_t i = 0; i < excerpt->pages.count && excerpt->pages.count < most; i++) {
        uint64_t words[SR_PAGE / SR_WORD];
        size_t count = sr_memory_read(memory, excerpt->pages.items[i], words, SR_PAGE) / SR_WORD;
        for (size_t j = 0; j < count && excerpt->pages.count < most; j++)
            if (sr_memory_read(memory, words[j], &(char){0}, 1) == 1)
                keep_pages(cutter, words[j], 1);
    }
    sr_memory_free(memory);
}

static void keep_used_pages(struct cutter *cutter, const struct sr_outcome *outcome,
                            const struct sr_hit *hit) {
    const struct sr_excerpt *excerpt = &cutter->excerpt;
    for (size_t i = 0; i < outcome->trace_count; i++) {
        const struct sr_access *access = &outcome->trace[i];
        keep_pages(cutter, access->address, SR_MIN(access->length, access->copied + UINT64_C(1)));
    }
    for (size_t i = 0; i < excerpt->periods.count; i++) {
        struct sr_period period = excerpt->periods.items[i].period;
        keep_objects(cutter, period);
        for (sr_instant now = period.first; now < period.last; now++) {
            const struct sr_event *event = &excerpt->whole->events.items[now];
            if (!sr_event_is_mapping(event))
                keep_pages(cutter, event->address, event->size);
        }
    }
    keep_pages_pointed_to(cutter, hit->window.last, NEAR_PAGES);
}

/* A released profiler reads these as it attaches, before any sample. */
static void keep_data_of_files(struct cutter *cutter) {
    const struct sr_timeline *whole = cutter->excerpt.whole;
    const struct sr_recording *recording = whole->recording;
    struct sr_memory *memory = sr_memory_new();
    sr_memory_restart(memory, whole, whole->start);
    for (size_t i = 0; i < recording->mappings.count; i++) {
        const struct sr_recorded_mapping *mapping = &recording->mappings.items[i];
        bool is_bss = i > 0 && mapping[-1].file_size > 0 && mapping[-1].end == mapping->start &&
                      mapping->path[0] == '\0';
        for (uint64_t page = mapping->start;
             (mapping->file_size > 0 || is_bss) && page < mapping->end; page += SR_PAGE)
            if (sr_memory_read(memory, page, &(char){0}, 1) == 1)
                keep_pages(cutter, page, 1);
    }
    sr_memory_free(memory);
}

static void keep_all_pages(struct cutter *cutter) {
    for (sr_instant now = 0; now < SR_LAST(cutter->excerpt.periods).period.last; now++) {
        const struct sr_event *event = &cutter->excerpt.whole->events.items[now];
        if (event->kind == SR_EVENT_MAP)
            keep_pages(cutter, event->address, event->size);
    }
}

static int compare_addresses(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool gives_hit(struct sr_subject *subject, const struct sr_hit *hit) {
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_KEEP_GOING | SR_RUN_AS_STORED);
    struct sr_error ignored;
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, &ignored), given = false;
    for (size_t i = 0; ran && i < sr_trial_count(&trial); i++) {
        struct sr_hit again = sr_trial_hit(&trial, i);
        given |= sr_identity_equal(&again.identity, &hit->identity) && again.needs <= hit->needs;
    }
    sr_sandbox_free(sandbox);
    return given;
}

/* If the hit recurs with the pages kept so far, sets the case of *cut, and the recording's bytes.
 */
static bool try_cut(struct cutter *cutter, const struct sr_hit *hit, struct sr_case *test_case,
                    struct sr_text *bytes) {
    struct sr_excerpt *excerpt = &cutter->excerpt;
    struct sr_recording recording =
        *excerpt->whole->recording; /* it borrows all but the timeline */
    struct sr_subject subject = {.setup = cutter->subject->setup};
    struct sr_schedule schedule = {0};
    struct sr_error ignored;
    if (excerpt->pages.count > 0)
        qsort(excerpt->pages.items, excerpt->pages.count, sizeof(uint64_t), compare_addresses);
    recording.timeline = (struct sr_timeline){0};
    sr_excerpt_make(excerpt, &recording.timeline);
    recording.timeline.recording = &recording;
    for (size_t i = 0; i < cutter->subject->schedule.cues.count; i++) {
        struct sr_cue cue = cutter->subject->schedule.cues.items[i];
        cue.instant = sr_excerpt_instant(excerpt, cue.instant);
        *SR_PUSH(schedule.cues) = cue;
    }
    sr_subject_fix_timeline(&subject, &recording.timeline);
    sr_subject_set_schedule(&subject, &schedule);
    bool kept = gives_hit(&subject, hit) && sr_recording_encode(&recording, bytes, &ignored);
    sr_case_copy(test_case, &subject.test_case);
    sr_subject_release(&subject);
    SR_RELEASE(schedule.cues);
    sr_timeline_release(&recording.timeline);
    return kept;
}

static bool make_cut(struct sr_subject *subject, const struct sr_hit *hit,
                     struct sr_case *test_case, struct sr_text *bytes) {
    static void (*const widenings[])(struct cutter *) = {keep_data_of_files, keep_all_pages};
    struct cutter cutter = {subject, .excerpt = {.whole = &subject->timeline}};
    struct sr_sandbox *sandbox =
        sr_sandbox_new(subject, SR_RUN_TRACED | SR_RUN_KEEP_GOING | SR_RUN_AS_STORED);
    struct sr_error ignored;
    struct sr_trial trial;
    keep_samples(&cutter, hit);
    if (sr_sandbox_run(sandbox, NULL, &trial, &ignored))
        keep_used_pages(&cutter, trial.outcome, hit);
    sr_sandbox_free(sandbox);
    bool made = try_cut(&cutter, hit, test_case, bytes);
    for (size_t i = 0; !made && i < SR_COUNT_OF(widenings); i++) {
        widenings[i](&cutter);
        made = try_cut(&cutter, hit, test_case, bytes);
    }
    SR_RELEASE(cutter.excerpt.periods);
    SR_RELEASE(cutter.excerpt.pages);
    sr_pages_release(&cutter.seen);
    return made;
}

static bool is_worth_cutting(const struct sr_subject *subject) {
    const struct sr_timeline *timeline = &subject->timeline;
    struct stat status;
    return subject->fixed && timeline->recording != NULL &&
           timeline->gaps.count + timeline->omissions.count == 0 &&
           (sr_timeline_end(timeline) - timeline->start > SR_LONG_TIMELINE_EVENTS ||
            (stat(sr_text_string(&subject->file.path), &status) == 0 &&
             status.st_size > SMALL_FILE));
}

bool sr_cut_recording(struct sr_subject *subject, const struct sr_hit *hit, const char *folder,
                      struct sr_subject *cut) {
    struct sr_case test_case = {0};
    struct sr_text bytes = {0}, path = {0};
    struct sr_error ignored;
    cut->setup = subject->setup;
    bool saved =
        is_worth_cutting(subject) && make_cut(subject, hit, &test_case, &bytes) &&
        sr_file_save_new_private(folder, "cut", ".rec", sr_text_slice(&bytes), &path, &ignored) &&
        sr_subject_load(cut, path.bytes, &ignored);
    if (saved)
        sr_subject_set_case(cut, &test_case);
    sr_case_release(&test_case);
    sr_text_release(&bytes);
    sr_text_release(&path);
    return saved;
}
