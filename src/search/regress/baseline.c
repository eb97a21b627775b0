#include "search/regress/baseline.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

#define FORMAT "stackrace baseline"
enum { VERSION = 1 };

/* So that the sums over a baseline cannot wrap. */
#define COUNT_LIMIT (INT64_C(1) << 40)

struct digest_text {
    char text[17];
};

static struct digest_text spell_digest(const struct sr_check *check) {
    struct digest_text digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64, check->cue_digest);
    return digest;
}

static json_t *describe_check(const struct sr_check *check) {
    const struct sr_check_counts *counts = &check->counts;
    json_t *findings = json_array();
    for (size_t i = 0; i < check->findings.count; i++) {
        const struct sr_check_finding *finding = &check->findings.items[i];
        if (finding->status != SR_FIXED)
            json_array_append_new(findings,
                                  json_pack("{ss so ss}", "verdict",
                                            sr_verdict_names[finding->identity.verdict], "reason",
                                            sr_json_string(finding->identity.reason), "class",
                                            sr_class_names[finding->needs]));
    }
    return json_pack("{so sI sI sI sI ss so}", "name", sr_json_string(check->file->name), "samples",
                     (json_int_t)counts->samples, "reads", (json_int_t)counts->reads, "judged",
                     (json_int_t)counts->judged, "declined", (json_int_t)counts->declined, "cues",
                     spell_digest(check).text, "findings", findings);
}

json_t *sr_baseline_describe(const struct sr_regression *regression) {
    json_t *cases = json_array();
    for (size_t i = 0; i < regression->checks.count; i++)
        if (regression->checks.items[i].end == SR_CHECK_RAN)
            json_array_append_new(cases, describe_check(&regression->checks.items[i]));
    return json_pack("{ss si so}", "format", FORMAT, "version", VERSION, "cases", cases);
}

static bool read_count(const json_t *entry, const char *key, uint64_t *count) {
    const json_t *value = json_object_get(entry, key);
    *count = (uint64_t)json_integer_value(value);
    return json_is_integer(value) && *count < COUNT_LIMIT;
}

static bool read_counts(const json_t *entry, struct sr_check_counts *counts) {
    return read_count(entry, "samples", &counts->samples) &&
           read_count(entry, "reads", &counts->reads) &&
           read_count(entry, "judged", &counts->judged) &&
           read_count(entry, "declined", &counts->declined);
}

static const char *read_string(const json_t *entry, const char *key) {
    return json_string_value(json_object_get(entry, key));
}

static bool read_identity(const json_t *finding, struct sr_identity *identity) {
    const char *verdict = read_string(finding, "verdict");
    const char *reason = read_string(finding, "reason");
    for (size_t i = 0; verdict != NULL && reason != NULL && i < SR_VERDICT_COUNT; i++) {
        *identity = sr_identity_of((enum sr_verdict)i, reason);
        if (strcmp(verdict, sr_verdict_names[i]) == 0)
            return true;
    }
    return false;
}

/* One with no class stands for any. */
static enum sr_finding_class read_class(const json_t *finding) {
    const char *name = read_string(finding, "class");
    for (enum sr_finding_class i = 0; name != NULL && i < SR_CLASS_COUNT; i++)
        if (strcmp(name, sr_class_names[i]) == 0)
            return i;
    return SR_REACHABLE;
}

/* Null if there is none. */
static const char *find_fault(const struct sr_baseline *baseline, const json_t *entry) {
    const json_t *findings = json_object_get(entry, "findings");
    struct sr_check_counts counts;
    struct sr_identity identity;
    if (read_string(entry, "name") == NULL || read_string(entry, "cues") == NULL)
        return "needs the strings 'name' and 'cues'";
    if (json_object_get(baseline->uncompared, read_string(entry, "name")) != NULL)
        return "repeats a name";
    if (!read_counts(entry, &counts))
        return "needs the counts 'samples', 'reads', 'judged' and 'declined'";
    if (!json_is_array(findings))
        return "needs the list 'findings'";
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (!read_identity(json_array_get(findings, i), &identity))
            return "has a finding without a known 'verdict' and a 'reason'";
    return NULL;
}

static bool read_cases(const json_t *root, const char *source, struct sr_baseline *baseline,
                       struct sr_error *error) {
    const char *format = read_string(root, "format");
    const json_t *cases = json_object_get(root, "cases");
    if (format == NULL || strcmp(format, FORMAT) != 0 || !json_is_array(cases))
        return sr_fail(error, "%s: not a baseline: 'stackrace regress --save-baseline' writes one",
                       source);
    if (json_integer_value(json_object_get(root, "version")) != VERSION)
        return sr_fail(error, "%s: this release reads baseline version %d only", source, VERSION);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *entry = json_array_get(cases, i);
        const char *fault = find_fault(baseline, entry);
        if (fault != NULL)
            return sr_fail(error, "%s: entry %zu of 'cases' %s", source, i + 1, fault);
        json_object_set(baseline->uncompared, read_string(entry, "name"), entry);
    }
    return true;
}

bool sr_baseline_parse(struct sr_slice text, const char *source, struct sr_baseline *baseline,
                       struct sr_error *error) {
    json_t *root = sr_json_parse(text, source, error);
    baseline->uncompared = json_object();
    bool parsed = root != NULL && read_cases(root, source, baseline, error);
    json_decref(root);
    return parsed;
}

bool sr_baseline_load(const char *path, struct sr_baseline *baseline, struct sr_error *error) {
    struct sr_text text = {0};
    bool loaded = sr_file_read_text(path, SR_BASELINE_FILE_LIMIT, &text, error) &&
                  sr_baseline_parse(sr_text_slice(&text), path, baseline, error);
    sr_text_release(&text);
    return loaded;
}

/* Returns whether the check has it. It stays new if it now needs less than it did. */
static bool mark_unchanged(struct sr_check *check, const struct sr_identity *old,
                           enum sr_finding_class needed) {
    for (size_t i = 0; i < check->findings.count; i++) {
        struct sr_check_finding *finding = &check->findings.items[i];
        if (!sr_identity_is_stored_as(&finding->identity, old))
            continue;
        if (finding->status == SR_NEW && finding->needs >= needed)
            finding->status = SR_UNCHANGED;
        return true;
    }
    return false;
}

void sr_baseline_compare(struct sr_baseline *baseline, struct sr_check *check) {
    json_t *name = sr_json_string(check->file->name);
    const json_t *entry = json_object_get(baseline->uncompared, json_string_value(name));
    const json_t *findings = json_object_get(entry, "findings");
    struct sr_check_counts counts;
    struct sr_identity old;
    bool whole = check->end == SR_CHECK_RAN && !check->interrupted;
    for (size_t i = 0; read_identity(json_array_get(findings, i), &old); i++)
        if (!mark_unchanged(check, &old, read_class(json_array_get(findings, i))) && whole)
            *SR_PUSH(check->findings) =
                (struct sr_check_finding){.identity = old, .status = SR_FIXED};
    if (whole && read_counts(entry, &counts)) {
        sr_check_counts_add(&baseline->before, &counts);
        sr_check_counts_add(&baseline->after, &check->counts);
        baseline->compared++;
        check->cues_moved = strcmp(read_string(entry, "cues"), spell_digest(check).text) != 0;
        json_object_del(baseline->uncompared, json_string_value(name));
    }
    json_decref(name);
}

void sr_baseline_release(struct sr_baseline *baseline) {
    json_decref(baseline->uncompared);
    *baseline = (struct sr_baseline){0};
}
