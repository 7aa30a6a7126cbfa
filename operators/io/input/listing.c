#include "operators/io/input/listing.h"

#include "operators/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEVELS = 3, MOST_FILES = 1000000 };

bool rd_source_is_folder(const rd_source *source) {
    struct stat status;
    return source->path && stat(source->path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool rd_name_is_hidden(const char *name) {
    const char *base = rd_base_name(name);
    return base[0] == '.' || strstr(name, "__MACOSX") || strcasecmp(base, "Thumbs.db") == 0 ||
           strcasecmp(base, "desktop.ini") == 0;
}

static void free_file(const rd_listed *file) {
    free((char *)file->source.name);
    free((char *)file->source.path);
    if (file->owns_bytes)
        free((void *)file->source.bytes);
}

static rd_status make_room(rd_listing *listing, rd_error *err) {
    if (listing->count == MOST_FILES)
        return rd_fail(err, RD_ETOOBIG, NULL, "there are over %d files; name the scan's own folder",
                       MOST_FILES);
    if (listing->count < listing->capacity)
        return RD_OK;
    rd_listed *more = reallocarray(listing->files, 2 * listing->count + 16, sizeof *more);
    if (!more)
        return rd_fail_memory(err);
    listing->files = more;
    listing->capacity = 2 * listing->count + 16;
    return RD_OK;
}

rd_status rd_listing_add(rd_listing *listing, rd_listed file, rd_error *err) {
    const char *path = file.source.path;
    file.source.name = strdup(file.source.name ? file.source.name : "data");
    file.source.path = path ? strdup(path) : NULL;
    const bool copied = file.source.name && (file.source.path || !path);
    const rd_status st = copied ? make_room(listing, err) : rd_fail_memory(err);
    if (st == RD_OK)
        listing->files[listing->count++] = file;
    else
        free_file(&file);
    return st;
}

static rd_status add_entries(rd_listing *listing, const rd_source *folder, int levels,
                             rd_error *err);

static rd_status add_entry(rd_listing *listing, const rd_source *folder, const char *entry,
                           int levels, rd_error *err) {
    rd_status st = RD_OK;
    char *name = NULL;
    char *joined = NULL;
    char *path = NULL;
    struct stat status;
    RD_TRY(rd_string_printf(&name, err, "%s%s%s", folder->name, *folder->name ? "/" : "", entry));
    RD_TRY(rd_string_printf(&joined, err, "%s/%s", folder->path, entry));
    if ((st = rd_path_within(folder->root, joined, &path, err)) != RD_OK) {
        rd_error_set(err, st, NULL,
                     "%s is a link that is broken, or leads outside the permitted "
                     "folder (--data-root)",
                     name);
        goto done;
    }
    const rd_source source = {.name = name, .path = path, .root = folder->root};
    const bool known = stat(path, &status) == 0;
    /* Not a link back up to where the search has already been. */
    if (known && S_ISDIR(status.st_mode) && levels > 0 &&
        !(strncmp(folder->path, path, strlen(path)) == 0 &&
          strchr("/", folder->path[strlen(path)])))
        st = add_entries(listing, &source, levels - 1, err);
    else if (known && S_ISREG(status.st_mode))
        st = rd_listing_add(listing, (rd_listed){source, .found = true}, err);
done:
    free(path);
    free(joined);
    free(name);
    return st;
}

static rd_status add_entries(rd_listing *listing, const rd_source *folder, int levels,
                             rd_error *err) {
    DIR *entries = opendir(folder->path);
    if (!entries)
        return rd_fail_errno(err, "cannot list the folder %s", folder->name);
    rd_status st = RD_OK;
    while (st == RD_OK) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            st = errno ? rd_fail_errno(err, "cannot list all of the folder %s", folder->name)
                       : RD_OK;
            break;
        }
        if (!rd_name_is_hidden(entry->d_name))
            st = add_entry(listing, folder, entry->d_name, levels, err);
    }
    closedir(entries);
    return st;
}

rd_status rd_listing_add_folder(rd_listing *listing, const rd_source *folder, rd_error *err) {
    if (!folder->root)
        return rd_fail(err, RD_EFORBIDDEN, NULL, "a folder is read only under --data-root");
    char *path = realpath(folder->path, NULL);
    if (!path)
        return rd_fail_errno(err, "cannot open the folder");
    const rd_source top = {.name = "", .path = path, .root = folder->root};
    const rd_status st = add_entries(listing, &top, LEVELS, err);
    free(path);
    return st;
}

void rd_listing_free(rd_listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        free_file(&listing->files[i]);
    if (listing->unpacked) {
        rd_path_remove(listing->unpacked);
        close(listing->unpacked_fd);
    }
    free(listing->unpacked);
    free(listing->files);
    *listing = (rd_listing){0};
}
