/* The path that a user names for a result: whether it may be written, and how it is replaced. */
#pragma once

#include "operators/base/text.h"
#include "operators/io/files/file_set.h"

/* What may be replaced, beside an empty file or folder. */
typedef enum { RD_REPLACE_NONE, RD_REPLACE_RESULTS, RD_REPLACE_TEXT, RD_REPLACE_ANY } rd_replacing;

bool rd_target_is_folder(const char *path);
/* Follows links, also one whose target is yet to be made. The caller frees *real. */
rd_status rd_target_resolve(const char *path, char **real, rd_error *err);
/* The same below `root`; RD_EFORBIDDEN if it leads outside. A closing slash stays. */
rd_status rd_target_within(const char *root, const char *name, char **path, rd_error *err);
rd_status rd_target_check(const char *path, rd_replacing replacing, rd_error *err);
/* Refuses one of the inputs, and a folder that holds one. */
rd_status rd_target_check_apart(const char *path, const rd_file_set *inputs, rd_error *err);
rd_status rd_target_write(const char *path, const rd_text *text, bool durable, rd_error *err);
/* Gives a file, or all in a folder, the permissions of the folder that it is in. */
void rd_target_share(const char *path);
