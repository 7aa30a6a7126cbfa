#include "operators/io/files/sink.h"

#include "operators/base/file.h"
#include "operators/base/parallel.h"
#include "operators/base/space.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { SPARE_BYTES = 64 << 10, LEAST_MAPPED_WRITE = 64 << 10, LEAST_CORES_TO_MAP = 6 };

rd_status rd_error_without_path(rd_error *err, const char *what) {
    const char *reason = strrchr(err->detail, ':');
    if (reason)
        rd_error_set(err, err->status, NULL, "cannot create %s%s", what, reason);
    return rd_error_status(err);
}

/* A lock tells the part of a living process from that of a killed one. */
static void mark_in_use(int fd) {
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

static void remove_abandoned(const char *prefix) {
    rd_text pattern = {0};
    glob_t parts = {0};
    for (const char *c = prefix; *c; c++)
        rd_text_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    rd_text_puts(&pattern, ".????????????.part");
    if (!pattern.failed)
        glob(pattern.data, GLOB_NOSORT, NULL, &parts);
    for (size_t i = 0; i < parts.gl_pathc; i++) {
        struct flock lock = {.l_type = F_WRLCK};
        const int fd = open(parts.gl_pathv[i], O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK)
            rd_path_remove(parts.gl_pathv[i]);
        if (fd >= 0)
            close(fd);
    }
    globfree(&parts);
    rd_text_free(&pattern);
}

static rd_status name_part(const char *prefix, char **path, rd_error *err) {
    char suffix[13];
    RD_CHECK(rd_random_hex(suffix, sizeof suffix, err));
    return rd_string_printf(path, err, "%s.%s.part", prefix, suffix);
}

rd_status rd_folder_temporary(const char *prefix, char **path, int *fd, rd_error *err) {
    remove_abandoned(prefix);
    RD_CHECK(name_part(prefix, path, err));
    if (mkdir(*path, 0777) == 0 && (*fd = open(*path, O_RDONLY | O_CLOEXEC)) >= 0) {
        mark_in_use(*fd);
        return RD_OK;
    }
    const rd_status st = rd_fail_errno(err, "cannot create the folder %s", rd_base_name(prefix));
    free(*path);
    *path = NULL;
    return st;
}

static int open_nameless(const char *path) {
    char *copy = strdup(path);
    const int fd = copy && access("/proc/self/fd", X_OK) == 0
                       ? open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)
                       : -1;
    free(copy);
    return fd;
}

rd_status rd_sink_create(rd_sink *sink, const char *path, bool needs_name, rd_error *err) {
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return rd_fail(err, RD_EINVALID, NULL, "%s exists and is not a plain file; name a file",
                       rd_base_name(path));
    remove_abandoned(path);
    if ((needs_name || (sink->fd = open_nameless(path)) < 0) &&
        rd_file_temporary(path, &sink->temporary, &sink->fd, err))
        return rd_error_without_path(err, rd_base_name(path));
    mark_in_use(sink->fd);
    if (exists)
        fchmod(sink->fd, status.st_mode & 0777);
    struct rlimit limit;
    sink->size_limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
    sink->on_disk = true;
    return RD_OK;
}

rd_status rd_sink_scratch(rd_sink *sink, const char *folder, uint64_t size, rd_error *err) {
    if (size > RD_SMALL_BYTES) {
        char *prefix = NULL;
        RD_CHECK(rd_string_printf(&prefix, err, "%s/radond-scratch", folder));
        const rd_status st = rd_sink_create(sink, prefix, false, err);
        free(prefix);
        RD_CHECK(st);
        if (sink->temporary)
            unlink(sink->temporary);
        free(sink->temporary);
        sink->temporary = NULL;
    }
    return rd_sink_share(sink, size, err);
}

/* Passing the limit would raise SIGXFSZ. */
static rd_status check_size_limit(const rd_sink *sink, uint64_t size, rd_error *err) {
    if (size <= sink->size_limit)
        return RD_OK;
    return rd_fail(err, RD_ENOSPACE, NULL, "the file would pass the size limit of %s (ulimit -f)",
                   rd_bytes_text((double)sink->size_limit).text);
}

rd_status rd_sink_check_room(const rd_sink *sink, uint64_t extra, rd_error *err) {
    struct statfs disk;
    if (!sink->on_disk)
        return RD_OK;
    RD_CHECK(check_size_limit(sink, sink->size + extra, err));
    if (fstatfs(sink->fd, &disk) != 0 || disk.f_blocks == 0)
        return RD_OK;
    const double room =
        (double)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * (double)disk.f_bsize;
    if ((double)extra <= room)
        return RD_OK;
    return rd_fail(err, RD_ENOSPACE, NULL, "no space left on the disk: %s are needed, %s are free",
                   rd_bytes_text((double)extra).text, rd_bytes_text(room).text);
}

