#include "cpython/live/machine.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "cpython/live/remote.h"

int sr_kernel_setting(const char *name) {
    struct sr_text path = {0}, content = {0};
    struct sr_error ignored;
    sr_text_printf(&path, "/proc/sys/%s", name);
    bool found = sr_file_read(path.bytes, 4096, &content, &ignored);
    struct sr_slice rest = sr_text_slice(&content);
    uint64_t value = 0;
    found = found && sr_slice_number(sr_slice_split(&rest, '\n'), &value) && value <= INT_MAX;
    sr_text_release(&path);
    sr_text_release(&content);
    return found ? (int)value : -1;
}

static bool try_on_child(bool (*attempt)(pid_t), const char *call, struct sr_error *error) {
    pid_t child = sr_fork();
    if (child == 0) {
        pause();
        _exit(0);
    }
    if (child < 0)
        return sr_lack(error, "cannot fork: %s", strerror(errno));
    bool worked = attempt(child);
    int cause = errno;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return worked || sr_lack(error,
                             "%s fails (%s): set kernel.yama.ptrace_scope to 0 or 1, and start a "
                             "container with --cap-add SYS_PTRACE",
                             call, strerror(cause));
}

static bool read_child(pid_t child) {
    static const char known = 1;
    char copy;
    return sr_remote_read(child, (uintptr_t)&known, &copy, 1);
}

static bool trace_child(pid_t child) {
    return ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0;
}

bool sr_may_read_children(struct sr_error *error) {
    return try_on_child(read_child, "process_vm_readv", error);
}

bool sr_may_trace_children(struct sr_error *error) {
    return try_on_child(trace_child, "ptrace", error);
}
