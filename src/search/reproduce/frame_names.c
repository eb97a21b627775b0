#include "search/reproduce/frame_names.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/uninstrumented.h"
#include "run/crash_log/frame_line.h"
#include "run/isolate/symbolize.h"

enum { CODE_PAGE = 4096, TOP_FRAMES = 3 };

/* Null unless it is an ELF file. Release it with elf_end. */
static Elf *open_elf(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDREAD);
    close(file);
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

/* The pages of its machine code. False if it is no program or library. */
static bool find_code(const char *path, uint64_t *start, uint64_t *end) {
    Elf *elf = open_elf(path);
    GElf_Phdr segment = {0};
    bool found = false;
    for (int i = 0; !found && gelf_getphdr(elf, i, &segment) != NULL; i++)
        found = segment.p_type == PT_LOAD && (segment.p_flags & PF_X);
    *start = segment.p_vaddr / CODE_PAGE * CODE_PAGE;
    *end = (segment.p_vaddr + segment.p_memsz + CODE_PAGE - 1) / CODE_PAGE * CODE_PAGE;
    elf_end(elf);
    return found;
}

/* Lists the files that the frame may be in, and returns its address there. */
static uint64_t list_candidates(const struct sr_modules_at_hand *modules,
                                const struct sr_crash_frame *frame, bool is_top_module,
                                struct sr_words *files) {
    const char *plus = strstr(frame->function, "+0x");
    const char *given = modules->module != NULL ? modules->module : "";
    const char *base = strstr(given, "@0x");
    char *file = sr_slice_copy(
        (struct sr_slice){given, base != NULL ? (size_t)(base - given) : strlen(given)});
    struct sr_text path = {0};
    if (plus != NULL)
        sr_text_printf(&path, "%s%.*s", frame->folder, (int)(plus - frame->function),
                       frame->function);
    /* A file with symbols is often a copy under another name. */
    if (file[0] != '\0' && (plus == NULL || is_top_module ||
                            strcmp(sr_path_name(file), sr_path_name(path.bytes)) == 0))
        sr_words_add(files, file);
    if (plus != NULL) {
        sr_path_list_places(path.bytes, modules->sysroot, files);
        sr_words_add(files, sr_path_name(path.bytes));
    }
    free(file);
    sr_text_release(&path);
    return plus != NULL ? strtoull(plus + 1, NULL, 0)
                        : frame->address - (base != NULL ? strtoull(base + 1, NULL, 0) : 0);
}

static void note_used(struct sr_modules_at_hand *modules, const char *file) {
    for (size_t i = 0; i < modules->used.count; i++)
        if (strcmp(modules->used.items[i], file) == 0)
            return;
    sr_words_add(&modules->used, file);
}

/* Appends the frame's functions, innermost first, or else the frame as it is. */
static void name_frame(struct sr_modules_at_hand *modules, const struct sr_crash_frame *frame,
                       uint64_t address, const struct sr_words *files, struct sr_log_stack *named) {
    struct sr_text functions = {0};
    size_t depth = named->depth;
    for (size_t i = 0; i < files->count && named->depth == depth; i++) {
        uint64_t start, end;
        if (!find_code(files->items[i], &start, &end))
            continue;
        uint64_t in_file = address + (named->code_size != 0 ? start : 0);
        bool fits = (named->code_size == 0 || named->code_size == end - start) &&
                    in_file - start < end - start;
        sr_text_clear(&functions);
        if (fits)
            sr_symbolize_file(files->items[i], in_file, &functions);
        struct sr_lines lines = sr_lines_of(sr_text_slice(&functions));
        for (struct sr_slice line; named->depth < SR_LOG_DEPTH && sr_lines_next(&lines, &line);) {
            char *text = sr_slice_copy(line);
            named->depth += sr_frame_line_parse(text, &named->frames[named->depth]);
            free(text);
        }
        if (named->depth > depth)
            note_used(modules, files->items[i]);
        else if (modules->trouble.length == 0)
            sr_text_printf(
                &modules->trouble,
                "%s %s: give the one that crashed, with its symbols, as --module FILE[@ADDRESS]",
                files->items[i],
                fits ? "has no name for that address" : "has no such code, so it is another build");
    }
    if (named->depth == depth && depth < SR_LOG_DEPTH)
        named->frames[named->depth++] = *frame;
    sr_text_release(&functions);
}

