#include "search/findings/found.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "run/isolate/stop.h"
#include "search/shrink/cut.h"

void sr_found_describe(struct sr_found *found, const struct sr_subject *subject,
                       const struct sr_hit *hit) {
    found->needs = hit->needs;
    found->recorded = subject->timeline.recording != NULL;
    found->place = sr_program_place_at(&subject->timeline, hit->strand, hit->window);
    found->steps = subject->test_case.steps.count;
    found->python = sr_layout_series(&subject->timeline.layout);
    found->confirmed = subject->test_case.real ? SR_CONFIRMED : SR_NOT_TRIED;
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
    found->is_saved = out != NULL && save_in(out, stem, found, subject, &error);
    if (found->is_saved)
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

bool sr_found_save_script(struct sr_found *found, const struct sr_subject *subject,
                          struct sr_error *error) {
    if (!found->is_saved)
        return sr_save_script(subject, &found->identity, NULL, &found->script, error);
    struct sr_text path = {0};
    sr_text_printf(&path, "%.*s.py", (int)(found->path.length - strlen(".case")),
                   found->path.bytes);
    sr_text_clear(&found->script);
    bool exists = access(path.bytes, F_OK) == 0; /* from the same case, and perhaps edited since */
    if (exists)
        sr_text_printf(&found->script, "%s", path.bytes);
    bool saved =
        exists || sr_save_script(subject, &found->identity, path.bytes, &found->script, error);
    sr_text_release(&path);
    return saved;
}

void sr_found_save_unshrunk(struct sr_found *found, const struct sr_subject *subject) {
    char stem[48]; /* with the pid, so that the file removed later is no other run's */
    snprintf(stem, sizeof stem, "%s-unshrunk-%d", sr_verdict_names[found->identity.verdict],
             getpid());
    save(found, subject, stem);
}

void sr_found_save(struct sr_found *found, struct sr_subject *subject,
                   const struct sr_shrinking *shrinking) {
    char *unshrunk = sr_strdup(sr_text_string(&found->path));
    bool had_room = found->trouble.length == 0;
    const char *out = subject->setup->out;
    struct sr_subject cut = {0};
    sr_found_describe(found, subject, &shrinking->hit);
    bool is_cut = shrinking->recurred && out != NULL && !sr_interrupted() &&
                  sr_cut_recording(subject, &shrinking->hit, out, &cut);
    save(found, is_cut ? &cut : subject, sr_verdict_names[found->identity.verdict]);
    sr_subject_release(&cut);
    /* CI keeps only setup->out, so a case there must not give way to one elsewhere. */
    bool replaces = !had_room || found->trouble.length == 0;
    struct sr_error cause;
    if (subject->test_case.real && out != NULL && !sr_found_save_script(found, subject, &cause))
        add_trouble(found, cause.text);
    if (!shrinking->recurred)
        add_trouble(found, "it did not recur in a fresh process: the unwinder may use "
                           "uninitialised memory, or keep state between cases");
    if (shrinking->changed_kind)
        add_trouble(found, "the access strays far, so a replay may name another kind of crash");
    if (found->path.length == 0)
        sr_text_printf(&found->path, "%s", unshrunk);
    else if (replaces && unshrunk[0] != '\0')
        unlink(unshrunk);
    free(unshrunk);
}

void sr_found_release(struct sr_found *found) {
    struct sr_text *texts[] = {&found->path,   &found->text,   &found->trouble,
                               &found->remark, &found->script, &found->cause};
    for (size_t i = 0; i < SR_COUNT_OF(texts); i++)
        sr_text_release(texts[i]);
    for (size_t i = 0; i < found->others.count; i++)
        sr_text_release(&found->others.items[i].path);
    SR_RELEASE(found->others);
}
