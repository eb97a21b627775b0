#include "engine/oracle/diagnose.h"

#include "base/random.h"

static uint64_t key_of(const struct sr_comparison *comparison, struct sr_slice name,
                       struct sr_slice file) {
    name = sr_promised_text(comparison, name);
    file = sr_promised_text(comparison, file);
    return sr_hash(sr_hash(0, name.bytes, name.length), file.bytes, file.length);
}

static uint64_t true_key(const struct sr_comparison *comparison,
                         const struct sr_true_frame *frame) {
    const struct sr_truth *truth = comparison->truth;
    while (frame->code == SR_NO_INDEX && frame->caller != SR_NO_INDEX)
        frame = &truth->frames.items[frame->caller];
    if (frame->code == SR_NO_INDEX)
        return 0;
    const struct sr_true_code *code = &truth->codes.items[frame->code];
    return key_of(comparison, sr_true_name(comparison, code), sr_truth_text(truth, code->file));
}

/* A marker is never last, so it has a frame below it. */
static uint64_t reported_key(const struct sr_comparison *comparison, size_t position) {
    const struct sr_answer_frame *frame = sr_reported_frame(comparison, position);
    if (frame->native)
        frame = sr_reported_frame(comparison, position + 1);
    return key_of(comparison, sr_answer_slice(comparison->answer, frame->name),
                  sr_answer_slice(comparison->answer, frame->file));
}

static void trace_path(struct sr_diagnosis *diagnosis, const struct sr_comparison *comparison,
                       uint32_t leaf) {
    diagnosis->path.count = 0;
    for (uint32_t frame = sr_shown_true_frame(comparison, leaf); frame != SR_NO_INDEX;
         frame = sr_shown_true_frame(comparison, comparison->truth->frames.items[frame].caller))
        *SR_PUSH(diagnosis->path) = frame;
}

/* The frames that lasted are those that every stack has, from the root up. */
static size_t count_lasting(struct sr_diagnosis *diagnosis,
                            const struct sr_comparison *comparison) {
    const struct sr_true_frame *frames = comparison->truth->frames.items;
    trace_path(diagnosis, comparison, comparison->stacks[0].leaf);
    diagnosis->lasting.count = 0;
    for (size_t i = diagnosis->path.count; i > 0; i--)
        *SR_PUSH(diagnosis->lasting) = frames[diagnosis->path.items[i - 1]].activation;
    for (size_t i = 1; i < comparison->stack_count; i++) {
        trace_path(diagnosis, comparison, comparison->stacks[i].leaf);
        size_t shared = 0;
        while (shared < SR_MIN(diagnosis->lasting.count, diagnosis->path.count) &&
               diagnosis->lasting.items[shared] ==
                   frames[diagnosis->path.items[diagnosis->path.count - 1 - shared]].activation)
            shared++;
        diagnosis->lasting.count = shared;
    }
    return diagnosis->lasting.count;
}

/* By key, and within a key the lasting activations first. */
static int compare_live_frames(const void *left, const void *right) {
    const struct sr_live_frame *a = left;
    const struct sr_live_frame *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->native != b->native)
        return a->native - b->native;
    if (a->lasting != b->lasting)
        return b->lasting - a->lasting;
    return (a->activation > b->activation) - (a->activation < b->activation);
}

static void gather_live_frames(struct sr_diagnosis *diagnosis,
                               const struct sr_comparison *comparison) {
    const struct sr_truth *truth = comparison->truth;
    size_t lasting = count_lasting(diagnosis, comparison);
    SR_RESERVE(diagnosis->seen, truth->frames.count);
    diagnosis->number++;
    diagnosis->live_frames.count = 0;
    for (size_t i = 0; i < comparison->stack_count; i++) {
        trace_path(diagnosis, comparison, comparison->stacks[i].leaf);
        for (size_t depth = 0; depth < diagnosis->path.count; depth++) {
            uint32_t index = diagnosis->path.items[depth];
            if (diagnosis->seen.items[index] == diagnosis->number)
                break;
            diagnosis->seen.items[index] = diagnosis->number;
            const struct sr_true_frame *frame = &truth->frames.items[index];
            bool native = frame->code == SR_NO_INDEX;
            uint32_t activation =
                (native && frame->caller != SR_NO_INDEX ? &truth->frames.items[frame->caller]
                                                        : frame)
                    ->activation;
            *SR_PUSH(diagnosis->live_frames) =
                (struct sr_live_frame){true_key(comparison, frame),
                                       activation,
                                       frame->line,
                                       native,
                                       !native && truth->codes.items[frame->code].loop,
                                       .lasting = diagnosis->path.count - depth <= lasting};
        }
    }
    if (diagnosis->live_frames.count > 0)
        qsort(diagnosis->live_frames.items, diagnosis->live_frames.count,
              sizeof(struct sr_live_frame), compare_live_frames);
}

