#include "unwinders/profilers/adapter.h"

#include <string.h>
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
    char *python;            /* for which it was */
    /* It outlasts each run and each timeline, so that the profiler starts once. */
    struct sr_session *session;
    pid_t process; /* which started the session */
} current;

static void end_session(void) {
    sr_session_free(current.session);
    current.session = NULL;
    sr_words_release(&current.command);
    free(current.python);
    current.python = NULL;
}

static bool has_session_for(const char *python) {
    return current.session != NULL && current.process == getpid() &&
           (strcmp(python, current.python) == 0 ||
            !sr_words_mention(&current.template.command, "{python}"));
}

static void fill_command(const struct sr_words *command, const char *python,
                         struct sr_words *filled) {
    const struct sr_placeholder placeholders[] = {
        {"{python}", python},
        {"{folder}", current.folder},
        {"{tachyon-driver}", tachyon_driver[0]},
    };
    sr_words_fill(command, placeholders, SR_COUNT_OF(placeholders), filled);
}

void sr_profiler_live_command(const char *python, struct sr_text *text) {
    const struct sr_template *template = &current.template;
    struct sr_words words = {0};
    fill_command(template->live_command.count > 0 ? &template->live_command : &template->command,
                 python, &words);
    for (size_t i = 0; i < words.count; i++) {
        sr_text_append(text, " ", i > 0);
        if (strcmp(words.items[i], "{pid}") == 0)
            sr_text_printf(text, "{pid}");
        else
            sr_text_append_shell_word(text, words.items[i]);
    }
    sr_words_release(&words);
}

static void start_session(const char *python) {
    end_session();
    fill_command(&current.template.command, python, &current.command);
    current.session = sr_session_new(&current.template, &current.command);
    current.python = sr_strdup(python);
    current.process = getpid();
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
    const struct sr_recording *recording = host->timeline->recording;
    if (recording == NULL) {
        sr_fail(&failure.error,
                "%s runs only on a recording, not on the model: make one with 'stackrace record'",
                current.template.name);
        sr_worker_give_up(&failure.error);
    }
    if (!has_session_for(recording->executable))
        start_session(recording->executable);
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
