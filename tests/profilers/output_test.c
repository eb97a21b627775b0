/* The readers of profilers' output and of their last words. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "damage.h"
#include "unwinders/profilers/exit_status.h"
#include "unwinders/profilers/output.h"

struct example {
    enum sr_output_format format;
    const char *output;
    const char *answer; /* as describe_answer writes it */
};

static const struct example examples[] = {
    {SR_OUTPUT_JSON,
     "{\"partial\": true, \"threads\": [\n"
     " {\"tid\": 7, \"frames\": [{\"name\": \"C.f\", \"file\": \"a.py\", \"line\": 3},\n"
     "  {\"native\": true}, {\"name\": \"g\", \"file\": \"\\u00e9.py\", \"line\": null}]},\n"
     " {\"tid\": 8, \"status\": \"cut\", \"frames\": []}, {\"tid\": 9, \"status\": "
     "\"unreadable\"}]}",
     "partial [7 C.f|a.py|3 native g|\xc3\xa9.py|0] [8 cut] [9 declined]"},
    {SR_OUTPUT_JSON, "{\"error\": \"OSError: no\"}\r\n", "partial (OSError: no)"},
    {SR_OUTPUT_JSON,
     "{\"threads\": [{\"tid\": 18446744073709551615, \"frames\": [{\"name\": "
     "\"\\udc80\xff\\\\udc80\\ud83d\\ude00\", \"file\": \"\", \"line\": -1}]}]}",
     "[18446744073709551615 \xef\xbf\xbd\xef\xbf\xbd\\udc80\xf0\x9f\x98\x80||0]"},
    {SR_OUTPUT_JSON,
     "{\"tasks_partial\": true, \"tasks\": [{\"id\": 16, \"name\": \"T\", \"parent\": 32, "
     "\"frames\": "
     "[{\"name\": \"f\", \"file\": \"a\"}]}, {\"id\": 32, \"parent\": null, \"frames\": []}]}",
     "partial [16 task 'T' of 32 f|a|0] [32 task '' of 0]"},
    {SR_OUTPUT_PY_SPY,
     "[{\"pid\": 1, \"thread_id\": 140111948932352, \"os_thread_id\": 42, \"frames\": [\n"
     "  {\"name\": \"leaf\", \"filename\": \"/w.py\", \"short_filename\": \"w.py\", \"line\": 2},\n"
     "  {\"name\": \"<module>\", \"filename\": \"/w.py\", \"line\": 4}]}]\n",
     "[42 leaf|/w.py|2 <module>|/w.py|4]"},
    {SR_OUTPUT_AUSTIN,
     "# austin: 3.7.0\n\nP1;T0:42;/w.py:<module>:4;/a b;c:d.py:C.f:2 211\n"
     "P1;T0:43 211\nP1;T1:44;:INVALID:;/w.py:f:1 5\n",
     "[42 C.f|/a b;c:d.py|2 <module>|/w.py|4] [43] [44 declined]"},
    {SR_OUTPUT_PYSTACK,
     "The frame stack for thread 43 is empty\n"
     "Traceback for thread 42 (python) [Has the GIL] (most recent call last):\n"
     "    (Python) File \"/w.py\", line 4, in <module>\n        a()\n"
     "    (Python) File \"/a \"b\", c.py\", line 2, in a\n\n"
     "Traceback for thread 44 [] (most recent call last):\n"
     "    (Python) File \"/w.py\", line 9, in b\n\n",
     "[43] [42 a|/a \"b\", c.py|2 <module>|/w.py|4] [44 b|/w.py|9]"},
};

static int make_host(void **state) {
    struct sr_host *host = sr_alloc(sizeof *host);
    host->answer = sr_alloc(sizeof *host->answer);
    *state = host;
    return 0;
}

static int free_host(void **state) {
    struct sr_host *host = *state;
    free(host->answer);
    free(host);
    return 0;
}

static void describe_answer(const struct sr_answer *answer, struct sr_text *text) {
    sr_text_clear(text);
    sr_text_printf(text, "%s", answer->partial ? "partial" : "");
    if (answer->remark[0] != '\0')
        sr_text_printf(text, " (%s)", answer->remark);
    for (uint32_t i = 0; i < answer->stack_count; i++) {
        const struct sr_answer_stack *stack = &answer->stacks[i];
        sr_text_printf(text, "%s[%" PRIu64 "%s%s", text->length > 0 ? " " : "", stack->id,
                       stack->cut ? " cut" : "", stack->declined ? " declined" : "");
        if (stack->kind == SR_STRAND_TASK)
            sr_text_printf(text, " task '%.*s' of %" PRIu64,
                           SR_SLICE_ARGS(sr_answer_slice(answer, stack->name)), stack->parent);
        for (uint32_t j = 0; j < stack->frame_count; j++) {
            const struct sr_answer_frame *frame = &answer->frames[stack->first_frame + j];
            if (frame->native)
                sr_text_printf(text, " native");
            else
                sr_text_printf(text, " %.*s|%.*s|%d",
                               SR_SLICE_ARGS(sr_answer_slice(answer, frame->name)),
                               SR_SLICE_ARGS(sr_answer_slice(answer, frame->file)), frame->line);
        }
        sr_text_printf(text, "]");
    }
}

