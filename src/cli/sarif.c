#include "cli/sarif.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "cli/summary.h"
#include "run/isolate/stop.h"

static json_t *describe_uri(const char *path) {
    struct sr_text uri = {0};
    char *real = realpath(path, NULL);
    path = real != NULL ? real : path;
    sr_text_printf(&uri, "%s", path[0] == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at != '\0'; at++)
        sr_text_printf(&uri, isalnum(*at) || strchr("/-._~", *at) != NULL ? "%c" : "%%%02X", *at);
    json_t *value = json_string(uri.bytes);
    sr_text_release(&uri);
    free(real);
    return value;
}

/* A result must lie somewhere, so one with no site lies in its case. */
static json_t *describe_location(const struct sr_found *found) {
    const struct sr_crash_frame *site = &found->site;
    struct sr_text path = {0};
    if (site->line != 0)
        sr_text_printf(&path, "%s%s", site->folder, site->file);
    else
        sr_text_printf(&path, "%s", sr_text_string(&found->path));
    json_t *location = json_pack("{s{s{so} s{sI}}}", "physicalLocation", "artifactLocation", "uri",
                                 describe_uri(path.bytes), "region", "startLine",
                                 (json_int_t)SR_MAX(site->line, 1U));
    if (site->line != 0)
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{so ss}]", "fullyQualifiedName",
                                      sr_json_string(site->function), "kind", "function"));
    sr_text_release(&path);
    return location;
}

/* Square brackets would make links of a target's names. */
static json_t *describe_message(const char *untrusted) {
    struct sr_text text = {0};
    for (const char *at = untrusted; *at != '\0'; at++)
        sr_text_printf(&text, strchr("[]\\", *at) != NULL ? "\\%c" : "%c", *at);
    json_t *message = json_pack("{so}", "text", sr_json_slice(sr_text_slice(&text)));
    sr_text_release(&text);
    return message;
}

static json_t *describe_result(const struct sr_found *found, const struct sr_setup *setup) {
    const char *verdict = sr_verdict_names[found->identity.verdict];
    struct sr_text text = {0};
    sr_text_printf(&text, "%s: %s (%s, Python %s).\n", verdict, found->identity.reason,
                   sr_class_names[found->needs], found->python.text);
    if (found->cause.length > 0)
        sr_text_printf(&text, "%s: %s\n", found->proven ? "Cause" : "Seen", found->cause.bytes);
    sr_summary_append_replay(&text, found, setup);
    json_t *result = json_pack("{ss ss so s[o]}", "ruleId", verdict, "level", "error", "message",
                               describe_message(text.bytes), "locations", describe_location(found));
    sr_text_release(&text);
    return result;
}

static bool repeats_result(const struct sr_findings *findings, const size_t *indexes, size_t last) {
    const struct sr_found *found = &findings->found.items[indexes[last]];
    for (size_t i = 0; i < last; i++) {
        const struct sr_found *other = &findings->found.items[indexes[i]];
        if (sr_identity_equal(&found->identity, &other->identity) &&
            found->site.line == other->site.line && strcmp(found->site.file, other->site.file) == 0)
            return true;
    }
    return false;
}

bool sr_sarif_save(const char *path, const struct sr_findings *findings, const size_t *indexes,
                   size_t count, const struct sr_setup *setup, const char *trouble,
                   struct sr_error *error) {
    json_t *results = json_array(), *rules = json_array(), *notices = json_array();
    for (size_t i = 0; i < count; i++)
        if (!repeats_result(findings, indexes, i))
            json_array_append_new(results,
                                  describe_result(&findings->found.items[indexes[i]], setup));
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        if (i != SR_EXACT && (i != SR_DECLINED || setup->wanted_error != NULL))
            json_array_append_new(rules, json_pack("{ss}", "id", sr_verdict_names[i]));
    if (trouble != NULL)
        json_array_append_new(
            notices, json_pack("{ss so}", "level", "error", "message", describe_message(trouble)));
    json_t *log = json_pack("{ss s[{s{s{ss so}} s[{sb so}] so}]}", "version", "2.1.0", "runs",
                            "tool", "driver", "name", "stackrace", "rules", rules, "invocations",
                            "executionSuccessful", trouble == NULL && !sr_interrupted(),
                            "toolExecutionNotifications", notices, "results", results);
    struct sr_text text = {0};
    sr_json_append(&text, log);
    json_decref(log);
    bool saved = sr_file_write(path, sr_text_slice(&text), error);
    sr_text_release(&text);
    return saved;
}
