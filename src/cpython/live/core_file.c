#include "cpython/live/core_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/uninstrumented.h"

enum { CORE_PAGE = 4096, MOST_MAPPINGS = 1 << 18 };

struct core_mapping {
    struct sr_region region;
    struct sr_core_part part;
    bool has_segment; /* and so its rights are known */
};

struct core_reader {
    struct sr_core_file *core;
    const char *path;
    SR_ARRAY(struct core_mapping) mappings;
    struct sr_slice file_note;
    uint64_t entry; /* of the executable */
    struct sr_error *error;
};

/* Its length is 0 unless it is a regular file that can be read. */
static struct sr_slice map_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct sr_slice){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return bytes == MAP_FAILED ? (struct sr_slice){0}
                               : (struct sr_slice){bytes, (size_t)status.st_size};
}

static void unmap_file(struct sr_slice *content) {
    if (content->length > 0)
        munmap((void *)content->bytes, content->length);
    *content = (struct sr_slice){0};
}

/* Null unless it is an ELF file for this machine. */
static const Elf64_Ehdr *header_of(struct sr_slice content) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)content.bytes;
    return content.length >= sizeof *header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                   header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64
               ? header
               : NULL;
}

bool sr_is_core_file(const char *path) {
    struct sr_slice content = map_file(path);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)content.bytes;
    bool is_core = content.length >= offsetof(Elf64_Ehdr, e_machine) &&
                   memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_type == ET_CORE;
    unmap_file(&content);
    return is_core;
}

static bool refuse_truncated(const struct core_reader *reader) {
    return sr_fail(reader->error,
                   "%s: the core is truncated at %zu bytes: copy it again, or raise `ulimit -c`",
                   reader->path, reader->core->content.length);
}

static void take_note(struct core_reader *reader, unsigned type, struct sr_slice note) {
    struct sr_core_file *core = reader->core;
    struct elf_prstatus status;
    struct elf_prpsinfo process;
    Elf64_auxv_t pair;
    if (type == NT_PRSTATUS && note.length >= sizeof status) {
        memcpy(&status, note.bytes, sizeof status);
        core->signal = core->tids.count == 0 ? status.pr_cursig : core->signal;
        *SR_PUSH(core->tids) = (uint32_t)status.pr_pid;
    } else if (type == NT_PRPSINFO && note.length >= sizeof process) {
        memcpy(&process, note.bytes, sizeof process);
        core->pid = process.pr_pid;
    } else if (type == NT_FILE) {
        reader->file_note = note;
    }
    for (size_t at = 0; type == NT_AUXV && at + sizeof pair <= note.length; at += sizeof pair) {
        memcpy(&pair, note.bytes + at, sizeof pair);
        reader->entry = pair.a_type == AT_ENTRY ? pair.a_un.a_val : reader->entry;
    }
}

static void take_notes(struct core_reader *reader, const GElf_Phdr *segment) {
    Elf_Data *data = elf_getdata_rawchunk(reader->core->elf, (int64_t)segment->p_offset,
                                          segment->p_filesz, ELF_T_NHDR);
    const char *bytes = reader->core->content.bytes + segment->p_offset;
    GElf_Nhdr note = {0};
    for (size_t at = 0, name = 0, body = 0;
         data != NULL && (at = gelf_getnote(data, at, &note, &name, &body)) != 0;)
        if (note.n_namesz == sizeof "CORE" && memcmp(bytes + name, "CORE", sizeof "CORE") == 0)
            take_note(reader, note.n_type, (struct sr_slice){bytes + body, note.n_descsz});
}

static bool take_segments(struct core_reader *reader) {
    struct sr_slice content = reader->core->content;
    size_t count = 0;
    if (elf_getphdrnum(reader->core->elf, &count) != 0 || count == 0)
        return refuse_truncated(reader);
    for (size_t i = 0; i < SR_MIN(count, MOST_MAPPINGS); i++) {
        GElf_Phdr segment = {0};
        if (gelf_getphdr(reader->core->elf, (int)i, &segment) == NULL ||
            segment.p_filesz > content.length - SR_MIN(segment.p_offset, content.length))
            return refuse_truncated(reader);
        if (segment.p_type == PT_NOTE)
            take_notes(reader, &segment);
        if (segment.p_type != PT_LOAD || segment.p_vaddr + segment.p_memsz <= segment.p_vaddr ||
            (segment.p_vaddr | segment.p_memsz) % CORE_PAGE != 0)
            continue;
        *SR_PUSH(reader->mappings) = (struct core_mapping){
            {segment.p_vaddr, segment.p_vaddr + segment.p_memsz, 0, segment.p_flags & PF_R,
             segment.p_flags & PF_W, segment.p_flags & PF_X, .path = sr_slice_of("")},
            {{content.bytes + SR_MIN(segment.p_offset, content.length),
              SR_MIN(segment.p_filesz, segment.p_memsz)},
             SIZE_MAX},
            true};
    }
    return true;
}

