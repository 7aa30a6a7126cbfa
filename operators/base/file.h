/* Whole-file and folder operations. */
#pragma once

#include "operators/base/text.h"

#include <stdint.h>

rd_status rd_file_read(const char *path, size_t max_bytes, rd_text *contents, rd_error *err);
/* Readers see the old contents or the new, never a part. */
rd_status rd_file_write(const char *path, const void *bytes, size_t size, bool durable,
                        rd_error *err);
/* Returns when a file's contents, or a folder's entries, are on the disk. */
rd_status rd_path_sync(const char *path, rd_error *err);
/* Renames; with `durable`, syncs the file first and its folder afterwards. */
rd_status rd_file_commit(const char *temporary, const char *path, bool durable, rd_error *err);
/* Creates an empty file "<prefix>.<random>.part". The caller closes *fd and frees *path. */
rd_status rd_file_temporary(const char *prefix, char **path, int *fd, rd_error *err);
rd_status rd_file_pwrite(int fd, const void *bytes, size_t size, uint64_t offset, rd_error *err);
/* Fails with RD_ESYNTAX when the file ends too soon. */
rd_status rd_file_pread(int fd, void *bytes, size_t size, uint64_t offset, rd_error *err);
rd_status rd_folder_make(const char *path, rd_error *err); /* with its parents */
/* Removes a file or a whole folder, following no link. */
void rd_path_remove(const char *path);
/* Fills `hex` with size - 1 random hexadecimal digits and a NUL. */
rd_status rd_random_hex(char *hex, size_t size, rd_error *err);
