/* Subjects from text, for the tests in C. */
#ifndef TESTS_SEARCH_SUBJECTS_H
#define TESTS_SEARCH_SUBJECTS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/case/text.h"
#include "run/subject/subject.h"

static inline void load_steps(struct sr_subject *subject, const char *python, const char *steps) {
    struct sr_text text = {0};
    struct sr_case written = {0};
    struct sr_error error;
    sr_text_printf(&text, "stackrace case 1\npython %s\n%s", python, steps);
    if (!sr_case_parse(sr_text_slice(&text), "case", &written, NULL, &error))
        fail_msg("%s", error.text);
    sr_subject_set_case(subject, &written);
    assert_int_equal(subject->test_case.steps.count, written.steps.count);
    sr_case_release(&written);
    sr_text_release(&text);
}

#endif
