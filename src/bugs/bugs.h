/* Reported bugs as switches. SR_BUG(ID) stands beside the defence that it removes, and is constant
 * false unless SR_WITH_BUGS is defined, as it is in the harness and not in the shipped core.
 * The oracle and the searches never look at it. */
#ifndef SR_BUGS_BUGS_H
#define SR_BUGS_BUGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/slice.h"

enum sr_bug {
#define SR_KNOWN_BUG(id, name, source, versions, verdict, explanation) SR_BUG_##id,
#include "bugs/bugs.def"
#undef SR_KNOWN_BUG
    SR_BUG_COUNT
};

#ifdef SR_WITH_BUGS
#define SR_BUG(id) ((sr_bugs_on >> SR_BUG_##id & 1) != 0)
#else
#define SR_BUG(id) false
#endif

struct sr_bug_info {
    const char *name, *source, *versions, *verdict, *explanation;
};

extern const struct sr_bug_info sr_bugs[SR_BUG_COUNT];

/* One bit for each enum sr_bug. Change it only while no unwinder or model runs. */
extern uint64_t sr_bugs_on;

/* The bit for `name`, in any letter case. 0 if there is no such bug. */
uint64_t sr_bug_mask(const char *name);
/* Adds the bugs of a list, NAME,NAME, to *mask. False at the first name that is *unknown. */
bool sr_bugs_parse(const char *list, uint64_t *mask, struct sr_slice *unknown);
/* True for an entry such as "anchor-not-advanced:yield", which is a part of another bug. */
bool sr_bug_is_site(enum sr_bug bug);

#endif
