#include "cpython/live/namespaces.h"

#include <string.h>

/* These are the same in every known series, and tests/live would show a change. The core needs
 * none of them, so they are not in layouts. */
enum {
    MOST_ENTRIES = 1 << 20,
    LONGEST_NAME = 31,
    /* After an object's header: */
    MODULE_DICT = 0,
    DICT_KEYS = 2 * SR_WORD,
    DICT_VALUES = 3 * SR_WORD,
    /* ht_cached_keys, after PyTypeObject: five tables of slots, and three names come first. */
    HEAP_TYPE_KEYS = (4 + 36 + 3 + 10 + 2 + 3) * SR_WORD,
    KEYS_GENERAL = 0, /* the kind of keys whose entries start with a hash */
};

/* PyDictKeysObject. Its indices follow, and then its entries. */
struct keys_header {
    int64_t refcount;
    uint8_t log2_size, log2_index_bytes, kind;
    uint32_t version;
    int64_t usable;
    uint64_t entries;
};

static uint64_t read_word(const struct sr_attached *process, uint64_t address) {
    return sr_space_word(process->space, address);
}

/* A member that lies `offset` bytes after the header. */
static uint64_t read_member(const struct sr_attached *process, uint64_t object, int offset) {
    return object == 0 ? 0
                       : read_word(process, object + process->layout.at[SR_OBJECT_SIZE] + offset);
}

static uint64_t read_type(const struct sr_attached *process, uint64_t object) {
    return read_word(process, object + process->layout.at[SR_OBJECT_TYPE]);
}

static bool is_name(const struct sr_attached *process, uint64_t string, const char *name) {
    const int32_t *at = process->layout.at;
    char text[LONGEST_NAME + 1];
    size_t length = strlen(name);
    return string != 0 && length <= LONGEST_NAME &&
           read_word(process, string + at[SR_STRING_LENGTH]) == length &&
           sr_space_read(process->space, string + at[SR_STRING_ASCII_DATA], text, length) &&
           memcmp(text, name, length) == 0;
}

/* With `values`, the keys are shared and their entries hold no value. */
static uint64_t search_keys(const struct sr_attached *process, uint64_t keys, uint64_t values,
                            const char *name) {
    struct keys_header header;
    if (!sr_space_read(process->space, keys, &header, sizeof header) ||
        header.entries > MOST_ENTRIES || header.log2_index_bytes >= 32)
        return 0;
    uint64_t hash_size = header.kind == KEYS_GENERAL ? SR_WORD : 0;
    uint64_t key = keys + sizeof header + (UINT64_C(1) << header.log2_index_bytes) + hash_size;
    uint64_t values_header =
        sr_layout_traits(&process->layout)->attributes == SR_ATTRIBUTES_INLINE ? SR_WORD : 0;
    for (uint64_t i = 0; i < header.entries; i++, key += hash_size + 2 * SR_WORD)
        if (is_name(process, read_word(process, key), name))
            return read_word(process,
                             values != 0 ? values + values_header + i * SR_WORD : key + SR_WORD);
    return 0;
}

static uint64_t search_dict(const struct sr_attached *process, uint64_t dict, const char *name) {
    return search_keys(process, read_member(process, dict, DICT_KEYS),
                       read_member(process, dict, DICT_VALUES), name);
}

/* The member that holds sys.modules moves between releases, and before 3.13 nothing says where it
 * is. So this tries each dictionary that the interpreter points to. */
uint64_t sr_find_module(const struct sr_attached *process, uint64_t interpreter, const char *name) {
    uint64_t dict_type = sr_modules_symbol(&process->modules, "PyDict_Type");
    size_t count = (size_t)process->layout.at[SR_INTERPRETER_SIZE] / SR_WORD;
    uint64_t *words = sr_alloc(count * SR_WORD), modules = 0;
    if (dict_type != 0 && sr_space_read(process->space, interpreter, words, count * SR_WORD))
        for (size_t i = 0; modules == 0 && i < count; i++)
            if (words[i] != 0 && read_type(process, words[i]) == dict_type &&
                search_dict(process, words[i], "sys") != 0 &&
                search_dict(process, words[i], "builtins") != 0)
                modules = words[i];
    free(words);
    return search_dict(process, modules, name);
}

uint64_t sr_find_global(const struct sr_attached *process, uint64_t module, const char *name) {
    return search_dict(process, read_member(process, module, MODULE_DICT), name);
}

/* An instance has only values, for its class's keys, until someone asks for its __dict__. */
uint64_t sr_find_attribute(const struct sr_attached *process, uint64_t object, const char *name) {
    const struct sr_layout *layout = &process->layout;
    if (object == 0)
        return 0;
    uint64_t dict = read_word(process, object - (layout->free_threaded ? 1 : 3) * SR_WORD);
    uint64_t values = object + layout->at[SR_OBJECT_SIZE];
    if (sr_layout_traits(layout)->attributes == SR_ATTRIBUTES_OWN_POINTER)
        values = read_word(process, object - 4 * SR_WORD);
    if (sr_layout_traits(layout)->attributes == SR_ATTRIBUTES_TAGGED_POINTER && dict % 2 == 1) {
        values = dict + 1;
        dict = 0;
    }
    if (dict != 0)
        return search_dict(process, dict, name);
    uint64_t keys = read_type(process, object) + layout->at[SR_TYPE_SIZE] + HEAP_TYPE_KEYS;
    return search_keys(process, read_word(process, keys), values, name);
}
