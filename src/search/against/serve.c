#include "search/against/serve.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "engine/runner/layout_file.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"
#include "run/subject/old_build.h"
#include "run/subject/work.h"
#include "search/against/old_findings.h"
#include "search/explore/nearby.h"

enum {
    HIT_WORK = 600,   /* enough to move a cue to each read of a small case */
    LAST_WORK = 8000, /* and to race each of its last samples anew */
};

struct question {
    enum sr_question kind;
    struct sr_hit hit;
    uint64_t reads;
    struct sr_case test_case;
    struct sr_case_origin origin;
};

struct server {
    const struct sr_subject *served;
    struct sr_old_findings *known;
    struct question question;
    struct sr_subject subject;
    struct sr_sandbox *sandbox;
    struct sr_text timeline; /* the path of the subject's fixed one, or empty */
    struct sr_layout layout; /* from a file */
    struct sr_error error;
};

static size_t find_name(struct sr_slice word, const char *const *names, size_t count) {
    size_t i = 0;
    while (i < count && !sr_slice_is(word, names[i]))
        i++;
    return i;
}

static bool parse_question(struct server *server, struct sr_slice message) {
    struct question *question = &server->question;
    struct sr_slice head = sr_slice_split(&message, '\n');
    char *reason = sr_slice_copy(sr_slice_split(&message, '\n'));
    question->kind =
        (enum sr_question)find_name(sr_slice_word(&head), sr_question_names, SR_QUESTION_COUNT);
    size_t verdict = find_name(sr_slice_word(&head), sr_verdict_names, SR_VERDICT_COUNT);
    size_t needs = find_name(sr_slice_word(&head), sr_class_names, SR_CLASS_COUNT);
    question->hit = (struct sr_hit){sr_identity_of((enum sr_verdict)verdict, reason),
                                    .needs = (enum sr_finding_class)needs};
    free(reason);
    if (question->kind == SR_QUESTION_COUNT || verdict == SR_VERDICT_COUNT ||
        needs == SR_CLASS_COUNT || !sr_slice_number(sr_slice_word(&head), &question->reads))
        return sr_fail(&server->error, "the question is from a later release of stackrace");
    return sr_case_parse(message, "the new build's case", &question->test_case, &question->origin,
                         &server->error);
}

/* Gives the subject this fixed timeline, or with an empty path none. */
static bool open_timeline(struct server *server, const char *path) {
    if (server->sandbox != NULL && strcmp(path, sr_text_string(&server->timeline)) == 0)
        return true;
    sr_sandbox_free(server->sandbox);
    sr_subject_release(&server->subject);
    sr_text_clear(&server->timeline);
    sr_text_printf(&server->timeline, "%s", path);
    server->sandbox =
        sr_sandbox_new(&server->subject, SR_RUN_TRACED | SR_RUN_KEEP_GOING | SR_RUN_AS_STORED);
    if (strcmp(path, SR_SERVED_FILE) == 0 ||
        (path[0] != '\0' && strcmp(path, sr_text_string(&server->served->file.path)) == 0))
        sr_subject_fix_timeline(&server->subject, &server->served->timeline);
    else if (path[0] != '\0' && !sr_subject_load(&server->subject, path, &server->error))
        return server->subject.unsupported;
    return true;
}

/* A build that only the new unwinder reads is stood in for by one that both read. So a change that
 * adds a release of CPython answers for that release's bugs alone. */
static bool choose_build(struct server *server) {
    const struct sr_setup *setup = server->served->setup;
    struct question *question = &server->question;
    const char *path = sr_text_string(&question->origin.path);
    if (question->origin.kind == SR_ORIGIN_RECORDING)
        return open_timeline(server, path);
    if (question->origin.kind == SR_ORIGIN_LAYOUT_FILE) {
        question->test_case.layout = &server->layout;
        return sr_layout_load(path, &server->layout, &server->error) && open_timeline(server, "");
    }
    question->test_case.layout = setup->python != NULL && sr_setup_supports(setup, setup->python)
                                     ? setup->python
                                     : sr_setup_build(setup, question->test_case.layout);
    return open_timeline(server, "");
}

enum closeness { SAME_IDENTITY, SAME_VERDICT, SAME_FAMILY };

static bool ends_a_run(enum sr_verdict verdict) {
    return verdict == SR_CRASH || verdict == SR_HANG;
}

/* One mistake gives several verdicts, and an old one can hide another. But a wrong answer or a leak
 * is no excuse for a crash, nor one of those for the other. */
static bool is_close(const struct sr_hit *old, const struct sr_hit *hit, enum closeness closeness) {
    enum sr_verdict ours = old->identity.verdict, theirs = hit->identity.verdict;
    if (closeness == SAME_IDENTITY)
        return sr_identity_equal(&old->identity, &hit->identity);
    if (closeness == SAME_VERDICT || ours == SR_BLOAT || theirs == SR_BLOAT)
        return ours == theirs || (closeness == SAME_FAMILY && ends_a_run(ours));
    return ends_a_run(ours) || !ends_a_run(theirs);
}

struct old_search {
    struct server *server;
    enum closeness closeness;
    bool shared;
};

