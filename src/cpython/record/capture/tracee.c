#include "cpython/record/capture/tracee.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "cpython/record/capture/relaunch.h"

enum {
    TRACE_OPTIONS = PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                    PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD,
    CALL_STOP = SIGTRAP | 0x80,
    PLAIN_STOP = PTRACE_EVENT_STOP << 16,
};

/* An interruption may come just before a wait begins. */
#define LONGEST_WAIT_SECONDS 0.05

static sigset_t child_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

static void block_child_signal(int how) {
    sigset_t set = child_signal();
    sigprocmask(how, &set, NULL);
}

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
    block_child_signal(SIG_BLOCK);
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

static int signal_of(int status) {
    return status >> 16 == 0 && WSTOPSIG(status) != CALL_STOP ? WSTOPSIG(status) : 0;
}

int sr_pending_signal(const struct sr_traced_thread *thread) {
    return thread->state == SR_TASK_STOPPED ? signal_of(thread->status) : 0;
}

void sr_tracee_resume(struct sr_traced_thread *thread, int signal) {
    if (thread->state != SR_TASK_STOPPED)
        return;
    ptrace(PTRACE_CONT, thread->tid, 0, signal);
    thread->state = SR_TASK_RUNNING;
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

bool sr_tracee_is_all_asleep(const struct sr_tracee *tracee) {
    for (size_t i = 0; i < tracee->threads.count; i++)
        if (tracee->threads.items[i].state != SR_TASK_ENDED &&
            !sr_tracee_is_asleep(tracee, tracee->threads.items[i].tid))
            return false;
    return true;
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

static void forget_other(struct sr_tracee *tracee, pid_t tid) {
    size_t kept = 0;
    for (size_t i = 0; i < tracee->others.count; i++)
        if (tracee->others.items[i] != tid)
            tracee->others.items[kept++] = tracee->others.items[i];
    tracee->others.count = kept;
}

static void let_run(const struct sr_tracee *tracee, pid_t tid, int status) {
    bool watches_calls = tracee->opening != NULL && tracee->opening->is_ready != NULL;
    int signal = signal_of(status);
    ptrace(watches_calls ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, signal == SIGSTOP ? 0 : signal);
}

static void pass_on(struct sr_tracee *tracee, pid_t tid, int status) {
    forget_other(tracee, tid);
    if (WIFSTOPPED(status)) {
        *SR_PUSH(tracee->others) = tid;
        let_run(tracee, tid, status);
    }
}

/* 0 if the thread is gone. */
static pid_t process_of(pid_t tid) {
    char path[32];
    struct sr_text status = {0};
    struct sr_error ignored;
    snprintf(path, sizeof path, "/proc/%d/status", (int)tid);
    sr_file_read(path, 1 << 20, &status, &ignored);
    const char *line = strstr(sr_text_string(&status), "\nTgid:");
    pid_t pid = line == NULL ? 0 : (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10);
    sr_text_release(&status);
    return pid;
}

/* The threads of the process that was the tracee's join the others. All must be running. */
static void change_process(struct sr_tracee *tracee, pid_t pid) {
    for (size_t i = 0; i < tracee->threads.count; i++)
        if (tracee->threads.items[i].state != SR_TASK_ENDED)
            *SR_PUSH(tracee->others) = tracee->threads.items[i].tid;
    tracee->pid = pid;
    tracee->threads.count = 1;
    tracee->threads.items[0] = (struct sr_traced_thread){.tid = pid};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *tasks = opendir(path);
    for (const struct dirent *entry; tasks != NULL && (entry = readdir(tasks)) != NULL;) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0 && find_thread(tracee, tid) != NULL)
            forget_other(tracee, tid);
    }
    if (tasks != NULL)
        closedir(tasks);
}

static bool opens_window(const struct sr_opening *opening, pid_t tid, int status) {
    struct user_regs_struct call;
    if (WSTOPSIG(status) != CALL_STOP)
        return signal_of(status) == SIGSTOP;
    /* On the way in, the result is ENOSYS. */
    return opening->is_ready != NULL && ptrace(PTRACE_GETREGS, tid, 0, &call) == 0 &&
           call.orig_rax == SYS_mmap && (int64_t)call.rax != -ENOSYS &&
           opening->is_ready(tid, opening->context);
}

/* Returns the status that the stop is to have. */
static int note_early_stop(struct sr_tracee *tracee, pid_t tid, int status) {
    if (status >> 16 == PTRACE_EVENT_EXEC && tracee->valgrind != NULL)
        sr_relaunch_under_valgrind(tid, tracee->valgrind);
    pid_t pid = opens_window(tracee->opening, tid, status) ? process_of(tid) : 0;
    if (pid == 0)
        return status;
    if (pid != tracee->pid)
        change_process(tracee, pid);
    tracee->opening = NULL;
    return PLAIN_STOP | W_STOPCODE(SIGTRAP);
}

