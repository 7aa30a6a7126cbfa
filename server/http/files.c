/* /v1/files */
#include "operators/io/input/listing.h"
#include "operators/io/input/names.h"
#include "operators/io/scanners/scanner.h"
#include "operators/text/members.h"
#include "server/http/reply.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *path;
    int offset, limit;
} options;

static const rd_param params[] = {
    {RD_TEXT(options, path), .automatic = "--data-root itself", .help = "The folder"},
    {RD_INT(options, offset), RD_RANGE(0, INT_MAX), .fallback = "0",
     .help = "The entries to pass over: the `next` of the page before"},
    {RD_INT(options, limit), RD_RANGE(1, 10000), .fallback = "200",
     .help = "The most entries on a page"},
    {0}};

const rd_param_group rd_file_list_params = {"list of files", params, sizeof(options)};

static int is_shown(const struct dirent *entry) {
    return !rd_name_is_hidden(entry->d_name);
}

static bool is_frame(const char *name) {
    return rd_patterns_match("*.tif|*.tiff|*.png|*.bmp|*.edf|*.fits|*.fit", name);
}

/* Folders first, and single frames last. */
static int by_kind_and_name(const struct dirent **a, const struct dirent **b) {
    const int kinds[2] = {(*a)->d_type == DT_DIR ? 0 : 1 + is_frame((*a)->d_name),
                          (*b)->d_type == DT_DIR ? 0 : 1 + is_frame((*b)->d_name)};
    const int order =
        kinds[0] != kinds[1] ? kinds[0] - kinds[1] : rd_name_compare((*a)->d_name, (*b)->d_name);
    return order ? order : strcmp((*a)->d_name, (*b)->d_name);
}

/* Passes over a link that leads outside the root. */
static void add_entry(const char *root, const char *folder, const char *name, cJSON *list) {
    char *joined = NULL, *path = NULL;
    rd_error ignored;
    struct stat status;
    if (!rd_string_printf(&joined, &ignored, "%s/%s", folder, name) &&
        !rd_path_within(root, joined, &path, &ignored) && stat(path, &status) == 0 &&
        (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode))) {
        const rd_scanner *scanner = rd_scanner_by_file_name(name);
        const char *extension = strrchr(name, '.');
        const rd_format_info *format = extension ? rd_output_format_find(extension + 1) : NULL;
        const char *kind = scanner                                 ? scanner->name
                           : rd_patterns_match("*.nxs|*.nx", name) ? "h5"
                           : format                                ? format->name
                                                                   : NULL;
        cJSON *entry = rd_json_append_object(list);
        cJSON_AddStringToObject(entry, "name", name);
        cJSON_AddStringToObject(entry, "type", S_ISDIR(status.st_mode) ? "folder" : "file");
        cJSON_AddItemToObject(entry, "modified", rd_time_json((double)status.st_mtime));
        if (S_ISREG(status.st_mode))
            cJSON_AddNumberToObject(entry, "size", (double)status.st_size);
        if (S_ISREG(status.st_mode) && kind)
            cJSON_AddStringToObject(entry, "format", kind);
    }
    free(path);
    free(joined);
}

rd_status rd_handle_file_list(rd_exchange *exchange, rd_error *err) {
    const rd_engine *engine = rd_service_of(exchange)->engine;
    options o;
    char *folder = NULL;
    struct dirent **entries = NULL;
    RD_CHECK(rd_read_query(exchange, &o, err));
    if (!engine->data_root)
        return rd_fail(err, RD_EFORBIDDEN, NULL,
                       "files can be listed only when radond is started with --data-root");
    RD_CHECK(rd_path_within(engine->data_root, o.path ? o.path + strspn(o.path, "/") : "", &folder,
                            err));
    const int count = scandir(folder, &entries, is_shown, by_kind_and_name);
    if (count < 0) {
        free(folder);
        return rd_fail_errno(err, "cannot list %.200s", o.path ? o.path : "the folder");
    }
    cJSON *page = cJSON_CreateObject();
    cJSON_AddStringToObject(page, "path", o.path ? o.path : "");
    cJSON *list = cJSON_AddArrayToObject(page, "files");
    size_t frames = 0;
    for (int i = 0; i < count; i++) {
        if (i >= o.offset && i - o.offset < o.limit)
            add_entry(engine->data_root, folder, entries[i]->d_name, list);
        frames += is_frame(entries[i]->d_name);
        free(entries[i]);
    }
    cJSON_AddNumberToObject(page, "total", count);
    cJSON_AddNumberToObject(page, "frames", (double)frames);
    if (count - o.offset > o.limit)
        cJSON_AddNumberToObject(page, "next", o.offset + o.limit);
    free(entries);
    free(folder);
    return rd_reply_json(exchange, MHD_HTTP_OK, page, err);
}