static size_t add_file(struct sr_core_file *core, struct sr_slice path) {
    static const char deleted[] = " (deleted)";
    const size_t mark = strlen(deleted);
    if (path.length > mark && memcmp(path.bytes + path.length - mark, deleted, mark) == 0)
        path.length -= mark;
    /* A file's mappings follow one another. */
    if (core->files.count == 0 || !sr_slice_equal(sr_slice_of(SR_LAST(core->files).path), path))
        *SR_PUSH(core->files) = (struct sr_mapped_file){.path = sr_slice_copy(path)};
    return core->files.count - 1;
}

/* NT_FILE: a count, a page size, a row for each mapping, and then their paths. */
static void take_file_mappings(struct core_reader *reader) {
    struct {
        uint64_t count, page;
    } head = {0};
    struct {
        uint64_t start, end, pages;
    } row;
    struct sr_slice note = reader->file_note;
    if (note.length >= sizeof head)
        memcpy(&head, note.bytes, sizeof head);
    if (head.count == 0 ||
        head.count > SR_MIN((note.length - sizeof head) / sizeof row, MOST_MAPPINGS))
        return;
    size_t rows_end = sizeof head + head.count * sizeof row;
    struct sr_slice paths = {note.bytes + rows_end, note.length - rows_end};
    for (size_t at = sizeof head; at < rows_end; at += sizeof row) {
        memcpy(&row, note.bytes + at, sizeof row);
        size_t file = add_file(reader->core, sr_slice_split(&paths, '\0'));
        if (row.start < row.end && (row.start | row.end) % CORE_PAGE == 0)
            *SR_PUSH(reader->mappings) =
                (struct core_mapping){{row.start, row.end, row.pages * head.page, .readable = true,
                                       .path = sr_slice_of(reader->core->files.items[file].path)},
                                      .part.file = file};
    }
}

static int compare_mappings(const void *left, const void *right) {
    const struct core_mapping *a = left, *b = right;
    return a->region.start != b->region.start ? (a->region.start > b->region.start ? 1 : -1)
                                              : b->has_segment - a->has_segment;
}

/* A mapping may have a segment, a row, or both. */
static void merge_mappings(struct core_reader *reader) {
    struct core_mapping *all = reader->mappings.items;
    size_t kept = 0;
    if (reader->mappings.count > 0)
        qsort(all, reader->mappings.count, sizeof *all, compare_mappings);
    for (size_t i = 0; i < reader->mappings.count; i++) {
        if (kept == 0 || all[i].region.start >= all[kept - 1].region.end) {
            all[kept++] = all[i];
        } else if (all[i].region.start == all[kept - 1].region.start && !all[i].has_segment) {
            all[kept - 1].region.path = all[i].region.path;
            all[kept - 1].region.offset = all[i].region.offset;
            all[kept - 1].part.file = all[i].part.file;
        }
    }
    reader->mappings.count = kept;
}

/* A core keeps the first page of each program and library, which has its build id. */
static void find_file(struct sr_mapped_file *file, struct sr_slice first_bytes,
                      const char *sysroot) {
    struct sr_words places = {0};
    sr_path_list_places(file->path, sysroot, &places);
    for (size_t i = 0; i < places.count && file->found == NULL; i++) {
        file->content = map_file(places.items[i]);
        size_t compared = SR_MIN(SR_MIN(first_bytes.length, file->content.length), CORE_PAGE);
        if (file->content.length > 0 &&
            (compared == 0 || memcmp(first_bytes.bytes, file->content.bytes, compared) == 0)) {
            file->found = realpath(places.items[i], NULL);
        } else {
            file->differs |= file->content.length > 0;
            unmap_file(&file->content);
        }
    }
    sr_words_release(&places);
}

/* gcore has no segment for code, and so only the file says which mappings hold it. */
static bool holds_code(struct sr_slice content, const struct sr_region *region) {
    const Elf64_Ehdr *header = header_of(content);
    Elf64_Phdr segment;
    for (size_t i = 0; header != NULL && header->e_phoff < content.length && i < header->e_phnum &&
                       (i + 1) * sizeof segment <= content.length - header->e_phoff;
         i++) {
        memcpy(&segment, content.bytes + header->e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            segment.p_offset / CORE_PAGE == region->offset / CORE_PAGE)
            return true;
    }
    return false;
}

