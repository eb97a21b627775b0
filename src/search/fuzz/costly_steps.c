#include "search/fuzz/costly_steps.h"

#include "engine/case/pattern.h"

enum {
    MOST_RECORDS = 256, /* of one case */
    LEAST_LOSSES = 2,   /* one loss says nothing of which step it was */
    LONGEST_ODDS = 100,
};

struct case_records {
    struct sr_step_record *items[MOST_RECORDS];
    size_t count;
};

static void add_record(struct case_records *records, struct sr_costly_steps *steps, uint64_t key) {
    struct sr_step_record *record = &steps->records[sr_mix(key) % SR_STEP_RECORDS];
    for (size_t i = 0; i < records->count; i++)
        if (records->items[i] == record)
            return;
    if (records->count < MOST_RECORDS)
        records->items[records->count++] = record;
}

static void find_records(struct case_records *records, struct sr_costly_steps *steps,
                         const struct sr_case *test_case) {
    records->count = 0;
    if (test_case->layout != NULL)
        add_record(records, steps, (uint64_t)test_case->layout->version << 32);
    for (size_t i = 0; i < test_case->steps.count; i++) {
        struct sr_pattern pattern =
            sr_pattern_of(&(struct sr_case){.steps = {&test_case->steps.items[i], 1, 1}});
        for (size_t j = 0; j < pattern.count; j++)
            add_record(records, steps, sr_hash(0, &pattern.terms[j], sizeof *pattern.terms));
    }
}

/* The odds are such that losses take about as long as the runs between them. */
bool sr_costly_steps_admit(struct sr_costly_steps *steps, const struct sr_case *test_case,
                           struct sr_random *random) {
    struct case_records records;
    uint64_t odds = 1;
    if (!steps->any_loss)
        return true;
    find_records(&records, steps, test_case);
    for (size_t i = 0; i < records.count; i++)
        if (records.items[i]->losses >= LEAST_LOSSES)
            odds = SR_MAX(odds, records.items[i]->lost_work / (records.items[i]->runs + 1));
    if (sr_random_below(random, SR_MIN(odds, LONGEST_ODDS)) != 0)
        return false;
    for (size_t i = 0; i < records.count; i++)
        records.items[i]->runs++;
    return true;
}

void sr_costly_steps_note_loss(struct sr_costly_steps *steps, const struct sr_case *test_case,
                               uint64_t work) {
    struct case_records records;
    steps->any_loss = true;
    find_records(&records, steps, test_case);
    for (size_t i = 0; i < records.count; i++) {
        records.items[i]->losses++;
        records.items[i]->lost_work += work;
    }
}
