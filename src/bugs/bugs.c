#include "bugs/bugs.h"

#include <string.h>
#include <strings.h>

_Static_assert(SR_BUG_COUNT <= 64, "sr_bugs_on has one bit for each bug");

const struct sr_bug_info sr_bugs[SR_BUG_COUNT] = {
#define SR_KNOWN_BUG(id, name, source, versions, verdict, explanation)                             \
    {name, source, versions, verdict, explanation},
#include "bugs/bugs.def"
#undef SR_KNOWN_BUG
};

uint64_t sr_bugs_on;

uint64_t sr_bug_mask(const char *name) {
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++)
        if (strcasecmp(sr_bugs[bug].name, name) == 0)
            return UINT64_C(1) << bug;
    return 0;
}

bool sr_bug_is_site(enum sr_bug bug) {
    return strchr(sr_bugs[bug].name, ':') != NULL;
}
