/* Runs another program, from a list of words and with no shell. */
#pragma once

#include "operators/base/monitor.h"
#include "operators/base/text.h"

/* Start it as {0}. A failed allocation is remembered, and reported by rd_command_run. */
typedef struct {
    rd_text words; /* each followed by a NUL */
    size_t count;
} rd_words;

void rd_words_add(rd_words *words, const char *word);
/* Adds "--flag=value", unless the value is NULL. */
void rd_words_add_flag(rd_words *words, const char *flag, const char *value);
/* Adds the words of `text`, which has spaces between them, or is NULL. */
void rd_words_add_split(rd_words *words, const char *text);
void rd_words_add_all(rd_words *words, const rd_words *more);
void rd_words_free(rd_words *words);

typedef struct {
    /* The starts of the environment's entries that the program must not see; NULL-terminated. */
    const char *const *hidden;
    double timeout;
    const rd_monitor *monitor;
} rd_command_options;

/* Finds the first word in PATH. Appends all that the program prints to `output`. Gives RD_EBUSY,
 * with the output as the detail, if it fails or takes too long. */
rd_status rd_command_run(const rd_words *words, const rd_command_options *options, rd_text *output,
                         rd_error *err);
