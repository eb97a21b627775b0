/* A caller sends one end of a new socket to the broker, with the number of an interpreter. The
 * broker passes it to that interpreter's owner, which it starts if need be. The owner reads the
 * program from the socket, and answers with a file in memory. */
#include "cpython/program/interpreters.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "cpython/program/outline.h"
#include "cpython/record/capture/warm.h"
#include "engine/timeline/flat.h"
#include "layout/catalog.h"

/* Importing these takes long, and makes every recording larger, so each pair has an interpreter. */
enum { IMPORT_NEEDS = SR_NEEDS_TASKS | SR_NEEDS_GREENLETS, IMPORT_CHOICES = IMPORT_NEEDS + 1 };
/* Enough for a few subinterpreters. */
enum { PROGRAM_INSTRUCTIONS = 1000000000, PROGRAM_SECONDS = 120 };

static const char *const greenlet_table[] = {
#include "greenlet_table.inc"
};

/* A program names the table as its first thread starts. */
static const char greenlet_prelude[] =
    "import os\n"
    "table = Table(8)\n"
    "def getcurrent(real=greenlet.getcurrent):\n"
    "    greenlet.settrace(table.on_switch)\n"
    "    os.access(f'stackrace account\\ngreenlets {table.address}\\n', 0)\n"
    "    return real()\n"
    "greenlet.getcurrent = getcurrent\n";

struct sr_real_pythons {
    struct sr_pythons found;
    pid_t creator, broker;
    int socket;
};

/* The start of an answer's file. */
struct owner_answer {
    enum sr_real_result result;
    struct sr_error error;
    struct sr_recording recording;
};

struct owner {
    const struct sr_python *python;
    unsigned needs;
    struct sr_warm_python *warm;
    struct sr_error trouble; /* why that is null */
    struct owner_answer answer;
};

static volatile sig_atomic_t owner_must_stop;

static void pass_recording(struct sr_flat_cursor *cursor, struct sr_recording *recording) {
    sr_flat_pass_timeline(cursor, &recording->timeline);
    sr_flat_pass_string(cursor, &recording->executable);
    sr_flat_pass_string(cursor, &recording->directory);
    SR_FLAT_PASS(cursor, recording->tids);
    SR_FLAT_PASS(cursor, recording->arguments);
    for (size_t i = 0; i < recording->arguments.count; i++)
        sr_flat_pass_string(cursor, &recording->arguments.items[i]);
    SR_FLAT_PASS(cursor, recording->mappings);
    for (size_t i = 0; i < recording->mappings.count; i++)
        sr_flat_pass_string(cursor, &recording->mappings.items[i].path);
}

/* ---- An owner ---- */

static void ask_owner_to_stop(int number) {
    owner_must_stop = number;
}

static bool is_owner_stopping(void) {
    return owner_must_stop != 0;
}

/* What is in the environment changes the heap, and with it the stores of the allocator. */
static void clear_environment(void) {
    static const char *const kept[] = {"PYTHON*", "LD_*", "*SAN_OPTIONS=*", "HOME=*", "TMPDIR=*"};
    struct sr_words settings = {0};
    for (char **setting = environ; *setting != NULL; setting++)
        for (size_t i = 0; i < SR_COUNT_OF(kept); i++)
            if (fnmatch(kept[i], *setting, 0) == 0)
                sr_words_add(&settings, *setting);
    clearenv();
    for (size_t i = 0; i < settings.count; i++)
        putenv(settings.items[i]);
    setenv("PYTHONHASHSEED", "0", 1);
    /* A reused C stack would hold just what the next lap is about to write there. */
    setenv("GLIBC_TUNABLES", "glibc.pthread.stack_cache_size=0", 1);
}

/* Adds the last thing that Python printed, and forgets it. */
static void add_complaint(struct sr_error *error) {
    struct sr_process printed = {0};
    char bytes[4096];
    off_t end = lseek(STDERR_FILENO, 0, SEEK_END);
    ssize_t count = pread(STDERR_FILENO, bytes, sizeof bytes, SR_MAX(end - (off_t)sizeof bytes, 0));
    sr_text_append(&printed.err, bytes, (size_t)SR_MAX(count, 0));
    struct sr_slice line = sr_process_last_complaint(&printed);
    size_t length = strlen(error->text);
    if (line.length > 0)
        snprintf(error->text + length, sizeof error->text - length, " (%.*s)",
                 (int)SR_MIN(line.length, 200), line.bytes);
    sr_process_release(&printed);
    (void)!ftruncate(STDERR_FILENO, 0);
}