static bool reap(struct sr_tracee *tracee, int flags) {
    int status = 0;
    pid_t tid = waitpid(-1, &status, __WALL | flags);
    if (tid < 0 && errno == ECHILD)
        for (size_t i = 0; i < tracee->threads.count; i++)
            tracee->threads.items[i].state = SR_TASK_ENDED;
    if (tid <= 0)
        return false;
    if (tracee->opening != NULL && WIFSTOPPED(status))
        status = note_early_stop(tracee, tid, status);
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
    sigset_t stops = child_signal();
    while (!reap(tracee, WNOHANG)) {
        double left = SR_MIN(deadline - sr_now(), LONGEST_WAIT_SECONDS);
        if (left <= 0)
            return false;
        sigtimedwait(&stops, NULL, &(struct timespec){.tv_nsec = (long)(left * 1e9)});
        if (sr_tracee_is_interrupted(tracee))
            return reap(tracee, WNOHANG);
    }
    return true;
}

bool sr_is_inside_call(const struct sr_traced_thread *thread) {
    int event = thread->status >> 16;
    return thread->state == SR_TASK_STOPPED && event != 0 && event != PTRACE_EVENT_STOP;
}

void sr_tracee_stop_all(struct sr_tracee *tracee) {
    for (bool running = true; running;) {
        running = false;
        for (size_t i = 0; i < tracee->threads.count; i++) {
            struct sr_traced_thread *thread = &tracee->threads.items[i];
            bool inside = sr_is_inside_call(thread);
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

void sr_tracee_forget_ended_threads(struct sr_tracee *tracee) {
    size_t kept = 1;
    for (size_t i = 1; i < tracee->threads.count; i++)
        if (tracee->threads.items[i].state != SR_TASK_ENDED)
            tracee->threads.items[kept++] = tracee->threads.items[i];
    tracee->threads.count = kept;
}

#define HOW_TO_OPEN "have it raise SIGSTOP, or give --after SECONDS or --whole"

static void let_all_run(struct sr_tracee *tracee) {
    for (size_t i = 0; i < tracee->threads.count; i++) {
        struct sr_traced_thread *thread = &tracee->threads.items[i];
        if (thread->state == SR_TASK_STOPPED) {
            let_run(tracee, thread->tid, thread->status);
            thread->state = SR_TASK_RUNNING;
        }
    }
}

static double sum_delays(const struct sr_tracee *tracee, const struct sr_opening *opening) {
    double sum = opening->delay(tracee->pid);
    for (size_t i = 0; i < tracee->others.count; i++)
        if (process_of(tracee->others.items[i]) == tracee->others.items[i])
            sum += opening->delay(tracee->others.items[i]);
    return sum;
}

bool sr_tracee_run_to_window(struct sr_tracee *tracee, const struct sr_opening *opening,
                             struct sr_error *error) {
    double began = sr_now(), deadline = began + opening->seconds;
    tracee->opening = opening;
    while (tracee->opening != NULL && tracee->threads.items[0].state != SR_TASK_ENDED &&
           !sr_tracee_is_interrupted(tracee)) {
        let_all_run(tracee);
        if (sr_now() >= deadline && opening->delay != NULL)
            deadline = began + opening->seconds + sum_delays(tracee, opening);
        if (sr_now() >= deadline)
            break;
        sr_tracee_wait(tracee, SR_MAX(deadline - sr_now(), 0.0));
        sr_tracee_forget_ended_threads(tracee);
    }
    bool opened = tracee->opening == NULL;
    tracee->opening = NULL;
    sr_tracee_stop_all(tracee);
    sr_tracee_forget_ended_threads(tracee);
    const struct sr_traced_thread *main_thread = &tracee->threads.items[0];
    if (sr_tracee_is_interrupted(tracee))
        return sr_fail(error, "interrupted");
    if (opening->is_ready != NULL && !opened)
        return sr_fail(error, "the program started no Python that has a layout: it %s",
                       main_thread->state == SR_TASK_ENDED
                           ? sr_describe_exit(main_thread->status).text
                           : "ran until --timeout");
    if (main_thread->state == SR_TASK_ENDED)
        return sr_fail(error, "the program %s before the window opened%s",
                       sr_describe_exit(main_thread->status).text,
                       main_thread->status != 0 ? ""
                       : opening->on_time       ? "; give a shorter --after"
                                                : "; " HOW_TO_OPEN);
    if (!opened && !opening->on_time)
        return sr_fail(error,
                       "the program did not open the window within %g s (--timeout); " HOW_TO_OPEN,
                       opening->seconds);
    return main_thread->state == SR_TASK_STOPPED ||
           sr_fail(error, "the program's main thread ended before the window opened");
}

void sr_tracee_return_to(struct sr_tracee *tracee, pid_t pid) {
    if (pid != tracee->pid)
        change_process(tracee, pid);
    while (tracee->others.count > 0) {
        for (size_t i = 0; i < tracee->others.count; i++)
            kill(tracee->others.items[i], SIGKILL);
        if (!reap(tracee, 0) && errno == ECHILD)
            tracee->others.count = 0;
    }
}

void sr_tracee_kill(struct sr_tracee *tracee) {
    if (tracee->pid > 0) {
        if (tracee->threads.items[0].state != SR_TASK_ENDED)
            kill(tracee->pid, SIGKILL);
        for (size_t i = 0; i < tracee->others.count; i++)
            kill(tracee->others.items[i], SIGKILL);
        int status;
        for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0 || errno == EINTR;)
            if (tid > 0 && WIFSTOPPED(status))
                kill(tid, SIGKILL); /* born a moment ago */
    }
    SR_RELEASE(tracee->threads);
    SR_RELEASE(tracee->others);
    *tracee = (struct sr_tracee){0};
    block_child_signal(SIG_UNBLOCK);
}
