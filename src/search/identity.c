#include "search/identity.h"

#include <stdio.h>
#include <string.h>

struct sr_identity sr_identity_of(enum sr_verdict verdict, const char *reason) {
    struct sr_identity identity = {.verdict = verdict};
    (void)snprintf(identity.reason, sizeof identity.reason, "%s", reason == NULL ? "" : reason);
    return identity;
}

struct sr_identity sr_identity_of_judgement(const struct sr_judgement *judgement) {
    return sr_identity_of(judgement->verdict, judgement->reason);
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