static rd_status grow_memory(rd_sink *sink, uint64_t size, rd_error *err) {
    rd_text *memory = &sink->memory;
    if (size > 2 * memory->capacity || !memory->data) {
        char *grown = rd_pages_new(size + SPARE_BYTES);
        if (!grown)
            return rd_fail_memory(err);
        if (memory->data)
            memcpy(grown, memory->data, memory->size);
        free(memory->data);
        memory->data = grown;
        memory->capacity = size + SPARE_BYTES;
    } else if (rd_text_reserve(memory, size - memory->size)) {
        memset(memory->data + memory->size, 0, size - memory->size + 1);
    } else {
        return rd_fail_memory(err);
    }
    sink->size = memory->size = size;
    return RD_OK;
}

rd_status rd_sink_share(rd_sink *sink, uint64_t size, rd_error *err) {
    size = RD_MAX(size, sink->size);
    if (!sink->on_disk)
        return grow_memory(sink, size, err);
    RD_CHECK(rd_sink_check_room(sink, size - sink->size, err));
    if (ftruncate(sink->fd, (off_t)size) != 0)
        return rd_fail_errno(err, "cannot write the file");
    sink->size = size;
    /* On tmpfs, pwrite copies under the file's lock, one thread at a time. A mapping does not, but
     * costs each thread more, so it pays only with several cores. */
    struct statfs disk;
    if (fstatfs(sink->fd, &disk) == 0 && disk.f_type == TMPFS_MAGIC && size > RD_SMALL_BYTES &&
        rd_host_cores() >= LEAST_CORES_TO_MAP)
        sink->mapping = rd_mapping_open(sink->fd, size);
    return RD_OK;
}

void rd_sink_allocate(rd_sink *sink) {
    if (sink->mapping)
        rd_mapping_allocate(sink->mapping);
}

rd_status rd_sink_write(rd_sink *sink, uint64_t offset, const void *bytes, size_t size,
                        rd_error *err) {
    const uint64_t end = offset + size;
    if (size == 0)
        return RD_OK;
    if (!sink->on_disk) {
        if (end > sink->size)
            RD_CHECK(grow_memory(sink, end, err));
        memcpy(sink->memory.data + offset, bytes, size);
        return RD_OK;
    }
    if (end > sink->size) {
        RD_CHECK(check_size_limit(sink, end, err));
        sink->size = end;
    }
    if (sink->mapping && size >= LEAST_MAPPED_WRITE &&
        rd_mapping_write(sink->mapping, offset, bytes, size))
        return RD_OK;
    return rd_file_pwrite(sink->fd, bytes, size, offset, err);
}

rd_status rd_sink_drain(rd_sink *sink, rd_text *text, rd_error *err) {
    RD_CHECK(rd_text_check(text, err));
    const size_t size = text->size;
    text->size = 0;
    return rd_sink_write(sink, sink->size, text->data, size, err);
}

rd_bytes rd_sink_bytes(const rd_sink *sink) {
    return (rd_bytes){.memory = (uint8_t *)sink->memory.data, .fd = sink->fd, .size = sink->size};
}

rd_status rd_sink_commit(rd_sink *sink, const char *path, bool durable, rd_error *err) {
    /* A network file system reports a failed write when a descriptor is closed. */
    const int copy = fcntl(sink->fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && close(copy) != 0)
        return rd_fail_errno(err, "cannot write the file");
    if (!sink->temporary) {
        char own[32];
        snprintf(own, sizeof own, "/proc/self/fd/%d", sink->fd);
        RD_CHECK(name_part(path, &sink->temporary, err));
        if (linkat(AT_FDCWD, own, AT_FDCWD, sink->temporary, AT_SYMLINK_FOLLOW) != 0)
            return rd_fail_errno(err, "cannot create %s", rd_base_name(path));
    }
    if (rd_file_commit(sink->temporary, path, durable, err))
        return rd_error_without_path(err, rd_base_name(path));
    free(sink->temporary);
    sink->temporary = NULL;
    return RD_OK;
}

void rd_sink_close(rd_sink *sink) {
    rd_mapping_close(sink->mapping);
    if (sink->temporary)
        unlink(sink->temporary);
    if (sink->on_disk)
        close(sink->fd);
    free(sink->temporary);
    rd_text_free(&sink->memory);
    *sink = (rd_sink){0};
}
