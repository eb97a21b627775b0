#include "run/crash_log/frame_line.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

static const char hex_digits[] = "0123456789abcdefABCDEF";

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_name_byte(char byte) {
    return isalnum((unsigned char)byte) || (byte & 0x80) != 0 ||
           (byte != '\0' && strchr("_:~$", byte) != NULL);
}

static void append(struct sr_crash_frame *frame, const char *bytes, size_t length) {
    size_t used = strlen(frame->function);
    length = SR_MIN(length, sizeof frame->function - 1 - used);
    memcpy(frame->function + used, bytes, length);
    frame->function[used + length] = '\0';
}

/* Returns what follows the bracketed text that starts here. */
static const char *skip_brackets(const char *text) {
    size_t depth = 0;
    do {
        if (starts_with(text, "->"))
            text++;
        else if (strchr("(<[{", *text) != NULL)
            depth++;
        else if (strchr(")>]}", *text) != NULL)
            depth--;
        text++;
    } while (depth > 0 && *text != '\0');
    return text;
}

/* The length of "operator()", "operator new[]" and the like. 0 for any other name. */
static size_t measure_operator(const char *text) {
    static const char *const spelt_out[] = {"()", "[]", " new[]", " new", " delete[]", " delete"};
    const size_t keyword = strlen("operator");
    if (!starts_with(text, "operator"))
        return 0;
    for (size_t i = 0; i < SR_COUNT_OF(spelt_out); i++)
        if (starts_with(text + keyword, spelt_out[i]))
            return keyword + strlen(spelt_out[i]);
    size_t symbols = strspn(text + keyword, "<>=!+-*/%&|^~");
    return symbols == 0 ? 0 : keyword + symbols;
}

/* Handles the nested names of the Itanium ABI, which is all that a signature needs. */
static const char *read_mangled_name(const char *text, struct sr_crash_frame *frame) {
    const char *at = text + strlen("_Z");
    bool nested = *at == 'N';
    at += strspn(at, "NKL");
    while (isdigit((unsigned char)*at) && (nested || frame->function[0] == '\0')) {
        char *name;
        size_t length = strtoul(at, &name, 10);
        length = strnlen(name, SR_MIN(length, sizeof frame->function));
        if (frame->function[0] != '\0')
            append(frame, "::", 2);
        append(frame, name, length);
        at = name + length;
    }
    if (frame->function[0] == '\0')
        append(frame, text, strcspn(text, " "));
    return at + strcspn(at, " ");
}

/* Whether the word after a space is the name proper, so that what came before was its type. */
static bool follows_return_type(const char *word) {
    return is_name_byte(*word) && !starts_with(word, "at ") && !starts_with(word, "from ") &&
           strchr("(<", word[strcspn(word, "(<. /")]) != NULL &&
           word[strcspn(word, "(<. /")] != '\0';
}

/* Copies the name without anything in brackets, and returns what follows it. */
static const char *read_name(const char *at, struct sr_crash_frame *frame) {
    bool past_parameters = false;
    while (*at != '\0') {
        size_t length = strlen(frame->function);
        bool at_scope = length == 0 || frame->function[length - 1] == ':';
        size_t operator_length = at_scope ? measure_operator(at) : 0;
        if (operator_length > 0) {
            append(frame, at, operator_length);
            at += operator_length;
        } else if (at_scope && starts_with(at, "::")) { /* the scope before it was in brackets */
            at += 2;
        } else if (is_name_byte(*at)) {
            size_t part = starts_with(at, "::") ? 2 : 1;
            append(frame, at, part);
            at += part;
        } else if (strchr("(<[{", *at) != NULL) {
            past_parameters |= *at == '(' && !at_scope;
            at = skip_brackets(at);
        } else if (starts_with(at, " const") && past_parameters) {
            at += strlen(" const");
        } else if (*at == '*' || *at == '&') {
            at++;
        } else if (*at == ' ' && !past_parameters && follows_return_type(at + 1)) {
            frame->function[0] = '\0';
            at++;
        } else {
            break;
        }
    }
    return at;
}

/* Copies the type of "<a::T as b::Trait>::f", or the trait if the type is a built-in one. Returns
 * what follows the brackets. */
