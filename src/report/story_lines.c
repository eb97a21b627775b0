#include "report/story_lines.h"

#include <inttypes.h>

#include "report/accesses.h"
#include "report/actions.h"

enum {
    MOST_LINES = 30,   /* with the stacks, about one screen */
    MOST_DETAILS = 60, /* lines of detail under one line of a page */
    MOST_KINDS = 6,    /* named in a fold, so that it fits one line */
    NEAR = 3,          /* this many moments at the edge of a run give its context */
};

enum interest {
    DULL,       /* names and tables, and all reads of the samples that only warm a cache */
    STRUCTURAL, /* the walk of the last sample */
    BACKGROUND, /* any act or sample */
    CLOSE,      /* next to the race, or the start of the story or of the last sample */
    ESSENTIAL,
};

struct line_writer {
    struct sr_story *story;
    struct sr_target_view *view;
    const struct sr_moment *moments;
    size_t count;
    const struct sr_blame *blame;
    uint32_t last_sample;
    enum interest *interests;
};

static bool holds_guilty_store(const struct line_writer *writer, const struct sr_moment *moment) {
    return moment->kind == SR_MOMENT_ACTION && writer->blame->event >= moment->period.first &&
           writer->blame->event < moment->period.last;
}

static bool is_structural(enum sr_kind kind) {
    return kind != SR_KIND_RUNTIME && kind != SR_KIND_INTERPRETER && kind != SR_KIND_CODE &&
           kind != SR_KIND_STRING && kind != SR_KIND_LINETABLE && kind != SR_KIND_TLBC &&
           kind != SR_KIND_TYPE;
}

static bool is_kind(const struct line_writer *writer, size_t i, enum sr_moment_kind kind) {
    return i < writer->count && writer->moments[i].kind == kind;
}

/* An unwinder that reads twice to compare learns nothing new while the target stands still. */
static bool repeats_recent_read(const struct line_writer *writer, size_t i) {
    const struct sr_access *access = writer->moments[i].access;
    while (is_kind(writer, --i, SR_MOMENT_ACCESS)) {
        const struct sr_access *earlier = writer->moments[i].access;
        if (earlier->address == access->address && earlier->length >= access->length)
            return true;
    }
    return false;
}

static enum interest interest_of_access(const struct line_writer *writer, size_t i) {
    const struct sr_moment *moment = &writer->moments[i];
    const struct sr_access *access = moment->access;
    bool last_sample = moment->sample == writer->last_sample;
    bool after_race = is_kind(writer, i - 1, SR_MOMENT_ACTION);
    bool before_race = is_kind(writer, i + 1, SR_MOMENT_ACTION) && writer->moments[i + 1].racing;
    bool stopped = writer->story->verdict == SR_CRASH || writer->story->verdict == SR_HANG;
    if (moment == writer->blame->read || (stopped && i + 1 == writer->count))
        return ESSENTIAL;
    if (stopped && i + NEAR >= writer->count)
        return CLOSE;
    if (after_race || before_race || access->copied < access->length)
        return last_sample ? CLOSE : BACKGROUND;
    if (last_sample && is_structural(access->kind) && access->nth_of_kind <= NEAR &&
        !repeats_recent_read(writer, i))
        return access->nth_of_kind == 1 ? BACKGROUND : STRUCTURAL;
    return access->write && last_sample ? STRUCTURAL : DULL;
}

static enum interest interest_of(const struct line_writer *writer, size_t i) {
    const struct sr_moment *moment = &writer->moments[i];
    const struct sr_moment *read = writer->blame->read;
    if (moment->kind == SR_MOMENT_ACCESS)
        return interest_of_access(writer, i);
    if (moment->kind == SR_MOMENT_SAMPLE)
        return moment->sample == writer->last_sample ||
                       (read != NULL && moment->sample == read->sample)
                   ? ESSENTIAL
                   : BACKGROUND;
    if (holds_guilty_store(writer, moment))
        return ESSENTIAL;
    if (moment->sample + 1 < writer->last_sample)
        return i < NEAR ? CLOSE : BACKGROUND;
    for (size_t distance = 1; distance <= NEAR; distance++)
        if (!is_kind(writer, i + distance, SR_MOMENT_ACTION) ||
            !is_kind(writer, i - distance, SR_MOMENT_ACTION))
            return CLOSE;
    return BACKGROUND;
}

