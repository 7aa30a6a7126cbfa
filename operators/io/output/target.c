#include "operators/io/output/target.h"

#include "operators/io/formats/document.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

typedef struct {
    char text[2 * PATH_MAX + 2];
} long_path;

static long_path joined(const char *folder, const char *name) {
    long_path path;
    snprintf(path.text, sizeof path.text, "%.*s/%.*s", PATH_MAX, *name == '/' ? "" : folder,
             PATH_MAX, name);
    return path;
}

static long_path folder_of(const char *path) {
    long_path copy = joined(".", path), folder;
    snprintf(folder.text, sizeof folder.text, "%s", dirname(copy.text));
    return folder;
}

bool rd_target_is_folder(const char *path) {
    struct stat status;
    return path && *path &&
           (path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

rd_status rd_target_resolve(const char *path, char **real, rd_error *err) {
    long_path at = joined(".", path);
    char link[PATH_MAX] = "";
    if ((*real = realpath(path, NULL)))
        return RD_OK;
    for (size_t end = strlen(at.text); end > 1 && at.text[end - 1] == '/';)
        at.text[--end] = '\0';
    for (ssize_t links = 0, size = 0;
         links < MOST_LINKS && (size = readlink(at.text, link, sizeof link - 1)) > 0; links++) {
        link[size] = '\0';
        at = joined(folder_of(at.text).text, link);
    }
    char *folder = realpath(folder_of(at.text).text, NULL);
    if (!folder)
        return rd_fail_errno(err, "cannot create %s", rd_base_name(path));
    const rd_status st = rd_string_printf(real, err, "%s/%s", folder, rd_base_name(at.text));
    free(folder);
    return st;
}

rd_status rd_target_within(const char *root, const char *name, char **path, rd_error *err) {
    const long_path named = joined(root, name);
    const size_t length = strlen(root) > 1 ? strlen(root) : 0;
    char *real = NULL, *folder = NULL;
    rd_status st = rd_path_within(root, folder_of(named.text).text, &folder, err);
    if (st == RD_OK)
        st = rd_target_resolve(named.text, &real, err);
    if (st == RD_OK && strncmp(real, root, length) == 0 && real[length] == '/' && real[length + 1])
        st = rd_string_printf(path, err, "%s%s", real, rd_target_is_folder(named.text) ? "/" : "");
    else if (st == RD_ENOTFOUND)
        st = rd_fail(err, RD_ENOTFOUND, "output",
                     "the folder of %.200s does not exist under --output-root", name);
    else
        st = rd_fail(err, RD_EFORBIDDEN, "output",
                     "%.200s lies outside the permitted folder (--output-root)", name);
    free(folder);
    free(real);
    return st;
}

static bool has_text(const char *path, const char *text) {
    FILE *file = fopen(path, "rbe");
    char start[4096];
    const size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return memmem(start, size, text, strlen(text));
}

/* A table bears no mark, so any may be one. */
static bool is_result(const char *path, rd_replacing replacing) {
    const char *extension = strrchr(rd_base_name(path), '.');
    if ((extension && strcasecmp(extension, ".csv") == 0) || has_text(path, RD_DOCUMENT_MARK) ||
        (replacing == RD_REPLACE_TEXT &&
         (has_text(path, "%%MatrixMarket") || has_text(path, "{\""))))
        return true;
    rd_error ignored;
    rd_dataset dataset = {0};
    const rd_read_options options =
        rd_read_options_complete(&(rd_read_options){.max_memory = 1 << 28});
    rd_reading_open(&(rd_reading){&(rd_source){path, path, .root = "/"}, &options,
                                  .in_series = true, .nested = true, .shape_only = true},
                    &dataset, &ignored);
    const bool is_ours = rd_json_get(dataset.metadata, "radond") ||
                         (dataset.data && strcmp(dataset.format, "csv") == 0 && extension &&
                          strcasecmp(extension, ".txt") == 0);
    rd_dataset_clear(&dataset);
    return is_ours;
}

/* What a killed run has left does not count, and nor does what a file system keeps in its top
 * folder. */
static bool is_empty_folder(const char *path) {
    DIR *listing = opendir(path);
    const struct dirent *entry = NULL;
    while (listing && (entry = readdir(listing)) &&
           (strspn(entry->d_name, ".") == strlen(entry->d_name) ||
            strncmp(entry->d_name, ".radond.", 8) == 0 || strcmp(entry->d_name, "lost+found") == 0))
        continue;
    if (listing)
        closedir(listing);
    return !entry;
}

static rd_status check_real(const char *path, const char *real, rd_replacing replacing,
                            rd_error *err) {
    struct stat status;
    const bool exists = stat(real, &status) == 0, is_folder = exists && S_ISDIR(status.st_mode);
    if (access(is_folder ? real : folder_of(real).text, W_OK | X_OK) != 0 ||
        (exists && access(real, W_OK) != 0))
        return rd_fail_errno(err, "cannot create %s", rd_base_name(real));
    if (!exists || replacing == RD_REPLACE_ANY ||
        (is_folder ? is_empty_folder(real) : status.st_size == 0 && replacing != RD_REPLACE_NONE))
        return RD_OK;
    if (replacing != RD_REPLACE_NONE &&
        (is_folder ? has_text(joined(real, ".zattrs").text, RD_DOCUMENT_MARK) ||
                         has_text(joined(real, "zarr.json").text, RD_DOCUMENT_MARK)
                   : is_result(real, replacing)))
        return RD_OK;
    return rd_fail(err, RD_ECONFLICT, "overwrite", "%s %s; write to another name, or give %s",
                   replacing == RD_REPLACE_NONE ? rd_base_name(real) : path,
                   is_folder                      ? "is a folder that is not empty"
                   : replacing == RD_REPLACE_NONE ? "exists"
                                                  : "exists, and is no result of radond's",
                   replacing == RD_REPLACE_NONE ? "overwrite=true" : "--overwrite");
}

rd_status rd_target_check(const char *path, rd_replacing replacing, rd_error *err) {
    char *real = NULL;
    RD_CHECK(rd_target_resolve(path, &real, err));
    const rd_status st = check_real(path, real, replacing, err);
    free(real);
    return st;
}

rd_status rd_target_check_apart(const char *path, const rd_file_set *inputs, rd_error *err) {
    struct stat status;
    bool is_input = stat(path, &status) == 0 && rd_file_set_has(inputs, &status);
    DIR *listing = opendir(path);
    for (const struct dirent *entry = NULL; listing && !is_input && (entry = readdir(listing));)
        is_input = fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
                   rd_file_set_has(inputs, &status);
    if (listing)
        closedir(listing);
    return is_input ? rd_fail(err, RD_EINVALID, "output", "%s %s an input; write to another name",
                              *rd_base_name(path) ? rd_base_name(path) : path,
                              listing ? "holds" : "is also")
                    : RD_OK;
}

rd_status rd_target_write(const char *path, const rd_text *text, bool durable, rd_error *err) {
    rd_status st = RD_OK;
    rd_sink sink = {0};
    char *real = NULL;
    RD_TRY(rd_target_resolve(path, &real, err));
    RD_TRY(rd_sink_create(&sink, real, false, err));
    RD_TRY(rd_sink_write(&sink, 0, text->data, text->size, err));
    RD_TRY(rd_sink_commit(&sink, real, durable, err));
done:
    rd_sink_close(&sink);
    free(real);
    return st;
}

void rd_target_share(const char *path) {
    struct stat folder;
    FTS *walk =
        stat(folder_of(path).text, &folder) == 0
            ? fts_open((char *const[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL)
            : NULL;
    for (const FTSENT *entry = NULL; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_F)
            chmod(entry->fts_accpath, folder.st_mode & (entry->fts_info == FTS_D ? 02775 : 0664));
    if (walk)
        fts_close(walk);
}
