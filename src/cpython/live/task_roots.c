#include "cpython/live/task_roots.h"

#include <string.h>

#include "cpython/live/namespaces.h"

static bool find_sets(const struct sr_attached *process, struct sr_async_roots *roots,
                      struct sr_error *error) {
    uint64_t module = sr_find_module(process, "asyncio.tasks");
    const char *name =
        sr_layout_traits(&process->layout)->eager_tasks ? "_scheduled_tasks" : "_all_tasks";
    uint64_t weak_set = sr_find_global(process, module, name);
    if (weak_set == 0)
        return true; /* not imported, or not yet in full */
    roots->task_sets[0] = sr_find_attribute(process, weak_set, "data");
    roots->task_sets[1] = sr_find_global(process, module, "_eager_tasks");
    roots->tasks = true;
    return roots->task_sets[0] != 0 ||
           sr_fail(error, "process %d: asyncio.tasks.%s is not a WeakSet", process->pid, name);
}

/* The section is in _asyncio's library, or beside the runtime if that module is built in. */
static bool find_offsets(const struct sr_attached *process, struct sr_async_roots *roots,
                         struct sr_error *error) {
    const char *out_of_reach = NULL;
    for (size_t i = 0; i < process->modules.list.count; i++) {
        const struct sr_module *module = &process->modules.list.items[i];
        roots->asyncio_offsets = sr_module_section(module, ".AsyncioDebug");
        roots->tasks = roots->asyncio_offsets != 0;
        if (roots->tasks)
            return true;
        if (module->elf == NULL &&
            (strstr(module->path, "/_asyncio.") != NULL || module->path == process->path))
            out_of_reach = module->path;
    }
    return out_of_reach == NULL ||
           sr_lack(error, "%s has changed since process %d loaded it: use sudo to read its tasks",
                   out_of_reach, process->pid);
}

bool sr_find_task_roots(const struct sr_attached *process, struct sr_async_roots *roots,
                        struct sr_error *error) {
    return (sr_layout_has(&process->layout, SR_TASK_NODE) ? find_offsets : find_sets)(process,
                                                                                      roots, error);
}
