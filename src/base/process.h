/* Starts child processes, and runs other programs to their end. */
#ifndef SR_BASE_PROCESS_H
#define SR_BASE_PROCESS_H

#include "base/array.h"
#include "base/text.h"

/* A command line that owns its words. All zeros is empty. `items` ends with null after any add. */
struct sr_words {
    char **items;
    size_t count, capacity;
};

void sr_words_add(struct sr_words *words, const char *word);
/* Adds both, unless `value` is null. */
void sr_words_add_option(struct sr_words *words, const char *name, const char *value);
/* `list` ends with null. */
void sr_words_add_all(struct sr_words *words, char *const *list);
/* Adds each blank-separated word of `text`, which may be null. */
void sr_words_add_split(struct sr_words *words, const char *text);
/* Appends the words, quoted for a shell. */
void sr_words_quote(const struct sr_words *words, struct sr_text *text);
void sr_words_release(struct sr_words *words);

/* Starts every child of ours. As fork(), but the child is killed when the calling thread ends, has
 * none of our unwritten output, and can be waited for. */
int sr_fork(void);

/* All zeros is ready for use, and a result can be used again. */
struct sr_process {
    int code;   /* the exit code, or -1 after a signal */
    int signal; /* the one that ended it, or 0 */
    bool timed_out;
    double cpu_seconds;
    uint64_t peak_bytes;     /* resident */
    struct sr_text out, err; /* the first SR_PROCESS_OUTPUT_LIMIT bytes of each */
};

enum { SR_PROCESS_OUTPUT_LIMIT = 16 << 20 };

/* Runs argv[0], found as a shell would, with no input. `settings` is null, or "NAME=VALUE" strings
 * for its environment and then null. It is killed after `seconds` unless that is 0, and when the
 * calling thread ends. False only if it could not start. */
bool sr_process_run(char *const *argv, char *const *settings, unsigned seconds,
                    struct sr_process *process, struct sr_error *error);
void sr_process_release(struct sr_process *process);
/* The last line with content on its standard error; empty if there is none. */
struct sr_slice sr_process_last_complaint(const struct sr_process *process);

/* A program that runs beside us. Its output goes to files in memory, not to pipes: it never waits
 * for us, and we never wait for its children. */
struct sr_child {
    int pid; /* or minus the errno of a failed fork */
    int out, err;
    int failure; /* takes the errno of a failed exec */
};

/* sr_process_run in parts. Every start needs one finish, which waits, and which says if the
 * program could not start. `name` is for that message. */
struct sr_child sr_child_start(char *const *argv, char *const *settings);
bool sr_child_has_ended(const struct sr_child *child);
bool sr_child_finish(const struct sr_child *child, const char *name, unsigned seconds,
                     struct sr_process *process, struct sr_error *error);

/* Sends a number over a socket, and with it a copy of `descriptor`. */
bool sr_send_descriptor(int socket, int number, int descriptor);
/* False at the socket's end. *descriptor is -1 if only a number came, and else closes on exec. */
bool sr_receive_descriptor(int socket, int *number, int *descriptor);

/* Kills a process group in which we have a child, and reaps all our children there. */
void sr_process_group_end(int group);

#endif
