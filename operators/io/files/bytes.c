#include "operators/io/files/bytes.h"

#include "operators/base/file.h"
#include "operators/base/space.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

rd_status rd_bytes_open(const rd_source *source, rd_bytes *bytes, rd_error *err) {
    if (!source->path) {
        *bytes = (rd_bytes){.memory = source->bytes ? source->bytes : "", .size = source->size};
        return RD_OK;
    }
    /* O_NONBLOCK, or opening a pipe would wait for a writer. */
    const int fd = open(source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return rd_fail_errno(err, "cannot open the file");
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(fd);
        return rd_fail(err, RD_EFORMAT, NULL, "this is not a plain file");
    }
    *bytes = (rd_bytes){.fd = fd, .size = (uint64_t)status.st_size, .owned = true};
    return RD_OK;
}

void rd_bytes_close(rd_bytes *bytes) {
    if (bytes->owned && bytes->memory)
        free((void *)bytes->memory);
    else if (bytes->owned)
        close(bytes->fd);
    *bytes = (rd_bytes){0};
}

rd_status rd_bytes_check(const rd_bytes *bytes, uint64_t offset, uint64_t size, rd_error *err) {
    if (offset <= bytes->size && size <= bytes->size - offset)
        return RD_OK;
    return rd_fail(err, RD_ESYNTAX, NULL,
                   "the file is cut short: it has %.0f bytes, and needs %.0f; copy it again",
                   (double)bytes->size, (double)offset + (double)size);
}

rd_status rd_bytes_read(const rd_bytes *bytes, uint64_t offset, size_t size, void *to,
                        rd_error *err) {
    RD_CHECK(rd_bytes_check(bytes, offset, size, err));
    if (!bytes->memory)
        return rd_file_pread(bytes->fd, to, size, offset, err);
    memcpy(to, bytes->memory + offset, size);
    return RD_OK;
}

rd_status rd_bytes_load(const rd_bytes *bytes, uint64_t offset, uint64_t size, size_t max_memory,
                        rd_text *text, rd_error *err) {
    RD_CHECK(rd_bytes_check(bytes, offset, size, err));
    RD_CHECK(rd_memory_check((double)size, max_memory, err));
    if (!rd_text_reserve(text, size))
        return rd_fail_memory(err);
    RD_CHECK(rd_bytes_read(bytes, offset, size, text->data + text->size, err));
    text->size += size;
    text->data[text->size] = '\0';
    return RD_OK;
}
