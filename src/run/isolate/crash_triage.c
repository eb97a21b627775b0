#include "run/isolate/crash_triage.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/array.h"
#include "run/crash_log/crash_log.h"
#include "run/isolate/symbolize.h"

struct known_crash {
    uint64_t fingerprint;
    struct sr_crash crash;
    struct sr_text log;
};

/* Each takes some 20 KB. Later ones are only slower. */
enum { MAX_KNOWN_CRASHES = 1024 };

/* Code stays where it is for the life of the process, so this does too. */
static SR_ARRAY(struct known_crash) known_crashes;

static const struct known_crash *find_known(uint64_t fingerprint) {
    for (size_t i = 0; i < known_crashes.count; i++)
        if (known_crashes.items[i].fingerprint == fingerprint)
            return &known_crashes.items[i];
    return NULL;
}

bool sr_crash_triage_knows(uint64_t fingerprint) {
    return find_known(fingerprint) != NULL;
}

static void remember(uint64_t fingerprint, const struct sr_crash *crash,
                     const struct sr_text *log) {
    if (fingerprint == 0 || known_crashes.count == MAX_KNOWN_CRASHES)
        return;
    struct known_crash *known = SR_PUSH(known_crashes);
    *known = (struct known_crash){.fingerprint = fingerprint, .crash = *crash};
    sr_text_append(&known->log, sr_text_string(log), log->length);
}

static void name_cause(const struct sr_crash_record *record, int status, struct sr_crash *crash) {
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : record->signal;
    const char *name = signal == 0 ? NULL : sigabbrev_np(signal);
    if (record->death == SR_DEATH_ELSEWHERE)
        (void)snprintf(crash->kind, sizeof crash->kind, "%s", record->kind);
    else if (name != NULL && strcmp(crash->kind, "panic") != 0 &&
             (crash->kind[0] == '\0' || record->death == SR_DEATH_SIGNAL))
        (void)snprintf(crash->kind, sizeof crash->kind, "%s", name);
    else if (crash->kind[0] == '\0')
        (void)snprintf(crash->kind, sizeof crash->kind, "exit status %d", WEXITSTATUS(status));
}

static void add_backtrace(const struct sr_crash_record *record, struct sr_text *log,
                          struct sr_crash *crash) {
    struct sr_crash traced;
    struct sr_text backtrace = {0};
    if (record->death == SR_DEATH_SIGNAL)
        sr_text_printf(&backtrace, "Program received signal SIG%s\n", crash->kind);
    sr_symbolize(record->frames, record->frame_count, &backtrace);
    if (sr_crash_log_parse(sr_text_slice(&backtrace), &traced)) {
        memcpy(traced.kind, crash->kind, sizeof traced.kind);
        crash->in_harness = traced.in_harness;
        sr_crash_set_frames(crash, traced.frames, traced.frame_count);
    }
    sr_text_append(log, sr_text_string(&backtrace), backtrace.length);
    sr_text_release(&backtrace);
}

void sr_crash_triage(const struct sr_crash_record *record, int status, struct sr_text *log,
                     struct sr_crash *crash) {
    const struct known_crash *known = find_known(record->fingerprint);
    if (known != NULL) {
        *crash = known->crash;
        sr_text_clear(log);
        sr_text_append(log, sr_text_string(&known->log), known->log.length);
        return;
    }
    if (strstr(sr_text_string(log), record->headline) == NULL)
        sr_text_printf(log, "%s\n", record->headline);
    bool traced = sr_crash_log_parse(sr_text_slice(log), crash) &&
                  sr_crash_frame_has_symbol(&crash->frames[0]) && record->death != SR_DEATH_SIGNAL;
    name_cause(record, status, crash);
    if (!traced && record->frame_count > 0)
        add_backtrace(record, log, crash);
    remember(record->fingerprint, crash, log);
}
