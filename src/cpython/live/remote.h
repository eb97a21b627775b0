/* Another process's memory, through process_vm_readv. Nothing here stops the process. */
#ifndef SR_CPYTHON_LIVE_REMOTE_H
#define SR_CPYTHON_LIVE_REMOTE_H

#include <stackrace/unwind.h>
#include <sys/types.h>

#include "base/text.h"

/* All or nothing. After a failure errno says why. */
bool sr_remote_read(pid_t pid, uint64_t address, void *buffer, size_t length);
/* Stops at an unmapped page, and returns the bytes copied. */
size_t sr_remote_read_some(pid_t pid, uint64_t address, void *buffer, size_t length);
/* 0 after a failure. */
uint64_t sr_remote_word(pid_t pid, uint64_t address);
/* Appends the string there, up to its terminator, an unmapped page or about `limit` bytes. */
void sr_remote_string(pid_t pid, uint64_t address, size_t limit, struct sr_text *text);
bool sr_remote_write(pid_t pid, uint64_t address, const void *bytes, size_t length);

/* For the core. It cannot write. */
struct sr_target sr_remote_target(pid_t pid, uint64_t runtime);
/* The same, and it lets the core set the 3.15 anchor. */
struct sr_target sr_remote_writable_target(pid_t pid, uint64_t runtime);

#endif
