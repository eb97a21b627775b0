/* MOJO 3, Austin's binary format. It is one stream for the whole life of the process: a string or a
 * frame is defined once, and any later sample may refer to it. */
#ifndef SR_UNWINDERS_PROFILERS_OUTPUT_MOJO_H
#define SR_UNWINDERS_PROFILERS_OUTPUT_MOJO_H

#include "unwinders/profilers/output_text.h"

enum { SR_MOJO_HEADER = 4 }; /* bytes: "MOJ" and the version */

/* Whether a stream starts so, in any version. */
bool sr_mojo_recognise(struct sr_slice start);

struct sr_mojo;

struct sr_mojo *sr_mojo_new(void);
/* Accepts null. */
void sr_mojo_free(struct sr_mojo *mojo);

/* Reads the stream's next part, which must hold whole stacks, and reports them unless the host is
 * null. A part with no stack is doubtful. Fills *cause unless it fits. */
enum sr_output_fit sr_mojo_read(struct sr_mojo *mojo, struct sr_slice part, struct sr_host *host,
                                struct sr_error *cause);

#endif
