/* A list of the numeric datasets of an HDF5 file, for finding a scan's parts by name and shape. */
#pragma once

#include "operators/io/formats/hdf5/h5_file.h"

typedef struct {
    char *path; /* from the root, with a leading slash */
    rd_space space;
    rd_error *fault; /* why it cannot be opened, or NULL */
} rd_h5_entry;

/* Start it as {0}. */
typedef struct {
    rd_h5_entry *entries;
    size_t count, capacity;
} rd_h5_index;

/* Adds what lies below the group `path` ("" for the root), to `levels` of groups below it. */
rd_status rd_h5_index_add(rd_h5 *h5, hid_t file, const char *path, int levels, rd_h5_index *index,
                          rd_error *err);
void rd_h5_index_free(rd_h5_index *index);
/* The first of `names` (NULL-terminated, any letter case) in the group of `path`, or NULL. */
const rd_h5_entry *rd_h5_index_sibling(const rd_h5_index *index, const char *path,
                                       const char *const *names);
