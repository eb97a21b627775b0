/* The order in which a search visits a timeline's instants.
 *
 * A long timeline is mostly the same few operations over and over. So its instants are grouped into
 * kinds by what is under way, and every kind is visited before any is visited twice, the rare ones
 * first. A search that is cut short has then seen as many different things as it could. */
#ifndef SR_SEARCH_INSTANTS_INSTANTS_H
#define SR_SEARCH_INSTANTS_INSTANTS_H

#include "search/instants/segments.h"

enum { SR_MAX_INSTANT_KINDS = 1 << 16 }; /* any more are counted as the last */

struct sr_instant_kind {
    uint32_t activity, fields; /* as in sr_segment */
    /* For an address that changes hands, in place of those. Otherwise SR_KIND_NONE. */
    enum sr_kind old_kind, new_kind;
    uint32_t visits;
};

/* Instants at which to start samples. */
struct sr_visit {
    struct sr_period starts;
    /* For an address that changes hands: an earlier instant at which its old object is in use, for
     * a sample that warms the caches. Otherwise SR_FOREVER, and the visit is to a segment. */
    sr_instant warm_at;
    uint32_t kind;
};

/* All zeros is empty. */
struct sr_instants {
    struct sr_segments segments;
    SR_ARRAY(struct sr_instant_kind) kinds; /* the rarest first */
    /* In order, so the Nth is the first of the Nth kind. Those to segments hold each instant once.
     */
    SR_ARRAY(struct sr_visit) visits;
};

/* All zeros is every instant, without the addresses that change hands. */
struct sr_instant_choice {
    const struct sr_period *starts; /* null for all; it is clamped to the timeline */
    const char *function; /* only while one of this name or qualified name is on a stack */
    bool with_reuse;
};

/* Fills an empty *instants. False, and it stays empty, if the choice leaves none. */
bool sr_instants_find(struct sr_instants *instants, const struct sr_timeline *timeline,
                      const struct sr_instant_choice *choice, struct sr_error *error);
void sr_instants_release(struct sr_instants *instants);

/* Appends "return, generator" or "code in place of string". */
void sr_instant_kind_describe(const struct sr_instant_kind *kind, struct sr_text *text);

#endif
