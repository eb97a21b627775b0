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

/* One message on the channel: an errno, and with errno 0 a descriptor. */
struct message {
    int cause;
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
};

static void prepare_message(struct message *message) {
    memset(message, 0, sizeof *message);
    message->content = (struct iovec){&message->cause, sizeof message->cause};
    message->header.msg_iov = &message->content;
    message->header.msg_iovlen = 1;
    message->header.msg_control = message->control;
    message->header.msg_controllen = sizeof message->control;
}

static bool send_listener(int listener) {
    struct message message;
    prepare_message(&message);
    struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    control->cmsg_len = CMSG_LEN(sizeof listener);
    memcpy(CMSG_DATA(control), &listener, sizeof listener);
    return sendmsg(CHILD_CHANNEL, &message.header, MSG_NOSIGNAL) > 0;
}

/* Returns the errno that came, or 0 at the channel's end. Sets *descriptor if one came. */
static int receive_message(int channel, int *descriptor) {
    struct message message;
    prepare_message(&message);
    while (recvmsg(channel, &message.header, MSG_CMSG_CLOEXEC) < 0)
        if (errno != EINTR)
            return errno;
    struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
    if (control != NULL && control->cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
    return message.cause;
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

/* Returns only after a failure, with errno set. */
static void become_profiler(pid_t group, const struct sr_words *command,
                            const struct sr_words *environment, enum sr_pace pace) {
    if (setpgid(0, group) != 0)
        return;
    restore_signals();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* a search may crash it thousands of times */
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1); /* it would fail, for want of ptrace */
    for (size_t i = 0; i < environment->count; i++)
        putenv(environment->items[i]);
    int listener = sr_filter_install(pace == SR_PACE_SLEEP);
    if (listener < 0 || !send_listener(listener))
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