static void start_warm_python(struct owner *owner) {
    static char *argv[4];
    struct sr_text prelude = {0};
    argv[0] = owner->python->path;
    argv[1] = "-P";
    argv[2] = owner->needs & SR_NEEDS_GREENLETS ? NULL : "-S";
    sr_text_printf(&prelude, "import functools, gc, itertools, operator, time, types\n%s",
                   owner->needs & SR_NEEDS_TASKS ? "import asyncio, ctypes\n" : "");
    if (owner->needs & SR_NEEDS_GREENLETS)
        sr_text_printf(&prelude, "%s%s", greenlet_table[0], greenlet_prelude);
    const struct sr_record_options options = {argv, .instructions = PROGRAM_INSTRUCTIONS,
                                              .timeout = PROGRAM_SECONDS, .long_turns = true,
                                              .interrupted = is_owner_stopping};
    struct sr_error cause;
    owner->warm = sr_warm_python_new(&options, prelude.bytes, &cause);
    if (owner->warm == NULL) {
        sr_lack(&owner->trouble, "%s cannot run this case: %s", argv[0], cause.text);
        add_complaint(&owner->trouble);
    }
    sr_text_release(&prelude);
}

static enum sr_real_result record_request(struct owner *owner, struct sr_slice program) {
    struct sr_error *error = &owner->answer.error;
    struct sr_record_report report;
    *error = owner->trouble;
    if (owner->warm == NULL)
        return strstr(error->text, "ModuleNotFoundError") != NULL ? SR_REAL_REFUSED
                                                                  : SR_REAL_FAILED;
    if (sr_warm_python_record(owner->warm, SR_PROGRAM_FILE, program, &owner->answer.recording,
                              &report, error) &&
        (report.ending == SR_ENDING_SIGNAL ||
         sr_lack(error, "the program did not reach its end within the recorder's limits")))
        return SR_REAL_RAN;
    add_complaint(error);
    return strstr(error->text, "RecursionError") != NULL ? SR_REAL_REFUSED : SR_REAL_FAILED;
}

static void answer_request(struct owner *owner, int caller) {
    struct sr_text program = {0};
    char bytes[1 << 16];
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(caller, bytes, sizeof bytes))) > 0;)
        sr_text_append(&program, bytes, (size_t)count);
    struct owner_answer *answer = &owner->answer;
    struct sr_flat_cursor cursor = {.file = memfd_create("recording", MFD_CLOEXEC)};
    answer->result = record_request(owner, sr_text_slice(&program));
    sr_flat_pass(&cursor, (void *)&answer, sizeof *answer);
    if (answer->result == SR_REAL_RAN)
        pass_recording(&cursor, &answer->recording);
    if (!cursor.failed)
        sr_send_descriptor(caller, 0, cursor.file);
    close(cursor.file);
    sr_text_release(&program);
}

static _Noreturn void run_owner(struct owner *owner, int requests) {
    int log = memfd_create("log", 0), number, caller;
    fcntl(log, F_SETFL, O_APPEND);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = ask_owner_to_stop}, NULL);
    clear_environment();
    (void)!chdir("/");
    start_warm_python(owner);
    while (!is_owner_stopping() && sr_receive_descriptor(requests, &number, &caller)) {
        answer_request(owner, caller);
        close(caller);
    }
    sr_warm_python_free(owner->warm);
    _exit(0);
}

/* ---- The broker ---- */

struct owner_link {
    pid_t pid;
    int socket;
};

static void start_owner(struct owner_link *link, const struct sr_pythons *found, int number,
                        int caller) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    *link = (struct owner_link){sr_fork(), ends[0]};
    if (link->pid == 0) {
        close(caller);
        run_owner(&(struct owner){&found->list.items[number / IMPORT_CHOICES],
                                  .needs = (unsigned)number % IMPORT_CHOICES},
                  ends[1]);
    }
    close(ends[1]);
}

static _Noreturn void run_broker(const struct sr_pythons *found, int requests) {
    size_t count = found->list.count * IMPORT_CHOICES;
    struct owner_link *owners = sr_alloc(count * sizeof *owners);
    setpgid(0, 0); /* Ctrl-C is for the search, which may still need us to save its findings */
    for (int number, caller; sr_receive_descriptor(requests, &number, &caller); close(caller)) {
        if (owners[number].pid <= 0)
            start_owner(&owners[number], found, number, caller);
        if (owners[number].pid > 0)
            sr_send_descriptor(owners[number].socket, 0, caller);
    }
    for (size_t i = 0; i < count; i++) {
        if (owners[i].pid > 0) {
            kill(owners[i].pid, SIGTERM);
            shutdown(owners[i].socket, SHUT_RDWR);
        }
    }
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
    _exit(0);
}