/* The live frames of one function, or of the markers above it. */
struct group {
    struct sr_live_frame *first, *end;
};

static size_t lower_bound(const struct sr_diagnosis *diagnosis, struct sr_live_frame wanted) {
    size_t low = 0;
    for (size_t high = diagnosis->live_frames.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_live_frames(&diagnosis->live_frames.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct group find_group(struct sr_diagnosis *diagnosis, uint64_t key, bool native) {
    if (diagnosis->live_frames.count == 0)
        return (struct group){NULL, NULL};
    struct sr_live_frame *all = diagnosis->live_frames.items;
    struct group group = {
        all + lower_bound(diagnosis, (struct sr_live_frame){key, 0, 0, native, .lasting = true}),
        all + lower_bound(diagnosis,
                          (struct sr_live_frame){key, SR_NO_INDEX, 0, native, .lasting = false})};
    return group;
}

/* False if every activation already has a reported frame. Matched ones form the group's front. */
static bool match_one_activation(struct group group) {
    struct sr_live_frame *next = group.first;
    for (struct sr_live_frame *high = group.end; next < high;) {
        struct sr_live_frame *middle = next + (high - next) / 2;
        if (middle->matched)
            next = middle + 1;
        else
            high = middle;
    }
    if (next == group.end)
        return false;
    for (uint32_t activation = next->activation; next < group.end && next->activation == activation;
         next++)
        next->matched = true;
    return true;
}

static bool has_line(const struct sr_comparison *comparison, struct group group, int32_t line) {
    for (const struct sr_live_frame *live_frame = group.first; live_frame < group.end; live_frame++)
        if (sr_lines_agree(comparison, line, live_frame->line))
            return true;
    return false;
}

static bool rule(struct sr_judgement *judgement, enum sr_verdict verdict, const char *reason) {
    judgement->verdict = verdict;
    judgement->reason = reason;
    return true;
}

enum provenance { NEVER_EXISTED, DIED_BEFORE, ALIVE };

static enum provenance best_of(enum provenance known, bool matches, const struct sr_true_code *code,
                               struct sr_period window) {
    if (!matches || code->life.first > window.last)
        return known;
    return SR_MAX(known, code->life.last < window.first ? DIED_BEFORE : ALIVE);
}

/* A frame whose name and file were never together on this strand in the window. */
static bool blame_text(const struct sr_comparison *comparison, const struct sr_answer_frame *frame,
                       struct sr_judgement *judgement) {
    const struct sr_truth *truth = comparison->truth;
    struct sr_slice name =
        sr_promised_text(comparison, sr_answer_slice(comparison->answer, frame->name));
    struct sr_slice file =
        sr_promised_text(comparison, sr_answer_slice(comparison->answer, frame->file));
    enum provenance of_name = NEVER_EXISTED;
    enum provenance of_file = NEVER_EXISTED;
    enum provenance of_both = NEVER_EXISTED;
    for (size_t i = 0; i < truth->codes.count; i++) {
        const struct sr_true_code *code = &truth->codes.items[i];
        bool same_name =
            sr_slice_equal(name, sr_promised_text(comparison, sr_true_name(comparison, code)));
        bool same_file =
            sr_slice_equal(file, sr_promised_text(comparison, sr_truth_text(truth, code->file)));
        of_name = best_of(of_name, same_name, code, comparison->window);
        of_file = best_of(of_file, same_file, code, comparison->window);
        of_both = best_of(of_both, same_name && same_file, code, comparison->window);
    }
    if (of_both == ALIVE)
        return rule(judgement, SR_PHANTOM, "a frame that was not on this stack");
    if (of_both == DIED_BEFORE || of_name == DIED_BEFORE || of_file == DIED_BEFORE)
        return rule(judgement, SR_STALE, "a name or a file from code that had been freed");
    if (!sr_utf8_valid(sr_answer_slice(comparison->answer, frame->name)) ||
        !sr_utf8_valid(sr_answer_slice(comparison->answer, frame->file)))
        return rule(judgement, SR_GARBLED, SR_NOT_UTF8);
    return rule(judgement, SR_GARBLED, of_name == ALIVE ? SR_WRONG_FILE : SR_WRONG_NAME);
}

static bool blame_python_frame(struct sr_diagnosis *diagnosis,
                               const struct sr_comparison *comparison, size_t position,
                               struct sr_judgement *judgement) {
    const struct sr_answer_frame *frame = sr_reported_frame(comparison, position);
    struct group group = find_group(diagnosis, reported_key(comparison, position), false);
    if (group.first == group.end)
        return blame_text(comparison, frame, judgement);
    if (!match_one_activation(group))
        return rule(judgement, SR_PHANTOM, "a frame more often than it was on the stack");
    if (!sr_loop_marks_agree(comparison, frame->loop, group.first->loop))
        return rule(judgement, SR_GARBLED, "a stack that is split at the wrong frame");
    return !has_line(comparison, group, frame->line) && rule(judgement, SR_GARBLED, SR_WRONG_LINE);
}

static bool blame_marker(struct sr_diagnosis *diagnosis, const struct sr_comparison *comparison,
                         size_t position, struct sr_judgement *judgement) {
    return !match_one_activation(find_group(diagnosis, reported_key(comparison, position), true)) &&
           rule(judgement, SR_PHANTOM, "a native marker where no C code ran");
}

/* These two each look at the Python frames or at the markers. */

static bool blame_reported(struct sr_diagnosis *diagnosis, const struct sr_comparison *comparison,
                           bool native, struct sr_judgement *judgement) {
    for (size_t i = 0; i < comparison->frames.count; i++) {
        if (sr_reported_frame(comparison, i)->native == native &&
            (native ? blame_marker : blame_python_frame)(diagnosis, comparison, i, judgement)) {
            judgement->frame = comparison->frames.items[i];
            return true;
        }
    }
    return false;
}

static bool blame_missing(const struct sr_diagnosis *diagnosis,
                          const struct sr_comparison *comparison, bool native,
                          struct sr_judgement *judgement) {
    for (size_t i = 0; i < diagnosis->live_frames.count && !comparison->may_go_on; i++) {
        const struct sr_live_frame *live_frame = &diagnosis->live_frames.items[i];
        if (live_frame->native == native && live_frame->lasting && !live_frame->matched)
            return rule(judgement, SR_ERASED,
                        native ? "a native marker is missing"
                               : "a frame that was live throughout is missing");
    }
    return false;
}

void sr_diagnose(struct sr_diagnosis *diagnosis, const struct sr_comparison *comparison,
                 struct sr_judgement *judgement) {
    gather_live_frames(diagnosis, comparison);
    /* Markers come last, because a missing caller leaves a true marker on the wrong frame. */
    if (!blame_reported(diagnosis, comparison, false, judgement) &&
        !blame_missing(diagnosis, comparison, false, judgement) &&
        !blame_reported(diagnosis, comparison, true, judgement) &&
        !blame_missing(diagnosis, comparison, true, judgement))
        rule(judgement, SR_TORN, "frames that were never on the stack together");
}

void sr_diagnosis_release(struct sr_diagnosis *diagnosis) {
    SR_RELEASE(diagnosis->live_frames);
    SR_RELEASE(diagnosis->lasting);
    SR_RELEASE(diagnosis->path);
    SR_RELEASE(diagnosis->seen);
}