static void adopt_mappings(struct core_reader *reader, const char *sysroot) {
    struct sr_core_file *core = reader->core;
    size_t searched = SIZE_MAX;
    for (size_t i = 0; i < reader->mappings.count; i++) {
        struct core_mapping *mapping = &reader->mappings.items[i];
        struct sr_region *region = &mapping->region;
        if (mapping->part.file != SIZE_MAX) {
            struct sr_mapped_file *file = &core->files.items[mapping->part.file];
            bool is_constant = region->offset == 0 && !region->writable;
            if (searched != mapping->part.file)
                find_file(file, is_constant ? mapping->part.dumped : (struct sr_slice){0}, sysroot);
            searched = mapping->part.file;
            region->executable |= !mapping->has_segment && holds_code(file->content, region);
            if (region->start <= reader->entry && reader->entry < region->end)
                core->executable = file->path;
        }
        *SR_PUSH(core->maps.regions) = *region;
        *SR_PUSH(core->parts) = mapping->part;
    }
}

static bool check_file(const struct sr_mapped_file *file, struct sr_error *error) {
    return file->found != NULL ||
           sr_fail(error, "%s %s: give --sysroot DIR, where DIR has the file that the process ran",
                   file->path, file->differs ? "is another build than the core's" : "is missing");
}

bool sr_core_file_need(const struct sr_core_file *core, const char *word, struct sr_error *error) {
    for (size_t i = 0; i < core->files.count; i++)
        if (strstr(sr_path_name(core->files.items[i].path), word) != NULL &&
            !check_file(&core->files.items[i], error))
            return false;
    return true;
}

static bool read_core(struct core_reader *reader, const char *sysroot) {
    struct sr_core_file *core = reader->core;
    struct sr_error cause;
    if (core->content.length < sizeof(Elf64_Ehdr))
        return refuse_truncated(reader);
    if (header_of(core->content) == NULL)
        return sr_fail(reader->error, "%s: the core is not of an x86-64 process", reader->path);
    elf_version(EV_CURRENT);
    core->elf = elf_memory((char *)core->content.bytes, core->content.length);
    if (!take_segments(reader))
        return false;
    take_file_mappings(reader);
    merge_mappings(reader);
    adopt_mappings(reader, sysroot);
    if (core->executable == NULL || core->tids.count == 0)
        return sr_fail(reader->error, "%s: the core does not name its threads and its executable",
                       reader->path);
    for (size_t i = 0; i < core->files.count; i++)
        if (core->files.items[i].path == core->executable &&
            !check_file(&core->files.items[i], &cause))
            return sr_fail(reader->error, "%s: %s", reader->path, cause.text);
    return true;
}

bool sr_core_file_open(struct sr_core_file *core, const char *path, const char *sysroot,
                       struct sr_error *error) {
    struct core_reader reader = {core, path, .error = error};
    *core = (struct sr_core_file){.content = map_file(path)};
    sr_uninstrumented_begin();
    bool read = read_core(&reader, sysroot);
    sr_uninstrumented_end();
    SR_RELEASE(reader.mappings);
    return read;
}

void sr_core_file_release(struct sr_core_file *core) {
    elf_end(core->elf);
    unmap_file(&core->content);
    for (size_t i = 0; i < core->files.count; i++) {
        free(core->files.items[i].path);
        free(core->files.items[i].found);
        unmap_file(&core->files.items[i].content);
    }
    SR_RELEASE(core->files);
    SR_RELEASE(core->parts);
    SR_RELEASE(core->tids);
    sr_maps_release(&core->maps);
    *core = (struct sr_core_file){0};
}

const char *sr_core_file_locate(const struct sr_core_file *core, struct sr_slice path) {
    for (size_t i = 0; i < core->files.count; i++)
        if (sr_slice_equal(sr_slice_of(core->files.items[i].path), path))
            return core->files.items[i].found;
    return NULL;
}

/* Up to the end of a page. Anonymous memory that was never touched is not dumped. */
static bool read_in_page(const struct sr_core_file *core, uint64_t address, char *buffer,
                         size_t length) {
    const struct sr_region *region = sr_maps_find(&core->maps, address);
    if (region == NULL || !region->readable)
        return false;
    const struct sr_core_part *part = &core->parts.items[region - core->maps.regions.items];
    struct sr_slice source = part->dumped;
    uint64_t offset = address - region->start;
    if (offset >= source.length && part->file != SIZE_MAX) {
        source = core->files.items[part->file].content;
        offset += region->offset;
        if (offset - offset % CORE_PAGE >= source.length)
            return false;
    }
    size_t held = offset < source.length ? SR_MIN(length, source.length - offset) : 0;
    if (held > 0)
        memcpy(buffer, source.bytes + offset, held);
    memset(buffer + held, 0, length - held);
    return true;
}

size_t sr_core_file_read(const struct sr_core_file *core, uint64_t address, void *buffer,
                         size_t length) {
    size_t done = 0;
    for (size_t part; done < length; done += part) {
        part = SR_MIN(length - done, CORE_PAGE - (address + done) % CORE_PAGE);
        if (!read_in_page(core, address + done, (char *)buffer + done, part))
            break;
    }
    return done;
}
