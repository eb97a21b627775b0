/* What makes two findings the same one. It holds nothing that shrinking should change, such as an
 * address, a line or the number of a read. */
#ifndef SR_RUN_IDENTITY_IDENTITY_H
#define SR_RUN_IDENTITY_IDENTITY_H

#include "engine/runner/runner.h"
#include "run/identity/crash.h"

struct sr_identity {
    enum sr_verdict verdict;
    char reason[480]; /* the oracle's phrase with any detail, or a crash's kind and top frames */
};

struct sr_identity sr_identity_of(enum sr_verdict verdict, const char *reason);
struct sr_identity sr_identity_of_finding(const struct sr_finding *finding);
struct sr_identity sr_identity_of_crash(const struct sr_crash *crash);
bool sr_identity_equal(const struct sr_identity *a, const struct sr_identity *b);

/* Whether one that a file holds stands for this one. The first release named a panic without its
 * place: "panic", or with its frames as a panic or an abort. */
bool sr_identity_is_stored_as(const struct sr_identity *identity, const struct sr_identity *stored);

/* Whether both are crashes in the same frames, of kinds that one stray access can give, depending
 * only on what lies where it lands. */
bool sr_identity_same_stray_access(const struct sr_identity *a, const struct sr_identity *b);

#endif
