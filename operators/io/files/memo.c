#include "operators/io/files/memo.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { SLOTS = 256, LONGEST_TEXT = 1 << 18, COARSEST_STAMP_SECONDS = 2 };

static struct {
    rd_digest key;
    char *text;
} slots[SLOTS];
static size_t oldest;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void rd_memo_put(const rd_digest *key, const char *text) {
    if (!*key->hex || strlen(text) > LONGEST_TEXT)
        return;
    pthread_mutex_lock(&lock);
    free(slots[oldest].text);
    slots[oldest].key = *key;
    slots[oldest].text = strdup(text);
    oldest = (oldest + 1) % SLOTS;
    pthread_mutex_unlock(&lock);
}

char *rd_memo_get(const rd_digest *key) {
    char *text = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < SLOTS && !text; i++)
        if (slots[i].text && strcmp(slots[i].key.hex, key->hex) == 0)
            text = strdup(slots[i].text);
    pthread_mutex_unlock(&lock);
    return text;
}

rd_digest rd_source_version(const rd_source *source, const char *dataset) {
    struct stat file;
    if (!source->path || stat(source->path, &file) != 0 || !S_ISREG(file.st_mode) ||
        time(NULL) - file.st_ctim.tv_sec <= COARSEST_STAMP_SECONDS)
        return (rd_digest){0};
    const uint64_t facts[] = {file.st_dev,         file.st_ino,          file.st_size,
                              file.st_ctim.tv_sec, file.st_ctim.tv_nsec, file.st_mtim.tv_sec,
                              file.st_mtim.tv_nsec};
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_bytes(&hash, facts, sizeof facts);
    rd_hash_string(&hash, dataset);
    return rd_hash_finish(&hash);
}
