#include "search/fuzz/fuzzer.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "run/load/corpus.h"
#include "search/fuzz/fuzzer_program.h"

static void run_program_slice(void *context) {
    struct sr_fuzzer *fuzzer = context;
    struct sr_error error;
    if (!sr_fuzzer_program_run(&fuzzer->order, fuzzer->tally_file, fuzzer->result, &error))
        sr_worker_give_up(&error);
}

static void run_loop_slice(void *context) {
    struct sr_fuzzer *fuzzer = context;
    struct rusage usage = {0};
    clock_t start = clock();
    sr_mutation_loop_run(&fuzzer->loop, UINT64_MAX);
    getrusage(RUSAGE_SELF, &usage);
    fuzzer->result->cpu_seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    fuzzer->result->peak_bytes = (uint64_t)usage.ru_maxrss * 1024;
}

static void run_slice(void *context) {
    (((struct sr_fuzzer *)context)->order.program != NULL ? run_program_slice
                                                          : run_loop_slice)(context);
}

bool sr_fuzzer_init(struct sr_fuzzer *fuzzer, struct sr_error *error) {
    *fuzzer = (struct sr_fuzzer){
        .worker = sr_worker_new(run_slice, fuzzer),
        .result = sr_shared_new(sizeof *fuzzer->result),
        .tally_file = memfd_create("tally", MFD_CLOEXEC),
    };
    void *shared = ftruncate(fuzzer->tally_file, sizeof *fuzzer->tally) != 0
                       ? MAP_FAILED
                       : mmap(NULL, sizeof *fuzzer->tally, PROT_READ | PROT_WRITE, MAP_SHARED,
                              fuzzer->tally_file, 0);
    if (shared == MAP_FAILED)
        return sr_lack(error, "cannot share memory with a fuzzer: %s", strerror(errno));
    fuzzer->tally = shared;
    return true;
}

void sr_fuzzer_release(struct sr_fuzzer *fuzzer) {
    sr_worker_free(fuzzer->worker);
    sr_mutation_loop_release(&fuzzer->loop);
    sr_accepted_release(&fuzzer->loop_accepted);
    sr_shared_free(fuzzer->result, sizeof *fuzzer->result);
    sr_shared_free(fuzzer->tally, sizeof *fuzzer->tally);
    close(fuzzer->tally_file);
}

/* As libFuzzer does, it takes every file there for an input. */
static bool offer_folder(struct sr_fuzzer *fuzzer, const char *folder, struct sr_error *error) {
    struct sr_corpus corpus = {0};
    struct sr_text input = {0};
    struct sr_case test_case = {0};
    bool read = sr_corpus_list(&corpus, folder, error);
    for (size_t i = 0; read && i < corpus.files.count; i++) {
        read = sr_file_read(corpus.files.items[i].path, SR_SAVED_INPUT_LIMIT, &input, error);
        const struct sr_fuzz_target *target = fuzzer->order.settings.target;
        if (target == NULL)
            target = sr_target_of_input(sr_text_slice(&input));
        sr_case_decode(&test_case, sr_text_slice(&input), target);
        sr_mutation_loop_add(&fuzzer->loop, &test_case, target);
    }
    sr_case_release(&test_case);
    sr_text_release(&input);
    sr_corpus_release(&corpus);
    return read;
}

/* The child stays for as long as its order does, since a profiler is slow to start. */
static bool prepare_loop(struct sr_fuzzer *fuzzer, struct sr_error *error) {
    const struct sr_fuzzer_order *order = &fuzzer->order;
    uint64_t hash = sr_hash(0, order->accepted.bytes, order->accepted.length);
    if (hash != fuzzer->loop_order_hash)
        sr_worker_retire(fuzzer->worker);
    fuzzer->loop_order_hash = hash;
    fuzzer->loop_setup = *order->settings.setup;
    fuzzer->loop_setup.accepted = &fuzzer->loop_accepted;
    fuzzer->loop.settings = order->settings;
    fuzzer->loop.settings.setup = &fuzzer->loop_setup;
    fuzzer->loop.corpus = order->corpus;
    fuzzer->loop.avoids_deaths = !order->settings.setup->is_profiler;
    bool offered = true;
    if (fuzzer->loop.pool == NULL) {
        sr_mutation_loop_init(&fuzzer->loop, fuzzer->worker, order->seed);
        offered = offer_folder(fuzzer, order->corpus, error);
        for (size_t i = 0; offered && i < order->seeds->count; i++)
            offered = offer_folder(fuzzer, order->seeds->items[i], error);
        if (order->settings.setup->is_profiler)
            sr_mutation_loop_sort(&fuzzer->loop);
    }
    return offered &&
           sr_accepted_parse(order->accepted, "the known findings", &fuzzer->loop_accepted, error);
}

bool sr_fuzzer_prepare(struct sr_fuzzer *fuzzer, const struct sr_fuzzer_order *order,
                       struct sr_error *error) {
    fuzzer->order = *order;
    sr_worker_watch(fuzzer->worker, order->program == NULL);
    fuzzer->order.settings.tally = fuzzer->tally;
    *fuzzer->tally = (struct sr_fuzz_tally){.limit = order->executions};
    memset(fuzzer->result, 0, offsetof(struct sr_fuzzer_result, input));
    return order->program != NULL || prepare_loop(fuzzer, error);
}

void sr_fuzzer_stop(struct sr_fuzzer *fuzzer) {
    fuzzer->tally->limit = 0;
}

bool sr_fuzzer_finish(struct sr_fuzzer *fuzzer, const struct sr_job_result *job,
                      struct sr_error *error) {
    struct sr_fuzzer_result *result = fuzzer->result;
    if (job->end == SR_JOB_BROKE) {
        *error = job->error;
        return false;
    }
    if (result->end == SR_FUZZER_DIED && fuzzer->tally->mutating)
        return sr_lack(
            error, "stackrace itself crashed in its mutator, not the unwinder; please report it");
    if (fuzzer->order.program != NULL) {
        sr_worker_retire(fuzzer->worker); /* only a fork can hand over the next order */
        return true;
    }
    struct sr_slice input = sr_mutation_loop_end_job(&fuzzer->loop, job);
    if (job->end != SR_JOB_DONE || fuzzer->tally->breach != SR_EXACT)
        result->end = SR_FUZZER_DIED;
    result->input_length = (uint32_t)input.length;
    memcpy(result->input, input.bytes, input.length);
    return true;
}
