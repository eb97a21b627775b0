/* Parses a command line by a command's tables, and describes them. */
#ifndef SR_CLI_OPTIONS_H
#define SR_CLI_OPTIONS_H

#include "base/text.h"
#include "cli/command.h"

/* argv[1] is the command's name. Fills the command's variables and *invocation, but for the
 * layout and the adapter. On --help it sets *wants_help and stops. Call it once. */
bool sr_options_parse(const struct sr_command *command, int argc, char **argv,
                      struct sr_invocation *invocation, bool *wants_help, struct sr_error *error);

/* Finds the layout and the adapter that the options name, and turns the bugs on. */
bool sr_options_resolve(const struct sr_command *command, struct sr_invocation *invocation,
                        struct sr_error *error);

/* Appends a line for each option that the command takes. */
void sr_options_describe(const struct sr_command *command, struct sr_text *text);

#endif
