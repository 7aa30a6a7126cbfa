/* The files on disk that an input is read from, each as it was when it was first opened. NULL is
 * the empty set. Several threads may add to a set at once; the other calls come afterwards. */
#pragma once

#include "operators/base/hash.h"
#include "operators/io/files/source.h"

#include <sys/stat.h>

typedef struct rd_file_set rd_file_set;

rd_status rd_file_set_new(rd_file_set **out, rd_error *err);
void rd_file_set_free(rd_file_set *set);
/* Adds a file that is about to be read. A source without a root is passed over: it is in memory,
 * or is radond's own copy of an upload or of an archive's entry. */
rd_status rd_file_set_add(rd_file_set *set, const rd_source *source, rd_error *err);
/* Of the names, sizes and modification times. Folders do not count, so that machines which mount
 * the files in different places agree. */
rd_digest rd_file_set_digest(const rd_file_set *set);
/* RD_ECONFLICT, naming the file, if one has been changed, replaced or removed. */
rd_status rd_file_set_check_unchanged(const rd_file_set *set, rd_error *err);
/* Whether this file is in the set, under any name. */
bool rd_file_set_has(const rd_file_set *set, const struct stat *file);
