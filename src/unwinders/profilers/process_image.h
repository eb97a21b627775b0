/* What a profiler can learn of a recorded process besides its changing memory: the text of its
 * maps file, and its constant pages. */
#ifndef SR_UNWINDERS_PROFILERS_PROCESS_IMAGE_H
#define SR_UNWINDERS_PROFILERS_PROCESS_IMAGE_H

#include "cpython/record/recording.h"
#include "engine/runner/host.h"

struct sr_process_image;

struct sr_process_image *sr_process_image_new(void);
void sr_process_image_free(struct sr_process_image *process_image);

/* Makes it show this timeline, which must have its recording, and must last until the next call.
 * Fails with SR_EXIT_LACKING if the recorded program's files have gone or changed. */
bool sr_process_image_load(struct sr_process_image *process_image,
                           const struct sr_timeline *timeline, struct sr_error *error);

const char *sr_process_image_executable(const struct sr_process_image *process_image);
/* Call it as each sample starts. Returns whether the mappings may differ from the last sample's. In
 * a short recording they stay as the window opened, which keeps a frozen profiler usable. */
bool sr_process_image_start_sample(struct sr_process_image *process_image, sr_instant instant);
/* Appends /proc/PID/maps as the sample started, or else as the window opened. */
void sr_process_image_maps(struct sr_process_image *process_image, bool in_sample,
                           struct sr_text *maps);
/* Appends a text that is the same for two targets only if nothing but memory tells them apart. */
void sr_process_image_describe(struct sr_process_image *process_image, bool in_sample,
                               struct sr_text *text);

/* Like sr_read_some, but read-only pages that the recording left out come from their files. With
 * a null host, memory is as the window opened, and the schedule knows nothing of the access. */
size_t sr_process_image_read(struct sr_process_image *process_image, struct sr_host *host,
                             uint64_t address, void *buffer, size_t length);
/* Returns the bytes written. With a null host, only reads with a null host will see them. */
size_t sr_process_image_write(struct sr_process_image *process_image, struct sr_host *host,
                              uint64_t address, const void *bytes, size_t length);

#endif
