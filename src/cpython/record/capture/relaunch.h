/* Turns a traced process that has just executed Python into Valgrind running that Python. Whatever
 * starts the interpreter, such as a version manager's shell script, thus runs at full speed. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_RELAUNCH_H
#define SR_CPYTHON_RECORD_CAPTURE_RELAUNCH_H

#include <sys/types.h>

/* The process is stopped at PTRACE_EVENT_EXEC, and executes `tool` once it is resumed. A program
 * that neither holds nor loads CPython is left alone, as is one that Valgrind cannot run. */
void sr_relaunch_under_valgrind(pid_t pid, const char *tool);

#endif