/* ---- The caller ---- */

struct sr_real_pythons *sr_real_pythons_new(void) {
    struct sr_real_pythons *pythons = sr_alloc(sizeof *pythons);
    int ends[2] = {-1, -1};
    sr_pythons_find(&pythons->found);
    pythons->creator = getpid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 &&
        (pythons->broker = sr_fork()) == 0)
        run_broker(&pythons->found, ends[1]);
    close(ends[1]);
    pythons->socket = ends[0];
    return pythons;
}

void sr_real_pythons_free(struct sr_real_pythons *pythons) {
    if (pythons == NULL)
        return;
    if (pythons->creator == getpid() && pythons->broker > 0) {
        shutdown(pythons->socket, SHUT_RDWR);
        TEMP_FAILURE_RETRY(waitpid(pythons->broker, NULL, 0));
    }
    close(pythons->socket);
    sr_pythons_release(&pythons->found);
    free(pythons);
}

const struct sr_python *sr_real_pythons_choose(const struct sr_real_pythons *pythons,
                                               const struct sr_layout *build,
                                               struct sr_error *error) {
    const struct sr_python *best = NULL;
    for (size_t i = 0; i < pythons->found.list.count; i++) {
        const struct sr_python *python = &pythons->found.list.items[i];
        const struct sr_layout own = {.version = python->version,
                                      .free_threaded = python->free_threaded};
        if (!sr_layout_same_series(&own, build))
            continue;
        if (python->version == build->version)
            return python;
        if (best == NULL || python->version > best->version)
            best = python;
    }
    if (best == NULL)
        sr_lack(error, "there is no Python %s: put one on PATH or in STACKRACE_PYTHONS",
                sr_layout_series(build).text);
    return best;
}

static int ask_owner(const struct sr_real_pythons *pythons, int number, struct sr_slice program) {
    int ends[2], file = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    bool sent = sr_send_descriptor(pythons->socket, number, ends[1]);
    close(ends[1]);
    for (size_t done = 0; sent && done < program.length;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            send(ends[0], program.bytes + done, program.length - done, MSG_NOSIGNAL));
        sent = count > 0;
        done += (size_t)count;
    }
    if (sent && shutdown(ends[0], SHUT_WR) == 0)
        sr_receive_descriptor(ends[0], &number, &file);
    close(ends[0]);
    return file;
}

enum sr_real_result sr_real_pythons_record(const struct sr_real_pythons *pythons,
                                           const struct sr_python *python, unsigned needs,
                                           struct sr_slice program,
                                           struct sr_shared_recording *shared,
                                           struct sr_error *error) {
    int number = (int)(python - pythons->found.list.items) * IMPORT_CHOICES;
    struct owner_answer answer;
    sr_shared_recording_release(shared);
    int file = ask_owner(pythons, number + (int)(needs & IMPORT_NEEDS), program);
    shared->file = file + 1;
    if (file < 0 || pread(file, &answer, sizeof answer, 0) != sizeof answer) {
        sr_lack(error, "the recorder of %s has ended: is memory short?", python->path);
        return SR_REAL_FAILED;
    }
    *error = answer.error;
    return answer.result;
}

static void unmap_shared(struct sr_shared_recording *shared) {
    if (shared->mapping != NULL)
        munmap(shared->mapping, shared->size);
    shared->mapping = NULL;
}

void sr_shared_recording_view(struct sr_shared_recording *shared, struct sr_recording *recording) {
    unmap_shared(shared);
    shared->size = (size_t)lseek(shared->file - 1, 0, SEEK_END);
    void *mapping =
        mmap(NULL, shared->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, shared->file - 1, 0);
    shared->mapping = sr_require_memory(mapping == MAP_FAILED ? NULL : mapping);
    struct sr_flat_cursor cursor = {.mapping = shared->mapping};
    struct owner_answer *answer = NULL;
    sr_flat_pass(&cursor, (void *)&answer, sizeof *answer);
    pass_recording(&cursor, &answer->recording);
    *recording = answer->recording;
    sr_timeline_renew(&recording->timeline);
}

void sr_shared_recording_release(struct sr_shared_recording *shared) {
    unmap_shared(shared);
    if (shared->file > 0)
        close(shared->file - 1);
    shared->file = 0;
}
