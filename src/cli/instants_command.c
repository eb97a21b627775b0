#include <inttypes.h>

#include "cli/instant_options.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "run/load/load.h"

static bool lists_all, lists_functions;

static const struct sr_option options[] = {
    {"all", NULL, NULL, "List every operation and pause in order, and not one of each kind.",
     .flag = &lists_all},
    {"functions", NULL, NULL, "List the functions that run, for --in.", .flag = &lists_functions},
    SR_INSTANT_OPTIONS,
    {0},
};

struct listing {
    const struct sr_timeline *timeline;
    json_t *rows; /* null for text */
};

static void list_row(const struct listing *listing, sr_instant instant, uint32_t strand,
                     uint32_t count, const char *what) {
    struct sr_program_place place =
        sr_program_place_at(listing->timeline, strand, (struct sr_period){instant, instant});
    uint32_t store = instant - listing->timeline->start;
    if (listing->rows != NULL) {
        json_array_append_new(listing->rows, json_pack("{sI sI ss so}", "store", (json_int_t)store,
                                                       "count", (json_int_t)count, "what", what,
                                                       "location", sr_place_json(&place)));
        return;
    }
    struct sr_text where = {0};
    sr_program_place_describe(&place, &where);
    sr_print_line("%9" PRIu32 " %8" PRIu32 "  %-36s %s", store, count, what, where.bytes);
    sr_text_release(&where);
}

static void list_visit(const struct listing *listing, const struct sr_instants *instants,
                       const struct sr_visit *visit) {
    const struct sr_instant_kind *kind = &instants->kinds.items[visit->kind];
    const struct sr_timeline *timeline = listing->timeline;
    sr_instant first = visit->starts.first;
    struct sr_text what = {0};
    sr_instant_kind_describe(kind, &what);
    list_row(listing, first,
             first < sr_timeline_end(timeline) ? timeline->events.items[first].strand : SR_NO_INDEX,
             kind->visits, what.bytes);
    sr_text_release(&what);
}

static int compare_starts(const void *a, const void *b) {
    const struct sr_visit *ours = a, *theirs = b;
    return ours->starts.first != theirs->starts.first
               ? (ours->starts.first > theirs->starts.first ? 1 : -1)
               : (int)ours->kind - (int)theirs->kind;
}

/* Each where it is first on a thread's stack, with the number of its calls. */
static void list_functions(const struct listing *listing) {
    const struct sr_truth *truth = &listing->timeline->truth;
    struct first_run {
        sr_instant instant;
        uint32_t strand, calls, activation;
    } *runs = sr_alloc(truth->codes.count * sizeof *runs);
    for (uint32_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        for (size_t j = 0; strand->kind == SR_STRAND_THREAD && j < strand->stacks.count; j++) {
            const struct sr_true_stack *stack = &strand->stacks.items[j];
            const struct sr_true_frame *leaf =
                stack->leaf != SR_NO_INDEX ? &truth->frames.items[stack->leaf] : NULL;
            if (leaf == NULL || leaf->code == SR_NO_INDEX)
                continue;
            struct first_run *run = &runs[leaf->code];
            sr_instant first = SR_MAX(stack->period.first, listing->timeline->start);
            if (run->calls == 0 || first < run->instant)
                *run = (struct first_run){first, i, run->calls, run->activation};
            run->calls += run->calls == 0 || leaf->activation > run->activation;
            run->activation = SR_MAX(run->activation, leaf->activation);
        }
    }
    for (size_t i = 0; i < truth->codes.count; i++) {
        struct sr_text name = {0};
        sr_text_append_printable(&name, sr_truth_text(truth, truth->codes.items[i].qualname));
        if (runs[i].calls > 0)
            list_row(listing, runs[i].instant, runs[i].strand, runs[i].calls,
                     sr_text_string(&name));
        sr_text_release(&name);
    }
    free(runs);
}

static void list(const struct sr_timeline *timeline, struct sr_instants *instants, bool json) {
    struct listing listing = {timeline, json ? json_array() : NULL};
    size_t count = lists_functions ? 0 : lists_all ? instants->visits.count : instants->kinds.count;
    if (!json)
        sr_print_line("%9s %8s  %-36s %s", "STORE", lists_functions ? "CALLS" : "LIKE IT",
                      lists_functions ? "FUNCTION" : "WHAT", "WHERE");
    if (lists_all)
        qsort(instants->visits.items, count, sizeof *instants->visits.items, compare_starts);
    for (size_t i = 0; i < count; i++)
        list_visit(&listing, instants, &instants->visits.items[i]);
    if (lists_functions)
        list_functions(&listing);
    uint32_t stores = sr_timeline_end(timeline) - timeline->start;
    if (json)
        sr_print_json(json_pack("{sI sI so}", "stores", (json_int_t)stores, "kinds",
                                (json_int_t)instants->kinds.count, "instants", listing.rows));
    else
        sr_print_line("%zu kind%s of instant in %" PRIu32 " store%s.", instants->kinds.count,
                      sr_plural(instants->kinds.count), stores, sr_plural(stores));
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_setup setup = {.adapter = &sr_core_adapter};
    struct sr_subject subject = {.setup = &setup};
    struct sr_instant_choice choice;
    struct sr_instants instants = {0};
    struct sr_error error;
    bool found = sr_subject_load(&subject, invocation->operands[0], &error) &&
                 sr_instant_options_choose(&subject, &choice, &error) &&
                 sr_instants_find(&instants, &subject.timeline, &choice, &error);
    if (found)
        list(&subject.timeline, &instants, invocation->json);
    sr_instants_release(&instants);
    sr_subject_release(&subject);
    return found ? SR_EXIT_CLEAN : sr_print_error(&error);
}

const struct sr_command sr_instants_command = {
    .name = "instants",
    .summary = "List what happens in a recording or a case, the rarest first.",
    .usage = "FILE [OPTION...]",
    .details = "Instants are grouped into kinds by what is under way. Each row has one of a kind, "
               "and how\n"
               "many are like it. Its STORE is a value for --from and --to.",
    .example = "stackrace instants corpus/regressions/code-address-reuse.case",
    .options = options,
    .shared = SR_TAKES_JSON,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_UNSANITIZED,
    .run = run,
};
