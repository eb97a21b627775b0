#include "search/scenario/sampler.h"

#include <unistd.h>

#include "cpython/live/remote.h"
#include "engine/runner/hooks.h"
#include "search/scenario/handoff.h"
#include "search/scenario/infer_schedule.h"
#include "search/scenario/pause.h"
#include "search/scenario/thread.h"

struct sampler {
    struct sr_sampler shown; /* first, so that each can be cast to the other */
    struct sr_host host;
    struct sr_oracle *oracle;
    struct sr_server server;
    struct sr_hooks hooks;
    bool owns_state, may_write;
    uint64_t budget;

    /* Of the sample in progress: */
    bool sampling, copied_any;
    struct sr_sample_options options;
    struct sr_circumstances scheduled; /* a free target moves unasked, so `inferred` counts */
    struct sr_inferred_schedule inferred;
    bool interrupted;
    pthread_t intruder;
    struct sr_handoff intruder_done;
};

/* Not the host's context: a state that is wrongly shared brings its maker's host along. */
static _Thread_local struct sampler *own_sampler;

static void transcribe(struct sampler *sampler, enum sr_cue_action action, uint32_t nth) {
    struct sr_transcript *transcript = sampler->options.transcript;
    if (transcript == NULL || transcript->count == SR_TRANSCRIPT_CUES)
        return;
    /* The last cue may count a store that was begun and is still not over. */
    sr_instant last = transcript->count > 0 ? transcript->cues[transcript->count - 1].instant : 0;
    transcript->cues[transcript->count++] =
        (struct sr_cue){action, SR_MAX(last, sampler->inferred.served), SR_KIND_NONE, .nth = nth};
}

/* The copy primitive. The target's stores race with it by design, and the kernel does the copying,
 * so TSan needs no suppression to overlook that. */
static size_t copy(const struct sampler *sampler, uint64_t address, void *buffer, size_t length,
                   bool write) {
    struct sr_target target = sr_remote_writable_target(sampler->shown.pid, 0);
    if (!write)
        return target.read(target.context, address, buffer, length);
    /* The rest of this process is the harness. */
    return sr_arena_holds(&sampler->shown.run->arena, address, length) &&
                   target.write(target.context, address, buffer, length)
               ? length
               : 0;
}

static size_t copy_and_infer(void *context, uint64_t address, void *buffer, size_t length,
                             bool write) {
    struct sampler *sampler = context;
    const struct sr_scenario_run *run = sampler->shown.run;
    struct sr_period during = {.first = sr_target_thread_finished(run->target_thread)};
    if (!sampler->copied_any) {
        sampler->copied_any = true;
        sampler->inferred = sr_infer_start(during.first);
        transcribe(sampler, SR_CUE_SAMPLE, 0);
    }
    if (write && !sampler->may_write) {
        sampler->scheduled.faulted = true;
        return 0;
    }
    size_t done = copy(sampler, address, buffer, length, write);
    during.last = sr_target_thread_begun(run->target_thread);
    if (sr_infer_access(&sampler->inferred, &run->subject.timeline, address, length, write, during))
        transcribe(sampler, SR_CUE_ADVANCE, sampler->server.counts[SR_KIND_NONE]);
    return done;
}

static sr_instant move_target_thread(void *context, sr_instant instant) {
    struct sr_target_thread *target_thread = ((struct sampler *)context)->shown.run->target_thread;
    sr_target_thread_move(target_thread, instant);
    return sr_target_thread_finished(target_thread);
}

static void *intrude(void *context) {
    struct sampler *sampler = context;
    sampler->shown.run->scenario->meanwhile(&sampler->shown);
    sr_handoff_pass(&sampler->intruder_done, 1);
    return NULL;
}

static void interrupt(struct sampler *sampler) {
    const struct sr_scenario_run *run = sampler->shown.run;
    sampler->interrupted = true;
    sr_handoff_set(&sampler->intruder_done, 0);
    sampler->intruder = sr_thread_start("meanwhile", intrude, sampler);
    if (run->free_samples == 0 || run->scenario->holds_sampler)
        sr_handoff_await(&sampler->intruder_done, 1);
}

static size_t serve(uint64_t address, void *buffer, size_t length, bool write) {
    struct sampler *sampler = own_sampler;
    struct sr_scenario_run *run = sampler->shown.run;
    __atomic_fetch_add(&run->pulse->accesses, 1, __ATOMIC_RELAXED);
    if (sampler->budget-- == 0) {
        sr_tally_fault(run->tally, SR_HANG, SR_OUT_OF_BUDGET);
        sr_worker_report_spin();
    }
    if (!sampler->sampling)
        return copy(sampler, address, buffer, length, write);
    struct sr_access access = {address, .write = write};
    sampler->server.now = sr_target_thread_finished(run->target_thread);
    sr_server_plan(&sampler->server, &access, length, sampler->options.interrupt);
    if (sampler->options.interrupt && !sampler->interrupted &&
        (access.kind == SR_KIND_CHUNK || access.kind == SR_KIND_FRAME))
        interrupt(sampler);
    if (access.nth == sampler->options.stall_before)
        sr_pause(sampler->options.stall_seconds);
    return sr_server_copy(&sampler->server, &access, buffer);
}

