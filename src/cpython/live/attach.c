#include "cpython/live/attach.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "cpython/live/machine.h"
#include "layout/catalog.h"

static bool explain_errno(pid_t pid, int cause, struct sr_error *error) {
    /* With hidepid, /proc denies that another user's process exists. */
    if (cause == ENOENT && kill(pid, 0) != 0 && errno == EPERM)
        cause = EPERM;
    if (cause == ENOENT || cause == ESRCH)
        return sr_fail(error, "no process has pid %d", pid);
    if (cause == ENOSYS)
        return sr_lack(error, "process_vm_readv is disabled here: allow it in the container's "
                              "seccomp profile, or use a kernel with CONFIG_CROSS_MEMORY_ATTACH");
    if (cause != EPERM && cause != EACCES)
        return sr_fail(error, "cannot read process %d: %s", pid, strerror(cause));
    return sr_lack(error, "no permission to read process %d: %s", pid,
                   sr_kernel_setting("kernel/yama/ptrace_scope") > 0
                       ? "use sudo, or as its owner set 'sysctl kernel.yama.ptrace_scope=0'"
                       : "run as its owner, or with sudo or CAP_SYS_PTRACE");
}

/* Only a zombie and a kernel thread have no memory. */
static bool explain_empty(pid_t pid, struct sr_error *error) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    struct sr_text status = {0};
    bool ended = !sr_file_read(path, 1 << 20, &status, error) ||
                 strstr(sr_text_string(&status), "\nState:\tZ") != NULL;
    sr_text_release(&status);
    return ended ? sr_fail(error, "process %d has exited", pid)
                 : sr_fail(error, "process %d is not Python: it is a kernel thread", pid);
}

static bool load_modules(struct sr_attached *process, struct sr_error *error) {
    struct sr_maps maps = {0};
    int cause = sr_maps_read(process->space.pid, &maps);
    bool empty = maps.regions.count == 0;
    /* Yama lets the maps be read, but not the memory. */
    char byte;
    if (cause == 0 && !empty &&
        !sr_space_read(process->space, maps.regions.items[0].start, &byte, 1) && errno != EFAULT)
        cause = errno;
    if (cause == 0)
        sr_modules_load(process->space, &maps, &process->modules);
    sr_maps_release(&maps);
    if (cause != 0)
        return explain_errno(process->space.pid, cause, error);
    return !empty || explain_empty(process->space.pid, error);
}

/* 0 before 3.11, which added Py_Version. Sets *free_threaded. */
static uint32_t read_version(const struct sr_attached *process, const struct sr_module *module,
                             uint64_t runtime, bool *free_threaded) {
    uint64_t cookie = sr_space_word(process->space, runtime);
    *free_threaded = false;
    if (memcmp(&cookie, SR_DEBUG_COOKIE, sizeof cookie) == 0) {
        *free_threaded = sr_space_word(process->space, runtime + SR_DEBUG_FREE_THREADED) != 0;
        return (uint32_t)sr_space_word(process->space, runtime + SR_DEBUG_VERSION);
    }
    uint64_t address = sr_module_symbol(module, "Py_Version");
    if (address == 0) /* the executable may hold a relocated copy of _PyRuntime alone */
        address = sr_modules_symbol(&process->modules, "Py_Version");
    return (uint32_t)sr_space_word(process->space, address);
}

static bool refuse_old(pid_t pid, const struct sr_module *module, struct sr_error *error) {
    return sr_fail(error,
                   "process %d runs an unsupported Python version (%s): 3.11 or later is needed",
                   pid, module->path);
}

static bool choose_layout(struct sr_attached *process, const struct sr_module *module,
                          const struct sr_layout *given, struct sr_error *error) {
    struct sr_layout found = {0};
    found.version = read_version(process, module, process->runtime, &found.free_threaded);
    if (found.version == 0)
        return refuse_old(process->space.pid, module, error);
    const struct sr_layout *layout =
        given != NULL ? given : sr_layout_nearest(found.version, found.free_threaded);
    if (layout == NULL)
        return sr_fail(
            error, "process %d runs an unsupported Python version, %s: %s", process->space.pid,
            sr_layout_release(&found).text,
            sr_traits_are_known(found.version, found.free_threaded)
                ? "make its layout with 'stackrace layout', and give that to --python"
                : "it needs a layout and a row of traits, as docs/internals/architecture.md shows");
    if (!sr_layout_same_series(layout, &found))
        return sr_fail(error, "process %d runs Python %s, but --python is for %s",
                       process->space.pid, sr_layout_release(&found).text,
                       sr_layout_series(layout).text);
    process->layout = *layout;
    process->layout.version = found.version;
    return true;
}

static bool refuse_other_program(const struct sr_attached *process, struct sr_error *error) {
    const struct sr_modules *modules = &process->modules;
    for (size_t i = 0; i < modules->list.count; i++) /* before 3.7 there is no _PyRuntime */
        if (sr_module_symbol(&modules->list.items[i], "Py_GetVersion") != 0)
            return refuse_old(process->space.pid, &modules->list.items[i], error);
    return sr_fail(error, "process %d is not Python: no CPython in %s or its libraries",
                   process->space.pid,
                   modules->list.count > 0 ? modules->list.items[0].path : "its executable");
}

/* A process can hold several, as when a static Python loads libpython. Takes one that runs. */
static bool find_runtime(struct sr_attached *process, const struct sr_layout *given,
                         struct sr_error *error) {
    bool found = false;
    for (size_t i = 0; i < process->modules.list.count; i++) {
        const struct sr_module *module = &process->modules.list.items[i];
        process->runtime = sr_module_section(module, ".PyRuntime");
        uint64_t symbol = sr_module_symbol(module, "_PyRuntime");
        if (symbol != 0)
            process->runtime = symbol;
        if (process->runtime == 0)
            continue;
        process->path = module->path;
        struct sr_error later_error, *cause = found ? &later_error : error;
        found = true;
        if (!choose_layout(process, module, given, cause))
            continue;
        uint64_t head = process->runtime + process->layout.at[SR_RUNTIME_INTERPRETERS];
        if (sr_space_word(process->space, head) != 0)
            return true;
        sr_fail(cause, "process %d holds Python %s, which has not started or has finished",
                process->space.pid, sr_layout_release(&process->layout).text);
    }
    return !found && refuse_other_program(process, error);
}

bool sr_attach(pid_t pid, const struct sr_layout *layout, struct sr_attached *process,
               struct sr_error *error) {
    *process = (struct sr_attached){.space.pid = pid};
    if (load_modules(process, error) && find_runtime(process, layout, error))
        return true;
    sr_attached_release(process);
    return false;
}

bool sr_attach_core(const struct sr_core_file *core, const char *path,
                    const struct sr_layout *layout, struct sr_attached *process,
                    struct sr_error *error) {
    struct sr_error cause;
    *process = (struct sr_attached){.space = {core->pid, core}};
    sr_modules_load(process->space, &core->maps, &process->modules);
    if (sr_core_file_need(core, "libpython", &cause) && find_runtime(process, layout, &cause))
        return true;
    sr_attached_release(process);
    return sr_fail(error, "%s: %s", path, cause.text);
}

bool sr_attached_check(const struct sr_attached *process, struct sr_error *error) {
    char byte;
    if (sr_space_read(process->space, process->runtime, &byte, 1))
        return true;
    if (errno == ESRCH || errno == EFAULT)
        return sr_fail(error, "process %d has exited", process->space.pid);
    return explain_errno(process->space.pid, errno, error);
}

void sr_attached_release(struct sr_attached *process) {
    sr_modules_release(&process->modules);
}
