#include "report/misread.h"

#include <string.h>

#include "report/fields.h"

enum { MOST_VALUES = 256, MOST_READS = 1024, SMALL_OBJECT = 256, RECENT_STORES = 64 };

enum wrong_part { WRONG_NAME, WRONG_FILE, WRONG_LINE, WRONG_STACK };

struct read_value {
    const struct sr_moment *read; /* the first of the sample to see it */
    const struct sr_object *object;
    struct sr_range range;
    enum sr_field field; /* or SR_NO_FIELD for contents */
    unsigned weight;
};

struct misread_search {
    struct sr_experiments *experiments;
    const struct sr_timeline *timeline;
    enum wrong_part part;
    uint32_t code; /* that the first wrong frame should have had, or SR_NO_INDEX */
    SR_ARRAY(struct read_value) values;
};

static uint32_t find_true_code(const struct sr_timeline *timeline,
                               const struct sr_judgement *judgement) {
    const struct sr_true_frame *frames = timeline->truth.frames.items;
    uint32_t frame = judgement->frame == SR_NO_INDEX ? SR_NO_INDEX : judgement->true_leaf;
    for (uint32_t i = 0; frame != SR_NO_INDEX && i < judgement->frame; i++)
        frame = frames[frame].caller;
    return frame == SR_NO_INDEX ? SR_NO_INDEX : frames[frame].code;
}

struct sr_blame sr_blame_last_read(const struct sr_target_view *view,
                                   const struct sr_moments *moments,
                                   const struct sr_judgement *judgement) {
    uint32_t code = find_true_code(view->timeline, judgement);
    const struct sr_moment *last = NULL, *related = NULL;
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct sr_access *access = moments->list.items[i].access;
        if (access == NULL || access->write)
            continue;
        last = &moments->list.items[i];
        if (code != SR_NO_INDEX && access->object != SR_NO_INDEX &&
            view->timeline->objects.items[access->object].code == code)
            related = last;
    }
    return (struct sr_blame){last != NULL ? SR_BLAME_MISREAD : SR_BLAME_NONE,
                             related != NULL ? related : last, .event = SR_NO_INDEX};
}

static enum wrong_part find_wrong_part(const struct sr_answer *answer,
                                       const struct sr_judgement *judgement) {
    const struct sr_answer_frame *frame = sr_judged_frame(answer, judgement);
    if (frame == NULL)
        return WRONG_STACK;
    if (strcmp(judgement->reason, SR_NOT_UTF8) == 0)
        return sr_utf8_valid(sr_answer_slice(answer, frame->name)) ? WRONG_FILE : WRONG_NAME;
    return strcmp(judgement->reason, SR_WRONG_NAME) == 0   ? WRONG_NAME
           : strcmp(judgement->reason, SR_WRONG_FILE) == 0 ? WRONG_FILE
           : strcmp(judgement->reason, SR_WRONG_LINE) == 0 ? WRONG_LINE
                                                           : WRONG_STACK;
}

static void add_value(struct misread_search *search, const struct sr_moment *reads, size_t count,
                      struct read_value value) {
    for (const struct sr_moment *read = reads; read < reads + count; read++) {
        const struct sr_access *access = read->access;
        if (access == NULL || access->write ||
            !sr_ranges_overlap(access->address, access->copied, value.range.address,
                               value.range.size))
            continue;
        value.read = read;
        *SR_PUSH(search->values) = value;
        return;
    }
}

static void add_values_of(struct misread_search *search, const struct sr_moment *reads,
                          size_t count, const struct sr_object *object) {
    const struct sr_layout *layout = &search->timeline->layout;
    uint64_t contents = sr_contents_offset(layout, object->kind);
    if (contents < object->size)
        add_value(search, reads, count,
                  (struct read_value){.object = object,
                                      {object->address + contents, object->size - contents},
                                      .weight = SR_MAX_WEIGHT});
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++) {
        unsigned weight = sr_field_notes(layout, field).weight;
        uint64_t offset = (uint64_t)layout->at[field];
        if (weight > 0 && sr_layout_has(layout, field) &&
            sr_field_at(layout, object->kind, offset) == field)
            add_value(search, reads, count,
                      (struct read_value){NULL,
                                          object,
                                          {object->address + offset, sr_fields[field].width},
                                          field,
                                          weight});
    }
}

