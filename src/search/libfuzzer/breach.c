/* ClusterFuzz groups crashes by their message and top frames, and libFuzzer's minimiser by the
 * first DEDUP_TOKEN. Verdicts stay apart in both only if each has its own constant message and its
 * own function that calls abort. The names are unlike one another, since near matches are grouped
 * too. */
#include "search/libfuzzer/breach.h"

#include <stdio.h>

#include "engine/case/text.h"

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

void sr_breach_announce(const struct sr_execution *execution) {
    const struct sr_finding *finding = &execution->outcome->findings[0];
    enum sr_verdict verdict = finding->judgement.verdict;
    struct sr_text text = {0};
    sr_case_write(&text, &execution->test_case, NULL, NULL);
    fprintf(stderr, "%s\nstackrace: %s in sample %u of this %s case: %s\n", text.bytes,
            sr_verdict_names[verdict], finding->sample,
            execution->timeline.corrupt ? "corrupt" : "reachable", finding->judgement.reason);
    fputs("stackrace: 'stackrace replay' explains the saved input\n", stderr);
    sr_text_release(&text);
    if (endings[verdict] != NULL)
        endings[verdict]();
    abort();
}
