/* Finds programs and data from the running executable's path.
 *
 *                 in a build tree        installed
 *   the command   BUILD/                 PREFIX/bin/
 *   its helpers   BUILD/                 PREFIX/libexec/stackrace/
 *   its data      the source tree        PREFIX/share/stackrace/
 *
 * Each function that has a `path` replaces it with an absolute one. */
#ifndef SR_BASE_PATHS_H
#define SR_BASE_PATHS_H

#include "base/process.h"

bool sr_path_of_self(struct sr_text *path, struct sr_error *error);
/* A program or file that the build made, such as "stackrace-none" or "fuzz/race". */
bool sr_path_of_sibling(const char *name, struct sr_text *path, struct sr_error *error);
/* A file or folder of the source tree, such as "corpus/regressions". */
bool sr_path_of_data(const char *name, struct sr_text *path, struct sr_error *error);

/* How a file in `folder` names `absolute`, which has no links in it, so that the two can be moved
 * together. It stays absolute if `folder` is null or missing, or they share only the root. */
void sr_path_from(const char *folder, const char *absolute, struct sr_text *path);

/* What follows its last slash. */
const char *sr_path_name(const char *path);
/* Adds where another machine's file may be, the likeliest first: under `sysroot`, which may be
 * null, by its whole path and by its name; and then where it was. */
void sr_path_list_places(const char *path, const char *sysroot, struct sr_words *places);

/* $TMPDIR, or else /tmp. It lasts until the environment changes. */
const char *sr_path_of_temporaries(void);
/* An executable, found as a shell would find it. The path may be relative, and links in it are
 * kept. False if there is none. */
bool sr_path_of_program(const char *name, struct sr_text *path);

#endif
