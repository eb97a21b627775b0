#include "unwinders/core/chunks.h"

#include "bugs/bugs.h"

/* Chunks are 16 KiB unless one frame is larger. Frames past this are read one by one. */
enum { LONGEST_COPY = 256 << 10, PAGE = 4096 };

static bool read_header(struct sr_chunks *chunks, struct sr_reader *reader, uint64_t address,
                        struct sr_chunk_copy *chunk) {
    struct sr_view header;
    if (!sr_view_whole(reader, SR_KIND_CHUNK, address, &header))
        return false;
    chunks->next = sr_take(reader, &header, SR_CHUNK_PREVIOUS);
    chunk->address = address;
    chunk->size = sr_take(reader, &header, SR_CHUNK_LENGTH);
    chunk->usable = 0;
    return chunk->size >= (uint64_t)reader->layout.at[SR_CHUNK_SIZE];
}

/* The chunk may have been unmapped or remapped since its header was read. Only the count of bytes
 * copied says how much of the buffer is good. */
static void copy_body(struct sr_reader *reader, struct sr_chunk_copy *chunk, uint64_t top) {
    size_t wanted =
        chunk->size <= LONGEST_COPY || SR_BUG(CHUNK_SIZE_UNBOUNDED) ? chunk->size : LONGEST_COPY;
    /* A target that asks for speed is spared the pages above the top. That is one more way for a
     * copy to be short. */
    if (reader->target.read_spans != NULL && top - chunk->address < wanted / PAGE * PAGE)
        wanted = (top - chunk->address) / PAGE * PAGE + PAGE;
    chunk->usable = sr_copy(reader, chunk->address, wanted, &chunk->copy);

    if (SR_BUG(CHUNK_SIZE_DOUBLE_FETCH) && chunk->usable == chunk->size)
        chunk->usable =
            sr_peek(reader, &(struct sr_view){.bytes = chunk->copy.bytes}, SR_CHUNK_LENGTH);
    if (SR_BUG(CHUNK_SHORT_READ) && chunk->usable > 0 && chunk->usable < wanted) {
        sr_buffer_resize(&reader->heap, &chunk->copy, chunk->usable = wanted);
        sr_journal_waive(&reader->journal, reader->journal.account);
    }
}

bool sr_chunks_start(struct sr_chunks *chunks, struct sr_reader *reader, uint64_t address,
                     uint64_t top) {
    chunks->newest.address = chunks->next = 0;
    chunks->ring = (struct sr_cycle_guard){0};
    if (address != 0 && !read_header(chunks, reader, address, &chunks->newest))
        return false;
    if (address != 0)
        copy_body(reader, &chunks->newest, top);
    if (!SR_BUG(CHUNK_STALE_PREVIOUS) || chunks->next != 0)
        chunks->older.address = 0;
    return true;
}

bool sr_chunks_are_empty(const struct sr_chunks *chunks, const struct sr_reader *reader,
                         uint64_t top) {
    /* The first word of a thread's first chunk is left unused. */
    uint64_t first = chunks->newest.address + reader->layout.at[SR_CHUNK_DATA] + SR_WORD;
    return top == 0 || (chunks->next == 0 && top == first);
}

static bool find_in(const struct sr_chunk_copy *chunk, const struct sr_reader *reader,
                    uint64_t address, struct sr_view *frame) {
    uint64_t offset = address - chunk->address;
    uint64_t size =
        SR_BUG(CHUNK_FRAME_STRADDLES_END) ? 1 : (uint64_t)reader->layout.at[SR_FRAME_SIZE];
    if (chunk->address == 0 || address < chunk->address || offset >= chunk->usable ||
        size > chunk->usable - offset)
        return false;
    *frame = (struct sr_view){address, chunk->copy.bytes + offset, 0};
    return true;
}

bool sr_chunks_find_frame(const struct sr_chunks *chunks, struct sr_reader *reader,
                          uint64_t address, struct sr_view *frame) {
    if (find_in(&chunks->newest, reader, address, frame))
        return true;
    bool found = find_in(&chunks->older, reader, address, frame);
    if (SR_BUG(CHUNK_STALE_PREVIOUS) && found && chunks->ring.steps == 0)
        sr_journal_waive(&reader->journal, reader->journal.account);
    return found;
}

bool sr_chunks_reach(struct sr_chunks *chunks, struct sr_reader *reader, uint64_t address) {
    if (sr_chunk_holds(&chunks->newest, address) || sr_chunk_holds(&chunks->older, address))
        return true;
    do {
        if (chunks->next == 0 ||
            (sr_cycle_closes(&chunks->ring, chunks->next) && !SR_BUG(CHUNK_CHAIN_CYCLE)) ||
            !read_header(chunks, reader, chunks->next, &chunks->older))
            return false;
    } while (!sr_chunk_holds(&chunks->older, address));
    copy_body(reader, &chunks->older, UINT64_MAX);
    return true;
}

void sr_chunks_free(struct sr_chunks *chunks, struct sr_heap *heap) {
    sr_buffer_free(heap, &chunks->newest.copy);
    sr_buffer_free(heap, &chunks->older.copy);
}
