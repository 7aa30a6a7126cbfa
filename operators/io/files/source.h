/* Where a file's bytes are: in memory, or on disk. */
#pragma once

#include "operators/base/error.h"

typedef struct {
    const char *name; /* as the user knows it; only for messages and for ordering a series */
    const char *path; /* a file or a folder; NULL when the bytes are in memory */
    const void *bytes;
    size_t size;
    /* The folder, with no link in its own path, within which this file may reach others (links,
     * side files, a folder's entries). NULL, as for an upload: it reaches none. */
    const char *root;
    bool in_folder; /* it came with a whole folder, and `name` is its path there */
} rd_source;

/* Resolves `name` below `root`, links included; RD_EFORBIDDEN if it leads outside. The caller
 * frees *path. */
rd_status rd_path_within(const char *root, const char *name, char **path, rd_error *err);
/* The same for a name that `file` refers to, and that starts from its folder. */
rd_status rd_path_beside(const char *root, const char *file, const char *name, char **path,
                         rd_error *err);
/* The "/path" of a name FILE::/path, or NULL. */
const char *rd_inner_path(const char *name);
/* What follows the last slash. */
const char *rd_base_name(const char *path);
