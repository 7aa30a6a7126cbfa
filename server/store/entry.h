/* An entry is one version of a named array; its samples never change. On disk it is two files in
 * the folder of arrays: FILE with the samples, and FILE.json, its record, while it holds the name.
 */
#pragma once

#include "operators/io/blocks/frames.h"
#include "operators/runtime/buffer.h"
#include "server/store/directory.h"

#include <pthread.h>
#include <stdint.h>

enum { RD_PART_DATA, RD_PART_FLATS, RD_PART_DARKS, RD_PART_COUNT };

typedef enum {
    RD_ENTRY_ON_DISK,
    RD_ENTRY_ON_DEVICE, /* and not yet in its file */
    RD_ENTRY_LOST       /* its file is missing, or has the wrong size */
} rd_entry_state;

typedef struct {
    rd_space space;    /* of rank 0 when the part is absent */
    rd_buffer *buffer; /* the copy on a device, or NULL */
    double used_at;
} rd_entry_part;

typedef struct rd_entry {
    rd_directory *directory;
    char name[129], format[16];
    char file[RD_ID_SIZE]; /* holds the parts' samples, one after another */
    char *path;
    size_t flats_before;
    cJSON *metadata;
    bool read_only;
    double written_at;
    size_t reserved;          /* of the quota */
    pthread_mutex_t transfer; /* one upload or checkpoint at a time */
    atomic_size_t references;
    /* The file is removed with the last reference, unless the next start will need it. */
    atomic_bool needed_after_exit;

    /* Under the store's lock. */
    rd_entry_part part[RD_PART_COUNT];
    rd_entry_state state;
    bool made_on_device;
    double save_due; /* on rd_now's clock */
} rd_entry;

/* entry.c */
rd_status rd_entry_new(rd_directory *directory, const char *name, rd_entry **out, rd_error *err);
rd_entry *rd_entry_retain(rd_entry *entry);
void rd_entry_release(rd_entry *entry);
/* Where a part starts in the file; for RD_PART_COUNT, the file's size. */
uint64_t rd_entry_offset(const rd_entry *entry, int part);
/* NULL when memory runs out. */
cJSON *rd_entry_record(const rd_entry *entry);
rd_status rd_entry_from_record(rd_directory *directory, const cJSON *record, rd_entry **out,
                               rd_error *err);
/* The shape and type that a record gives one part; of rank 0 when the part is absent. */
rd_status rd_record_space(const cJSON *record, int part, rd_space *space, rd_error *err);
/* Call these two under the store's lock. */
void rd_entry_leave_devices(rd_entry *entry);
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
/* The samples are written under a temporary name, and then made durable under their own. */
rd_status rd_entry_create_file(const rd_entry *entry, int *fd, rd_error *err);
rd_status rd_entry_commit_file(const rd_entry *entry, rd_error *err);
void rd_entry_discard_file(const rd_entry *entry);
rd_status rd_entry_write_record(const rd_entry *entry, rd_error *err);
rd_status rd_entry_remove_record(const rd_entry *entry, rd_error *err);
