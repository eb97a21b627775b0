#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POLLS_PER_SECOND = 200 };

static void add_slice(struct sr_words *words, struct sr_slice word) {
    SR_RESERVE(*words, words->count + 2);
    words->items[words->count++] = sr_slice_copy(word);
}

void sr_words_add(struct sr_words *words, const char *word) {
    add_slice(words, sr_slice_of(word));
}

void sr_words_add_option(struct sr_words *words, const char *name, const char *value) {
    if (value == NULL)
        return;
    sr_words_add(words, name);
    sr_words_add(words, value);
}

void sr_words_add_all(struct sr_words *words, char *const *list) {
    for (; *list != NULL; list++)
        sr_words_add(words, *list);
}

void sr_words_add_split(struct sr_words *words, const char *text) {
    struct sr_slice rest = sr_slice_of(text != NULL ? text : "");
    for (struct sr_slice word; (word = sr_slice_word(&rest)).length > 0;)
        add_slice(words, word);
}

void sr_words_quote(const struct sr_words *words, struct sr_text *text) {
    for (size_t i = 0; i < words->count; i++) {
        sr_text_append(text, " ", i > 0);
        sr_text_append_shell_word(text, words->items[i]);
    }
}

void sr_words_release(struct sr_words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    SR_RELEASE(*words);
}

int sr_fork(void) {
    /* An ignored SIGCHLD is inherited, and would discard the child's status. */
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        (void)signal(SIGCHLD, SIG_DFL);
    (void)fflush(NULL);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return child;
}

static _Noreturn void become(char *const *argv, char *const *settings, struct sr_child channels) {
    for (; settings != NULL && *settings != NULL; settings++)
        putenv(*settings);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0)
        close(STDIN_FILENO);
    if (dup2(channels.out, STDOUT_FILENO) >= 0 && dup2(channels.err, STDERR_FILENO) >= 0)
        execvp(argv[0], argv);
    int cause = errno;
    _exit(write(channels.failure, &cause, sizeof cause) < 0 ? 126 : 127);
}

static void await(pid_t child, unsigned seconds, struct sr_process *process) {
    const struct timespec pause = {0, 1000000000 / POLLS_PER_SECOND};
    uint64_t polls = (uint64_t)seconds * POLLS_PER_SECOND;
    int status = 0;
    struct rusage usage = {0};
    process->timed_out = false;
    for (pid_t ended; (ended = wait4(child, &status, polls > 0 ? WNOHANG : 0, &usage)) != child;) {
        if (ended < 0 && errno != EINTR)
            break;
        if (polls == 0)
            continue;
        nanosleep(&pause, NULL);
        if (--polls == 0)
            process->timed_out = kill(child, SIGKILL) == 0;
    }
    process->code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    process->cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    process->peak_bytes = (uint64_t)usage.ru_maxrss * 1024;
}

static void collect(int file, struct sr_text *text) {
    char block[16384];
    sr_text_clear(text);
    for (ssize_t count; text->length < SR_PROCESS_OUTPUT_LIMIT &&
                        (count = pread(file, block, sizeof block, (off_t)text->length)) > 0;)
        sr_text_append(text, block, (size_t)count);
}

static int open_channel(const char *name) {
    int file = memfd_create(name, MFD_CLOEXEC);
    if (file >= 0)
        fcntl(file, F_SETFL, O_APPEND); /* several processes may write at once */
    return file;
}

struct sr_child sr_child_start(char *const *argv, char *const *settings) {
    struct sr_child child = {0, open_channel("out"), open_channel("err"), open_channel("failure")};
    child.pid = child.out < 0 || child.err < 0 || child.failure < 0 ? -1 : sr_fork();
    if (child.pid == 0)
        become(argv, settings, child);
    if (child.pid < 0)
        child.pid = -errno;
    return child;
}

bool sr_child_has_ended(const struct sr_child *child) {
    siginfo_t info = {0};
    return child->pid < 0 ||
           waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

bool sr_child_finish(const struct sr_child *child, const char *name, unsigned seconds,
                     struct sr_process *process, struct sr_error *error) {
    int cause = -child->pid;
    bool started = child->pid > 0;
    if (started) {
        await(child->pid, seconds, process);
        collect(child->out, &process->out);
        collect(child->err, &process->err);
        started = pread(child->failure, &cause, sizeof cause, 0) <= 0;
    }
    close(child->out);
    close(child->err);
    close(child->failure);
    return started || sr_lack(error, "cannot start %s: %s", name, strerror(cause));
}

bool sr_process_run(char *const *argv, char *const *settings, unsigned seconds,
                    struct sr_process *process, struct sr_error *error) {
    struct sr_child child = sr_child_start(argv, settings);
    return sr_child_finish(&child, argv[0], seconds, process, error);
}

void sr_process_release(struct sr_process *process) {
    sr_text_release(&process->out);
    sr_text_release(&process->err);
}

struct sr_slice sr_process_last_complaint(const struct sr_process *process) {
    struct sr_slice last = sr_slice_of("");
    struct sr_lines lines = sr_lines_of(sr_text_slice(&process->err));
    for (struct sr_slice line; sr_lines_next(&lines, &line);)
        if (sr_slice_trim(line).length > 0)
            last = line;
    return last;
}

void sr_process_group_end(int group) {
    kill(-group, SIGKILL);
    while (waitpid(-group, NULL, __WALL) > 0 || errno == EINTR)
        continue;
}

struct socket_message {
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
};

static void prepare_socket_message(struct socket_message *message, void *number) {
    *message = (struct socket_message){.content = {number, sizeof(int)}};
    message->header.msg_iov = &message->content;
    message->header.msg_iovlen = 1;
    message->header.msg_control = message->control;
    message->header.msg_controllen = sizeof message->control;
}

bool sr_send_descriptor(int socket, int number, int descriptor) {
    struct socket_message message;
    prepare_socket_message(&message, &number);
    struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    control->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message.header, MSG_NOSIGNAL)) > 0;
}

bool sr_receive_descriptor(int socket, int *number, int *descriptor) {
    struct socket_message message;
    prepare_socket_message(&message, number);
    *descriptor = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC)) <= 0)
        return false;
    struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
    if (control != NULL && control->cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
    return true;
}
