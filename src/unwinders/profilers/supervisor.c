#include "unwinders/profilers/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "unwinders/profilers/exit_status.h"
#include "unwinders/profilers/intercept_files.h"

enum {
    TICK_MS = 100,
    OUTPUT_LIMIT = 256 << 20, /* several times the JSON of the largest answer that is judged */
    ERRORS_LIMIT = 64 << 10,  /* this much is kept of each end; a crash report takes about 5 KB */
};

enum { WATCH_CALLS, WATCH_OUTPUT, WATCH_ERRORS, WATCH_EXIT, WATCH_COUNT };

/* Tells a spin by CPU time, so that a loaded machine is no hang. */
struct watchdog {
    double last_access; /* on the steady clock */
    double first_cpu;   /* the process's CPU time a tick after that, or negative */
};

static void follow(struct sr_supervisor *supervisor, pid_t process) {
    supervisor->process = process;
    supervisor->exit_watch = sr_watch_process(process);
}

static void stop_following(struct sr_supervisor *supervisor) {
    if (supervisor->process != 0)
        close(supervisor->exit_watch);
    supervisor->process = 0;
    supervisor->holding = false;
}

void sr_supervisor_end(struct sr_supervisor *supervisor, bool kill) {
    stop_following(supervisor);
    if (kill)
        sr_launch_end(&supervisor->launch);
    else
        sr_launch_forget(&supervisor->launch);
    sr_text_release(&supervisor->output);
    sr_text_release(&supervisor->errors);
}

bool sr_supervisor_launch(struct sr_supervisor *supervisor, const struct sr_words *command,
                          struct sr_error *error) {
    sr_supervisor_end(supervisor, true);
    struct sr_launch *launch = &supervisor->launch;
    if (!sr_launch_stand_in(launch, error))
        return false;
    supervisor->interceptor->stand_in = launch->stand_in;
    supervisor->interceptor->task_lists = (struct sr_task_lists){0};

    char pid[16];
    snprintf(pid, sizeof pid, "%d", launch->stand_in);
    struct sr_words filled = {0};
    sr_words_fill(command, &(struct sr_placeholder){"{pid}", pid}, 1, &filled);
    const struct sr_template *template = supervisor->template;
    bool started =
        sr_launch_profiler(launch, &filled, &template->environment, template->pace, error);
    sr_words_release(&filled);
    if (started)
        follow(supervisor, launch->profiler);
    return started;
}

/* Appends what waits in the pipe. False once it is closed. */
static bool drain(int pipe, struct sr_text *text) {
    char block[64 << 10]; /* a pipe's capacity, so one read empties it */
    ssize_t count = 0;
    do {
        count = read(pipe, block, sizeof block);
        if (count > 0)
            sr_text_append(text, block, (size_t)count);
    } while (count == sizeof block && text->length < OUTPUT_LIMIT);
    return count != 0;
}

static bool drain_errors(struct sr_supervisor *supervisor) {
    struct sr_text *errors = &supervisor->errors;
    bool open = drain(supervisor->launch.errors, errors);
    /* The start may be all that says "Traceback" or "panicked". */
    if (errors->length > 3 * (size_t)ERRORS_LIMIT) {
        memmove(errors->bytes + ERRORS_LIMIT, errors->bytes + errors->length - ERRORS_LIMIT,
                ERRORS_LIMIT + 1);
        errors->length = 2 * (size_t)ERRORS_LIMIT;
        errors->bytes[ERRORS_LIMIT] = ' '; /* so that the joint is never taken for an exception */
    }
    return open;
}

static void reap(struct sr_supervisor *supervisor) {
    while (waitpid(supervisor->process, &supervisor->status, 0) < 0 && errno == EINTR)
        continue;
    stop_following(supervisor);
    sr_launch_reap_orphans(&supervisor->launch);
    drain(supervisor->launch.output, &supervisor->output);
    drain_errors(supervisor);
}

void sr_frozen_release(struct sr_frozen *frozen) {
    sr_checkpoint_free(frozen->checkpoint);
    sr_text_release(&frozen->output);
    *frozen = (struct sr_frozen){0};
}

void sr_frozen_kill(struct sr_frozen *frozen) {
    if (frozen->checkpoint != NULL)
        sr_checkpoint_kill(frozen->checkpoint);
    sr_frozen_release(frozen);
}

bool sr_supervisor_freeze(struct sr_supervisor *supervisor, struct sr_frozen *frozen) {
    if (supervisor->held.thread == supervisor->process)
        frozen->checkpoint = sr_checkpoint_take(supervisor->process);
    if (frozen->checkpoint == NULL)
        return false;
    stop_following(supervisor);
    sr_text_append(&frozen->output, sr_text_string(&supervisor->output), supervisor->output.length);
    frozen->task_lists = supervisor->interceptor->task_lists;
    return true;
}

bool sr_supervisor_thaw(struct sr_supervisor *supervisor, const struct sr_frozen *frozen) {
    if (frozen->checkpoint == NULL)
        return false;
    if (supervisor->process != 0) {
        kill(supervisor->process, SIGKILL);
        reap(supervisor);
    }
    pid_t copy = sr_checkpoint_fork(frozen->checkpoint);
    if (copy <= 0)
        return false;
    follow(supervisor, copy);
    sr_text_clear(&supervisor->errors);
    sr_text_clear(&supervisor->output);
    sr_text_append(&supervisor->output, sr_text_string(&frozen->output), frozen->output.length);
    supervisor->interceptor->task_lists = frozen->task_lists;
    return true;
}

