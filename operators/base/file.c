#include "operators/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

rd_status rd_file_read(const char *path, size_t max_bytes, rd_text *contents, rd_error *err) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return rd_fail_errno(err, "cannot open %s", path);
    rd_status st = RD_OK;
    char piece[65536];
    for (ssize_t got = 0; st == RD_OK && (got = read(fd, piece, sizeof piece)) != 0;) {
        if (got < 0) {
            st = errno == EINTR ? RD_OK : rd_fail_errno(err, "cannot read %s", path);
        } else if (contents->size + (size_t)got > max_bytes) {
            st = rd_fail(err, RD_ETOOBIG, NULL, "%s is larger than %zu bytes", path, max_bytes);
        } else {
            rd_text_append(contents, piece, (size_t)got);
            st = rd_text_check(contents, err);
        }
    }
    close(fd);
    return st;
}

rd_status rd_file_pwrite(int fd, const void *bytes, size_t size, uint64_t offset, rd_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return rd_fail_errno(err, "cannot write the file");
        done += put > 0 ? (size_t)put : 0;
    }
    return RD_OK;
}

rd_status rd_file_pread(int fd, void *bytes, size_t size, uint64_t offset, rd_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return rd_fail(err, RD_ESYNTAX, NULL, "the file is cut short");
        if (got < 0 && errno != EINTR)
            return rd_fail_errno(err, "cannot read the file");
        done += got > 0 ? (size_t)got : 0;
    }
    return RD_OK;
}

rd_status rd_random_hex(char *hex, size_t size, rd_error *err) {
    if (getentropy(hex, size - 1) != 0)
        return rd_fail_errno(err, "cannot get random bytes");
    for (size_t i = 0; i + 1 < size; i++)
        hex[i] = "0123456789abcdef"[hex[i] & 15];
    hex[size - 1] = '\0';
    return RD_OK;
}

rd_status rd_file_temporary(const char *prefix, char **path, int *fd, rd_error *err) {
    char suffix[13];
    RD_CHECK(rd_random_hex(suffix, sizeof suffix, err));
    RD_CHECK(rd_string_printf(path, err, "%s.%s.part", prefix, suffix));
    /* Not mkstemp: the finished file should get the permissions that the umask asks for. */
    *fd = open(*path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (*fd >= 0)
        return RD_OK;
    const rd_status st = rd_fail_errno(err, "cannot create %s", prefix);
    free(*path);
    *path = NULL;
    return st;
}

rd_status rd_path_sync(const char *path, rd_error *err) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return rd_fail_errno(err, "cannot open %s", path);
    /* Some network file systems cannot sync a folder, and say so with EINVAL. */
    const rd_status st =
        fsync(fd) == 0 || errno == EINVAL ? RD_OK : rd_fail_errno(err, "cannot save %s", path);
    close(fd);
    return st;
}

rd_status rd_file_commit(const char *temporary, const char *path, bool durable, rd_error *err) {
    if (durable)
        RD_CHECK(rd_path_sync(temporary, err));
    if (rename(temporary, path) != 0)
        return rd_fail_errno(err, "cannot create %s", path);
    if (!durable)
        return RD_OK;
    char *copy = NULL;
    RD_CHECK(rd_string_printf(&copy, err, "%s", path));
    const rd_status st = rd_path_sync(dirname(copy), err);
    free(copy);
    return st;
}

rd_status rd_file_write(const char *path, const void *bytes, size_t size, bool durable,
                        rd_error *err) {
    char *temporary = NULL;
    int fd = -1;
    RD_CHECK(rd_file_temporary(path, &temporary, &fd, err));
    rd_status st = rd_file_pwrite(fd, bytes, size, 0, err);
    if (close(fd) != 0 && st == RD_OK)
        st = rd_fail_errno(err, "cannot write %s", path);
    if (st == RD_OK)
        st = rd_file_commit(temporary, path, durable, err);
    if (st != RD_OK)
        unlink(temporary);
    free(temporary);
    return st;
}

rd_status rd_folder_make(const char *path, rd_error *err) {
    char *copy = NULL;
    RD_CHECK(rd_string_printf(&copy, err, "%s/", path));
    rd_status st = RD_OK;
    for (char *slash = strchr(copy + 1, '/'); slash && st == RD_OK;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(copy, 0777) != 0 && errno != EEXIST)
            st = rd_fail_errno(err, "cannot create the folder %s", copy);
        *slash = '/';
    }
    free(copy);
    return st;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void rd_path_remove(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
