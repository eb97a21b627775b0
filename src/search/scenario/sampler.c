#include "search/scenario/sampler.h"

#include <unistd.h>

#include "cpython/live/remote.h"
#include "engine/runner/schedule_cursor.h"
#include "engine/timeline/object_lookup.h"
#include "search/scenario/handoff.h"
#include "search/scenario/infer_schedule.h"
#include "search/scenario/pause.h"
#include "search/scenario/thread.h"

struct sampler {
    struct sr_sampler shown; /* first, so that each can be cast to the other */
    struct sr_host host;
    struct sr_oracle *oracle;
    struct sr_atlas atlas;
    bool owns_state, may_write;
    uint64_t budget;

    /* Of the sample in progress: */
    bool sampling, copied_any, faulted;
    struct sr_directions directions;
    struct sr_prompter prompter;
    struct sr_witness witness;
    bool interrupted;
    pthread_t intruder;
    struct sr_baton intruder_done;
};

struct access {
    uint64_t address;
    uint8_t *buffer;
    bool write;
};

/* Not the host's context: a state that is wrongly shared brings its maker's host along. */
static _Thread_local struct sampler *own_sampler;

static void transcribe(struct sampler *sampler, enum sr_cue_action action, uint32_t nth) {
    struct sr_transcript *transcript = sampler->directions.transcript;
    if (transcript == NULL || transcript->count == SR_TRANSCRIPT_CUES)
        return;
    /* The last cue may count a store that was begun and is still not over. */
    sr_instant last = transcript->count > 0 ? transcript->cues[transcript->count - 1].instant : 0;
    transcript->cues[transcript->count++] =
        (struct sr_cue){action, SR_MAX(last, sampler->witness.served), SR_KIND_NONE, nth, 0};
}

/* The copy primitive. The target's stores race with it by design, and the kernel does the copying,
 * so TSan needs no suppression to overlook that. */
static size_t copy(const struct sampler *sampler, struct access access, size_t from, size_t to) {
    struct sr_target target = sr_remote_writable_target(sampler->shown.pid, 0);
    uint64_t address = access.address + from;
    if (!access.write)
        return target.read(target.context, address, access.buffer + from, to - from);
    /* The rest of this process is the harness. */
    return sr_arena_holds(&sampler->shown.stage->arena, address, to - from) &&
                   target.write(target.context, address, access.buffer + from, to - from)
               ? to - from
               : 0;
}

static size_t copy_witnessed(struct sampler *sampler, struct access access, size_t from,
                             size_t to) {
    const struct sr_stage *stage = sampler->shown.stage;
    struct sr_period during = {.first = sr_mutator_finished(stage->mutator)};
    if (!sampler->copied_any) {
        sampler->copied_any = true;
        sampler->witness = sr_witness_start(during.first);
        transcribe(sampler, SR_CUE_SAMPLE, 0);
    }
    size_t done = copy(sampler, access, from, to);
    during.last = sr_mutator_begun(stage->mutator);
    if (sr_witness_access(&sampler->witness, &stage->timeline, access.address + from, to - from,
                          access.write, during))
        transcribe(sampler, SR_CUE_ADVANCE, sampler->prompter.counts[SR_KIND_NONE]);
    return done;
}

/* An advance inside an access splits it into two system calls. */
static size_t follow_fate(struct sampler *sampler, struct access access,
                          const struct sr_fate *fate) {
    size_t done = 0;
    for (size_t i = 0; i < fate->move_count; i++) {
        size_t offset = fate->moves[i].offset;
        if (offset > done)
            done += copy_witnessed(sampler, access, done, SR_MIN(offset, fate->length));
        if (done < offset)
            return done;
        sr_mutator_move(sampler->shown.stage->mutator, fate->moves[i].instant);
    }
    return done + copy_witnessed(sampler, access, done, fate->length);
}

static void *intrude(void *context) {
    struct sampler *sampler = context;
    sampler->shown.stage->scenario->meanwhile(&sampler->shown);
    sr_baton_pass(&sampler->intruder_done, 1);
    return NULL;
}

static void interrupt(struct sampler *sampler) {
    const struct sr_stage *stage = sampler->shown.stage;
    sampler->interrupted = true;
    sr_baton_set(&sampler->intruder_done, 0);
    sampler->intruder = sr_thread_start("meanwhile", intrude, sampler);
    if (stage->free_samples == 0 || stage->scenario->holds_sampler)
        sr_baton_await(&sampler->intruder_done, 1);
}

static enum sr_kind kind_at(struct sampler *sampler, uint64_t address) {
    const struct sr_stage *stage = sampler->shown.stage;
    if (!sampler->prompter.needs_kinds && !sampler->directions.interrupt)
        return SR_KIND_NONE;
    const struct sr_object *object = sr_atlas_find(&sampler->atlas, &stage->timeline, address,
                                                   sr_mutator_finished(stage->mutator));
    return object != NULL ? object->kind : SR_KIND_NONE;
}

