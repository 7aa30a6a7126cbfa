/* The store's insides, as the files of this folder share them. */
#pragma once

#include "server/store/arrays.h"
#include "server/store/entry.h"

/* It holds a reference to each of the two, which differ while a result waits for its checkpoint. */
typedef struct {
    rd_entry *current;  /* what requests see */
    rd_entry *recorded; /* what the next start would see, or NULL */
} rd_binding;

struct rd_store {
    rd_directory *directory;
    rd_store_options options;
    pthread_mutex_t naming; /* held across a change to both records and bindings; taken first */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    rd_binding *bindings; /* sorted by name; changed under both locks */
    size_t count;
    void *loaded; /* until rd_store_sweep: a tsearch tree of the entries found, by file */
    size_t evictions;
    pthread_t saver;
    bool has_saver, closing;
};

/* arrays.c */
/* Gives a new reference, or NULL. */
rd_entry *rd_store_find(rd_store *store, const char *name);
/* Gives a new reference. */
rd_status rd_store_require(rd_store *store, const char *name, rd_entry **out, rd_error *err);
/* Gives the entry its name; if it is on disk, for good. For `expected`, see rd_store_put_if. */
rd_status rd_store_publish(rd_store *store, rd_entry *entry, const char *expected, rd_error *err);
/* Makes the name last, now that the entry is on disk. Does nothing if it has been replaced. */
rd_status rd_store_record(rd_store *store, rd_entry *entry, rd_error *err);

/* startup.c */
/* The entry that a record describes, which may have been loaded before. Gives a new reference. */
rd_status rd_store_load_entry(rd_store *store, const cJSON *record, rd_entry **out, rd_error *err);

/* intake.c */
/* With `held`, a commit saves the entry and leaves a reference there, and does not publish it. */
rd_status rd_store_open_output(rd_store *store, const char *name, const rd_space *space,
                               rd_entry **held, rd_output **out, rd_error *err);
/* Copies a dataset into a new entry, which is on disk and not yet published. */
rd_status rd_store_copy_in(rd_store *store, const char *name, const rd_dataset *dataset,
                           rd_entry **out, rd_error *err);

/* snapshot.c */
rd_status rd_store_open_entry(rd_store *store, rd_entry *entry, rd_dataset **out, rd_error *err);
const rd_entry *rd_snapshot_entry(const rd_dataset *snapshot);

/* residence.c */
/* Puts the entry's samples on disk, and its record too if it holds a name. */
rd_status rd_store_save(rd_store *store, rd_entry *entry, rd_error *err);
/* Evicts until `bytes` more may stay on the device; false if they never can. */
bool rd_store_admit(rd_store *store, rd_device *device, size_t bytes);
/* The thread that makes checkpoints. */
void *rd_store_saver(void *context);
