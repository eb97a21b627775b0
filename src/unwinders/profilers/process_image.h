/* What a profiler can learn of a recorded process besides its changing memory: the text of its
 * maps file, and its constant pages. */
#ifndef SR_UNWINDERS_PROFILERS_PROCESS_IMAGE_H
#define SR_UNWINDERS_PROFILERS_PROCESS_IMAGE_H

#include "cpython/record/recording.h"
#include "engine/runner/host.h"

struct sr_process_image;

/* Both must outlive it. The recording's own timeline is not used. */
struct sr_process_image *sr_process_image_new(const struct sr_recording *recording,
                                              const struct sr_timeline *timeline);
void sr_process_image_free(struct sr_process_image *process_image);

const char *sr_process_image_executable(const struct sr_process_image *process_image);
/* /proc/PID/maps as the window opened. */
struct sr_slice sr_process_image_maps(const struct sr_process_image *process_image);

/* Like sr_read_some, but read-only pages that the recording left out come from their files. With
 * a null host, memory is as the window opened, and the schedule knows nothing of the access. */
size_t sr_process_image_read(struct sr_process_image *process_image, struct sr_host *host,
                             uint64_t address, void *buffer, size_t length);
/* Returns the bytes written. With a null host, only reads with a null host will see them. */
size_t sr_process_image_write(struct sr_process_image *process_image, struct sr_host *host,
                              uint64_t address, const void *bytes, size_t length);

#endif