static bool weigh_old_hit(void *context, const struct sr_hit *old) {
    struct old_search *search = context;
    if (old->crash != NULL)
        sr_old_findings_note(search->server->known, old, SR_OLD_CRASHED);
    search->shared |=
        is_close(old, &search->server->question.hit, search->closeness) &&
        (search->closeness == SAME_FAMILY || old->needs <= search->server->question.hit.needs);
    return !search->shared;
}

static bool run_case(struct old_search *search, struct sr_trial *trial) {
    struct server *server = search->server;
    if (!sr_sandbox_run(server->sandbox, &server->question.test_case, trial, &server->error))
        return false;
    search->closeness = SAME_FAMILY;
    search->shared |= trial->unmade;
    for (size_t i = 0; i < sr_trial_count(trial); i++) {
        struct sr_hit old = sr_trial_hit(trial, i);
        weigh_old_hit(search, &old);
    }
    return true;
}

static bool search_near(struct old_search *search, uint64_t work, enum closeness closeness) {
    struct server *server = search->server;
    struct sr_trial trial;
    sr_subject_set_case(&server->subject, &server->question.test_case);
    struct sr_nearby nearby = {
        .subject = &server->subject,
        .sandbox = server->sandbox,
        .work = work / (sr_subject_is_slow(&server->subject) ? SR_PROFILER_WORK : 1),
        .cues_only = closeness != SAME_VERDICT,
        .widely = closeness == SAME_VERDICT,
        .context = search,
        .on_finding = weigh_old_hit,
    };
    if (!run_case(search, &trial))
        return false;
    search->closeness = closeness;
    return search->shared || sr_explore_nearby(&nearby, &trial, &server->error);
}

static bool has_cues(const struct sr_case *test_case) {
    for (size_t i = 0; i < test_case->steps.count; i++)
        if (sr_ops[test_case->steps.items[i].op].role == SR_ROLE_SCHEDULE &&
            test_case->steps.items[i].op != SR_OP_SAMPLE)
            return true;
    return false;
}

/* Where the cues meet the same reads, the two builds ran the same race, and a finding of another
 * kind near it is another bug. Otherwise the old build's way into that race must be looked for. */
static bool compare(struct server *server, enum sr_old_answer *answer) {
    const struct question *question = &server->question;
    struct old_search search = {.server = server};
    struct sr_trial trial;
    bool last = question->kind == SR_ASK_LAST;
    sr_sandbox_expect_hang(server->sandbox, question->kind == SR_ASK_SHORT_HANG);
    if (!run_case(&search, &trial))
        return false;
    if (last) /* as the new build's was */
        sr_sandbox_renew(server->sandbox);
    if (last && !search.shared && !run_case(&search, &trial))
        return false;
    bool raced = has_cues(&question->test_case) && !search.shared;
    bool same_reads = !last || !raced || sr_digest_raced_reads(trial.outcome) == question->reads;
    bool ran = true;
    if (raced && (last || question->kind == SR_ASK_HIT))
        ran = search_near(&search, last ? LAST_WORK : HIT_WORK,
                          same_reads ? SAME_IDENTITY : SAME_FAMILY);
    if (ran && !same_reads && !search.shared)
        ran = search_near(&search, LAST_WORK, SAME_VERDICT);
    *answer = search.shared || sr_interrupted() ? SR_OLD_SHARES
              : same_reads                      ? SR_OLD_PASSES
                                                : SR_OLD_READS_OTHERWISE;
    return ran;
}

static bool answer_question(struct server *server, struct sr_text *message) {
    const struct question *question = &server->question;
    enum sr_old_answer answer = SR_OLD_SHARES;
    if (!parse_question(server, sr_text_slice(message)) || !choose_build(server))
        return false;
    if (server->subject.unsupported)
        answer = SR_OLD_PASSES;
    else if (!sr_old_findings_cover(server->known, &question->hit) && !compare(server, &answer))
        return false;
    if (answer == SR_OLD_SHARES && question->kind != SR_ASK_DRAFT)
        sr_old_findings_note(server->known, &question->hit,
                             question->kind == SR_ASK_LAST ? SR_OLD_SHARED_LAST
                                                           : SR_OLD_SHARED_HIT);
    sr_text_clear(message);
    sr_text_printf(message, "%s", sr_old_answer_names[answer]);
    return true;
}

static _Noreturn void serve_connection(struct server *server, int connection) {
    struct sr_text message = {0};
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* for a profiler's processes */
    while (sr_message_receive(connection, &message)) {
        if (sr_slice_is(sr_text_slice(&message), "hello")) {
            sr_text_clear(&message);
            sr_text_printf(&message, SR_OLD_BUILD_GREETING "%s",
                           server->served->setup->adapter->name);
        } else if (sr_slice_is(sr_text_slice(&message), "unchanged")) {
            sr_text_clear(&message);
            sr_old_findings_list(server->known, &message);
        } else if (!answer_question(server, &message)) {
            fprintf(stderr, "stackrace: %s\n", server->error.text);
            break;
        }
        sr_message_send(connection, &message);
    }
    sr_sandbox_free(server->sandbox);
    _exit(EXIT_SUCCESS);
}

void sr_serve(int socket, const struct sr_subject *served) {
    struct server server = {served, sr_old_findings_new(), .subject.setup = served->setup};
    for (int number, connection; sr_receive_descriptor(socket, &number, &connection);) {
        if (sr_fork() == 0)
            serve_connection(&server, connection);
        close(connection);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
}
