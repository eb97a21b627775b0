#include "search/scenario/embed.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/process.h"
#include "bugs/bugs.h"
#include "run/crash_log/crash_log.h"
#include "run/identity/identity.h"
#include "search/scenario/embedded_request.h"

#define HELPER "embedded-python-" SR_SANITIZER

static bool find_helper(struct sr_text *path, struct sr_error *error) {
    if (strcmp(SR_SANITIZER, "memory") == 0)
        return sr_lack(error, "MSan needs a libpython that was built with it: use another "
                              "--sanitizer");
    return sr_path_of_sibling(HELPER, path, error) ||
           sr_lack(error, "this build embeds no Python: install python3-dev, 3.11 or later and "
                          "with the GIL, and build again");
}

static bool examine(const struct sr_process *run, struct sr_tally *tally, struct sr_error *error) {
    /* A loader or a sanitizer that fails before main is no finding, whatever its exit code. */
    if (run->code == SR_EXIT_LACKING || tally->python.text[0] == '\0') {
        struct sr_slice last = sr_process_last_complaint(run);
        return sr_lack(error, "the embedded Python cannot run (%.*s): check it, and build again",
                       (int)last.length, last.bytes);
    }
    if (run->code == SR_EXIT_CLEAN)
        return true;
    struct sr_crash crash;
    sr_crash_log_parse(sr_text_slice(&run->err), &crash);
    sr_tally_fault(tally, SR_CRASH,
                   crash.kind[0] == '\0' && run->signal != 0 ? strsignal(run->signal)
                                                             : sr_identity_of_crash(&crash).reason);
    return true;
}

static bool run_helper(char *helper, int file, const char *source,
                       struct sr_embedded_request *request, struct sr_text *log,
                       struct sr_error *error) {
    char descriptor[16];
    snprintf(descriptor, sizeof descriptor, "%d", file);
    char *argv[] = {helper, descriptor, (char *)source, NULL};
    struct sr_process run = {0};
    bool ran = sr_process_run(argv, NULL, 0, &run, error) && examine(&run, &request->tally, error);
    sr_text_append(log, sr_text_string(&run.err), run.err.length);
    sr_process_release(&run);
    return ran;
}

bool sr_embed_play(const char *source, uint64_t free_samples, struct sr_tally *tally,
                   struct sr_text *log, struct sr_error *error) {
    struct sr_embedded_request *request = MAP_FAILED;
    int file = memfd_create("request", 0);
    if (file >= 0 && ftruncate(file, sizeof *request) == 0)
        request = mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    bool ran = request != MAP_FAILED ||
               sr_lack(error, "cannot share memory (%s): free some", strerror(errno));
    if (ran) {
        struct sr_text helper = {0};
        request->bugs = sr_bugs_on;
        request->free_samples = free_samples;
        ran = find_helper(&helper, error) &&
              run_helper(helper.bytes, file, source, request, log, error);
        memcpy(tally, &request->tally, sizeof *tally);
        munmap(request, sizeof *request);
        sr_text_release(&helper);
    }
    if (file >= 0)
        close(file);
    return ran;
}
