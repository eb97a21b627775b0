/* What a profiler can learn of a recorded process besides its changing memory: the text of its
 * maps file, and its constant pages. */
#ifndef SR_UNWINDERS_PROFILERS_PROCESS_IMAGE_H
#define SR_UNWINDERS_PROFILERS_PROCESS_IMAGE_H

#include "cpython/record/recording.h"
#include "engine/runner/host.h"

struct sr_lookalike;

/* Both must outlive it. The recording's own timeline is not used. */
struct sr_lookalike *sr_lookalike_new(const struct sr_recording *recording,
                                      const struct sr_timeline *timeline);
void sr_lookalike_free(struct sr_lookalike *lookalike);

const char *sr_lookalike_executable(const struct sr_lookalike *lookalike);
/* /proc/PID/maps as the window opened. */
struct sr_slice sr_lookalike_maps(const struct sr_lookalike *lookalike);

/* Like sr_read_some, but read-only pages that the recording left out come from their files. With
 * a null host, memory is as the window opened, and the schedule knows nothing of the access. */
size_t sr_lookalike_read(struct sr_lookalike *lookalike, struct sr_host *host, uint64_t address,
                         void *buffer, size_t length);
/* Returns the bytes written. With a null host, only reads with a null host will see them. */
size_t sr_lookalike_write(struct sr_lookalike *lookalike, struct sr_host *host, uint64_t address,
                          const void *bytes, size_t length);

#endif
