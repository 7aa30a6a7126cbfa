/* The files of a series: those given, and the contents of folders and ZIP archives. */
#pragma once

#include "operators/io/formats/format.h"

typedef struct {
    rd_source source; /* owns its name and path */
    bool owns_bytes;
    bool found; /* in a folder or archive, so nobody chose it or its place in the order */
} rd_listed;

/* Start it as {0}. */
typedef struct {
    rd_listed *files;
    size_t count, capacity;
    char *unpacked; /* a scratch folder, or NULL */
    int unpacked_fd;
} rd_listing;

bool rd_source_is_folder(const rd_source *source);
/* Copies the name and path. With `owns_bytes`, takes over the bytes even on failure. */
rd_status rd_listing_add(rd_listing *listing, rd_listed file, rd_error *err);
/* Goes a few levels down. Names are relative to the folder. */
rd_status rd_listing_add_folder(rd_listing *listing, const rd_source *folder, rd_error *err);
/* zip.c */
rd_status rd_listing_add_zip(rd_listing *listing, const rd_source *source,
                             const rd_read_options *options, rd_error *err);
void rd_listing_free(rd_listing *listing);
/* What operating systems leave in folders. */
bool rd_name_is_hidden(const char *name);
