#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POLLS_PER_SECOND = 200 };

static void add_slice(struct sr_words *words, struct sr_slice word) {
    SR_RESERVE(*words, words->count + 2);
    char *copy = sr_alloc(word.length + 1);
    memcpy(copy, word.bytes, word.length);
    words->items[words->count++] = copy;
}

void sr_words_add(struct sr_words *words, const char *word) {
    add_slice(words, sr_slice_of(word));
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

/* Files in memory, not pipes: the child never waits for us, and we never wait for its children. */
struct channels {
    int out, err;
    int failure; /* takes the errno of a failed exec */
};

static _Noreturn void become(char *const *argv, char *const *settings, struct channels channels) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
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
    process->timed_out = false;
    for (pid_t ended; (ended = waitpid(child, &status, polls > 0 ? WNOHANG : 0)) != child;) {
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

bool sr_process_run(char *const *argv, char *const *settings, unsigned seconds,
                    struct sr_process *process, struct sr_error *error) {
    /* An ignored SIGCHLD is inherited, and would discard the child's status. */
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        (void)signal(SIGCHLD, SIG_DFL);
    struct channels channels = {open_channel("out"), open_channel("err"), open_channel("failure")};
    pid_t child = channels.out < 0 || channels.err < 0 || channels.failure < 0 ? -1 : fork();
    if (child == 0)
        become(argv, settings, channels);
    int cause = errno;
    bool started = child > 0;
    if (started) {
        await(child, seconds, process);
        collect(channels.out, &process->out);
        collect(channels.err, &process->err);
        started = pread(channels.failure, &cause, sizeof cause, 0) <= 0;
    }
    close(channels.out);
    close(channels.err);
    close(channels.failure);
    return started || sr_lack(error, "cannot start %s: %s", argv[0], strerror(cause));
}

void sr_process_release(struct sr_process *process) {
    sr_text_release(&process->out);
    sr_text_release(&process->err);
}
