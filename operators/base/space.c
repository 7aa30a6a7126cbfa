#include "operators/base/space.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[RD_DTYPE_COUNT] = {
    [RD_FLOAT32] = {"float32", 4}, [RD_FLOAT64] = {"float64", 8}, [RD_FLOAT16] = {"float16", 2},
    [RD_UINT8] = {"uint8", 1},     [RD_INT8] = {"int8", 1},       [RD_UINT16] = {"uint16", 2},
    [RD_INT16] = {"int16", 2},     [RD_UINT32] = {"uint32", 4},   [RD_INT32] = {"int32", 4},
    [RD_UINT64] = {"uint64", 8},   [RD_INT64] = {"int64", 8},
};

size_t rd_dtype_size(rd_dtype dtype) {
    return dtypes[dtype].size;
}

const char *rd_dtype_name(rd_dtype dtype) {
    return dtypes[dtype].name;
}

bool rd_dtype_parse(const char *name, rd_dtype *dtype) {
    for (int i = 0; i < RD_DTYPE_COUNT; i++)
        if (strcmp(name, dtypes[i].name) == 0) {
            *dtype = (rd_dtype)i;
            return true;
        }
    return false;
}

rd_status rd_space_check(const rd_space *space, rd_error *err) {
    if (space->rank < 1 || space->rank > RD_MAX_RANK)
        return rd_fail(err, RD_EINVALID, NULL, "an array needs 1 to %d dimensions, not %d",
                       RD_MAX_RANK, space->rank);
    size_t bytes = sizeof(double); /* any array may be widened to float64 */
    for (int i = 0; i < space->rank; i++) {
        if (space->dim[i] == 0)
            return rd_fail(err, RD_EINVALID, NULL, "the array is empty: %s",
                           rd_space_text(space).text);
        if (__builtin_mul_overflow(bytes, space->dim[i], &bytes) || bytes > INT64_MAX)
            return rd_fail(err, RD_ETOOBIG, NULL, "an array of %s is too large to address",
                           rd_space_text(space).text);
    }
    return RD_OK;
}

size_t rd_space_count(const rd_space *space) {
    size_t count = 1;
    for (int i = 0; i < space->rank; i++)
        count *= space->dim[i];
    return count;
}

size_t rd_space_bytes(const rd_space *space) {
    return rd_space_count(space) * rd_dtype_size(space->dtype);
}

bool rd_space_equal(const rd_space *a, const rd_space *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->dim, b->dim, (size_t)a->rank * sizeof a->dim[0]) == 0;
}

rd_space rd_space_as_frames(const rd_space *space) {
    rd_space frames = rd_space3(space->dtype, 1, 1, 1);
    for (int i = 0; i < space->rank; i++)
        frames.dim[RD_MAX(0, i - space->rank + 3)] *= space->dim[i];
    return frames;
}

rd_label rd_space_text(const rd_space *space) {
    rd_label label = {""};
    size_t used = 0;
    for (int i = 0; i < space->rank && used < sizeof label.text; i++)
        used += (size_t)snprintf(label.text + used, sizeof label.text - used, "%s%zu",
                                 i ? " x " : "", space->dim[i]);
    if (used < sizeof label.text)
        snprintf(label.text + used, sizeof label.text - used, " %s", rd_dtype_name(space->dtype));
    return label;
}

rd_label rd_bytes_text(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < RD_COUNT(units); unit++)
        bytes /= 1024;
    rd_label label;
    snprintf(label.text, sizeof label.text, "%.4g %s", bytes, units[unit]);
    return label;
}

rd_status rd_memory_check(double needed, size_t max_memory, rd_error *err) {
    if (needed <= (double)max_memory)
        return RD_OK;
    return rd_fail(err, RD_ETOOBIG, NULL,
                   "decoding it takes %s of memory at once, over the limit of %s "
                   "(--max-decoded-size); NPY and uncompressed TIFF or HDF5 are read in pieces",
                   rd_bytes_text(needed).text, rd_bytes_text((double)max_memory).text);
}
