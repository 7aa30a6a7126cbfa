/* Named arrays. Everything here may be used from any thread.
 *
 * An array's samples are in a file, on a device, or both. A result that is made on a device stays
 * there, and a thread of the store saves it to its file afterwards: a checkpoint. Until then,
 * the version that it replaces stays on disk, and is the one that a crash leaves. */
#pragma once

#include "operators/engine/inputs.h"
#include "server/store/directory.h"

typedef struct rd_store rd_store;

typedef struct {
    size_t max_resident;     /* bytes that arrays may hold on each device; 0: a quarter of it */
    double checkpoint_delay; /* seconds for which a result may be on the device alone */
} rd_store_options;

typedef struct {
    size_t arrays, unsaved, resident_bytes, evictions;
} rd_store_counts;

typedef struct {
    char id[RD_ID_SIZE]; /* empty when there is no such name; else its datasets' `version` */
    double written_at;   /* as rd_wall_time counts */
} rd_array_version;

/* The directory, and the devices that arrays get to, outlive the store. */
rd_status rd_store_open(rd_directory *directory, const rd_store_options *options, rd_store **out,
                        rd_error *err);
/* Removes the files that neither a name nor a job claims. Call it once the jobs are loaded. */
void rd_store_sweep(rd_store *store);
/* Close datasets and outputs first, and flush what is to be kept. */
void rd_store_close(rd_store *store);

/* A snapshot: it stays whole if the name is replaced or deleted meanwhile. */
rd_status rd_store_open_array(rd_store *store, const char *name, rd_dataset **out, rd_error *err);
/* The store, as computations see it. */
rd_named_arrays rd_store_arrays(rd_store *store);
/* Says where the samples of the inputs that are saved snapshots lie, by name. A process with no
 * store can then read them through rd_loan_arrays, for as long as the snapshots last. */
rd_status rd_inputs_lend(const rd_inputs *inputs, cJSON **loans, rd_error *err);
/* `loans` outlives the arrays that are opened. */
rd_named_arrays rd_loan_arrays(const cJSON *loans);
/* Refuses a bad name, and a read-only array. */
rd_status rd_store_check_writable(rd_store *store, const char *name, rd_error *err);
/* An output that becomes the array `name` when it is committed. */
rd_status rd_store_array_output(rd_store *store, const char *name, const rd_space *space,
                                rd_output **out, rd_error *err);
/* Copies a whole dataset (data, flats, darks and metadata) to disk under `name`. */
rd_status rd_store_put(rd_store *store, const char *name, const rd_dataset *dataset, bool read_only,
                       rd_error *err);
/* With `expected`, these two give RD_ECONFLICT unless that is still the id of the name's version.
 */
rd_status rd_store_put_if(rd_store *store, const char *name, const rd_dataset *dataset,
                          bool read_only, const char *expected, rd_error *err);
rd_status rd_store_delete(rd_store *store, const char *name, const char *expected, rd_error *err);

/* Shape, type, state and location, with the metadata. */
rd_status rd_store_describe(rd_store *store, const char *name, cJSON **out, rd_error *err);
/* A list of descriptions without metadata, by name; NULL when memory runs out. */
cJSON *rd_store_list(rd_store *store);
rd_store_counts rd_store_get_counts(rd_store *store);
rd_array_version rd_store_version(rd_store *store, const char *name);
/* The device that holds the array, or NULL. */
rd_device *rd_store_device_of(rd_store *store, const char *name);

/* Returns when the named array, or every array for NULL, is safe on disk. */
rd_status rd_store_flush(rd_store *store, const char *name, rd_error *err);
/* An rd_reclaim_fn, with the store as its context: evicts arrays, the least recently used first. */
bool rd_store_reclaim(void *context, rd_device *device, size_t bytes);
