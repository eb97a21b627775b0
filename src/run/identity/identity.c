#include "run/identity/identity.h"

#include <stdio.h>
#include <string.h>

struct sr_identity sr_identity_of(enum sr_verdict verdict, const char *reason) {
    struct sr_identity identity = {.verdict = verdict};
    (void)snprintf(identity.reason, sizeof identity.reason, "%s", reason == NULL ? "" : reason);
    return identity;
}

struct sr_identity sr_identity_of_finding(const struct sr_finding *finding) {
    struct sr_identity identity =
        sr_identity_of(finding->judgement.verdict, finding->judgement.reason);
    if (finding->detail.text[0] != '\0')
        (void)snprintf(identity.reason, sizeof identity.reason, "%s (%s)",
                       finding->judgement.reason, finding->detail.text);
    return identity;
}

struct sr_identity sr_identity_of_crash(const struct sr_crash *crash) {
    struct sr_text text = {0};
    sr_crash_describe(crash, &text);
    struct sr_identity identity = sr_identity_of(SR_CRASH, sr_text_string(&text));
    sr_text_release(&text);
    return identity;
}

bool sr_identity_equal(const struct sr_identity *a, const struct sr_identity *b) {
    return a->verdict == b->verdict && strcmp(a->reason, b->reason) == 0;
}

bool sr_identity_is_stored_as(const struct sr_identity *identity,
                              const struct sr_identity *stored) {
    if (identity->verdict != SR_CRASH || stored->verdict != SR_CRASH ||
        strncmp(identity->reason, "panic at ", strlen("panic at ")) != 0)
        return sr_identity_equal(identity, stored);
    const char *top = strstr(identity->reason, " in "),
               *old = stored->reason + strcspn(stored->reason, " ");
    bool was_panic = strncmp(stored->reason, "panic", strlen("panic")) == 0;
    if (top == NULL || (!was_panic && strncmp(stored->reason, "ABRT ", strlen("ABRT ")) != 0))
        return sr_identity_equal(identity, stored) || strcmp(stored->reason, "panic") == 0;
    return sr_identity_equal(identity, stored) || old[0] == '\0' ||
           (strncmp(old, top, strlen(top)) == 0 && strchr(" ", old[strlen(top)]) != NULL);
}

/* Null unless it is such a crash. */
static const char *find_stray_frames(const struct sr_identity *identity) {
    static const char *const kinds[] = {"heap-buffer-overflow in ", "heap-use-after-free in ",
                                        "unknown-crash in ", "SEGV in "};
    for (size_t i = 0; identity->verdict == SR_CRASH && i < SR_COUNT_OF(kinds); i++)
        if (strncmp(identity->reason, kinds[i], strlen(kinds[i])) == 0)
            return identity->reason + strlen(kinds[i]);
    return NULL;
}

bool sr_identity_same_stray_access(const struct sr_identity *a, const struct sr_identity *b) {
    const char *ours = find_stray_frames(a);
    const char *theirs = find_stray_frames(b);
    return ours != NULL && theirs != NULL && strcmp(ours, theirs) == 0;
}
