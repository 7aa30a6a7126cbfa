/* A file being written, in memory or on disk. It gets its name only when it is committed. */
#pragma once

#include "operators/io/files/bytes.h"
#include "operators/io/files/pages.h"

/* What is no larger than this takes no detour through the scratch folder. */
enum { RD_SMALL_BYTES = 32 << 20 };

/* Start it as {0}, which is an empty file in memory. */
typedef struct {
    bool on_disk;
    rd_text memory;
    int fd;
    char *temporary; /* the path until the commit; NULL for a file without a name */
    uint64_t size, size_limit;
    rd_mapping *mapping; /* see rd_sink_share */
} rd_sink;

/* A new file that can be committed as `path`. Unless it `needs_name`, it has none till then where
 * the file system allows, so a killed process leaves nothing. What one did leave is removed. */
rd_status rd_sink_create(rd_sink *sink, const char *path, bool needs_name, rd_error *err);
/* A nameless file of `size` bytes, ready for several writers; in memory if it is small. */
rd_status rd_sink_scratch(rd_sink *sink, const char *folder, uint64_t size, rd_error *err);
/* Fails with RD_ENOSPACE unless `extra` more bytes would fit. */
rd_status rd_sink_check_room(const rd_sink *sink, uint64_t extra, rd_error *err);
/* Extends the file to `size`, below which several threads may then write at once. */
rd_status rd_sink_share(rd_sink *sink, uint64_t size, rd_error *err);
/* Says that all of a shared file is about to be written. */
void rd_sink_allocate(rd_sink *sink);
rd_status rd_sink_write(rd_sink *sink, uint64_t offset, const void *bytes, size_t size,
                        rd_error *err);
/* Writes `text` at the end, and empties it. */
rd_status rd_sink_drain(rd_sink *sink, rd_text *text, rd_error *err);
/* For reading it back; good until the file next grows. */
rd_bytes rd_sink_bytes(const rd_sink *sink);
rd_status rd_sink_commit(rd_sink *sink, const char *path, bool durable, rd_error *err);
/* Removes what was not committed. */
void rd_sink_close(rd_sink *sink);

/* Makes the folder "<prefix>.<random>.part", and removes those that killed processes left. The
 * caller frees *path, and closes *fd once it is done with the folder. */
rd_status rd_folder_temporary(const char *prefix, char **path, int *fd, rd_error *err);
/* Rewords a failed operation on a file, so that it names `what` in place of a path. */
rd_status rd_error_without_path(rd_error *err, const char *what);
