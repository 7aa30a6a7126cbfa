/* A scan is stored by projections and reconstructed by rows, so each slab would decompress all of
 * it again. This keeps the decoded frames, but only once that begins to happen. */
#include "server/formats/frames.h"
#include "server/formats/sink.h"

#include <pthread.h>
#include <stdatomic.h>

enum { LARGEST_GROUP = 64 << 20 };
enum state { UNREAD, READ_ONCE, BEING_KEPT, KEPT, NOT_KEPT };

struct cache {
    rd_frames frames;
    rd_frames *inner, *kept;
    const char *scratch_dir;
    size_t group, frame_bytes;
    pthread_mutex_t lock;
    pthread_cond_t settled;
    bool tried;
    rd_sink file;
    atomic_int states[];
};

struct cached_read {
    struct cache *cache;
    const rd_box *box;
    char *host;
    size_t first_group;
};

/* Without room for the scratch file, reading is only slower. */
static bool has_file(struct cache *cache) {
    pthread_mutex_lock(&cache->lock);
    const rd_raw_layout layout = {.space = cache->frames.space};
    rd_error ignored;
    if (!cache->tried && rd_sink_scratch(&cache->file, cache->scratch_dir,
                                         rd_space_bytes(&layout.space), &ignored) == RD_OK) {
        rd_bytes bytes = rd_sink_bytes(&cache->file);
        rd_frames_raw(&bytes, &layout, &cache->kept, &ignored);
    }
    cache->tried = true;
    pthread_mutex_unlock(&cache->lock);
    return cache->kept != NULL;
}

static rd_status read_and_keep(struct cache *cache, const rd_box *group, const rd_box *part,
                               void *host, atomic_int *state, rd_error *err) {
    void *samples = NULL;
    const rd_status st = rd_frames_fetch(cache->inner, group, &samples, err);
    if (st == RD_OK)
        rd_box_copy(host, part, samples, group, rd_dtype_size(cache->frames.space.dtype));
    const bool kept =
        st == RD_OK && rd_sink_write(&cache->file, group->first[0] * cache->frame_bytes, samples,
                                     group->count[0] * cache->frame_bytes, err) == RD_OK;
    free(samples);
    pthread_mutex_lock(&cache->lock);
    *state = kept ? KEPT : NOT_KEPT;
    pthread_cond_broadcast(&cache->settled);
    pthread_mutex_unlock(&cache->lock);
    return st;
}

static rd_status read_group(void *context, size_t item, rd_error *err) {
    const struct cached_read *job = context;
    struct cache *cache = job->cache;
    const size_t size = rd_dtype_size(cache->frames.space.dtype);
    atomic_int *state = &cache->states[job->first_group + item];
    rd_box group = rd_box_whole(&cache->frames.space);
    group.first[0] = (job->first_group + item) * cache->group;
    group.count[0] = RD_MIN(cache->group, group.count[0] - group.first[0]);
    rd_box part = group;
    rd_box_intersect(&group, job->box, &part);
    char *host =
        job->host + (part.first[0] - job->box->first[0]) * part.count[1] * part.count[2] * size;

    int seen = UNREAD;
    if (!atomic_compare_exchange_strong(state, &seen, READ_ONCE) && seen == READ_ONCE &&
        rd_box_count(&part) < rd_box_count(&group) && has_file(cache) &&
        atomic_compare_exchange_strong(state, &seen, BEING_KEPT)) {
        return read_and_keep(cache, &group, &part, host, state, err);
    }
    /* Waiting for another lane's result costs less than decoding it too. */
    pthread_mutex_lock(&cache->lock);
    while (*state == BEING_KEPT)
        pthread_cond_wait(&cache->settled, &cache->lock);
    pthread_mutex_unlock(&cache->lock);
    rd_frames *from = *state == KEPT ? cache->kept : cache->inner;
    return from->read(from, &part, host, err);
}

static rd_status read_cached(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    struct cache *cache = (struct cache *)frames;
    const size_t group_bytes = cache->group * cache->frame_bytes;
    struct cached_read job = {cache, box, host, box->first[0] / cache->group};
    const size_t count = rd_ceil_div(box->first[0] + box->count[0], cache->group) - job.first_group;
    return rd_spread(count, count * group_bytes, read_group, &job, err);
}

static void close_cache(rd_frames *frames) {
    struct cache *cache = (struct cache *)frames;
    rd_frames_close(cache->inner);
    rd_frames_close(cache->kept);
    rd_sink_close(&cache->file);
    pthread_cond_destroy(&cache->settled);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

rd_status rd_frames_cache(rd_frames **frames, size_t group, const char *scratch_dir,
                          rd_error *err) {
    const rd_space *space = &(*frames)->space;
    const size_t count = rd_space_as_frames(space).dim[0];
    const size_t frame_bytes = rd_space_bytes(space) / count;
    if (group >= count || group * frame_bytes > LARGEST_GROUP)
        return RD_OK;
    struct cache *cache = calloc(1, sizeof *cache + rd_ceil_div(count, group) * sizeof(atomic_int));
    if (!cache)
        return rd_fail_memory(err);
    cache->frames = (rd_frames){.space = *space, .read = read_cached, .close = close_cache};
    cache->inner = *frames;
    cache->scratch_dir = scratch_dir;
    cache->group = group;
    cache->frame_bytes = frame_bytes;
    pthread_cond_init(&cache->settled, NULL);
    pthread_mutex_init(&cache->lock, NULL);
    *frames = &cache->frames;
    return RD_OK;
}