static int compare_values(const void *left, const void *right) {
    const struct read_value *a = left, *b = right;
    if (a->read != b->read)
        return a->read > b->read ? -1 : 1;
    if (a->object != b->object)
        return a->object > b->object ? -1 : 1;
    return a->weight != b->weight ? (int)b->weight - (int)a->weight : (int)a->field - (int)b->field;
}

static bool was_read(const struct sr_moment *reads, size_t count, const struct sr_object *object) {
    for (size_t i = 0; i < count; i++)
        if (reads[i].access != NULL &&
            sr_ranges_overlap(reads[i].access->address, reads[i].access->copied, object->address,
                              object->size))
            return true;
    return false;
}

static void list_values(struct misread_search *search, const struct sr_moments *moments) {
    const struct sr_outcome *outcome = search->experiments->view->source->outcome;
    size_t count = 0;
    while (count < SR_MIN(moments->list.count, MOST_READS) &&
           moments->list.items[moments->list.count - 1 - count].sample == outcome->samples)
        count++;
    const struct sr_moment *reads = moments->list.items + moments->list.count - count;
    for (size_t i = 0; i < search->timeline->objects.count; i++) {
        const struct sr_object *object = &search->timeline->objects.items[i];
        if (sr_period_holds(object->life, outcome->circumstances.window.last) &&
            was_read(reads, count, object))
            add_values_of(search, reads, count, object);
    }
    if (search->values.count > 0)
        qsort(search->values.items, search->values.count, sizeof(struct read_value),
              compare_values);
}

static bool have_same_text(const struct sr_answer *a, struct sr_answer_text in_a,
                           const struct sr_answer *b, struct sr_answer_text in_b) {
    return sr_slice_equal(sr_answer_slice(a, in_a), sr_answer_slice(b, in_b));
}

/* Whether the latest experiment changed the wrong part of the wrong frame, and no other part. */
static bool changed_wrong_part(const struct misread_search *search) {
    const struct sr_experiments *experiments = search->experiments;
    const struct sr_answer *old = &experiments->view->source->outcome->answer;
    const struct sr_answer *new = &experiments->outcome->answer;
    const struct sr_answer_frame *before = sr_judged_frame(old, experiments->judgement);
    const struct sr_answer_frame *after = sr_judged_frame(new, experiments->judgement);
    if (before == NULL || after == NULL || new->frame_count != old->frame_count)
        return false;
    return have_same_text(old, before->name, new, after->name) == (search->part != WRONG_NAME) &&
           have_same_text(old, before->file, new, after->file) == (search->part != WRONG_FILE) &&
           (before->line == after->line) == (search->part != WRONG_LINE);
}

/* 2 if the answer is then right, 1 if the wrong part only changes, and otherwise 0. */
static int judge_change(struct misread_search *search) {
    struct sr_experiments *experiments = search->experiments;
    enum sr_effect effect = sr_try_patch(experiments);
    if (effect == SR_UNTRIED)
        return 0;
    if (search->part != WRONG_STACK)
        return changed_wrong_part(search) ? 1 + (effect == SR_GOES) : 0;
    /* A stack that was lost shows again, if only with the change in it. */
    bool shows = experiments->judgement->verdict == SR_LOST && effect == SR_ALTERS &&
                 experiments->outcome->answer.frame_count >
                     experiments->view->source->outcome->answer.frame_count;
    return effect == SR_GOES || shows ? 2 : 0;
}

/* The nearest other value that makes sense: the next instruction, or the frame's caller. */
static uint64_t find_neighbouring_value(const struct misread_search *search, enum sr_field field,
                                        uint64_t own) {
    struct sr_target_view *view = search->experiments->view;
    const struct sr_layout *layout = &search->timeline->layout;
    if (field == SR_FRAME_INSTRUCTION)
        return own + sizeof(uint16_t);
    if (sr_field_notes(layout, field).number)
        return own ^ 1;
    const struct sr_object *object = sr_target_view_object_at(view, own);
    if (object != NULL && object->kind == SR_KIND_FRAME)
        sr_target_view_peek(view, own + (uint64_t)layout->at[SR_FRAME_PREVIOUS], sizeof own, &own);
    return own;
}

