#include "cpython/record/greenlet_truth.h"

enum { MOST_ROWS = 1 << 16, MOST_FRAMES = 1 << 20 };

/* Replaces `frames`, leaf first. False if no chain lies behind the frame object. */
static bool read_frames(struct sr_greenlet_truth *greenlets, uint64_t frame_object) {
    struct sr_watched_reads *watched = &greenlets->watched;
    uint64_t address = sr_watched_field(watched, frame_object, SR_FRAME_OBJECT_FRAME);
    greenlets->frames.count = 0;
    for (int count = 0; address != 0; count++) {
        struct sr_decoded_frame frame;
        sr_watched_field(watched, address, SR_FRAME_INSTRUCTION);
        sr_watched_field(watched, address, SR_FRAME_EXECUTABLE);
        sr_watched_field(watched, address, SR_FRAME_OWNER);
        if (count == MOST_FRAMES || !sr_decode_frame(watched->decoder, address, &frame))
            return false;
        if (sr_decoder_is_complete(&frame)) {
            uint32_t code = sr_object_index_note_code(greenlets->object_index, frame.code);
            *SR_PUSH(greenlets->frames) = (struct sr_true_frame){
                .code = code, .line = sr_object_index_line(greenlets->object_index, &frame, code)};
        }
        address = sr_watched_field(watched, address, SR_FRAME_PREVIOUS);
    }
    return greenlets->frames.count > 0;
}

static bool is_unchanged(const struct sr_greenlet_truth *greenlets, uint32_t leaf) {
    const struct sr_true_frame *known = greenlets->object_index->timeline->truth.frames.items;
    for (size_t i = 0; i < greenlets->frames.count; i++, leaf = known[leaf].caller)
        if (leaf == SR_NO_INDEX || known[leaf].code != greenlets->frames.items[i].code ||
            known[leaf].line != greenlets->frames.items[i].line)
            return false;
    return leaf == SR_NO_INDEX;
}

static bool is_in_operation(const struct sr_strand *strand) {
    return strand->operations.count > 0 && SR_LAST(strand->operations).last == SR_FOREVER;
}

static void begin_change(const struct sr_greenlet_truth *greenlets, struct sr_strand *strand) {
    if (!is_in_operation(strand))
        sr_strand_begin(strand, sr_object_index_now(greenlets->object_index) - 1);
}

static void write_stack(struct sr_greenlet_truth *greenlets, uint32_t index, uint64_t parent) {
    struct sr_truth *truth = &greenlets->object_index->timeline->truth;
    struct sr_strand *strand = &truth->strands.items[index];
    if (strand->stacks.count > 0 && !is_in_operation(strand) && strand->parent == parent &&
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
    begin_change(greenlets, strand);
    sr_strand_set_stack(strand, leaf);
    sr_strand_end(strand, sr_object_index_now(greenlets->object_index));
}

/* `before` has those that were parked at the last look. */
static void follow_row(struct sr_greenlet_truth *greenlets, uint64_t row,
                       const struct sr_address_map *before) {
    struct sr_timeline *timeline = greenlets->object_index->timeline;
    uint64_t id = sr_watched_field(&greenlets->watched, row, SR_GREENLET_ID);
    uint64_t frame_object = sr_watched_field(&greenlets->watched, row, SR_GREENLET_FRAME);
    sr_object_index_note(greenlets->object_index, SR_KIND_GREENLET, row,
                         (size_t)timeline->layout.at[SR_GREENLET_SIZE], 0);
    if (id == 0 || frame_object == 0 || sr_address_map_get(&greenlets->parked, id) != 0)
        return;
    uint32_t strand = (uint32_t)sr_address_map_get(before, id) - 1;
    if (strand == SR_NO_INDEX)
        *SR_PUSH(greenlets->strands) = strand =
            sr_truth_add_strand(&timeline->truth, SR_STRAND_GREENLET, id);
    sr_address_map_put(&greenlets->parked, id, strand + 1);
    uint64_t parent = sr_watched_field(&greenlets->watched, row, SR_GREENLET_PARENT);
    if (read_frames(greenlets, frame_object)) {
        write_stack(greenlets, strand, parent);
        return;
    }
    /* No hook is told when a thread ends, so its rows outlive their frames. */
    begin_change(greenlets, &timeline->truth.strands.items[strand]);
    sr_strand_set_stack(&timeline->truth.strands.items[strand], SR_NO_INDEX);
}

static void dismiss_unparked(struct sr_greenlet_truth *greenlets) {
    size_t count = greenlets->strands.count;
    greenlets->strands.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = greenlets->strands.items[i];
        struct sr_strand *strand = &greenlets->object_index->timeline->truth.strands.items[index];
        if (sr_address_map_get(&greenlets->parked, strand->id) != 0) {
            greenlets->strands.items[greenlets->strands.count++] = index;
            continue;
        }
        begin_change(greenlets, strand);
        sr_strand_end_and_vanish(strand, sr_object_index_now(greenlets->object_index));
    }
}

void sr_greenlet_truth_follow(struct sr_greenlet_truth *greenlets, const struct sr_event *event) {
    const struct sr_timeline *timeline = greenlets->object_index->timeline;
    if (event != NULL && !sr_event_is_mapping(event) &&
        !sr_watched_reads_are_hit(&greenlets->watched, event))
        return;
    uint64_t table = sr_timeline_symbol(timeline, "greenlets");
    if (table == 0)
        return;
    struct sr_address_map before = greenlets->parked;
    greenlets->parked = (struct sr_address_map){0};
    greenlets->watched.decoder = &greenlets->object_index->decoder;
    sr_address_map_release(&greenlets->watched.words);
    uint64_t count = sr_watched_word(&greenlets->watched, table);
    for (uint64_t i = 0; i < count && i < MOST_ROWS; i++)
        follow_row(greenlets, table + SR_WORD + i * timeline->layout.at[SR_GREENLET_SIZE], &before);
    dismiss_unparked(greenlets);
    sr_address_map_release(&before);
}

void sr_greenlet_truth_release(struct sr_greenlet_truth *greenlets) {
    sr_address_map_release(&greenlets->watched.words);
    sr_address_map_release(&greenlets->parked);
    SR_RELEASE(greenlets->strands);
    SR_RELEASE(greenlets->frames);
}
