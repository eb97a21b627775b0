#include "cli/real_maker.h"

#include <string.h>

#include "cli/output.h"
#include "cpython/program/real.h"
#include "layout/catalog.h"
#include "run/isolate/sandbox.h"
#include "run/isolate/stop.h"
#include "unwinders/profilers/adapter.h"
#include "unwinders/profilers/profiler.h"

static struct sr_real_pythons *real_pythons;
static const struct sr_adapter *real_adapter;
static SR_ARRAY(const struct sr_python *) unreadable; /* the profiler could not attach to them */

static const struct sr_python *choose_python(const struct sr_layout *build,
                                             struct sr_error *error) {
    if (real_pythons == NULL)
        real_pythons = sr_real_pythons_new();
    return sr_real_pythons_choose(real_pythons, build, error);
}

static const struct sr_layout *find_real_build(const struct sr_layout *wanted,
                                               struct sr_error *error) {
    const struct sr_python *python = choose_python(wanted, error);
    for (size_t i = 0; python != NULL && i < unreadable.count; i++) {
        if (unreadable.items[i]->version >> 16 == python->version >> 16 &&
            unreadable.items[i]->free_threaded == python->free_threaded) {
            sr_lack(error, "this %s cannot attach to Python %s", real_adapter->name,
                    python->release.text);
            return NULL;
        }
    }
    return python == NULL ? NULL : sr_layout_nearest(python->version, python->free_threaded);
}

static enum sr_making make_real(const struct sr_case *program, const char *source,
                                struct sr_made_program *made, struct sr_error *error) {
    struct sr_real_run *run = made->run != NULL ? made->run : sr_alloc(sizeof *run);
    *made = (struct sr_made_program){.run = run};
    enum sr_real_result result = sr_real_run(real_pythons, program, source, run, error);
    made->reuses_recording = run->reuses_recording;
    if (result != SR_REAL_RAN)
        return result == SR_REAL_REFUSED ? SR_MAKING_REFUSED : SR_MAKING_FAILED;
    made->timeline = &run->recording.timeline;
    made->departure = run->program.outline.departure;
    return SR_MADE;
}

static uint64_t count_real_stores(const struct sr_made_program *made, size_t step,
                                  uint64_t stores) {
    const struct sr_real_run *run = made->run;
    const struct sr_timeline *model = &run->program.modelled;
    const sr_instant *starts = model->step_starts.items;
    sr_instant end =
        step + 1 < model->step_starts.count ? starts[step + 1] : sr_timeline_end(model);
    sr_instant real = sr_real_instant(run, (sr_instant)SR_MIN(starts[step] + stores, end));
    return real - SR_MIN(real, made->timeline->step_starts.items[step]);
}

static void release_real(struct sr_made_program *made) {
    if (made->run != NULL)
        sr_real_run_release(made->run);
    free(made->run);
    *made = (struct sr_made_program){0};
}

static void append_live_command(const struct sr_layout *build, struct sr_text *comment) {
    struct sr_text python = {0};
    sr_text_printf(&python, "python%s", sr_layout_series(build).text);
    sr_text_printf(comment,
                   "%sWhile it runs, with its pid for {pid}: ", comment->length > 0 ? "\n" : "");
    if (real_adapter == sr_profiler_selected())
        sr_profiler_live_command(python.bytes, comment);
    else if (strncmp(real_adapter->name, "core", strlen("core")) == 0)
        sr_text_printf(comment, "stackrace dump {pid}");
    else
        sr_text_printf(comment, "sample it with your profiler");
    sr_text_release(&python);
}

static bool write_real_script(const struct sr_case *test_case, const char *source,
                              const char *comment, struct sr_text *text, struct sr_error *error) {
    struct sr_program program = {0};
    struct sr_text whole = {0};
    sr_text_printf(&whole, "%s", comment);
    append_live_command(test_case->layout, &whole);
    bool planned = sr_program_plan(&program, test_case, source, error);
    if (planned)
        sr_program_write(&program, test_case, whole.bytes, text);
    sr_program_release(&program);
    sr_text_release(&whole);
    return planned;
}

const struct sr_maker *sr_real_maker(const struct sr_adapter *adapter) {
    static const struct sr_maker maker = {find_real_build, make_real, count_real_stores,
                                          release_real, write_real_script};
    real_adapter = adapter;
    return &maker;
}

void sr_real_maker_end(void) {
    sr_real_pythons_free(real_pythons);
    real_pythons = NULL;
    SR_RELEASE(unreadable);
}

static void list_series(struct sr_text *list, const struct sr_layout *build) {
    sr_text_printf(list, "%s%s", list->length > 0 ? ", " : "", sr_layout_series(build).text);
}

static bool check_named_build(const struct sr_setup *setup, struct sr_error *error) {
    if (!sr_adapter_supports(setup->adapter, setup->python))
        return sr_fail(error, "the unwinder '%s' reads Python %s only", setup->adapter->name,
                       setup->adapter->builds);
    const struct sr_layout *build = find_real_build(setup->python, error);
    return build != NULL &&
           (sr_adapter_supports(setup->adapter, build) ||
            sr_lack(error, "the Python at hand is %s, and the unwinder '%s' reads %s only",
                    sr_layout_release(build).text, setup->adapter->name, setup->adapter->builds));
}

/* An older release of a profiler does not know every Python that its name stands for. */
static bool try_attaching(const struct sr_setup *setup, const struct sr_layout *build,
                          struct sr_error *error) {
    struct sr_subject subject = {.setup = setup};
    struct sr_trial trial;
    sr_subject_set_case(&subject, &(struct sr_case){.layout = build});
    struct sr_sandbox *sandbox = sr_sandbox_new(&subject, 0);
    bool attached = sr_sandbox_run(sandbox, NULL, &trial, error);
    sr_sandbox_free(sandbox);
    sr_subject_release(&subject);
    if (!attached) {
        sr_print_note("Leaving out Python %s: %s", sr_layout_series(build).text, error->text);
        *SR_PUSH(unreadable) = choose_python(build, error);
    }
    return attached;
}

bool sr_check_real_builds(const struct sr_setup *setup, struct sr_error *error) {
    if (!setup->is_profiler || setup->python != NULL)
        return !setup->is_profiler || check_named_build(setup, error);
    struct sr_text present = {0}, absent = {0};
    for (size_t i = 0; i < sr_layout_main_count() && !sr_interrupted(); i++) {
        const struct sr_layout *build = sr_layout_main(i);
        if (sr_setup_supports(setup, build)) {
            if (try_attaching(setup, build, error))
                list_series(&present, build);
        } else if (sr_adapter_supports(setup->adapter, build)) {
            list_series(&absent, build);
        }
    }
    bool any = present.length > 0;
    if (!any && unreadable.count > 0)
        sr_lack(error, "the unwinder '%s' could attach to none of the Pythons at hand",
                setup->adapter->name);
    else if (!any)
        sr_lack(error,
                "the unwinder '%s' needs a real Python, one of %s: put it on PATH or in "
                "STACKRACE_PYTHONS",
                setup->adapter->name, absent.length > 0 ? absent.bytes : setup->adapter->builds);
    else if (absent.length > 0)
        sr_print_note("Running programs on Python %s. Left out, since none is on PATH or in "
                      "STACKRACE_PYTHONS: %s.",
                      present.bytes, absent.bytes);
    else
        sr_print_note("Running programs on Python %s.", present.bytes);
    sr_text_release(&present);
    sr_text_release(&absent);
    return any;
}
