/* Finds the CPython in a running process: in its executable, in libpython or in any other library.
 * It never stops the process or writes to it. */
#ifndef SR_CPYTHON_LIVE_ATTACH_H
#define SR_CPYTHON_LIVE_ATTACH_H

#include "cpython/live/module.h"
#include "layout/layout.h"

struct sr_attached {
    struct sr_space space;
    uint64_t runtime;        /* the address of _PyRuntime */
    const char *path;        /* of the file that holds it */
    struct sr_layout layout; /* the given one or the nearest known, with the process's version */
    struct sr_modules modules;
};

/* `layout` may be null. On success, release *process afterwards. Having no right to read the
 * process is a lack of this machine, and any other failure is bad input. */
bool sr_attach(pid_t pid, const struct sr_layout *layout, struct sr_attached *process,
               struct sr_error *error);
/* The same for a core, which must outlive *process. `path` names it in errors. */
bool sr_attach_core(const struct sr_core_file *core, const char *path,
                    const struct sr_layout *layout, struct sr_attached *process,
                    struct sr_error *error);
/* Fails if the process has ended, or has become another program. */
bool sr_attached_check(const struct sr_attached *process, struct sr_error *error);
void sr_attached_release(struct sr_attached *process);

#endif