static size_t serve_read(void *unused, uint64_t address, void *buffer, size_t length) {
    (void)unused;
    return serve(address, buffer, length, false);
}

static size_t serve_write(void *unused, uint64_t address, const void *bytes, size_t length) {
    (void)unused;
    return serve(address, (void *)bytes, length, true);
}

struct sr_sampler *sr_sampler_new(struct sr_scenario_run *run) {
    struct sampler *sampler = sr_alloc(sizeof *sampler);
    sampler->shown.run = run;
    sampler->shown.pid = getpid();
    sampler->may_write = run->target_thread == NULL;
    sampler->server.memory = (struct sr_target_memory){sampler, copy_and_infer, move_target_thread};
    sr_server_restart(&sampler->server, &run->subject.timeline, run->subject.timeline.start);
    sampler->oracle = sr_oracle_new();
    sampler->host =
        (struct sr_host){&run->subject.timeline, sr_shared_new(sizeof(struct sr_answer)),
                         .read = serve_read, .write = serve_write};
    return &sampler->shown;
}

/* Returns the adapter, ready to be called on this thread. */
static const struct sr_adapter *enter(struct sampler *sampler) {
    own_sampler = sampler;
    sr_host_make_current(&sampler->host);
    sampler->budget = sr_access_budget(&sampler->shown.run->subject.timeline);
    return sampler->shown.run->subject.setup->adapter;
}

static void release_state(struct sampler *sampler) {
    const struct sr_adapter *adapter = enter(sampler);
    if (sampler->owns_state && adapter->release != NULL)
        adapter->release(sampler->shown.state);
}

void sr_sampler_free(struct sr_sampler *sampler) {
    struct sampler *whole = (struct sampler *)sampler;
    release_state(whole);
    sr_server_release(&whole->server);
    sr_hooks_release(&whole->hooks);
    sr_oracle_free(whole->oracle);
    sr_shared_free(whole->host.answer, sizeof(struct sr_answer));
    free(whole);
}

void sr_sampler_reset(struct sr_sampler *sampler) {
    struct sampler *whole = (struct sampler *)sampler;
    release_state(whole);
    sampler->state = enter(whole)->reset(&whole->host);
    whole->owns_state = true;
    if (enter(whole)->hook != NULL)
        sr_hooks_restart(&whole->hooks, whole->host.timeline,
                         sr_target_thread_finished(sampler->run->target_thread));
}

/* The target thread does not wait for a hook, so its calls are made between samples. */
static void call_hooks(struct sampler *sampler) {
    sr_instant now = sr_target_thread_finished(sampler->shown.run->target_thread);
    while (sr_hooks_next(&sampler->hooks) <= now &&
           sr_hooks_call(&sampler->hooks, enter(sampler), sampler->shown.state, &sampler->host))
        continue;
}

static void begin_sample(struct sampler *sampler, const struct sr_sample_options *options) {
    struct sr_scenario_run *run = sampler->shown.run;
    sampler->options = options != NULL ? *options : (struct sr_sample_options){0};
    sampler->options.interrupt &= run->scenario->meanwhile != NULL;
    sr_server_start_sample(&sampler->server, sampler->options.schedule, sampler->options.position,
                           &sampler->scheduled);
    sampler->inferred = sr_infer_start(sr_target_thread_finished(run->target_thread));
    sampler->copied_any = sampler->interrupted = false;
    sr_answer_clear(sampler->host.answer);
    sr_tally_add(&run->tally->samples, 1);
}

uint32_t sr_sampler_take(struct sr_sampler *sampler, const struct sr_sample_options *options) {
    struct sampler *whole = (struct sampler *)sampler;
    struct sr_scenario_run *run = sampler->run;
    if (atomic_exchange(&sampler->reset_wanted, false))
        sr_sampler_reset(sampler);
    call_hooks(whole);
    begin_sample(whole, options);
    whole->sampling = true;
    enter(whole)->sample(sampler->state, &whole->host);
    whole->sampling = false;
    if (whole->interrupted)
        pthread_join(whole->intruder, NULL);
    sr_tally_add(&run->tally->missed_cues, whole->server.cue_count - whole->server.fired);
    whole->inferred.circumstances.faulted = whole->scheduled.faulted;
    /* The unwinder has not been told all that happened in this sample, so it promises nothing. */
    if (sr_hooks_next(&whole->hooks) <= sr_target_thread_begun(run->target_thread))
        whole->inferred.circumstances.advances = UINT32_MAX;
    sr_tally_judge(run->tally, whole->oracle, &run->subject, whole->host.answer,
                   &whole->inferred.circumstances);
    return whole->server.counts[SR_KIND_NONE];
}
