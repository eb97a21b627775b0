#include "cli/under_rr.h"

#include <stdio.h>

#include "base/paths.h"
#include "cli/output.h"
#include "cli/summary.h"

struct sr_rr_choice sr_rr_choice;

bool sr_wants_rr(void) {
    return sr_rr_choice.wanted && !sr_rr_is_recording();
}

static json_t *text_or_null(const struct sr_text *text) {
    return text->length > 0 ? sr_json_slice(sr_text_slice(text)) : json_null();
}

static void print_json(const struct sr_rr_capture *capture) {
    struct sr_error ignored;
    json_t *object = sr_json_parse(sr_text_slice(&capture->output.out), "the output", &ignored);
    if (!json_is_object(object)) {
        json_decref(object);
        object = json_object();
    }
    json_object_set_new(object, "rr",
                        json_pack("{si so so}", "recordings", (int)capture->recordings, "trace",
                                  text_or_null(&capture->trace), "debug",
                                  text_or_null(&capture->debug)));
    sr_print_json(object);
}

static void print_text(const struct sr_rr_capture *capture) {
    fputs(sr_text_string(&capture->output.out), stdout);
    if (!capture->failed) {
        sr_print_line("rr: no failure in %u recording%s", capture->recordings,
                      sr_plural(capture->recordings));
        return;
    }
    sr_print_line("rr: recording %u caught the failure, and its replay shows the same. To open the "
                  "packed trace in gdb:",
                  capture->recordings);
    sr_print_line("  %s", sr_text_string(&capture->debug));
}

static enum sr_exit record(const struct sr_invocation *invocation, char *const *argv,
                           const char *name) {
    unsigned attempts = SR_MAX(sr_rr_choice.attempts, 1);
    struct sr_error error;
    struct sr_rr_capture capture = {0};
    enum sr_exit code = SR_EXIT_CLEAN;
    if (sr_rr_capture(&sr_rr_choice.rr, argv, attempts, invocation->out, name, &capture, &error)) {
        fputs(sr_text_string(&capture.output.err), stderr);
        if (invocation->json)
            print_json(&capture);
        else
            print_text(&capture);
        code = capture.failed ? SR_EXIT_FINDING : SR_EXIT_CLEAN;
    } else {
        code = sr_print_error(&error);
    }
    sr_rr_capture_release(&capture);
    return code;
}

enum sr_exit sr_rerun_under_rr(const struct sr_invocation *invocation, const char *name) {
    struct sr_error error;
    struct sr_text self = {0};
    struct sr_words words = {0};
    enum sr_exit code = SR_EXIT_CLEAN;
    if (sr_path_of_self(&self, &error)) {
        sr_words_add(&words, self.bytes);
        sr_words_add_all(&words, invocation->argv + 1);
        code = record(invocation, words.items, name);
    } else {
        code = sr_print_error(&error);
    }
    sr_words_release(&words);
    sr_text_release(&self);
    return code;
}
