#include "run/crash_log/other_forms.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/paths.h"

static void begin_frame(struct sr_rewriter *rewriter) {
    sr_text_printf(&rewriter->line, "#%lu ", rewriter->next++);
}

/* "  12:     0x55d1 - spy::walk::h0123" and, after its heading, "  12: spy::walk". A prefix may
 * look like the number, so the last one counts. */
static bool rewrite_rust(struct sr_rewriter *rewriter, const char *line) {
    const char *name = NULL;
    for (const char *at = line; *at != '\0'; at++) {
        char *end;
        if (!isdigit((unsigned char)*at) || (at > line && at[-1] != ' '))
            continue;
        unsigned long number = strtoul(at, &end, 10);
        if (strncmp(end, ": ", 2) != 0)
            continue;
        const char *rest = end + 1 + strspn(end + 1, " ");
        const char *dash = rest + strcspn(rest, " ");
        if (strncmp(rest, "0x", 2) == 0 && strncmp(dash, " - ", 3) == 0) {
            rewriter->next = number;
            name = dash + strlen(" - ");
        } else if (rewriter->in_rust && number == rewriter->next && strncmp(rest, "at ", 3) != 0) {
            name = rest;
        }
    }
    if (name == NULL)
        return false;
    begin_frame(rewriter);
    sr_text_printf(&rewriter->line, "0x0 %s", name);
    return true;
}

/* `place` is "name+0x2f" or "+0x1a42", which is from the module's start. */
static void append_place(struct sr_text *line, struct sr_slice module, const char *place) {
    int length = (int)strcspn(place, "+) ");
    if (length > 0)
        sr_text_printf(line, "0x0 %.*s", length, place);
    else if (place[0] == '+')
        sr_text_printf(line, "0x0 (%.*s+0x%llx)", (int)module.length, module.bytes,
                       strtoull(place + 1, NULL, 0));
    else
        sr_text_printf(line, "0x0 ??");
}

/* 'Binary file "/x.so", at name+0x2f [0x7f12]'. The handler's frames end with one in libc. */
static bool rewrite_faulthandler(struct sr_rewriter *rewriter, const char *line) {
    static const char marker[] = "Binary file \"";
    const char *path = strstr(line, marker);
    if (path == NULL)
        return false;
    path += strlen(marker);
    struct sr_slice module = {path, strcspn(path, "\"")};
    const char *place = strstr(path + module.length, ", at ");
    rewriter->in_handler |= strstr(line, " at _Py_DumpStack") != NULL;
    begin_frame(rewriter);
    if (rewriter->in_handler && memmem(path, module.length, "libc.", strlen("libc.")) != NULL) {
        sr_text_printf(&rewriter->line, "<signal handler called>");
        rewriter->in_handler = false;
    } else {
        append_place(&rewriter->line, module, place != NULL ? place + strlen(", at ") : "");
    }
    return true;
}

/* "/x.so(name+0x2f) [0x7f12]" */
static bool rewrite_glibc(struct sr_rewriter *rewriter, const char *line) {
    const char *open = strrchr(line, '('), *close = strrchr(line, ')');
    if (open == NULL || close == NULL || strchr(line, '#') != NULL ||
        strncmp(close + 1 + strspn(close + 1, " "), "[0x", 3) != 0)
        return false;
    const char *start = open;
    while (start > line && start[-1] != ' ')
        start--;
    begin_frame(rewriter);
    append_place(&rewriter->line, (struct sr_slice){start, (size_t)(open - start)}, open + 1);
    return true;
}

/* "segfault at 28 ip 7f1042 sp 7ffd error 4 in x.so[7f0000+2c000]". Later kernels put the file
 * offset and a comma before the mapping. */
static bool rewrite_kernel(struct sr_rewriter *rewriter, const char *line) {
    const char *ip = strstr(line, " ip ") != NULL ? strstr(line, " ip ") : strstr(line, " ip:");
    const char *name = ip != NULL && strstr(ip, " sp") != NULL ? strstr(ip, " in ") : NULL;
    const char *mapping = name != NULL ? strchr(name, '[') : NULL;
    if (mapping == NULL || rewriter->code_size != 0)
        return false;
    char *end;
    uint64_t address = strtoull(ip + strlen(" ip "), NULL, 16);
    uint64_t start = strtoull(mapping + 1, &end, 16);
    if (*end == ',')
        start = strtoull(end + 1, &end, 16);
    if (*end != '+')
        return false;
    rewriter->code_size = strtoull(end + 1, NULL, 16);
    name += strlen(" in ");
    sr_text_printf(&rewriter->line, "#0 0x%" PRIx64 " (%.*s+0x%" PRIx64 ")", address,
                   (int)(mapping - name), name, address - start);
    return true;
}

