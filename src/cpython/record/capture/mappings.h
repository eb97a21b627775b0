/* The mappings that a recording lists, from which a released profiler gets /proc/PID/maps. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_MAPPINGS_H
#define SR_CPYTHON_RECORD_CAPTURE_MAPPINGS_H

#include "cpython/live/maps.h"
#include "cpython/record/recording.h"

/* The list has all that was mapped at any time in the window. Each of these adds only what is not
 * yet covered. */

/* `known` may be null. A file that it has identified is not read again. */
void sr_mappings_add(struct sr_recording *recording, const struct sr_maps *maps,
                     const struct sr_recording *known);
/* What the window's events map, as anonymous memory. */
void sr_mappings_add_transient(struct sr_recording *recording, const struct sr_timeline *timeline);

#endif
