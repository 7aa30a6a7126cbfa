/* The two ways into the store: a result from a device, and a dataset from a file. */
#include "server/store/state.h"

#include "operators/base/clock.h"
#include "operators/io/blocks/transfer.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    rd_output output;
    rd_store *store;
    rd_entry *entry;
    rd_entry **held; /* see rd_store_open_output */
    pthread_mutex_t lock;
    rd_buffer *buffer; /* the first block settles where the result goes: here, or into the file */
    int fd;
} array_output;

static rd_status reserve(rd_entry *entry, rd_error *err) {
    const size_t bytes = rd_entry_offset(entry, RD_PART_COUNT);
    RD_CHECK(rd_directory_reserve(entry->directory, bytes, err));
    entry->reserved = bytes;
    return RD_OK;
}

static rd_status choose_place(array_output *self, const rd_array *block, rd_error *err) {
    const size_t bytes = rd_space_bytes(&self->output.space);
    if (rd_store_admit(self->store, rd_queue_device(block->queue), bytes)) {
        if (rd_space_bytes(&block->space) == bytes)
            self->buffer = rd_buffer_retain(block->buffer);
        if (self->buffer ||
            rd_buffer_new(block->queue, bytes, self->entry->name, &self->buffer, err) == RD_OK) {
            rd_buffer_set_label(self->buffer, self->entry->name);
            return RD_OK;
        }
    }
    return rd_entry_create_file(self->entry, &self->fd, err);
}

static rd_status paste(array_output *self, const rd_box *box, const rd_array *block,
                       rd_error *err) {
    rd_array *whole = NULL;
    RD_CHECK(rd_array_over(block->queue, self->buffer, &self->output.space, &whole, err));
    rd_status st = self->buffer == block->buffer ? RD_OK : rd_array_paste(whole, box, block, err);
    if (st == RD_OK)
        st = rd_queue_finish(block->queue, err); /* other queues will use the buffer */
    rd_array_free(whole);
    return st;
}

static rd_status fill_array(void *array, void *host, rd_error *err) {
    return rd_array_write(array, host, err);
}

static rd_status paste_from_other_device(array_output *self, const rd_box *box,
                                         const rd_array *block, rd_error *err) {
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_array *copy = NULL;
    RD_TRY(rd_queue_open(rd_buffer_device(self->buffer), &queue, err));
    RD_TRY(rd_array_new(queue, &block->space, self->entry->name, &copy, err));
    RD_TRY(rd_buffer_consume(block->queue, block->buffer, rd_space_bytes(&block->space), fill_array,
                             copy, err));
    RD_TRY(paste(self, box, copy, err));
done:
    rd_array_free(copy);
    rd_queue_close(queue);
    return st;
}

static rd_status put(rd_output *output, const rd_box *box, const rd_array *block, rd_error *err) {
    array_output *self = (array_output *)output;
    if (block->space.dtype != output->space.dtype)
        return rd_fail(err, RD_EINTERNAL, NULL, "a block of %s does not fit an array of %s",
                       rd_space_text(&block->space).text, rd_space_text(&output->space).text);
    pthread_mutex_lock(&self->lock);
    rd_status st = self->buffer || self->fd >= 0 ? RD_OK : choose_place(self, block, err);
    if (st == RD_OK && self->buffer)
        st = rd_buffer_device(self->buffer) == rd_queue_device(block->queue)
                 ? paste(self, box, block, err)
                 : paste_from_other_device(self, box, block, err);
    pthread_mutex_unlock(&self->lock);
    if (st != RD_OK || self->buffer)
        return st;
    return rd_block_download(block, box, rd_entry_write,
                             &(rd_part_writer){self->entry, RD_PART_DATA, self->fd}, err);
}

