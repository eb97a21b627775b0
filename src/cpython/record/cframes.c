#include "cpython/record/cframes.h"

static void add_cframe(struct sr_cframes *cframes, struct sr_object_index *object_index,
                       uint64_t address, sr_instant earliest) {
    size_t size = (size_t)object_index->decoder.layout->at[SR_CFRAME_SIZE];
    *SR_PUSH(cframes->objects) =
        sr_object_index_note(object_index, SR_KIND_CFRAME, address, size, earliest);
}

static void keep_cframes(struct sr_cframes *cframes, struct sr_object_index *object_index,
                         size_t count) {
    for (; cframes->objects.count > count; cframes->objects.count--)
        sr_object_index_mark_dead(object_index, SR_LAST(cframes->objects));
    cframes->entering = false;
    cframes->awaited_outer = 0;
}

static uint64_t address_at(const struct sr_cframes *cframes,
                           const struct sr_object_index *object_index, size_t depth) {
    return object_index->timeline->objects.items[cframes->objects.items[depth]].address;
}

void sr_cframes_follow(struct sr_cframes *cframes, struct sr_object_index *object_index,
                       uint64_t thread, sr_instant earliest) {
    const struct sr_decoder *decoder = &object_index->decoder;
    uint64_t outer = cframes->current, cframe = sr_decoder_field(decoder, thread, SR_THREAD_CFRAME);
    size_t count = cframes->objects.count;
    if (outer == 0 || cframe == 0 || cframe == cframes->root) {
        sr_cframes_restart(cframes, object_index, thread);
        return;
    }
    cframes->current = cframe;
    if (count > 1 && address_at(cframes, object_index, count - 2) == cframe) {
        keep_cframes(cframes, object_index, count - 1);
        return;
    }
    /* 3.12 publishes a cframe before it writes anything there, and so do some builds of 3.11. */
    bool filled = sr_decoder_field(decoder, cframe, SR_CFRAME_PREVIOUS) == outer;
    cframes->entering = !filled || sr_layout_traits(decoder->layout)->publishes_empty_cframe;
    cframes->awaited_outer = filled ? 0 : outer;
    add_cframe(cframes, object_index, cframe,
               filled ? earliest : sr_object_index_now(object_index) - 1);
}

void sr_cframes_restart(struct sr_cframes *cframes, struct sr_object_index *object_index,
                        uint64_t thread) {
    const struct sr_decoder *decoder = &object_index->decoder;
    keep_cframes(cframes, object_index, 0);
    cframes->overwritten = false;
    cframes->root = thread + decoder->layout->at[SR_THREAD_ROOT_CFRAME];
    cframes->current = sr_decoder_field(decoder, thread, SR_THREAD_CFRAME);
    /* The root has been noted with its thread state. */
    for (uint64_t cframe = cframes->current;
         cframe != 0 && sr_object_index_find(object_index, SR_KIND_CFRAME, cframe) == SR_NO_INDEX;
         cframe = sr_decoder_field(decoder, cframe, SR_CFRAME_PREVIOUS))
        add_cframe(cframes, object_index, cframe, sr_object_index_now(object_index) - 1);
    uint32_t *objects = cframes->objects.items;
    for (size_t low = 0, high = cframes->objects.count; low + 1 < high; low++, high--) {
        uint32_t inner = objects[low];
        objects[low] = objects[high - 1];
        objects[high - 1] = inner;
    }
}

void sr_cframes_note_store(struct sr_cframes *cframes, const struct sr_object_index *object_index,
                           const struct sr_event *event) {
    const struct sr_decoder *decoder = &object_index->decoder;
    const int32_t *at = decoder->layout->at;
    size_t count = cframes->objects.count;
    if (cframes->awaited_outer != 0 &&
        sr_decoder_field(decoder, cframes->current, SR_CFRAME_PREVIOUS) == cframes->awaited_outer)
        cframes->awaited_outer = 0;
    for (size_t depth = 0; depth < count; depth++) {
        uint64_t cframe = address_at(cframes, object_index, depth);
        if (!sr_ranges_overlap(event->address, event->size, cframe, (uint64_t)at[SR_CFRAME_SIZE]))
            continue;
        bool newest = depth + 1 == count;
        if (!newest && sr_ranges_overlap(event->address, event->size,
                                         cframe + at[SR_CFRAME_CURRENT_FRAME], SR_WORD))
            cframes->overwritten = true;
        uint64_t outer = sr_decoder_field(decoder, cframe, SR_CFRAME_PREVIOUS);
        if ((!newest || cframes->awaited_outer == 0) &&
            outer != (depth == 0 ? cframes->root : address_at(cframes, object_index, depth - 1)))
            cframes->overwritten = true;
    }
}

bool sr_cframes_at_bottom(const struct sr_cframes *cframes, const struct sr_decoder *decoder) {
    return cframes->current == cframes->root ||
           sr_decoder_field(decoder, cframes->current, SR_CFRAME_PREVIOUS) == cframes->root;
}

void sr_cframes_release(struct sr_cframes *cframes, struct sr_object_index *object_index) {
    if (object_index != NULL)
        keep_cframes(cframes, object_index, 0);
    SR_RELEASE(cframes->objects);
}
