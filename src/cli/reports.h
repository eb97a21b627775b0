/* The stories of a command's findings, and the files that hold them: a page, and SARIF. */
#ifndef SR_CLI_REPORTS_H
#define SR_CLI_REPORTS_H

#include "cli/command.h"
#include "cli/explain.h"

/* Put these rows in the option table of a command that calls sr_reports_save. */
extern const char *sr_html_path, *sr_sarif_path;
#define SR_REPORT_OPTIONS                                                                          \
    {"html", "OUT", NULL, "Write the findings as one self-contained page.",                        \
     .text = &sr_html_path},                                                                       \
    {                                                                                              \
        "sarif", "OUT", NULL, "Write them as SARIF, for annotations on a pull request.",           \
            .text = &sr_sarif_path                                                                 \
    }

/* All zeros is empty. */
struct sr_reports {
    SR_ARRAY(struct sr_story) stories;
    struct sr_text remarks;  /* for the page: printable lines to stand above the stories */
    SR_ARRAY(size_t) listed; /* the findings that the files hold, by their index */
};

/* Refuses files that would overwrite one of the command's operands, or each other. */
bool sr_reports_check(const struct sr_invocation *invocation, struct sr_error *error);

/* Lists a finding, and notes its cause and its site there. It keeps the story too, unless one
 * with the same reason and site is kept. A profiler's story takes seconds, and is told only for a
 * page. */
void sr_reports_add(struct sr_reports *reports, struct sr_findings *findings, size_t index,
                    const struct sr_setup *setup);
void sr_reports_add_all(struct sr_reports *reports, struct sr_findings *findings,
                        const struct sr_setup *setup);

/* Writes the files that the user asked for, and releases *reports. Call it even after a failure,
 * which `trouble` then gives, or CI would show an earlier run's. Returns the command's exit code,
 * which is `code` unless that was clean and a file could not be written. */
enum sr_exit sr_reports_save(struct sr_reports *reports, const struct sr_findings *findings,
                             const struct sr_setup *setup, const char *trouble, enum sr_exit code);

/* Tells the story of a saved finding, as sr_explain_found does. */
bool sr_explain_saved(struct sr_found *found, const struct sr_setup *setup, struct sr_story *story);

#endif
