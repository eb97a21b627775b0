#include "cli/regress_output.h"

#include "cli/against.h"
#include "cli/output.h"
#include "cli/summary.h"

enum { SHOWN_CASES = 3 };

struct totals {
    struct sr_check_counts counts;
    size_t ends[SR_CHECK_FAILED + 1];
    size_t standings[SR_FINDING_STATUS_COUNT];
    size_t drifted;
};

double sr_share_declined(const struct sr_check_counts *counts) {
    return counts->judged == 0 ? 0 : 100.0 * (double)counts->declined / (double)counts->judged;
}

static double reads_per_sample(const struct sr_check_counts *counts) {
    return counts->samples == 0 ? 0 : (double)counts->reads / (double)counts->samples;
}

static bool has_drifted(const struct sr_check *check) {
    return check->missed_cues > 0 || check->passes_recording || check->cues_moved;
}

static struct totals add_up(const struct sr_regression *regression) {
    struct totals totals = {0};
    for (size_t i = 0; i < regression->checks.count; i++) {
        const struct sr_check *check = &regression->checks.items[i];
        sr_check_counts_add(&totals.counts, &check->counts);
        totals.ends[check->end]++;
        totals.drifted += has_drifted(check);
        for (size_t j = 0; j < check->findings.count; j++)
            totals.standings[check->findings.items[j].status]++;
    }
    return totals;
}

static void print_finding(const struct sr_check *check, const struct sr_check_finding *finding,
                          const struct sr_regression *regression, const struct sr_setup *setup) {
    bool elsewhere = !finding->stored && finding->status != SR_FIXED;
    sr_print_line("%-9s %s%s: %s: %s", sr_finding_status_names[finding->status], check->file->name,
                  elsewhere ? " (a nearby schedule)" : "",
                  sr_verdict_names[finding->identity.verdict], finding->identity.reason);
    if (finding->status != SR_NEW)
        return;
    const struct sr_found *found = &regression->findings.found.items[finding->found];
    struct sr_text line = {0};
    if (found->recorded)
        sr_program_place_describe(&found->place, &line);
    sr_print_line("%10s%s%s%s", "", sr_class_names[found->needs], found->recorded ? ", " : "",
                  sr_text_string(&line));
    sr_text_clear(&line);
    sr_summary_print_replay(found, setup, 10);
    sr_accepted_suggest(&line, &finding->identity, finding->needs, found->python,
                        check->file->path);
    sr_print_line("%10sTo accept it: %s WHY", "", line.bytes);
    sr_text_release(&line);
}

/* Returns how many cases have had it now. */
static size_t count_repeat(struct sr_repeats *repeats, const struct sr_check_finding *finding) {
    for (size_t i = 0; i < repeats->list.count; i++) {
        struct sr_repeat *repeat = &repeats->list.items[i];
        if (repeat->status == finding->status &&
            sr_identity_equal(&repeat->identity, &finding->identity))
            return ++repeat->cases;
    }
    *SR_PUSH(repeats->list) = (struct sr_repeat){finding->identity, finding->status, 1};
    return 1;
}

void sr_print_check(const struct sr_check *check, const struct sr_regression *regression,
                    const struct sr_setup *setup, struct sr_repeats *repeats) {
    if (check->missed_cues > 0)
        sr_print_line("%-9s %s: the unwinder never makes the read for %u cue%s", "drifted",
                      check->file->name, check->missed_cues, sr_plural(check->missed_cues));
    else if (check->passes_recording)
        sr_print_line("%-9s %s: a step names a store past the recording's end", "drifted",
                      check->file->name);
    else if (check->cues_moved)
        sr_print_line("%-9s %s: its cues meet other reads than in the baseline", "drifted",
                      check->file->name);
    for (size_t i = 0; i < check->findings.count; i++)
        if (count_repeat(repeats, &check->findings.items[i]) <= SHOWN_CASES)
            print_finding(check, &check->findings.items[i], regression, setup);
}

void sr_print_repeats(const struct sr_repeats *repeats) {
    for (size_t i = 0; i < repeats->list.count; i++) {
        const struct sr_repeat *repeat = &repeats->list.items[i];
        if (repeat->cases > SHOWN_CASES)
            sr_print_line("%-9s %zu more case%s: %s: %s", sr_finding_status_names[repeat->status],
                          repeat->cases - SHOWN_CASES, sr_plural(repeat->cases - SHOWN_CASES),
                          sr_verdict_names[repeat->identity.verdict], repeat->identity.reason);
    }
}

