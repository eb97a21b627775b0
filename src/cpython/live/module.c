#include "cpython/live/module.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/uninstrumented.h"
#include "cpython/live/exports.h"

enum { PAGE = 4096 };

/* A file's first page holds its headers, and as a rule its build id. */
union first_page {
    Elf64_Ehdr header;
    char bytes[PAGE];
};

static bool read_segments(const union first_page *page, uint64_t start, struct sr_module *module) {
    const Elf64_Ehdr *header = &page->header;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phoff > PAGE || header->e_phnum * sizeof(Elf64_Phdr) > PAGE - header->e_phoff)
        return false;
    uint64_t lowest = UINT64_MAX, dynamic = 0;
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, page->bytes + header->e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_LOAD)
            lowest = SR_MIN(lowest, segment.p_vaddr);
        else if (segment.p_type == PT_DYNAMIC)
            dynamic = segment.p_vaddr;
    }
    module->bias = start - lowest / PAGE * PAGE;
    module->dynamic = dynamic == 0 ? 0 : module->bias + dynamic;
    return lowest != UINT64_MAX;
}

static Elf *open_if_same(const char *path, const union first_page *loaded) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    union first_page stored = {.bytes = {0}};
    Elf *elf = NULL;
    if (read(file, stored.bytes, PAGE) > 0 && memcmp(stored.bytes, loaded->bytes, PAGE) == 0) {
        elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
        elf_cntl(elf, ELF_C_FDREAD); /* libelf then needs the descriptor no more */
    }
    close(file);
    return elf;
}

static Elf *open_file(const struct sr_module *module, const struct sr_region *region,
                      const union first_page *loaded) {
    if (module->space.core != NULL) {
        const char *path = sr_core_file_locate(module->space.core, region->path);
        return path != NULL ? open_if_same(path, loaded) : NULL;
    }
    struct sr_text ways[4] = {0};
    /* In its container; the executable even if deleted; any file, for root; outside a chroot. */
    sr_text_printf(&ways[0], "/proc/%d/root%s", module->space.pid, module->path);
    sr_text_printf(&ways[1], "/proc/%d/exe", module->space.pid);
    sr_text_printf(&ways[2], "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, module->space.pid,
                   region->start, region->end);
    sr_text_printf(&ways[3], "%s", module->path);
    Elf *elf = NULL;
    for (size_t i = 0; i < SR_COUNT_OF(ways); i++) {
        if (elf == NULL)
            elf = open_if_same(ways[i].bytes, loaded);
        sr_text_release(&ways[i]);
    }
    return elf;
}

/* A loaded file has code before its first page comes again. One mapped as data has none. */
static bool starts_module(const struct sr_maps *maps, size_t index) {
    const struct sr_region *first = &maps->regions.items[index];
    if (first->offset != 0 || !first->readable || first->path.length == 0 ||
        first->path.bytes[0] != '/')
        return false;
    for (size_t i = index; i < maps->regions.count; i++) {
        const struct sr_region *region = &maps->regions.items[i];
        if (region->path.length == 0)
            continue;
        if (!sr_slice_equal(region->path, first->path) || (i > index && region->offset == 0))
            return false;
        if (region->executable)
            return true;
    }
    return false;
}

static void move_executable_first(struct sr_space space, struct sr_modules *modules) {
    char link[32], executable[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/%d/exe", space.pid);
    if (space.core != NULL)
        snprintf(executable, sizeof executable, "%s", space.core->executable);
    else if (readlink(link, executable, sizeof executable - 1) < 0)
        return;
    for (size_t i = 1; i < modules->list.count; i++) {
        struct sr_module module = modules->list.items[i];
        if (strcmp(module.path, executable) == 0) {
            memmove(modules->list.items + 1, modules->list.items, i * sizeof module);
            modules->list.items[0] = module;
        }
    }
}

void sr_modules_load(struct sr_space space, const struct sr_maps *maps,
                     struct sr_modules *modules) {
    *modules = (struct sr_modules){0};
    sr_uninstrumented_begin();
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < maps->regions.count; i++) {
        const struct sr_region *region = &maps->regions.items[i];
        struct sr_module module = {.space = space};
        union first_page page;
        if (!starts_module(maps, i) || !sr_space_read(space, region->start, &page, sizeof page) ||
            !read_segments(&page, region->start, &module))
            continue;
        module.path = sr_slice_copy(region->path);
        module.elf = open_file(&module, region, &page);
        *SR_PUSH(modules->list) = module;
    }
    sr_uninstrumented_end();
    move_executable_first(space, modules);
}

void sr_modules_release(struct sr_modules *modules) {
    for (size_t i = 0; i < modules->list.count; i++) {
        elf_end(modules->list.items[i].elf);
        free(modules->list.items[i].path);
    }
    SR_RELEASE(modules->list);
}

static const Elf64_Shdr *read_header(Elf_Scn *section) {
    const Elf64_Shdr *header = elf64_getshdr(section);
    sr_mark_initialized(header, header != NULL ? sizeof *header : 0);
    return header;
}

static bool is_named(Elf *elf, size_t strings, size_t offset, const char *name) {
    sr_uninstrumented_begin();
    const char *found = elf_strptr(elf, strings, offset);
    bool same = found != NULL && strcmp(found, name) == 0;
    sr_uninstrumented_end();
    return same;
}

static uint64_t search_table(const struct sr_module *module, Elf_Scn *section, const char *name) {
    const Elf64_Shdr *header = read_header(section);
    if (header == NULL || (header->sh_type != SHT_DYNSYM && header->sh_type != SHT_SYMTAB))
        return 0;
    const Elf_Data *data = elf_getdata(section, NULL);
    sr_mark_initialized(data, data != NULL ? sizeof *data : 0);
    if (data == NULL || data->d_buf == NULL)
        return 0;
    const Elf64_Sym *symbols = data->d_buf;
    for (size_t i = 0; i < data->d_size / sizeof *symbols; i++)
        if (symbols[i].st_shndx != SHN_UNDEF &&
            is_named(module->elf, header->sh_link, symbols[i].st_name, name))
            return module->bias + symbols[i].st_value;
    return 0;
}

uint64_t sr_module_symbol(const struct sr_module *module, const char *name) {
    Elf_Scn *section = elf_nextscn(module->elf, NULL);
    if (section == NULL)
        return sr_find_export(module->space, module->bias, module->dynamic, name);
    uint64_t address = 0;
    for (; address == 0 && section != NULL; section = elf_nextscn(module->elf, section))
        address = search_table(module, section, name);
    return address;
}

uint64_t sr_module_section(const struct sr_module *module, const char *name) {
    size_t names = 0;
    if (elf_getshdrstrndx(module->elf, &names) != 0)
        return 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section)) != NULL;) {
        const Elf64_Shdr *header = read_header(section);
        if (header != NULL && is_named(module->elf, names, header->sh_name, name))
            return module->bias + header->sh_addr;
    }
    return 0;
}

uint64_t sr_modules_symbol(const struct sr_modules *modules, const char *name) {
    uint64_t address = 0;
    for (size_t i = 0; address == 0 && i < modules->list.count; i++)
        address = sr_module_symbol(&modules->list.items[i], name);
    return address;
}
