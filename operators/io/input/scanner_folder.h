/* Which of a folder's files make up the scan that a scanner's settings describe. */
#pragma once

#include "operators/io/input/listing.h"
#include "operators/io/scanners/scanner.h"

/* Start it as {0}. The caller frees the acquisition. */
typedef struct {
    const rd_scanner *scanner; /* NULL when no settings were found */
    const rd_source *settings;
    rd_acquisition acquisition;
    char folder[1024]; /* of the frames, with its last slash */
    size_t frames;     /* 0 when none has the name that the settings give */
} rd_scanner_folder;

/* Takes these settings in place of those that `best` has, if they say more of the same scan. */
rd_status rd_scanner_folder_consider(const rd_listing *listing, const rd_source *settings,
                                     const rd_read_options *options, rd_scanner_folder *best,
                                     rd_error *err);
/* Reads the chosen settings once more, now with their warnings. */
rd_status rd_scanner_folder_report(const rd_listing *listing, const rd_reading *reading,
                                   rd_scanner_folder *scan, rd_error *err);
/* Whether a file of this name lies where the frames do. */
bool rd_scanner_folder_holds(const rd_scanner_folder *scan, const char *name);
