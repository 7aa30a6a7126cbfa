/* The store's insides. An entry is one version of a named array; its samples never change. */
#pragma once

#include "server/store/arrays.h"

#include <pthread.h>
#include <stdint.h>

#define RD_ARRAY_RECORD "array"

enum { RD_PART_DATA, RD_PART_FLATS, RD_PART_DARKS, RD_PART_COUNT };

typedef enum {
    RD_ENTRY_SAVED,
    RD_ENTRY_UNSAVED, /* only on a device */
    RD_ENTRY_LOST     /* it was unsaved when the service died, or its file is gone */
} rd_entry_state;

typedef struct {
    rd_space space;    /* of rank 0 when the part is absent */
    rd_buffer *buffer; /* the copy on a device, or NULL */
    double used_at;
} rd_part;

typedef struct rd_entry rd_entry;
struct rd_entry {
    rd_store *store;
    char name[129], format[16];
    char file[25]; /* in the folder of arrays: the parts' samples, one after another */
    char *path;
    size_t flats_before;
    cJSON *metadata;
    bool read_only, made_on_device;
    double written_at;
    size_t reserved;          /* of the quota */
    pthread_mutex_t transfer; /* one upload or checkpoint at a time */

    /* Under the store's lock, as are the parts' buffers. */
    rd_part part[RD_PART_COUNT];
    rd_entry_state state;
    rd_entry *next;
    size_t references;
    bool named;      /* otherwise the file goes with the last reference */
    double save_due; /* on rd_now's clock */
};

struct rd_store {
    rd_directory *directory;
    rd_store_options options;
    pthread_mutex_t naming; /* held across a change to both the records and the list; taken first */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    rd_entry *entries; /* sorted by name */
    size_t evictions;
    pthread_t saver;
    bool has_saver, closing;
};

/* entry.c */
rd_status rd_entry_new(rd_store *store, const char *name, rd_entry **out, rd_error *err);
rd_status rd_entry_from_record(rd_store *store, const char *name, const cJSON *record,
                               rd_entry **out, rd_error *err);
/* It refers to the entry's metadata; NULL when memory runs out. */
cJSON *rd_entry_record(const rd_entry *entry);
/* The members of a record that describe the parts, but for the data, which the record itself does.
 */
extern const char *const rd_part_names[RD_PART_COUNT];
rd_status rd_record_space(const cJSON *object, rd_space *space, rd_error *err);
rd_status rd_entry_write_record(const rd_entry *entry, rd_error *err);
void rd_entry_release(rd_entry *entry);
/* Where a part starts in the file; for RD_PART_COUNT, the file's size. */
uint64_t rd_entry_offset(const rd_entry *entry, int part);
/* Call it under the store's lock. */
cJSON *rd_entry_describe(const rd_entry *entry);

/* entry_file.c */
typedef struct {
    const rd_entry *entry;
    int part, fd;
} rd_part_writer;
rd_status rd_entry_read(const rd_entry *entry, int part, const rd_box *box, void *host,
                        rd_error *err);
/* An rd_block_fn for an rd_part_writer. */
rd_status rd_entry_write(void *writer, const rd_box *box, const void *host, rd_error *err);
/* Creates the entry's file under a temporary name, and later makes it durable under its own. */
rd_status rd_entry_create_file(const rd_entry *entry, int *fd, rd_error *err);
rd_status rd_entry_commit_file(const rd_entry *entry, rd_error *err);
void rd_entry_discard_file(const rd_entry *entry);

/* arrays.c */
/* Gives a new reference, or NULL. */
rd_entry *rd_store_find(rd_store *store, const char *name);
/* Records the entry and gives it its name; the store takes a reference of its own. */
rd_status rd_store_publish(rd_entry *entry, rd_error *err);

/* snapshot.c */
rd_status rd_entry_open(rd_entry *entry, rd_dataset **out, rd_error *err);
const rd_entry *rd_snapshot_entry(const rd_dataset *snapshot);

/* residence.c */
/* Evicts until `bytes` more may stay on the device; false if they never can. */
bool rd_store_admit(rd_store *store, rd_device *device, size_t bytes);
/* The thread that makes checkpoints. */
void *rd_store_saver(void *context);
