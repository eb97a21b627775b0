#include "cli/summary.h"

#include <inttypes.h>
#include <string.h>

#include "cli/output.h"
#include "cli/real_maker.h"
#include "run/isolate/stop.h"
#include "unwinders/profilers/profiler.h"

enum { GRACE_SECONDS = 10 }; /* a few times what stopping the workers and saving a finding take */

const char *sr_accept_path;
bool sr_judges_faults;
static const char *program = "stackrace";
static struct sr_error_tally *errors;

struct sr_setup sr_setup_of(const struct sr_invocation *invocation) {
    static struct sr_text command, wanted_error;
    struct sr_invocation bare = *invocation;
    bare.program = "stackrace";
    sr_text_clear(&command);
    sr_append_command(&command, &bare, "replay", NULL);
    program = invocation->program;
    sr_catch_interrupts(GRACE_SECONDS);
    if (invocation->error != NULL)
        sr_error_outline(&wanted_error, sr_slice_of(invocation->error));
    if (invocation->adapter == sr_profiler_selected())
        errors = sr_shared_new(sizeof *errors);
    return (struct sr_setup){
        .adapter = invocation->adapter,
        .python = invocation->layout,
        .sysroot = invocation->sysroot,
        .strict = invocation->strict,
        .judges_faults = sr_judges_faults,
        .out = invocation->out,
        .replay_options = command.bytes + strlen("stackrace replay"),
        .wanted_error = wanted_error.bytes,
        .errors = errors,
        .maker = sr_real_maker(invocation->adapter),
        .is_profiler = invocation->adapter == sr_profiler_selected(),
    };
}

bool sr_setup_accept(struct sr_setup *setup, struct sr_error *error) {
    static struct sr_accepted accepted;
    if (sr_accept_path == NULL)
        return true;
    setup->accepted = &accepted;
    return sr_accepted_load(sr_accept_path, &accepted, error);
}

void sr_summary_append_replay(struct sr_text *text, const struct sr_found *found,
                              const struct sr_setup *setup) {
    const char *path = found->path.length > 0 ? found->path.bytes : "FILE";
    sr_text_append_shell_word(text, program);
    sr_text_printf(text, " replay %s", path[0] == '-' ? "./" : "");
    sr_text_append_shell_word(text, path);
    sr_text_printf(text, "%s", setup->replay_options != NULL ? setup->replay_options : "");
}

json_t *sr_place_json(const struct sr_program_place *place) {
    if (place->function[0] == '\0')
        return json_pack("{sI sn sn sn}", "thread", (json_int_t)place->thread, "function", "file",
                         "line");
    return json_pack("{sI so so si}", "thread", (json_int_t)place->thread, "function",
                     sr_json_string(place->function), "file", sr_json_string(place->file), "line",
                     (int)place->line);
}

json_t *sr_path_json(const struct sr_text *path) {
    return path->length > 0 ? sr_json_string(path->bytes) : json_null();
}

void sr_summary_add_kinds(json_t *summary, uint32_t covered, uint32_t kinds) {
    json_object_update_new(summary, json_pack("{sI sI}", "kinds", (json_int_t)kinds,
                                              "kinds_covered", (json_int_t)covered));
}

void sr_summary_print_kinds(const char *verb, uint32_t covered, uint32_t kinds) {
    if (covered == kinds)
        sr_print_line("%s all %" PRIu32 " kind%s of instant.", verb, kinds, sr_plural(kinds));
    else
        sr_print_line("%s %" PRIu32 " of %" PRIu32 " kinds of instant.", verb, covered, kinds);
}

static json_t *describe_site(const struct sr_crash_frame *site) {
    struct sr_text path = {0};
    if (site->line == 0)
        return json_null();
    sr_text_printf(&path, "%s%s", site->folder, site->file);
    json_t *source = json_pack("{so sI so}", "file", sr_json_string(path.bytes), "line",
                               (json_int_t)site->line, "function", sr_json_string(site->function));
    sr_text_release(&path);
    return source;
}

static json_t *describe_symptoms(const struct sr_found *found) {
    json_t *list = json_array();
    for (size_t i = 0; i < found->others.count; i++) {
        const struct sr_symptom *other = &found->others.items[i];
        json_array_append_new(
            list, json_pack("{ss so sI so}", "verdict", sr_verdict_names[other->identity.verdict],
                            "reason", sr_json_string(other->identity.reason), "hits",
                            (json_int_t)other->hits, "case", sr_path_json(&other->path)));
    }
    return list;
}