const char *sr_rewrite_line(struct sr_rewriter *rewriter, const char *line) {
    sr_text_clear(&rewriter->line);
    if (strcasestr(line, "stack backtrace:") != NULL || strstr(line, "C stack trace") != NULL) {
        rewriter->in_rust = strstr(line, "C stack trace") == NULL;
        rewriter->next = 0;
    }
    return rewrite_faulthandler(rewriter, line) || rewrite_kernel(rewriter, line) ||
                   rewrite_rust(rewriter, line) || rewrite_glibc(rewriter, line)
               ? rewriter->line.bytes
               : line;
}

/* The value of the first such key in `object`, without its quotes; or empty. */
static struct sr_slice find_value(struct sr_slice object, const char *quoted_key) {
    const char *end = object.bytes + object.length;
    const char *at = memmem(object.bytes, object.length, quoted_key, strlen(quoted_key));
    if (at == NULL)
        return sr_slice_of("");
    for (at += strlen(quoted_key); at < end && (*at == ':' || *at == ' ');)
        at++;
    struct sr_slice rest = {at, (size_t)(end - at)};
    if (at < end && *at == '"') {
        sr_slice_split(&rest, '"');
        return sr_slice_split(&rest, '"');
    }
    for (rest.length = 0; at + rest.length < end && isdigit((unsigned char)at[rest.length]);)
        rest.length++;
    return rest;
}

/* The first format had other keys, in a list of `names`. */
static struct sr_slice find_either(struct sr_slice object, const char *key, const char *old_key) {
    return find_value(object, find_value(object, key).length > 0 ? key : old_key);
}

static bool append_tracked_frame(struct sr_slice frame, unsigned number, struct sr_text *lines) {
    struct sr_slice ip = find_value(frame, "\"ip\""), path = find_value(frame, "\"path\"");
    struct sr_slice name = find_either(frame, "\"function\"", "\"name\"");
    struct sr_slice file = find_either(frame, "\"file\"", "\"filename\"");
    struct sr_slice line = find_either(frame, "\"line\"", "\"lineno\"");
    struct sr_slice offset = find_value(frame, "\"relative_address\"");
    if (ip.length == 0) /* a Python frame */
        return false;
    sr_text_printf(lines, "#%u %.*s ", number, SR_SLICE_ARGS(ip));
    if (name.length > 0)
        sr_text_printf(lines, "%.*s %.*s:%.*s\n", (int)name.length, name.bytes, (int)file.length,
                       file.bytes, SR_SLICE_ARGS(line));
    else if (path.length > 0 && offset.length > 0)
        sr_text_printf(lines, "(%.*s+%.*s)\n", (int)path.length, path.bytes, SR_SLICE_ARGS(offset));
    else
        sr_text_printf(lines, "??\n");
    return true;
}

/* Takes the objects of the array that starts here. Returns how many were native frames. */
static unsigned append_tracked_frames(const char **at, struct sr_text *lines) {
    const char *start = NULL;
    unsigned depth = 0, count = 0;
    for (bool quoted = false; **at != '\0'; ++*at) {
        quoted = **at != '\n' && quoted != (**at == '"');
        if (!quoted && **at == '{' && depth++ == 0)
            start = *at;
        if (!quoted && **at == '}' && depth > 0 && --depth == 0)
            count +=
                append_tracked_frame((struct sr_slice){start, (size_t)(*at - start)}, count, lines);
        /* A line's prefix may have a bracket too, but not straight after a frame. */
        if (!quoted && depth == 0 && **at == '}' && (*at)[1 + strspn(*at + 1, " \r\n")] != ',')
            break;
    }
    return count;
}

bool sr_rewrite_crashtracker(struct sr_slice log, struct sr_text *lines) {
    static const char *const keys[] = {"\"frames\"", "\"stacktrace\""};
    struct sr_text plain = {0}, frames = {0};
    unsigned count = 0;
    if (log.length == 0 || (memmem(log.bytes, log.length, "\"ip\"", 4) == NULL &&
                            memmem(log.bytes, log.length, "\"ip\\", 4) == NULL))
        return false;
    for (size_t i = 0; i < log.length; i++)
        if (log.bytes[i] == '\\' && i + 1 < log.length && log.bytes[i + 1] == 'n')
            i++;
        else if (log.bytes[i] != '\\' && log.bytes[i] != '\0')
            sr_text_append(&plain, &log.bytes[i], 1);
    for (size_t i = 0; i < SR_COUNT_OF(keys); i++)
        for (const char *at = sr_text_string(&plain);
             count == 0 && (at = strstr(at, keys[i])) != NULL;)
            count = append_tracked_frames(&at, &frames);
    struct sr_slice signal =
        find_either(sr_text_slice(&plain), "\"si_signo_human_readable\"", "\"signame\"");
    if (signal.length == 0)
        signal = find_value(sr_text_slice(&plain), "\"message\"");
    sr_text_printf(lines, "%.*s\n%s", (int)signal.length, signal.bytes, sr_text_string(&frames));
    sr_text_release(&plain);
    sr_text_release(&frames);
    return count > 0;
}
