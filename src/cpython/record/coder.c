#include "cpython/record/coder.h"

#include <string.h>
#include <zstd.h>

#include "base/array.h"
#include "base/uninstrumented.h"

enum {
    FRAME_SIZE = 4 << 20,
    LARGEST_FRAME = 1 << 30, /* version 1 has a single one */
    COMPRESSION_LEVEL = 1,   /* the next ones take half as long again to save a tenth */
};

struct sr_coder sr_coder_writer(struct sr_text *output) {
    uint8_t *frame = sr_alloc(FRAME_SIZE);
    return (struct sr_coder){output, .frame = frame, .next = frame, .end = frame + FRAME_SIZE};
}

static void fail_coder(struct sr_coder *coder, const char *fault) {
    if (coder->fault == NULL)
        coder->fault = fault;
    coder->input.length = coder->packed_size = 0;
    if (coder->output == NULL)
        coder->next = coder->end;
}

void sr_coder_require(struct sr_coder *coder, bool condition) {
    if (!condition)
        fail_coder(coder, "a table is cut short or holds a number past its limit");
}

/* Moves *frames past its first frame, and returns that. It is empty if it is not whole. */
static struct sr_slice split_frame(struct sr_slice *frames, uint64_t *size) {
    size_t length = ZSTD_findFrameCompressedSize(frames->bytes, frames->length);
    *size = ZSTD_getFrameContentSize(frames->bytes, frames->length);
    if (ZSTD_isError(length) || *size == ZSTD_CONTENTSIZE_ERROR ||
        *size == ZSTD_CONTENTSIZE_UNKNOWN || *size == 0)
        length = 0;
    struct sr_slice frame = {frames->bytes, length};
    *frames = (struct sr_slice){frames->bytes + length, frames->length - length};
    return frame;
}

struct sr_coder sr_coder_reader(struct sr_slice frames) {
    struct sr_coder coder = {.input = frames};
    do {
        uint64_t size;
        if (split_frame(&frames, &size).length == 0)
            fail_coder(&coder, "it is cut short, or has bytes after its end");
        else if (size > LARGEST_FRAME)
            fail_coder(&coder, "a part is larger than the limit of 1 GiB");
        else
            coder.packed_size += size;
    } while (frames.length > 0 && coder.fault == NULL);
    return coder;
}

/* Returns whether there is a byte to read. */
static bool fill(struct sr_coder *coder) {
    if (coder->next < coder->end)
        return true;
    sr_coder_require(coder, coder->input.length > 0);
    if (coder->fault != NULL)
        return false;
    uint64_t size;
    struct sr_slice frame = split_frame(&coder->input, &size);
    coder->packed_size -= size;
    coder->next = coder->frame = sr_require_memory(realloc(coder->frame, size));
    coder->end = coder->frame + size;
    sr_uninstrumented_begin();
    size_t unpacked = ZSTD_decompress(coder->frame, size, frame.bytes, frame.length);
    sr_uninstrumented_end();
    sr_mark_initialized(coder->frame, size);
    if (unpacked != size)
        fail_coder(coder, "its checksum does not match");
    return coder->fault == NULL;
}

void sr_coder_flush(struct sr_coder *coder) {
    size_t size = (size_t)(coder->next - coder->frame), room = ZSTD_compressBound(size);
    void *packed = sr_alloc(room);
    sr_uninstrumented_begin();
    ZSTD_CCtx *context = sr_require_memory(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t length = ZSTD_compress2(context, packed, room, coder->frame, size);
    ZSTD_freeCCtx(context);
    sr_uninstrumented_end();
    /* With that much room, only memory can run out. */
    sr_text_append(coder->output, sr_require_memory(ZSTD_isError(length) ? NULL : packed), length);
    free(packed);
    coder->next = coder->frame;
}

const char *sr_coder_finish(struct sr_coder *coder) {
    if (coder->output != NULL && coder->next > coder->frame)
        sr_coder_flush(coder);
    free(coder->frame);
    return coder->fault;
}

uint64_t sr_coder_take_slowly(struct sr_coder *coder) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && (coder->next < coder->end || fill(coder)); shift += 7) {
        uint8_t byte = *coder->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    sr_coder_require(coder, false);
    return 0;
}

uint64_t sr_code_bounded(struct sr_coder *coder, uint64_t value, uint64_t limit) {
    value = sr_code_number(coder, value);
    sr_coder_require(coder, value <= limit);
    return value <= limit || coder->output != NULL ? value : 0;
}

size_t sr_code_count(struct sr_coder *coder, size_t count, size_t limit, size_t least_bytes) {
    if (coder->output == NULL)
        limit = SR_MIN(limit, sr_coder_left(coder) / least_bytes);
    return sr_code_bounded(coder, count, limit);
}

void sr_code_text(struct sr_coder *coder, struct sr_text *text, size_t limit) {
    size_t length = sr_code_count(coder, text->length, limit, 1);
    if (coder->output == NULL)
        sr_text_clear(text);
    for (size_t done = 0, part = 0; done < length; done += part) {
        if (coder->output != NULL && coder->next == coder->end)
            sr_coder_flush(coder);
        if (coder->output == NULL && !fill(coder))
            return;
        part = SR_MIN(length - done, (size_t)(coder->end - coder->next));
        if (coder->output != NULL)
            memcpy(coder->next, text->bytes + done, part);
        else
            sr_text_append(text, coder->next, part);
        coder->next += part;
    }
}
