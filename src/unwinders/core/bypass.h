/* Notices that greenlet has taken an entry frame out of a chain.
 *
 * Before it parks a stack, greenlet links each frame past the entry frames below it, leaf first.
 * The thread still has that stack, so for a few stores a good chain lacks a native marker. Up to
 * 3.12 the cframes show it. From 3.13 the only sign is the old link, which greenlet first saves in
 * the frame's frame object. docs/internals/core.md says when that sign misleads. */
#ifndef SR_UNWINDERS_CORE_BYPASS_H
#define SR_UNWINDERS_CORE_BYPASS_H

#include "unwinders/core/frame.h"

/* All zeros is ready for a chain's leaf. */
struct sr_bypass_search {
    bool begun, over;
};

/* Whether this frame's link bypasses an entry frame. Give it each frame of the chain in turn,
 * until the search is over. It spoils *frame. */
bool sr_bypass_found(struct sr_bypass_search *search, struct sr_reader *reader,
                     const struct sr_view *frame, const struct sr_link *link);

#endif
