#include "unwinders/profilers/session.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unwinders/profilers/attach.h"
#include "unwinders/profilers/exit_status.h"
#include "unwinders/profilers/sample_cache.h"

struct sr_session {
    const struct sr_template *template;
    pid_t owner;
    struct sr_process_image *target;
    const struct sr_timeline *timeline; /* the target's, only to tell it from the next */
    uint64_t revision;
    struct sr_supervisor supervisor;
    struct sr_attacher attacher;
    struct sr_sample_cache *cache;
    struct sr_output_reader reader;
    struct sr_text message; /* of the last sample that failed */
    bool fresh;             /* it has attached and done nothing since */
    bool given_up;          /* it exited in good order when it should have gone on sampling */
    bool unsettled;         /* its last reset or sample was abandoned, or ended badly */
    /* Whether its output fitted its format on the still target. If so, a race is to blame for any
     * that is doubtful, and that is judged. */
    enum { FORMAT_UNTRIED, FORMAT_SEEN, FORMAT_NOT_SEEN } format;
};

/* Then each sample needs a process, and nothing is kept from one to the next. */
static bool exits_after_sample(const struct sr_template *template) {
    return template->pace == SR_PACE_ONCE || template->pace == SR_PACE_UNTIL_EXIT;
}

struct sr_session *sr_session_new(const struct sr_template *template,
                                  const struct sr_words *command) {
    struct sr_session *session = sr_alloc(sizeof *session);
    session->template = session->supervisor.template = template;
    session->attacher.supervisor = &session->supervisor;
    session->attacher.command = command;
    session->reader.format = template->format;
    session->owner = getpid();
    session->unsettled = true;
    session->cache = sr_sample_cache_new();
    session->target = sr_process_image_new();
    session->supervisor.interceptor = sr_interceptor_new(session->target);
    session->supervisor.interceptor->attaches_in_sample =
        exits_after_sample(template) && template->attach_evidence == SR_ATTACHED_AT_START;
    return session;
}

void sr_session_free(struct sr_session *session) {
    if (session == NULL)
        return;
    sr_attacher_release(&session->attacher);
    sr_supervisor_end(&session->supervisor, session->owner == getpid());
    sr_interceptor_free(session->supervisor.interceptor);
    sr_process_image_free(session->target);
    sr_sample_cache_free(session->cache);
    sr_output_reader_restart(&session->reader);
    sr_text_release(&session->message);
    free(session);
}

static void forget_attachment(struct sr_session *session) {
    sr_attacher_change_target(&session->attacher);
    sr_sample_cache_clear(session->cache);
    session->fresh = false;
}

static bool follow_timeline(struct sr_session *session, const struct sr_timeline *timeline,
                            struct sr_error *error) {
    if (timeline == session->timeline && timeline->revision == session->revision)
        return true;
    session->timeline = timeline;
    session->revision = timeline->revision;
    session->format = FORMAT_UNTRIED;
    forget_attachment(session);
    return sr_process_image_load(session->target, timeline, error);
}

/* A profiler that attaches in its sample has read the maps before it was frozen. */
static void follow_mappings(struct sr_session *session, sr_instant instant) {
    if (sr_process_image_start_sample(session->target, instant) &&
        session->supervisor.interceptor->attaches_in_sample)
        forget_attachment(session);
}

