#include "cli/save_accepted.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "search/findings/groups.h"

const char *sr_new_accepted_path;

static bool read_entries(struct sr_text *text, struct sr_accepted *known, struct sr_error *error) {
    const char *path = sr_new_accepted_path;
    if (access(path, F_OK) == 0 && !sr_file_read_text(path, SR_ACCEPTED_FILE_LIMIT, text, error))
        return false;
    if (text->length == 0)
        sr_text_printf(text, "stackrace accepted 1");
    if (text->bytes[text->length - 1] != '\n')
        sr_text_printf(text, "\n");
    return sr_accepted_parse(sr_text_slice(text), path, known, error);
}

bool sr_save_accepted_check(struct sr_error *error) {
    struct sr_text text = {0};
    struct sr_accepted known = {0};
    bool fine = sr_new_accepted_path == NULL || read_entries(&text, &known, error);
    sr_accepted_release(&known);
    sr_text_release(&text);
    return fine;
}

static void append_used(struct sr_text *text, const struct sr_accepted *used) {
    struct sr_text line = {0};
    for (size_t i = 0; i < used->entries.count; i++) {
        sr_text_clear(&line);
        sr_accepted_write(&line, &used->entries.items[i]);
        if (used->entries.items[i].used && strstr(text->bytes, line.bytes) == NULL)
            sr_text_printf(text, "%s %s\n", line.bytes, used->entries.items[i].why);
    }
    sr_text_release(&line);
}

enum sr_exit sr_save_accepted(const struct sr_findings *findings, const struct sr_accepted *used,
                              enum sr_exit code) {
    struct sr_text text = {0};
    struct sr_accepted known = {0};
    struct sr_error error;
    if (sr_new_accepted_path == NULL)
        return code;
    bool saved = read_entries(&text, &known, &error);
    if (saved && used != NULL && !sr_file_is_same(sr_accept_path, sr_new_accepted_path))
        append_used(&text, used);
    sr_findings_write_entries(findings, &known, &text);
    saved = saved && sr_file_write(sr_new_accepted_path, sr_text_slice(&text), &error);
    if (saved)
        sr_print_note("wrote %s", sr_new_accepted_path);
    enum sr_exit failure = saved ? SR_EXIT_CLEAN : sr_print_error(&error);
    sr_accepted_release(&known);
    sr_text_release(&text);
    return code != SR_EXIT_CLEAN ? code : failure;
}
