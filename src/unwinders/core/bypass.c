#include "unwinders/core/bypass.h"

/* Between two shown frames: an entry, a shim or a frame that has not started, and their entries. */
enum { MOST_HIDDEN_FRAMES = 6 };

/* That a read fails is taken as evidence here, so it too is read twice. */
static bool view_hidden_frame(struct sr_reader *reader, uint64_t address, struct sr_view *frame) {
    for (int reading = 0; reading < 2; reading++)
        if (sr_view_whole(reader, SR_KIND_FRAME, address, frame))
            return true;
    return false;
}

/* Outside a switch the slot is stale or uninitialized, so it must lead back into the chain, and not
 * by way of the frame itself. */
static bool saved_link_has_entry(struct sr_reader *reader, uint64_t frame_object,
                                 const struct sr_link *link) {
    uint64_t address;
    bool has_entry = false;
    if (!sr_fetch_word(reader, frame_object + reader->layout.at[SR_FRAME_OBJECT_STORAGE], &address))
        return true; /* a live frame's object can be read, so this chain is no good either */
    for (int count = 0; address != link->previous; count++) {
        struct sr_view hidden;
        if (count == MOST_HIDDEN_FRAMES || address == link->address ||
            !view_hidden_frame(reader, address, &hidden))
            return false;
        has_entry |= sr_take(reader, &hidden, SR_FRAME_OWNER) == SR_OWNER_ENTRY;
        address = sr_take(reader, &hidden, SR_FRAME_PREVIOUS);
    }
    return has_entry;
}

bool sr_bypass_found(struct sr_bypass_search *search, struct sr_reader *reader,
                     const struct sr_view *frame, const struct sr_link *link) {
    if (!sr_frame_is_shown(link)) {
        /* This entry would have gone before any below it. */
        search->over = search->begun && link->entered_from_c;
        return false;
    }
    /* A switch begins by giving the leaf a frame object. */
    uint64_t frame_object = sr_take(reader, frame, SR_FRAME_FRAME_OBJ);
    search->over = !search->begun && frame_object == 0;
    search->begun = true;
    return frame_object != 0 && saved_link_has_entry(reader, frame_object, link);
}
