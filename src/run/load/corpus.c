#include "run/load/corpus.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>

#include "base/file.h"
#include "base/format_line.h"
#include "engine/case/text.h"

bool sr_is_case_name(const char *name) {
    return fnmatch("*.case", name, FNM_CASEFOLD) == 0;
}

bool sr_is_corpus_entry_name(const char *path) {
    enum { SHA1_DIGITS = 40 };
    const char *slash = strrchr(path, '/');
    const char *name = slash == NULL ? path : slash + 1;
    return strspn(name, "0123456789abcdef") == SHA1_DIGITS && name[SHA1_DIGITS] == '\0';
}

/* Trackers take a case as an attachment only under such a name. */
static bool is_case_as_text_file(const FTSENT *entry) {
    struct sr_text text = {0};
    struct sr_error ignored;
    bool is_case = fnmatch("*.txt", entry->fts_name, FNM_CASEFOLD) == 0 &&
                   sr_file_read_text(entry->fts_path, SR_CASE_FILE_LIMIT, &text, &ignored) &&
                   sr_format_line_names(sr_text_slice(&text), "case");
    sr_text_release(&text);
    return is_case;
}

static bool may_be_a_case(const FTSENT *entry) {
    const char *name = entry->fts_name;
    static const char *const others[] = {
        "*.md",  "*.txt", "*.json", "*.xml", "*.html", "*.layout", "*.dict",  "*.options",
        "*.log", "*.py",  "*.sh",   "*~",    "*.orig", "*.rej",    "README*", "LICENSE*",
    };
    for (size_t i = 0; i < SR_COUNT_OF(others); i++)
        if (fnmatch(others[i], name, FNM_CASEFOLD) == 0)
            return sr_is_case_name(name) || is_case_as_text_file(entry);
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_file(struct sr_corpus *corpus, const FTSENT *entry) {
    char *path = sr_strdup(entry->fts_path);
    const char *name = path + strlen(path);
    for (int slashes = 0; name > path; name--)
        if (name[-1] == '/' && ++slashes >= entry->fts_level)
            break;
    *SR_PUSH(corpus->files) = (struct sr_corpus_file){path, name};
}

static bool visit(struct sr_corpus *corpus, FTS *tree, FTSENT *entry, struct sr_error *error) {
    bool named = entry->fts_level == FTS_ROOTLEVEL;
    if (!named && entry->fts_name[0] == '.')
        fts_set(tree, entry, FTS_SKIP);
    else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return sr_fail(error, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
    else if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE) &&
             (named || may_be_a_case(entry)))
        add_file(corpus, entry);
    return corpus->files.count <= SR_CORPUS_FILE_LIMIT ||
           sr_fail(error, "%s: past the limit of %d files", entry->fts_path, SR_CORPUS_FILE_LIMIT);
}

bool sr_corpus_list(struct sr_corpus *corpus, const char *path, struct sr_error *error) {
    char *roots[] = {(char *)path, NULL};
    FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (tree == NULL)
        return sr_fail(error, "%s: %s", path, strerror(errno));
    bool listed = true;
    for (FTSENT *entry; listed && (entry = fts_read(tree)) != NULL;)
        listed = visit(corpus, tree, entry, error);
    fts_close(tree);
    return listed;
}

size_t sr_corpus_drop_entries(struct sr_corpus *corpus) {
    size_t before = corpus->files.count;
    corpus->files.count = 0;
    for (size_t i = 0; i < before; i++) {
        if (sr_is_corpus_entry_name(corpus->files.items[i].path))
            free(corpus->files.items[i].path);
        else
            corpus->files.items[corpus->files.count++] = corpus->files.items[i];
    }
    return before - corpus->files.count;
}

void sr_corpus_release(struct sr_corpus *corpus) {
    for (size_t i = 0; i < corpus->files.count; i++)
        free(corpus->files.items[i].path);
    SR_RELEASE(corpus->files);
}
