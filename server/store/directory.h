/* The data directory, which one service holds at a time. docs/operations.md gives its layout. */
#pragma once

#include "server/store/database.h"

#include <stdatomic.h>

typedef struct {
    char *path;
    char *arrays, *jobs; /* the folders of the things that the records describe */
    char *scratch;       /* emptied at each start */
    rd_database *database;
    size_t quota; /* 0 for none */
    atomic_size_t used;
    int lock;
} rd_directory;

rd_status rd_directory_open(const char *path, size_t quota, rd_directory **out, rd_error *err);
/* One of the user's own data directories: the one that a service with this --port had before, or
 * else one that no service has had. */
rd_status rd_directory_open_default(int port, size_t quota, rd_directory **out, rd_error *err);
void rd_directory_close(rd_directory *directory);

/* Counts bytes against the quota, or refuses them. */
rd_status rd_directory_reserve(rd_directory *directory, size_t bytes, rd_error *err);
/* Adds the cure to the error of a full disk, unless that names a flag already; gives `st` back. */
rd_status rd_directory_explain(rd_status st, rd_error *err);
/* Counts bytes that are on disk already. */
void rd_directory_charge(rd_directory *directory, size_t bytes);
void rd_directory_release(rd_directory *directory, size_t bytes);

/* Visits a folder's entries, but for hidden ones, until a visit fails. */
typedef rd_status rd_folder_entry_fn(void *context, const char *path, const char *name,
                                     rd_error *err);
rd_status rd_folder_each(const char *folder, rd_folder_entry_fn *visit, void *context,
                         rd_error *err);
/* Removes the entries of a folder that `keep` does not claim: what a crash left behind. */
void rd_folder_sweep(const char *folder, bool (*keep)(void *context, const char *name),
                     void *context);
/* The total size of the files directly in a folder. */
size_t rd_folder_bytes(const char *folder);
