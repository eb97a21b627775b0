/* --from, --to and --in: where in a timeline samples may start. */
#ifndef SR_CLI_INSTANT_OPTIONS_H
#define SR_CLI_INSTANT_OPTIONS_H

#include "cli/command.h"
#include "run/subject/subject.h"
#include "search/instants/instants.h"

struct sr_instant_options {
    const char *from, *function;
    uint64_t to;
};

extern struct sr_instant_options sr_instant_options;

/* Put these rows in a command's option table. */
#define SR_INSTANT_OPTIONS                                                                         \
    {"from", "N", NULL, "Start no sample before N stores. 'sample' is the case's last.",           \
     .text = &sr_instant_options.from},                                                            \
        {"to",                                                                                     \
         "N",                                                                                      \
         NULL,                                                                                     \
         "Start none after N stores.",                                                             \
         .number = &sr_instant_options.to,                                                         \
         .most = UINT32_MAX},                                                                      \
    {                                                                                              \
        "in", "FUNCTION", NULL, "Start one only while a function of this name is on a stack.",     \
            .text = &sr_instant_options.function                                                   \
    }

bool sr_instant_options_given(void);
/* Sets *choice to what they ask for, with the addresses that change hands. Call it once. */
bool sr_instant_options_choose(const struct sr_subject *subject, struct sr_instant_choice *choice,
                               struct sr_error *error);

#endif
