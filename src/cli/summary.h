/* What the commands that search or replay have in common: their setup and their summary. */
#ifndef SR_CLI_SUMMARY_H
#define SR_CLI_SUMMARY_H

#include "base/json/json.h"
#include "cli/command.h"
#include "search/findings/findings.h"

/* The setup that the options ask for. It also calls sr_catch_interrupts. Call it once. */
struct sr_setup sr_setup_of(const struct sr_invocation *invocation);

/* Put this row in a command's option table, and call sr_setup_accept after sr_setup_of. */
extern const char *sr_accept_path;
#define SR_ACCEPT_OPTION                                                                           \
    {                                                                                              \
        "accept", "FILE", NULL, "Pass over the known findings that FILE lists.",                   \
            .text = &sr_accept_path                                                                \
    }

/* The same, for a command that searches. */
extern bool sr_judges_faults;
#define SR_JUDGE_FAULTS_OPTION                                                                     \
    {                                                                                              \
        "judge-faults", NULL, NULL,                                                                \
            "Judge answers after injected faults too, and not only safety.",                       \
            .flag = &sr_judges_faults                                                              \
    }

/* Sets setup->accepted, which lives as long as the process, if sr_accept_path is set. */
bool sr_setup_accept(struct sr_setup *setup, struct sr_error *error);

/* A new object with `executions`, `seconds`, `verdicts` and `findings`. Each finding has
 * `verdict`, `case`, `reason`, `reachable`, `class`, `location`, `python`, `steps`, `hits`,
 * `replay`, `confirmed`, `script`, `source`, `cause`, `cause_proven` and `symptoms`, in the order
 * of findings->found. Add the command's own keys to it. */
json_t *sr_summary_json(const struct sr_findings *findings, const struct sr_setup *setup);

/* The same as text on standard output. */
void sr_summary_print(const struct sr_findings *findings, const struct sr_setup *setup);

/* Its parts. */
void sr_summary_print_finding(const struct sr_found *found, const struct sr_setup *setup);
void sr_summary_print_replay(const struct sr_found *found, const struct sr_setup *setup,
                             int indent);
void sr_summary_append_replay(struct sr_text *text, const struct sr_found *found,
                              const struct sr_setup *setup);
void sr_summary_print_counts(const struct sr_findings *findings);

/* Fails a search of one file that ran, and yet had no answer to judge. */
bool sr_summary_check_judged(const struct sr_findings *findings, const struct sr_subject *subject,
                             struct sr_error *error);

enum sr_exit sr_summary_exit(const struct sr_findings *findings);

/* The line, and the keys, that say how many kinds of instant a search has covered. */
void sr_summary_print_kinds(const char *verb, uint32_t covered, uint32_t kinds);
void sr_summary_add_kinds(json_t *summary, uint32_t covered, uint32_t kinds);

/* `thread`, `function`, `file` and `line`. The last three are null where there is no frame. */
json_t *sr_place_json(const struct sr_program_place *place);

/* Null for an empty one. */
json_t *sr_path_json(const struct sr_text *path);

/* "s", unless the count is 1. */
const char *sr_plural(uint64_t count);

#endif
