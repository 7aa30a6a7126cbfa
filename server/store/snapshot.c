/* An entry, seen as a dataset. */
#include "server/store/state.h"

#include "operators/base/clock.h"
#include "operators/io/blocks/transfer.h"

#include <stdio.h>

typedef struct {
    rd_frames frames;
    rd_store *store;
    rd_entry *entry;
    int part;
} stored_frames;

static rd_status read_device(rd_buffer *buffer, const rd_space *space, const rd_box *box,
                             void *host, rd_error *err) {
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_array *whole = NULL;
    rd_array *block = NULL;
    RD_TRY(rd_queue_open(rd_buffer_device(buffer), &queue, err));
    const rd_space all = rd_space_as_frames(space);
    if (box->count[2] == all.dim[2] && (box->count[1] == all.dim[1] || box->count[0] == 1)) {
        const size_t width = all.dim[2] * rd_dtype_size(all.dtype);
        RD_TRY(rd_buffer_read(queue, buffer, (box->first[0] * all.dim[1] + box->first[1]) * width,
                              box->count[0] * box->count[1] * width, host, err));
    } else {
        RD_TRY(rd_array_over(queue, buffer, space, &whole, err));
        RD_TRY(rd_array_cut(whole, box, &block, err));
        RD_TRY(rd_array_read(block, host, err));
    }
done:
    rd_array_free(block);
    rd_array_free(whole);
    rd_queue_close(queue);
    return st;
}

/* The part's copy on a device, retained, or NULL. */
static rd_buffer *device_copy(const stored_frames *stored, bool *is_original) {
    rd_entry *entry = stored->entry;
    rd_entry_part *part = &entry->part[stored->part];
    pthread_mutex_lock(&stored->store->lock);
    rd_buffer *buffer = part->buffer ? rd_buffer_retain(part->buffer) : NULL;
    part->used_at = rd_now();
    *is_original = buffer && entry->made_on_device;
    pthread_mutex_unlock(&stored->store->lock);
    return buffer;
}

static rd_status read_block(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const stored_frames *stored = (stored_frames *)frames;
    bool is_original = false;
    rd_buffer *buffer = device_copy(stored, &is_original);
    /* A checkpoint may be unfinished, and is kept out of host memory, so the device is quicker. */
    const rd_status st = is_original ? read_device(buffer, &frames->space, box, host, err)
                                     : rd_entry_read(stored->entry, stored->part, box, host, err);
    rd_buffer_release(buffer);
    return st;
}

/* Leaves *out NULL when the device has no room to spare. */
static rd_status upload(stored_frames *stored, rd_queue *queue, rd_buffer **out, rd_error *err) {
    rd_entry *entry = stored->entry;
    const size_t bytes = rd_space_bytes(&stored->frames.space);
    rd_status st = rd_buffer_new(queue, bytes, entry->name, out, err);
    if (st != RD_OK)
        return st == RD_ETOOBIG ? RD_OK : st;
    const rd_box whole = rd_box_whole(&stored->frames.space);
    RD_CHECK(rd_block_upload(&stored->frames, &whole, queue, *out, err));
    RD_CHECK(rd_queue_finish(queue, err)); /* other queues will read it */
    pthread_mutex_lock(&stored->store->lock);
    entry->part[stored->part].buffer = rd_buffer_retain(*out);
    pthread_mutex_unlock(&stored->store->lock);
    return RD_OK;
}

static rd_status resident(rd_frames *frames, rd_queue *queue, rd_array **out, rd_error *err) {
    stored_frames *stored = (stored_frames *)frames;
    rd_entry *entry = stored->entry;
    rd_device *device = rd_queue_device(queue);
    rd_status st = RD_OK;
    bool is_original = false;
    *out = NULL;
    rd_buffer *buffer = device_copy(stored, &is_original);
    if (!buffer && rd_store_admit(stored->store, device, rd_space_bytes(&frames->space))) {
        pthread_mutex_lock(&entry->transfer);
        if (!(buffer = device_copy(stored, &is_original)))
            st = upload(stored, queue, &buffer, err);
        pthread_mutex_unlock(&entry->transfer);
    }
    if (st == RD_OK && buffer && rd_buffer_device(buffer) == device)
        st = rd_array_over(queue, buffer, &frames->space, out, err);
    rd_buffer_release(buffer);
    return st;
}

static void close_frames(rd_frames *frames) {
    rd_entry_release(((stored_frames *)frames)->entry);
    free(frames);
}

static rd_status open_part(rd_store *store, rd_entry *entry, int part, rd_frames **out,
                           rd_error *err) {
    if (entry->part[part].space.rank == 0)
        return RD_OK;
    stored_frames *stored = NULL;
    RD_CHECK(RD_ALLOC(stored, 1, err));
    *stored = (stored_frames){{.space = entry->part[part].space,
                               .is_plain = true,
                               .read = read_block,
                               .resident = resident,
                               .close = close_frames},
                              store,
                              rd_entry_retain(entry),
                              part};
    *out = &stored->frames;
    return RD_OK;
}

rd_status rd_store_open_entry(rd_store *store, rd_entry *entry, rd_dataset **out, rd_error *err) {
    pthread_mutex_lock(&store->lock);
    const bool lost = entry->state == RD_ENTRY_LOST;
    pthread_mutex_unlock(&store->lock);
    if (lost)
        return rd_fail(err, RD_ECONFLICT, NULL,
                       "the array '%s' is lost: its file in --data-dir is missing or cut "
                       "short; compute or upload it again",
                       entry->name);
    rd_status st = RD_OK;
    rd_dataset *dataset = NULL;
    RD_CHECK(RD_ALLOC(dataset, 1, err));
    dataset->format = entry->format;
    snprintf(dataset->version.hex, sizeof dataset->version.hex, "%s", entry->file);
    dataset->flats_before = entry->flats_before;
    if (!(dataset->metadata = cJSON_Duplicate(entry->metadata, true)))
        RD_TRY(rd_fail_memory(err));
    RD_TRY(open_part(store, entry, RD_PART_DATA, &dataset->data, err));
    RD_TRY(open_part(store, entry, RD_PART_FLATS, &dataset->flats, err));
    RD_TRY(open_part(store, entry, RD_PART_DARKS, &dataset->darks, err));
    *out = dataset;
    return RD_OK;
done:
    rd_dataset_close(dataset);
    return st;
}

const rd_entry *rd_snapshot_entry(const rd_dataset *snapshot) {
    return ((const stored_frames *)snapshot->data)->entry;
}
