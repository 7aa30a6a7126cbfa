/* Where a result's files are made, and how they get their names. */
#pragma once

#include "operators/io/output/writer.h"

/* Start it as {0}. */
typedef struct {
    char *path;         /* NULL for memory */
    char *samples_path; /* of the file that takes the samples, if that is another */
    char *folder;       /* where a folder's files are made */
    int folder_fd;
    bool fills_folder; /* the path is a folder that stays */
    rd_sink file;
} rd_placing;

rd_status rd_placing_open(rd_placing *placing, const rd_writer *format, const char *path,
                          rd_error *err);
rd_status rd_placing_publish(rd_placing *placing, const rd_write_options *options, rd_error *err);
/* Removes what was not published. */
void rd_placing_close(rd_placing *placing);
