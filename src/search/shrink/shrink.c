#include "search/shrink/shrink.h"

#include <string.h>

#include "base/random.h"
#include "engine/case/cues.h"
#include "run/isolate/stop.h"
#include "run/subject/old_build.h"
#include "run/subject/work.h"
#include "search/explore/explore.h"
#include "search/shrink/shrinker.h"

enum {
    WORK_LIMIT = 60000,
    /* These keep a real case to about ten seconds, which a search must spend on each finding. */
    RECORDING_WORK = 1500,
    PROFILER_RUN_WORK = 200,
    SHORT_ENOUGH = 8,         /* steps: about what a case written for a known bug has */
    HONEST_WORK = 4000,       /* about the schedules of a small case from one start */
    REJECTED_SLOTS = 1 << 16, /* above WORK_LIMIT, so the table never fills */
};

static bool names_a_read(const struct sr_step *step) {
    return sr_ops[step->op].role == SR_ROLE_SCHEDULE && step->op != SR_OP_SAMPLE;
}

uint64_t sr_operand_distance(const struct sr_step *step, size_t operand) {
    const struct sr_operand_info *info = &sr_ops[step->op].operands[operand];
    uint64_t value = step->operands[operand];
    if (info->key == NULL || (names_a_read(step) && operand == SR_ADVANCE_OF))
        return 0;
    if (info->scale == SR_SCALE_BITS) /* -8 is as simple as 8 */
        return value << 1 ^ (0 - (value >> 63));
    return value - info->min;
}

/* In falling order of weight. */
enum { CORRUPTIONS, FAULTS, STEPS, WINDOWS, LOOSE_CUES, WRITTEN_OPERANDS, MEASURES };

/* The stores that fall inside samples, on a fixed timeline. There an earlier start is no simpler
 * if it makes its sample longer. */
static size_t measure_windows(const struct sr_case *test_case) {
    uint64_t total = 0, start = 0;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        const struct sr_step *step = &test_case->steps.items[i];
        if (step->op == SR_OP_SAMPLE)
            start = step->operands[SR_SAMPLE_STORES];
        else if (step->op == SR_OP_ADVANCE)
            total += SR_MAX(step->operands[SR_ADVANCE_STORES], start) - start;
    }
    return total;
}

static void measure(const struct sr_case *test_case, size_t measures[MEASURES]) {
    memset(measures, 0, MEASURES * sizeof *measures);
    measures[STEPS] = test_case->steps.count;
    measures[WINDOWS] = test_case->layout == NULL ? measure_windows(test_case) : 0;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        const struct sr_step *step = &test_case->steps.items[i];
        measures[CORRUPTIONS] += sr_ops[step->op].role == SR_ROLE_CORRUPTION;
        measures[FAULTS] += sr_op_is_fault(step->op);
        measures[LOOSE_CUES] += names_a_read(step) && step->operands[SR_ADVANCE_OF] == SR_KIND_NONE;
        for (size_t j = sr_ops[step->op].names_subject; j < SR_MAX_OPERANDS; j++)
            measures[WRITTEN_OPERANDS] += sr_operand_distance(step, j) != 0;
    }
}

/* A total order, so that shrinking ends. */
static bool is_simpler(const struct sr_case *a, const struct sr_case *b) {
    size_t ours[MEASURES];
    size_t theirs[MEASURES];
    measure(a, ours);
    measure(b, theirs);
    for (size_t i = 0; i < MEASURES; i++)
        if (ours[i] != theirs[i])
            return ours[i] < theirs[i];
    for (size_t i = 0; i < a->steps.count; i++) {
        const struct sr_step *our = &a->steps.items[i];
        const struct sr_step *their = &b->steps.items[i];
        if (our->op != their->op)
            return our->op < their->op;
        for (size_t j = 0; j < SR_MAX_OPERANDS; j++)
            if (sr_operand_distance(our, j) != sr_operand_distance(their, j))
                return sr_operand_distance(our, j) < sr_operand_distance(their, j);
    }
    return false;
}

