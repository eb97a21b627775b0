#include "cpython/record/capture/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"

enum {
    TRACE_OPTIONS = PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                    PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC,
    /* Most system calls are over within the first nap. Later naps double, to spare the CPU. */
    FIRST_NAP_MICROSECONDS = 10,
    LONGEST_NAP_MICROSECONDS = 2000,
};

/* The child waits until it is traced, and sends back the errno of a failed exec. */
_Noreturn static void become_program(int channel, char *const *argv, bool quiet) {
    char go;
    if (read(channel, &go, 1) == 1) {
        if (quiet)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(argv[0], argv);
        int cause = errno;
        (void)!write(channel, &cause, sizeof cause);
    }
    _exit(127);
}

static bool release_child(struct sr_tracee *tracee, int channel, const char *program,
                          struct sr_error *error) {
    int cause = 0;
    if (ptrace(PTRACE_SEIZE, tracee->pid, 0, TRACE_OPTIONS) != 0)
        return sr_lack(error,
                       "cannot trace %s: %s; recording needs ptrace (kernel.yama.ptrace_scope of 0 "
                       "or 1, or in a container --cap-add SYS_PTRACE), and no other tracer",
                       program, strerror(errno));
    if (send(channel, "", 1, MSG_NOSIGNAL) == 1 && read(channel, &cause, sizeof cause) > 0)
        return sr_fail(error, "cannot run %s: %s", program, strerror(cause));
    return true;
}

bool sr_tracee_start(struct sr_tracee *tracee, char *const *argv, bool quiet,
                     struct sr_error *error) {
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return sr_lack(error, "cannot start %s: %s", argv[0], strerror(errno));
    pid_t pid = sr_fork();
    if (pid == 0) {
        close(channel[0]);
        become_program(channel[1], argv, quiet);
    }
    bool started = pid > 0 || sr_lack(error, "cannot start %s: %s", argv[0], strerror(errno));
    close(channel[1]);
    if (started) {
        tracee->pid = pid;
        *SR_PUSH(tracee->threads) = (struct sr_traced_thread){.tid = pid};
        started = release_child(tracee, channel[0], argv[0], error);
    }
    close(channel[0]);
    return started;
}

int sr_pending_signal(const struct sr_traced_thread *thread) {
    return thread->state == SR_TASK_STOPPED && thread->status >> 16 == 0 ? WSTOPSIG(thread->status)
                                                                         : 0;
}

static int open_task_status(const struct sr_tracee *tracee, pid_t tid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", (int)tracee->pid, (int)tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* The letter that ps shows, or 0 if it is no thread of the program. */
static char state_letter(const struct sr_tracee *tracee, pid_t tid) {
    char text[128] = "";
    int file = open_task_status(tracee, tid);
    if (file < 0)
        return 0;
    (void)!read(file, text, sizeof text - 1);
    close(file);
    const char *name_end = strrchr(text, ')');
    return name_end == NULL ? '?' : name_end[2];
}

bool sr_tracee_is_asleep(const struct sr_tracee *tracee, pid_t tid) {
    return state_letter(tracee, tid) == 'S';
}

static struct sr_traced_thread *find_thread(struct sr_tracee *tracee, pid_t tid) {
    for (size_t i = 0; i < tracee->threads.count; i++)
        if (tracee->threads.items[i].tid == tid && tracee->threads.items[i].state != SR_TASK_ENDED)
            return &tracee->threads.items[i];
    if (state_letter(tracee, tid) == 0)
        return NULL;
    *SR_PUSH(tracee->threads) = (struct sr_traced_thread){.tid = tid};
    return &SR_LAST(tracee->threads);
}

static void pass_on(struct sr_tracee *tracee, pid_t child, int status) {
    size_t i = 0;
    while (i < tracee->children.count && tracee->children.items[i] != child)
        i++;
    if (i == tracee->children.count)
        *SR_PUSH(tracee->children) = child;
    if (!WIFSTOPPED(status)) {
        tracee->children.items[i] = SR_LAST(tracee->children);
        tracee->children.count--;
        return;
    }
    int signal_number = status >> 16 == 0 ? WSTOPSIG(status) : 0;
    tracee->child_stopped |= signal_number == SIGSTOP;
    ptrace(PTRACE_CONT, child, 0, signal_number == SIGSTOP ? 0 : signal_number);
}

static bool reap(struct sr_tracee *tracee, int flags) {
    int status = 0;
    pid_t tid = waitpid(-1, &status, __WALL | flags);
    if (tid < 0 && errno == ECHILD)
        for (size_t i = 0; i < tracee->threads.count; i++)
            tracee->threads.items[i].state = SR_TASK_ENDED;
    if (tid <= 0)
        return false;
    struct sr_traced_thread *thread = find_thread(tracee, tid);
    if (thread == NULL) {
        pass_on(tracee, tid, status);
        return true;
    }
    thread->state = WIFSTOPPED(status) ? SR_TASK_STOPPED : SR_TASK_ENDED;
    thread->status = status;
    unsigned long born = 0;
    /* A new thread may not report for a while, and must not be missed when all are stopped. */
    if (status >> 16 == PTRACE_EVENT_CLONE && ptrace(PTRACE_GETEVENTMSG, tid, 0, &born) == 0)
        find_thread(tracee, (pid_t)born);
    if (status >> 16 == PTRACE_EVENT_EXEC)
        tracee->threads.count = 1;
    return true;
}

bool sr_tracee_is_interrupted(const struct sr_tracee *tracee) {
    return tracee->interrupted != NULL && tracee->interrupted();
}

bool sr_tracee_wait(struct sr_tracee *tracee, double seconds) {
    if (seconds < 0)
        return reap(tracee, 0);
    double deadline = sr_now() + seconds;
    for (long nap = FIRST_NAP_MICROSECONDS; !reap(tracee, WNOHANG);
         nap = SR_MIN(nap * 2, (long)LONGEST_NAP_MICROSECONDS)) {
        if (sr_now() >= deadline || sr_tracee_is_interrupted(tracee))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = nap * 1000}, NULL);
    }
    return true;
}

