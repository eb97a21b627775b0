/* A recording: the timeline of a real interpreter, and a description of its process.
 *
 * The timeline's events before `start` build the memory as the window opened: every writable
 * mapping, and the read-only pages that the process changed or that its data points to. Other
 * read-only pages, such as machine code, are unmapped there; `mappings` says which file has them.
 * It has no steps. A strand's id is its thread's tid. */
#ifndef SR_CPYTHON_RECORD_RECORDING_H
#define SR_CPYTHON_RECORD_RECORDING_H

#include "base/error.h"
#include "engine/timeline/timeline.h"

/* The stated limits. A file past one is refused. */
enum {
    SR_RECORDING_FILE_LIMIT = 1 << 30,    /* bytes */
    SR_RECORDING_BYTES_LIMIT = INT32_MAX, /* in the image and the long stores; also in any text */
    SR_RECORDING_EVENT_LIMIT = 256 << 20, /* also the limit of the truth's tables */
    SR_RECORDING_PAGE_LIMIT = 16 << 20,   /* mapped or unmapped, summed over the events */
    SR_RECORDING_STRAND_LIMIT = 4 << 20,
    SR_RECORDING_GAP_LIMIT = 1 << 10,
    SR_RECORDING_LIST_LIMIT = 64 << 10, /* of tids, mappings, arguments and symbols */
};

/* One line of /proc/PID/maps. */
struct sr_recorded_mapping {
    uint64_t start, end; /* page-aligned */
    uint64_t offset;     /* in the file */
    uint32_t protection; /* PROT_READ, PROT_WRITE and PROT_EXEC */
    bool shared;
    char *path; /* a file, a name such as "[heap]", or empty; never null */
    /* Of the whole file. Both are 0 if it is no regular file, or could not be read. */
    uint64_t file_size, file_hash;
};

/* All zeros is an empty recording. It owns its strings. */
struct sr_recording {
    struct sr_timeline timeline;
    char *executable;           /* the interpreter's real path, as /proc/PID/exe gave it */
    char *directory;            /* where it was started */
    SR_ARRAY(char *) arguments; /* its argv */
    uint32_t pid;
    SR_ARRAY(uint32_t) tids; /* every thread seen in the window, the main one first */
    SR_ARRAY(struct sr_recorded_mapping) mappings; /* of any time in the window, by address */
    uint64_t instructions;                         /* in all threads */
};

/* Leaves it empty. The timeline may have been moved out first, and zeroed. */
void sr_recording_release(struct sr_recording *recording);

/* Sets the mapping's file_size and file_hash from the file now at its path. */
void sr_recorded_mapping_identify(struct sr_recorded_mapping *mapping);
/* Fails with SR_EXIT_LACKING, naming the file, if one that was mapped with PROT_EXEC is gone or
 * has changed. Only a look-alike process needs the files; the timeline stands alone. */
bool sr_recording_check_files(const struct sr_recording *recording, struct sr_error *error);

#endif
