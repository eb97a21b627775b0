#include "search/instants/place.h"

#include <inttypes.h>
#include <stdio.h>

/* The thread's newest stack at the instant, or null if it is no thread or has none. */
static const struct sr_true_stack *find_stack(const struct sr_truth *truth, uint32_t strand,
                                              sr_instant instant) {
    if (strand >= truth->strands.count || truth->strands.items[strand].kind != SR_STRAND_THREAD)
        return NULL;
    size_t count = 0;
    const struct sr_true_stack *stacks = sr_strand_stacks_in(
        &truth->strands.items[strand], (struct sr_period){instant, instant}, &count);
    return count > 0 ? &stacks[count - 1] : NULL;
}

static void copy_name(char *copy, size_t size, struct sr_slice name) {
    snprintf(copy, size, "%.*s", (int)SR_MIN(name.length, size), name.bytes);
}

struct sr_program_place sr_program_place_at(const struct sr_timeline *timeline, uint32_t strand,
                                            struct sr_period window) {
    const struct sr_truth *truth = &timeline->truth;
    sr_instant instant = window.first;
    struct sr_program_place place = {0};
    if (find_stack(truth, strand, instant) == NULL && window.last > 0)
        strand = timeline->events.items[window.last - 1].strand;
    for (uint32_t i = 0; find_stack(truth, strand, instant) == NULL; i++) {
        if (i == truth->strands.count)
            return place;
        strand = i;
    }
    place.thread = truth->strands.items[strand].id;
    uint32_t frame = find_stack(truth, strand, instant)->leaf;
    while (frame != SR_NO_INDEX && truth->frames.items[frame].code == SR_NO_INDEX)
        frame = truth->frames.items[frame].caller;
    if (frame == SR_NO_INDEX)
        return place;
    const struct sr_true_code *code = &truth->codes.items[truth->frames.items[frame].code];
    copy_name(place.function, sizeof place.function, sr_truth_text(truth, code->qualname));
    copy_name(place.file, sizeof place.file, sr_truth_text(truth, code->file));
    place.line = truth->frames.items[frame].line;
    return place;
}

void sr_program_place_describe(const struct sr_program_place *place, struct sr_text *text) {
    if (place->thread == 0) {
        sr_text_printf(text, "no thread");
        return;
    }
    sr_text_printf(text, "thread %" PRIu64 ", ", place->thread);
    if (place->function[0] == '\0')
        sr_text_printf(text, "with no Python frame");
    else
        sr_text_printf(text, "in %s at %s:%" PRId32, place->function, place->file, place->line);
}
