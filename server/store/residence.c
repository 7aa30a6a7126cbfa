/* Which arrays stay on the devices: checkpoints and eviction. */
#include "server/store/state.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"
#include "server/store/wait.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 8 << 20, RETRY_SECONDS = 5 };

static rd_status write_checkpoint(rd_entry *entry, rd_buffer *buffer, rd_error *err) {
    const size_t bytes = rd_space_bytes(&entry->part[RD_PART_DATA].space);
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    char *piece = NULL;
    int fd = -1;
    RD_TRY(RD_ALLOC(piece, RD_MIN(bytes, (size_t)PIECE_BYTES), err));
    RD_TRY(rd_queue_open(rd_buffer_device(buffer), &queue, err));
    RD_TRY(rd_entry_create_file(entry, &fd, err));
    for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
        const size_t size = RD_MIN(bytes - at, (size_t)PIECE_BYTES);
        RD_TRY(rd_buffer_read_checkpoint(queue, buffer, at, size, piece, err));
        RD_TRY(rd_file_pwrite(fd, piece, size, at, err));
    }
    RD_TRY(rd_entry_commit_file(entry, err));
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
done:
    if (fd >= 0)
        close(fd);
    if (st != RD_OK)
        rd_entry_discard_file(entry);
    rd_queue_close(queue);
    free(piece);
    return st;
}

/* An entry that is not on disk is never evicted, so its buffer stays during the checkpoint. */
rd_status rd_store_save(rd_store *store, rd_entry *entry, rd_error *err) {
    pthread_mutex_lock(&entry->transfer);
    pthread_mutex_lock(&store->lock);
    rd_buffer *unsaved =
        entry->state == RD_ENTRY_ON_DEVICE ? entry->part[RD_PART_DATA].buffer : NULL;
    pthread_mutex_unlock(&store->lock);
    rd_status st = unsaved ? write_checkpoint(entry, unsaved, err) : RD_OK;
    pthread_mutex_lock(&store->lock);
    if (unsaved && st == RD_OK)
        entry->state = RD_ENTRY_ON_DISK;
    entry->save_due = rd_now() + RETRY_SECONDS;
    pthread_mutex_unlock(&store->lock);
    pthread_mutex_unlock(&entry->transfer);
    if (st == RD_OK)
        st = rd_store_record(store, entry, err);
    return st == RD_OK ? st : rd_error_within(err, "cannot save the array '%s'", entry->name);
}

static bool is_unsaved(const rd_binding *binding) {
    return binding->current != binding->recorded;
}

/* The unsaved entry that is due first, or NULL. Call it under the lock. */
static rd_entry *next_unsaved(const rd_store *store) {
    rd_entry *first = NULL;
    for (size_t i = 0; i < store->count; i++) {
        rd_entry *entry = store->bindings[i].current;
        if (is_unsaved(&store->bindings[i]) && (!first || entry->save_due < first->save_due))
            first = entry;
    }
    return first;
}

/* Call it under the lock, which it lets go of meanwhile. */
static rd_status save_unlocked(rd_store *store, rd_entry *entry, rd_error *err) {
    rd_entry_retain(entry);
    pthread_mutex_unlock(&store->lock);
    const rd_status st = rd_store_save(store, entry, err);
    rd_entry_release(entry);
    pthread_mutex_lock(&store->lock);
    return st;
}

void *rd_store_saver(void *context) {
    rd_store *store = context;
    rd_error ignored; /* the entry stays unsaved and is tried again; a flush reports why */
    pthread_mutex_lock(&store->lock);
    while (!store->closing) {
        rd_entry *entry = next_unsaved(store);
        if (!entry)
            pthread_cond_wait(&store->changed, &store->lock);
        else if (entry->save_due > rd_now())
            rd_wait_until(&store->changed, &store->lock, entry->save_due);
        else
            save_unlocked(store, entry, &ignored);
    }
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

rd_status rd_store_flush(rd_store *store, const char *name, rd_error *err) {
    rd_status st = RD_OK;
    pthread_mutex_lock(&store->lock);
    /* One that cannot be saved must not cost the others. */
    for (size_t i = 0; i < store->count; i++)
        if (is_unsaved(&store->bindings[i]) &&
            (!name || strcmp(name, store->bindings[i].current->name) == 0) &&
            save_unlocked(store, store->bindings[i].current, err) != RD_OK)
            st = rd_error_status(err);
    pthread_mutex_unlock(&store->lock);
    return st;
}

typedef struct {
    size_t bytes;
    rd_entry *entry; /* with the part that was used longest ago */
    rd_entry_part *part;
} residents;

/* Of one device, or of all for NULL. Call it under the lock. */
static residents survey(const rd_store *store, const rd_device *device) {
    residents found = {0};
    for (size_t i = 0; i < store->count; i++) {
        rd_entry *entry = store->bindings[i].current;
        for (rd_entry_part *part = entry->part; part < entry->part + RD_PART_COUNT; part++) {
            if (!part->buffer || (device && rd_buffer_device(part->buffer) != device))
                continue;
            found.bytes += rd_space_bytes(&part->space);
            if (!found.part || part->used_at < found.part->used_at)
                found = (residents){found.bytes, entry, part};
        }
    }
    return found;
}

static bool evict_down_to(rd_store *store, const rd_device *device, size_t allowed) {
    rd_error ignored;
    rd_status st = RD_OK;
    pthread_mutex_lock(&store->lock);
    for (residents now; st == RD_OK && (now = survey(store, device)).bytes > allowed;) {
        if (now.entry->state == RD_ENTRY_ON_DEVICE) {
            st = save_unlocked(store, now.entry, &ignored);
            continue;
        }
        rd_buffer_release(now.part->buffer);
        now.part->buffer = NULL;
        now.entry->made_on_device = false;
        store->evictions++;
    }
    pthread_mutex_unlock(&store->lock);
    return st == RD_OK;
}

bool rd_store_admit(rd_store *store, rd_device *device, size_t bytes) {
    const rd_device_info *info = rd_device_get_info(device);
    const size_t budget =
        store->options.max_resident ? store->options.max_resident : info->memory_bytes / 4;
    return bytes <= RD_MIN(budget, info->max_buffer_bytes) &&
           evict_down_to(store, device, budget - bytes);
}

bool rd_store_reclaim(void *context, rd_device *device, size_t bytes) {
    rd_store *store = context;
    pthread_mutex_lock(&store->lock);
    const size_t held = survey(store, device).bytes;
    pthread_mutex_unlock(&store->lock);
    return held > 0 && evict_down_to(store, device, held - RD_MIN(bytes, held));
}

rd_device *rd_store_device_of(rd_store *store, const char *name) {
    rd_entry *entry = rd_store_find(store, name);
    pthread_mutex_lock(&store->lock);
    const rd_buffer *buffer = entry ? entry->part[RD_PART_DATA].buffer : NULL;
    rd_device *device = buffer ? rd_buffer_device(buffer) : NULL;
    pthread_mutex_unlock(&store->lock);
    rd_entry_release(entry);
    return device;
}

rd_store_counts rd_store_get_counts(rd_store *store) {
    pthread_mutex_lock(&store->lock);
    rd_store_counts counts = {.resident_bytes = survey(store, NULL).bytes,
                              .evictions = store->evictions};
    counts.arrays = store->count;
    for (size_t i = 0; i < store->count; i++)
        counts.unsaved += is_unsaved(&store->bindings[i]);
    pthread_mutex_unlock(&store->lock);
    return counts;
}