static bool fail_to_attach(const struct sr_session *session, enum sr_stop stop,
                           struct sr_error *error) {
    const struct sr_supervisor *supervisor = &session->supervisor;
    struct sr_text cause = {0};
    if (stop == SR_STOP_SPIN)
        sr_text_printf(&cause, "it ran on and never took a sample");
    else if (stop == SR_STOP_NO_FORK)
        sr_text_printf(&cause, "it cannot be forked: raise the limits shown by ulimit -a");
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

/* Brings a profiler that takes no requests to the point where it has attached. */
static bool rewind_profiler(struct sr_session *session, struct sr_error *error) {
    struct sr_supervisor *supervisor = &session->supervisor;
    enum sr_stop stop = SR_STOP_ATTACHED;
    if (!session->fresh && !sr_attacher_attach(&session->attacher, &stop, error))
        return false;
    if (stop != SR_STOP_ATTACHED)
        return fail_to_attach(session, stop, error);
    session->fresh = true;
    sr_text_clear(&supervisor->errors);
    if (session->template->attach_evidence == SR_ATTACHED_AT_OUTPUT &&
        !sr_mojo_recognise(sr_text_slice(&supervisor->output)))
        sr_text_clear(&supervisor->output);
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
    if (relaunch && !sr_supervisor_launch(supervisor, session->attacher.command, error))
        return false;
    enum sr_stop stop = request(session, "attach\n", host, SR_ATTACH_SPIN_SECONDS);
    bool ready = stop == SR_STOP_LINE && strcmp(supervisor->output.bytes, "ready\n") == 0;
    return ready || fail_to_attach(session, stop, error);
}

static bool has_exited(const struct sr_session *session) {
    return session->template->pace == SR_PACE_REQUEST && session->supervisor.process == 0;
}

/* It may refuse a corrupt target, even by an exception, but it may not die of one. */
static enum sr_session_end judge_refusal_to_attach(struct sr_session *session,
                                                   struct sr_session_failure *failure) {
    int status = session->supervisor.status;
    failure->log = sr_text_slice(&session->supervisor.errors);
    sr_exit_status_name_crash(status, failure->log, failure->crash_kind,
                              sizeof failure->crash_kind);
    if (WIFSIGNALED(status) || sr_exit_status_announces_crash(failure->log))
        return SR_SESSION_CRASHED;
    session->given_up = true;
    sr_text_clear(&session->message);
    sr_exit_status_explain(status, failure->log, &session->message);
    return SR_SESSION_DONE;
}

static enum sr_session_end start_over(struct sr_session *session, struct sr_host *host,
                                      struct sr_session_failure *failure) {
    bool relaunch = session->unsettled;
    session->given_up = false;
    session->unsettled = true;
    sr_output_reader_restart(&session->reader);
    bool attached = session->template->pace == SR_PACE_REQUEST
                        ? request_attach(session, host, relaunch, &failure->error)
                        : rewind_profiler(session, &failure->error);
    session->unsettled = !attached;
    if (!attached && host != NULL && host->timeline->corrupt && has_exited(session))
        return judge_refusal_to_attach(session, failure);
    return attached ? SR_SESSION_DONE : SR_SESSION_BROKE;
}

/* Each of its samples starts from one frozen process, and so has nothing to forget. */
static bool is_repeatable(const struct sr_session *session) {
    return exits_after_sample(session->template) && session->attacher.ready != NULL;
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

static bool is_understood(const struct sr_session *session, enum sr_output_fit fit) {
    return fit == SR_OUTPUT_FITS || (fit == SR_OUTPUT_DOUBTFUL && session->format == FORMAT_SEEN);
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
    session->given_up = !exits_after_sample(session->template);
    struct sr_error cause;
    if (session->given_up && WEXITSTATUS(status) == 0 &&
        (sample->text.length > 0 || session->format == FORMAT_NOT_SEEN) &&
        !is_understood(session, sr_output_read(&session->reader, sample->text, NULL, &cause)))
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
    if (exits_after_sample(session->template) || session->unsettled) {
        enum sr_session_end end = start_over(session, host, failure);
        *sample = (struct sr_sample_end){true, sr_text_slice(&session->message)};
        if (end != SR_SESSION_DONE || session->given_up)
            return end;
    }
    if (!session->fresh)
        sr_text_clear(&supervisor->output);
    session->fresh = false;
    session->unsettled = true;
    supervisor->interceptor->task_lists.next_ends_target = pace == SR_PACE_UNTIL_EXIT;
    enum sr_stop goal = pace == SR_PACE_SLEEP ? SR_STOP_SLEEP : SR_STOP_EXIT;
    enum sr_stop stop = pace == SR_PACE_REQUEST
                            ? request(session, "sample\n", host, SR_SAMPLE_SPIN_SECONDS)
                            : sr_supervisor_run(supervisor, goal, host, SR_SAMPLE_SPIN_SECONDS);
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
    follow_mappings(session, session->timeline->start);
    enum sr_session_end end = start_over(session, NULL, failure);
    if (end == SR_SESSION_DONE)
        end = run_sample(session, NULL, &sample, failure);
    if (end == SR_SESSION_DONE && !sample.failed &&
        sr_output_read(&session->reader, sample.text, NULL, &cause) == SR_OUTPUT_FITS)
        session->format = FORMAT_SEEN;
    /* A crash or a spin there is left for a schedule to find, which has a story to tell. */
    return end == SR_SESSION_BROKE ? end : SR_SESSION_DONE;
}

static enum sr_session_end report(struct sr_session *session, struct sr_sample_end sample,
                                  struct sr_host *host, struct sr_session_failure *failure) {
    if (sample.failed) {
        sr_report_failure(host, sample.text);
        return SR_SESSION_DONE;
    }
    struct sr_error cause = {0};
    enum sr_output_fit fit = sr_output_read(&session->reader, sample.text, host, &cause);
    if (is_understood(session, fit))
        return SR_SESSION_DONE;
    return refuse_output(session, sample.text, &cause, &failure->error);
}

enum sr_session_end sr_session_reset(struct sr_session *session, struct sr_host *host,
                                     struct sr_session_failure *failure) {
    if (!follow_timeline(session, host->timeline, &failure->error))
        return SR_SESSION_BROKE;
    if (session->format == FORMAT_UNTRIED && sr_output_can_be_doubtful(session->template->format) &&
        try_format(session, failure) == SR_SESSION_BROKE)
        return SR_SESSION_BROKE;
    follow_mappings(session, host->attached);
    return is_repeatable(session) ? SR_SESSION_DONE : start_over(session, host, failure);
}

enum sr_session_end sr_session_sample(struct sr_session *session, struct sr_host *host,
                                      struct sr_session_failure *failure) {
    if (session->given_up) {
        sr_report_failure(host, sr_text_slice(&session->message));
        return SR_SESSION_DONE;
    }
    follow_mappings(session, host->began);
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
    return report(session, sample, host, failure);
}
