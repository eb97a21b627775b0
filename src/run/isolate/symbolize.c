#include "run/isolate/symbolize.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"

/* Null if no module holds the address. */
static const struct link_map *find_module(uintptr_t address) {
    Dl_info info;
    void *module = NULL;
    return dladdr1((void *)address, &info, &module, RTLD_DL_LINKMAP) != 0 ? module : NULL;
}

/* The reply has, for each address, a line with it and then two for each function inlined there. */
static void ask_addr2line(const struct link_map *module, const uintptr_t *addresses, size_t count,
                          struct sr_text *reply) {
    struct sr_text command = {0};
    /* GNU's misses the functions that clang inlined. */
    sr_text_printf(
        &command,
        "exec 2>/dev/null; \"$(command -v llvm-addr2line || echo addr2line)\" -a -f -i -C -e ");
    if (module->l_name[0] == '\0')
        sr_text_printf(&command, "/proc/%d/exe", getpid());
    else
        sr_text_append_shell_word(&command, module->l_name);
    for (size_t i = 0; i < count; i++)
        sr_text_printf(&command, " 0x%" PRIxPTR, addresses[i] - module->l_addr);
    FILE *output = popen(command.bytes, "re"); // NOLINT(cert-env33-c): the path is quoted
    if (output != NULL) {
        char block[4096];
        for (size_t length; (length = fread(block, 1, sizeof block, output)) > 0;)
            sr_text_append(reply, block, length);
        pclose(output);
    }
    sr_text_release(&command);
}

/* Consumes the reply for one address, and returns how many frames it named. */
static unsigned append_functions(struct sr_lines *reply, uintptr_t address, bool in_library,
                                 unsigned number, struct sr_text *backtrace) {
    struct sr_slice function;
    struct sr_slice place;
    unsigned named = 0;
    while (sr_lines_next(reply, &function) && (function.length == 0 || function.bytes[0] != '0') &&
           sr_lines_next(reply, &place)) {
        /* In a stripped library, the name may be only that of the nearest exported symbol. */
        if (sr_slice_is(function, "??") || (in_library && sr_slice_is(place, "??:0")))
            continue;
        sr_text_printf(backtrace, "    #%u 0x%" PRIxPTR " in %.*s %.*s\n", number + named++,
                       address, (int)function.length, function.bytes, (int)place.length,
                       place.bytes);
    }
    return named;
}

static unsigned append_module(const struct link_map *module, const uintptr_t *addresses,
                              size_t count, unsigned number, struct sr_text *backtrace) {
    struct sr_text reply = {0};
    struct sr_slice first_address;
    ask_addr2line(module, addresses, count, &reply);
    struct sr_lines lines = sr_lines_of(sr_text_slice(&reply));
    sr_lines_next(&lines, &first_address);
    for (size_t i = 0; i < count; i++) {
        unsigned named =
            append_functions(&lines, addresses[i], module->l_name[0] != '\0', number, backtrace);
        if (named == 0)
            sr_text_printf(backtrace, "    #%u 0x%" PRIxPTR " (%s+0x%" PRIxPTR ")\n", number,
                           addresses[i], module->l_name[0] == '\0' ? "program" : module->l_name,
                           addresses[i] - module->l_addr);
        number += SR_MAX(named, 1U);
    }
    sr_text_release(&reply);
    return number;
}

void sr_symbolize(const uintptr_t *addresses, size_t count, struct sr_text *backtrace) {
    unsigned number = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct link_map *module = find_module(addresses[first]);
        while (end < count && find_module(addresses[end]) == module)
            end++;
        if (module != NULL)
            number = append_module(module, addresses + first, end - first, number, backtrace);
    }
}
