/* Usage: tracebacks RECORDING OFFSET [STRIDE]. Holds a recording's truth to CPython's own
 * traceback.
 *
 * It rebuilds the recorded process inside its own, at the same addresses. After each store it calls
 * the interpreter's _Py_DumpTracebackThreads there, which lies at OFFSET in the executable. A
 * STRIDE of N checks only every Nth instant. It decodes nothing, so
 * it shares no mistake with the recorder. It needs addresses that a sanitizer would take.
 *
 * It prints its counts as "NAME NUMBER". It exits 1 if the truth is wrong, and 3 if its own memory
 * is in the way, which another run will mend. */
#include <asm/prctl.h>
#include <ctype.h>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpython/record/format.h"

/* The traceback's own limits. */
enum { MOST_THREADS = 100, MOST_FRAMES = 100, MOST_CHARACTERS = 500 };

static struct sr_recording recording;
static const struct sr_timeline *const timeline = &recording.timeline;
static const struct sr_truth *const truth = &recording.timeline.truth;

static const char *(*dump_threads)(int file, uint64_t interpreter, uint64_t thread, ssize_t most);
static char output[1 << 22];
static size_t output_length;
static uint64_t own_thread;
static sigjmp_buf on_fault;

static struct {
    uint64_t at_rest, in_operation; /* instants at which a thread's two stacks agreed */
    /* The most stores in a row that a thread made, in an operation, with them apart. */
    uint64_t longest_apart;
} counts;
static uint64_t *apart; /* by strand */

static void *pointer(uint64_t address) {
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static bool map(uint64_t address, uint64_t size, int placement, int file, uint64_t offset) {
    int flags = placement | MAP_PRIVATE | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0);
    return mmap(pointer(address), size, PROT_READ | PROT_WRITE | PROT_EXEC, flags, file,
                (off_t)offset) != MAP_FAILED;
}

static bool is_free(uint64_t address, uint64_t size) {
    return map(address, size, MAP_FIXED_NOREPLACE, -1, 0) && munmap(pointer(address), size) == 0;
}

static bool has_room(void) {
    bool room = true;
    for (size_t i = 0; i < recording.mappings.count; i++) {
        const struct sr_recorded_mapping *mapping = &recording.mappings.items[i];
        room &= mapping->file_size == 0 || is_free(mapping->start, mapping->end - mapping->start);
    }
    for (size_t i = 0; i < timeline->events.count; i++) {
        const struct sr_event *event = &timeline->events.items[i];
        room &= !sr_event_is_mapping(event) || is_free(event->address, event->size);
    }
    return room;
}

static void map_files(void) {
    for (size_t i = 0; i < recording.mappings.count; i++) {
        const struct sr_recorded_mapping *mapping = &recording.mappings.items[i];
        int file = mapping->file_size == 0 ? -1 : open(mapping->path, O_RDONLY);
        if (file < 0)
            continue;
        map(mapping->start, mapping->end - mapping->start, MAP_FIXED, file, mapping->offset);
        close(file);
    }
}

static void apply(const struct sr_event *event) {
    if (event->kind == SR_EVENT_MAP)
        map(event->address, event->size, MAP_FIXED, -1, 0);
    else if (event->kind == SR_EVENT_UNMAP)
        munmap(pointer(event->address), event->size);
    else if (event->kind == SR_EVENT_STORE && !event->guarded)
        memcpy(pointer(event->address), sr_event_bytes(timeline, event), event->size);
}

/* What the symbols of that file are relative to, in the recorded process. */
static uint64_t find_bias(const char *path) {
    char *real = realpath(path, NULL);
    for (size_t i = 0; real != NULL && i < recording.mappings.count; i++)
        if (strcmp(recording.mappings.items[i].path, real) == 0) {
            const Elf64_Ehdr *header = pointer(recording.mappings.items[i].start);
            free(real);
            return header->e_type == ET_EXEC ? 0 : (uint64_t)header;
        }
    fprintf(stderr, "the recorded process did not map %s\n", path);
    exit(SR_EXIT_BAD_INPUT);
}

static ssize_t collect(int file, const char *bytes, size_t length) {
    (void)file;
    for (size_t i = 0; i < length && output_length < sizeof output; i++)
        output[output_length++] = bytes[i];
    return (ssize_t)length;
}