static rd_status commit(rd_output *output, cJSON *metadata, rd_error *err) {
    array_output *self = (array_output *)output;
    rd_entry *entry = self->entry;
    if (!(entry->metadata = metadata ? cJSON_Duplicate(metadata, true) : cJSON_CreateObject()))
        return rd_fail_memory(err);
    if (self->buffer) {
        entry->part[RD_PART_DATA].buffer = rd_buffer_retain(self->buffer);
        entry->part[RD_PART_DATA].used_at = rd_now();
        entry->made_on_device = true;
        entry->state = RD_ENTRY_ON_DEVICE;
    } else {
        RD_CHECK(rd_entry_commit_file(entry, err));
    }
    if (!self->held)
        return rd_store_publish(self->store, entry, NULL, err);
    RD_CHECK(rd_store_save(self->store, entry, err));
    *self->held = rd_entry_retain(entry);
    return RD_OK;
}

static void close_output(rd_output *output) {
    array_output *self = (array_output *)output;
    if (self->fd >= 0) {
        close(self->fd);
        rd_entry_discard_file(self->entry);
    }
    rd_buffer_release(self->buffer);
    rd_entry_release(self->entry);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

rd_status rd_store_open_output(rd_store *store, const char *name, const rd_space *space,
                               rd_entry **held, rd_output **out, rd_error *err) {
    RD_CHECK(rd_store_check_writable(store, name, err));
    array_output *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    self->output =
        (rd_output){.space = *space, .put = put, .commit = commit, .close = close_output};
    self->store = store;
    self->held = held;
    self->fd = -1;
    pthread_mutex_init(&self->lock, NULL);
    rd_status st = RD_OK;
    RD_TRY(rd_entry_new(store->directory, name, &self->entry, err));
    self->entry->part[RD_PART_DATA].space = *space;
    snprintf(self->entry->format, sizeof self->entry->format, "npy");
    RD_TRY(reserve(self->entry, err));
    *out = &self->output;
    return RD_OK;
done:
    close_output(&self->output);
    return st;
}

rd_status rd_store_array_output(rd_store *store, const char *name, const rd_space *space,
                                rd_output **out, rd_error *err) {
    return rd_store_open_output(store, name, space, NULL, out, err);
}

rd_status rd_store_copy_in(rd_store *store, const char *name, const rd_dataset *dataset,
                           rd_entry **out, rd_error *err) {
    rd_frames *const parts[RD_PART_COUNT] = {dataset->data, dataset->flats, dataset->darks};
    rd_status st = RD_OK;
    rd_entry *entry = NULL;
    int fd = -1;
    RD_CHECK(rd_store_check_writable(store, name, err));
    RD_CHECK(rd_entry_new(store->directory, name, &entry, err));
    for (int i = 0; i < RD_PART_COUNT; i++)
        if (parts[i])
            entry->part[i].space = parts[i]->space;
    entry->flats_before = dataset->flats_before;
    snprintf(entry->format, sizeof entry->format, "%s", dataset->format);
    if (!(entry->metadata = cJSON_Duplicate(dataset->metadata, true)))
        RD_TRY(rd_fail_memory(err));
    RD_TRY(reserve(entry, err));
    RD_TRY(rd_entry_create_file(entry, &fd, err));
    for (int i = 0; i < RD_PART_COUNT; i++)
        if (parts[i])
            RD_TRY(rd_frames_scan(parts[i], rd_entry_write, &(rd_part_writer){entry, i, fd}, err));
    RD_TRY(rd_entry_commit_file(entry, err));
    *out = rd_entry_retain(entry);
done:
    if (fd >= 0) {
        close(fd);
        rd_entry_discard_file(entry);
    }
    rd_entry_release(entry);
    return rd_directory_explain(st, err);
}

rd_status rd_store_put_if(rd_store *store, const char *name, const rd_dataset *dataset,
                          bool read_only, const char *expected, rd_error *err) {
    rd_entry *entry = NULL;
    const rd_status copied = rd_store_copy_in(store, name, dataset, &entry, err);
    if (!entry)
        return copied;
    entry->read_only = read_only;
    const rd_status st = rd_store_publish(store, entry, expected, err);
    rd_entry_release(entry);
    return rd_directory_explain(st, err);
}

rd_status rd_store_put(rd_store *store, const char *name, const rd_dataset *dataset, bool read_only,
                       rd_error *err) {
    return rd_store_put_if(store, name, dataset, read_only, NULL, err);
}
