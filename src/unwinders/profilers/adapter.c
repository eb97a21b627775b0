#include "unwinders/profilers/adapter.h"

#include <unistd.h>

#include "cpython/record/recording.h"
#include "engine/runner/heap_meter.h"
#include "run/isolate/worker.h"
#include "unwinders/profilers/launch.h"
#include "unwinders/profilers/session.h"

static const char *const tachyon_driver[] = {
#include "tachyon_driver.inc"
};

/* Global, because an adapter's reset is given nothing of its own. */
static struct {
    struct sr_template template;
    char *folder;
    struct sr_adapter adapter;
    struct sr_words command; /* with all but {pid} filled in */
    /* It outlasts each run, so that the profiler starts once. */
    struct sr_session *session;
    uint64_t revision; /* of the session's timeline */
    pid_t process;     /* which started the session */
} current;

static void end_session(void) {
    sr_session_free(current.session);
    current.session = NULL;
    sr_words_release(&current.command);
}

static bool start_session(const struct sr_timeline *timeline, struct sr_error *error) {
    end_session();
    const struct sr_recording *recording = timeline->recording;
    if (recording == NULL)
        return sr_fail(error,
                       "%s runs only on a recording, not on the model: make one with "
                       "'stackrace record'",
                       current.template.name);
    if (!sr_recording_check_files(recording, error))
        return false;
    const struct sr_placeholder placeholders[] = {
        {"{python}", recording->executable},
        {"{folder}", current.folder},
        {"{tachyon-driver}", tachyon_driver[0]},
    };
    sr_words_fill(&current.template.command, placeholders, SR_COUNT_OF(placeholders),
                  &current.command);
    current.session = sr_session_new(&current.template, &current.command, timeline);
    current.revision = timeline->revision;
    current.process = getpid();
    return true;
}

/* Returns only if all went well. */
static void pass_on_failure(enum sr_session_end end, const struct sr_session_failure *failure) {
    if (end == SR_SESSION_DONE)
        return;
    static struct sr_text log; /* static, since nothing here returns to free it */
    if (end == SR_SESSION_CRASHED) {
        /* The heading also keeps a one-line message from being read as a bare backtrace. */
        sr_text_printf(&log, "%s died (%s). Its standard error %s\n", current.template.name,
                       failure->crash_kind, failure->log.length > 0 ? "had:" : "was empty.");
        sr_text_append(&log, failure->log.bytes, failure->log.length);
    }
    end_session();
    if (end == SR_SESSION_CRASHED)
        sr_worker_report_crash(failure->crash_kind, sr_text_slice(&log));
    if (end == SR_SESSION_SPUN)
        sr_worker_report_spin();
    sr_worker_give_up(&failure->error);
}

/* What this process allocates is the harness's, and the profiler's own memory is not judged. */
static void *reset(struct sr_host *host) {
    sr_heap_meter_switch(NULL);
    struct sr_session_failure failure = {0};
    bool usable = current.session != NULL && current.revision == host->timeline->revision &&
                  current.process == getpid();
    if (!usable && !start_session(host->timeline, &failure.error))
        sr_worker_give_up(&failure.error);
    pass_on_failure(sr_session_reset(current.session, host, &failure), &failure);
    return current.session;
}

static void sample(void *session, struct sr_host *host) {
    sr_heap_meter_switch(NULL);
    struct sr_session_failure failure = {0};
    pass_on_failure(sr_session_sample(session, host, &failure), &failure);
}

const struct sr_adapter *sr_profiler_adapt(struct sr_template *template, const char *folder) {
    end_session();
    sr_adopt_orphans(); /* those of the workers that will run it */
    sr_template_release(&current.template);
    free(current.folder);
    current.template = *template;
    current.folder = sr_strdup(folder);
    current.adapter = (struct sr_adapter){.abi = SR_ADAPTER_ABI,
                                          .name = template->name,
                                          .builds = template->builds,
                                          .dialect = template->dialect,
                                          .reset = reset,
                                          .sample = sample};
    for (size_t i = 0; i < SR_MAX_PROMISES; i++)
        current.adapter.promises[i] = template->promises[i];
    *template = (struct sr_template){0};
    return &current.adapter;
}
