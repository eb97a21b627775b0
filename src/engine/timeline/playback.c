#include "engine/timeline/playback.h"

#include "engine/timeline/changed_words.h"
#include "engine/timeline/overlay.h"

enum {
    /* One for the start, three for advances, of which the last takes any more, and one for the end.
     */
    LANES = 5,
    BYTES_PER_EVENT = 256, /* storing this many costs about as much as one small event */
    /* A larger timeline keeps to one copy of its memory. */
    LARGEST_IMAGE = 128 << 20,
};

struct write {
    uint64_t address;
    size_t length;
    sr_instant instant;
};

struct sr_playback {
    const struct sr_timeline *timeline;
    uint64_t revision;
    sr_instant end;
    uint64_t distance; /* moved on this timeline, in all runs */
    struct sr_memory *lanes[LANES];
    struct sr_overlay overlay;
    struct sr_changed_words *paged; /* for a long recording, in place of those two; or null */

    /* Of the run in progress: */
    bool uses_lanes; /* otherwise the first lane does everything, writes included */
    size_t lane;
    sr_instant instant;
    SR_ARRAY(struct write) writes; /* to the overlay */
    struct sr_text written;
};

struct sr_playback *sr_playback_new(void) {
    struct sr_playback *playback = sr_alloc(sizeof *playback);
    for (size_t i = 0; i < LANES; i++)
        playback->lanes[i] = sr_memory_new();
    return playback;
}

void sr_playback_free(struct sr_playback *playback) {
    if (playback == NULL)
        return;
    for (size_t i = 0; i < LANES; i++)
        sr_memory_free(playback->lanes[i]);
    sr_overlay_release(&playback->overlay);
    sr_changed_words_free(playback->paged);
    SR_RELEASE(playback->writes);
    sr_text_release(&playback->written);
    free(playback);
}

/* Each lane is loaded twice, the second time so that it can be undone. */
static bool would_lanes_pay(const struct sr_playback *playback) {
    size_t bytes = playback->timeline->bytes.length;
    return bytes <= LARGEST_IMAGE &&
           playback->distance / 2 / LANES > playback->end + bytes / BYTES_PER_EVENT;
}

void sr_playback_restart(struct sr_playback *playback, const struct sr_timeline *timeline,
                         sr_instant instant) {
    if (playback->timeline != timeline || playback->revision != timeline->revision ||
        playback->end != sr_timeline_end(timeline)) {
        playback->timeline = timeline;
        playback->revision = timeline->revision;
        playback->end = sr_timeline_end(timeline);
        playback->distance = 0;
        sr_overlay_release(&playback->overlay);
        sr_changed_words_free(playback->paged);
        playback->paged = sr_is_long_recording(timeline) ? sr_changed_words_new(timeline) : NULL;
    }
    if (playback->paged != NULL) {
        playback->uses_lanes = false;
        playback->instant = SR_MIN(SR_MAX(instant, timeline->start), playback->end);
        sr_changed_words_restart(playback->paged, playback->instant);
        return;
    }
    playback->uses_lanes =
        would_lanes_pay(playback) && sr_overlay_prepare(&playback->overlay, timeline);
    playback->lane = playback->writes.count = 0;
    sr_text_clear(&playback->written);
    sr_memory_restart(playback->lanes[0], timeline, instant);
    playback->instant = sr_memory_instant(playback->lanes[0]);
}

void sr_playback_advance(struct sr_playback *playback, sr_instant instant) {
    instant = SR_MIN(instant, playback->end);
    if (instant <= playback->instant)
        return;
    playback->distance += instant - playback->instant;
    playback->instant = instant;
    if (playback->paged != NULL) {
        sr_changed_words_advance(playback->paged, instant);
        return;
    }
    if (!playback->uses_lanes) {
        sr_memory_advance(playback->lanes[0], instant);
        return;
    }
    playback->lane = instant == playback->end ? LANES - 1 : SR_MIN(playback->lane + 1, LANES - 2);
    sr_memory_restart(playback->lanes[playback->lane], playback->timeline, instant);
    if (playback->writes.count > 0)
        sr_memory_advance(playback->overlay.memory,
                          sr_overlay_instant(&playback->overlay, instant));
}

sr_instant sr_playback_instant(const struct sr_playback *playback) {
    return playback->instant;
}

bool sr_playback_uses_lanes(const struct sr_playback *playback) {
    return playback->uses_lanes;
}

size_t sr_playback_read(struct sr_playback *playback, uint64_t address, void *buffer,
                        size_t length) {
    if (playback->paged != NULL)
        return sr_changed_words_read(playback->paged, address, buffer, length);
    size_t done = sr_memory_read(playback->lanes[playback->lane], address, buffer, length);
    if (playback->writes.count > 0)
        sr_overlay_patch(&playback->overlay, address, buffer, done);
    return done;
}

/* The first lane is still at the run's start, so it can repeat the run so far. */
static void leave_lanes(struct sr_playback *playback) {
    const char *bytes = playback->written.bytes;
    for (size_t i = 0; i < playback->writes.count; i++) {
        const struct write *write = &playback->writes.items[i];
        sr_memory_advance(playback->lanes[0], write->instant);
        sr_memory_write(playback->lanes[0], write->address, bytes, write->length);
        bytes += write->length;
    }
    sr_memory_advance(playback->lanes[0], playback->instant);
    playback->uses_lanes = false;
    playback->lane = playback->writes.count = 0;
}

size_t sr_playback_write(struct sr_playback *playback, uint64_t address, const void *bytes,
                         size_t length) {
    struct sr_overlay *overlay = &playback->overlay;
    if (playback->paged != NULL)
        return sr_changed_words_write(playback->paged, address, bytes, length);
    if (playback->uses_lanes && !sr_overlay_cover(overlay, address, length))
        leave_lanes(playback);
    if (!playback->uses_lanes)
        return sr_memory_write(playback->lanes[0], address, bytes, length);
    if (playback->writes.count == 0)
        sr_memory_restart(overlay->memory, &overlay->part,
                          sr_overlay_instant(overlay, playback->instant));
    *SR_PUSH(playback->writes) = (struct write){address, length, playback->instant};
    sr_text_append(&playback->written, bytes, length);
    return sr_memory_write(overlay->memory, address, bytes, length);
}
