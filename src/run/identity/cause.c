#include "run/identity/cause.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

void sr_cause_set_function(struct sr_cause *cause, const char *name) {
    (void)snprintf(cause->function, sizeof cause->function, "%s", name);
    for (char *at = cause->function; *at != '\0'; at++)
        if (at[0] == ':' && at[1] == ':' && at[2] != '\0' && at[2] != ':')
            at++;
        else if (!isalnum((unsigned char)*at))
            *at = '_';
}

bool sr_cause_same(const struct sr_cause *a, const struct sr_cause *b) {
    return sr_identity_equal(&a->identity, &b->identity) && strcmp(a->function, b->function) == 0 &&
           sr_pattern_includes(&a->steps, &b->steps) && sr_pattern_includes(&b->steps, &a->steps);
}
