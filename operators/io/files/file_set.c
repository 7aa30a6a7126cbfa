#include "operators/io/files/file_set.h"

#include <pthread.h>
#include <search.h>
#include <stdint.h>
#include <string.h>

struct file {
    struct stat status;
    const char *path; /* NULL only in the key of a search, where it matches any */
    struct file *next;
    char storage[];
};

struct rd_file_set {
    pthread_mutex_t lock;
    void *tree; /* owns the files */
    struct file *list;
};

static int compare(const void *left, const void *right) {
    const struct file *a = left;
    const struct file *b = right;
    if (a->status.st_dev != b->status.st_dev)
        return a->status.st_dev < b->status.st_dev ? -1 : 1;
    if (a->status.st_ino != b->status.st_ino)
        return a->status.st_ino < b->status.st_ino ? -1 : 1;
    return a->path && b->path ? strcmp(a->path, b->path) : 0;
}

rd_status rd_file_set_new(rd_file_set **out, rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    pthread_mutex_init(&(*out)->lock, NULL);
    return RD_OK;
}

void rd_file_set_free(rd_file_set *set) {
    if (!set)
        return;
    tdestroy(set->tree, free);
    pthread_mutex_destroy(&set->lock);
    free(set);
}

rd_status rd_file_set_add(rd_file_set *set, const rd_source *source, rd_error *err) {
    struct stat status;
    if (!set || !source->path || !source->root)
        return RD_OK;
    if (stat(source->path, &status) != 0)
        return rd_fail_errno(err, "cannot open the file");
    const size_t size = strlen(source->path) + 1;
    struct file *file = malloc(sizeof *file + size);
    if (!file)
        return rd_fail_memory(err);
    file->status = status;
    file->path = memcpy(file->storage, source->path, size);
    pthread_mutex_lock(&set->lock);
    struct file *const *node = tsearch(file, &set->tree, compare);
    const bool added = node && *node == file;
    if (added) {
        file->next = set->list;
        set->list = file;
    }
    pthread_mutex_unlock(&set->lock);
    if (!added)
        free(file);
    return node ? RD_OK : rd_fail_memory(err);
}

/* The files' own digests are added up, so that their order does not matter. */
rd_digest rd_file_set_digest(const rd_file_set *set) {
    uint64_t sums[sizeof(rd_digest)] = {0};
    rd_hash hash;
    for (const struct file *file = set ? set->list : NULL; file; file = file->next) {
        const struct stat *status = &file->status;
        const int64_t facts[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
        rd_hash_init(&hash);
        rd_hash_string(&hash, rd_base_name(file->path));
        rd_hash_bytes(&hash, facts, sizeof facts);
        const rd_digest own = rd_hash_finish(&hash);
        for (size_t i = 0; i < sizeof own.hex; i++)
            sums[i] += (unsigned char)own.hex[i];
    }
    rd_hash_init(&hash);
    rd_hash_bytes(&hash, sums, sizeof sums);
    return rd_hash_finish(&hash);
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

rd_status rd_file_set_check_unchanged(const rd_file_set *set, rd_error *err) {
    for (const struct file *file = set ? set->list : NULL; file; file = file->next) {
        struct stat now;
        if (stat(file->path, &now) != 0 || now.st_ino != file->status.st_ino ||
            now.st_size != file->status.st_size || !same_time(now.st_mtim, file->status.st_mtim))
            return rd_fail(err, RD_ECONFLICT, NULL,
                           "the input changed while it was in use (%s); run again once it is "
                           "complete",
                           rd_base_name(file->path));
    }
    return RD_OK;
}

bool rd_file_set_has(const rd_file_set *set, const struct stat *file) {
    return set && tfind(&(struct file){.status = *file}, &set->tree, compare);
}
