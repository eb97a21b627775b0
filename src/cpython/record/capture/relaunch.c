#include "cpython/record/capture/relaunch.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "base/process.h"
#include "cpython/live/remote.h"
#include "cpython/record/valgrind/channel.h"

/* mov $SYS_execve, %eax; syscall; hlt */
#define CALL_EXECVE (UINT64_C(0xf4050f00000000b8) | SYS_execve << 8)

static bool has_any(const void *bytes, size_t size, const char *const *names) {
    while (*names != NULL && memmem(bytes, size, *names, strlen(*names)) == NULL)
        names++;
    return *names != NULL;
}

/* A program that holds the interpreter, links it or loads it has the name of an entry point. One
 * with a sanitizer needs addresses that Valgrind cannot give it. */
static bool suits_valgrind(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return false;
    static const char *const entry_points[] = {"Py_BytesMain", "Py_Initialize", "Py_Main", NULL};
    static const char *const sanitizers[] = {"__asan_init", "__msan_init", "__tsan_init", NULL};
    bool found = has_any(bytes, size, entry_points) && !has_any(bytes, size, sanitizers);
    munmap(bytes, size);
    return found;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Valgrind makes one word both the file and argv[0], by which Python finds its virtual environment.
 * So links must not be followed. The word is the path that was executed, unless that is a script:
 * then argv[0] is the path from its first line. */
static void add_program(pid_t pid, const char *executable, const uint64_t candidates[2],
                        struct sr_words *words) {
    struct sr_text name = {0}, seen = {0};
    bool found = false;
    for (size_t i = 0; i < 2 && !found; i++) {
        sr_text_clear(&name);
        sr_text_clear(&seen);
        sr_remote_string(pid, candidates[i], PATH_MAX, &name);
        const char *path = sr_text_string(&name);
        sr_text_printf(&seen, "/proc/%d/%s/%s", (int)pid, path[0] == '/' ? "root" : "cwd", path);
        found = strchr(path, '/') != NULL && is_same_file(seen.bytes, executable);
    }
    char resolved[PATH_MAX] = "";
    (void)!readlink(executable, resolved, sizeof resolved - 1);
    sr_words_add(words, found ? name.bytes : resolved);
    sr_text_release(&name);
    sr_text_release(&seen);
}

typedef SR_ARRAY(uint64_t) pointer_list;

/* Appends the words up to a null one, and that too. Returns the address after it. */
static uint64_t copy_pointers(pid_t pid, uint64_t address, pointer_list *list) {
    do {
        *SR_PUSH(*list) = sr_remote_word(pid, address);
        address += sizeof address;
    } while (SR_LAST(*list) != 0);
    return address;
}

static uint64_t find_executed_path(pid_t pid, uint64_t auxiliary) {
    while (sr_remote_word(pid, auxiliary) != AT_EXECFN && sr_remote_word(pid, auxiliary) != AT_NULL)
        auxiliary += sizeof(Elf64_auxv_t);
    return sr_remote_word(pid, auxiliary + sizeof auxiliary);
}

/* Returns where the bytes are. A failure makes *top 0. */
static uint64_t push_bytes(pid_t pid, uint64_t *top, const void *bytes, size_t size) {
    uint64_t address = (*top - size) / sizeof address * sizeof address;
    return *top = *top != 0 && sr_remote_write(pid, address, bytes, size) ? address : 0;
}

static uint64_t push_string(pid_t pid, uint64_t *top, const char *string) {
    return push_bytes(pid, top, string, strlen(string) + 1);
}

static void add_valgrind(const char *tool, struct sr_words *words) {
    char threads[32];
    snprintf(threads, sizeof threads, "--max-threads=%d", SR_CHANNEL_THREADS);
    sr_words_add(words, tool);
    sr_words_add_split(words, "--tool=stackrace --command-line-only=yes --quiet --vgdb=no "
                              "--fair-sched=yes --sanity-level=0");
    sr_words_add(words, threads);
    sr_words_add(words, "--");
}

/* The new stack holds argc, the arguments, the environment and the auxiliary vector. */
void sr_relaunch_under_valgrind(pid_t pid, const char *tool) {
    char executable[32];
    struct user_regs_struct registers;
    snprintf(executable, sizeof executable, "/proc/%d/exe", (int)pid);
    if (!suits_valgrind(executable) || ptrace(PTRACE_GETREGS, pid, 0, &registers) != 0)
        return;
    pointer_list old = {0}, arguments = {0}, environment = {0};
    struct sr_words words = {0};
    uint64_t top = registers.rsp;
    /* Valgrind refuses to start without it. */
    *SR_PUSH(environment) = push_string(pid, &top, "VALGRIND_LAUNCHER=stackrace");
    uint64_t auxiliary =
        copy_pointers(pid, copy_pointers(pid, registers.rsp + sizeof top, &old), &environment);
    add_valgrind(tool, &words);
    add_program(pid, executable, (uint64_t[]){find_executed_path(pid, auxiliary), old.items[0]},
                &words);
    registers.rdi = push_string(pid, &top, tool);
    for (size_t i = 0; i < words.count; i++)
        *SR_PUSH(arguments) = push_string(pid, &top, words.items[i]);
    for (size_t i = old.count > 1; i < old.count; i++)
        *SR_PUSH(arguments) = old.items[i];
    registers.rsi = push_bytes(pid, &top, arguments.items, arguments.count * sizeof top);
    registers.rdx = push_bytes(pid, &top, environment.items, environment.count * sizeof top);
    if (top != 0 && ptrace(PTRACE_POKETEXT, pid, registers.rip, CALL_EXECVE) == 0)
        ptrace(PTRACE_SETREGS, pid, 0, &registers);
    SR_RELEASE(old);
    SR_RELEASE(arguments);
    SR_RELEASE(environment);
    sr_words_release(&words);
}
