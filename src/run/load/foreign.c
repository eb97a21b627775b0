#include "run/load/foreign.h"

#include <string.h>

#include "base/array.h"

#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1
#define UNPACK ": unpack it first"

const char *sr_foreign_format(struct sr_slice content) {
    static const struct {
        size_t offset;
        const char *magic;
        size_t length;
        const char *name;
    } formats[] = {
        {MAGIC(0, "\x1f\x8b\x08"), "a gzip file" UNPACK},
        {MAGIC(0, "PK\x03\x04"), "a zip archive" UNPACK},
        {MAGIC(0, "PK\x05\x06"), "an empty zip archive"},
        {MAGIC(0, "\x28\xb5\x2f\xfd"), "a zstd file" UNPACK},
        {MAGIC(0, "\xfd\x37zXZ"), "an xz file" UNPACK},
        {MAGIC(0, "BZh"), "a bzip2 file" UNPACK},
        {MAGIC(0, "\x04\x22\x4d\x18"), "an lz4 file" UNPACK},
        {MAGIC(0, "7z\xbc\xaf\x27\x1c"), "a 7z archive" UNPACK},
        {MAGIC(0, "Rar!\x1a\x07"), "a rar archive" UNPACK},
        {MAGIC(257, "ustar"), "a tar archive" UNPACK},
        {MAGIC(0, "!<arch>\n"), "an ar archive"},
        {MAGIC(0, "\177ELF"), "an ELF program or library, or a core that is not a regular file"},
        {MAGIC(0, "\x89PNG"), "a PNG image"},
        {MAGIC(0, "\xff\xd8\xff"), "a JPEG image"},
        {MAGIC(0, "GIF8"), "a GIF image"},
        {MAGIC(0, "%PDF-"), "a PDF document"},
        {MAGIC(0, "SQLite format 3"), "an SQLite database"},
        {MAGIC(0, "PERFILE2"), "a recording by perf"},
        {MAGIC(0, "MOJ"), "a profile by Austin"},
        {MAGIC(2, "\r\n\0\0\0\0"), "compiled Python"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(formats); i++) {
        if (content.length >= formats[i].offset + formats[i].length &&
            memcmp(content.bytes + formats[i].offset, formats[i].magic, formats[i].length) == 0)
            return formats[i].name;
    }
    return NULL;
}