/* The traceback is written a character at a time, which is too slow with a system call for each. */
static void divert_write(void) {
    Dl_info libc;
    char *own = dlsym(RTLD_NEXT, "write");
    dladdr(own, &libc);
    struct __attribute__((packed)) {
        uint8_t load_rax[2];
        ssize_t (*target)(int, const char *, size_t);
        uint8_t jump_to_rax[2];
    } jump = {{0x48, 0xb8}, collect, {0xff, 0xe0}};
    memcpy(pointer(find_bias(libc.dli_fname) + (own - (char *)libc.dli_fbase)), &jump, sizeof jump);
}

__attribute__((no_stack_protector)) static void leave_traceback(int signal) {
    (void)signal;
    syscall(SYS_arch_prctl, ARCH_SET_FS, own_thread);
    siglongjmp(on_fault, 1);
}

/* It runs as the main thread, whose id is the address of its thread-local storage. False if it
 * crashed, as it may in the middle of an operation. */
static bool take_traceback(void) {
    const uint64_t *interpreter = pointer(timeline->runtime + timeline->layout.at[SR_RUNTIME_MAIN]);
    uint64_t main_thread = 0;
    for (size_t i = 0; i < truth->strands.count && main_thread == 0; i++)
        if (truth->strands.items[i].id == recording.pid)
            main_thread = truth->strands.items[i].alias;
    output_length = 0;
    if (sigsetjmp(on_fault, false) != 0)
        return false;
    syscall(SYS_arch_prctl, ARCH_SET_FS, main_thread);
    if (*interpreter != 0)
        dump_threads(STDERR_FILENO, *interpreter, 0, MOST_THREADS);
    syscall(SYS_arch_prctl, ARCH_SET_FS, own_thread);
    return true;
}

static void append_escaped(struct sr_text *text, struct sr_true_text part) {
    struct sr_slice rest = sr_truth_text(truth, part);
    for (int count = 0; rest.length > 0 && count < MOST_CHARACTERS; count++) {
        uint32_t point = 0;
        size_t length = sr_utf8_sequence(rest, &point);
        if (point >= ' ' && point <= '~')
            sr_text_append(text, rest.bytes, 1);
        else
            sr_text_printf(text,
                           point > 0xffff ? "\\U%08x"
                           : point > 0xff ? "\\u%04x"
                                          : "\\x%02x",
                           point);
        rest = (struct sr_slice){rest.bytes + length, rest.length - length};
    }
    sr_text_append(text, "...", rest.length > 0 ? 3 : 0);
}

static struct sr_slice describe(uint32_t leaf) {
    static struct sr_text text;
    static uint32_t described = SR_NO_INDEX;
    if (leaf == described)
        return sr_text_slice(&text);
    described = leaf;
    sr_text_clear(&text);
    for (; leaf != SR_NO_INDEX; leaf = truth->frames.items[leaf].caller) {
        const struct sr_true_frame *frame = &truth->frames.items[leaf];
        if (frame->code == SR_NO_INDEX)
            continue;
        sr_text_printf(&text, "  File \"");
        append_escaped(&text, truth->codes.items[frame->code].file);
        sr_text_printf(&text, "\", line %" PRId32 " in ", frame->line);
        append_escaped(&text, truth->codes.items[frame->code].name);
        sr_text_printf(&text, "\n");
    }
    return sr_text_slice(&text);
}

static bool starts_with(struct sr_slice text, const char *start) {
    return text.length >= strlen(start) && memcmp(text.bytes, start, strlen(start)) == 0;
}

/* Where the truth has line 0, the traceback may have three characters that are no number. */
static bool is_same_line(struct sr_slice told, struct sr_slice ours) {
    const char *none = memmem(ours.bytes, ours.length, "\", line 0 ", 10);
    if (none == NULL || told.length == ours.length)
        return sr_slice_equal(told, ours);
    size_t before = (size_t)(none - ours.bytes) + 8;
    return told.length == ours.length + 2 && memcmp(told.bytes, ours.bytes, before) == 0 &&
           !isdigit(told.bytes[before]) &&
           memcmp(told.bytes + before + 3, ours.bytes + before + 1, ours.length - before - 1) == 0;
}

/* `told` starts at a thread's first frame. Unlike sys._getframe, it may have shims. Newer
 * releases give up after one, and after any other frame whose line they cannot find. */
static bool agrees(struct sr_slice told, uint32_t leaf) {
    struct sr_slice ours = describe(leaf);
    while (starts_with(told, "  ")) {
        struct sr_slice line = sr_slice_split(&told, '\n');
        if (starts_with(line, "  ...") || starts_with(line, "  <invalid frame>") ||
            starts_with(told, "  <invalid frame>"))
            return true;
        if (starts_with(line, "  File ") && !starts_with(line, "  File \"__init__\", ") &&
            !starts_with(line, "  File \"<shim>\", ") &&
            !is_same_line(line, sr_slice_split(&ours, '\n')))
            return false;
    }
    return ours.length == 0;
}

