/* Named arrays. Everything here may be used from any thread.
 *
 * An array's samples are in a file, on a device, or both. A result that is made on a device stays
 * there, and a thread of the store saves it to its file afterwards: a checkpoint. */
#pragma once

#include "operators/io/input/open.h"
#include "operators/io/output/output.h"
#include "server/store/directory.h"

typedef struct rd_store rd_store;

typedef struct {
    size_t max_resident;     /* bytes that arrays may hold on each device; 0: a quarter of it */
    double checkpoint_delay; /* seconds for which a result may be on the device alone */
} rd_store_options;

typedef struct {
    size_t arrays, unsaved, resident_bytes, evictions;
} rd_store_counts;

/* The directory, and the devices that arrays get to, outlive the store. */
rd_status rd_store_open(rd_directory *directory, const rd_store_options *options, rd_store **out,
                        rd_error *err);
/* Close datasets and outputs first, and flush what is to be kept. */
void rd_store_close(rd_store *store);

/* A snapshot: it stays whole if the name is replaced or deleted meanwhile. */
rd_status rd_store_open_array(rd_store *store, const char *name, rd_dataset **out, rd_error *err);
/* Says where a saved snapshot's samples lie, so that a process with no store can read them with
 * rd_loan_open for as long as the snapshot, or the array, lasts. */
rd_status rd_snapshot_lend(const rd_dataset *snapshot, cJSON **loan, rd_error *err);
/* The loan outlives the dataset. */
rd_status rd_loan_open(const cJSON *loan, rd_dataset **out, rd_error *err);
/* Refuses a bad name, and a read-only array. */
rd_status rd_store_check_writable(rd_store *store, const char *name, rd_error *err);
/* An output that becomes the array `name` when it is committed. */
rd_status rd_store_array_output(rd_store *store, const char *name, const rd_space *space,
                                rd_output **out, rd_error *err);
/* Copies a whole dataset (data, flats, darks and metadata) to disk under `name`. */
rd_status rd_store_put(rd_store *store, const char *name, const rd_dataset *dataset, bool read_only,
                       rd_error *err);
rd_status rd_store_delete(rd_store *store, const char *name, rd_error *err);

/* Shape, type, state and location, with the metadata. */
rd_status rd_store_describe(rd_store *store, const char *name, cJSON **out, rd_error *err);
/* A list of descriptions without metadata, by name; NULL when memory runs out. */
cJSON *rd_store_list(rd_store *store);
rd_store_counts rd_store_get_counts(rd_store *store);
/* When the name was last given new contents, as rd_wall_time counts; 0 if there is no such name. */
double rd_store_written_at(rd_store *store, const char *name);
/* The device that holds the array, or NULL. */
rd_device *rd_store_device_of(rd_store *store, const char *name);

/* Returns when the named array, or every array for NULL, is safe on disk. */
rd_status rd_store_flush(rd_store *store, const char *name, rd_error *err);
/* An rd_reclaim_fn, with the store as its context: evicts arrays, the least recently used first. */
bool rd_store_reclaim(void *context, rd_device *device, size_t bytes);
