/* --against: starts the old build, and says what it shares and what the change has fixed.
 *
 * What was fixed is what the old build finds when it runs the same command against this one. */
#ifndef SR_CLI_AGAINST_H
#define SR_CLI_AGAINST_H

#include "base/json/json.h"
#include "cli/command.h"
#include "run/subject/setup.h"

/* Put these rows in the option table of a command that calls sr_against_start. */
extern const char *sr_against_name, *sr_against_bugs;
extern bool sr_skips_fixed;
#define SR_AGAINST_OPTIONS                                                                         \
    {"against", "OLD", NULL,                                                                       \
     "Report only what OLD does not do: an older harness, or an unwinder.",                        \
     .text = &sr_against_name},                                                                    \
        {"against-bug", "NAMES", NULL, "Put these known bugs in OLD's core, as NAME,NAME.",        \
         .text = &sr_against_bugs},                                                                \
    {                                                                                              \
        "no-fixed", NULL, NULL, "Do not also search OLD, for what the change has fixed.",          \
            .flag = &sr_skips_fixed                                                                \
    }

/* Does nothing without --against. `file` is the one that is searched, or null. `own_words` are the
 * command's operands and any more options, for the old build's search; they end with null. */
bool sr_against_start(const struct sr_invocation *invocation, struct sr_setup *setup,
                      const char *file, char *const *own_words, struct sr_error *error);

/* After the search. With `cut_short` it does not wait for the old build's. False if the old build
 * failed, so that findings may have been passed over. */
bool sr_against_finish(struct sr_setup *setup, bool cut_short, struct sr_error *error);

/* These are 0 without --against. */
size_t sr_against_count_unchanged(void);
size_t sr_against_count_fixed(void);

/* Both do nothing without --against. The second adds `against`, `unchanged` and `fixed`. */
void sr_against_print(void);
void sr_against_add_json(json_t *summary);

#endif
