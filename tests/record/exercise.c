/* The subject of recorders_test: writes memory in each way that the recorder must follow. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "exercise.h"

enum { PAGE = 4096 };

/* Only a program that mentions it is run under Valgrind. */
const char python_entry_point[] = "Py_Initialize";

static char *const arena = (char *)ARENA;

/* Each leaves bytes that nothing overwrites, so the final comparison sees one that is missed. */
static void store_scalars(void) {
    static _Thread_local volatile uint64_t local;
    static volatile uint64_t global;
    local += 1;
    global += local + global + 1;
    __asm__ volatile("movb $1, 1(%0)\n"
                     "mov $3, %%ecx\n"
                     "movw $2, 8(%0,%%rcx,8)\n"
                     "movl $3, 64(%k0)\n"
                     "lock xadd %%rcx, 72(%0)\n"
                     "xor %%eax, %%eax\n"
                     "lock cmpxchg %0, 80(%0)\n"
                     "mov $1000, %%ecx\n"
                     "btsq %%rcx, 128(%0)\n"
                     "mov $-70, %%ecx\n"
                     "btsl %%ecx, 512(%0)\n"
                     "fldpi\n"
                     "fstpt 600(%0)\n"
                     "sete 620(%0)\n"
                     :
                     : "b"(arena)
                     : "rax", "rcx", "memory", "cc");
}

static void store_on_stack(void) {
    __asm__ volatile("mov %%rsp, %%rdx\n"
                     "lea 0x1800(%0), %%rsp\n"
                     "push $7\n"
                     "pushw $9\n"
                     "pushf\n"
                     "call 1f\n"
                     "1: push $5\n"
                     "popq 256(%%rsp)\n"
                     "mov %%rdx, %%rsp\n"
                     :
                     : "b"(arena)
                     : "rdx", "memory");
}

static void store_strings(void) {
    __asm__ volatile("lea 0x2000(%0), %%rdi\n"
                     "mov %1, %%ecx\n"
                     "mov $0x55, %%eax\n"
                     "rep stosb\n"
                     "lea 0x2000(%0), %%rsi\n"
                     "lea 0x3000(%0), %%rdi\n"
                     "mov $3, %%ecx\n"
                     "rep movsq\n"
                     "stosl\n"
                     "lea 0x3800(%0), %%rdi\n"
                     "mov $40, %%ecx\n"
                     "std\n"
                     "rep stosq\n"
                     "cld\n"
                     :
                     : "b"(arena), "i"(FILL_SIZE)
                     : "rax", "rcx", "rsi", "rdi", "memory");
}

static void store_vectors(void) {
    __asm__ volatile("pcmpeqb %%xmm0, %%xmm0\n"
                     "movups %%xmm0, 0x4001(%0)\n"
                     "movntdq %%xmm0, 0x4020(%0)\n"
                     "lea 0x4040(%0), %%rdi\n"
                     "maskmovdqu %%xmm0, %%xmm0\n"
                     "fxsave 0x4200(%0)\n"
                     :
                     : "b"(arena)
                     : "rdi", "xmm0", "memory");
    if (!__builtin_cpu_supports("avx2"))
        return;
    /* The masked-off half of that store lies past the end of the mapping. */
    __asm__ volatile("vpcmpeqb %%ymm0, %%ymm0, %%ymm0\n"
                     "vmovdqu %%ymm0, 0x4080(%0)\n"
                     "vpcmpeqb %%xmm1, %%xmm1, %%xmm1\n"
                     "vpmaskmovd %%ymm0, %%ymm1, %c1(%0)\n"
                     "mov $7, %%eax\n"
                     "xor %%edx, %%edx\n"
                     "xsave 0x5000(%0)\n"
                     :
                     : "b"(arena), "i"(ARENA_SIZE - 16)
                     : "rax", "rdx", "xmm0", "xmm1", "memory");
}

static void store_everywhere(void) {
    store_scalars();
    store_on_stack();
    store_strings();
    store_vectors();
}

static char *map(void *address, size_t size, int protection) {
    return mmap(address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0),
                -1, 0);
}

static void change_mappings(void) {
    char *pages = map(NULL, 8 * PAGE, PROT_READ | PROT_WRITE);
    for (int i = 0; i < 8; i++)
        pages[i * PAGE] = 1;
    munmap(pages + 7 * PAGE, PAGE);
    madvise(pages, PAGE, MADV_DONTNEED);
    map(pages + PAGE, PAGE, PROT_READ | PROT_WRITE);
    mprotect(pages + 2 * PAGE, PAGE, PROT_NONE);
    mprotect(pages + 2 * PAGE, PAGE, PROT_READ | PROT_WRITE);
    mremap(pages + 3 * PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, arena);
    munmap(arena + 4 * PAGE, PAGE);
    *(char *)sbrk(2 * PAGE) = 1;
    volatile char deep[1 << 20];
    deep[0] = 1;
    (void)deep[0];
}

static void note_signal(int number) {
    arena[64] = (char)number;
}

static void let_the_kernel_write(void) {
    int *ends = (int *)arena;
    struct iovec scattered = {arena + 2 * PAGE, 3};
    signal(SIGUSR1, note_signal);
    signal(SIGUSR2, SIG_IGN);
    raise(SIGUSR1);
    raise(SIGUSR2);
    uname((struct utsname *)(arena + PAGE));
    if (pipe(ends) != 0 || write(ends[1], "abcdef", 6) != 6 || readv(ends[0], &scattered, 1) != 3 ||
        read(ends[0], arena + 3 * PAGE, 3) != 3)
        _exit(1);
}

static pthread_barrier_t barrier;

static void *count(void *unused) {
    static atomic_int awake;
    pthread_barrier_wait(&barrier);
    for (awake++; awake < 2;)
        continue;
    for (volatile int i = 0; i < INCREMENTS; i++) /* not unrolled */
        atomic_fetch_add((_Atomic uint64_t *)arena, 1);
    return unused;
}

static void *sleep_for_ever(void *unused) {
    pause();
    return unused;
}

static void race(void) {
    pthread_t sleeper, counter;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&sleeper, NULL, sleep_for_ever, NULL);
    pthread_create(&counter, NULL, count, NULL);
    count(NULL);
    pthread_join(counter, NULL);
}

/* write() is taken to change no memory. */
static void write_unseen(void) {
    int file = open("/proc/self/mem", O_WRONLY);
    if (lseek(file, ARENA + 40, SEEK_SET) < 0 || write(file, "x", 1) != 1)
        _exit(1);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } exercises[] = {{"stores", store_everywhere},
                     {"mappings", change_mappings},
                     {"kernel", let_the_kernel_write},
                     {"threads", race},
                     {"unseen", write_unseen}};
    map(arena, ARENA_SIZE, PROT_READ | PROT_WRITE);
    raise(SIGSTOP);
    for (size_t i = 0; argc == 2 && i < sizeof exercises / sizeof *exercises; i++)
        if (strcmp(argv[1], exercises[i].name) == 0)
            exercises[i].run();
    raise(SIGSTOP);
    return 0;
}
