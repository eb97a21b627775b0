/* The reads that a runner serves, beside process_vm_readv on real mappings with the same history.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "layout/catalog.h"
#include "rig.h"

enum { PAGES = 8, AREA = PAGES * SR_PAGE, ROUNDS = 400 };

/* Far from whatever else may be mapped, so that a hole stays one. */
static const uint64_t area = SR_MODEL_BASE;

static struct {
    uint64_t address;
    size_t length, copied;
    uint8_t bytes[AREA];
    bool done;
} served;

static void *reset_reader(struct sr_host *host) {
    (void)host;
    served.done = false;
    return NULL;
}

static void read_once(void *state, struct sr_host *host) {
    (void)state;
    if (!served.done)
        served.copied = sr_read_some(host, served.address, served.bytes, served.length);
    served.done = true;
}

static void serve_read(struct rig *rig, const struct sr_cue *cue) {
    static const struct sr_adapter reader = {SR_ADAPTER_ABI, "reader", .reset = reset_reader,
                                             .sample = read_once};
    rig->options.adapter = &reader;
    rig->schedule.cues.count = 0;
    *SR_PUSH(rig->schedule.cues) = (struct sr_cue){SR_CUE_SAMPLE, .instant = rig->timeline.start};
    if (cue != NULL)
        *SR_PUSH(rig->schedule.cues) = *cue;
    rig_run(rig);
}

