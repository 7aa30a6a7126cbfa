#include "operators/io/files/source.h"

#include "operators/base/text.h"

#include <string.h>

static bool is_within(const char *root, const char *path) {
    size_t length = strlen(root);
    while (length > 0 && root[length - 1] == '/')
        length--;
    return strncmp(path, root, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* Judged by the nearest folder that exists, so that no answer tells what exists outside. */
static bool leads_within(const char *root, char *missing) {
    for (char *slash = NULL; (slash = strrchr(missing, '/'));) {
        *slash = '\0';
        char *real = realpath(*missing ? missing : "/", NULL);
        if (real) {
            const bool within = is_within(root, real);
            free(real);
            return within;
        }
    }
    return false;
}

rd_status rd_path_within(const char *root, const char *name, char **path, rd_error *err) {
    if (!root)
        return rd_fail(err, RD_EFORBIDDEN, NULL,
                       "an uploaded file may not reach another file (%.200s); put the files "
                       "under --data-root and name them, or use the command line",
                       name);
    rd_status st = RD_OK;
    char *joined = NULL;
    RD_CHECK(rd_string_printf(&joined, err, "%s/%s", name[0] == '/' ? "" : root, name));
    char *real = realpath(joined, NULL);
    if (!real)
        st = rd_fail_errno(err, "cannot open %.200s", name);
    if (real ? !is_within(root, real) : !leads_within(root, joined))
        st = rd_fail(err, RD_EFORBIDDEN, NULL,
                     "%.200s lies outside the permitted folder (--data-root)", name);
    free(joined);
    if (st == RD_OK)
        *path = real;
    else
        free(real);
    return st;
}

rd_status rd_path_beside(const char *root, const char *file, const char *name, char **path,
                         rd_error *err) {
    if (!root || !file || name[0] == '/')
        return rd_path_within(file ? root : NULL, name, path, err);
    char *real = realpath(file, NULL);
    if (!real)
        return rd_fail_errno(err, "cannot open %.200s", name);
    char *joined = NULL;
    rd_status st =
        rd_string_printf(&joined, err, "%.*s%s", (int)(rd_base_name(real) - real), real, name);
    if (st == RD_OK && (st = rd_path_within(root, joined, path, err)) != RD_OK)
        rd_error_set(err, st, NULL,
                     st == RD_ENOTFOUND ? "the file %.200s is missing"
                                        : "%.200s is unreadable, or lies outside the permitted "
                                          "folder (--data-root)",
                     name);
    free(joined);
    free(real);
    return st;
}

const char *rd_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *rd_inner_path(const char *name) {
    const char *mark = name ? strstr(name, "::/") : NULL;
    return mark ? mark + 2 : NULL;
}
