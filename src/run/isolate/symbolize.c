#include "run/isolate/symbolize.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"

struct known_address {
    uintptr_t address;
    struct sr_text functions; /* a line for each that is inlined there, with its place */
};

/* Code stays where it is for the life of the process, so this does too. */
static SR_ARRAY(struct known_address) known_addresses;

static struct known_address *find_address(uintptr_t address) {
    for (size_t i = 0; i < known_addresses.count; i++)
        if (known_addresses.items[i].address == address)
            return &known_addresses.items[i];
    return NULL;
}

/* Null if no module holds the address. */
static const struct link_map *find_module(uintptr_t address) {
    Dl_info info;
    void *module = NULL;
    return dladdr1((void *)address, &info, &module, RTLD_DL_LINKMAP) != 0 ? module : NULL;
}

/* The reply has, for each address, a line with it and then two for each function inlined there. */
static void ask_addr2line(const char *file, uintptr_t bias, const uintptr_t *addresses,
                          size_t count, struct sr_text *reply) {
    struct sr_text command = {0};
    /* GNU's misses the functions that clang inlined. */
    sr_text_printf(&command, "exec 2>/dev/null; DEBUGINFOD_URLS= \"$(command -v llvm-addr2line || "
                             "echo addr2line)\" -a -f -i -C -e ");
    if (file[0] == '\0')
        sr_text_printf(&command, "/proc/%d/exe", getpid());
    else
        sr_text_append_shell_word(&command, file);
    for (size_t i = 0; i < count; i++)
        sr_text_printf(&command, " 0x%" PRIxPTR, addresses[i] - bias);
    FILE *output = popen(command.bytes, "re"); // NOLINT(cert-env33-c): the path is quoted
    if (output != NULL) {
        char block[4096];
        for (size_t length; (length = fread(block, 1, sizeof block, output)) > 0;)
            sr_text_append(reply, block, length);
        pclose(output);
    }
    sr_text_release(&command);
}

/* Consumes the reply for one address. */
static void read_functions(struct sr_lines *reply, const struct link_map *module,
                           struct known_address *known) {
    struct sr_slice function, place;
    bool in_library = module->l_name[0] != '\0';
    while (sr_lines_next(reply, &function) && (function.length == 0 || function.bytes[0] != '0') &&
           sr_lines_next(reply, &place))
        /* In a stripped library, the name may be only that of the nearest exported symbol. */
        if (!sr_slice_is(function, "??") && !(in_library && sr_slice_is(place, "??:0")))
            sr_text_printf(&known->functions, "in %.*s %.*s\n", (int)function.length,
                           function.bytes, (int)place.length, place.bytes);
    if (known->functions.length == 0)
        sr_text_printf(&known->functions, "(%s+0x%" PRIxPTR ")\n",
                       in_library ? module->l_name : "program", known->address - module->l_addr);
}

/* Learns those of the addresses that lie in this module. */
static void learn_module(const struct link_map *module, const uintptr_t *addresses, size_t count) {
    SR_ARRAY(uintptr_t) own = {0};
    struct sr_text reply = {0};
    struct sr_slice first_address;
    for (size_t i = 0; i < count; i++) {
        if (find_address(addresses[i]) == NULL && find_module(addresses[i]) == module) {
            *SR_PUSH(own) = addresses[i];
            *SR_PUSH(known_addresses) = (struct known_address){.address = addresses[i]};
        }
    }
    ask_addr2line(module->l_name, module->l_addr, own.items, own.count, &reply);
    struct sr_lines lines = sr_lines_of(sr_text_slice(&reply));
    sr_lines_next(&lines, &first_address);
    for (size_t i = known_addresses.count - own.count; i < known_addresses.count; i++)
        read_functions(&lines, module, &known_addresses.items[i]);
    sr_text_release(&reply);
    SR_RELEASE(own);
}

void sr_symbolize_ahead(const uintptr_t *addresses, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct link_map *module =
            find_address(addresses[i]) == NULL ? find_module(addresses[i]) : NULL;
        if (module != NULL)
            learn_module(module, addresses + i, count - i);
    }
}

void sr_symbolize(const uintptr_t *addresses, size_t count, struct sr_text *backtrace) {
    unsigned number = 0;
    sr_symbolize_ahead(addresses, count);
    for (size_t i = 0; i < count; i++) {
        const struct known_address *known = find_address(addresses[i]);
        if (known == NULL)
            continue;
        struct sr_lines lines = sr_lines_of(sr_text_slice(&known->functions));
        for (struct sr_slice line; sr_lines_next(&lines, &line);)
            sr_text_printf(backtrace, "    #%u 0x%" PRIxPTR " %.*s\n", number++, addresses[i],
                           (int)line.length, line.bytes);
    }
}

void sr_symbolize_file(const char *path, uintptr_t address, struct sr_text *functions) {
    struct sr_text reply = {0};
    struct sr_slice function, place;
    ask_addr2line(path, 0, &address, 1, &reply);
    struct sr_lines lines = sr_lines_of(sr_text_slice(&reply));
    sr_lines_next(&lines, &place);
    while (sr_lines_next(&lines, &function) && sr_lines_next(&lines, &place))
        if (!sr_slice_is(function, "??"))
            sr_text_printf(functions, "%.*s %.*s\n", (int)function.length, function.bytes,
                           (int)place.length, place.bytes);
    sr_text_release(&reply);
}
