/* The decoded metadata of code objects, by address.
 *
 * CPython gives a freed code object's address to the next one, and its strings' addresses too. So
 * an entry is reused only on evidence that it is the same object, and the evidence depends on the
 * version. */
#ifndef SR_UNWINDERS_CORE_CODE_CACHE_H
#define SR_UNWINDERS_CORE_CODE_CACHE_H

#include "unwinders/core/strings.h"

enum sr_code_evidence {
    SR_EVIDENCE_NONE,       /* 3.11, or neither of these is sure: read it again in each attempt */
    SR_EVIDENCE_VERSION,    /* 3.12 and 3.13: co_version and the rest of the header are the same */
    SR_EVIDENCE_GENERATION, /* from 3.14: no interpreter has freed any code */
};

struct sr_code_header {
    uint64_t qualname, filename, linetable;
    uint64_t units, version, first_traceable, first_line;
};

enum { SR_LINE_MEMO = 4 };

struct sr_code {
    struct sr_code *next; /* in its bucket, or among the retired */
    uint64_t address;
    struct sr_code_header header;
    uint64_t attempt;   /* the last one that used it */
    sr_account account; /* in that attempt, it is right if this account holds */
    struct {
        int32_t index, line;
    } memo[SR_LINE_MEMO];
    bool runs_loop; /* it is an event loop's own function */
    uint32_t name_length, file_length, table_length;
    char data[]; /* the name and the file, each terminated, and the location table */
};

/* All zeros is an empty cache. */
struct sr_code_cache {
    SR_VECTOR(struct sr_code *) buckets;
    SR_VECTOR(struct sr_code *) unproven;
    struct sr_code *retired;
    size_t count, bytes;
    uint64_t attempt;
    uint64_t epoch; /* changes whenever an entry is retired */
    enum sr_code_evidence evidence;
    sr_account generations;
    sr_utf8 text;
};

/* Frees the retired entries. An entry stays readable until the first such call after it retires. */
void sr_code_cache_start_sample(struct sr_code_cache *cache, struct sr_heap *heap);
/* `generations` is the account that holds the code generations and the count of interpreters made.
 */
void sr_code_cache_start_attempt(struct sr_code_cache *cache, enum sr_code_evidence evidence,
                                 sr_account generations);
/* After the second reading: retires the new entries that did not hold. */
void sr_code_cache_end_attempt(struct sr_code_cache *cache, const struct sr_journal *journal);
void sr_code_cache_retire_all(struct sr_code_cache *cache);
void sr_code_cache_free(struct sr_code_cache *cache, struct sr_heap *heap);

/* Null if there is no readable code object there. */
struct sr_code *sr_code_cache_get(struct sr_code_cache *cache, struct sr_reader *reader,
                                  uint64_t address);

/* After the second reading: whether an entry that this attempt got was right. A version is evidence
 * only while no second interpreter has been made, which the generations' account shows. */
static inline bool sr_code_cache_held(const struct sr_code_cache *cache,
                                      const struct sr_journal *journal,
                                      const struct sr_code *code) {
    return sr_journal_held(journal, code->account) &&
           (cache->evidence != SR_EVIDENCE_VERSION || sr_journal_held(journal, cache->generations));
}

/* The line of the instruction with this index. */
int32_t sr_code_line(struct sr_code *code, int32_t index);

static inline const char *sr_code_file(const struct sr_code *code) {
    return code->data + code->name_length + 1;
}

#endif
