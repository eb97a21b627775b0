/* Runs a scenario's `main` coroutine as an asyncio task in a real CPython, while a sampler thread
 * takes the GIL and walks from the task's frame. See request.h for how it is started. */
#include <Python.h>

#include <pthread.h>
#include <sys/mman.h>

#include "bugs/bugs.h"
#include "search/scenario/embedded/account.h"
#include "search/scenario/embedded/walker.h"
#include "search/scenario/embedded_request.h"
#include "search/scenario/handoff.h"

enum {
    TASK_ID = 1,
    ROUNDS_PER_SAMPLE = 10, /* bounds a free run of a task that is too brief to catch running */
};

/* The collector is off because it can run Python code, and so give up the GIL, in mid-sample. */
static const char driver[] = "import asyncio, gc, sys\n"
                             "gc.disable()\n"
                             "sys.setswitchinterval(1e-5)\n"
                             "coroutine = None\n"
                             "def play():\n"
                             "    global coroutine\n"
                             "    coroutine = main()\n"
                             "    asyncio.run(coroutine)\n"
                             "    coroutine = None\n";

static const struct sr_adapter with_lines = {.dialect = {.omits = SR_OMITS_NATIVE}};
static const struct sr_adapter without_lines = {
    .dialect = {.omits = SR_OMITS_NATIVE | SR_OMITS_LINES}};

static struct sr_embedded_request *request;
static PyObject *globals;
static struct sr_handoff asked, answered;
static atomic_bool over;

struct sampler {
    struct sr_oracle *oracle;
    struct sr_answer *answer;
    struct sr_truth truth;
};

static _Noreturn void give_up(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    _exit(SR_EXIT_LACKING);
}

static PyObject *require(PyObject *result) {
    if (result == NULL) {
        PyErr_Print();
        give_up("the scenario's Python code failed");
    }
    return result;
}

/* A new reference, or null unless the task is running. */
static PyObject *running_task_frame(void) {
    PyObject *coroutine = PyDict_GetItemString(globals, "coroutine");
    if (coroutine == Py_None)
        return NULL;
    PyObject *running = require(PyObject_GetAttrString(coroutine, "cr_running"));
    PyObject *frame = running == Py_True ? PyObject_GetAttrString(coroutine, "cr_frame") : NULL;
    Py_DECREF(running);
    return frame;
}

/* The oracle names the first fault from the leaf. Where both the frames and their lines are wrong,
 * the frames matter more, so they are judged alone. */
static void judge(struct sampler *sampler) {
    const struct sr_circumstances still = {0}; /* the GIL is held */
    size_t count = 0;
    const struct sr_judgement *of_frames = sr_oracle_judge(
        sampler->oracle, &sampler->truth, sampler->answer, &without_lines.dialect, &still, &count);
    struct sr_setup setup = {of_frames->verdict == SR_EXACT ? &with_lines : &without_lines,
                             .strict = true};
    struct sr_subject subject = {&setup, .timeline.truth = sampler->truth};
    sr_tally_judge(&request->tally, sampler->oracle, &subject, sampler->answer, &still);
}

static void sample_task(struct sampler *sampler) {
    PyObject *frame = running_task_frame();
    if (frame == NULL)
        return;
    sr_tally_add(&request->tally.samples, 1);
    sr_answer_clear(sampler->answer);
    sr_answer_add_stack(sampler->answer, SR_STRAND_THREAD, TASK_ID);
    sr_walk_frame_objects((PyFrameObject *)frame, sampler->answer);
    sr_account_of_stack(frame, TASK_ID, &sampler->truth);
    Py_DECREF(frame);
    judge(sampler);
}

static bool has_seen_enough(void) {
    return sr_tally_has_breach(&request->tally) ||
           (request->free_samples > 0 && request->tally.samples >= request->free_samples);
}

static void *run_sampler(void *unused) {
    struct sampler sampler = {.oracle = sr_oracle_new(),
                              .answer = sr_alloc(sizeof(struct sr_answer))};
    PyGILState_STATE entry = PyGILState_Ensure();
    for (uint32_t turn = 1; !over; turn++) {
        PyThreadState *state = PyEval_SaveThread();
        sr_handoff_pass(&answered, turn - 1);
        if (request->free_samples == 0)
            sr_handoff_await(&asked, turn);
        else
            nanosleep(&(struct timespec){.tv_nsec = 1}, NULL); /* lets the task have the GIL */
        PyEval_RestoreThread(state);
        if (!has_seen_enough())
            sample_task(&sampler);
    }
    PyGILState_Release(entry);
    sr_truth_release(&sampler.truth);
    sr_oracle_free(sampler.oracle);
    free(sampler.answer);
    return unused;
}