/* The frame that a link pointed to before its last change, such as a callee that has returned. */
static uint64_t find_earlier_frame(const struct misread_search *search,
                                   const struct read_value *value, uint64_t own) {
    struct sr_target_view *view = search->experiments->view;
    const struct sr_object *object = sr_target_view_object_at(view, own);
    sr_instant now = value->read->period.last;
    if (value->range.size != sizeof own || object == NULL || object->kind != SR_KIND_FRAME)
        return own;
    for (sr_instant i = now; i-- > search->timeline->start && now - i <= RECENT_STORES;) {
        const struct sr_event *event = &search->timeline->events.items[i];
        if (event->kind != SR_EVENT_STORE || event->address != value->range.address)
            continue;
        sr_memory_restart(view->memory, search->timeline, i);
        sr_target_view_peek(view, event->address, sizeof own, &own);
        break;
    }
    return own;
}

static int try_other_values(struct misread_search *search, const struct read_value *value) {
    struct sr_experiments *experiments = search->experiments;
    struct sr_patch *patch = &experiments->patch;
    uint64_t own = 0;
    sr_patch_from_target(experiments, value->range, value->read->period.last, value->read->access);
    if (value->field == SR_NO_FIELD) {
        for (size_t i = 0; i < patch->size; i++)
            patch->bytes[i] ^= 1;
        return judge_change(search);
    }
    memcpy(&own, patch->bytes, patch->size);
    uint64_t others[3] = {value->field == SR_FRAME_INSTRUCTION ? own - sizeof(uint16_t) : 0,
                          find_neighbouring_value(search, value->field, own)};
    others[2] = find_earlier_frame(search, value, own); /* last, since it moves the view */
    int best = 0;
    for (size_t i = 0; i < SR_COUNT_OF(others) && best < 2; i++) {
        memcpy(patch->bytes, &others[i], patch->size);
        int result = others[i] != own ? judge_change(search) : 0;
        best = SR_MAX(best, result);
    }
    return best;
}

/* Any line can be moved to the right one by the first line of its code, and any thread is passed
 * over with another id. Neither proves anything. */
static bool is_worth_trying(const struct misread_search *search, const struct read_value *value) {
    if (value->field == SR_THREAD_ID || value->field == SR_THREAD_PTHREAD ||
        value->field == SR_THREAD_NATIVE_ID)
        return false;
    if (search->part == WRONG_LINE)
        return value->object->code == search->code &&
               (value->field == SR_FRAME_INSTRUCTION ||
                (value->object->kind == SR_KIND_LINETABLE && value->field == SR_NO_FIELD));
    return search->part == WRONG_STACK || value->object->kind == SR_KIND_STRING;
}

/* Whether the unwinder crashed by using this value of the target's as a pointer of its own. Any
 * cut link would cure that crash too, so the address must say which it was. */
static bool was_dereferenced(struct misread_search *search, const struct read_value *value) {
    static const char marker[] = "on unknown address ";
    const char *summary = search->experiments->view->source->death_summary;
    const char *address = summary != NULL ? strstr(summary, marker) : NULL;
    struct sr_patch *patch = &search->experiments->patch;
    uint64_t own = 0;
    if (address == NULL || value->range.size != sizeof own)
        return false;
    sr_patch_from_target(search->experiments, value->range, value->read->period.last,
                         value->read->access);
    memcpy(&own, patch->bytes, patch->size);
    memset(patch->bytes, 0, patch->size);
    return own >= SR_PAGE && strtoull(address + strlen(marker), NULL, 0) - own < SMALL_OBJECT &&
           sr_try_patch(search->experiments) >= SR_DECLINES;
}

struct sr_blame sr_blame_misread(struct sr_experiments *experiments,
                                 const struct sr_moments *moments) {
    const struct sr_judgement *judgement = experiments->judgement;
    struct sr_target_view *view = experiments->view;
    struct misread_search search = {experiments, view->timeline,
                                    find_wrong_part(&view->source->outcome->answer, judgement),
                                    .code = find_true_code(view->timeline, judgement)};
    struct sr_blame blame = sr_blame_last_read(view, moments, judgement);
    list_values(&search, moments);
    int best = 0;
    size_t tried = 0;
    for (size_t i = 0; i < search.values.count && tried < MOST_VALUES && best < 2; i++) {
        const struct read_value *value = &search.values.items[i];
        if (!is_worth_trying(&search, value))
            continue;
        tried++;
        int result = was_dereferenced(&search, value) ? 2 : try_other_values(&search, value);
        if (result > best)
            blame = (struct sr_blame){SR_BLAME_MISREAD, value->read, SR_NO_INDEX,
                                      value->range.address, .proven = true};
        best = SR_MAX(best, result);
    }
    SR_RELEASE(search.values);
    return blame;
}
