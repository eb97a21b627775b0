#include "search/findings/findings.h"

#include <unistd.h>

#include "engine/case/cues.h"
#include "run/isolate/sandbox.h"
#include "run/subject/old_build.h"

/* Executions between an identity's first two samples. A gate must soon see past what is accepted.
 */
enum { SAMPLE_GAP = 1000, ACCEPTED_SAMPLE_GAP = 250, MOST_DOUBLINGS = 32 };

void sr_findings_count(struct sr_findings *findings, uint64_t executions,
                       const uint64_t verdicts[SR_VERDICT_COUNT]) {
    findings->executions += executions;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        findings->verdicts[i] += verdicts[i];
}

struct sr_found *sr_findings_find(struct sr_findings *findings,
                                  const struct sr_identity *identity) {
    for (size_t i = 0; i < findings->found.count; i++)
        if (sr_identity_equal(&findings->found.items[i].identity, identity))
            return &findings->found.items[i];
    return NULL;
}

struct sr_found *sr_findings_note(struct sr_findings *findings, const struct sr_subject *subject,
                                  const struct sr_hit *hit, const char *path) {
    struct sr_found *found = SR_PUSH(findings->found);
    *found = (struct sr_found){.identity = hit->identity, .hits = 1};
    sr_found_describe(found, subject, hit);
    sr_text_printf(&found->path, "%s", path);
    return found;
}

void sr_findings_list_accepted(struct sr_findings *findings, const struct sr_acceptance *entry) {
    for (size_t i = 0; i < findings->accepted.count; i++)
        if (findings->accepted.items[i] == entry)
            return;
    *SR_PUSH(findings->accepted) = entry;
}

/* The subject's case, under the hit's schedule. */
static void copy_hit_case(struct sr_case *copy, const struct sr_subject *subject,
                          const struct sr_hit *hit) {
    if (hit->schedule != NULL)
        sr_case_with_schedule(copy, &subject->test_case, &subject->timeline, hit->schedule);
    else
        sr_case_copy(copy, &subject->test_case);
}

/* The first that has the hit's identity, in no worse a class, and matches the case if one is given.
 */
static struct sr_variant *find_variant(struct sr_findings *findings, const struct sr_hit *hit,
                                       const struct sr_case *test_case) {
    for (size_t i = 0; i < findings->variants.count; i++) {
        struct sr_variant *variant = &findings->variants.items[i];
        if (variant->needs <= hit->needs &&
            sr_identity_equal(&variant->cause.identity, &hit->identity) &&
            (test_case == NULL || sr_pattern_matches(&variant->cause.steps, test_case)))
            return variant;
    }
    return NULL;
}

bool sr_findings_accept(struct sr_findings *findings, const struct sr_subject *subject,
                        const struct sr_hit *hit) {
    struct sr_case test_case = {0};
    if (subject->setup->accepted == NULL)
        return false;
    copy_hit_case(&test_case, subject, hit);
    const struct sr_acceptance *entry = sr_accepted_find(
        subject->setup->accepted, &hit->identity, sr_layout_series(&subject->timeline.layout),
        subject->path.bytes, &test_case);
    sr_case_release(&test_case);
    if (entry == NULL)
        return false;
    sr_findings_list_accepted(findings, entry);
    if (entry->cause.steps.count > 0 && find_variant(findings, hit, NULL) == NULL)
        *SR_PUSH(findings->variants) = (struct sr_variant){
            {hit->identity, .steps = entry->cause.steps}, hit->needs, .accepted = entry};
    return true;
}

static void plan_sample(const struct sr_findings *findings, struct sr_variant *first) {
    uint64_t gap = first->accepted != NULL ? ACCEPTED_SAMPLE_GAP : SAMPLE_GAP;
    first->next_sample = findings->executions + (gap << first->samples);
    first->samples += first->samples < MOST_DOUBLINGS;
}

static bool takes_sample(const struct sr_findings *findings, const struct sr_variant *first) {
    if (findings->repeats == SR_REPEATS_SAMPLED)
        return findings->executions >= first->next_sample;
    return findings->repeats == SR_REPEATS_SHRUNK || first->accepted != NULL;
}

bool sr_findings_pass_over(struct sr_findings *findings, const struct sr_subject *subject,
                           const struct sr_hit *hit, struct sr_found **found) {
    struct sr_case test_case = {0};
    *found = NULL;
    if (sr_findings_accept(findings, subject, hit) || sr_old_build_shares(subject, hit, SR_ASK_HIT))
        return true;
    copy_hit_case(&test_case, subject, hit);
    struct sr_variant *variant = find_variant(findings, hit, &test_case);
    struct sr_variant *first = find_variant(findings, hit, NULL);
    sr_case_release(&test_case);
    if (variant == NULL && (first == NULL || takes_sample(findings, first)))
        return false;
    variant = variant != NULL ? variant : first;
    if (variant->accepted == NULL) {
        *found = &findings->found.items[variant->found];
        (*found)->hits++;
    }
    return true;
}

static enum sr_old_answer ask_about_shrunk(struct sr_subject *subject, const struct sr_hit *hit) {
    struct sr_sandbox *sandbox =
        sr_sandbox_new(subject, SR_RUN_TRACED | SR_RUN_KEEP_GOING | SR_RUN_AS_STORED);
    struct sr_trial trial;
    struct sr_error ignored; /* the reads then differ, which only makes the search wider */
    uint64_t reads =
        sr_sandbox_run(sandbox, NULL, &trial, &ignored) ? sr_digest_raced_reads(trial.outcome) : 0;
    sr_sandbox_free(sandbox);
    return sr_old_build_ask(subject, hit, SR_ASK_LAST, reads);
}

