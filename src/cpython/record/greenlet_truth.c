#include "cpython/record/greenlet_truth.h"

enum { WORD = 8, MOST_ROWS = 1 << 16, MOST_FRAMES = 1 << 20 };

/* Replaces `frames`, leaf first. False if no chain lies behind the frame object. */
static bool read_frames(struct sr_greenlet_truth *greenlets, uint64_t frame_object) {
    struct sr_lookout *lookout = &greenlets->lookout;
    uint64_t address = sr_lookout_field(lookout, frame_object, SR_FRAME_OBJECT_FRAME);
    greenlets->frames.count = 0;
    for (int count = 0; address != 0; count++) {
        struct sr_frozen_frame frame;
        sr_lookout_field(lookout, address, SR_FRAME_INSTRUCTION);
        if (count == MOST_FRAMES || !sr_frozen_frame(lookout->frozen, address, &frame))
            return false;
        if (sr_frozen_is_complete(&frame))
            *SR_PUSH(greenlets->frames) = (struct sr_true_frame){
                .code = sr_census_note_code(greenlets->census, frame.code),
                .line = sr_frozen_line(lookout->frozen, frame.code, frame.index)};
        address = sr_lookout_field(lookout, address, SR_FRAME_PREVIOUS);
    }
    return greenlets->frames.count > 0;
}

static bool is_unchanged(const struct sr_greenlet_truth *greenlets, uint32_t leaf) {
    const struct sr_true_frame *known = greenlets->census->timeline->truth.frames.items;
    for (size_t i = 0; i < greenlets->frames.count; i++, leaf = known[leaf].caller)
        if (leaf == SR_NO_INDEX || known[leaf].code != greenlets->frames.items[i].code ||
            known[leaf].line != greenlets->frames.items[i].line)
            return false;
    return leaf == SR_NO_INDEX;
}

static void write_stack(struct sr_greenlet_truth *greenlets, uint32_t index, uint64_t parent) {
    struct sr_truth *truth = &greenlets->census->timeline->truth;
    struct sr_strand *strand = &truth->strands.items[index];
    if (strand->stacks.count > 0 && strand->parent == parent &&
        is_unchanged(greenlets, SR_LAST(strand->stacks).leaf))
        return;
    uint32_t leaf = SR_NO_INDEX;
    for (size_t i = greenlets->frames.count; i-- > 0;) {
        struct sr_true_frame frame = greenlets->frames.items[i];
        frame.caller = leaf;
        frame.activation = (uint32_t)truth->frames.count;
        leaf = sr_truth_add_frame(truth, frame);
    }
    strand->parent = parent;
    sr_strand_begin(strand, sr_census_now(greenlets->census) - 1);
    sr_strand_set_stack(strand, leaf);
    sr_strand_end(strand, sr_census_now(greenlets->census));
}

/* `before` has those that were parked at the last look. */
static void follow_row(struct sr_greenlet_truth *greenlets, uint64_t row,
                       const struct sr_address_map *before) {
    struct sr_timeline *timeline = greenlets->census->timeline;
    uint64_t id = sr_lookout_field(&greenlets->lookout, row, SR_GREENLET_ID);
    uint64_t frame_object = sr_lookout_field(&greenlets->lookout, row, SR_GREENLET_FRAME);
    sr_census_note(greenlets->census, SR_KIND_GREENLET, row,
                   (size_t)timeline->layout.at[SR_GREENLET_SIZE], 0);
    if (id == 0 || frame_object == 0 || sr_address_map_get(&greenlets->parked, id) != 0 ||
        !read_frames(greenlets, frame_object))
        return;
    uint32_t strand = (uint32_t)sr_address_map_get(before, id) - 1;
    if (strand == SR_NO_INDEX)
        *SR_PUSH(greenlets->strands) = strand =
            sr_truth_add_strand(&timeline->truth, SR_STRAND_GREENLET, id);
    sr_address_map_put(&greenlets->parked, id, strand + 1);
    write_stack(greenlets, strand, sr_lookout_field(&greenlets->lookout, row, SR_GREENLET_PARENT));
}

static void dismiss_unparked(struct sr_greenlet_truth *greenlets) {
    size_t count = greenlets->strands.count;
    greenlets->strands.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = greenlets->strands.items[i];
        struct sr_strand *strand = &greenlets->census->timeline->truth.strands.items[index];
        if (sr_address_map_get(&greenlets->parked, strand->id) != 0) {
            greenlets->strands.items[greenlets->strands.count++] = index;
            continue;
        }
        sr_strand_begin(strand, sr_census_now(greenlets->census) - 1);
        sr_strand_end_and_vanish(strand, sr_census_now(greenlets->census));
    }
}

void sr_greenlet_truth_follow(struct sr_greenlet_truth *greenlets, const struct sr_event *event) {
    const struct sr_timeline *timeline = greenlets->census->timeline;
    if (event != NULL && !sr_lookout_is_hit(&greenlets->lookout, event))
        return;
    uint64_t table = sr_timeline_symbol(timeline, "greenlets");
    if (table == 0)
        return;
    struct sr_address_map before = greenlets->parked;
    greenlets->parked = (struct sr_address_map){0};
    greenlets->lookout.frozen = &greenlets->census->frozen;
    sr_address_map_release(&greenlets->lookout.words);
    uint64_t count = sr_lookout_word(&greenlets->lookout, table);
    for (uint64_t i = 0; i < count && i < MOST_ROWS; i++)
        follow_row(greenlets, table + WORD + i * timeline->layout.at[SR_GREENLET_SIZE], &before);
    dismiss_unparked(greenlets);
    sr_address_map_release(&before);
}

void sr_greenlet_truth_release(struct sr_greenlet_truth *greenlets) {
    sr_address_map_release(&greenlets->lookout.words);
    sr_address_map_release(&greenlets->parked);
    SR_RELEASE(greenlets->strands);
    SR_RELEASE(greenlets->frames);
}
