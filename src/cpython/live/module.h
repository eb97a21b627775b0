/* The programs and libraries that a process has loaded, and where their symbols lie in it. */
#ifndef SR_CPYTHON_LIVE_MODULE_H
#define SR_CPYTHON_LIVE_MODULE_H

#include "cpython/live/space.h"

struct sr_module {
    struct sr_space space;
    char *path;       /* as the process's maps give it */
    uint64_t bias;    /* added to each address of the file */
    uint64_t dynamic; /* the address of its dynamic section, or 0 */
    Elf *elf;         /* null if the file that was loaded is out of reach */
};

struct sr_modules {
    SR_ARRAY(struct sr_module) list; /* the executable first */
};

/* Finds the 64-bit ELF files among the maps. A file is used only if it starts with the bytes that
 * the process has, so one that was replaced, or that another container has, misleads nobody. */
void sr_modules_load(struct sr_space space, const struct sr_maps *maps, struct sr_modules *modules);
void sr_modules_release(struct sr_modules *modules);

/* Each gives an address in the process, or 0. */

/* A symbol that the module defines. Without its file, only exported ones are found. */
uint64_t sr_module_symbol(const struct sr_module *module, const char *name);
/* A section, such as ".PyRuntime". It needs the file. */
uint64_t sr_module_section(const struct sr_module *module, const char *name);
/* The first definition in any module. */
uint64_t sr_modules_symbol(const struct sr_modules *modules, const char *name);

#endif
