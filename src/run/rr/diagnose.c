#include "run/rr/diagnose.h"

#include <string.h>

#define SOFTWARE_COUNTERS                                                                          \
    "use rr's software-counter fork (github.com/sidkshatriya/rr.soft) with STACKRACE_RR=ITS-PATH " \
    "and STACKRACE_RR_FLAGS=-W"

/* The first match wins. */
static const struct {
    const char *symptom, *explanation;
} complaints[] = {
    {"perf_event_paranoid", "the kernel keeps performance counters from this user; run "
                            "`sudo sysctl kernel.perf_event_paranoid=1`"},
    {"Permission denied to use 'perf_event_open'",
     "performance counters are denied; run `sudo sysctl kernel.perf_event_paranoid=1`, allow "
     "perf_event_open in the container, or " SOFTWARE_COUNTERS},
    {"Unable to open performance counter",
     "this machine has no hardware performance counters; turn on the virtual machine's PMU, "
     "or " SOFTWARE_COUNTERS},
    {"SpecLockMap", "this AMD Zen processor's SpecLockMap upsets the counters; run rr's "
                    "zen_workaround.py as root"},
    {"CPU type", "this rr does not know this processor; install a newer rr, or " SOFTWARE_COUNTERS},
    {"PTRACE_", "ptrace is denied; give the container CAP_SYS_PTRACE and no seccomp filter, or run "
                "`sudo sysctl kernel.yama.ptrace_scope=1`"},
    {"No space left", "the disk is full; free some space"},
};

bool sr_rr_gave_up(const struct sr_process *run) {
    return strstr(sr_text_string(&run->err), "[FATAL ") != NULL;
}

/* rr's fatal message if there is one, or else the first line with content. */
static struct sr_slice find_complaint(const struct sr_process *run) {
    const char *text = sr_text_string(&run->err), *fatal = strstr(text, "[FATAL ");
    struct sr_lines lines = sr_lines_of(sr_slice_of(fatal != NULL ? fatal : text));
    for (struct sr_slice line; sr_lines_next(&lines, &line);)
        if (sr_slice_trim(line).length > 0)
            return line;
    return sr_slice_of("nothing");
}

bool sr_rr_diagnose(const char *action, const struct sr_process *run, struct sr_error *error) {
    for (size_t i = 0; i < SR_COUNT_OF(complaints); i++)
        if (strstr(sr_text_string(&run->err), complaints[i].symptom) != NULL)
            return sr_lack(error, "rr cannot %s: %s", action, complaints[i].explanation);
    if (run->timed_out)
        return sr_lack(error, "rr cannot %s: it hangs; try a newer rr", action);
    struct sr_slice complaint = find_complaint(run);
    return sr_lack(error,
                   "rr cannot %s: it said \"%.*s\"; check STACKRACE_RR_FLAGS, or try a newer rr "
                   "or another --sanitizer",
                   action, (int)SR_MIN(complaint.length, 400), complaint.bytes);
}
