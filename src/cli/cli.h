/* The whole command line, as a library. */
#ifndef SR_CLI_CLI_H
#define SR_CLI_CLI_H

#include "base/text.h"

/* Runs one command and returns its exit code. It may replace the process with another build. */
int sr_cli_main(int argc, char **argv);

/* Sets *path to this program's build under `sanitizer`: PROGRAM for "address", and otherwise
 * PROGRAM-SANITIZER. */
bool sr_cli_find_build(const char *sanitizer, struct sr_text *path, struct sr_error *error);

#endif