/* The draft's slot in the table of rejected drafts, which holds *hash if it is one. */
static uint64_t *find_slot(struct sr_shrinker *shrinker, uint64_t *hash) {
    *hash = 0;
    for (size_t i = 0; i < shrinker->draft.steps.count; i++) {
        const struct sr_step *step = &shrinker->draft.steps.items[i];
        *hash = sr_hash(*hash + step->op, step->operands, sizeof step->operands);
    }
    *hash |= UINT64_C(1) << 63;
    size_t slot = *hash % REJECTED_SLOTS;
    while (shrinker->rejected[slot] != 0 && shrinker->rejected[slot] != *hash)
        slot = (slot + 1) % REJECTED_SLOTS;
    return &shrinker->rejected[slot];
}

bool sr_shrinker_spent(const struct sr_shrinker *shrinker) {
    return shrinker->broken || shrinker->work >= WORK_LIMIT || sr_interrupted();
}

struct sr_step *sr_shrinker_draft(struct sr_shrinker *shrinker) {
    sr_case_copy(&shrinker->draft, &shrinker->subject->test_case);
    return shrinker->draft.steps.items;
}

void sr_shrinker_draft_without(struct sr_shrinker *shrinker, enum sr_op_role role) {
    sr_shrinker_draft(shrinker);
    sr_case_drop(&shrinker->draft, role);
}

static bool keeps_finding(struct sr_shrinker *shrinker, const struct sr_case *test_case,
                          struct sr_trial *trial) {
    const struct sr_timeline *timeline = &shrinker->subject->timeline;
    shrinker->broken = !sr_sandbox_run(shrinker->sandbox, test_case, trial, shrinker->error);
    shrinker->runs++;
    shrinker->work += trial->work + sr_work_of_timeline(timeline) +
                      (trial->recorded ? RECORDING_WORK : 0) +
                      (sr_subject_is_slow(shrinker->subject) ? PROFILER_RUN_WORK : 0);
    if (shrinker->subject->setup->same_lines_as != NULL && trial->crash != NULL &&
        sr_crash_compare(shrinker->subject->setup->same_lines_as, trial->crash) != SR_SAME_LINES)
        return false;
    /* A replay stops at the first finding, so once ours comes first it must stay there. */
    for (size_t i = 0; i < sr_trial_count(trial) && (i == 0 || !shrinker->comes_first); i++) {
        struct sr_hit hit = sr_trial_hit(trial, i);
        if (hit.needs <= shrinker->hit.needs &&
            (sr_identity_equal(&hit.identity, shrinker->identity) ||
             (shrinker->any_stray_kind &&
              sr_identity_same_stray_access(&hit.identity, shrinker->identity)))) {
            shrinker->comes_first = i == 0;
            shrinker->latest = hit;
            return true;
        }
    }
    return false;
}

bool sr_shrinker_try(struct sr_shrinker *shrinker) {
    struct sr_trial trial;
    uint64_t hash;
    if (sr_shrinker_spent(shrinker) || !is_simpler(&shrinker->draft, &shrinker->subject->test_case))
        return false;
    uint64_t *slot = find_slot(shrinker, &hash);
    if (*slot == hash)
        return false;
    bool came_first = shrinker->comes_first;
    bool kept = keeps_finding(shrinker, &shrinker->draft, &trial);
    if (kept) { /* it may have needed what an earlier draft left in the heap */
        sr_sandbox_renew(shrinker->sandbox);
        kept = keeps_finding(shrinker, &shrinker->draft, &trial) &&
               !sr_old_build_shares_draft(shrinker->subject, &shrinker->draft, &shrinker->latest);
    }
    if (!kept) {
        shrinker->comes_first = came_first;
        *slot = hash;
        return false;
    }
    sr_subject_set_case(shrinker->subject, &shrinker->draft);
    shrinker->hit = shrinker->latest;
    shrinker->improved = true;
    return true;
}

