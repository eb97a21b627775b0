#include "search/scenario/embedded/account.h"

#include "search/scenario/embedded/walker.h"

static struct sr_true_text take_text(struct sr_truth *truth, PyObject *code, const char *name) {
    PyObject *str = PyObject_GetAttrString(code, name);
    struct sr_true_text text = sr_truth_add_text(truth, sr_text_of_str(str));
    Py_DECREF(str);
    return text;
}

static uint32_t add_code(struct sr_truth *truth, PyObject *frame) {
    PyObject *code = PyObject_GetAttrString(frame, "f_code");
    struct sr_true_code *added = SR_PUSH(truth->codes);
    added->qualname = take_text(truth, code, "co_qualname");
    added->name = take_text(truth, code, "co_name");
    added->file = take_text(truth, code, "co_filename");
    added->life = (struct sr_period){0, SR_FOREVER};
    Py_DECREF(code);
    return (uint32_t)truth->codes.count - 1;
}

static int32_t line_attribute(PyObject *frame) {
    PyObject *line = PyObject_GetAttrString(frame, "f_lineno");
    long number = line == Py_None ? 0 : PyLong_AsLong(line);
    Py_DECREF(line);
    return (int32_t)number;
}

/* Callers first. The interpreter's recursion limit bounds the depth. */
static uint32_t add_frames(struct sr_truth *truth, PyObject *frame) {
    if (frame == Py_None)
        return SR_NO_INDEX;
    PyObject *back = PyObject_GetAttrString(frame, "f_back");
    uint32_t caller = add_frames(truth, back);
    Py_DECREF(back);
    uint32_t code = add_code(truth, frame);
    return sr_truth_add_frame(truth,
                              (struct sr_true_frame){caller, code, line_attribute(frame), code});
}

void sr_account_of_stack(PyObject *frame, uint64_t id, struct sr_truth *truth) {
    sr_truth_clear(truth);
    uint32_t leaf = add_frames(truth, frame);
    uint32_t index = sr_truth_add_strand(truth, SR_STRAND_THREAD, id);
    struct sr_strand *strand = &truth->strands.items[index];
    sr_strand_begin(strand, 0);
    sr_strand_set_stack(strand, leaf);
    sr_strand_end(strand, 0);
}

size_t sr_account_of_lingering_frames(void) {
    PyObject *gc = PyImport_ImportModule("gc");
    Py_XDECREF(PyObject_CallMethod(gc, "collect", NULL));
    PyObject *objects = PyObject_CallMethod(gc, "get_objects", NULL);
    size_t count = 0;
    for (Py_ssize_t i = 0; i < PyList_Size(objects); i++) {
        PyObject *object = PyList_GetItem(objects, i);
        if (PyFrame_Check(object)) {
            PyObject_GC_UnTrack(object);
            count++;
        }
    }
    Py_DECREF(objects);
    Py_DECREF(gc);
    return count;
}