/* A shrink keeps the old build passing. If the two read differently, it may do that with steps that
 * merely lead the old build's cues astray. So then the case must also be new without them. */
static bool is_old(struct sr_subject *subject, const struct sr_hit *hit) {
    enum sr_old_answer answer = ask_about_shrunk(subject, hit);
    if (answer != SR_OLD_READS_OTHERWISE)
        return answer == SR_OLD_SHARES;
    struct sr_setup alone = *subject->setup;
    struct sr_subject plain = {0};
    struct sr_shrinking shrinking;
    struct sr_error ignored; /* it is then as small as it got */
    alone.old_build = 0;
    sr_subject_borrow(&plain, subject);
    plain.setup = &alone;
    sr_shrink(&plain, hit, &shrinking, &ignored);
    plain.setup = subject->setup;
    answer = ask_about_shrunk(&plain, &shrinking.hit);
    sr_subject_release(&plain);
    return answer == SR_OLD_SHARES;
}

/* Null if it is a new one. */
static struct sr_found *find_by_cause(struct sr_findings *findings, const struct sr_cause *cause) {
    for (size_t i = 0; i < findings->variants.count; i++) {
        const struct sr_variant *variant = &findings->variants.items[i];
        if (variant->accepted == NULL &&
            sr_identity_equal(&variant->cause.identity, &cause->identity) &&
            (findings->locate == NULL || sr_cause_same(&variant->cause, cause)))
            return &findings->found.items[variant->found];
    }
    return NULL;
}

/* Saves the draft as the variant's finding, unless that has a case which needs no more. Returns
 * whether it did. */
static bool adopt_draft(struct sr_findings *findings, struct sr_variant *variant,
                        struct sr_found *draft, struct sr_subject *subject,
                        const struct sr_shrinking *shrinking) {
    struct sr_found *found = find_by_cause(findings, &variant->cause);
    bool better = found == NULL || variant->needs < found->needs;
    if (found == NULL)
        *(found = SR_PUSH(findings->found)) = (struct sr_found){0};
    variant->found = (size_t)(found - findings->found.items);
    draft->hits = ++found->hits;
    if (!better)
        return false;
    sr_found_save(draft, subject, shrinking);
    sr_found_release(found);
    *found = *draft;
    return true;
}

static void add_variant(struct sr_findings *findings, const struct sr_variant *variant,
                        const struct sr_case *unshrunk) {
    *SR_PUSH(findings->variants) = *variant;
    plan_sample(findings, &SR_LAST(findings->variants));
    /* A shrink may replace steps, and the next such hit must not be shrunk again. */
    if (findings->repeats == SR_REPEATS_SAMPLED ||
        sr_pattern_matches(&variant->cause.steps, unshrunk))
        return;
    *SR_PUSH(findings->variants) = *variant;
    SR_LAST(findings->variants).cause.steps = sr_pattern_of(unshrunk);
    SR_LAST(findings->variants).unshrunk = true;
}

bool sr_findings_examine(struct sr_findings *findings, const struct sr_subject *subject,
                         const struct sr_hit *hit, struct sr_found **found,
                         struct sr_error *error) {
    struct sr_subject own = {0};
    struct sr_case unshrunk = {0};
    struct sr_found draft = {.identity = hit->identity};
    struct sr_shrinking shrinking;
    sr_subject_borrow(&own, subject);
    if (hit->schedule != NULL)
        sr_subject_set_schedule(&own, hit->schedule);
    sr_case_copy(&unshrunk, &own.test_case);
    sr_found_describe(&draft, &own, hit);
    struct sr_variant *first = find_variant(findings, hit, NULL);
    if (first == NULL)
        sr_found_save_unshrunk(&draft, &own);
    else
        plan_sample(findings, first);
    bool shrunk = sr_shrink(&own, hit, &shrinking, error);
    draft.shrink_runs = shrinking.runs;
    struct sr_variant variant = {.needs = shrinking.hit.needs};
    bool compares = shrunk && subject->setup->old_build != 0;
    findings->uncompared += compares && !shrinking.recurred;
    bool counts = !compares || (shrinking.recurred && !is_old(&own, &shrinking.hit));
    if (counts) {
        variant.cause = sr_cause_find(&own, &hit->identity, shrunk ? findings->locate : NULL);
        variant.accepted = sr_accepted_find_cause(subject->setup->accepted, &variant.cause,
                                                  sr_layout_series(&own.timeline.layout),
                                                  subject->path.bytes, &own.test_case);
    }
    if (variant.accepted != NULL)
        sr_findings_list_accepted(findings, variant.accepted);
    bool is_finding = counts && variant.accepted == NULL;
    if (!is_finding || !adopt_draft(findings, &variant, &draft, &own, &shrinking)) {
        unlink(sr_text_string(&draft.path));
        sr_found_release(&draft);
    }
    if (counts)
        add_variant(findings, &variant, &unshrunk);
    *found = is_finding ? &findings->found.items[variant.found] : NULL;
    sr_case_release(&unshrunk);
    sr_subject_release(&own);
    return shrunk;
}

bool sr_findings_add(struct sr_findings *findings, const struct sr_subject *subject,
                     const struct sr_hit *hit, struct sr_error *error) {
    struct sr_found *found;
    return sr_findings_pass_over(findings, subject, hit, &found) ||
           sr_findings_examine(findings, subject, hit, &found, error);
}

void sr_findings_forget(struct sr_findings *findings) {
    for (size_t i = 0; i < findings->found.count; i++)
        sr_found_release(&findings->found.items[i]);
    SR_RELEASE(findings->found);
    SR_RELEASE(findings->variants);
}

void sr_findings_release(struct sr_findings *findings) {
    sr_findings_forget(findings);
    SR_RELEASE(findings->accepted);
}
