#include "unwinders/profilers/session.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unwinders/profilers/exit_status.h"
#include "unwinders/profilers/sample_cache.h"
#include "unwinders/profilers/supervisor.h"

/* Of CPU time without an access. pystack, the slowest of ours, starts in 0.2 seconds, and spends
 * a few milliseconds between two reads. */
enum { ATTACH_SPIN_SECONDS = 20, SAMPLE_SPIN_SECONDS = 2 };

struct sr_session {
    const struct sr_template *template;
    const struct sr_words *command;
    pid_t owner;
    struct sr_process_image *target;
    struct sr_supervisor supervisor;
    struct sr_sample_cache *cache;
    struct sr_text message;  /* of the last sample that failed */
    struct sr_text preamble; /* what it printed before its first access, if that is the sample's */
    bool fresh;              /* it has attached and done nothing since */
    bool given_up;           /* it exited in good order when it should have gone on sampling */
    bool unsettled;          /* its last reset or sample was abandoned, or ended badly */
    /* Whether its output fitted its format on the still target. If so, a race is to blame for any
     * that is doubtful, and that is judged. */
    enum { FORMAT_UNTRIED, FORMAT_SEEN, FORMAT_NOT_SEEN } format;
};

struct sr_session *sr_session_new(const struct sr_template *template,
                                  const struct sr_words *command,
                                  const struct sr_timeline *timeline) {
    struct sr_session *session = sr_alloc(sizeof *session);
    session->template = session->supervisor.template = template;
    session->command = command;
    session->owner = getpid();
    session->unsettled = true;
    session->cache = sr_sample_cache_new();
    session->target = sr_process_image_new(timeline->recording, timeline);
    session->supervisor.interceptor = sr_interceptor_new(session->target);
    session->supervisor.interceptor->attaches_in_sample =
        template->pace == SR_PACE_ONCE && template->attach_evidence == SR_ATTACHED_AT_START;
    return session;
}

void sr_session_free(struct sr_session *session) {
    if (session == NULL)
        return;
    sr_supervisor_end(&session->supervisor, session->owner == getpid());
    sr_interceptor_free(session->supervisor.interceptor);
    sr_process_image_free(session->target);
    sr_sample_cache_free(session->cache);
    sr_text_release(&session->message);
    sr_text_release(&session->preamble);
    free(session);
}

static bool fail_to_attach(const struct sr_session *session, enum sr_stop stop,
                           struct sr_error *error) {
    const struct sr_supervisor *supervisor = &session->supervisor;
    struct sr_text cause = {0};
    if (stop == SR_STOP_SPIN)
        sr_text_printf(&cause, "it ran on and never took a sample");
    else if (stop == SR_STOP_EXIT)
        sr_exit_status_explain(supervisor->status, sr_text_slice(&supervisor->errors), &cause);
    else
        sr_exit_status_quote(sr_text_slice(&supervisor->output), &cause);
    sr_lack(error, "%s cannot attach to this recording of %s: %s; use a release that supports it",
            session->template->name, sr_process_image_executable(session->target),
            sr_text_string(&cause));
    sr_text_release(&cause);
    return false;
}

/* Starts a profiler that takes no requests, and runs it up to its first sample. Until then it
 * sees the target as the window opened, so the outcome is the same for every schedule. */
static bool attach(struct sr_session *session, struct sr_error *error) {
    struct sr_supervisor *supervisor = &session->supervisor;
    if (!sr_supervisor_launch(supervisor, session->command, error))
        return false;
    enum sr_stop stop = sr_supervisor_run(supervisor, SR_STOP_ATTACHED, NULL, ATTACH_SPIN_SECONDS);
    if (stop != SR_STOP_ATTACHED)
        return fail_to_attach(session, stop, error);
    sr_text_clear(&session->preamble);
    if (session->template->attach_evidence != SR_ATTACHED_AT_OUTPUT)
        sr_text_append(&session->preamble, sr_text_string(&supervisor->output),
                       supervisor->output.length);
    sr_supervisor_freeze(supervisor);
    return supervisor->checkpoint == NULL || sr_supervisor_thaw(supervisor) ||
           sr_lack(error, "cannot fork %s; raise the limits shown by ulimit -a",
                   session->template->name);
}

