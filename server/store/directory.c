#include "server/store/directory.h"

#include "operators/base/file.h"
#include "operators/base/space.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_DEFAULT_DIRECTORIES = 256 };

static rd_status take_lock(rd_directory *directory, rd_error *err) {
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s/radond.lock", directory->path));
    directory->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    free(path);
    if (directory->lock < 0)
        return rd_fail_errno(err, "cannot write there");
    if (flock(directory->lock, LOCK_EX | LOCK_NB) == 0)
        return RD_OK;
    if (errno != EWOULDBLOCK)
        return rd_fail_errno(err, "cannot lock it");
    return rd_fail(err, RD_EBUSY, "data_dir",
                   "it is in use by another radond; stop that one, or give another --data-dir");
}

static rd_status open_contents(rd_directory *directory, rd_error *err) {
    const char *const folders[] = {directory->arrays, directory->jobs, directory->scratch};
    rd_status st = RD_OK;
    char *database = NULL;
    RD_TRY(rd_string_printf(&database, err, "%s/radond.db", directory->path));
    /* These folders get swept, so they must be radond's own. */
    for (size_t i = 0; i < RD_COUNT(folders) && access(database, F_OK) != 0; i++)
        if (access(folders[i], F_OK) == 0)
            RD_TRY(rd_fail(err, RD_ECONFLICT, "data_dir",
                           "it holds %s but no radond.db; give a new or empty --data-dir",
                           folders[i]));
    RD_TRY(rd_database_open(database, &directory->database, err));
    for (size_t i = 0; i < RD_COUNT(folders); i++)
        if (mkdir(folders[i], 0777) != 0 && errno != EEXIST)
            RD_TRY(rd_fail_errno(err, "cannot create %s", folders[i]));
    rd_folder_sweep(directory->scratch, NULL, NULL);
done:
    free(database);
    return st;
}

static rd_status open_at(const char *path, rd_directory **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_directory *directory = NULL;
    RD_CHECK(RD_ALLOC(directory, 1, err));
    directory->lock = -1;
    RD_TRY(rd_folder_make(path, err));
    if (!(directory->path = realpath(path, NULL)))
        RD_TRY(rd_fail_errno(err, "cannot find it"));
    RD_TRY(rd_string_printf(&directory->arrays, err, "%s/arrays", directory->path));
    RD_TRY(rd_string_printf(&directory->jobs, err, "%s/jobs", directory->path));
    RD_TRY(rd_string_printf(&directory->scratch, err, "%s/scratch", directory->path));
    RD_TRY(take_lock(directory, err));
    RD_TRY(open_contents(directory, err));
    *out = directory;
    return RD_OK;
done:
    rd_directory_close(directory);
    rd_error_prefix(err, "the data directory %s", path);
    return st;
}

static rd_status open_in_home(rd_directory **out, rd_error *err) {
    const char *data_home = getenv("XDG_DATA_HOME");
    const bool has_data_home = data_home && *data_home;
    const char *base = has_data_home ? data_home : getenv("HOME");
    if (!base || !*base)
        return rd_fail(err, RD_ENOTFOUND, NULL, "there is no home folder");
    rd_status st = RD_EBUSY;
    for (int number = 1; st == RD_EBUSY && number <= MAX_DEFAULT_DIRECTORIES; number++) {
        char *path = NULL;
        RD_CHECK(rd_string_printf(&path, err, "%s%s/radond/%d", base,
                                  has_data_home ? "" : "/.local/share", number));
        st = open_at(path, out, err);
        free(path);
    }
    return st;
}

static rd_status open_temporary(rd_directory **out, rd_error *err) {
    const char *base = getenv("TMPDIR");
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s/radond-data-XXXXXX", base && *base ? base : "/tmp"));
    const rd_status st = mkdtemp(path)
                             ? open_at(path, out, err)
                             : rd_fail_errno(err, "no folder can be written; give --data-dir");
    if (st == RD_OK)
        (*out)->temporary = true;
    free(path);
    return st;
}

rd_status rd_directory_open(const char *path, size_t quota, rd_directory **out, rd_error *err) {
    rd_status st = path ? open_at(path, out, err) : open_in_home(out, err);
    if (!path && (st == RD_EFORBIDDEN || st == RD_ENOTFOUND))
        st = open_temporary(out, err);
    if (st == RD_OK)
        (*out)->quota = quota;
    return st;
}

void rd_directory_close(rd_directory *directory) {
    if (!directory)
        return;
    rd_database_close(directory->database);
    if (directory->temporary)
        rd_path_remove(directory->path);
    if (directory->lock >= 0)
        close(directory->lock);
    free(directory->path);
    free(directory->arrays);
    free(directory->jobs);
    free(directory->scratch);
    free(directory);
}

rd_status rd_directory_reserve(rd_directory *directory, size_t bytes, rd_error *err) {
    size_t used = atomic_load(&directory->used);
    do {
        if (directory->quota && (bytes > directory->quota || used > directory->quota - bytes))
            return rd_fail(err, RD_ENOSPACE, NULL,
                           "this needs %s of disk, and %s of the quota of %s is in use; delete "
                           "arrays or finished jobs, or raise --disk-quota",
                           rd_bytes_text((double)bytes).text, rd_bytes_text((double)used).text,
                           rd_bytes_text((double)directory->quota).text);
    } while (!atomic_compare_exchange_weak(&directory->used, &used, used + bytes));
    return RD_OK;
}

rd_status rd_directory_explain(rd_status st, rd_error *err) {
    if (st == RD_ENOSPACE && !strstr(err->detail, "--"))
        rd_error_set(
            err, st, NULL,
            "%s; make room on the disk of --data-dir, as by deleting arrays or finished jobs",
            err->detail);
    return st;
}

void rd_directory_charge(rd_directory *directory, size_t bytes) {
    atomic_fetch_add(&directory->used, bytes);
}

void rd_directory_release(rd_directory *directory, size_t bytes) {
    atomic_fetch_sub(&directory->used, bytes);
}

void rd_folder_sweep(const char *folder, bool (*keep)(void *context, const char *name),
                     void *context) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *item = NULL; (item = readdir(listing));) {
        char *path = NULL;
        if (item->d_name[0] == '.' || (keep && keep(context, item->d_name)) ||
            asprintf(&path, "%s/%s", folder, item->d_name) < 0)
            continue;
        rd_path_remove(path);
        free(path);
    }
    closedir(listing);
}

size_t rd_folder_bytes(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    size_t bytes = 0;
    struct stat status;
    for (const struct dirent *item = NULL; (item = readdir(listing));)
        if (fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            bytes += (size_t)status.st_size;
    closedir(listing);
    return bytes;
}
