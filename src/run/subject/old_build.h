/* Asks the build before a change whether it has a finding too. It needs libc alone.
 *
 * The old build runs `stackrace serve` on a socket that the setup holds. Each process that asks
 * sends a connection of its own over that socket. The two builds may be of different releases of
 * stackrace, so the messages are text, and each ends with a null byte:
 *
 *     hello                                    SR_OLD_BUILD_GREETING, and the unwinder's name
 *     unchanged                                a line `HITS VERDICT REASON` for each finding
 *     QUESTION VERDICT CLASS READS, REASON,    an answer
 *     and a case, on lines of their own
 *
 * Once the old build has failed, every finding is shared and sr_old_build_request fails. */
#ifndef SR_RUN_SUBJECT_OLD_BUILD_H
#define SR_RUN_SUBJECT_OLD_BUILD_H

#include "run/subject/hit.h"
#include "run/subject/subject.h"

#define SR_OLD_BUILD_GREETING "stackrace serve 1 "
/* In a case, in place of a recording's path: the timeline of the file that `serve` was given. */
#define SR_SERVED_FILE "-"

enum sr_question {
    SR_ASK_HIT,        /* in a search: the case, and its cues at other reads */
    SR_ASK_SHORT_HANG, /* the case alone, with `known_to_hang` */
    SR_ASK_DRAFT,      /* in a shrink: the case alone, and it is not counted */
    SR_ASK_LAST,       /* after a shrink: all the schedules near it */
    SR_QUESTION_COUNT
};

enum sr_old_answer {
    SR_OLD_SHARES,
    SR_OLD_PASSES,
    SR_OLD_READS_OTHERWISE, /* to SR_ASK_LAST: it passes, but the cues meet other reads there */
    SR_OLD_ANSWER_COUNT
};

extern const char *const sr_question_names[SR_QUESTION_COUNT];
extern const char *const sr_old_answer_names[SR_OLD_ANSWER_COUNT];

/* About a hit on the subject, under the hit's schedule if it has one. `reads` is 0, or for
 * SR_ASK_LAST the run's sr_digest_raced_reads. With no old build the answer is SR_OLD_PASSES. */
enum sr_old_answer sr_old_build_ask(const struct sr_subject *subject, const struct sr_hit *hit,
                                    enum sr_question question, uint64_t reads);

static inline bool sr_old_build_shares(const struct sr_subject *subject, const struct sr_hit *hit,
                                       enum sr_question question) {
    return sr_old_build_ask(subject, hit, question, 0) == SR_OLD_SHARES;
}

/* SR_ASK_DRAFT, about a hit on a variant of the subject's case. */
bool sr_old_build_shares_draft(const struct sr_subject *subject, const struct sr_case *draft,
                               const struct sr_hit *hit);

/* Of a traced run: which reads came before each advance, and which failed. If two unwinders agree
 * in that, the schedule is the same race for both. */
uint64_t sr_digest_raced_reads(const struct sr_outcome *outcome);

/* Replaces *message with the reply to it. It waits for `seconds`, or with 0 for any time. */
bool sr_old_build_request(int socket, struct sr_text *message, unsigned seconds);

bool sr_message_send(int connection, const struct sr_text *message);
/* Replaces *message. False at the connection's end. */
bool sr_message_receive(int connection, struct sr_text *message);

#endif
