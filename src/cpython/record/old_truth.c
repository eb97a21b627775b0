#include "cpython/record/old_truth.h"

#include <string.h>

#include "cpython/record/thread_list.h"

static bool has_greenlet(const struct sr_recording *recording) {
    for (size_t i = 0; i < recording->mappings.count; i++)
        if (strstr(recording->mappings.items[i].path, "/_greenlet.") != NULL)
            return true;
    return false;
}

static void follow_threads(struct sr_timeline *timeline) {
    struct sr_object_index object_index = {.decoder = {sr_memory_new(), &timeline->layout},
                                           .timeline = timeline};
    struct sr_thread_list thread_list = {.object_index = &object_index};
    sr_memory_restart(object_index.decoder.memory, timeline, timeline->start);
    sr_thread_list_follow(&thread_list, NULL);
    for (sr_instant now = timeline->start; now < sr_timeline_end(timeline); now++) {
        sr_memory_advance(object_index.decoder.memory, now + 1);
        sr_object_index_follow(&object_index, &timeline->events.items[now]);
        sr_thread_list_follow(&thread_list, &timeline->events.items[now]);
    }
    sr_thread_list_release(&thread_list);
    sr_object_index_release(&object_index);
    sr_memory_free(object_index.decoder.memory);
}

/* Both have the same threads in the same order, and the old truth has other strands among them. */
static void swap_threads(struct sr_truth *old, struct sr_truth *new) {
    for (size_t i = 0, next = 0; i < old->strands.count && next < new->strands.count; i++) {
        struct sr_strand strand = old->strands.items[i];
        if (strand.kind == SR_STRAND_THREAD && strand.id == new->strands.items[next].id) {
            old->strands.items[i] = new->strands.items[next];
            new->strands.items[next++] = strand;
        }
    }
}

void sr_correct_old_truth(struct sr_recording *recording) {
    if (!has_greenlet(recording))
        return;
    struct sr_truth *old = &recording->timeline.truth;
    struct sr_timeline again = recording->timeline;
    memset(&again.objects, 0, sizeof again.objects);
    /* The new codes and frames go after the old ones, which objects and tasks still refer to. */
    again.truth = (struct sr_truth){.text = old->text, .codes = old->codes, .frames = old->frames};
    follow_threads(&again);
    swap_threads(old, &again.truth);
    old->text = again.truth.text;
    old->codes = again.truth.codes;
    old->frames = again.truth.frames;
    sr_truth_release(&(struct sr_truth){.strands = again.truth.strands,
                                        .list_operations = again.truth.list_operations});
    SR_RELEASE(again.objects);
}
