#include "search/against/old_findings.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    MOST_OLD_FINDINGS = 1024,
    /* After so many shrinks that ended in an old finding, the next would too. */
    MOST_IDLE_SHRINKS = 3,
};

struct old_finding {
    struct sr_identity identity;
    enum sr_finding_class needs;
    uint64_t events[SR_OLD_SHARED_LAST + 1];
};

struct sr_old_findings {
    atomic_bool locked;
    size_t count;
    struct old_finding items[MOST_OLD_FINDINGS];
};

struct sr_old_findings *sr_old_findings_new(void) {
    return sr_shared_new(sizeof(struct sr_old_findings));
}

static void lock_findings(struct sr_old_findings *findings) {
    while (atomic_exchange(&findings->locked, true))
        sched_yield();
}

void sr_old_findings_note(struct sr_old_findings *findings, const struct sr_hit *hit,
                          enum sr_old_event event) {
    size_t i = 0;
    lock_findings(findings);
    while (i < findings->count &&
           (findings->items[i].needs != hit->needs ||
            !sr_identity_equal(&findings->items[i].identity, &hit->identity)))
        i++;
    if (i == findings->count && i < MOST_OLD_FINDINGS)
        findings->items[findings->count++] =
            (struct old_finding){hit->identity, .needs = hit->needs};
    if (i < findings->count)
        findings->items[i].events[event]++;
    findings->locked = false;
}

/* A stray access crashes or not by the luck of the heap, so one clean run proves nothing. */
bool sr_old_findings_cover(struct sr_old_findings *findings, const struct sr_hit *hit) {
    bool covered = false;
    lock_findings(findings);
    for (const struct old_finding *old = findings->items;
         old < findings->items + findings->count && !covered; old++)
        covered = old->needs <= hit->needs &&
                  ((old->events[SR_OLD_CRASHED] > 0 &&
                    sr_identity_same_stray_access(&old->identity, &hit->identity)) ||
                   (old->events[SR_OLD_SHARED_LAST] >= MOST_IDLE_SHRINKS &&
                    sr_identity_equal(&old->identity, &hit->identity)));
    findings->locked = false;
    return covered;
}

void sr_old_findings_list(struct sr_old_findings *findings, struct sr_text *text) {
    lock_findings(findings);
    for (size_t i = 0; i < findings->count; i++) {
        const struct sr_identity *identity = &findings->items[i].identity;
        uint64_t hits = 0;
        bool listed = false;
        for (size_t j = 0; j < findings->count; j++) {
            const struct old_finding *old = &findings->items[j];
            if (!sr_identity_equal(&old->identity, identity))
                continue;
            listed |= j < i;
            hits += old->events[SR_OLD_SHARED_HIT] + old->events[SR_OLD_SHARED_LAST];
        }
        if (hits > 0 && !listed)
            sr_text_printf(text, "%" PRIu64 " %s %s\n", hits, sr_verdict_names[identity->verdict],
                           identity->reason);
    }
    findings->locked = false;
}
