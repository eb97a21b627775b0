#include "run/isolate/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "run/isolate/crash_triage.h"
#include "run/isolate/stop.h"

enum {
    TICK_MS = 50,
    /* For a deadlock, and for the harness's own work. Counted in ticks, so that the time for which
     * the whole job was suspended does not count. */
    STALL_TICKS = 60 * 1000 / TICK_MS,
    /* After Ctrl-C, a job gets this long to end by itself. */
    GRACE_TICKS = 2 * 1000 / TICK_MS,
    LOG_LIMIT = 256 << 10, /* of the child's latest output; a report takes about 5 KB */
};

/* A sample takes microseconds between accesses. CPU time, so a loaded machine is no hang. */
static const double SPIN_SECONDS = 1, EXPECTED_SPIN_SECONDS = 0.1;

struct shared {
    struct sr_crash_record crash_record;
    atomic_uint_fast64_t runs;
};

struct watchdog {
    uint64_t progress;
    double cpu_at_progress, last_look;
    unsigned ticks, ticks_interrupted;
};

struct sr_worker {
    void (*job)(void *context);
    void *context;
    struct shared *shared;
    struct sr_outcome *outcome;
    pid_t child;     /* or 0 */
    int line, drain; /* a socket for "start" and "done"; a pipe for the child's output */
    bool busy, unwatched, expects_spin;
    int start_failure; /* an errno */
    struct watchdog watchdog;
    struct sr_text log;
    struct sr_crash crash;
};

struct sr_worker *sr_worker_new(void (*job)(void *context), void *context) {
    struct sr_worker *worker = sr_alloc(sizeof *worker);
    worker->job = job;
    worker->context = context;
    worker->shared = sr_shared_new(sizeof *worker->shared);
    worker->outcome = sr_outcome_new();
    return worker;
}

void sr_worker_watch(struct sr_worker *worker, bool watched) {
    worker->unwatched = !watched;
}

void sr_worker_expect_spin(struct sr_worker *worker, bool expected) {
    worker->expects_spin = expected;
}

void sr_worker_free(struct sr_worker *worker) {
    if (worker == NULL)
        return;
    sr_worker_retire(worker);
    sr_shared_free(worker->shared, sizeof *worker->shared);
    sr_outcome_free(worker->outcome);
    sr_text_release(&worker->log);
    free(worker);
}

struct sr_outcome *sr_worker_outcome(const struct sr_worker *worker) {
    return worker->outcome;
}

void sr_worker_note_progress(struct sr_worker *worker) {
    atomic_fetch_add_explicit(&worker->shared->runs, 1, memory_order_relaxed);
}

bool sr_worker_run(struct sr_worker *worker, const struct sr_timeline *timeline,
                   const struct sr_schedule *schedule, const struct sr_run_options *options) {
    static struct sr_runner *runner; /* lasts as long as the child */
    if (runner == NULL)
        runner = sr_runner_new();
    sr_worker_note_progress(worker);
    return sr_runner_run(runner, timeline, schedule, options, worker->outcome);
}

bool sr_outcome_needs_new_process(const struct sr_outcome *outcome) {
    for (uint32_t i = 0; i < outcome->finding_count; i++) {
        enum sr_verdict verdict = outcome->findings[i].judgement.verdict;
        if (verdict == SR_HANG || verdict == SR_BLOAT)
            return true;
    }
    return false;
}

