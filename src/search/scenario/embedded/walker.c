#define Py_BUILD_CORE_MODULE 1 /* for the members of PyFrameObject */
#include "search/scenario/embedded/walker.h"

#include <internal/pycore_frame.h>

#include "bugs/bugs.h"

struct sr_slice sr_text_of_str(PyObject *str) {
    Py_ssize_t length = 0;
    const char *bytes = PyUnicode_AsUTF8AndSize(str, &length);
    if (bytes == NULL)
        PyErr_Clear();
    return bytes != NULL ? (struct sr_slice){bytes, (size_t)length} : sr_slice_of("");
}

/* From 3.11 a live frame's f_lineno and f_back stay empty. Only the getters work them out. */
static int line_of(PyFrameObject *frame) {
    return SR_BUG(LAZY_FRAME_FIELDS) ? frame->f_lineno : PyFrame_GetLineNumber(frame);
}

static PyFrameObject *new_reference_to_caller(PyFrameObject *frame) {
    if (SR_BUG(LAZY_FRAME_FIELDS))
        return (PyFrameObject *)Py_XNewRef(frame->f_back);
    return PyFrame_GetBack(frame);
}

static void release(PyObject *reference) {
    if (!SR_BUG(FRAME_REF_LEAK))
        Py_DECREF(reference);
}

void sr_walk_frame_objects(PyFrameObject *first, struct sr_answer *answer) {
    for (PyFrameObject *frame = first; frame != NULL && PyFrame_Check(frame);) {
        PyCodeObject *code = PyFrame_GetCode(frame);
        sr_answer_add_frame(answer, sr_text_of_str(code->co_qualname),
                            sr_text_of_str(code->co_filename), line_of(frame));
        release((PyObject *)code);
        PyFrameObject *caller = new_reference_to_caller(frame);
        if (frame != first || SR_BUG(FRAME_REF_OVERRELEASE))
            release((PyObject *)frame);
        frame = caller;
    }
}