/* Restates each `read=N` as `read=M of=KIND`, which outlasts changes to the case and the reads. */
static void anchor_cues(struct sr_shrinker *shrinker) {
    struct sr_trial trial;
    size_t measures[MEASURES];
    uint32_t sample = 0;
    measure(&shrinker->subject->test_case, measures);
    if (measures[LOOSE_CUES] == 0 || sr_shrinker_spent(shrinker) ||
        !keeps_finding(shrinker, NULL, &trial))
        return;
    struct sr_step *steps = sr_shrinker_draft(shrinker);
    for (size_t i = 0; i < shrinker->draft.steps.count; i++) {
        uint64_t *operands = steps[i].operands;
        sample += steps[i].op == SR_OP_SAMPLE;
        for (size_t j = 0; names_a_read(&steps[i]) && operands[SR_ADVANCE_OF] == SR_KIND_NONE &&
                           j < trial.outcome->trace_count;
             j++) {
            const struct sr_access *access = &trial.outcome->trace[j];
            if (access->sample != sample || access->nth != operands[SR_ADVANCE_READ] ||
                access->kind == SR_KIND_NONE)
                continue;
            operands[SR_ADVANCE_READ] = access->nth_of_kind;
            operands[SR_ADVANCE_OF] = access->kind;
        }
    }
    sr_shrinker_try(shrinker);
}

struct honest_search {
    struct sr_shrinker *shrinker;
    struct sr_subject subject; /* the simplest case, less its pokes and faults */
};

static bool try_honest_schedule(void *context, const struct sr_hit *hit) {
    struct honest_search *search = context;
    struct sr_shrinker *shrinker = search->shrinker;
    if (hit->needs >= shrinker->hit.needs || !sr_identity_equal(&hit->identity, shrinker->identity))
        return true;
    sr_case_with_schedule(&shrinker->draft, &search->subject.test_case, &search->subject.timeline,
                          hit->schedule);
    return !sr_shrinker_try(shrinker);
}

/* A poke or a fault may only stand in for a race that the program can have by itself. */
static void race_reachably(struct sr_shrinker *shrinker) {
    struct honest_search search = {shrinker, {.setup = shrinker->subject->setup}};
    struct sr_exploration exploration = {0};
    struct sr_explore_options options = {
        .advances = 1,
        .work_limit = HONEST_WORK / (sr_subject_is_slow(shrinker->subject) ? SR_PROFILER_WORK : 1),
        .context = &search,
        .on_finding = try_honest_schedule,
    };
    if (shrinker->hit.needs == SR_REACHABLE)
        return;
    sr_shrinker_draft_without(shrinker, SR_ROLE_CORRUPTION);
    if (shrinker->subject->fixed)
        sr_subject_fix_timeline(&search.subject, &shrinker->subject->timeline);
    sr_subject_set_case(&search.subject, &shrinker->draft);
    const struct sr_schedule *own = &search.subject.schedule;
    struct sr_period start = {0};
    for (size_t i = 0; i < own->cues.count; i++) {
        if (own->cues.items[i].action == SR_CUE_SAMPLE) {
            start.first = start.last = own->cues.items[i].instant;
            options.instants.starts = &start;
        }
    }
    shrinker->broken |= search.subject.making == SR_MADE &&
                        !sr_explore(&search.subject, &options, &exploration, shrinker->error);
    sr_exploration_release(&exploration);
    sr_subject_release(&search.subject);
}

/* Goes back to the cheap passes as soon as a dearer one succeeds. */
static void run_passes(struct sr_shrinker *shrinker) {
    static void (*const passes[])(struct sr_shrinker *) = {
        anchor_cues,           sr_shrink_by_deleting,       sr_shrink_windows,
        sr_shrink_operands,    sr_shrink_by_moving_cues,    sr_shrink_by_replacing,
        sr_shrink_by_renaming, sr_shrink_by_deleting_pairs, sr_shrink_by_deleting_and_mending,
    };
    for (size_t i = 0; i < SR_COUNT_OF(passes) && !sr_shrinker_spent(shrinker);) {
        shrinker->improved = false;
        passes[i](shrinker);
        i = shrinker->improved ? 0 : i + 1;
    }
}

