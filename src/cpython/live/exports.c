#include "cpython/live/exports.h"

#include <elf.h>
#include <string.h>

enum {
    MAX_ENTRIES = 1024, /* of a dynamic section or a hash chain; real ones have dozens */
    LONGEST_SYMBOL = 127,
};

struct tables {
    uint64_t symbols, strings, hash;
};

struct hash_header {
    uint32_t buckets, first_symbol, bloom_words, bloom_shift;
};

static struct tables find_tables(struct sr_space space, uint64_t bias, uint64_t dynamic) {
    struct tables tables = {0};
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_ENTRIES; i++) {
        if (!sr_space_read(space, dynamic + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL)
            break;
        /* glibc adds the bias in place, and musl does not. */
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < bias ? bias : 0);
        if (entry.d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            tables.strings = address;
        else if (entry.d_tag == DT_GNU_HASH)
            tables.hash = address;
    }
    return tables;
}

static uint32_t hash_name(const char *name) {
    uint32_t hash = 5381; /* Bernstein's, as DT_GNU_HASH prescribes */
    for (; *name != '\0'; name++)
        hash = hash * 33 + (uint8_t)*name;
    return hash;
}

static bool defines(struct sr_space space, const struct tables *tables, uint64_t index,
                    const char *name, Elf64_Sym *symbol) {
    char found[LONGEST_SYMBOL + 1];
    size_t size = strlen(name) + 1;
    return size <= sizeof found &&
           sr_space_read(space, tables->symbols + index * sizeof *symbol, symbol, sizeof *symbol) &&
           symbol->st_shndx != SHN_UNDEF &&
           sr_space_read(space, tables->strings + symbol->st_name, found, size) &&
           memcmp(found, name, size) == 0;
}

uint64_t sr_find_export(struct sr_space space, uint64_t bias, uint64_t dynamic, const char *name) {
    struct tables tables = find_tables(space, bias, dynamic);
    struct hash_header header;
    if (!sr_space_read(space, tables.hash, &header, sizeof header) || header.buckets == 0)
        return 0;
    uint64_t buckets = tables.hash + sizeof header + header.bloom_words * sizeof(uint64_t);
    uint64_t chains = buckets + header.buckets * sizeof(uint32_t);
    uint32_t first, link = 0;
    if (!sr_space_read(space, buckets + hash_name(name) % header.buckets * sizeof first, &first,
                       sizeof first) ||
        first < header.first_symbol)
        return 0;
    /* The low bit marks the last link of a chain. */
    for (uint64_t index = first; index - first < MAX_ENTRIES && (link & 1) == 0; index++) {
        Elf64_Sym symbol;
        if (defines(space, &tables, index, name, &symbol))
            return bias + symbol.st_value;
        if (!sr_space_read(space, chains + (index - header.first_symbol) * sizeof link, &link,
                           sizeof link))
            break;
    }
    return 0;
}
