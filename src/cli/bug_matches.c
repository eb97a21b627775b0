#include "cli/bug_matches.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "bugs/bugs.h"
#include "run/isolate/sandbox.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"

static const struct signature {
    const char *bug, *source, *function, *caller;
} signatures[] = {
#define SR_SIGNATURE(bug, source, function, caller) {bug, source, function, caller},
#include "bugs/signatures.def"
#undef SR_SIGNATURE
};

static struct sr_text find_ready_case(const char *bug) {
    struct sr_text path = {0};
    struct sr_error ignored;
    bool found = sr_path_of_data("corpus/regressions", &path, &ignored);
    sr_text_printf(&path, "/%s.case", bug);
    if (!found || access(path.bytes, R_OK) != 0)
        sr_text_clear(&path);
    return path;
}

/* A log with debug information shows inlined helpers above the reported function. */
static bool shows(const struct sr_crash *crash, const struct signature *signature) {
    for (size_t i = 0; i < SR_MIN(crash->frame_count, SR_SIGNATURE_FRAMES); i++)
        if (fnmatch(signature->function, crash->frames[i].function, 0) == 0 &&
            (i + 1 == crash->frame_count ||
             fnmatch(signature->caller, crash->frames[i + 1].function, 0) == 0))
            return true;
    return false;
}

static bool crashes_core_alike(const char *path, const struct sr_crash *crash) {
    struct sr_setup setup = {.adapter = &sr_core_adapter};
    struct sr_subject subject = {.setup = &setup};
    struct sr_sandbox *sandbox = sr_sandbox_new(&subject, 0);
    struct sr_trial trial;
    struct sr_error ignored;
    bool alike = sr_subject_load(&subject, path, &ignored) &&
                 sr_sandbox_run(sandbox, NULL, &trial, &ignored) && trial.crash != NULL &&
                 sr_crash_compare(crash, trial.crash) != SR_UNLIKE;
    sr_sandbox_free(sandbox);
    sr_subject_release(&subject);
    return alike;
}

static void try_ready_cases(struct sr_bug_matches *matches, const struct sr_crash *crash) {
    uint64_t chosen = sr_bugs_on;
    for (size_t i = 0; i < SR_BUG_COUNT && !sr_interrupted(); i++) {
        const struct sr_bug_info *bug = &sr_bugs[i];
        struct sr_text path = find_ready_case(bug->name);
        sr_bugs_on = sr_bug_mask(bug->name);
        if (path.length > 0 && strcmp(bug->verdict, "crash") == 0 &&
            crashes_core_alike(path.bytes, crash))
            *SR_PUSH(matches->list) = (struct sr_bug_match){bug->name, bug->source, false, path};
        else
            sr_text_release(&path);
    }
    sr_bugs_on = chosen;
}

void sr_bug_matches_find(struct sr_bug_matches *matches, const struct sr_crash *crash,
                         bool tries_core) {
    for (size_t i = 0; i < SR_COUNT_OF(signatures); i++) {
        const struct signature *signature = &signatures[i];
        bool listed =
            matches->list.count > 0 && strcmp(SR_LAST(matches->list).bug, signature->bug) == 0;
        if (!listed && shows(crash, signature))
            *SR_PUSH(matches->list) = (struct sr_bug_match){signature->bug, signature->source, true,
                                                            find_ready_case(signature->bug)};
    }
    if (matches->list.count == 0 && tries_core)
        try_ready_cases(matches, crash);
}

void sr_bug_matches_release(struct sr_bug_matches *matches) {
    for (size_t i = 0; i < matches->list.count; i++)
        sr_text_release(&matches->list.items[i].case_path);
    SR_RELEASE(matches->list);
}
