/* A process as its core file holds it, from the kernel or from gcore. Both leave out most pages of
 * mapped files, so those come from the files themselves. */
#ifndef SR_CPYTHON_LIVE_CORE_FILE_H
#define SR_CPYTHON_LIVE_CORE_FILE_H

#include <libelf.h>

#include "cpython/live/maps.h"

struct sr_mapped_file {
    char *path;   /* as the process knew it */
    char *found;  /* where the same file is now, or null */
    bool differs; /* one with its name was found, and starts with other bytes */
    struct sr_slice content;
};

/* One mapping, beside its sr_region. */
struct sr_core_part {
    struct sr_slice dumped; /* its first bytes, or none */
    size_t file;            /* or SIZE_MAX */
};

struct sr_core_file {
    struct sr_slice content;
    Elf *elf;
    pid_t pid;
    int signal;              /* that the first thread took, or 0 */
    SR_ARRAY(uint32_t) tids; /* that thread first */
    const char *executable;  /* one of the files' paths */
    struct sr_maps maps;
    SR_ARRAY(struct sr_core_part) parts;
    SR_ARRAY(struct sr_mapped_file) files;
};

/* Whether the file is regular, and starts as a core does. */
bool sr_is_core_file(const char *path);

/* `sysroot` is null, or a folder that has the process's files: by their whole paths, or by their
 * names. It fails for a core that is cut short, and unless its executable is at hand. Release *core
 * even then. */
bool sr_core_file_open(struct sr_core_file *core, const char *path, const char *sysroot,
                       struct sr_error *error);
void sr_core_file_release(struct sr_core_file *core);

/* Fails if a file with `word` in its name is not at hand. */
bool sr_core_file_need(const struct sr_core_file *core, const char *word, struct sr_error *error);
/* Where a mapped file is now, or null. */
const char *sr_core_file_locate(const struct sr_core_file *core, struct sr_slice path);

/* Stops at a page that was not mapped or is not at hand, and returns the bytes copied. */
size_t sr_core_file_read(const struct sr_core_file *core, uint64_t address, void *buffer,
                         size_t length);

#endif
