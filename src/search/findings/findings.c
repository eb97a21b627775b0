#include "search/findings/findings.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "engine/case/cues.h"
#include "run/isolate/stop.h"
#include "search/shrink/cut.h"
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

bool sr_findings_lack(struct sr_findings *findings, const struct sr_hit *hit) {
    const struct sr_found *found = sr_findings_find(findings, &hit->identity);
    return found == NULL || hit->needs < found->needs;
}

static void describe_hit(struct sr_found *found, const struct sr_subject *subject,
                         const struct sr_hit *hit) {
    found->needs = hit->needs;
    found->recorded = subject->timeline.recording != NULL;
    found->place = sr_program_place_at(&subject->timeline, hit->strand, hit->window);
    found->steps = subject->test_case.steps.count;
    found->python = sr_layout_series(&subject->timeline.layout);
    found->confirmed = subject->test_case.real ? SR_CONFIRMED : SR_NOT_TRIED;
}

struct sr_found *sr_findings_note(struct sr_findings *findings, const struct sr_subject *subject,
                                  const struct sr_hit *hit, const char *path) {
    struct sr_found *found = SR_PUSH(findings->found);
    *found = (struct sr_found){.identity = hit->identity, .hits = 1};
    describe_hit(found, subject, hit);
    sr_text_printf(&found->path, "%s", path);
    return found;
}

/* `folder` is as for sr_subject_write. */
static void write_case(struct sr_found *found, const struct sr_subject *subject,
                       const char *folder) {
    static const char *const needs[SR_CLASS_COUNT] = {
        "Reachable: CPython and Linux can do all of this.",
        "Injected: it fails a read that Linux would serve.",
        "Corrupt: it pokes bytes, so only safety is judged.",
    };
    const char *options = subject->setup->replay_options;
    struct sr_text comment = {0}, place = {0};
    sr_text_printf(&comment, "%s: ", sr_verdict_names[found->identity.verdict]);
    sr_text_append_printable(&comment, sr_slice_of(found->identity.reason));
    if (found->recorded) {
        sr_program_place_describe(&found->place, &place);
        sr_text_printf(&comment, "\nWhere: ");
        sr_text_append_printable(&comment, sr_text_slice(&place));
    }
    sr_text_printf(&comment, "\n%s\nReplay: stackrace replay THIS-FILE", needs[found->needs]);
    sr_text_append_printable(&comment, sr_slice_of(options != NULL ? options : ""));
    sr_text_clear(&found->text);
    sr_subject_write(subject, comment.bytes, folder, &found->text);
    sr_text_release(&comment);
    sr_text_release(&place);
}

static bool save_in(const char *folder, const char *stem, struct sr_found *found,
                    const struct sr_subject *subject, struct sr_error *error) {
    if (!sr_file_make_directory(folder, error))
        return false;
    write_case(found, subject, folder);
    return sr_file_save_new(folder, stem, ".case", sr_text_slice(&found->text), &found->path,
                            error);
}

static void save(struct sr_found *found, const struct sr_subject *subject, const char *stem) {
    const char *out = subject->setup->out;
    struct sr_error error;
    char spare_stem[64];
    sr_text_clear(&found->trouble);
    if (out != NULL && save_in(out, stem, found, subject, &error))
        return;
    if (out != NULL)
        sr_text_printf(&found->trouble, "%s", error.text);
    snprintf(spare_stem, sizeof spare_stem, "stackrace-%s", stem);
    if (out != NULL && save_in(sr_path_of_temporaries(), spare_stem, found, subject, &error))
        return;
    sr_text_clear(&found->path);
    write_case(found, subject, NULL);
}

static void add_trouble(struct sr_found *found, const char *trouble) {
    sr_text_printf(&found->trouble, "%s%s", found->trouble.length > 0 ? "; " : "", trouble);
}

bool sr_save_script(const struct sr_subject *subject, const struct sr_identity *identity,
                    const char *path, struct sr_text *saved, struct sr_error *error) {
    const struct sr_setup *setup = subject->setup;
    const char *stem = identity != NULL ? sr_verdict_names[identity->verdict] : "program";
    struct sr_text comment = {0}, script = {0};
    if (identity != NULL) {
        sr_text_append_printable(&comment, sr_slice_of(setup->adapter->name));
        sr_text_printf(&comment, ": %s: ", stem);
        sr_text_append_printable(&comment, sr_slice_of(identity->reason));
    }
    if (subject->timeline.corrupt)
        sr_text_printf(&comment, "\nThe case also overwrites memory, which this program does not.");
    sr_text_clear(saved);
    bool written = setup->maker->write_script(&subject->test_case, sr_subject_name(subject),
                                              sr_text_string(&comment), &script, error) &&
                   (path != NULL ? sr_file_write(path, sr_text_slice(&script), error)
                                 : sr_file_save_new(setup->out, stem, ".py", sr_text_slice(&script),
                                                    saved, error));
    if (!written)
        sr_text_clear(saved);
    else if (path != NULL)
        sr_text_printf(saved, "%s", path);
    sr_text_release(&comment);
    sr_text_release(&script);
    return written;
}

