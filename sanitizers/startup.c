#include "startup.h"

#include <elf.h>
#include <limits.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

/* The x86-64 maps of the runtimes. ASan puts its heap over whatever lies in its range. */
#define ASAN_HEAP_START UINT64_C(0x5fff00000000)
#define ASAN_HEAP_END UINT64_C(0x640100000000)
#define CLASSIC_PROGRAM_END UINT64_C(0x566000000000)
#define CLASSIC_LIBRARIES_START UINT64_C(0x7e9000000000)
/* 32 bits of entropy reach no lower. Below it is the legacy layout, which the runtimes handle. */
#define RANDOM_LIBRARIES_START UINT64_C(0x6f0000000000)

/* CPU time outlasts exec, so it bounds the tries. At 32 bits one try in 170 is classic. */
enum { RETRY_CPU_SECONDS = 10 };

bool sr_placement_suits_asan(struct sr_placement placement) {
    return placement.program < ASAN_HEAP_START || placement.program >= ASAN_HEAP_END;
}

bool sr_placement_is_classic(struct sr_placement placement) {
    if (placement.libraries < RANDOM_LIBRARIES_START)
        return true;
    return placement.libraries >= CLASSIC_LIBRARIES_START &&
           (placement.program < CLASSIC_PROGRAM_END ||
            placement.program >= CLASSIC_LIBRARIES_START);
}

#if defined(__x86_64__) && defined(__GLIBC__)

/* Points at argc, which argv, the environment and the auxiliary vector follow. */
extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

struct launch {
    char **arguments, **environment;
    uint64_t path;
    struct sr_placement placement;
};

static struct launch read_launch(void) {
    long *count = __libc_stack_end;
    struct launch launch = {.arguments = (char **)(count + 1)};
    launch.environment = launch.arguments + *count + 1;
    char **end = launch.environment;
    while (*end != NULL)
        end++;
    for (const Elf64_auxv_t *entry = (void *)(end + 1); entry->a_type != AT_NULL; entry++) {
        if (entry->a_type == AT_PHDR)
            launch.placement.program = entry->a_un.a_val;
        else if (entry->a_type == AT_BASE)
            launch.placement.libraries = entry->a_un.a_val;
        else if (entry->a_type == AT_EXECFN)
            launch.path = entry->a_un.a_val;
    }
    return launch;
}

static void refuse(const char *message, size_t length) {
    syscall(SYS_write, STDERR_FILENO, message, length);
    syscall(SYS_exit_group, SR_EXIT_LACKING);
}

/* No function of libc may be called yet. */
static char *append(char *end, const char *text) {
    while ((*end = *text++) != '\0')
        end++;
    return end;
}

/* The command line's plain build can do all that needs no sanitizer. Returns if there is none. */
static void start_plain_build(const struct launch *launch) {
    static const char *const folders[] = {"/", "/../libexec/stackrace/"}; /* as in base/paths.h */
    static char self[PATH_MAX], path[2 * PATH_MAX];
    long name = syscall(SYS_readlink, "/proc/self/exe", self, sizeof self - 1);
    while (name > 0 && self[name - 1] != '/')
        name--;
    for (size_t i = 0; name > 0 && i < sizeof folders / sizeof *folders; i++) {
        self[name - 1] = '\0';
        append(append(append(append(path, self), folders[i]), self + name), "-none");
        syscall(SYS_execve, path, launch->arguments, launch->environment);
    }
}

static void require_address_space(const struct launch *launch) {
    static const char message[] =
        "stackrace: a sanitizer reserves terabytes of address space, and this process has a "
        "limit; run `ulimit -v unlimited`\n";
    struct rlimit limit;
    if (syscall(SYS_getrlimit, RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        start_plain_build(launch);
        refuse(message, sizeof message - 1);
    }
}

static bool may_retry(void) {
    struct timespec used;
    return syscall(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used) == 0 &&
           used.tv_sec < RETRY_CPU_SECONDS;
}

void sr_prepare_for_sanitizer(bool (*suits)(struct sr_placement)) {
    static const char message[] =
        "stackrace: the sanitizer cannot run with this kernel's address randomisation; run "
        "`sudo sysctl vm.mmap_rnd_bits=28`, or build with clang 18.1 or later\n";
    struct launch launch = read_launch();
    require_address_space(&launch);
    if (suits(launch.placement))
        return;
    long persona = syscall(SYS_personality, 0xffffffffUL);
    if (persona != -1 && (persona & ADDR_NO_RANDOMIZE) != 0)
        return; /* not chance, so another try would give the same */
    /* A container may deny this. Each exec then draws again, until a placement suits. */
    syscall(SYS_personality, persona | ADDR_NO_RANDOMIZE);
    if (may_retry())
        syscall(SYS_execve, launch.path, launch.arguments, launch.environment);
    refuse(message, sizeof message - 1);
}

#else

void sr_prepare_for_sanitizer(bool (*suits)(struct sr_placement)) {
    (void)suits;
}

#endif
