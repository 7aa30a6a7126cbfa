#include "operators/runtime/internal.h"

#include "operators/base/file.h"
#include "operators/base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file gets its blocks now, since a full disk would later be a signal. */
static rd_status open_scratch(const char *folder, size_t bytes, int *fd, rd_error *err) {
    char *prefix = NULL, *path = NULL;
    RD_CHECK(rd_string_printf(&prefix, err, "%s/radond-scratch", folder));
    const rd_status st = rd_file_temporary(prefix, &path, fd, err);
    free(prefix);
    RD_CHECK(st);
    unlink(path);
    free(path);
    if ((errno = posix_fallocate(*fd, 0, (off_t)bytes)) == 0)
        return RD_OK;
    rd_error_set_errno(err, "cannot keep %s in %s (--scratch-dir)",
                       rd_bytes_text((double)bytes).text, folder);
    close(*fd);
    return rd_error_status(err);
}

static size_t pin_bytes(const rd_buffer *buffer, size_t pin) {
    return RD_MIN(RD_PIN_BYTES, buffer->bytes - pin * RD_PIN_BYTES);
}

static rd_status touch(void *context, size_t pin, rd_error *err) {
    const rd_buffer *buffer = context;
    (void)err;
    memset(buffer->pages + pin * RD_PIN_BYTES, 0, pin_bytes(buffer, pin));
    return RD_OK;
}

/* NVIDIA's driver pins the pages under a buffer, ten times as fast if they exist. These buffers are
 * never used or mapped, which would give them device memory. Other pages are only copied more
 * slowly. */
static void pin_pages(rd_queue *queue, rd_buffer *buffer) {
    const size_t count = rd_ceil_div(buffer->bytes, RD_PIN_BYTES);
    rd_error ignored;
    rd_parallel_for(count, rd_host_cores(), touch, buffer, &ignored);
    buffer->pins = calloc(count + 1, sizeof(cl_mem));
    for (size_t i = 0; i < count && buffer->pins; i++) {
        const size_t bytes = pin_bytes(buffer, i);
        char *start = buffer->pages + i * RD_PIN_BYTES;
        cl_int code;
        buffer->pins[i] =
            rd_memory_over_pages(queue->device, (rd_page_range){start, bytes}, start, bytes, &code);
        if (!buffer->pins[i])
            return;
    }
}

static rd_status map_pages(rd_pager *pager, rd_queue *queue, rd_buffer *buffer, rd_error *err) {
    int fd = -1;
    buffer->in_scratch = buffer->bytes > pager->host_room;
    if (buffer->in_scratch)
        RD_CHECK(open_scratch(pager->scratch_dir, buffer->bytes, &fd, err));
    buffer->pages = mmap(NULL, buffer->bytes, PROT_READ | PROT_WRITE,
                         buffer->in_scratch ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    if (fd >= 0)
        close(fd);
    if (buffer->pages == MAP_FAILED)
        return rd_fail_memory(err);
    if (!buffer->in_scratch) {
        madvise(buffer->pages, buffer->bytes, MADV_HUGEPAGE);
        pager->host_room -= buffer->bytes;
        if (strstr(queue->info->extensions, "cl_nv_"))
            pin_pages(queue, buffer);
    }
    return RD_OK;
}

rd_status rd_pager_buffer(rd_pager *pager, rd_queue *queue, size_t bytes, const char *label,
                          rd_buffer **out, rd_error *err) {
    if (!pager)
        return rd_buffer_new(queue, bytes, label, out, err);
    if (bytes <= RD_MIN(pager->device_room, queue->device->info.max_buffer_bytes)) {
        RD_CHECK(rd_buffer_new(queue, bytes, label, out, err));
        pager->device_room -= bytes;
        (*out)->pager = pager;
        return RD_OK;
    }
    rd_buffer *buffer = NULL;
    RD_CHECK(RD_ALLOC(buffer, 1, err));
    *buffer = (rd_buffer){.device = queue->device, .bytes = bytes, .refs = 1, .pager = pager};
    snprintf(buffer->label, sizeof buffer->label, "%s", label);
    const rd_status st = map_pages(pager, queue, buffer, err);
    if (st == RD_OK)
        *out = buffer;
    else
        free(buffer);
    return st;
}

bool rd_pager_take_back(rd_buffer *buffer) {
    rd_pager *pager = buffer->pager;
    buffer->pager = NULL;
    if (!buffer->in_scratch)
        *(buffer->pages ? &pager->host_room : &pager->device_room) += buffer->bytes;
    if (!buffer->pages)
        return false;
    size_t pinned = 0;
    for (; buffer->pins && buffer->pins[pinned / RD_PIN_BYTES]; pinned += RD_PIN_BYTES)
        clReleaseMemObject(buffer->pins[pinned / RD_PIN_BYTES]);
    if (pinned < buffer->bytes)
        munmap(buffer->pages + pinned, buffer->bytes - pinned);
    free(buffer->pins);
    free(buffer);
    return true;
}

rd_pager *rd_buffer_pager(const rd_buffer *buffer) {
    return buffer ? buffer->pager : NULL;
}

char *rd_buffer_pages(const rd_buffer *buffer) {
    return buffer->pages;
}

void rd_buffer_evict(const rd_buffer *buffer, size_t offset, size_t bytes) {
    const size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    if (buffer->in_scratch)
        madvise(buffer->pages + offset - lead, lead + bytes, MADV_DONTNEED);
}
