#include "search/fuzz/known_findings.h"

#include <stdio.h>

static void list_entry(struct sr_known_findings *known, const struct sr_acceptance *entry,
                       size_t variant, bool expires) {
    sr_accepted_write(&known->text, entry);
    sr_text_printf(&known->text, " known\n");
    *SR_PUSH(known->entries) = (struct sr_known_entry){variant, expires};
}

static bool is_first_with_identity(const struct sr_findings *findings, size_t index) {
    const struct sr_variant *variants = findings->variants.items;
    for (size_t i = 0; i < index; i++)
        if (variants[i].needs <= variants[index].needs &&
            sr_identity_equal(&variants[i].cause.identity, &variants[index].cause.identity))
            return false;
    return true;
}

/* One that needed a fault or a poke is still news without one. */
static struct sr_acceptance entry_for_variant(const struct sr_variant *variant,
                                              const struct sr_subject *subject) {
    struct sr_acceptance entry = {.cause.identity = variant->cause.identity};
    /* A fixed timeline has its pokes in every run, and in no input. */
    if (subject == NULL || variant->needs != SR_CORRUPT)
        (void)snprintf(entry.with, sizeof entry.with, "%s", sr_accepted_words_of(variant->needs));
    return entry;
}

/* The first entry that covers a hit counts it, so the narrow ones come first. */
void sr_known_findings_list(struct sr_known_findings *known, const struct sr_findings *findings,
                            const struct sr_subject *subject) {
    sr_text_clear(&known->text);
    sr_text_printf(&known->text, "stackrace accepted 1\n");
    known->entries.count = 0;
    for (size_t i = 0; i < findings->accepted.count; i++) {
        struct sr_acceptance entry = *findings->accepted.items[i];
        entry.case_pattern[0] = '\0'; /* it has matched the subject's file */
        /* A fuzzer does not see a subject's program, so it cannot tell what `with` covers there. */
        if (subject == NULL || subject->fixed || entry.with[0] == '\0')
            list_entry(known, &entry, SIZE_MAX, false);
    }
    for (size_t i = 0; i < findings->variants.count; i++) {
        struct sr_acceptance entry = entry_for_variant(&findings->variants.items[i], subject);
        entry.cause.steps = findings->variants.items[i].cause.steps;
        list_entry(known, &entry, i, false);
    }
    for (size_t i = 0; i < findings->variants.count; i++) {
        struct sr_acceptance entry = entry_for_variant(&findings->variants.items[i], subject);
        if (is_first_with_identity(findings, i))
            list_entry(known, &entry, i, findings->repeats == SR_REPEATS_SAMPLED);
    }
}

void sr_known_findings_plan(const struct sr_known_findings *known,
                            const struct sr_findings *findings, struct sr_fuzz_tally *tally) {
    for (size_t i = 0; i < SR_MIN(known->entries.count, SR_COUNTED_ENTRIES); i++) {
        if (!known->entries.items[i].expires)
            continue;
        uint64_t next = findings->variants.items[known->entries.items[i].variant].next_sample;
        tally->entries[i].expiry = next > findings->executions ? next - findings->executions : 1;
    }
}

void sr_known_findings_count(const struct sr_known_findings *known, struct sr_findings *findings,
                             const struct sr_fuzz_tally *tally) {
    for (size_t i = 0; i < SR_MIN(known->entries.count, SR_COUNTED_ENTRIES); i++) {
        size_t variant = known->entries.items[i].variant;
        if (variant != SIZE_MAX && findings->variants.items[variant].accepted == NULL)
            findings->found.items[findings->variants.items[variant].found].hits +=
                tally->entries[i].hits;
    }
}

void sr_known_findings_release(struct sr_known_findings *known) {
    sr_text_release(&known->text);
    SR_RELEASE(known->entries);
}
