/* ClusterFuzz groups crashes by their message and top frames, and libFuzzer's minimiser by the
 * first DEDUP_TOKEN. Verdicts stay apart in both only if each has its own constant message and its
 * own function that calls abort. The names are unlike one another, since near matches are grouped
 * too. */
#include "search/libfuzzer/breach.h"

#include <stdio.h>

#define ENDING(name)                                                                               \
    __attribute__((noinline)) static void name(void) {                                             \
        fputs("DEDUP_TOKEN: " #name "\nASSERTION FAILED: " #name "\n", stderr);                    \
        abort();                                                                                   \
    }

ENDING(torn_stack)
ENDING(stale_name)
ENDING(phantom_frame)
ENDING(erased_caller)
ENDING(garbled_text)
ENDING(lost_thread)
ENDING(crash_in_adapter)
ENDING(hang_of_reads)
ENDING(bloated_memory)

static void (*const endings[SR_VERDICT_COUNT])(void) = {
    [SR_TORN] = torn_stack,        [SR_STALE] = stale_name,     [SR_PHANTOM] = phantom_frame,
    [SR_ERASED] = erased_caller,   [SR_GARBLED] = garbled_text, [SR_LOST] = lost_thread,
    [SR_CRASH] = crash_in_adapter, [SR_HANG] = hang_of_reads,   [SR_BLOAT] = bloated_memory,
};

void sr_breach_announce(const struct sr_subject *subject, const struct sr_finding *finding) {
    enum sr_verdict verdict = finding->judgement.verdict;
    struct sr_text text = {0};
    if (!subject->fixed)
        sr_subject_write(subject, NULL, NULL, &text);
    fprintf(stderr, "%s\nstackrace: %s in sample %u of this %s case: %s\n", sr_text_string(&text),
            sr_verdict_names[verdict], finding->sample, sr_class_names[finding->needs],
            finding->judgement.reason);
    fputs("stackrace: 'stackrace replay' explains the saved input\n", stderr);
    sr_text_release(&text);
    if (endings[verdict] != NULL)
        endings[verdict]();
    abort();
}