static _Noreturn void serve_jobs(struct sr_worker *worker, int line, int output) {
    /* Ctrl-C reaches the whole group, and the parent decides what it means. */
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    struct rlimit core = {0};
    getrlimit(RLIMIT_CORE, &core);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, core.rlim_max});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    sr_crash_record_prepare(&worker->shared->crash_record, sr_crash_triage_knows);
    char token = 0;
    while (TEMP_FAILURE_RETRY(read(line, &token, 1)) == 1) {
        worker->job(worker->context);
        send(line, &token, 1, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

/* Returns 0 or the errno. */
static int fork_child(struct sr_worker *worker) {
    int line[2];
    int output[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return errno;
    worker->shared->crash_record = (struct sr_crash_record){0};
    worker->outcome->in_unwinder = false;
    pid_t child = pipe2(output, O_CLOEXEC) == 0 ? sr_fork() : -1;
    if (child == 0)
        serve_jobs(worker, line[1], output[1]);
    int cause = child < 0 ? errno : 0;
    close(line[1]);
    if (output[1] >= 0)
        close(output[1]);
    if (child < 0) {
        close(line[0]);
        if (output[0] >= 0)
            close(output[0]);
        return cause;
    }
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    worker->child = child;
    worker->line = line[0];
    worker->drain = output[0];
    return 0;
}

static void start_job(struct sr_worker *worker) {
    worker->busy = true;
    worker->watchdog = (struct watchdog){.progress = UINT64_MAX, .last_look = sr_now()};
    sr_text_clear(&worker->log);
    worker->start_failure = worker->child == 0 ? fork_child(worker) : 0;
    if (worker->start_failure == 0)
        send(worker->line, "", 1, MSG_NOSIGNAL);
}

static void collect_output(struct sr_worker *worker) {
    struct sr_text *log = &worker->log;
    char block[16384];
    ssize_t count;
    /* Bounded, since the child may write as fast as this reads. */
    for (size_t total = 0;
         total < LOG_LIMIT && (count = read(worker->drain, block, sizeof block)) > 0;
         total += (size_t)count) {
        if (log->length > LOG_LIMIT) {
            memmove(log->bytes, log->bytes + log->length - LOG_LIMIT / 2, LOG_LIMIT / 2);
            log->length = LOG_LIMIT / 2;
        }
        sr_text_append(log, block, (size_t)count);
    }
}

/* Returns the child's status. One that has begun to exit keeps its own. */
static int reap(struct sr_worker *worker) {
    int status = 0;
    kill(worker->child, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(worker->child, &status, 0));
    if (worker->shared->crash_record.group != 0)
        sr_process_group_end(worker->shared->crash_record.group);
    collect_output(worker);
    close(worker->line);
    close(worker->drain);
    worker->child = 0;
    return status;
}

void sr_worker_retire(struct sr_worker *worker) {
    if (worker->child != 0)
        reap(worker);
    worker->busy = false;
}

static double cpu_seconds_of(pid_t process) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

double sr_cpu_seconds_with(const struct sr_worker *worker) {
    struct rusage ended = {0};
    getrusage(RUSAGE_CHILDREN, &ended);
    return cpu_seconds_of(getpid()) + (worker->child != 0 ? cpu_seconds_of(worker->child) : 0) +
           (double)(ended.ru_utime.tv_sec + ended.ru_stime.tv_sec) +
           (double)(ended.ru_utime.tv_usec + ended.ru_stime.tv_usec) / 1e6;
}

static bool is_stuck(struct sr_worker *worker) {
    struct watchdog *watchdog = &worker->watchdog;
    const volatile struct sr_outcome *outcome = worker->outcome;
    uint64_t progress =
        (atomic_load(&worker->shared->runs) << 32) + outcome->accesses + outcome->samples;
    double cpu = cpu_seconds_of(worker->child);
    const struct sr_crash_record *record = &worker->shared->crash_record;
    /* A child with a group only serves a profiler, and watches that one's time itself. */
    bool own_time = outcome->in_unwinder && !outcome->serving && record->group == 0 &&
                    record->death == SR_DEATH_UNANNOUNCED;
    if (progress != watchdog->progress)
        watchdog->ticks = 0;
    if (progress != watchdog->progress || !own_time)
        watchdog->cpu_at_progress = cpu;
    watchdog->progress = progress;
    return cpu - watchdog->cpu_at_progress >
               (worker->expects_spin ? EXPECTED_SPIN_SECONDS : SPIN_SECONDS) ||
           ++watchdog->ticks > STALL_TICKS;
}

/* A process that the child forked may keep its socket open. */
static bool has_exited(const struct sr_worker *worker) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)worker->child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

static void end_with_spin(struct sr_job_result *result) {
    result->end = SR_JOB_SPUN;
    result->identity = sr_identity_of(SR_HANG, SR_SPIN_REASON);
}

static void blame_harness(const struct sr_worker *worker, struct sr_job_result *result) {
    result->end = SR_JOB_BROKE;
    sr_lack(&result->error, "stackrace itself crashed, not the unwinder: %s; please report it",
            sr_identity_of_crash(&worker->crash).reason);
}

/* These come from a user, a terminal or a limit, wherever the child happens to be. */
static bool is_sent_from_outside(int number) {
    return number == SIGHUP || number == SIGQUIT || number == SIGXCPU;
}

static void examine_death(struct sr_worker *worker, struct sr_job_result *result) {
    const struct sr_crash_record *record = &worker->shared->crash_record;
    int status = reap(worker);
    bool silent = record->death == SR_DEATH_UNANNOUNCED;
    result->end = SR_JOB_BROKE;
    if (record->death == SR_DEATH_GAVE_UP) {
        result->error = record->error;
    } else if (record->death == SR_DEATH_SPIN) {
        end_with_spin(result);
    } else if (silent && WIFEXITED(status) && WEXITSTATUS(status) == SR_EXIT_LACKING) {
        sr_lack(&result->error, "a worker ran out of memory; free some, or use fewer jobs");
    } else if (silent && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        sr_lack(&result->error, "a worker was killed, perhaps for want of memory; free some");
    } else if (silent && WIFSIGNALED(status) && is_sent_from_outside(WTERMSIG(status))) {
        sr_lack(&result->error, "a worker was ended from outside: %s", strsignal(WTERMSIG(status)));
    } else {
        sr_crash_triage(record, status, &worker->log, &worker->crash);
        result->end = SR_JOB_CRASHED;
        result->crash = &worker->crash;
        result->identity = sr_identity_of_crash(&worker->crash);
        if (!worker->outcome->in_unwinder && record->death != SR_DEATH_ELSEWHERE)
            blame_harness(worker, result);
    }
}

static void stop_stuck_child(struct sr_worker *worker, struct sr_job_result *result) {
    reap(worker);
    end_with_spin(result);
    if (!worker->outcome->in_unwinder || worker->outcome->serving) {
        result->end = SR_JOB_BROKE;
        sr_lack(&result->error, "stackrace itself stalled, not the unwinder; please report it");
    }
}

static void stop_interrupted_child(struct sr_worker *worker, struct sr_job_result *result) {
    reap(worker);
    result->end = SR_JOB_BROKE;
    sr_fail(&result->error, "interrupted");
}

/* Returns whether the job has ended. */
static bool check_on(struct sr_worker *worker, struct sr_job_result *result) {
    if (worker->start_failure != 0) {
        result->end = SR_JOB_BROKE;
        sr_lack(&result->error, "cannot start a worker: %s; raise the limits shown by ulimit -a",
                strerror(worker->start_failure));
        return true;
    }
    char token;
    ssize_t count = recv(worker->line, &token, 1, MSG_DONTWAIT);
    bool hung_up = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    collect_output(worker);
    if (count == 1)
        return true;
    double now = sr_now();
    bool tick = now - worker->watchdog.last_look >= (double)TICK_MS / 1e3;
    if (tick)
        worker->watchdog.last_look = now;
    if (hung_up || (tick && has_exited(worker)))
        examine_death(worker, result);
    else if (tick && sr_interrupted() && ++worker->watchdog.ticks_interrupted > GRACE_TICKS)
        stop_interrupted_child(worker, result);
    else if (tick && !worker->unwatched && is_stuck(worker))
        stop_stuck_child(worker, result);
    return worker->child == 0;
}

/* Waits for a tick at most. Returns the index of a worker whose job has ended, or `count`. */
static size_t await_job(struct sr_worker *const *workers, size_t count,
                        struct sr_job_result *result) {
    struct pollfd watched[2 * SR_MAX_JOBS];
    nfds_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (!workers[i]->busy || workers[i]->child == 0)
            continue;
        watched[used++] = (struct pollfd){workers[i]->line, POLLIN, 0};
        watched[used++] = (struct pollfd){workers[i]->drain, POLLIN, 0};
    }
    poll(watched, used, TICK_MS);
    result->end = SR_JOB_DONE;
    result->crash = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!workers[i]->busy || !check_on(workers[i], result))
            continue;
        workers[i]->busy = false;
        result->log = sr_text_slice(&workers[i]->log);
        return i;
    }
    return count;
}

void sr_worker_do_job(struct sr_worker *worker, struct sr_job_result *result) {
    start_job(worker);
    while (await_job(&worker, 1, result) != 0)
        continue;
}

void sr_pool_run(struct sr_worker *const *workers, size_t count,
                 const struct sr_pool_owner *owner) {
    for (;;) {
        bool busy = false;
        for (size_t i = 0; i < count; i++) {
            if (!workers[i]->busy && owner->start(owner->context, i))
                start_job(workers[i]);
            busy |= workers[i]->busy;
        }
        if (!busy)
            return;
        struct sr_job_result result;
        size_t ended = await_job(workers, count, &result);
        if (ended < count)
            owner->finish(owner->context, ended, &result);
        if (owner->tick != NULL)
            owner->tick(owner->context);
    }
}
