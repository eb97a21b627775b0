#include "run/subject/old_build.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "base/random.h"
#include "engine/case/cues.h"

const char *const sr_question_names[SR_QUESTION_COUNT] = {"hit", "short-hang", "draft", "last"};
const char *const sr_old_answer_names[SR_OLD_ANSWER_COUNT] = {"shares", "passes",
                                                              "reads-otherwise"};

bool sr_message_send(int connection, const struct sr_text *message) {
    const char *bytes = sr_text_string(message);
    for (size_t sent = 0; sent <= message->length;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            send(connection, bytes + sent, message->length + 1 - sent, MSG_NOSIGNAL));
        if (count <= 0)
            return false;
        sent += (size_t)count;
    }
    return true;
}

/* The two sides take turns, so nothing follows the null byte. */
bool sr_message_receive(int connection, struct sr_text *message) {
    char block[4096];
    sr_text_clear(message);
    for (ssize_t count;
         (count = TEMP_FAILURE_RETRY(recv(connection, block, sizeof block, 0))) > 0;) {
        bool ends = block[count - 1] == '\0';
        sr_text_append(message, block, (size_t)count - ends);
        if (ends)
            return true;
    }
    return false;
}

static int connect_process(int socket) {
    static pid_t owner;
    static int connection = -1;
    int ends[2];
    if (owner == getpid())
        return connection;
    owner = getpid();
    if (connection >= 0) /* the parent's */
        close(connection);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return connection = -1;
    sr_send_descriptor(socket, 0, ends[1]);
    close(ends[1]);
    return connection = ends[0];
}

bool sr_old_build_request(int socket, struct sr_text *message, unsigned seconds) {
    int connection = connect_process(socket);
    if (sr_message_send(connection, message) &&
        (seconds == 0 ||
         poll(&(struct pollfd){connection, POLLIN, 0}, 1, (int)seconds * 1000) > 0) &&
        sr_message_receive(connection, message))
        return true;
    /* This ends the old build, and so every other process learns of it. */
    shutdown(socket, SHUT_RDWR);
    return false;
}

static enum sr_old_answer ask_old_build(const struct sr_subject *subject,
                                        const struct sr_case *test_case, const struct sr_hit *hit,
                                        enum sr_question question, uint64_t reads) {
    static char served_file[] = SR_SERVED_FILE;
    struct sr_case_origin origin = {subject->file.kind, .path = subject->file.path};
    struct sr_text message = {0};
    if (subject->fixed && origin.kind != SR_ORIGIN_RECORDING)
        origin = (struct sr_case_origin){SR_ORIGIN_RECORDING,
                                         .path = {served_file, sizeof served_file - 1, 0}};
    sr_text_printf(&message, "%s %s %s %" PRIu64 "\n", sr_question_names[question],
                   sr_verdict_names[hit->identity.verdict], sr_class_names[hit->needs], reads);
    sr_text_append_printable(&message, sr_slice_of(hit->identity.reason));
    sr_text_printf(&message, "\n");
    sr_case_write(&message, test_case, &origin, NULL);
    enum sr_old_answer answer = SR_OLD_ANSWER_COUNT - 1;
    if (!sr_old_build_request(subject->setup->old_build, &message, 0))
        sr_text_clear(&message);
    while (answer != SR_OLD_SHARES &&
           !sr_slice_is(sr_text_slice(&message), sr_old_answer_names[answer]))
        answer--;
    sr_text_release(&message);
    return answer;
}

enum sr_old_answer sr_old_build_ask(const struct sr_subject *subject, const struct sr_hit *hit,
                                    enum sr_question question, uint64_t reads) {
    struct sr_case rescheduled = {0};
    if (subject->setup->old_build == 0)
        return SR_OLD_PASSES;
    if (hit->schedule != NULL)
        sr_case_with_schedule(&rescheduled, &subject->test_case, &subject->timeline, hit->schedule);
    enum sr_old_answer answer = ask_old_build(
        subject, hit->schedule != NULL ? &rescheduled : &subject->test_case, hit, question, reads);
    sr_case_release(&rescheduled);
    return answer;
}

bool sr_old_build_shares_draft(const struct sr_subject *subject, const struct sr_case *draft,
                               const struct sr_hit *hit) {
    return subject->setup->old_build != 0 &&
           ask_old_build(subject, draft, hit, SR_ASK_DRAFT, 0) == SR_OLD_SHARES;
}

uint64_t sr_digest_raced_reads(const struct sr_outcome *outcome) {
    uint64_t digest = outcome->missed_cues;
    uint32_t sample = 0;
    sr_instant end = 0; /* of that sample */
    for (uint32_t i = outcome->trace_count; i-- > 0;) {
        const struct sr_access *access = &outcome->trace[i];
        if (access->sample != sample)
            end = access->served.last;
        sample = access->sample;
        if (access->served.first != end || access->faulted || access->ended)
            digest +=
                sr_mix(sr_mix(sr_mix(access->address) + access->length) + access->served.first);
    }
    return digest;
}
