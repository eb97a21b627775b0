#include "unwinders/profilers/intercept_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Longer than /proc/PID/task/TID/maps with the largest ids. */
enum { LONGEST_PROC_PATH = 128 };

enum entry { ENTRY_OTHER, ENTRY_MAPS, ENTRY_EXE, ENTRY_MEM, ENTRY_TASK, ENTRY_FOREIGN_MEM };

/* False if the path cannot be read, or is too long to be one of ours. */
static bool fetch_path(const struct sr_call *call, uint64_t address, char path[LONGEST_PROC_PATH]) {
    ssize_t fetched = sr_call_fetch(call, (struct iovec[]){sr_span_at(address, LONGEST_PROC_PATH)},
                                    1, path, LONGEST_PROC_PATH);
    return fetched > 0 && memchr(path, '\0', (size_t)fetched) != NULL;
}

static void name_descriptor(const struct sr_call *call, int descriptor,
                            char path[LONGEST_PROC_PATH]) {
    if (descriptor == AT_FDCWD)
        snprintf(path, LONGEST_PROC_PATH, "/proc/%d/cwd", call->thread);
    else
        snprintf(path, LONGEST_PROC_PATH, "/proc/%d/fd/%d", call->thread, descriptor);
}

static struct sr_slice take_component(struct sr_slice *rest) {
    while (rest->length > 0) {
        struct sr_slice component = sr_slice_split(rest, '/');
        if (component.length > 0 && !sr_slice_equal(component, sr_slice_of(".")))
            return component;
    }
    return sr_slice_of("");
}

static enum entry classify_path(struct sr_slice rest, pid_t stand_in) {
    uint64_t pid = 0;
    if (!sr_slice_equal(take_component(&rest), sr_slice_of("proc")) ||
        !sr_slice_number(take_component(&rest), &pid))
        return ENTRY_OTHER;
    struct sr_slice name = take_component(&rest);
    if (sr_slice_equal(name, sr_slice_of("task")) && take_component(&rest).length > 0)
        name = take_component(&rest);
    if (take_component(&rest).length > 0)
        return ENTRY_OTHER;
    bool ours = pid == (uint64_t)stand_in;
    if (sr_slice_equal(name, sr_slice_of("mem")))
        return ours ? ENTRY_MEM : ENTRY_FOREIGN_MEM;
    if (ours && sr_slice_equal(name, sr_slice_of("maps")))
        return ENTRY_MAPS;
    if (ours && sr_slice_equal(name, sr_slice_of("exe")))
        return ENTRY_EXE;
    return ours && sr_slice_equal(name, sr_slice_of("task")) ? ENTRY_TASK : ENTRY_OTHER;
}

/* `arguments` are the call's from its path on. */
static enum entry identify_entry(const struct sr_interceptor *interceptor,
                                 const struct sr_call *call, const uint64_t *arguments) {
    char path[LONGEST_PROC_PATH];
    if (!fetch_path(call, arguments[0], path))
        return ENTRY_OTHER;
    if (path[0] == '/')
        return classify_path(sr_slice_of(path), interceptor->stand_in);

    char link[LONGEST_PROC_PATH];
    char whole[2 * LONGEST_PROC_PATH + 1];
    name_descriptor(call, arguments == call->arguments ? AT_FDCWD : (int)call->arguments[0], link);
    ssize_t length = readlink(link, whole, LONGEST_PROC_PATH);
    if (length <= 0)
        return ENTRY_OTHER;
    snprintf(whole + length, sizeof whole - (size_t)length, "/%s", path);
    return classify_path(sr_slice_of(whole), interceptor->stand_in);
}

static void return_opened(const struct sr_call *call, const char *path, bool close_on_exec) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        sr_call_answer(call, -errno);
        return;
    }
    sr_call_answer_file(call, file, -1, close_on_exec);
    close(file);
}

static void return_mem_file(struct sr_interceptor *interceptor, const struct sr_call *call,
                            bool close_on_exec) {
    for (int i = 0; i < SR_MEM_FILES; i++) {
        char link[LONGEST_PROC_PATH];
        struct stat unused;
        name_descriptor(call, SR_FIRST_MEM_FILE + i, link);
        if (lstat(link, &unused) == 0)
            continue;
        int *descriptor_copy = &interceptor->mem_files[i];
        if (*descriptor_copy < 0)
            *descriptor_copy = memfd_create("mem", MFD_CLOEXEC);
        if (*descriptor_copy < 0)
            break;
        lseek(*descriptor_copy, 0, SEEK_SET);
        sr_call_answer_file(call, *descriptor_copy, SR_FIRST_MEM_FILE + i, close_on_exec);
        return;
    }
    sr_call_answer(call, -EMFILE);
}