static uint32_t ask_for_sample(void) {
    uint32_t turn = sr_handoff_get(&asked) + 1;
    sr_handoff_pass(&asked, turn);
    return turn;
}

/* `sample()` in a scenario's source: a stepped run takes a sample here. */
static PyObject *await_sample(PyObject *self, PyObject *arguments) {
    (void)self, (void)arguments;
    if (request->free_samples == 0) {
        PyThreadState *state = PyEval_SaveThread();
        sr_handoff_await(&answered, ask_for_sample());
        PyEval_RestoreThread(state);
    }
    Py_RETURN_NONE;
}

static void start_python(void) {
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    early.allocator = PYMEM_ALLOCATOR_MALLOC; /* PYTHONMALLOC=malloc: the sanitizers see it all */
    PyStatus status = Py_PreInitialize(&early);
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = config.write_bytecode = 0;
    /* Otherwise it takes the library of whichever python3 is first on PATH. */
    if (!PyStatus_Exception(status))
        status = PyConfig_SetBytesString(&config, &config.home, SR_PYTHON_HOME);
    if (!PyStatus_Exception(status))
        status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status))
        give_up("the Python in " SR_PYTHON_HOME " cannot start");
}

static void run_source(const char *source, const char *file) {
    PyObject *code = require(Py_CompileString(source, file, Py_file_input));
    Py_DECREF(require(PyEval_EvalCode(code, globals, globals)));
    Py_DECREF(code);
}

static void load_scenario(const char *source) {
    static PyMethodDef method = {"sample", await_sample, METH_NOARGS, NULL};
    globals = PyModule_GetDict(require(PyImport_AddModule("__main__")));
    PyObject *function = require(PyCFunction_New(&method, NULL));
    PyDict_SetItemString(globals, "sample", function);
    Py_DECREF(function);
    run_source(driver, "<driver>");
    run_source(source, "<scenario>");
}

static void check_for_leaks(void) {
    size_t lingering = sr_account_of_lingering_frames();
    if (lingering == 0)
        return;
    char reason[80];
    snprintf(reason, sizeof reason, "%zu frame objects outlive the task, with their locals",
             lingering);
    sr_tally_fault(&request->tally, SR_BLOAT, reason);
}

static void play(void) {
    pthread_t sampler;
    if (pthread_create(&sampler, NULL, run_sampler, NULL) != 0)
        give_up("no thread can start");
    sr_account_of_lingering_frames(); /* any that the imports left */
    uint64_t rounds_left = ROUNDS_PER_SAMPLE * request->free_samples;
    do {
        Py_DECREF(require(PyObject_CallNoArgs(PyDict_GetItemString(globals, "play"))));
        check_for_leaks();
    } while (rounds_left-- > 0 && !has_seen_enough());
    over = true;
    PyThreadState *state = PyEval_SaveThread();
    ask_for_sample();
    pthread_join(sampler, NULL);
    PyEval_RestoreThread(state);
}

int main(int argc, char **argv) {
    uint64_t descriptor = 0;
    if (argc == 3 && sr_slice_number(sr_slice_of(argv[1]), &descriptor))
        request =
            mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED, (int)descriptor, 0);
    if (request == NULL || request == MAP_FAILED) {
        fputs("This is a part of `stackrace scenario`: run that.\n", stderr);
        return SR_EXIT_BAD_INPUT;
    }
    sr_bugs_on = request->bugs;
    snprintf(request->tally.python.text, sizeof request->tally.python.text, "%d.%d",
             PY_MAJOR_VERSION, PY_MINOR_VERSION);
    start_python();
    load_scenario(argv[2]);
    play();
    sr_tally_check_leaks(&request->tally);
    /* Python is left running: finalizing it drops memory that LeakSanitizer would then report. */
    _exit(SR_EXIT_CLEAN);
}