static json_t *describe_finding(const struct sr_found *found, const struct sr_setup *setup) {
    struct sr_text replay = {0};
    sr_summary_append_replay(&replay, found, setup);
    json_t *entry =
        json_pack("{ss so so sb ss sI sI so}", "verdict", sr_verdict_names[found->identity.verdict],
                  "case", sr_path_json(&found->path), "reason",
                  sr_json_string(found->identity.reason), "reachable", found->needs == SR_REACHABLE,
                  "python", found->python.text, "steps", (json_int_t)found->steps, "hits",
                  (json_int_t)found->hits, "replay", sr_json_string(replay.bytes));
    json_object_set_new(entry, "class", json_string(sr_class_names[found->needs]));
    json_object_set_new(entry, "location", sr_place_json(&found->place));
    json_object_set_new(entry, "confirmed",
                        found->confirmed == SR_NOT_TRIED
                            ? json_null()
                            : json_boolean(found->confirmed == SR_CONFIRMED));
    json_object_set_new(entry, "script", sr_path_json(&found->script));
    json_object_set_new(entry, "source", describe_site(&found->site));
    json_object_set_new(entry, "cause", sr_json_string(sr_text_string(&found->cause)));
    json_object_set_new(entry, "cause_proven", json_boolean(found->proven));
    json_object_set_new(entry, "symptoms", describe_symptoms(found));
    if (found->remark.length > 0)
        json_object_set_new(entry, "confirmation", sr_json_string(found->remark.bytes));
    if (found->trouble.length > 0)
        json_object_set_new(entry, "trouble", sr_json_string(found->trouble.bytes));
    if (found->path.length == 0)
        json_object_set_new(entry, "text", sr_json_string(sr_text_string(&found->text)));
    sr_text_release(&replay);
    return entry;
}

static int compare_errors(const void *left, const void *right) {
    const struct sr_tallied_error *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->outline, b->outline);
}

/* Puts the commonest first, and returns how many there are. No search may be running. */
static size_t sort_errors(void) {
    size_t count = 0;
    while (errors != NULL && count < SR_TALLIED_ERRORS && errors->errors[count].count > 0)
        count++;
    if (count > 0)
        qsort(errors->errors, count, sizeof *errors->errors, compare_errors);
    return count;
}

static json_t *describe_errors(void) {
    json_t *list = json_array();
    for (size_t i = 0, count = sort_errors(); i < count; i++)
        json_array_append_new(list, json_pack("{so sI}", "message",
                                              sr_json_string(errors->errors[i].outline), "count",
                                              (json_int_t)errors->errors[i].count));
    return list;
}

static void print_errors(void) {
    size_t count = sort_errors();
    if (count > 0)
        sr_print_line(
            "The profiler's errors, with N for each number. --error TEXT saves a case of one.");
    for (size_t i = 0; i < count; i++)
        sr_print_line("%8" PRIu64 "  %s", (uint64_t)errors->errors[i].count,
                      errors->errors[i].outline);
}

json_t *sr_summary_json(const struct sr_findings *findings, const struct sr_setup *setup) {
    json_t *verdicts = json_object();
    json_t *list = json_array();
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        json_object_set_new(verdicts, sr_verdict_names[i],
                            json_integer((json_int_t)findings->verdicts[i]));
    for (size_t i = 0; i < findings->found.count; i++)
        json_array_append_new(list, describe_finding(&findings->found.items[i], setup));
    json_t *accepted = json_array();
    for (size_t i = 0; i < findings->accepted.count; i++) {
        const struct sr_acceptance *entry = findings->accepted.items[i];
        json_array_append_new(accepted,
                              json_pack("{ss so so}", "verdict",
                                        sr_verdict_names[entry->cause.identity.verdict], "reason",
                                        sr_json_string(entry->cause.identity.reason), "why",
                                        sr_json_string(entry->why)));
    }
    return json_pack("{sI sf so so so sb sI so}", "executions", (json_int_t)findings->executions,
                     "seconds", findings->seconds, "verdicts", verdicts, "findings", list,
                     "accepted", accepted, "interrupted", sr_interrupted(), "uncompared",
                     (json_int_t)findings->uncompared, "profiler_errors", describe_errors());
}

const char *sr_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