/* Gives 0 for a failure, and leaves errno. */
static size_t read_by_kernel(pid_t process, void *buffer) {
    struct iovec local = {buffer, served.length}, remote = {(void *)served.address, served.length};
    ssize_t count = process_vm_readv(process, &local, 1, &remote, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

static void add_random_events(struct sr_timeline *timeline, struct sr_random *random,
                              size_t count) {
    for (; count > 0; count--) {
        uint64_t page = sr_random_below(random, PAGES), value = sr_random_next(random);
        uint64_t size = (1 + sr_random_below(random, SR_MIN(3, PAGES - page))) * SR_PAGE;
        uint64_t choice = sr_random_below(random, 8), address = area + page * SR_PAGE;
        if (choice < 3)
            *SR_PUSH(timeline->events) =
                (struct sr_event){address, .size = (uint32_t)size,
                                  .kind = choice == 0 ? SR_EVENT_UNMAP : SR_EVENT_MAP};
        else
            sr_timeline_store(timeline, 0,
                              address +
                                  sr_random_below(random, SR_PAGE / sizeof value) * sizeof value,
                              &value, sizeof value);
    }
}

/* Pages are populated, because a read that holds the shared zero page would miss a store. */
static void apply_events(const struct sr_timeline *timeline, struct sr_period period) {
    for (sr_instant i = period.first; i < period.last; i++) {
        const struct sr_event *event = &timeline->events.items[i];
        void *address = (void *)event->address;
        struct iovec local = {(void *)&event->value, event->size}, remote = {address, event->size};
        if (event->kind == SR_EVENT_STORE) /* it may fall on a hole */
            process_vm_writev(getpid(), &local, 1, &remote, 1, 0);
        else if (event->kind == SR_EVENT_UNMAP)
            munmap(address, event->size);
        else if (mmap(address, event->size, PROT_READ | PROT_WRITE,
                      MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != address)
            abort();
    }
}

static void begin_history(struct rig *rig, struct sr_random *random) {
    sr_timeline_clear(&rig->timeline, sr_layout_builtin(0));
    *SR_PUSH(rig->timeline.events) = (struct sr_event){area, .size = AREA, .kind = SR_EVENT_MAP};
    add_random_events(&rig->timeline, random, 12);
    rig->timeline.start = sr_timeline_end(&rig->timeline);
    apply_events(&rig->timeline, (struct sr_period){0, rig->timeline.start});
}

static void a_read_fails_or_stops_short_just_where_the_kernel_s_does(void **state) {
    static uint8_t real[AREA];
    struct sr_random random = {1};
    size_t failed = 0, cut_short = 0;
    for (int round = 0; round < ROUNDS; round++) {
        begin_history(*state, &random);
        served.address = area + sr_random_below(&random, AREA);
        served.length = 1 + sr_random_below(&random, AREA);
        serve_read(*state, NULL);
        assert_int_equal(served.copied, read_by_kernel(getpid(), real));
        assert_memory_equal(served.bytes, real, served.copied);
        failed += served.copied == 0;
        cut_short += served.copied > 0 && served.copied < served.length;
    }
    assert_true(failed > 0 && cut_short > 0 && failed + cut_short < ROUNDS);
}

/* The kernel's copy waits at a missing page of its destination, until the target has moved. */
struct pause {
    int faults;
    uint8_t *page;
    const struct sr_timeline *timeline;
};

static void *move_during_copy(void *context) {
    const struct pause *pause = context;
    struct uffd_msg fault;
    if (read(pause->faults, &fault, sizeof fault) == sizeof fault)
        apply_events(pause->timeline,
                     (struct sr_period){pause->timeline->start, sr_timeline_end(pause->timeline)});
    ioctl(pause->faults, UFFDIO_UNREGISTER,
          &(struct uffdio_range){(uintptr_t)pause->page, SR_PAGE});
    return NULL;
}

static void a_read_under_way_keeps_its_pages_as_the_kernel_s_does(void **state) {
    struct rig *rig = *state;
    struct sr_random random = {2};
    struct pause pause = {(int)syscall(SYS_userfaultfd, O_CLOEXEC), .timeline = &rig->timeline};
    if (pause.faults < 0 ||
        ioctl(pause.faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) != 0) {
        printf("SKIP: pausing a copy needs userfaultfd, which needs root: %s\n", strerror(errno));
        skip();
    }
    size_t torn = 0;
    for (int round = 0; round < ROUNDS; round++) {
        static uint8_t before[AREA];
        uint8_t *real =
            mmap(NULL, AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uint32_t offset = (uint32_t)(1 + sr_random_below(&random, 2)) * SR_PAGE;
        begin_history(rig, &random);
        add_random_events(&rig->timeline, &random, 8);
        served.address = area;
        served.length = AREA;
        if (read_by_kernel(getpid(), before) > offset) {
            pthread_t mover;
            pause.page = real + offset;
            struct uffdio_register request = {{(uintptr_t)pause.page, SR_PAGE},
                                              .mode = UFFDIO_REGISTER_MODE_MISSING};
            assert_int_equal(ioctl(pause.faults, UFFDIO_REGISTER, &request), 0);
            assert_int_equal(pthread_create(&mover, NULL, move_during_copy, &pause), 0);
            size_t copied = read_by_kernel(getpid(), real);
            pthread_join(mover, NULL);
            serve_read(rig,
                       &(struct sr_cue){SR_CUE_ADVANCE, SR_FOREVER, .nth = 1, .bytes = offset});
            assert_int_equal(served.copied, copied);
            assert_memory_equal(served.bytes, real, copied);
            torn += memcmp(before, real, copied) != 0;
        }
        munmap(real, AREA);
    }
    close(pause.faults);
    assert_true(torn > ROUNDS / 10);
}

static void nothing_is_read_from_a_process_that_has_ended(void **state) {
    static uint8_t real[AREA];
    struct rig *rig = *state;
    begin_history(rig, &(struct sr_random){3});
    served.address = area;
    served.length = 1;
    while (read_by_kernel(getpid(), real) == 0)
        served.address += SR_PAGE;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_int_equal(read_by_kernel(child, real), 0);
    assert_int_equal(errno, ESRCH);
    waitpid(child, NULL, 0);

    serve_read(rig, &(struct sr_cue){SR_CUE_KILL, .nth = 1});
    assert_int_equal(served.copied, 0);
    assert_int_equal(rig->outcome->needs, SR_REACHABLE);
    assert_int_equal(rig->outcome->samples, 1);
    serve_read(rig, &(struct sr_cue){SR_CUE_FAIL, .nth = 1});
    assert_int_equal(rig->outcome->needs, SR_INJECTED);
    /* The kernel fails this one too, so the cue injects nothing. */
    served.address = area + AREA;
    serve_read(rig, &(struct sr_cue){SR_CUE_FAIL, .nth = 1});
    assert_int_equal(rig->outcome->needs, SR_REACHABLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_read_fails_or_stops_short_just_where_the_kernel_s_does),
        RIG_TEST(a_read_under_way_keeps_its_pages_as_the_kernel_s_does),
        RIG_TEST(nothing_is_read_from_a_process_that_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
