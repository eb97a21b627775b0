/* Whole files. A reader sees the old content or the new, never a part. */
#ifndef SR_BASE_FILE_H
#define SR_BASE_FILE_H

#include "base/text.h"

/* Replaces *content with the file's bytes. A file past `limit` bytes is refused. */
bool sr_file_read(const char *path, size_t limit, struct sr_text *content, struct sr_error *error);
/* Converts UTF-16 with a byte order mark, as Windows tools save it, to UTF-8. */
void sr_file_decode_text(struct sr_text *content);
/* Both of the above. */
bool sr_file_read_text(const char *path, size_t limit, struct sr_text *content,
                       struct sr_error *error);

/* From now on a write past the limit on file size fails, and does not kill this process. */
void sr_file_survive_size_limit(void);

/* Creates or replaces the file that the user named. One that is replaced keeps its mode. */
bool sr_file_write(const char *path, struct sr_slice content, struct sr_error *error);
/* The same, but only its owner can read a new file. */
bool sr_file_write_private(const char *path, struct sr_slice content, struct sr_error *error);
/* Saves as DIRECTORY/STEM-HASH[SUFFIX], creating the directory, and sets *path to that. Never
 * replaces a file, and is safe when several processes share the directory. */
bool sr_file_save_new(const char *directory, const char *stem, const char *suffix,
                      struct sr_slice content, struct sr_text *path, struct sr_error *error);
/* The same, but only its owner can read it. */
bool sr_file_save_new_private(const char *directory, const char *stem, const char *suffix,
                              struct sr_slice content, struct sr_text *path,
                              struct sr_error *error);
/* Whether both exist and are one file. */
bool sr_file_is_same(const char *a, const char *b);
/* Like `mkdir -p`. */
bool sr_file_make_directory(const char *path, struct sr_error *error);
/* Whether a file can be written there now. It leaves none. */
bool sr_file_try_directory(const char *path, struct sr_error *error);
/* Like `rm -rf`: it follows no link, and leaves what it cannot remove. */
void sr_file_remove_tree(const char *path);

#endif