/* Whether any thread state with that id agrees. */
static bool is_told(uint64_t alias, uint32_t leaf) {
    char id[32];
    size_t length = (size_t)snprintf(id, sizeof id, "hread 0x%016" PRIx64, alias);
    const char *end = output + output_length;
    for (const char *at = output; (at = memmem(at, (size_t)(end - at), id, length)) != NULL; at++) {
        struct sr_slice told = {at, (size_t)(end - at)};
        sr_slice_split(&told, '\n');
        if (agrees(told, leaf))
            return true;
    }
    return false;
}

static bool is_busy(const struct sr_strand *strand, sr_instant now) {
    return sr_operations_touch(strand->operations.items, strand->operations.count,
                               (struct sr_period){now, now});
}

static bool check_thread(uint32_t index, sr_instant now, bool hidden) {
    const struct sr_strand *strand = &truth->strands.items[index];
    size_t count = 0;
    const struct sr_true_stack *stacks =
        sr_strand_stacks_in(strand, (struct sr_period){now, now}, &count);
    bool told = false;
    for (size_t i = 0; i < count && !told; i++)
        told = is_told(strand->alias, stacks[i].leaf);
    bool busy = is_busy(strand, now);
    if (told) {
        ++*(busy ? &counts.in_operation : &counts.at_rest);
        apart[index] = 0;
    } else if (busy) {
        apart[index] += now > timeline->start && timeline->events.items[now - 1].strand == index;
        counts.longest_apart = SR_MAX(counts.longest_apart, apart[index]);
    }
    if (told || busy || hidden || count == 0)
        return true;
    struct sr_slice ours = describe(stacks[0].leaf);
    printf("At instant %" PRIu32 " the truth has thread 0x%016" PRIx64 " at rest in:\n%.*s"
           "The interpreter has:\n%.*s\n",
           now, strand->alias, (int)ours.length, ours.bytes, (int)output_length, output);
    return false;
}

static bool check_instant(sr_instant now) {
    bool crashed = !take_traceback(), right = true;
    /* A list that is being edited can hide a thread, and so can a crash in another's frames. */
    bool hidden = sr_operations_touch(truth->list_operations.items, truth->list_operations.count,
                                      (struct sr_period){now, now});
    /* From 3.14 it stops at a thread state whose thread has yet to run. */
    hidden |= memmem(output, output_length, "<freed thread state>", 20) != NULL;
    for (size_t i = 0; crashed && i < truth->strands.count; i++)
        hidden |= is_busy(&truth->strands.items[i], now);
    for (uint32_t i = 0; i < truth->strands.count; i++)
        if (truth->strands.items[i].kind == SR_STRAND_THREAD &&
            truth->strands.items[i].interpreter == 0)
            right &= check_thread(i, now, hidden);
    return right;
}

int main(int argc, char **argv) {
    struct sr_error error = {.text = "usage: tracebacks RECORDING OFFSET [STRIDE]"};
    if (argc < 3 || !sr_recording_load(argv[1], &recording, &error) ||
        !sr_recording_check_files(&recording, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return SR_EXIT_BAD_INPUT;
    }
    uint64_t stride = argc > 3 ? strtoull(argv[3], NULL, 0) : 1;
    apart = sr_alloc(truth->strands.count * sizeof *apart);
    if (!has_room())
        return SR_EXIT_LACKING;
    map_files();
    for (sr_instant now = 0; now < timeline->start; now++)
        apply(&timeline->events.items[now]);
    dump_threads = pointer(find_bias(recording.executable) + strtoull(argv[2], NULL, 0));
    divert_write();
    syscall(SYS_arch_prctl, ARCH_GET_FS, &own_thread);
    struct sigaction action = {.sa_handler = leave_traceback, .sa_flags = SA_NODEFER};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    for (sr_instant now = timeline->start;; now++) {
        if (now % stride == 0 && !check_instant(now))
            return SR_EXIT_FINDING;
        if (now == sr_timeline_end(timeline))
            break;
        apply(&timeline->events.items[now]);
    }
    printf("at_rest %" PRIu64 "\nin_operation %" PRIu64 "\nlongest_apart %" PRIu64 "\n",
           counts.at_rest, counts.in_operation, counts.longest_apart);
    return SR_EXIT_CLEAN;
}
