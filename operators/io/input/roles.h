/* Sorts the files of a series into projections, flats, darks, side files and strays. */
#pragma once

#include "operators/io/input/scanner_folder.h"

typedef struct {
    const rd_source **sources; /* in order */
    size_t count;
} rd_file_group;

/* Start it as {0}. It points into the listing. */
typedef struct {
    rd_file_group data, flats, darks;
    size_t flats_before; /* files, when there are also flats from after the scan; else 0 */
    bool is_numbered;    /* the names gave the order of the projections */
    rd_scanner_folder scan;
} rd_roles;

/* Reads the side files into `metadata`, and warns of strays. `settings` is the name of the
 * scanner's file to go by, or NULL. */
rd_status rd_roles_assign(const rd_listing *listing, const rd_reading *reading,
                          const char *settings, rd_roles *roles, cJSON *metadata, rd_error *err);
void rd_roles_free(rd_roles *roles);