bool sr_supervisor_has_attached(const struct sr_supervisor *supervisor) {
    switch (supervisor->template->attach_evidence) {
    case SR_ATTACHED_AT_TASK_LIST:
        return supervisor->interceptor->task_lists.opened >= 1;
    case SR_ATTACHED_AT_SECOND_TASK_LIST:
        return supervisor->interceptor->task_lists.opened >= 2;
    case SR_ATTACHED_AT_OUTPUT: /* MOJO's header comes before any attempt to attach */
        return supervisor->output.length >
               (sr_mojo_recognise(sr_text_slice(&supervisor->output)) ? SR_MOJO_HEADER : 0);
    case SR_ATTACHED_AT_START:
        break;
    }
    return true;
}

/* Whether the run ends at the call that has been received. */
static bool is_goal(struct sr_supervisor *supervisor, enum sr_stop goal) {
    if (goal == SR_STOP_LINE || goal == SR_STOP_EXIT)
        return false;
    const struct sr_call *call = &supervisor->held;
    enum sr_call_kind wanted = goal == SR_STOP_SLEEP ? SR_CALL_SLEEP : SR_CALL_ACCESS;
    if (sr_interceptor_classify(supervisor->interceptor, call) != wanted &&
        !(goal == SR_STOP_LOOK && sr_intercept_shows_target(supervisor->interceptor, call)))
        return false;
    drain(supervisor->launch.output, &supervisor->output);
    return goal != SR_STOP_ATTACHED || sr_supervisor_has_attached(supervisor);
}

/* Answers the next call, unless it is the one at which the run ends. */
static void take_call(struct sr_supervisor *supervisor, enum sr_stop goal, struct sr_host *host,
                      struct watchdog *watchdog) {
    if (!sr_call_receive(supervisor->launch.listener, &supervisor->held))
        return;
    supervisor->holding = is_goal(supervisor, goal);
    if (supervisor->holding)
        return;
    enum sr_call_kind kind =
        sr_interceptor_answer(supervisor->interceptor, &supervisor->held, host);
    /* The host has a budget of accesses, but nobody counts those served without one. */
    if (kind == SR_CALL_ACCESS && host != NULL)
        *watchdog = (struct watchdog){sr_now(), -1};
}

static bool is_spinning(struct watchdog *watchdog, const struct sr_supervisor *supervisor,
                        unsigned seconds) {
    clockid_t clock = 0;
    struct timespec used;
    if (sr_now() - watchdog->last_access < (double)TICK_MS / 1e3 ||
        clock_getcpuclockid(supervisor->process, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return false;
    double cpu = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    if (watchdog->first_cpu < 0)
        watchdog->first_cpu = cpu;
    /* Naming the frames of a crash in a large program takes seconds. */
    return cpu - watchdog->first_cpu > seconds &&
           (cpu - watchdog->first_cpu > (double)SR_ATTACH_SPIN_SECONDS ||
            !sr_exit_status_announces_crash(sr_text_slice(&supervisor->errors)));
}

enum sr_stop sr_supervisor_run(struct sr_supervisor *supervisor, enum sr_stop goal,
                               struct sr_host *host, unsigned spin_seconds) {
    struct sr_text *output = &supervisor->output;
    struct pollfd watched[WATCH_COUNT] = {
        [WATCH_CALLS] = {supervisor->launch.listener, POLLIN, 0},
        [WATCH_OUTPUT] = {supervisor->launch.output, POLLIN, 0},
        [WATCH_ERRORS] = {supervisor->launch.errors, POLLIN, 0},
        [WATCH_EXIT] = {supervisor->exit_watch, POLLIN, 0},
    };
    if (supervisor->holding) {
        if (goal != SR_STOP_SLEEP && is_goal(supervisor, goal))
            return goal;
        supervisor->holding = false;
        sr_interceptor_answer(supervisor->interceptor, &supervisor->held, host);
    }
    struct watchdog watchdog = {sr_now(), -1};
    while (output->length < OUTPUT_LIMIT && !is_spinning(&watchdog, supervisor, spin_seconds)) {
        if (poll(watched, WATCH_COUNT, TICK_MS) <= 0)
            continue;
        if (watched[WATCH_OUTPUT].revents != 0 && !drain(supervisor->launch.output, output))
            watched[WATCH_OUTPUT].fd = -1;
        if (watched[WATCH_ERRORS].revents != 0 && !drain_errors(supervisor))
            watched[WATCH_ERRORS].fd = -1;
        if (goal == SR_STOP_LINE && output->length > 0 && output->bytes[output->length - 1] == '\n')
            return goal;
        if (watched[WATCH_EXIT].revents != 0) {
            reap(supervisor);
            return SR_STOP_EXIT;
        }
        if (watched[WATCH_CALLS].revents & POLLIN)
            take_call(supervisor, goal, host, &watchdog);
        if (supervisor->holding)
            return goal;
    }
    return SR_STOP_SPIN;
}