void sr_findings_list_accepted(struct sr_findings *findings, const struct sr_acceptance *entry) {
    for (size_t i = 0; i < findings->accepted.count; i++)
        if (findings->accepted.items[i] == entry)
            return;
    *SR_PUSH(findings->accepted) = entry;
}

bool sr_findings_accept(struct sr_findings *findings, const struct sr_subject *subject,
                        const struct sr_hit *hit) {
    struct sr_accepted *accepted = subject->setup->accepted;
    struct sr_case rescheduled = {0};
    if (hit->schedule != NULL && accepted != NULL)
        sr_case_with_schedule(&rescheduled, &subject->test_case, &subject->timeline, hit->schedule);
    const struct sr_acceptance *entry = sr_accepted_find(
        accepted, &hit->identity, sr_layout_series(&subject->timeline.layout), subject->path.bytes,
        hit->schedule != NULL ? &rescheduled : &subject->test_case);
    sr_case_release(&rescheduled);
    if (entry != NULL)
        sr_findings_list_accepted(findings, entry);
    return entry != NULL;
}

/* The subject's own schedule gives the hit. */
static bool shrink_and_save(struct sr_found *found, struct sr_subject *subject,
                            const struct sr_hit *hit, struct sr_error *error) {
    const char *verdict = sr_verdict_names[hit->identity.verdict];
    char stem[48]; /* with the pid, so that the file removed below is no other run's */
    snprintf(stem, sizeof stem, "%s-unshrunk-%d", verdict, getpid());
    describe_hit(found, subject, hit);
    save(found, subject, stem);
    char *unshrunk = sr_strdup(sr_text_string(&found->path));
    bool had_room = found->trouble.length == 0;
    struct sr_shrinking shrinking;
    bool shrunk = sr_shrink(subject, hit, &shrinking, error);
    found->shrink_runs = shrinking.runs;
    describe_hit(found, subject, &shrinking.hit);
    const char *out = subject->setup->out;
    struct sr_subject cut = {0};
    bool is_cut = shrunk && shrinking.recurred && out != NULL && !sr_interrupted() &&
                  sr_cut_recording(subject, &shrinking.hit, out, &cut);
    save(found, is_cut ? &cut : subject, verdict);
    sr_subject_release(&cut);
    /* CI keeps only setup->out, so a case there must not give way to one elsewhere. */
    bool replaces = !had_room || found->trouble.length == 0;
    struct sr_error cause;
    if (subject->test_case.real && out != NULL &&
        !sr_save_script(subject, &hit->identity, NULL, &found->script, &cause))
        add_trouble(found, cause.text);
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

bool sr_findings_add(struct sr_findings *findings, const struct sr_subject *subject,
                     const struct sr_hit *hit, struct sr_error *error) {
    if (sr_findings_accept(findings, subject, hit))
        return true;
    bool lacking = sr_findings_lack(findings, hit);
    struct sr_found *found = sr_findings_find(findings, &hit->identity);
    if (found == NULL)
        found = sr_findings_note(findings, subject, hit, "");
    else
        found->hits++;
    if (!lacking)
        return true;
    struct sr_subject own = {0};
    sr_subject_borrow(&own, subject);
    if (hit->schedule != NULL)
        sr_subject_set_schedule(&own, hit->schedule);
    bool shrunk = shrink_and_save(found, &own, hit, error);
    sr_subject_release(&own);
    return shrunk;
}

void sr_findings_forget(struct sr_findings *findings) {
    for (size_t i = 0; i < findings->found.count; i++) {
        sr_text_release(&findings->found.items[i].path);
        sr_text_release(&findings->found.items[i].text);
        sr_text_release(&findings->found.items[i].trouble);
        sr_text_release(&findings->found.items[i].remark);
        sr_text_release(&findings->found.items[i].script);
        sr_text_release(&findings->found.items[i].cause);
    }
    SR_RELEASE(findings->found);
}

void sr_findings_release(struct sr_findings *findings) {
    sr_findings_forget(findings);
    SR_RELEASE(findings->accepted);
}
