#include "cpython/live/core_stack.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>

#include "base/uninstrumented.h"

enum { MOST_CORE_FRAMES = 96 };

struct core_walk {
    Dwfl *modules;
    pid_t tid;
    unsigned count;
    struct sr_text *backtrace;
};

static int append_core_frame(Dwfl_Frame *frame, void *context) {
    struct core_walk *walk = context;
    Dwarf_Addr address = 0, bias = 0;
    bool interrupted = false; /* or else it is a return address */
    if (!dwfl_frame_pc(frame, &address, &interrupted))
        return DWARF_CB_ABORT;
    if (interrupted && walk->count > 0)
        sr_text_printf(walk->backtrace, "#%u <signal handler called>\n", walk->count++);
    Dwfl_Module *module = dwfl_addrmodule(walk->modules, address - !interrupted);
    const char *path = module != NULL && dwfl_module_getelf(module, &bias) != NULL
                           ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
                           : NULL;
    sr_text_printf(walk->backtrace, "#%u 0x%" PRIx64 " ", walk->count++, address);
    /* Whoever names the frames takes each but the first for a return address. */
    if (path != NULL)
        sr_text_printf(walk->backtrace, "(%s+0x%" PRIx64 ")\n", path,
                       address + (interrupted && walk->count > 1) - bias);
    else
        sr_text_printf(walk->backtrace, "??\n");
    return walk->count < MOST_CORE_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* It goes on to the last thread, because libdw 0.188 leaks if a visit stops early. */
static int visit_core_thread(Dwfl_Thread *thread, void *context) {
    const struct core_walk *walk = context;
    if (dwfl_thread_tid(thread) == walk->tid)
        dwfl_thread_getframes(thread, append_core_frame, context);
    return DWARF_CB_OK;
}

/* The tables in each file will do, and the standard search would ask a server for more. */
static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum,
                              char **found) {
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

void sr_core_file_backtrace(const struct sr_core_file *core, struct sr_text *backtrace) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    sr_uninstrumented_begin();
    struct core_walk walk = {dwfl_begin(&callbacks), (pid_t)core->tids.items[0], 0, backtrace};
    size_t last = SIZE_MAX;
    for (size_t i = 0; i < core->parts.count; i++) {
        size_t file = core->parts.items[i].file;
        const char *path = file != SIZE_MAX ? core->files.items[file].found : NULL;
        if (path != NULL && file != last && core->maps.regions.items[i].offset == 0)
            dwfl_report_elf(walk.modules, path, path, -1, core->maps.regions.items[i].start, false);
        last = file;
    }
    dwfl_report_end(walk.modules, NULL, NULL);
    if (dwfl_core_file_attach(walk.modules, core->elf) >= 0)
        dwfl_getthreads(walk.modules, visit_core_thread, &walk);
    dwfl_end(walk.modules);
    sr_uninstrumented_end();
}
