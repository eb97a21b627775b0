#include "unwinders/profilers/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/uninstrumented.h"
#include "run/isolate/worker.h"
#include "unwinders/profilers/filter.h"

/* The child's descriptors: its three standard streams, and one to tell us how its start went. */
enum { CHILD_CHANNEL = 3, CHILD_DESCRIPTORS };

int sr_watch_process(pid_t pid) {
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

void sr_adopt_orphans(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void close_from(int first) {
    if (syscall(SYS_close_range, first, UINT_MAX, 0) == 0)
        return;
    for (long descriptor = sysconf(_SC_OPEN_MAX) - 1; descriptor >= first; descriptor--)
        close((int)descriptor);
}

static _Noreturn void stand_in_until_exit_of(int launcher) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* It must outlive the launcher, to end the group. */
    if (prctl(PR_SET_PDEATHSIG, 0) != 0 || setpgid(0, 0) != 0)
        _exit(1);
    /* A name of its own, so that killing stackrace by name leaves it to do its work. */
    prctl(PR_SET_NAME, "sr-stand-in");
    dup2(launcher, 0);
    close_from(1);
    struct pollfd watch = {.fd = 0, .events = POLLIN};
    while (poll(&watch, 1, -1) < 0 && errno == EINTR)
        continue;
    kill(0, SIGKILL);
    _exit(1);
}

bool sr_launch_stand_in(struct sr_launch *launch, struct sr_error *error) {
    *launch = (struct sr_launch){.listener = -1, .input = -1, .output = -1, .errors = -1};
    int self = sr_watch_process(getpid());
    if (self < 0)
        return sr_lack(error, "running a profiler needs Linux 5.9 or later: pidfd_open: %s",
                       strerror(errno));
    sr_adopt_orphans();
    pid_t pid = sr_fork();
    if (pid == 0)
        stand_in_until_exit_of(self);
    int cause = errno;
    close(self);
    if (pid < 0)
        return sr_lack(error, "cannot start a process: %s", strerror(cause));
    setpgid(pid, pid); /* as the child does, so that the group exists whichever runs first */
    launch->stand_in = pid;
    sr_worker_set_child_group(pid);
    return true;
}

/* A message on the channel is an errno, and with errno 0 a descriptor. Returns the errno, or 0 at
 * the channel's end. Sets *descriptor if one came. */
static int receive_message(int channel, int *descriptor) {
    int cause = 0, received;
    if (sr_receive_descriptor(channel, &cause, &received) && received >= 0)
        *descriptor = received;
    return cause;
}

static void take_descriptors(const int ends[CHILD_DESCRIPTORS]) {
    int raised[CHILD_DESCRIPTORS];
    for (int i = 0; i < CHILD_DESCRIPTORS; i++)
        raised[i] = fcntl(ends[i], F_DUPFD, CHILD_DESCRIPTORS);
    for (int i = 0; i < CHILD_DESCRIPTORS; i++)
        dup2(raised[i], i);
    fcntl(CHILD_CHANNEL, F_SETFD, FD_CLOEXEC);
    close_from(CHILD_DESCRIPTORS);
}

/* Ignored and blocked signals would outlast the exec. */
static void restore_signals(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Makes a build with a sanitizer end at its first report, and write that where we read it. These
 * come after the user's own options, and so win. */
static void set_sanitizer_options(void) {
    static const char *const variables[] = {"ASAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS",
                                            "TSAN_OPTIONS", "LSAN_OPTIONS"};
    static const char options[] =
        "halt_on_error=1:exitcode=1:log_path=stderr:symbolize=1:print_stacktrace=1"
        ":handle_abort=1:handle_sigill=1" /* a failed assertion gets its frames */
        ":allocator_may_return_null=1"    /* as malloc would for a torn size */
        ":detect_leaks=0"                 /* it would fail, for want of ptrace */
        ":verify_asan_link_order=0";      /* stdbuf preloads a library */
    for (size_t i = 0; i < SR_COUNT_OF(variables); i++) {
        const char *own = getenv(variables[i]);
        struct sr_text value = {0};
        sr_text_printf(&value, "%s:%s", own != NULL ? own : "", options);
        setenv(variables[i], value.bytes, 1);
        sr_text_release(&value);
    }
}

/* Returns only after a failure, with errno set. */
static void become_profiler(pid_t group, const struct sr_words *command,
                            const struct sr_words *environment, enum sr_pace pace) {
    if (setpgid(0, group) != 0)
        return;
    restore_signals();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* a search may crash it thousands of times */
    set_sanitizer_options();
    setenv("RUST_BACKTRACE", "1", 1);
    for (size_t i = 0; i < environment->count; i++)
        putenv(environment->items[i]);
    int listener = sr_filter_install(pace == SR_PACE_SLEEP || pace == SR_PACE_UNTIL_EXIT);
    if (listener < 0 || !sr_send_descriptor(CHILD_CHANNEL, 0, listener))
        return;
    close(listener);
    execvp(command->items[0], command->items);
}

static bool open_streams(int ours[CHILD_DESCRIPTORS], int theirs[CHILD_DESCRIPTORS]) {
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) {
        /* Those that we write to are sockets, which can be told not to raise SIGPIPE. */
        bool inbound = i == STDOUT_FILENO || i == STDERR_FILENO;
        int type = (i == CHILD_CHANNEL ? SOCK_SEQPACKET : SOCK_STREAM) | SOCK_CLOEXEC;
        int pair[2];
        if ((inbound ? pipe2(pair, O_CLOEXEC) : socketpair(AF_UNIX, type, 0, pair)) != 0)
            return false;
        ours[i] = pair[0];
        theirs[i] = pair[1];
        if (i != CHILD_CHANNEL)
            fcntl(ours[i], F_SETFL, O_NONBLOCK);
    }
    return true;
}

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static bool await_start(struct sr_launch *launch, int channel, const char *program,
                        struct sr_error *error) {
    int cause = receive_message(channel, &launch->listener);
    if (launch->listener < 0)
        return sr_lack(error,
                       "cannot intercept %s with seccomp: %s. That needs Linux 5.9 or later, and "
                       "no other seccomp supervisor above this process",
                       program, strerror(cause));
    sr_filter_wake_on_same_cpu(launch->listener);
    int none = -1;
    cause = receive_message(channel, &none);
    return cause == 0 || sr_lack(error, "cannot run %s: %s", program, strerror(cause));
}

bool sr_launch_profiler(struct sr_launch *launch, const struct sr_words *command,
                        const struct sr_words *environment, enum sr_pace pace,
                        struct sr_error *error) {
    int ours[CHILD_DESCRIPTORS] = {-1, -1, -1, -1};
    int theirs[CHILD_DESCRIPTORS] = {-1, -1, -1, -1};
    pid_t pid = open_streams(ours, theirs) ? sr_fork() : -1;
    if (pid == 0) {
        sr_uninstrumented_begin();
        take_descriptors(theirs);
        become_profiler(launch->stand_in, command, environment, pace);
        send(CHILD_CHANNEL, &errno, sizeof errno, MSG_NOSIGNAL);
        _exit(1);
    }
    int cause = errno;
    for (int i = 0; i < CHILD_DESCRIPTORS; i++)
        close_descriptor(&theirs[i]);
    launch->profiler = pid;
    launch->input = ours[STDIN_FILENO];
    launch->output = ours[STDOUT_FILENO];
    launch->errors = ours[STDERR_FILENO];
    bool started = pid < 0 ? sr_lack(error, "cannot start a process: %s", strerror(cause))
                           : await_start(launch, ours[CHILD_CHANNEL], command->items[0], error);
    close_descriptor(&ours[CHILD_CHANNEL]);
    if (pace != SR_PACE_REQUEST)
        close_descriptor(&launch->input);
    return started;
}

void sr_launch_end(struct sr_launch *launch) {
    if (launch->stand_in == 0)
        return;
    sr_worker_set_child_group(0);
    sr_process_group_end(launch->stand_in);
    sr_launch_forget(launch);
}

void sr_launch_reap_orphans(const struct sr_launch *launch) {
    while (waitpid(-launch->stand_in, NULL, WNOHANG) > 0)
        continue;
}

void sr_launch_forget(struct sr_launch *launch) {
    if (launch->stand_in == 0)
        return;
    close_descriptor(&launch->listener);
    close_descriptor(&launch->input);
    close_descriptor(&launch->output);
    close_descriptor(&launch->errors);
    launch->stand_in = launch->profiler = 0;
}