/* Brings it back to the point where it had attached. */
static bool rewind_profiler(struct sr_session *session, struct sr_error *error) {
    struct sr_supervisor *supervisor = &session->supervisor;
    if (!session->fresh && !sr_supervisor_thaw(supervisor) && !attach(session, error))
        return false;
    session->fresh = true;
    sr_text_clear(&supervisor->errors);
    sr_text_clear(&supervisor->output);
    sr_text_append(&supervisor->output, sr_text_string(&session->preamble),
                   session->preamble.length);
    return true;
}

static enum sr_stop request(struct sr_session *session, const char *line, struct sr_host *host,
                            unsigned spin_seconds) {
    struct sr_supervisor *supervisor = &session->supervisor;
    sr_text_clear(&supervisor->output);
    sr_text_clear(&supervisor->errors);
    /* If this fails the profiler has died, which the run will find. */
    send(supervisor->launch.input, line, strlen(line), MSG_NOSIGNAL);
    return sr_supervisor_run(supervisor, SR_STOP_LINE, host, spin_seconds);
}

static bool request_attach(struct sr_session *session, struct sr_host *host, bool relaunch,
                           struct sr_error *error) {
    struct sr_supervisor *supervisor = &session->supervisor;
    if (relaunch && !sr_supervisor_launch(supervisor, session->command, error))
        return false;
    enum sr_stop stop = request(session, "attach\n", host, ATTACH_SPIN_SECONDS);
    bool ready = stop == SR_STOP_LINE && strcmp(supervisor->output.bytes, "ready\n") == 0;
    return ready || fail_to_attach(session, stop, error);
}

static enum sr_session_end start_over(struct sr_session *session, struct sr_host *host,
                                      struct sr_session_failure *failure) {
    bool relaunch = session->unsettled;
    session->given_up = false;
    session->unsettled = true;
    bool attached = session->template->pace == SR_PACE_REQUEST
                        ? request_attach(session, host, relaunch, &failure->error)
                        : rewind_profiler(session, &failure->error);
    session->unsettled = !attached;
    return attached ? SR_SESSION_DONE : SR_SESSION_BROKE;
}

/* Each of its samples starts from one frozen process, and so has nothing to forget. */
static bool is_repeatable(const struct sr_session *session) {
    return session->template->pace == SR_PACE_ONCE && session->supervisor.checkpoint != NULL;
}

static enum sr_session_end refuse_output(const struct sr_session *session, struct sr_slice output,
                                         const struct sr_error *cause, struct sr_error *error) {
    enum { LONGEST_SHOWN = 80 };
    struct sr_text start = {0};
    sr_text_append_printable(&start,
                             (struct sr_slice){output.bytes, SR_MIN(output.length, LONGEST_SHOWN)});
    sr_lack(error,
            "the output of %s is not in its format: %s. It starts '%s'. Use a release that prints "
            "what docs/profilers.md describes",
            session->template->name, cause->text, sr_text_string(&start));
    sr_text_release(&start);
    return SR_SESSION_BROKE;
}

static bool is_understood(const struct sr_session *session, struct sr_slice output,
                          struct sr_error *cause) {
    enum sr_output_fit fit = sr_output_check(session->template->format, output, cause);
    return fit == SR_OUTPUT_FITS || (fit == SR_OUTPUT_DOUBTFUL && session->format == FORMAT_SEEN);
}

static enum sr_session_end report(const struct sr_session *session, struct sr_sample_end sample,
                                  struct sr_host *host, struct sr_error *error) {
    struct sr_error cause = {0};
    if (sample.failed)
        sr_report_failure(host, sample.text);
    else if ((session->format == FORMAT_NOT_SEEN && !is_understood(session, sample.text, &cause)) ||
             !sr_output_report(session->template->format, sample.text, host, &cause))
        return refuse_output(session, sample.text, &cause, error);
    return SR_SESSION_DONE;
}

/* A profiler that takes one sample says that it failed by its exit status. One that should go on
 * sampling has given up, and fails every sample until the next reset. */