/* One line either shows a moment or folds a run. Returns the end of the line that starts at `i`. */
static size_t end_of_line(const struct line_writer *writer, size_t i, enum interest least) {
    size_t end = i;
    while (end < writer->count && writer->interests[end] < least)
        end++;
    return SR_MAX(end, i + 1);
}

static enum interest choose_least_interest(const struct line_writer *writer) {
    for (enum interest least = STRUCTURAL; least < ESSENTIAL; least++) {
        size_t lines = 0;
        for (size_t i = 0; i < writer->count; i = end_of_line(writer, i, least))
            lines++;
        if (lines <= MOST_LINES)
            return least;
    }
    return ESSENTIAL;
}

static struct sr_story_line *add_line(struct sr_story *story, enum sr_lane lane) {
    struct sr_story_line *line = SR_PUSH(story->lines);
    *line = (struct sr_story_line){.lane = lane};
    return line;
}

static void label_access(struct sr_text *label, const struct sr_access *access) {
    sr_text_printf(label, "%s %" PRIu32, access->write ? "write" : "read", access->nth);
}

static void tell_guilty_store(struct line_writer *writer, const char *label) {
    struct sr_story_line *line = add_line(writer->story, SR_LANE_TARGET);
    line->guilty = true;
    sr_text_printf(&line->label, "%s", label);
    sr_say_event(writer->view, &line->text, writer->blame->event, writer->blame->address);
}

static void tell_action(struct line_writer *writer, const struct sr_moment *moment) {
    struct sr_story *story = writer->story;
    size_t line = story->lines.count;
    add_line(story, SR_LANE_TARGET);
    sr_text_printf(&story->lines.items[line].label, "target");
    sr_say_action(writer->view, &story->lines.items[line].text, moment);
    struct sr_period period = moment->period;
    /* Of a long act, the last stores are the ones that explain where it stopped. */
    sr_instant first = period.last - SR_MIN(period.last - period.first, MOST_DETAILS);
    if (first > period.first)
        sr_text_printf(&story->lines.items[line].detail, "(%" PRIu32 " earlier stores)\n",
                       first - period.first);
    for (sr_instant i = period.first; i < period.last; i++) {
        if (i == writer->blame->event)
            tell_guilty_store(writer, "store");
        if (i >= first) {
            sr_say_event(writer->view, &story->lines.items[line].detail, i, 0);
            sr_text_printf(&story->lines.items[line].detail, "\n");
        }
    }
}

static void tell_moment(struct line_writer *writer, const struct sr_moment *moment) {
    if (moment->kind == SR_MOMENT_ACTION) {
        tell_action(writer, moment);
        return;
    }
    sr_target_view_pass(writer->view, moment);
    if (moment->kind == SR_MOMENT_SAMPLE) {
        struct sr_story_line *line = add_line(writer->story, SR_LANE_HEADING);
        sr_text_printf(&line->label, "sample %" PRIu32, moment->sample);
        return;
    }
    struct sr_story_line *line = add_line(writer->story, SR_LANE_UNWINDER);
    line->guilty = moment == writer->blame->read;
    label_access(&line->label, moment->access);
    sr_say_access(writer->view, &line->text, moment, line->guilty ? writer->blame->address : 0);
}

static void say_kinds_read(struct sr_text *text, const struct sr_moment *first,
                           const struct sr_moment *end) {
    size_t counts[SR_KIND_COUNT] = {0};
    for (const struct sr_moment *moment = first; moment < end; moment++)
        counts[moment->access->kind]++;
    size_t listed = 0, others = 0;
    for (enum sr_kind kind = SR_KIND_NONE + 1; kind < SR_KIND_COUNT; kind++) {
        if (counts[kind] == 0 || listed++ >= MOST_KINDS) {
            others += counts[kind];
            continue;
        }
        sr_text_printf(text, "%s%s", text->length > 0 ? ", " : "", sr_kind_noun(kind));
        if (counts[kind] > 1)
            sr_text_printf(text, " x%zu", counts[kind]);
    }
    if (others + counts[SR_KIND_NONE] > 0)
        sr_text_printf(text, "%sother x%zu", listed > 0 ? ", " : "", others + counts[SR_KIND_NONE]);
}