static void print_comparison(const struct sr_baseline *baseline) {
    const char *name;
    json_t *entry;
    json_object_foreach(baseline->uncompared, name, entry)
        sr_print_line("%-9s %s: in the baseline, and not run", "missing", name);
    sr_print_line("Against the baseline, on %zu case%s: reads per sample %.1f -> %.1f, "
                  "declined %.2f%% -> %.2f%%",
                  baseline->compared, sr_plural(baseline->compared),
                  reads_per_sample(&baseline->before), reads_per_sample(&baseline->after),
                  sr_share_declined(&baseline->before), sr_share_declined(&baseline->after));
}

void sr_print_regression(const struct sr_regression *regression, const struct sr_baseline *baseline,
                         const struct sr_setup *setup) {
    struct totals totals = add_up(regression);
    for (size_t i = 0; setup->accepted != NULL && i < setup->accepted->entries.count; i++)
        if (!setup->accepted->entries.items[i].used)
            sr_print_line("%-9s %s:%u: accepts a finding that did not occur", "unused",
                          sr_accept_path, setup->accepted->entries.items[i].line);
    sr_summary_print_counts(&regression->findings);
    if (baseline != NULL)
        print_comparison(baseline);
    else
        sr_print_line("%.1f reads per sample, %.2f%% declined", reads_per_sample(&totals.counts),
                      sr_share_declined(&totals.counts));
    sr_print_line("Cases: %zu run, %zu drifted, %zu for other builds, %zu in error",
                  totals.ends[SR_CHECK_RAN], totals.drifted, totals.ends[SR_CHECK_SKIPPED],
                  totals.ends[SR_CHECK_FAILED]);
    sr_print_line(
        "Findings: %zu new, %zu unchanged, %zu fixed, %zu accepted", totals.standings[SR_NEW],
        totals.standings[SR_UNCHANGED] + sr_against_count_unchanged(),
        totals.standings[SR_FIXED] + sr_against_count_fixed(), totals.standings[SR_ACCEPTED]);
}

static json_t *describe_rates(const struct sr_check_counts *counts) {
    return json_pack("{sf sf}", "reads_per_sample", reads_per_sample(counts), "declined_share",
                     sr_share_declined(counts) / 100);
}

static void append_to(json_t *summary, const char *key, json_t *value) {
    json_array_append_new(json_object_get(summary, key), value);
}

static void add_check(json_t *summary, const struct sr_check *check) {
    const char *name = check->file->name;
    if (has_drifted(check))
        append_to(summary, "drifted", sr_json_string(name));
    if (check->end != SR_CHECK_RAN)
        append_to(summary, check->end == SR_CHECK_SKIPPED ? "skipped" : "errors",
                  sr_file_error_json(name, &check->error));
    for (size_t i = 0; i < check->findings.count; i++) {
        const struct sr_check_finding *finding = &check->findings.items[i];
        if (finding->status == SR_FIXED)
            append_to(summary, "fixed",
                      json_pack("{so ss so}", "name", sr_json_string(name), "verdict",
                                sr_verdict_names[finding->identity.verdict], "reason",
                                sr_json_string(finding->identity.reason)));
        else if (finding->status != SR_ACCEPTED)
            json_object_update_new(
                json_array_get(json_object_get(summary, "findings"), finding->found),
                json_pack("{so ss sb}", "name", sr_json_string(name), "status",
                          sr_finding_status_names[finding->status], "stored", finding->stored));
    }
}

json_t *sr_regression_json(const struct sr_regression *regression,
                           const struct sr_baseline *baseline, const struct sr_setup *setup) {
    struct totals totals = add_up(regression);
    json_t *summary = sr_summary_json(&regression->findings, setup);
    json_object_update_new(summary,
                           json_pack("{s[] s[] s[] s[]}", "fixed", "drifted", "skipped", "errors"));
    for (size_t i = 0; i < regression->checks.count; i++)
        add_check(summary, &regression->checks.items[i]);
    json_object_update_new(summary, describe_rates(&totals.counts));
    if (baseline != NULL) {
        json_t *missing = json_array();
        json_t *entry;
        const char *name;
        json_object_foreach(baseline->uncompared, name, entry)
            json_array_append_new(missing, json_string(name));
        json_object_set_new(summary, "baseline",
                            json_pack("{sI so so so}", "compared", (json_int_t)baseline->compared,
                                      "missing", missing, "before",
                                      describe_rates(&baseline->before), "after",
                                      describe_rates(&baseline->after)));
    }
    json_object_update_new(summary, sr_baseline_describe(regression));
    return summary;
}