/* Those stops lie inside a system call, whose writes are still to come. */
static bool is_inside_call(const struct sr_traced_thread *thread) {
    int event = thread->status >> 16;
    return thread->state == SR_TASK_STOPPED && event != 0 && event != PTRACE_EVENT_STOP;
}

void sr_tracee_stop_all(struct sr_tracee *tracee) {
    for (bool running = true; running && !sr_tracee_is_interrupted(tracee);) {
        running = false;
        for (size_t i = 0; i < tracee->threads.count; i++) {
            struct sr_traced_thread *thread = &tracee->threads.items[i];
            bool inside = is_inside_call(thread);
            /* A main thread that ends before the others is not reported until they have. */
            if (!inside && (thread->state != SR_TASK_RUNNING ||
                            (i == 0 && state_letter(tracee, thread->tid) == 'Z')))
                continue;
            ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
            if (inside)
                ptrace(PTRACE_CONT, thread->tid, 0, 0);
            thread->state = SR_TASK_RUNNING;
            running = true;
        }
        if (running)
            sr_tracee_wait(tracee, 0.1);
    }
}

struct sr_exit_text sr_describe_exit(int status) {
    struct sr_exit_text fate;
    if (WIFSIGNALED(status))
        snprintf(fate.text, sizeof fate.text, "was killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(fate.text, sizeof fate.text, "exited with status %d", WEXITSTATUS(status));
    return fate;
}

/* Resumes the stopped threads, unless one has raised SIGSTOP. That signal is never delivered. */
static bool resume_or_open(struct sr_tracee *tracee) {
    for (size_t i = 0; i < tracee->threads.count; i++) {
        struct sr_traced_thread *thread = &tracee->threads.items[i];
        if (sr_pending_signal(thread) == SIGSTOP) {
            thread->status = PTRACE_EVENT_STOP << 16;
            return true;
        }
        if (thread->state == SR_TASK_STOPPED) {
            ptrace(PTRACE_CONT, thread->tid, 0, sr_pending_signal(thread));
            thread->state = SR_TASK_RUNNING;
        }
    }
    return false;
}

static void forget_ended_threads(struct sr_tracee *tracee) {
    size_t kept = 1;
    for (size_t i = 1; i < tracee->threads.count; i++)
        if (tracee->threads.items[i].state != SR_TASK_ENDED)
            tracee->threads.items[kept++] = tracee->threads.items[i];
    tracee->threads.count = kept;
}

#define HOW_TO_OPEN "have it raise SIGSTOP, or give --after SECONDS"

bool sr_tracee_run_to_window(struct sr_tracee *tracee, double seconds, bool opens_on_time,
                             struct sr_error *error) {
    double deadline = sr_now() + seconds;
    bool opened = false;
    while (!opened && tracee->threads.items[0].state != SR_TASK_ENDED && !tracee->child_stopped &&
           !sr_tracee_is_interrupted(tracee) && sr_now() < deadline) {
        sr_tracee_wait(tracee, SR_MAX(deadline - sr_now(), 0.0));
        forget_ended_threads(tracee);
        opened = resume_or_open(tracee);
    }
    sr_tracee_stop_all(tracee);
    forget_ended_threads(tracee);
    const struct sr_traced_thread *main_thread = &tracee->threads.items[0];
    if (sr_tracee_is_interrupted(tracee))
        return sr_fail(error, "interrupted");
    if (tracee->child_stopped && !opened)
        return sr_fail(error, "the program forked, and the child raised SIGSTOP; only the process "
                              "that was started is recorded, so it must open the window itself");
    if (main_thread->state == SR_TASK_ENDED)
        return sr_fail(error, "the program %s before the window opened%s",
                       sr_describe_exit(main_thread->status).text,
                       main_thread->status != 0 ? ""
                       : opens_on_time          ? "; give a shorter --after"
                                                : "; " HOW_TO_OPEN);
    if (!opened && !opens_on_time)
        return sr_fail(error,
                       "the program did not open the window within %g s (--timeout); " HOW_TO_OPEN,
                       seconds);
    return main_thread->state == SR_TASK_STOPPED ||
           sr_fail(error, "the program's main thread ended before the window opened");
}

void sr_tracee_kill(struct sr_tracee *tracee) {
    if (tracee->pid > 0) {
        if (tracee->threads.items[0].state != SR_TASK_ENDED)
            kill(tracee->pid, SIGKILL);
        for (size_t i = 0; i < tracee->children.count; i++)
            kill(tracee->children.items[i], SIGKILL);
        int status;
        for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0 || errno == EINTR;)
            if (tid > 0 && WIFSTOPPED(status))
                kill(tid, SIGKILL); /* born a moment ago */
    }
    SR_RELEASE(tracee->threads);
    SR_RELEASE(tracee->children);
    *tracee = (struct sr_tracee){0};
}
