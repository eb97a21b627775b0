/* Keeps a timeline's memory equal to that of a stopped process, by appending events. */
#ifndef SR_CPYTHON_RECORD_MIRROR_H
#define SR_CPYTHON_RECORD_MIRROR_H

#include <sys/types.h>

#include "base/error.h"
#include "cpython/live/maps.h"
#include "cpython/record/capture/instruction.h"
#include "engine/timeline/timeline.h"

struct sr_mirror;

/* As sr_maps_read, for the program's own mappings. */
struct sr_maps_source {
    int (*read)(void *context, struct sr_maps *maps);
    void *context;
};

/* Writes the image into an empty timeline and sets its start. Null on failure. */
struct sr_mirror *sr_mirror_open(pid_t pid, struct sr_maps_source source,
                                 struct sr_timeline *timeline, struct sr_error *error);
void sr_mirror_close(struct sr_mirror *mirror);

/* The events from now on are this strand's. */
void sr_mirror_act_as(struct sr_mirror *mirror, uint32_t strand);

/* Appends a store that is known. The process may be running, if its mappings stay as they are. */
void sr_mirror_append(struct sr_mirror *mirror, struct sr_extent extent, const uint64_t *words);
/* The same for whole words of one page, but only those that differ from what is held. */
void sr_mirror_append_changed(struct sr_mirror *mirror, struct sr_extent extent,
                              const uint64_t *words);
/* Appends one store of what the process now has there, even if that is what it had before. */
void sr_mirror_store(struct sr_mirror *mirror, struct sr_extent extent);
/* Appends a store for each run of words that differs. Any extent will do. */
void sr_mirror_compare(struct sr_mirror *mirror, struct sr_extent extent);
/* The same, from an address to the end of its mapping. */
void sr_mirror_compare_rest(struct sr_mirror *mirror, uint64_t address);
/* The same, for all the writable pages that the process has touched. */
void sr_mirror_compare_all(struct sr_mirror *mirror);
/* Appends the mappings that have come and gone, with the contents of the new ones. */
void sr_mirror_remap(struct sr_mirror *mirror);

/* The word that replaying the timeline leaves there, or 0 if it is unmapped. */
uint64_t sr_mirror_word(struct sr_mirror *mirror, uint64_t address);
/* The mapping that holds the address, or null. It lasts until the next event. */
const struct sr_region *sr_mirror_region(const struct sr_mirror *mirror, uint64_t address);
/* Mapped or unmapped, summed over the events. */
uint64_t sr_mirror_pages(const struct sr_mirror *mirror);
/* Changes whenever the executable mappings do, and is never 0. */
uint64_t sr_mirror_code_epoch(const struct sr_mirror *mirror);

/* The self-check: whether the replayed memory equals the real, in every private writable page. */
bool sr_mirror_verify(struct sr_mirror *mirror, struct sr_error *error);

#endif
