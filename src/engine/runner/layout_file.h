/* A user's layout file. It is apart from src/layout, which ships with the core and opens no file.
 */
#ifndef SR_ENGINE_RUNNER_LAYOUT_FILE_H
#define SR_ENGINE_RUNNER_LAYOUT_FILE_H

#include "base/error.h"
#include "layout/layout.h"

/* Reads, parses and checks it. */
bool sr_layout_load(const char *path, struct sr_layout *layout, struct sr_error *error);

#endif
