/* misplace allow|deny PROGRAM...: starts a program with its libraries where only high ASLR entropy
 * would put them, and with personality() allowed, or denied as in a container. It needs no sysctl:
 * a huge stack limit pushes the libraries down, and is taken back once the kernel has placed them.
 */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIP = 77 };

static int deny_personality(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(personality), 1,
                     SCMP_A0(SCMP_CMP_EQ, ADDR_NO_RANDOMIZE, 0));
    return seccomp_load(filter);
}

static void start(char **argv, struct rlimit stack) {
    stack.rlim_cur = (rlim_t)8 << 40;
    if (setrlimit(RLIMIT_STACK, &stack) == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 &&
        (strcmp(argv[1], "deny") != 0 || deny_personality() == 0))
        execv(argv[2], argv + 2);
    perror("SKIP: cannot misplace a program");
    _exit(SKIP);
}

int main(int argc, char **argv) {
    struct rlimit stack;
    int status = 0;
    if (argc < 3 || getrlimit(RLIMIT_STACK, &stack) != 0)
        return 2;
    pid_t child = fork();
    if (child == 0)
        start(argv, stack);
    waitpid(child, &status, 0);
    if (WIFSTOPPED(status)) {
        prlimit(child, RLIMIT_STACK, &stack, NULL);
        ptrace(PTRACE_DETACH, child, NULL, NULL);
        waitpid(child, &status, 0);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
