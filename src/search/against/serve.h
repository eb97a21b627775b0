/* The old build's side of --against. run/subject/old_build.h has the messages. */
#ifndef SR_SEARCH_AGAINST_SERVE_H
#define SR_SEARCH_AGAINST_SERVE_H

#include "run/subject/subject.h"

/* Answers each connection that comes over the socket, in a child of its own, until the socket
 * ends. A child that fails writes the cause to standard error, and closes its connection. `served`
 * has the setup, and the timeline of SR_SERVED_FILE if there is one. */
void sr_serve(int socket, const struct sr_subject *served);

#endif
