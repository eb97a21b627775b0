#include "search/findings/groups.h"

#include <string.h>

static bool is_worse(const struct sr_found *a, const struct sr_found *b) {
    static const unsigned ranks[SR_VERDICT_COUNT] = {
        [SR_CRASH] = 9, [SR_HANG] = 8, [SR_BLOAT] = 7,  [SR_GARBLED] = 6, [SR_PHANTOM] = 5,
        [SR_STALE] = 4, [SR_TORN] = 3, [SR_ERASED] = 2, [SR_LOST] = 1};
    if (a->needs != b->needs)
        return a->needs < b->needs;
    if (a->identity.verdict != b->identity.verdict)
        return ranks[a->identity.verdict] > ranks[b->identity.verdict];
    return a->hits > b->hits;
}

/* Exchanges two findings, and what their variants say. */
static void swap_found(struct sr_findings *findings, size_t a, size_t b) {
    struct sr_found kept = findings->found.items[a];
    findings->found.items[a] = findings->found.items[b];
    findings->found.items[b] = kept;
    for (size_t i = 0; i < findings->variants.count; i++) {
        size_t *found = &findings->variants.items[i].found;
        *found = *found == a ? b : *found == b ? a : *found;
    }
}

static void sort_found(struct sr_findings *findings) {
    for (size_t i = 1; i < findings->found.count; i++)
        for (size_t j = i;
             j > 0 && is_worse(&findings->found.items[j], &findings->found.items[j - 1]); j--)
            swap_found(findings, j, j - 1);
}

static bool is_cause_of(const struct sr_variant *variant, size_t found) {
    return variant->accepted == NULL && !variant->unshrunk && variant->found == found;
}

/* With no place in the unwinder to go by, a later case of one reason may be of another bug, and
 * would join the two. */
static bool tells_cause_of(const struct sr_findings *findings, size_t at, size_t found) {
    const struct sr_variant *variants = findings->variants.items;
    if (!is_cause_of(&variants[at], found))
        return false;
    for (size_t i = 0; variants[at].cause.function[0] == '\0' && i < at; i++)
        if (is_cause_of(&variants[i], found) &&
            sr_identity_equal(&variants[i].cause.identity, &variants[at].cause.identity))
            return false;
    return true;
}

static bool share_cause(const struct sr_findings *findings, size_t a, size_t b) {
    const struct sr_variant *variants = findings->variants.items;
    for (size_t i = 0; i < findings->variants.count; i++) {
        if (!tells_cause_of(findings, i, a))
            continue;
        for (size_t j = 0; j < findings->variants.count; j++)
            if (tells_cause_of(findings, j, b) &&
                sr_cause_same(&variants[i].cause, &variants[j].cause))
                return true;
    }
    return false;
}

static void merge_found(struct sr_findings *findings, size_t into, size_t from) {
    struct sr_found *leader = &findings->found.items[into], *other = &findings->found.items[from];
    *SR_PUSH(leader->others) = (struct sr_symptom){other->identity, other->hits, other->path};
    leader->hits += other->hits;
    other->path = (struct sr_text){0};
    sr_found_release(other);
    for (size_t i = 0; i < findings->variants.count; i++)
        if (findings->variants.items[i].found == from)
            findings->variants.items[i].found = into;
    for (size_t i = from + 1; i < findings->found.count; i++)
        swap_found(findings, i - 1, i);
    findings->found.count--;
}

void sr_findings_group(struct sr_findings *findings) {
    sort_found(findings);
    for (size_t leader = 0; leader < findings->found.count; leader++) {
        for (size_t other = leader + 1; other < findings->found.count; other++) {
            if (share_cause(findings, leader, other)) {
                merge_found(findings, leader, other);
                other = leader; /* its variants may lead to one that was passed */
            }
        }
    }
    sort_found(findings);
}

static bool is_known(const struct sr_accepted *known, const struct sr_cause *cause) {
    for (size_t i = 0; i < known->entries.count; i++) {
        const struct sr_cause *other = &known->entries.items[i].cause;
        if (sr_identity_equal(&other->identity, &cause->identity) && other->steps.count > 0 &&
            sr_pattern_includes(&cause->steps, &other->steps))
            return true;
    }
    return false;
}

void sr_findings_write_entries(const struct sr_findings *findings, struct sr_accepted *known,
                               struct sr_text *text) {
    for (size_t found = 0; found < findings->found.count; found++) {
        for (size_t i = 0; i < findings->variants.count; i++) {
            const struct sr_variant *variant = &findings->variants.items[i];
            if (!is_cause_of(variant, found) || is_known(known, &variant->cause))
                continue;
            SR_PUSH(known->entries)->cause = variant->cause;
            sr_accepted_write(text, &(struct sr_acceptance){.cause = variant->cause});
            sr_text_printf(text, " known finding %zu, %s\n", found + 1,
                           sr_class_names[variant->needs]);
        }
    }
}
