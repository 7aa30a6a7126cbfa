/* HDF5 files and their arrays. Such a file can name other files in three ways: by links, external
 * storage and virtual datasets. All three are followed here, within the source's root, and never by
 * the library. */
#pragma once

#include "operators/io/formats/format.h"

#include <hdf5.h>

#ifndef H5_HAVE_THREADSAFE
#error "radond needs a thread-safe HDF5, such as that of Debian and Ubuntu"
#endif

/* The attribute that holds the metadata document. */
#define RD_H5_DOCUMENT "radond"

typedef struct {
    rd_reading *reading;
    size_t steps; /* links followed so far; bounded, because they can form loops */
    int depth;
    /* While not NULL, an array's frames that were never written are marked here, and not refused.
     */
    bool *unwritten;
} rd_h5;

/* Call before any use of the library on a thread. */
void rd_h5_enter(void);
/* Closes a handle of any kind, unless it is invalid. */
void rd_h5_close(hid_t handle);
/* Describes the library's last failure on this thread. */
void rd_h5_describe(rd_error *err, rd_status status, const char *action);
#define rd_h5_damaged(err) (rd_h5_describe(err, RD_ESYNTAX, "the HDF5 file is damaged"), RD_ESYNTAX)
/* A file access list; with `in_memory`, *name becomes a name that no other open file has. */
hid_t rd_h5_access(bool in_memory, rd_label *name);
/* The little-endian type of such samples, which the caller closes. */
hid_t rd_h5_type(rd_dtype dtype);

rd_status rd_h5_open_source(const rd_source *source, hid_t *file, rd_error *err);
/* The path of the file that holds `object`, as it may be given to rd_path_beside; NULL for a file
 * in memory. The caller frees it. */
char *rd_h5_file_path(const rd_h5 *h5, hid_t object);
/* Opens the file `name`, which the file of `object` refers to. */
rd_status rd_h5_open_beside(rd_h5 *h5, hid_t object, const char *name, hid_t *file, rd_error *err);
/* Opens the group or dataset at `path` from `start`; RD_ENOTFOUND if there is none. */
rd_status rd_h5_find(rd_h5 *h5, hid_t start, const char *path, hid_t *object, rd_error *err);
/* Appends a text attribute, if there is one. */
void rd_h5_attribute(hid_t object, const char *name, rd_text *text);
/* A number attribute, or `fallback`. */
double rd_h5_number(hid_t object, const char *name, double fallback);

/* h5_array.c */
rd_status rd_h5_mark_unwritten(bool *unwritten, size_t first, size_t end, rd_error *err);
rd_status rd_h5_space(hid_t dataset, rd_space *space, rd_error *err);
/* Leaves the caller's handle to the caller. */
rd_status rd_h5_array(rd_h5 *h5, hid_t dataset, rd_frames **out, rd_error *err);
rd_status rd_h5_array_at(rd_h5 *h5, hid_t start, const char *path, rd_frames **out, rd_error *err);

/* h5_chunks.c: wraps the library's own reading of a chunked dataset in a parallel one, where it
 * can. `bytes` is the dataset's file, or closed; it may be taken over. */
rd_status rd_h5_chunks(hid_t dataset, hid_t creation, rd_bytes *bytes, bool big_endian,
                       rd_frames **frames, rd_error *err);

/* h5_virtual.c */
bool rd_h5_virtual_is_bounded(hid_t creation);
rd_status rd_h5_virtual(rd_h5 *h5, hid_t dataset, hid_t creation, const rd_space *space,
                        rd_frames **out, rd_error *err);

/* The library crashes or spins on some damaged files. A program may set this to a function that
 * refuses those, by trying them in another process. */
extern rd_status (*rd_h5_trial)(const rd_reading *reading, rd_error *err);

/* h5_scan.c: finds the projections, flats, darks and angles. */
rd_status rd_h5_read(rd_reading *reading, rd_dataset *dataset, rd_error *err);
