/* Reads a case or a recording, for the programs that list what is in one. */
#ifndef SR_TESTS_LOAD_TIMELINE_H
#define SR_TESTS_LOAD_TIMELINE_H

#include "base/file.h"
#include "cpython/model/model.h"
#include "cpython/record/format.h"
#include "engine/case/text.h"

/* A case fills only recording->timeline, and none of its steps may be skipped. */
static inline bool load_timeline(const char *path, struct sr_recording *recording,
                                 struct sr_error *error) {
    struct sr_text text = {0};
    struct sr_case program = {0};
    bool loaded = sr_file_read(path, SR_RECORDING_FILE_LIMIT, &text, error);
    if (loaded && sr_recording_recognise(sr_text_slice(&text))) {
        loaded = sr_recording_decode(sr_text_slice(&text), path, recording, error);
    } else if (loaded &&
               (loaded = sr_case_parse(sr_text_slice(&text), path, &program, NULL, error))) {
        struct sr_model *model = sr_model_new(&(struct sr_model_options){0});
        sr_model_run(model, &program, &recording->timeline);
        for (size_t i = 0; loaded && i < program.steps.count; i++)
            if (sr_model_skip_reason(model, i) != NULL)
                loaded = sr_fail_at(error, path, program.steps.items[i].line, "%s",
                                    sr_model_skip_reason(model, i));
        sr_model_free(model);
    }
    sr_case_release(&program);
    sr_text_release(&text);
    return loaded;
}

#endif