static enum sr_session_end judge_exit(struct sr_session *session, struct sr_sample_end *sample,
                                      struct sr_session_failure *failure) {
    int status = session->supervisor.status;
    failure->log = sr_text_slice(&session->supervisor.errors);
    if (sr_exit_status_name_crash(status, failure->log, failure->crash_kind,
                                  sizeof failure->crash_kind))
        return SR_SESSION_CRASHED;
    session->given_up = session->template->pace != SR_PACE_ONCE;
    struct sr_error cause;
    if (session->given_up && WEXITSTATUS(status) == 0 &&
        (sample->text.length > 0 || session->format == FORMAT_NOT_SEEN) &&
        !is_understood(session, sample->text, &cause))
        return refuse_output(session, sample->text, &cause, &failure->error);
    if (session->given_up || WEXITSTATUS(status) != 0) {
        sr_text_clear(&session->message);
        if (session->given_up)
            sr_text_printf(&session->message, "%s has stopped sampling: ", session->template->name);
        sr_exit_status_explain(status, failure->log, &session->message);
        *sample = (struct sr_sample_end){true, sr_text_slice(&session->message)};
    }
    return SR_SESSION_DONE;
}

static enum sr_session_end run_sample(struct sr_session *session, struct sr_host *host,
                                      struct sr_sample_end *sample,
                                      struct sr_session_failure *failure) {
    struct sr_supervisor *supervisor = &session->supervisor;
    enum sr_pace pace = session->template->pace;
    if ((pace == SR_PACE_ONCE || session->unsettled) &&
        start_over(session, host, failure) != SR_SESSION_DONE)
        return SR_SESSION_BROKE;
    if (!session->fresh)
        sr_text_clear(&supervisor->output);
    session->fresh = false;
    session->unsettled = true;
    enum sr_stop goal = pace == SR_PACE_SLEEP ? SR_STOP_SLEEP : SR_STOP_EXIT;
    enum sr_stop stop = pace == SR_PACE_REQUEST
                            ? request(session, "sample\n", host, SAMPLE_SPIN_SECONDS)
                            : sr_supervisor_run(supervisor, goal, host, SAMPLE_SPIN_SECONDS);
    *sample = (struct sr_sample_end){false, sr_text_slice(&supervisor->output)};
    if (stop == SR_STOP_SPIN)
        return SR_SESSION_SPUN;
    if (stop == SR_STOP_EXIT)
        return judge_exit(session, sample, failure);
    session->unsettled = false;
    return SR_SESSION_DONE;
}

/* Takes one sample of the target as the window opened, which no schedule sees. */
static enum sr_session_end try_format(struct sr_session *session,
                                      struct sr_session_failure *failure) {
    struct sr_sample_end sample = {0};
    struct sr_error cause;
    session->format = FORMAT_NOT_SEEN;
    enum sr_session_end end = run_sample(session, NULL, &sample, failure);
    if (end == SR_SESSION_DONE && !sample.failed && is_understood(session, sample.text, &cause))
        session->format = FORMAT_SEEN;
    return end;
}

enum sr_session_end sr_session_reset(struct sr_session *session, struct sr_host *host,
                                     struct sr_session_failure *failure) {
    /* A crash or a spin there is left for a schedule to find, which has a story to tell. */
    if (session->format == FORMAT_UNTRIED && sr_output_can_be_doubtful(session->template->format) &&
        try_format(session, failure) == SR_SESSION_BROKE)
        return SR_SESSION_BROKE;
    return is_repeatable(session) ? SR_SESSION_DONE : start_over(session, host, failure);
}

enum sr_session_end sr_session_sample(struct sr_session *session, struct sr_host *host,
                                      struct sr_session_failure *failure) {
    if (session->given_up) {
        sr_report_failure(host, sr_text_slice(&session->message));
        return SR_SESSION_DONE;
    }
    if (sr_process_image_start_sample(session->target, host->began) &&
        session->supervisor.interceptor->attaches_in_sample) {
        /* It read the maps before it was frozen. */
        sr_supervisor_end(&session->supervisor, true);
        sr_sample_cache_free(session->cache);
        session->cache = sr_sample_cache_new();
        session->fresh = false;
    }
    bool repeatable = is_repeatable(session);
    struct sr_sample_end sample = {0};
    struct sr_host *live =
        repeatable ? sr_sample_cache_recall(session->cache, host, &sample) : host;
    if (live != NULL) {
        enum sr_session_end end = run_sample(session, live, &sample, failure);
        if (end != SR_SESSION_DONE)
            return end;
        if (repeatable)
            sr_sample_cache_keep(session->cache, sample);
    }
    return report(session, sample, host, &failure->error);
}