static bool is_in_same_module(const struct sr_crash_frame *a, const struct sr_crash_frame *b) {
    return strncmp(a->function, b->function, strcspn(a->function, "+") + 1) == 0;
}

void sr_name_frames(void *modules, struct sr_log_stack *stack) {
    struct sr_log_stack *named = sr_alloc(sizeof *named);
    const struct sr_crash_frame *top = NULL;
    named->code_size = stack->code_size;
    sr_uninstrumented_begin();
    for (size_t i = 0; i < stack->depth; i++) {
        const struct sr_crash_frame *frame = &stack->frames[i];
        struct sr_words files = {0};
        uint64_t address = 0;
        /* This machine's libc is seldom the log's, and its frames are dropped anyway. */
        if (!sr_crash_frame_has_symbol(frame) && fnmatch("libc[.-]*", frame->function, 0) != 0) {
            top = top != NULL ? top : frame;
            address = list_candidates(modules, frame, is_in_same_module(top, frame), &files);
        }
        /* A caller's address may be that of the line after the call. */
        name_frame(modules, frame, address - (i > 0 && stack->has_return_addresses), &files, named);
        sr_words_release(&files);
    }
    sr_uninstrumented_end();
    *stack = *named;
    free(named);
}

struct name_search {
    const char *word; /* a part of a name, between "::" */
    bool found, has_symbols;
};

/* As a whole string, as a file's name, or with its length before it as in a mangled name. */
static bool has_word(const Elf_Data *strings, const char *word) {
    size_t length = strlen(word);
    const char *start = strings->d_buf, *end = start + strings->d_size;
    for (const char *at = start; (at = memmem(at, (size_t)(end - at), word, length)) != NULL;
         at++) {
        char before = at > start ? at[-1] : '\0', after = at + length < end ? at[length] : '\0';
        if (before == (char)('0' + length % 10) ||
            (strchr(".<", after) != NULL && strchr("/", before) != NULL))
            return true;
    }
    return false;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *context) {
    struct name_search *search = context;
    bool is_program = module->dlpi_name[0] == '\0';
    Elf *elf = open_elf(is_program ? "/proc/self/exe" : module->dlpi_name);
    size_t names = 0;
    (void)size;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL;
         !search->found && (section = elf_nextscn(elf, section)) != NULL;) {
        GElf_Shdr header = {0};
        const char *name =
            gelf_getshdr(section, &header) != NULL ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name == NULL ||
            (header.sh_type != SHT_STRTAB && fnmatch(".debug_[sl][ti][rn]*", name, 0) != 0))
            continue;
        if (header.sh_flags & SHF_COMPRESSED)
            elf_compress(section, 0, 0);
        const Elf_Data *data = elf_getdata(section, NULL);
        sr_mark_initialized(data, data != NULL ? sizeof *data : 0);
        search->found = data != NULL && data->d_buf != NULL && has_word(data, search->word);
        search->has_symbols |= is_program && strcmp(name, ".debug_str") == 0;
    }
    elf_end(elf);
    return search->found;
}

static bool lacks_word(const char *word) {
    struct name_search search = {.word = word};
    sr_uninstrumented_begin();
    dl_iterate_phdr(search_module, &search);
    sr_uninstrumented_end();
    return !search.found && search.has_symbols;
}

static bool lacks_function(const char *function) {
    bool lacking = false;
    for (struct sr_slice rest = sr_slice_of(function); rest.length > 0 && !lacking;) {
        char *word = sr_slice_copy(sr_slice_split(&rest, ':'));
        lacking = word[0] != '\0' && strchr(word, '$') == NULL &&
                  strncmp(word, "operator", strlen("operator")) != 0 && lacks_word(word);
        free(word);
    }
    return lacking;
}

bool sr_program_lacks_frames(const struct sr_crash *crash) {
    bool lacking = crash->frame_count > 0 || lacks_word(crash->place.file);
    for (size_t i = 0; i < SR_MIN(crash->frame_count, TOP_FRAMES) && lacking; i++)
        lacking = !sr_crash_frame_has_symbol(&crash->frames[i]) ||
                  strcmp(crash->frames[i].function, "main") == 0 ||
                  lacks_function(crash->frames[i].function);
    return lacking;
}
