/* The CPython interpreters on this machine. Each is started once and asked about itself. */
#ifndef SR_CPYTHON_LIVE_PYTHONS_H
#define SR_CPYTHON_LIVE_PYTHONS_H

#include "base/array.h"
#include "base/error.h"
#include "layout/layout.h"

struct sr_python {
    char *path; /* sys.executable */
    uint32_t version;
    bool free_threaded;
    struct sr_build_name release; /* "3.14.7t" */
    char *include;                /* where Python.h would be */
    char *platform_include;       /* where pyconfig.h would be */
    char *core_flags;             /* the compiler flags that it was built with */
};

/* `command` is found as a shell would find it. On success, release *python afterwards. */
bool sr_python_ask(const char *command, struct sr_python *python, struct sr_error *error);
void sr_python_release(struct sr_python *python);

struct sr_pythons {
    SR_ARRAY(struct sr_python) list;
    /* Why an entry of STACKRACE_PYTHONS is not in the list. All zeros if each is. */
    struct sr_error broken_entry;
};

/* Those in STACKRACE_PYTHONS, then python3 and python3.N[t] in each folder of PATH, each once. */
void sr_pythons_find(struct sr_pythons *pythons);
void sr_pythons_release(struct sr_pythons *pythons);

#endif
