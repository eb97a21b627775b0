#include "cli/confirming.h"

#include <inttypes.h>

#include "cli/output.h"
#include "cli/summary.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"

static const double CONFIRMING_SECONDS = 30; /* for one finding; most take one or two */

bool sr_skips_confirming;

void sr_note_confirmation(struct sr_found *found, const struct sr_confirmation *confirmation) {
    struct sr_build_name release = sr_layout_release(&confirmation->real.timeline.layout);
    found->confirmed = confirmation->found ? SR_CONFIRMED : SR_NOT_CONFIRMED;
    if (confirmation->found) {
        sr_text_printf(&found->remark, "Confirmed on real CPython %s.", release.text);
        return;
    }
    sr_text_printf(&found->remark,
                   "NOT confirmed: real CPython %s did not show it in %" PRIu64 " schedule%s.",
                   release.text, confirmation->executions, sr_plural(confirmation->executions));
    for (size_t i = 0; i < confirmation->others.count; i++)
        sr_text_printf(&found->remark, " It showed %s: %s.",
                       sr_verdict_names[confirmation->others.items[i].verdict],
                       confirmation->others.items[i].reason);
}

static void confirm_saved_case(struct sr_found *found, const struct sr_subject *subject) {
    struct sr_confirmation confirmation = {0};
    struct sr_hit wanted = {found->identity, .needs = found->needs};
    struct sr_error error;
    if (subject->setup->maker->find_build(subject->test_case.layout, &error) != NULL)
        sr_print_note("Trying %s on real CPython.", found->path.bytes);
    if (sr_confirm(subject, &wanted, sr_deadline_in(CONFIRMING_SECONDS), &confirmation, &error))
        sr_note_confirmation(found, &confirmation);
    else
        sr_text_printf(&found->remark, "Not tried on real CPython: %s", error.text);
    if (found->confirmed != SR_NOT_TRIED && !sr_found_save_script(found, subject, &error))
        sr_text_printf(&found->remark, " Its program was not saved: %s", error.text);
    sr_confirmation_release(&confirmation);
}

void sr_confirm_findings(struct sr_findings *findings, const struct sr_setup *setup) {
    for (size_t i = 0; i < findings->found.count && !sr_skips_confirming && !sr_interrupted();
         i++) {
        struct sr_found *found = &findings->found.items[i];
        struct sr_subject subject = {.setup = setup};
        struct sr_error ignored; /* the finding's `trouble` says why it is not on disk */
        if (found->needs == SR_REACHABLE && !found->recorded &&
            sr_subject_load(&subject, sr_text_string(&found->path), &ignored))
            confirm_saved_case(found, &subject);
        sr_subject_release(&subject);
    }
}