static const char *read_rust_owner(const char *text, struct sr_crash_frame *frame) {
    const char *end = skip_brackets(text), *owner = text + 1 + strspn(text + 1, "&*");
    const char *trait = strstr(text, " as ");
    size_t length = strcspn(owner, "<> ");
    if (memchr(owner, ':', length) == NULL && trait != NULL && trait < end)
        length = strcspn(owner = trait + strlen(" as "), "<> ");
    append(frame, owner, length);
    return end;
}

/* Rust ends a symbol with "::h" and a hash that changes with each build. It spells a
 * bracket, as in {{closure}}, with dollar signs. */
static void drop_suffixes(char *name) {
    enum { HASH_DIGITS = 16 };
    char *bracket = strstr(name, "::_$");
    if (bracket != NULL)
        *bracket = '\0';
    char *colon = strrchr(name, ':');
    if (colon != NULL && colon[1] == 'h' && strspn(colon + 2, hex_digits) == HASH_DIGITS)
        *colon = '\0';
    for (size_t length = strlen(name); length > 0 && name[length - 1] == ':'; length--)
        name[length - 1] = '\0';
}

static const char *find_base_name(const char *text, const char *end) {
    while (end > text && strchr("/\\ (", end[-1]) == NULL)
        end--;
    return end;
}

/* An absolute path may hold spaces. */
static void read_folder(const char *text, const char *name, struct sr_crash_frame *frame) {
    const char *start = strncmp(text, "(/", 2) == 0 ? text : strstr(text, " /");
    if (start != NULL && start < name)
        start++;
    else
        for (start = name; start > text && strchr(" (", start[-1]) == NULL;)
            start--;
    size_t length = (size_t)(name - start) < sizeof frame->folder ? (size_t)(name - start) : 0;
    (void)snprintf(frame->folder, sizeof frame->folder, "%.*s", (int)length, start);
}

void sr_frame_line_locate(const char *text, struct sr_crash_frame *frame) {
    for (const char *dot = strchr(text, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        const char *colon = dot + 1;
        while (isalpha((unsigned char)*colon))
            colon++;
        if (colon == dot + 1 || *colon != ':' || !isdigit((unsigned char)colon[1]))
            continue;
        const char *name = find_base_name(text, dot);
        (void)snprintf(frame->file, sizeof frame->file, "%.*s", (int)(colon - name), name);
        read_folder(text, name, frame);
        frame->line = (unsigned)strtoul(colon + 1, NULL, 10);
    }
}

static bool read_module(const char *text, struct sr_crash_frame *frame) {
    const char *offset = strstr(text, "+0x");
    if (offset == NULL)
        return false;
    const char *name = find_base_name(text, offset);
    read_folder(text, name, frame);
    append(frame, name, (size_t)(offset - name) + 3 + strspn(offset + 3, hex_digits));
    return true;
}

static const char *skip_address(const char *text) {
    text += strspn(text, " ");
    if (starts_with(text, "0x"))
        text += 2 + strspn(text + 2, hex_digits);
    text += strspn(text, " ");
    if (starts_with(text, "in "))
        text += strlen("in ");
    size_t module = strcspn(text, "` "); /* lldb writes module`function */
    return text[module] == '`' ? text + module + 1 : text;
}

bool sr_frame_line_parse(const char *text, struct sr_crash_frame *frame) {
    static const char signal_frame[] = "<signal handler called>";
    *frame = (struct sr_crash_frame){0};
    text += strspn(text, " ");
    frame->address = starts_with(text, "0x") ? strtoull(text, NULL, 0) : 0;
    text = skip_address(text);
    if (starts_with(text, signal_frame)) {
        append(frame, signal_frame, strlen(signal_frame));
        return true;
    }
    bool anonymous = starts_with(text, "(anonymous namespace)");
    if (starts_with(text, "??") || starts_with(text, "<null>") || starts_with(text, "<unknown>") ||
        *text == '/' || (*text == '\0' && frame->address != 0) || (*text == '(' && !anonymous)) {
        if (!read_module(text, frame))
            append(frame, "??", 2);
        return true;
    }
    if (isdigit((unsigned char)*text))
        return false;
    if (*text == '<')
        text = read_rust_owner(text, frame);
    text = starts_with(text, "_Z") ? read_mangled_name(text, frame) : read_name(text, frame);
    drop_suffixes(frame->function);
    sr_frame_line_locate(text, frame);
    return frame->function[0] != '\0';
}