static void summarise_fold(struct sr_story_line *line, const struct sr_moment *first,
                           const struct sr_moment *end) {
    static const char *const nouns[] = {
        [SR_MOMENT_SAMPLE] = "sample", [SR_MOMENT_ACCESS] = "read", [SR_MOMENT_ACTION] = "step"};
    size_t counts[SR_COUNT_OF(nouns)] = {0};
    for (const struct sr_moment *moment = first; moment < end; moment++)
        counts[moment->kind]++;
    if (counts[SR_MOMENT_ACCESS] == (size_t)(end - first)) {
        line->lane = SR_LANE_UNWINDER;
        sr_text_printf(&line->label, "reads %" PRIu32 "-%" PRIu32, first->access->nth,
                       end[-1].access->nth);
        say_kinds_read(&line->text, first, end);
        return;
    }
    line->lane =
        counts[SR_MOMENT_ACTION] == (size_t)(end - first) ? SR_LANE_TARGET : SR_LANE_HEADING;
    sr_text_printf(&line->label, line->lane == SR_LANE_TARGET ? "target" : "...");
    for (size_t kind = 0; kind < SR_COUNT_OF(nouns); kind++) {
        if (counts[kind] == 0)
            continue;
        sr_text_printf(&line->text, "%s", line->text.length > 0 ? ", " : "");
        sr_say_count(&line->text, counts[kind], nouns[kind]);
    }
    sr_text_printf(&line->text, " not shown");
}

static void tell_fold(struct line_writer *writer, const struct sr_moment *first,
                      const struct sr_moment *end) {
    struct sr_story_line *line = add_line(writer->story, SR_LANE_HEADING);
    line->folded = true;
    summarise_fold(line, first, end);
    for (const struct sr_moment *moment = first; moment < end; moment++) {
        sr_target_view_pass(writer->view, moment);
        if (moment - first >= MOST_DETAILS)
            continue;
        if (moment->kind == SR_MOMENT_SAMPLE) {
            sr_text_printf(&line->detail, "sample %" PRIu32, moment->sample);
        } else if (moment->kind == SR_MOMENT_ACTION) {
            sr_say_action(writer->view, &line->detail, moment);
        } else {
            label_access(&line->detail, moment->access);
            sr_text_printf(&line->detail, ": ");
            sr_say_access(writer->view, &line->detail, moment, 0);
        }
        sr_text_printf(&line->detail, "\n");
    }
    if (end - first > MOST_DETAILS)
        sr_text_printf(&line->detail, "(%td more)\n", end - first - MOST_DETAILS);
}

static void tell_untraced(struct sr_story *story, const struct sr_outcome *outcome) {
    if (outcome->trace_count < SR_TRACE_ACCESSES || outcome->accesses <= outcome->trace_count)
        return;
    struct sr_story_line *line = add_line(story, SR_LANE_UNWINDER);
    line->folded = true;
    sr_text_printf(&line->label, "...");
    sr_say_count(&line->text, outcome->accesses - outcome->trace_count, "more read");
    sr_text_printf(&line->text, ", past the end of the trace");
}

void sr_story_lines_tell(struct sr_story *story, struct sr_target_view *view,
                         const struct sr_moments *moments, const struct sr_blame *blame) {
    struct line_writer writer = {.story = story,
                                 .view = view,
                                 .moments = moments->list.items,
                                 .count = moments->list.count,
                                 .blame = blame,
                                 .last_sample = view->source->outcome->samples};
    writer.interests = sr_alloc((writer.count + 1) * sizeof(enum interest));
    for (size_t i = 0; i < writer.count; i++)
        writer.interests[i] = interest_of(&writer, i);
    enum interest least = choose_least_interest(&writer);
    sr_target_view_rewind(view);
    for (size_t i = 0, end = 0; i < writer.count; i = end) {
        end = end_of_line(&writer, i, least);
        if (end == i + 1)
            tell_moment(&writer, &writer.moments[i]);
        else
            tell_fold(&writer, &writer.moments[i], &writer.moments[end]);
    }
    tell_untraced(story, view->source->outcome);
    if (blame->kind == SR_BLAME_EARLY)
        tell_guilty_store(&writer, "too late");
    free(writer.interests);
}
