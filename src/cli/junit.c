#include "cli/junit.h"

#include <string.h>

#include "base/file.h"
#include "cli/summary.h"

static void append_escaped(struct sr_text *xml, const char *untrusted) {
    struct sr_text printable = {0};
    sr_text_append_printable(&printable, sr_slice_of(untrusted));
    for (const char *at = sr_text_string(&printable); *at != '\0'; at++) {
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            sr_text_append_code_point(xml, 0xfffd); /* XML cannot hold U+FFFE or U+FFFF */
            at += 2;
        } else if (strchr("<>&\"'", *at) != NULL) {
            sr_text_printf(xml, "&#%d;", *at);
        } else {
            sr_text_append(xml, at, 1);
        }
    }
    sr_text_release(&printable);
}

/* `site` may be null. */
static void open_test(struct sr_text *xml, const char *name, const struct sr_crash_frame *site,
                      double seconds) {
    sr_text_printf(xml, "    <testcase classname=\"stackrace.regress\" name=\"");
    append_escaped(xml, name);
    if (site != NULL && site->line != 0) {
        sr_text_printf(xml, "\" file=\"");
        append_escaped(xml, site->folder);
        append_escaped(xml, site->file);
        sr_text_printf(xml, "\" line=\"%u", site->line);
    }
    sr_text_printf(xml, "\" time=\"%.3f\">\n", seconds);
}

static void append_remark(struct sr_text *xml, const char *element, const char *message) {
    sr_text_printf(xml, "      <%s message=\"", element);
    append_escaped(xml, message);
    sr_text_printf(xml, "\"/>\n");
}

/* A line for each finding, and its command if it has one. */
static void append_findings(struct sr_text *xml, const struct sr_check *check,
                            const struct sr_regression *regression, const struct sr_setup *setup) {
    struct sr_text line = {0};
    for (size_t i = 0; i < check->findings.count; i++) {
        const struct sr_check_finding *finding = &check->findings.items[i];
        sr_text_clear(&line);
        sr_text_printf(&line, "%s %s: %s", sr_finding_status_names[finding->status],
                       sr_verdict_names[finding->identity.verdict], finding->identity.reason);
        if (finding->status == SR_NEW || finding->status == SR_UNCHANGED) {
            const struct sr_found *found = &regression->findings.found.items[finding->found];
            sr_text_printf(&line, " (%s)", sr_class_names[found->needs]);
            if (found->site.line != 0) {
                sr_text_printf(&line, " in ");
                sr_crash_frame_describe(&found->site, &line);
            }
            sr_text_printf(&line, "; see ");
            sr_summary_append_replay(&line, found, setup);
        }
        append_escaped(xml, line.bytes);
        sr_text_printf(xml, "\n");
    }
    sr_text_release(&line);
}

static void append_check(struct sr_text *xml, const struct sr_check *check,
                         const struct sr_regression *regression, const struct sr_setup *setup) {
    const struct sr_check_finding *first_new = NULL;
    for (size_t i = check->findings.count; i-- > 0;)
        if (check->findings.items[i].status == SR_NEW)
            first_new = &check->findings.items[i];
    open_test(xml, check->file->name,
              first_new != NULL ? &regression->findings.found.items[first_new->found].site : NULL,
              check->seconds);
    if (first_new != NULL) {
        const char *verdict = sr_verdict_names[first_new->identity.verdict];
        sr_text_printf(xml, "      <failure type=\"%s\" message=\"%s: ", verdict, verdict);
        append_escaped(xml, first_new->identity.reason);
        sr_text_printf(xml, "\">");
        append_findings(xml, check, regression, setup);
        sr_text_printf(xml, "</failure>\n");
    } else if (check->end != SR_CHECK_RAN) {
        append_remark(xml, check->end == SR_CHECK_SKIPPED ? "skipped" : "error", check->error.text);
    } else if (check->findings.count > 0) {
        sr_text_printf(xml, "      <system-out>");
        append_findings(xml, check, regression, setup);
        sr_text_printf(xml, "</system-out>\n");
    }
    sr_text_printf(xml, "    </testcase>\n");
}

/* A test that is of no one case, if there is a message. */
static void append_run_test(struct sr_text *xml, const char *name, const char *element,
                            const char *message) {
    if (message == NULL)
        return;
    open_test(xml, name, NULL, 0);
    append_remark(xml, element, message);
    sr_text_printf(xml, "    </testcase>\n");
}

static void open_suite(struct sr_text *xml, const struct sr_regression *regression, bool declining,
                       bool troubled) {
    size_t failures = declining, errors = troubled, skipped = 0;
    for (size_t i = 0; i < regression->checks.count; i++) {
        const struct sr_check *check = &regression->checks.items[i];
        bool fails = sr_check_count(check, SR_NEW) > 0;
        failures += fails;
        errors += !fails && check->end == SR_CHECK_FAILED;
        skipped += check->end == SR_CHECK_SKIPPED;
    }
    sr_text_printf(xml,
                   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                   "  <testsuite name=\"stackrace regress\" tests=\"%zu\" failures=\"%zu\" "
                   "errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
                   regression->checks.count + declining + troubled, failures, errors, skipped,
                   regression->findings.seconds);
}

bool sr_junit_save(const char *path, const struct sr_regression *regression,
                   const struct sr_setup *setup, const char *declining, const char *trouble,
                   struct sr_error *error) {
    struct sr_text xml = {0};
    open_suite(&xml, regression, declining != NULL, trouble != NULL);
    for (size_t i = 0; i < regression->checks.count; i++)
        append_check(&xml, &regression->checks.items[i], regression, setup);
    append_run_test(&xml, "share declined", "failure", declining);
    append_run_test(&xml, "the whole run", "error", trouble);
    sr_text_printf(&xml, "  </testsuite>\n</testsuites>\n");
    bool saved = sr_file_write(path, sr_text_slice(&xml), error);
    sr_text_release(&xml);
    return saved;
}