static size_t serve(struct access access, size_t length) {
    struct sampler *sampler = own_sampler;
    struct sr_stage *stage = sampler->shown.stage;
    __atomic_fetch_add(&stage->pulse->accesses, 1, __ATOMIC_RELAXED);
    if (sampler->budget-- == 0) {
        sr_tally_fault(stage->tally, SR_HANG, "it passed its budget of reads");
        sr_worker_report_spin();
    }
    if (!sampler->sampling)
        return copy(sampler, access, 0, length);
    enum sr_kind kind = kind_at(sampler, access.address);
    if (sampler->directions.interrupt && !sampler->interrupted &&
        (kind == SR_KIND_CHUNK || kind == SR_KIND_FRAME))
        interrupt(sampler);
    struct sr_fate fate;
    sr_prompter_next(&sampler->prompter, kind, access.address, length, &fate);
    if (sampler->prompter.counts[SR_KIND_NONE] == sampler->directions.stall_before)
        sr_pause(sampler->directions.stall_seconds);
    if (access.write && (fate.length < length || !sampler->may_write))
        fate.length = 0; /* half a pointer would corrupt the target */
    sampler->faulted |= fate.length < length;
    return follow_fate(sampler, access, &fate);
}

static size_t serve_read(void *unused, uint64_t address, void *buffer, size_t length) {
    (void)unused;
    return serve((struct access){address, buffer, false}, length);
}

static size_t serve_write(void *unused, uint64_t address, const void *bytes, size_t length) {
    (void)unused;
    return serve((struct access){address, (uint8_t *)bytes, true}, length);
}

struct sr_sampler *sr_sampler_new(struct sr_stage *stage) {
    struct sampler *sampler = sr_alloc(sizeof *sampler);
    sampler->shown.stage = stage;
    sampler->shown.pid = getpid();
    sampler->may_write = stage->mutator == NULL;
    sampler->oracle = sr_oracle_new();
    sampler->host = (struct sr_host){&stage->timeline, sr_shared_new(sizeof(struct sr_answer)),
                                     .read = serve_read, .write = serve_write};
    return &sampler->shown;
}

/* Returns the adapter, ready to be called on this thread. */
static const struct sr_adapter *enter(struct sampler *sampler) {
    own_sampler = sampler;
    sr_host_make_current(&sampler->host);
    sampler->budget = sr_access_budget(&sampler->shown.stage->timeline);
    return sampler->shown.stage->terms.adapter;
}

static void release_state(struct sampler *sampler) {
    const struct sr_adapter *adapter = enter(sampler);
    if (sampler->owns_state && adapter->release != NULL)
        adapter->release(sampler->shown.state);
}

void sr_sampler_free(struct sr_sampler *sampler) {
    struct sampler *whole = (struct sampler *)sampler;
    release_state(whole);
    sr_atlas_release(&whole->atlas);
    sr_oracle_free(whole->oracle);
    sr_shared_free(whole->host.answer, sizeof(struct sr_answer));
    free(whole);
}

void sr_sampler_reset(struct sr_sampler *sampler) {
    struct sampler *whole = (struct sampler *)sampler;
    release_state(whole);
    sampler->state = enter(whole)->reset(&whole->host);
    whole->owns_state = true;
}

static void begin_sample(struct sampler *sampler, const struct sr_directions *directions) {
    struct sr_stage *stage = sampler->shown.stage;
    sampler->directions = directions != NULL ? *directions : (struct sr_directions){0};
    sampler->directions.interrupt &= stage->scenario->meanwhile != NULL;
    sampler->prompter = (struct sr_prompter){0};
    if (sampler->directions.schedule != NULL)
        sr_prompter_start(&sampler->prompter, sampler->directions.schedule,
                          sampler->directions.position);
    sampler->witness = sr_witness_start(sr_mutator_finished(stage->mutator));
    sampler->copied_any = sampler->faulted = sampler->interrupted = false;
    sr_answer_clear(sampler->host.answer);
    sr_tally_add(&stage->tally->samples, 1);
}

uint32_t sr_sampler_take(struct sr_sampler *sampler, const struct sr_directions *directions) {
    struct sampler *whole = (struct sampler *)sampler;
    struct sr_stage *stage = sampler->stage;
    if (atomic_exchange(&sampler->reset_wanted, false))
        sr_sampler_reset(sampler);
    begin_sample(whole, directions);
    whole->sampling = true;
    enter(whole)->sample(sampler->state, &whole->host);
    whole->sampling = false;
    if (whole->interrupted)
        pthread_join(whole->intruder, NULL);
    sr_tally_add(&stage->tally->missed_cues, whole->prompter.cue_count - whole->prompter.fired);
    whole->witness.circumstances.faulted = whole->faulted;
    sr_tally_judge(stage->tally, whole->oracle, stage->terms, &stage->timeline.truth,
                   whole->host.answer, &whole->witness.circumstances);
    return whole->prompter.counts[SR_KIND_NONE];
}
