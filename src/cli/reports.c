#include "cli/reports.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "cli/output.h"
#include "cli/sarif.h"
#include "cli/summary.h"
#include "report/html.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"

const char *sr_html_path, *sr_sarif_path;

bool sr_reports_check(const struct sr_invocation *invocation, struct sr_error *error) {
    const char *const flags[] = {"html", "sarif"}, *const paths[] = {sr_html_path, sr_sarif_path};
    for (size_t i = 0; i < SR_COUNT_OF(paths); i++)
        for (int j = 0; paths[i] != NULL && j < invocation->operand_count; j++)
            if (sr_file_is_same(paths[i], invocation->operands[j]))
                return sr_fail(error, "--%s would overwrite %s: name another file", flags[i],
                               paths[i]);
    return sr_html_path == NULL || sr_sarif_path == NULL ||
           strcmp(sr_html_path, sr_sarif_path) != 0 ||
           sr_fail(error, "--html and --sarif both name %s: name another file", sr_html_path);
}

static void add_case(struct sr_story *story, const struct sr_subject *subject) {
    struct sr_text text = {0};
    struct sr_error ignored; /* some cases have no program, and the page then shows none */
    sr_subject_write(subject, NULL, NULL, &text);
    sr_story_copy_lines(&story->case_text, sr_text_slice(&text));
    sr_text_clear(&text);
    if (!subject->fixed && !subject->timeline.corrupt &&
        subject->setup->maker->write_script(&subject->test_case, sr_subject_name(subject), "",
                                            &text, &ignored))
        sr_story_copy_lines(&story->program, sr_text_slice(&text));
    sr_text_release(&text);
}

bool sr_explain_saved(struct sr_found *found, const struct sr_setup *setup,
                      struct sr_story *story) {
    struct sr_subject subject = {.setup = setup};
    struct sr_error ignored; /* the finding's `trouble` says why it is not on disk */
    bool told = !sr_interrupted() &&
                sr_subject_load(&subject, sr_text_string(&found->path), &ignored) &&
                sr_explain_found(&subject, found, story);
    if (told && sr_html_path != NULL)
        add_case(story, &subject);
    sr_subject_release(&subject);
    return told;
}

static struct sr_story *find_like(struct sr_reports *reports, const struct sr_story *story) {
    for (size_t i = 0; i < reports->stories.count; i++) {
        struct sr_story *other = &reports->stories.items[i];
        if (other->verdict == story->verdict &&
            sr_slice_equal(sr_text_slice(&other->reason), sr_text_slice(&story->reason)) &&
            sr_slice_equal(sr_text_slice(&other->site_lines), sr_text_slice(&story->site_lines)))
            return other;
    }
    return NULL;
}

void sr_reports_add(struct sr_reports *reports, struct sr_findings *findings, size_t index,
                    const struct sr_setup *setup) {
    struct sr_found *found = &findings->found.items[index];
    struct sr_story story;
    struct sr_text notes = {0};
    *SR_PUSH(reports->listed) = index;
    if (setup->is_profiler && sr_html_path == NULL)
        return;
    if (!sr_explain_saved(found, setup, &story)) {
        sr_text_printf(&notes, "With no story: %s: %s: %s", sr_text_string(&found->path),
                       sr_verdict_names[found->identity.verdict], found->identity.reason);
        sr_story_copy_lines(&reports->remarks, sr_text_slice(&notes));
        sr_text_release(&notes);
        return;
    }
    struct sr_story *kept = find_like(reports, &story);
    if (kept != NULL)
        sr_story_release(&story);
    else
        *(kept = SR_PUSH(reports->stories)) = story;
    sr_text_printf(&notes, "Seen %" PRIu64 " time%s: ", found->hits, sr_plural(found->hits));
    sr_summary_append_replay(&notes, found, setup);
    sr_text_printf(&notes, "\n%s", sr_text_string(&found->remark));
    sr_story_copy_lines(&kept->notes, sr_text_slice(&notes));
    sr_text_release(&notes);
}

void sr_reports_add_all(struct sr_reports *reports, struct sr_findings *findings,
                        const struct sr_setup *setup) {
    for (size_t i = 0; i < findings->found.count; i++)
        sr_reports_add(reports, findings, i, setup);
}

static bool save_page(struct sr_reports *reports, const struct sr_findings *findings,
                      const char *trouble, struct sr_error *error) {
    struct sr_text page = {0};
    sr_text_printf(&page, "%zu finding%s in %" PRIu64 " execution%s.\n", reports->listed.count,
                   sr_plural(reports->listed.count), findings->executions,
                   sr_plural(findings->executions));
    if (trouble != NULL || sr_interrupted())
        sr_text_printf(&page, "The run was not finished: %s\n",
                       trouble != NULL ? trouble : "it was interrupted.");
    sr_story_copy_lines(&reports->remarks, sr_text_slice(&page));
    sr_text_clear(&page);
    sr_stories_write_html(reports->stories.items, reports->stories.count, &reports->remarks, &page);
    bool written = sr_file_write(sr_html_path, sr_text_slice(&page), error);
    if (written)
        sr_print_note("wrote %s", sr_html_path);
    sr_text_release(&page);
    return written;
}

enum sr_exit sr_reports_save(struct sr_reports *reports, const struct sr_findings *findings,
                             const struct sr_setup *setup, const char *trouble, enum sr_exit code) {
    struct sr_error error;
    enum sr_exit failure = SR_EXIT_CLEAN;
    if (sr_html_path != NULL && !save_page(reports, findings, trouble, &error))
        failure = sr_print_error(&error);
    if (sr_sarif_path != NULL && !sr_sarif_save(sr_sarif_path, findings, reports->listed.items,
                                                reports->listed.count, setup, trouble, &error))
        failure = sr_print_error(&error);
    for (size_t i = 0; i < reports->stories.count; i++)
        sr_story_release(&reports->stories.items[i]);
    SR_RELEASE(reports->stories);
    SR_RELEASE(reports->listed);
    sr_text_release(&reports->remarks);
    return code != SR_EXIT_CLEAN ? code : failure;
}
