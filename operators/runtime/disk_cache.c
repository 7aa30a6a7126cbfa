/* Program binaries on disk, shared by any number of processes. An entry is the format's line, a
 * line with a checksum, the build log, a NUL and the binary. Drivers crash on damaged binaries, so
 * none is loaded unchecked. Whatever fails here only costs time. */
#include "operators/base/clock.h"
#include "operators/base/file.h"
#include "operators/runtime/compiled.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_LINE "radond program 1\n"
#define SUFFIX ".program"
#define CHECKSUM_AT (sizeof FORMAT_LINE - 1)
#define PAYLOAD_AT (CHECKSUM_AT + sizeof(rd_digest))
#define MAX_ENTRY_BYTES ((size_t)1 << 30)
#define MAX_WAIT_SECONDS 30
#define UNUSED_SECONDS (90L * 24 * 3600)

/* It covers the key too, so that an entry under a wrong name is damaged. */
static rd_digest checksum(const rd_program *program, const rd_text *entry) {
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, program->digest.hex);
    rd_hash_bytes(&hash, entry->data + PAYLOAD_AT, entry->size - PAYLOAD_AT);
    return rd_hash_finish(&hash);
}

static bool is_sound(const rd_program *program, const rd_text *entry) {
    return entry->size > PAYLOAD_AT && memcmp(entry->data, FORMAT_LINE, CHECKSUM_AT) == 0 &&
           memcmp(entry->data + CHECKSUM_AT, checksum(program, entry).hex, sizeof(rd_digest) - 1) ==
               0;
}

static bool load(rd_program *program, const char *path) {
    rd_text entry = {0};
    rd_error ignored;
    if (rd_file_read(path, MAX_ENTRY_BYTES, &entry, &ignored) == RD_OK &&
        is_sound(program, &entry)) {
        const char *log = entry.data + PAYLOAD_AT;
        const size_t binary_at = PAYLOAD_AT + strlen(log) + 1;
        program->from_disk =
            binary_at < entry.size &&
            rd_program_load_binary(program, entry.data + binary_at, entry.size - binary_at);
        if (program->from_disk) {
            rd_text_puts(&program->log, log);
            utimensat(AT_FDCWD, path, NULL, 0);
        }
    }
    rd_text_free(&entry);
    return program->from_disk;
}

bool rd_disk_cache_make_folder(const char *path) {
    rd_error ignored;
    if (access(path, F_OK) != 0 && rd_folder_make(path, &ignored) == RD_OK)
        chmod(path, S_IRWXU);
    return access(path, W_OK | X_OK) == 0;
}

void rd_disk_cache_write(const rd_device *device, const char *path, const rd_text *entry) {
    rd_error ignored;
    if (!entry->failed && rd_disk_cache_make_folder(device->cache_dir) &&
        rd_file_write(path, entry->data, entry->size, false, &ignored) == RD_OK)
        chmod(path, S_IRUSR | S_IWUSR);
}

static void store(const rd_program *program, const char *path) {
    rd_text entry = {0};
    rd_text_printf(&entry, FORMAT_LINE "%s\n", program->digest.hex); /* room for the checksum */
    rd_text_append(&entry, rd_text_string(&program->log), program->log.size + 1);
    if (rd_program_binary(program, &entry)) {
        memcpy(entry.data + CHECKSUM_AT, checksum(program, &entry).hex, sizeof(rd_digest) - 1);
        rd_disk_cache_write(program->device, path, &entry);
    }
    rd_text_free(&entry);
}

static void remove_entries(const rd_device *device, time_t unused_since) {
    DIR *folder = device->cache_writable ? opendir(device->cache_dir) : NULL;
    if (!folder)
        return;
    for (const struct dirent *file = NULL; (file = readdir(folder));) {
        struct stat status;
        if ((strstr(file->d_name, SUFFIX) || strstr(file->d_name, RD_VERDICT_SUFFIX)) &&
            fstatat(dirfd(folder), file->d_name, &status, 0) == 0 &&
            status.st_mtime <= unused_since)
            unlinkat(dirfd(folder), file->d_name, 0);
    }
    closedir(folder);
}

void rd_disk_cache_clear(const rd_device *device) {
    remove_entries(device, time(NULL) + UNUSED_SECONDS);
}

/* Lets one builder go first, unless that one is stuck. Gives a descriptor to close, or -1. */
static int take_turn(const char *lock_path) {
    const double deadline = rd_now() + MAX_WAIT_SECONDS;
    const int fd = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           rd_now() < deadline)
        usleep(10000);
    return fd;
}

static rd_status build_and_store(rd_program *program, const char *path, rd_error *err) {
    rd_status st = RD_OK;
    char *lock_path = NULL;
    RD_CHECK(rd_string_printf(&lock_path, err, "%s.lock", path));
    rd_disk_cache_make_folder(program->device->cache_dir); /* someone may have removed it */
    const int turn = take_turn(lock_path);
    if (!load(program, path) && (st = rd_program_compile(program, err)) == RD_OK) {
        store(program, path);
        remove_entries(program->device, time(NULL) - UNUSED_SECONDS);
    }
    if (turn >= 0) {
        unlink(lock_path);
        close(turn);
    }
    free(lock_path);
    return st;
}

rd_status rd_disk_cache_obtain(rd_program *program, rd_error *err) {
    const rd_device *device = program->device;
    rd_status st = RD_OK;
    char *path = NULL;
    if (!device->cache_dir)
        return rd_program_compile(program, err);
    RD_CHECK(rd_string_printf(&path, err, "%s/%s" SUFFIX, device->cache_dir, program->digest.hex));
    if (!load(program, path))
        st = device->cache_writable ? build_and_store(program, path, err)
                                    : rd_program_compile(program, err);
    free(path);
    return st;
}
