/* The core's side of bench/live.py: samples a process flat out, and prints what it saw.
 *
 *     live_sampler PID SAMPLES cached|uncached time|tally
 *
 * "cached" lets the core set the 3.15 anchor. "tally" counts each distinct stack, by its names. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/json/json.h"
#include "cpython/live/attach.h"
#include "cpython/live/remote.h"

static double read_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool has_failed(const struct sr_sample *sample) {
    bool failed = sample->partial || sample->thread_count == 0;
    for (size_t i = 0; i < sample->thread_count; i++)
        failed |= sample->threads[i].status != SR_STACK_WHOLE;
    return failed;
}

static void tally_stack(const struct sr_thread *thread, struct sr_text *key, json_t *stacks) {
    sr_text_clear(key);
    for (size_t i = 0; i < thread->frame_count; i++)
        if (!thread->frames[i].native)
            sr_text_printf(key, "%s%s", key->length > 0 ? " " : "", thread->frames[i].name);
    json_int_t seen = json_integer_value(json_object_get(stacks, sr_text_string(key)));
    json_object_set_new(stacks, sr_text_string(key), json_integer(seen + 1));
}

static json_t *take_samples(struct sr_unwinder *unwinder, uint64_t count, bool tally) {
    json_t *stacks = json_object();
    struct sr_text key = {0};
    json_int_t failed = 0;
    sr_unwinder_sample(unwinder); /* warms the caches */
    double start = read_clock();
    for (uint64_t taken = 0; taken < count; taken++) {
        const struct sr_sample *sample = sr_unwinder_sample(unwinder);
        if (has_failed(sample))
            failed++;
        else if (tally)
            tally_stack(&sample->threads[0], &key, stacks);
    }
    sr_text_release(&key);
    return json_pack("{sf sI so}", "seconds", read_clock() - start, "failed", failed, "stacks",
                     stacks);
}

int main(int argc, char **argv) {
    uint64_t pid = 0, count = 0;
    if (argc != 5 || !sr_slice_number(sr_slice_of(argv[1]), &pid) ||
        !sr_slice_number(sr_slice_of(argv[2]), &count)) {
        fputs("usage: live_sampler PID SAMPLES cached|uncached time|tally\n", stderr);
        return SR_EXIT_BAD_INPUT;
    }
    struct sr_attached process;
    struct sr_error error;
    if (!sr_attach((pid_t)pid, NULL, &process, &error)) {
        fprintf(stderr, "live_sampler: %s\n", error.text);
        return (int)error.code;
    }
    struct sr_target target = strcmp(argv[3], "cached") == 0
                                  ? sr_remote_writable_target(process.space.pid, process.runtime)
                                  : sr_remote_target(process.space.pid, process.runtime);
    struct sr_unwinder *unwinder = sr_unwinder_new(&process.layout, &target);
    if (unwinder == NULL)
        return SR_EXIT_LACKING;
    json_t *result = take_samples(unwinder, count, strcmp(argv[4], "tally") == 0);
    json_dumpf(result, stdout, 0);
    json_decref(result);
    sr_unwinder_free(unwinder);
    sr_attached_release(&process);
    return SR_EXIT_CLEAN;
}
