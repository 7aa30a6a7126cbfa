/* The two files of an entry. */
#include "server/store/entry.h"

#include "operators/base/file.h"
#include "operators/io/blocks/frames.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define UNFINISHED ".part"

typedef struct {
    char text[PATH_MAX];
} file_path;

static file_path with_suffix(const rd_entry *entry, const char *suffix) {
    file_path path;
    snprintf(path.text, sizeof path.text, "%s%s", entry->path, suffix);
    return path;
}

rd_status rd_entry_write_record(const rd_entry *entry, rd_error *err) {
    cJSON *record = rd_entry_record(entry);
    const file_path path = with_suffix(entry, RD_RECORD_SUFFIX);
    const rd_status st = rd_record_write(path.text, record, err);
    cJSON_Delete(record);
    if (st != RD_OK) /* it may be in place although its folder could not be synced */
        unlink(path.text);
    return st;
}

rd_status rd_entry_remove_record(const rd_entry *entry, rd_error *err) {
    if (unlink(with_suffix(entry, RD_RECORD_SUFFIX).text) == 0 || errno == ENOENT)
        return RD_OK;
    return rd_fail_errno(err, "cannot remove the record of the array '%s'", entry->name);
}

rd_status rd_entry_create_file(const rd_entry *entry, int *fd, rd_error *err) {
    *fd = open(with_suffix(entry, UNFINISHED).text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return *fd >= 0 ? RD_OK : rd_fail_errno(err, "cannot create a file in --data-dir");
}

rd_status rd_entry_commit_file(const rd_entry *entry, rd_error *err) {
    return rd_file_commit(with_suffix(entry, UNFINISHED).text, entry->path, true, err);
}

void rd_entry_discard_file(const rd_entry *entry) {
    unlink(with_suffix(entry, UNFINISHED).text);
}

rd_status rd_entry_read(const rd_entry *entry, int part, const rd_box *box, void *host,
                        rd_error *err) {
    const rd_raw_layout layout = {.space = entry->part[part].space,
                                  .offset = rd_entry_offset(entry, part)};
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_frames *frames = NULL;
    RD_TRY(rd_bytes_open(&(rd_source){.name = entry->name, .path = entry->path}, &bytes, err));
    RD_TRY(rd_frames_raw(&bytes, &layout, &frames, err));
    RD_TRY(frames->read(frames, box, host, err));
done:
    rd_frames_close(frames);
    rd_bytes_close(&bytes);
    return st == RD_OK ? st : rd_error_within(err, "the file of the array '%s'", entry->name);
}

typedef struct {
    int fd;
    uint64_t offset;
    size_t sample_size;
    const char *host;
} block;

static rd_status write_run(void *context, size_t index, size_t dense, size_t count, rd_error *err) {
    const block *b = context;
    return rd_file_pwrite(b->fd, b->host + dense * b->sample_size, count * b->sample_size,
                          b->offset + index * b->sample_size, err);
}

rd_status rd_entry_write(void *writer, const rd_box *box, const void *host, rd_error *err) {
    const rd_part_writer *to = writer;
    const rd_space *space = &to->entry->part[to->part].space;
    block b = {to->fd, rd_entry_offset(to->entry, to->part), rd_dtype_size(space->dtype), host};
    return rd_box_runs(space, box, write_run, &b, err);
}
