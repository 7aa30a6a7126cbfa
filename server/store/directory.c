#include "server/store/directory.h"

#include "operators/base/file.h"
#include "operators/base/space.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE "radond.lock"

enum { MAX_DEFAULT_DIRECTORIES = 256, NO_OWNER = -1 };

static rd_status take_lock(rd_directory *directory, rd_error *err) {
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s/" LOCK_FILE, directory->path));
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

static rd_status refuse_entry(void *folder, const char *path, const char *name, rd_error *err) {
    (void)path, (void)name;
    return rd_fail(err, RD_ECONFLICT, "data_dir",
                   "radond.db is missing or empty, and nothing else describes what is in %s; "
                   "nothing was removed. Restore radond.db from a backup, move that folder "
                   "elsewhere, or give a new or empty --data-dir",
                   (const char *)folder);
}

static rd_status refuse_bare_array(void *context, const char *path, const char *name,
                                   rd_error *err) {
    (void)context;
    if (rd_is_id(name, RD_RECORD_SUFFIX) || rd_has_record_file(path))
        return RD_OK;
    return rd_fail(err, RD_ECONFLICT, "data_dir",
                   "radond.db is missing or empty, and nothing else describes %s; nothing was "
                   "removed. Restore radond.db from a backup, move each file there that has no "
                   ".json beside it elsewhere, or give a new or empty --data-dir",
                   path);
}

/* What the records do not claim gets removed. So a new database must not be laid over files that
 * a lost one described, or over a stranger's. */
static rd_status check_nothing_at_stake(rd_directory *directory, rd_error *err) {
    const struct {
        char *folder;
        rd_folder_entry_fn *check;
    } checks[] = {{directory->arrays, refuse_bare_array},
                  {directory->jobs, refuse_entry},
                  {directory->scratch, refuse_entry}};
    for (size_t i = 0; i < RD_COUNT(checks); i++)
        if (access(checks[i].folder, F_OK) == 0)
            RD_CHECK(rd_folder_each(checks[i].folder, checks[i].check, checks[i].folder, err));
    return RD_OK;
}

static rd_status open_database(rd_directory *directory, const char *path, rd_error *err) {
    struct stat status;
    /* Before SQLite opens it, which would delete the journal of an empty database. */
    if (stat(path, &status) != 0 || status.st_size == 0)
        RD_CHECK(check_nothing_at_stake(directory, err));
    RD_CHECK(rd_database_open(path, &directory->database, err));
    chmod(path, 0600);
    if (rd_database_format(directory->database) > 0)
        return RD_OK;
    RD_CHECK(check_nothing_at_stake(directory, err));
    return rd_database_set_up(directory->database, err);
}

static rd_status open_contents(rd_directory *directory, rd_error *err) {
    const char *const folders[] = {directory->arrays, directory->jobs, directory->scratch};
    char *database = NULL;
    RD_CHECK(rd_string_printf(&database, err, "%s/radond.db", directory->path));
    const rd_status st = open_database(directory, database, err);
    free(database);
    RD_CHECK(st);
    for (size_t i = 0; i < RD_COUNT(folders); i++) {
        if (mkdir(folders[i], 0700) != 0 && errno != EEXIST)
            return rd_fail_errno(err, "cannot create %s", folders[i]);
        chmod(folders[i], 0700);
    }
    rd_folder_sweep(directory->scratch, NULL, NULL);
    return RD_OK;
}

rd_status rd_directory_open(const char *path, size_t quota, rd_directory **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_directory *directory = NULL;
    RD_CHECK(RD_ALLOC(directory, 1, err));
    directory->lock = -1;
    directory->quota = quota;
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

/* The lock file of a default directory holds the --port of the service that it belongs to. */
static int owner_port(const char *folder) {
    char path[PATH_MAX];
    rd_error ignored;
    rd_text text = {0};
    snprintf(path, sizeof path, "%s/" LOCK_FILE, folder);
    rd_file_read(path, 16, &text, &ignored);
    const int port = text.size > 0 ? (int)strtol(text.data, NULL, 10) : NO_OWNER;
    rd_text_free(&text);
    return port;
}

/* RD_EBUSY when none of this owner's is free. */
static rd_status open_numbered(const char *base, int owner, size_t quota, rd_directory **out,
                               rd_error *err) {
    rd_status st = RD_EBUSY;
    for (int number = 1; st == RD_EBUSY && number <= MAX_DEFAULT_DIRECTORIES; number++) {
        char *path = NULL;
        RD_CHECK(rd_string_printf(&path, err, "%s/%d", base, number));
        if (owner_port(path) == owner)
            st = rd_directory_open(path, quota, out, err);
        free(path);
    }
    return st;
}

rd_status rd_directory_open_default(int port, size_t quota, rd_directory **out, rd_error *err) {
    const char *data_home = getenv("XDG_DATA_HOME");
    const bool has_data_home = data_home && *data_home;
    const char *home = has_data_home ? data_home : getenv("HOME");
    if (!home || !*home)
        return rd_fail(err, RD_ENOTFOUND, "data_dir",
                       "there is no home folder to keep jobs and arrays in; give --data-dir");
    char *base = NULL;
    RD_CHECK(
        rd_string_printf(&base, err, "%s%s/radond", home, has_data_home ? "" : "/.local/share"));
    rd_error_set(err, RD_EBUSY, NULL, "every data directory in %s is taken", base);
    rd_status st = open_numbered(base, port, quota, out, err);
    if (st == RD_EBUSY && (st = open_numbered(base, NO_OWNER, quota, out, err)) == RD_OK)
        dprintf((*out)->lock, "%d\n", port);
    free(base);
    if (st == RD_OK || strstr(err->detail, "--data-dir"))
        return st;
    return rd_fail(err, st, "data_dir", "%s; give a --data-dir that can be written", err->detail);
}

void rd_directory_close(rd_directory *directory) {
    if (!directory)
        return;
    rd_database_close(directory->database);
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

rd_status rd_folder_each(const char *folder, rd_folder_entry_fn *visit, void *context,
                         rd_error *err) {
    struct dirent **items = NULL;
    const int count = scandir(folder, &items, NULL, NULL);
    if (count < 0)
        return rd_fail_errno(err, "cannot list %s", folder);
    rd_status st = RD_OK;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, items[i]->d_name);
        if (st == RD_OK && items[i]->d_name[0] != '.')
            st = visit(context, path, items[i]->d_name, err);
        free(items[i]);
    }
    free(items);
    return st;
}

typedef struct {
    bool (*keep)(void *context, const char *name);
    void *context;
} keeper;

static rd_status remove_unless_kept(void *context, const char *path, const char *name,
                                    rd_error *err) {
    (void)err;
    const keeper *k = context;
    if (!k->keep || !k->keep(k->context, name))
        rd_path_remove(path);
    return RD_OK;
}

void rd_folder_sweep(const char *folder, bool (*keep)(void *context, const char *name),
                     void *context) {
    rd_error ignored;
    rd_folder_each(folder, remove_unless_kept, &(keeper){keep, context}, &ignored);
}

static rd_status add_size(void *total, const char *path, const char *name, rd_error *err) {
    (void)name, (void)err;
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        *(size_t *)total += (size_t)status.st_size;
    return RD_OK;
}

size_t rd_folder_bytes(const char *folder) {
    rd_error ignored;
    size_t bytes = 0;
    rd_folder_each(folder, add_size, &bytes, &ignored);
    return bytes;
}
