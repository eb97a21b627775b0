#include <stdio.h>
#include <string.h>

#include "bugs/bugs.h"
#include "cli/output.h"

static bool names_only;

static const struct sr_option options[] = {
    {"names", NULL, NULL, "Print only the known bugs' names, one a line.", .flag = &names_only},
    {0},
};

static bool is_site_of(unsigned site, unsigned bug) {
    size_t length = strlen(sr_bugs[bug].name);
    return strncmp(sr_bugs[site].name, sr_bugs[bug].name, length) == 0 &&
           sr_bugs[site].name[length] == ':';
}

static json_t *describe_bug(const struct sr_bug_info *bug) {
    return json_pack("{ss ss ss ss ss}", "name", bug->name, "source", bug->source, "versions",
                     bug->versions, "verdict", bug->verdict, "explanation", bug->explanation);
}

/* The others are planted, to show what the threaded scenarios catch. */
static bool is_reported(unsigned bug) {
    return strcmp(sr_bugs[bug].source, "no report") != 0;
}

static void print_json(void) {
    json_t *reported = json_array(), *planted = json_array();
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++) {
        if (sr_bug_is_site(bug))
            continue;
        json_t *entry = describe_bug(&sr_bugs[bug]), *sites = json_array();
        for (unsigned site = 0; site < SR_BUG_COUNT; site++)
            if (is_site_of(site, bug))
                json_array_append_new(sites, describe_bug(&sr_bugs[site]));
        json_object_set_new(entry, "sites", sites);
        json_array_append_new(is_reported(bug) ? reported : planted, entry);
    }
    sr_print_json(json_pack("{so so}", "bugs", reported, "planted", planted));
}

/* Returns how many. */
static unsigned print_rows(bool reported) {
    unsigned count = 0;
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++) {
        if (sr_bug_is_site(bug) || is_reported(bug) != reported)
            continue;
        const struct sr_bug_info *info = &sr_bugs[bug];
        printf("%-33s %-8s %-10s %s\n    %s\n", info->name, info->verdict, info->versions,
               info->source, info->explanation);
        for (unsigned site = 0; site < SR_BUG_COUNT; site++)
            if (is_site_of(site, bug))
                printf("      %-33s %s\n", sr_bugs[site].name, sr_bugs[site].explanation);
        count++;
    }
    return count;
}

static void print_table(void) {
    printf("%-34s%-9s%-11s%s\n", "BUG", "VERDICT", "PYTHON", "SOURCE");
    unsigned count = print_rows(true);
    printf("\nPlanted for the threaded scenarios:\n");
    print_rows(false);
    printf("\n%u known bugs. '--bug NAME' puts one back, and '--bug NAME:SITE' one site of it.\n"
           "dd is DataDog/dd-trace-py (Echion), and cpy is python/cpython (Tachyon).\n",
           count);
}

static void print_names(void) {
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++)
        if (!sr_bug_is_site(bug) && is_reported(bug))
            puts(sr_bugs[bug].name);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    if (invocation->json)
        print_json();
    else if (names_only)
        print_names();
    else
        print_table();
    return SR_EXIT_CLEAN;
}

const struct sr_command sr_bugs_command = {
    .name = "bugs",
    .summary = "List the reported bugs that --bug puts back.",
    .usage = "[OPTION...]",
    .example = "stackrace bugs --json",
    .options = options,
    .shared = SR_TAKES_JSON,
    .run = run,
};