void sr_summary_print_replay(const struct sr_found *found, const struct sr_setup *setup,
                             int indent) {
    struct sr_text replay = {0};
    sr_crash_frame_describe(&found->site, &replay);
    if (found->site.line != 0)
        sr_print_line("%*sIn %s", indent, "", replay.bytes);
    if (found->proven)
        sr_print_line("%*sCause: %s", indent, "", found->cause.bytes);
    sr_text_clear(&replay);
    if (found->trouble.length > 0)
        sr_print_line("%*s%s", indent, "", found->trouble.bytes);
    if (found->path.length == 0) {
        sr_print_line("%*sNot saved. Put these lines in FILE:", indent, "");
        struct sr_lines lines = sr_lines_of(sr_text_slice(&found->text));
        for (struct sr_slice line; sr_lines_next(&lines, &line);)
            sr_print_line("%*s  %.*s", indent, "", (int)line.length, line.bytes);
    }
    sr_summary_append_replay(&replay, found, setup);
    sr_print_line("%*s%s", indent, "", replay.bytes);
    if (found->remark.length > 0)
        sr_print_line("%*s%s", indent, "", found->remark.bytes);
    if (found->script.length > 0)
        sr_print_line("%*sAs a Python program: %s", indent, "", found->script.bytes);
    sr_text_release(&replay);
}

void sr_summary_print_finding(const struct sr_found *found, const struct sr_setup *setup) {
    struct sr_text entry = {0};
    sr_print_line("%s: %s", sr_verdict_names[found->identity.verdict], found->identity.reason);
    sr_print_line("  %s, Python %s, %zu step%s, seen %" PRIu64 " time%s",
                  sr_class_names[found->needs], found->python.text, found->steps,
                  sr_plural(found->steps), found->hits, sr_plural(found->hits));
    sr_program_place_describe(&found->place, &entry);
    if (found->recorded)
        sr_print_line("  %s", entry.bytes);
    sr_text_clear(&entry);
    sr_summary_print_replay(found, setup, 2);
    for (size_t i = 0; i < found->others.count; i++) {
        const struct sr_symptom *other = &found->others.items[i];
        sr_print_line("  Also as %s: %s (%" PRIu64 " of those times, %s)",
                      sr_verdict_names[other->identity.verdict], other->identity.reason,
                      other->hits, other->path.length > 0 ? other->path.bytes : "not saved");
    }
    sr_accepted_suggest(&entry, &found->identity, found->needs, found->python, NULL);
    if (setup->accepted != NULL)
        sr_print_line("  To accept it: %s WHY", entry.bytes);
    sr_text_release(&entry);
}

void sr_summary_print_counts(const struct sr_findings *findings) {
    struct sr_text verdicts = {0};
    for (size_t i = 0; i < findings->accepted.count; i++) {
        const struct sr_acceptance *entry = findings->accepted.items[i];
        sr_print_line("Accepted %s: %s (%s)", sr_verdict_names[entry->cause.identity.verdict],
                      entry->cause.identity.reason, entry->why);
    }
    print_errors();
    if (findings->uncompared > 0)
        sr_print_line("%" PRIu64
                      " failure%s did not recur, and so could not be tried on the old build.",
                      findings->uncompared, sr_plural(findings->uncompared));
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        if (findings->verdicts[i] > 0)
            sr_text_printf(&verdicts, "%s %" PRIu64 " %s", verdicts.length > 0 ? "," : ":",
                           findings->verdicts[i], sr_verdict_names[i]);
    sr_print_line("%" PRIu64 " execution%s in %.1f s%s%s", findings->executions,
                  sr_plural(findings->executions), findings->seconds,
                  sr_interrupted() ? ", interrupted" : "",
                  verdicts.length > 0 ? verdicts.bytes : ": no stack was judged");
    sr_text_release(&verdicts);
}

void sr_summary_print(const struct sr_findings *findings, const struct sr_setup *setup) {
    size_t count = findings->found.count;
    for (size_t i = 0; i < count; i++)
        sr_summary_print_finding(&findings->found.items[i], setup);
    sr_summary_print_counts(findings);
    if (count == 0)
        sr_print_line("No %sfindings%s.", setup->old_build != 0 ? "new " : "",
                      sr_interrupted() ? " so far" : "");
    else
        sr_print_line("%zu finding%s.", count, sr_plural(count));
}

bool sr_summary_check_judged(const struct sr_findings *findings, const struct sr_subject *subject,
                             struct sr_error *error) {
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        if (findings->verdicts[i] > 0)
            return true;
    return subject->timeline.corrupt || findings->executions == 0 || sr_interrupted() ||
           sr_fail(error,
                   "%s: no stack was judged: it has none of the kinds that the unwinder '%s' "
                   "shows, or each sample follows an injected fault",
                   sr_text_string(&subject->path), subject->setup->adapter->name);
}

enum sr_exit sr_summary_exit(const struct sr_findings *findings) {
    return findings->found.count > 0 ? SR_EXIT_FINDING : SR_EXIT_CLEAN;
}
