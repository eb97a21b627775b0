#include "cli/python_trial.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/process.h"
#include "cpython/live/snapshot.h"
#include "cpython/record/capture/recorder.h"
#include "layout/catalog.h"

enum { TRIAL_SECONDS = 30, TRIAL_INSTRUCTIONS = 200 };

/* Stops itself, which also opens a recording's window. */
static char trial_program[] = "import _signal\n"
                              "def trial():\n"
                              "    while True: _signal.raise_signal(_signal.SIGSTOP)\n"
                              "trial()\n";

static bool check_trial_stack(json_t *snapshot, struct sr_error *error) {
    const char *leaf = "", *root = "";
    int leaf_line = 0, root_line = 0;
    json_unpack(snapshot, "{s[{s[{sssi}{sssi}!]}]}", "threads", "frames", "name", &leaf, "line",
                &leaf_line, "name", &root, "line", &root_line);
    return (strcmp(leaf, "trial") == 0 && leaf_line == 3 && strcmp(root, "<module>") == 0 &&
            root_line == 4) ||
           sr_fail(error, "it reads a wrong stack: make a layout with 'stackrace layout'");
}

static bool dump_stopped(pid_t pid, struct sr_error *error) {
    siginfo_t change = {0};
    struct sr_attached process;
    waitid(P_PID, (id_t)pid, &change, WSTOPPED | WEXITED | WNOWAIT);
    if (!sr_attach(pid, NULL, &process, error))
        return false;
    json_t *snapshot =
        sr_snapshot_json(&process, &(struct sr_snapshot_options){.tasks = true}, error);
    bool right = snapshot != NULL && check_trial_stack(snapshot, error);
    json_decref(snapshot);
    sr_attached_release(&process);
    return right;
}

static bool try_dump(char *const *argv, struct sr_error *error) {
    struct sr_child child = sr_child_start(argv, NULL);
    struct sr_process process = {0};
    bool dumped = child.pid > 0 && dump_stopped(child.pid, error);
    if (child.pid > 0)
        kill(child.pid, SIGKILL);
    bool started = sr_child_finish(&child, argv[0], TRIAL_SECONDS, &process, error);
    sr_process_release(&process);
    return started && dumped;
}

static bool try_record(char *const *argv, struct sr_error *error) {
    struct sr_record_options options = {
        .argv = argv, .instructions = TRIAL_INSTRUCTIONS, .timeout = TRIAL_SECONDS, .quiet = true};
    struct sr_recording recording = {0};
    struct sr_record_report report;
    bool recorded = sr_record(&options, &recording, &report, error);
    sr_recording_release(&recording);
    return recorded;
}

bool sr_python_try(const struct sr_python *python, struct sr_error *error) {
    char *const argv[] = {python->path, "-I", "-S", "-c", trial_program, NULL};
    struct sr_error cause;
    if (sr_layout_nearest(python->version, python->free_threaded) == NULL)
        return sr_lack(error, "no built-in layout");
    if (!try_dump(argv, &cause))
        return sr_lack(error, "dump fails: %s", cause.text);
    return try_record(argv, &cause) || sr_lack(error, "record fails: %s", cause.text);
}
