/* The case files under a directory. */
#ifndef SR_RUN_LOAD_CORPUS_H
#define SR_RUN_LOAD_CORPUS_H

#include "base/array.h"
#include "base/error.h"

enum { SR_CORPUS_FILE_LIMIT = 100000 };

struct sr_corpus_file {
    char *path;
    const char *name; /* the end of `path`, from below the directory */
};

/* All zeros is empty. */
struct sr_corpus {
    SR_ARRAY(struct sr_corpus_file) files;
};

/* Appends the files at any depth, in the order of their names' bytes. Hidden files, and those with
 * the suffix of another format such as ".md", are left out, but for a ".txt" that is a case. `path`
 * may also be one file. */
bool sr_corpus_list(struct sr_corpus *corpus, const char *path, struct sr_error *error);
/* Drops the files that are named as a fuzzer names its corpus entries, and returns how many. */
size_t sr_corpus_drop_entries(struct sr_corpus *corpus);
void sr_corpus_release(struct sr_corpus *corpus);

/* Whether it ends in ".case". */
bool sr_is_case_name(const char *name);
/* libFuzzer names an input by its hash alone if it kept it for coverage, and not for a finding. */
bool sr_is_corpus_entry_name(const char *path);

#endif
