/* Recordings as files. */
#ifndef SR_CPYTHON_RECORD_FORMAT_H
#define SR_CPYTHON_RECORD_FORMAT_H

#include "cpython/record/recording.h"

/* Whether a file that starts with these bytes is a recording, of any version. 64 are enough. */
bool sr_recording_recognise(struct sr_slice start);

/* Replaces *recording. Every index, range and order in it has been checked, so a damaged file
 * gives an error and an empty recording. `source` names the bytes in errors. */
bool sr_recording_decode(struct sr_slice bytes, const char *source, struct sr_recording *recording,
                         struct sr_error *error);
bool sr_recording_load(const char *path, struct sr_recording *recording, struct sr_error *error);

/* Replaces *bytes. Fails only past a limit. */
bool sr_recording_encode(const struct sr_recording *recording, struct sr_text *bytes,
                         struct sr_error *error);
/* Creates or replaces the file, atomically. It holds the environment, so a new one is private. */
bool sr_recording_save(const char *path, const struct sr_recording *recording,
                       struct sr_error *error);

#endif