static bool report(struct sr_host *host, enum sr_output_format format, struct sr_slice output,
                   struct sr_error *error) {
    sr_answer_clear(host->answer);
    struct sr_output_reader reader = {.format = format};
    enum sr_output_fit fit = sr_output_read(&reader, output, host, error);
    sr_output_reader_restart(&reader);
    return fit != SR_OUTPUT_FOREIGN;
}

static void assert_reads_as(struct sr_host *host, const struct example *example) {
    struct sr_error error = {0};
    if (!report(host, example->format, sr_slice_of(example->output), &error))
        fail_msg("%s", error.text);
    struct sr_text answer = {0};
    describe_answer(host->answer, &answer);
    assert_string_equal(answer.bytes, example->answer);
    sr_text_release(&answer);
}

static void reads_each_format(void **state) {
    for (size_t i = 0; i < SR_COUNT_OF(examples); i++)
        assert_reads_as(*state, &examples[i]);
}

static void names_what_is_wrong_with_json(void **state) {
    static const char *const wrong[][2] = {
        {"", "empty"},
        {"{\"threads\": [\n}", "line 2"},
        {"[]", "'threads'"},
        {"{\"threads\": [{}]}", "'tid'"},
        {"{\"threads\": [{\"tid\": 1}]}", "'frames'"},
        {"{\"threads\": [{\"tid\": 1, \"status\": \"ok\"}]}", "'status'"},
        {"{\"threads\": [{\"tid\": 1, \"frames\": [{\"name\": \"f\"}]}]}", "'file'"},
        {"{\"threads\": [{\"tid\": 1, \"frames\": [{\"name\": \"\", \"file\": \"\", \"line\": "
         "\"3\"}]}]}",
         "'line'"},
        {"{\"threads\": [{\"tid\": 1, \"status\": 2, \"frames\": []}]}", "'status'"},
        {"{\"threads\": {}, \"tasks\": []}", "'threads'"},
        {"{\"threads\": [], \"partial\": 1}", "'partial'"},
        {"{\"tasks\": [{\"id\": 1, \"parent\": \"0x10\", \"frames\": []}]}", "'parent'"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(wrong); i++) {
        struct sr_error error = {0};
        assert_false(report(*state, SR_OUTPUT_JSON, sr_slice_of(wrong[i][0]), &error));
        assert_non_null(strstr(error.text, wrong[i][1]));
    }
}

static void append_random_text(struct sr_text *text, const char *alphabet,
                               struct sr_random *random) {
    sr_text_clear(text);
    for (uint64_t left = 1 + sr_random_below(random, 12); left > 0; left--)
        sr_text_append(text, &alphabet[sr_random_below(random, strlen(alphabet))], 1);
}

/* A cut between two threads of a text format cannot be seen. */
static void output_that_is_cut_short_never_fits(void **state) {
    for (size_t i = 0; i < SR_COUNT_OF(examples); i++) {
        const struct example *example = &examples[i];
        struct sr_slice whole = sr_slice_of(example->output);
        struct sr_error error;
        assert_int_equal(sr_output_read(&(struct sr_output_reader){.format = example->format},
                                        whole, NULL, &error),
                         SR_OUTPUT_FITS);
        for (size_t length = 1; length < whole.length; length++) {
            const char *rest = whole.bytes + length;
            bool between_threads = rest[-1] == '\n' && example->format == SR_OUTPUT_AUSTIN;
            between_threads |= strncmp(rest, "Traceback", 9) == 0;
            if (example->format <= SR_OUTPUT_PY_SPY && rest[strspn(rest, "\r\n")] == '\0')
                continue; /* JSON needs no last newline */
            assert_int_equal(
                report(*state, example->format, (struct sr_slice){whole.bytes, length}, &error),
                between_threads);
        }
    }
}

/* Whatever bytes a torn name has, the sample is judged. */
static void a_torn_name_is_never_foreign(void **state) {
    struct sr_random random = {4};
    struct sr_text name = {0}, output = {0};
    struct sr_error error;
    for (int round = 0; round < 2000; round++) {
        append_random_text(&name, "\n\n\r P#;:1\",\xe9", &random);
        sr_text_clear(&output);
        sr_text_printf(&output, "P1;T0:5;%s:%s:1 9\n", name.bytes, name.bytes);
        assert_true(report(*state, SR_OUTPUT_AUSTIN, sr_text_slice(&output), &error));
        sr_text_clear(&output);
        sr_text_printf(&output,
                       "Traceback for thread 5 [] (most recent call last):\n"
                       "    (Python) File \"%s\", line 1, in %s\n\n",
                       name.bytes, name.bytes);
        assert_true(report(*state, SR_OUTPUT_PYSTACK, sr_text_slice(&output), &error));
    }
    sr_text_release(&name);
    sr_text_release(&output);
}

/* A path may hold the formats' own separators. */
static void text_formats_keep_any_path(void **state) {
    struct sr_random random = {1};
    struct sr_text path = {0};
    struct sr_text output = {0};
    struct sr_text answer = {0};
    for (int round = 0; round < 2000; round++) {
        append_random_text(&path, "/ab :;,\"\r\xe9", &random);
        const char *file = path.bytes;
        sr_text_clear(&answer);
        sr_text_printf(&answer, "[5 g|%s|2 f|%s|1]", file, file);
        sr_text_clear(&output);
        sr_text_printf(&output, "P1;T0:5;%s:f:1;%s:g:2 9\n", file, file);
        assert_reads_as(*state, &(struct example){SR_OUTPUT_AUSTIN, output.bytes, answer.bytes});
        sr_text_clear(&output);
        sr_text_printf(&output,
                       "Traceback for thread 5 [] (most recent call last):\n"
                       "    (Python) File \"%s\", line 1, in f\n"
                       "    (Python) File \"%s\", line 2, in g\n\n",
                       file, file);
        assert_reads_as(*state, &(struct example){SR_OUTPUT_PYSTACK, output.bytes, answer.bytes});
    }
    sr_text_release(&path);
    sr_text_release(&output);
    sr_text_release(&answer);
}

static void survives_damaged_output(void **state) {
    struct sr_host *host = *state;
    struct sr_random random = {2};
    unsigned accepted = 0;
    unsigned refused = 0;
    for (size_t round = 0; round < 30000; round++) {
        const struct example *example = &examples[round % SR_COUNT_OF(examples)];
        struct sr_slice output = damage(example->output, &random);
        struct sr_error error = {0};
        bool valid = report(host, example->format, output, &error);
        assert_true(valid || error.text[0] != '\0');
        assert_true(host->answer->frame_count <= output.length);
        ++*(valid ? &accepted : &refused);
        free((void *)output.bytes);
    }
    assert_true(accepted > 5000 && refused > 5000);
}

static const char traceback[] = "Traceback (most recent call last):\n  File \"p.py\", line 1\n"
                                "    f()\nIndexError: list index 77 out of range\n";

static void tells_a_crash_from_an_error(void **state) {
    (void)state;
    static const struct {
        int status;
        const char *errors;
        bool crash;
        const char *kind, *explanation;
    } ends[] = {
        {SIGSEGV, "", true, "SEGV", "it ended with SEGV and no message"},
        {W_EXITCODE(1, 0), traceback, true, "uncaught IndexError",
         "IndexError: list index 77 out of range"},
        {W_EXITCODE(101, 0), "thread 'main' panicked at a.rs", true, "panic",
         "thread 'main' panicked at a.rs"},
        {W_EXITCODE(1, 0), "\n\033[31;1mError\033[0m: no\n\n  Reason: torn\n", false,
         "exit status 1", "Error: no Reason: torn"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(ends); i++) {
        char kind[64];
        struct sr_text explanation = {0};
        struct sr_slice errors = sr_slice_of(ends[i].errors);
        assert_int_equal(sr_exit_status_name_crash(ends[i].status, errors, kind, sizeof kind),
                         ends[i].crash);
        assert_string_equal(kind, ends[i].kind);
        sr_exit_status_explain(ends[i].status, errors, &explanation);
        assert_string_equal(explanation.bytes, ends[i].explanation);
        sr_text_release(&explanation);
    }
}

static void explains_damaged_last_words_in_one_line(void **state) {
    (void)state;
    struct sr_random random = {3};
    struct sr_text explanation = {0};
    for (int round = 0; round < 10000; round++) {
        struct sr_slice errors = damage(traceback, &random);
        sr_text_clear(&explanation);
        sr_exit_status_explain(W_EXITCODE(1, 0), errors, &explanation);
        assert_true(explanation.length > 0);
        assert_null(memchr(explanation.bytes, '\n', explanation.length));
        free((void *)errors.bytes);
    }
    sr_text_release(&explanation);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_format),
        cmocka_unit_test(names_what_is_wrong_with_json),
        cmocka_unit_test(text_formats_keep_any_path),
        cmocka_unit_test(output_that_is_cut_short_never_fits),
        cmocka_unit_test(a_torn_name_is_never_foreign),
        cmocka_unit_test(survives_damaged_output),
        cmocka_unit_test(tells_a_crash_from_an_error),
        cmocka_unit_test(explains_damaged_last_words_in_one_line),
    };
    return cmocka_run_group_tests(tests, make_host, free_host);
}