int sr_intercept_mem_file(const struct sr_interceptor *interceptor, const struct sr_call *call) {
    int descriptor_copy = interceptor->mem_files[call->arguments[0] % SR_MEM_FILES];
    char link[LONGEST_PROC_PATH];
    name_descriptor(call, (int)call->arguments[0], link);
    struct stat ours;
    struct stat theirs;
    bool same = descriptor_copy >= 0 && fstat(descriptor_copy, &ours) == 0 &&
                stat(link, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
                ours.st_ino == theirs.st_ino;
    return same ? descriptor_copy : -1;
}

static bool wants_close_on_exec(const struct sr_call *call, const uint64_t *arguments) {
    uint64_t flags = arguments[1];
    if (call->number == SYS_openat2) /* they open its struct open_how */
        sr_call_fetch(call, (struct iovec[]){sr_span_at(arguments[1], sizeof flags)}, 1, &flags,
                      sizeof flags);
    return (flags & O_CLOEXEC) != 0;
}

static void return_maps(struct sr_interceptor *interceptor, const struct sr_call *call,
                        const struct sr_host *host, bool close_on_exec) {
    struct sr_text maps = {0};
    sr_process_image_maps(interceptor->target, host != NULL || interceptor->attaches_in_sample,
                          &maps);
    int file = memfd_create("maps", MFD_CLOEXEC);
    if (file >= 0 && pwrite(file, maps.bytes, maps.length, 0) == (ssize_t)maps.length)
        sr_call_answer_file(call, file, -1, close_on_exec);
    else
        sr_call_answer(call, -errno);
    if (file >= 0)
        close(file);
    sr_text_release(&maps);
}

/* The call's arguments from its path on. */
static const uint64_t *skip_folder(const struct sr_call *call) {
    return call->arguments + (call->number != SYS_open && call->number != SYS_readlink);
}

bool sr_intercept_shows_target(const struct sr_interceptor *interceptor,
                               const struct sr_call *call) {
    bool has_path = call->number == SYS_open || call->number == SYS_openat ||
                    call->number == SYS_openat2 || call->number == SYS_readlink ||
                    call->number == SYS_readlinkat;
    enum entry entry =
        has_path ? identify_entry(interceptor, call, skip_folder(call)) : ENTRY_OTHER;
    return entry == ENTRY_MAPS || entry == ENTRY_EXE;
}

void sr_intercept_open(struct sr_interceptor *interceptor, const struct sr_call *call,
                       const struct sr_host *host) {
    const uint64_t *arguments = skip_folder(call);
    enum entry entry = identify_entry(interceptor, call, arguments);
    struct sr_task_lists *lists = &interceptor->task_lists;
    lists->target_gone |= entry == ENTRY_TASK && lists->next_ends_target;
    if (lists->target_gone && entry != ENTRY_OTHER && entry != ENTRY_FOREIGN_MEM) {
        sr_call_answer(call, -ENOENT);
        return;
    }
    switch (entry) {
    case ENTRY_MAPS:
        return_maps(interceptor, call, host, wants_close_on_exec(call, arguments));
        break;
    case ENTRY_EXE:
        return_opened(call, sr_process_image_executable(interceptor->target),
                      wants_close_on_exec(call, arguments));
        break;
    case ENTRY_MEM:
        return_mem_file(interceptor, call, wants_close_on_exec(call, arguments));
        break;
    case ENTRY_FOREIGN_MEM:
        sr_call_answer(call, -EACCES);
        break;
    case ENTRY_TASK:
        lists->opened++;
        sr_call_pass_to_kernel(call);
        break;
    case ENTRY_OTHER:
        sr_call_pass_to_kernel(call);
        break;
    }
}

void sr_intercept_readlink(struct sr_interceptor *interceptor, const struct sr_call *call) {
    const uint64_t *arguments = skip_folder(call);
    if (identify_entry(interceptor, call, arguments) != ENTRY_EXE) {
        sr_call_pass_to_kernel(call);
        return;
    }
    if (interceptor->task_lists.target_gone) {
        sr_call_answer(call, -ENOENT);
        return;
    }
    const char *executable = sr_process_image_executable(interceptor->target);
    struct iovec buffer = sr_span_at(arguments[1], (uint32_t)arguments[2]);
    ssize_t delivered = sr_call_deliver(call, &buffer, 1, executable, strlen(executable));
    sr_call_answer(call, delivered >= 0 ? delivered : -EFAULT);
}
