#include "search/findings/findings.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "engine/case/cues.h"
#include "search/shrink/shrink.h"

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

static void describe(struct sr_found *found, const struct sr_subject *subject) {
    found->corrupt = subject->timeline.corrupt;
    found->steps = subject->test_case.steps.count;
    found->python = sr_layout_series(&subject->timeline.layout);
}

struct sr_found *sr_findings_note(struct sr_findings *findings, const struct sr_subject *subject,
                                  const struct sr_identity *identity, const char *path) {
    struct sr_found *found = SR_PUSH(findings->found);
    *found = (struct sr_found){.identity = *identity, .hits = 1};
    describe(found, subject);
    sr_text_printf(&found->path, "%s", path);
    return found;
}

static void write_case(struct sr_found *found, const struct sr_subject *subject,
                       const struct sr_setup *setup) {
    struct sr_text comment = {0};
    sr_text_printf(&comment, "%s: ", sr_verdict_names[found->identity.verdict]);
    sr_text_append_printable(&comment, sr_slice_of(found->identity.reason));
    sr_text_printf(&comment, "\n%s\nReplay: stackrace replay THIS-FILE",
                   found->corrupt ? "Corrupt: it pokes bytes, so only safety is judged."
                                  : "Reachable: CPython can get into every state here.");
    if (setup->replay_options != NULL)
        sr_text_append_printable(&comment, sr_slice_of(setup->replay_options));
    sr_text_clear(&found->text);
    sr_subject_write(subject, comment.bytes, &found->text);
    sr_text_release(&comment);
}

static void save(struct sr_found *found, const struct sr_subject *subject,
                 const struct sr_setup *setup, const char *stem) {
    struct sr_error error;
    describe(found, subject);
    write_case(found, subject, setup);
    sr_text_clear(&found->path);
    sr_text_clear(&found->trouble);
    struct sr_slice text = sr_text_slice(&found->text);
    if (setup->out == NULL ||
        sr_file_save_new(setup->out, stem, ".case", text, &found->path, &error))
        return;
    sr_text_printf(&found->trouble, "%s", error.text);
    char spare_stem[64];
    snprintf(spare_stem, sizeof spare_stem, "stackrace-%s", stem);
    if (!sr_file_save_new(sr_path_of_temporaries(), spare_stem, ".case", text, &found->path,
                          &error))
        sr_text_clear(&found->path);
}

static void add_trouble(struct sr_found *found, const char *trouble) {
    sr_text_printf(&found->trouble, "%s%s", found->trouble.length > 0 ? "; " : "", trouble);
}

void sr_findings_list_accepted(struct sr_findings *findings, const struct sr_acceptance *entry) {
    for (size_t i = 0; i < findings->accepted.count; i++)
        if (findings->accepted.items[i] == entry)
            return;
    *SR_PUSH(findings->accepted) = entry;
}

bool sr_findings_accept(struct sr_findings *findings, const struct sr_subject *subject,
                        const struct sr_schedule *schedule, const struct sr_identity *identity,
                        const struct sr_setup *setup) {
    struct sr_case rescheduled = {0};
    if (schedule != NULL && setup->accepted != NULL)
        sr_case_with_schedule(&rescheduled, &subject->test_case, &subject->timeline, schedule);
    const struct sr_acceptance *entry = sr_accepted_find(
        setup->accepted, identity, sr_layout_series(&subject->timeline.layout), subject->path.bytes,
        schedule != NULL ? &rescheduled : &subject->test_case);
    sr_case_release(&rescheduled);
    if (entry != NULL)
        sr_findings_list_accepted(findings, entry);
    return entry != NULL;
}

bool sr_findings_add(struct sr_findings *findings, struct sr_subject *subject,
                     const struct sr_identity *identity, const struct sr_setup *setup,
                     struct sr_error *error) {
    if (sr_findings_accept(findings, subject, NULL, identity, setup))
        return true;
    struct sr_found *found = sr_findings_find(findings, identity);
    if (found == NULL) {
        found = sr_findings_note(findings, subject, identity, "");
    } else {
        found->hits++;
        if (!found->corrupt || subject->timeline.corrupt)
            return true;
    }
    const char *verdict = sr_verdict_names[identity->verdict];
    char stem[48]; /* with the pid, so that the file removed below is no other run's */
    snprintf(stem, sizeof stem, "%s-unshrunk-%d", verdict, getpid());
    save(found, subject, setup, stem);
    char *unshrunk = sr_strdup(sr_text_string(&found->path));
    bool had_room = found->trouble.length == 0;
    struct sr_shrinking shrinking;
    bool shrunk = sr_shrink(subject, identity, setup, &shrinking, error);
    found->shrink_runs = shrinking.runs;
    save(found, subject, setup, verdict);
    /* CI keeps only setup->out, so a case there must not give way to one elsewhere. */
    bool replaces = !had_room || found->trouble.length == 0;
    if (shrunk && !shrinking.recurred)
        add_trouble(found, "it did not recur in a fresh process: the unwinder may use "
                           "uninitialised memory, or keep state between cases");
    if (shrinking.changed_kind)
        add_trouble(found, "the access strays far, so a replay may name another kind of crash");
    if (found->path.length == 0)
        sr_text_printf(&found->path, "%s", unshrunk);
    else if (replaces && unshrunk[0] != '\0')
        unlink(unshrunk);
    free(unshrunk);
    return shrunk;
}

bool sr_findings_add_schedule(struct sr_findings *findings, const struct sr_subject *subject,
                              const struct sr_schedule *schedule,
                              const struct sr_identity *identity, const struct sr_setup *setup,
                              struct sr_error *error) {
    struct sr_subject witness = {0};
    sr_subject_borrow(&witness, subject, setup->adapter);
    if (schedule != NULL)
        sr_subject_set_schedule(&witness, schedule);
    bool added = sr_findings_add(findings, &witness, identity, setup, error);
    sr_subject_release(&witness);
    return added;
}

void sr_findings_forget(struct sr_findings *findings) {
    for (size_t i = 0; i < findings->found.count; i++) {
        sr_text_release(&findings->found.items[i].path);
        sr_text_release(&findings->found.items[i].text);
        sr_text_release(&findings->found.items[i].trouble);
    }
    SR_RELEASE(findings->found);
}

void sr_findings_release(struct sr_findings *findings) {
    sr_findings_forget(findings);
    SR_RELEASE(findings->accepted);
}
