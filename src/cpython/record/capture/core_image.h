/* A core file as a recording in which nothing happens. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_CORE_IMAGE_H
#define SR_CPYTHON_RECORD_CAPTURE_CORE_IMAGE_H

#include "cpython/record/recording.h"

/* Fills an empty *recording, which the caller releases even after a failure. `sysroot` is as for
 * sr_core_file_open. `layout` may be null. */
bool sr_recording_of_core(const char *path, const char *sysroot, const struct sr_layout *layout,
                          struct sr_recording *recording, struct sr_error *error);

#endif