/* An access far past a buffer is an overflow, a use after free or a SEGV by the luck of the heap's
 * layout, which nearly every draft changes. So a case that is still long gets a second try with any
 * of those kinds. That one stands if it ends at the first kind, or halves the case. Returns whether
 * the kind changed. */
static bool retry_with_any_kind(struct sr_shrinker *shrinker) {
    struct sr_case *simplest = &shrinker->subject->test_case;
    struct sr_case strict = {0};
    struct sr_trial trial;
    if (simplest->steps.count <= SHORT_ENOUGH || shrinker->subject->setup->same_lines_as != NULL ||
        !sr_identity_same_stray_access(shrinker->identity, shrinker->identity))
        return false;
    struct sr_hit strict_hit = shrinker->hit;
    sr_case_copy(&strict, simplest);
    memset(shrinker->rejected, 0, REJECTED_SLOTS * sizeof *shrinker->rejected);
    shrinker->work = 0;
    shrinker->any_stray_kind = true;
    run_passes(shrinker);
    shrinker->any_stray_kind = false;
    bool changed = !shrinker->broken && !keeps_finding(shrinker, NULL, &trial);
    if (changed && simplest->steps.count * 2 > strict.steps.count) {
        sr_subject_set_case(shrinker->subject, &strict);
        shrinker->hit = strict_hit;
        changed = false;
    }
    sr_case_release(&strict);
    return changed;
}

/* Each draft that spins costs the watchdog's patience, so only the result gets all of it. */
static void shrink_spin(struct sr_shrinker *shrinker) {
    struct sr_case original = {0};
    struct sr_hit hit = shrinker->hit;
    struct sr_trial trial;
    sr_case_copy(&original, &shrinker->subject->test_case);
    sr_sandbox_expect_spin(shrinker->sandbox, true);
    run_passes(shrinker);
    sr_sandbox_expect_spin(shrinker->sandbox, false);
    if (!shrinker->broken && !keeps_finding(shrinker, NULL, &trial)) {
        sr_subject_set_case(shrinker->subject, &original);
        shrinker->hit = hit;
    }
    sr_case_release(&original);
}

/* The child has recorded each program for itself, and so its instants are not the subject's. */
static void find_on_own_recording(struct sr_shrinker *shrinker) {
    struct sr_trial trial;
    sr_sandbox_renew(shrinker->sandbox);
    if (!shrinker->broken && keeps_finding(shrinker, NULL, &trial))
        shrinker->hit = shrinker->latest;
}

bool sr_shrink(struct sr_subject *subject, const struct sr_hit *hit, struct sr_shrinking *shrinking,
               struct sr_error *error) {
    struct sr_shrinker shrinker = {
        .subject = subject,
        .identity = &hit->identity,
        .hit = *hit,
        .sandbox = sr_sandbox_new(subject, SR_RUN_TRACED | SR_RUN_KEEP_GOING | SR_RUN_AS_STORED),
        .rejected = sr_alloc(REJECTED_SLOTS * sizeof(uint64_t)),
        .error = error,
    };
    struct sr_trial trial;
    *shrinking = (struct sr_shrinking){.recurred = keeps_finding(&shrinker, NULL, &trial)};
    if (shrinking->recurred) {
        shrinker.hit = shrinker.latest;
        /* First, while the steps that it needs are still there. */
        race_reachably(&shrinker);
        bool spins =
            strcmp(hit->identity.reason, SR_SPIN_REASON) == 0 && !subject->setup->is_profiler;
        (spins ? shrink_spin : run_passes)(&shrinker);
        shrinking->changed_kind = retry_with_any_kind(&shrinker);
        if (subject->test_case.real)
            find_on_own_recording(&shrinker);
    }
    sr_sandbox_free(shrinker.sandbox);
    sr_case_release(&shrinker.draft);
    free(shrinker.rejected);
    shrinking->hit = shrinker.hit;
    shrinking->hit.crash = NULL;
    shrinking->hit.schedule = NULL;
    shrinking->runs = shrinker.runs;
    return !shrinker.broken;
}
