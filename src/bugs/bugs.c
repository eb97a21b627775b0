#include "bugs/bugs.h"

#include <string.h>

_Static_assert(SR_BUG_COUNT <= 64, "sr_bugs_on has one bit for each bug");

const struct sr_bug_info sr_bugs[SR_BUG_COUNT] = {
#define SR_KNOWN_BUG(id, name, source, versions, verdict, explanation)                             \
    {name, source, versions, verdict, explanation},
#include "bugs/bugs.def"
#undef SR_KNOWN_BUG
};

uint64_t sr_bugs_on;

static uint64_t mask_of(struct sr_slice name) {
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++)
        if (sr_slice_is(name, sr_bugs[bug].name))
            return UINT64_C(1) << bug;
    return 0;
}

uint64_t sr_bug_mask(const char *name) {
    return mask_of(sr_slice_of(name));
}

bool sr_bugs_parse(const char *list, uint64_t *mask, struct sr_slice *unknown) {
    for (struct sr_slice rest = sr_slice_of(list); rest.length > 0;) {
        *unknown = sr_slice_trim(sr_slice_split(&rest, ','));
        if (mask_of(*unknown) == 0)
            return false;
        *mask |= mask_of(*unknown);
    }
    return true;
}

bool sr_bug_is_site(enum sr_bug bug) {
    return strchr(sr_bugs[bug].name, ':') != NULL;
}
