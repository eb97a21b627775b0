#include "cpython/live/task_roots.h"

#include <string.h>

#include "cpython/live/namespaces.h"

static uint64_t read_field(const struct sr_attached *process, uint64_t address,
                           enum sr_field field) {
    return address == 0 ? 0 : sr_space_word(process->space, address + process->layout.at[field]);
}

static bool find_sets(const struct sr_attached *process, struct sr_async_roots *roots,
                      struct sr_error *error) {
    uint64_t interpreter = read_field(process, process->runtime, SR_RUNTIME_MAIN);
    if (sr_find_module(process, interpreter, "builtins") == 0)
        return sr_fail(error, "process %d: cannot find sys.modules, and so not its tasks",
                       process->space.pid);
    uint64_t module = sr_find_module(process, interpreter, "asyncio.tasks");
    const char *name =
        sr_layout_traits(&process->layout)->eager_tasks ? "_scheduled_tasks" : "_all_tasks";
    uint64_t weak_set = sr_find_global(process, module, name);
    if (weak_set == 0)
        return true; /* not imported, or not yet in full */
    roots->task_sets[0] = sr_find_attribute(process, weak_set, "data");
    roots->task_sets[1] = sr_find_global(process, module, "_eager_tasks");
    roots->tasks = true;
    return roots->task_sets[0] != 0 ||
           sr_fail(error, "process %d: asyncio.tasks.%s is not a WeakSet", process->space.pid,
                   name);
}

/* The section is in _asyncio's library, or beside the runtime if that module is built in. */
static bool find_offsets(const struct sr_attached *process, struct sr_async_roots *roots,
                         struct sr_error *error) {
    const char *out_of_reach = NULL;
    if (process->space.core != NULL && !sr_core_file_need(process->space.core, "_asyncio.", error))
        return false;
    for (size_t i = 0; i < process->modules.list.count; i++) {
        const struct sr_module *module = &process->modules.list.items[i];
        roots->asyncio_offsets = sr_module_section(module, ".AsyncioDebug");
        roots->tasks = roots->asyncio_offsets != 0;
        if (roots->tasks)
            return true;
        bool is_asyncio = strstr(module->path, "/_asyncio.") != NULL;
        if (is_asyncio && module->elf != NULL)
            return sr_fail(error, "%s has no section .AsyncioDebug, which leads to its tasks",
                           module->path);
        if (module->elf == NULL && (is_asyncio || module->path == process->path))
            out_of_reach = module->path;
    }
    return out_of_reach == NULL ||
           sr_lack(error, "%s has changed since process %d loaded it: use sudo to read its tasks",
                   out_of_reach, process->space.pid);
}

bool sr_find_task_roots(const struct sr_attached *process, struct sr_async_roots *roots,
                        struct sr_error *error) {
    return (sr_layout_has(&process->layout, SR_TASK_NODE) ? find_offsets : find_sets)(process,
                                                                                      roots, error);
}

/* Where the lists are, the sets hold only tasks that are not on them. */
static bool has_tasks_in_sets(const struct sr_attached *process, uint64_t module) {
    uint64_t scheduled =
        sr_find_attribute(process, sr_find_global(process, module, "_scheduled_tasks"), "data");
    return read_field(process, scheduled, SR_SET_USED) != 0 ||
           read_field(process, sr_find_global(process, module, "_eager_tasks"), SR_SET_USED) != 0;
}

bool sr_may_have_tasks_out_of_reach(const struct sr_attached *process) {
    bool has_lists = sr_layout_has(&process->layout, SR_TASK_NODE);
    uint64_t main = read_field(process, process->runtime, SR_RUNTIME_MAIN);
    uint64_t interpreter = read_field(process, process->runtime, SR_RUNTIME_INTERPRETERS);
    for (int i = 0; interpreter != 0 && i < SR_MAX_INTERPRETERS; i++) {
        uint64_t module = sr_find_module(process, interpreter, "asyncio.tasks");
        if (module != 0 && (has_lists ? has_tasks_in_sets(process, module) : interpreter != main))
            return true;
        interpreter = read_field(process, interpreter, SR_INTERPRETER_NEXT);
    }
    return false;
}
