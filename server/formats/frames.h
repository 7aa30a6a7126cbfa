/* The parts that formats build their arrays from. A function that wraps `*frames` replaces it by
 * an array that owns it, and leaves it as it was on failure. */
#pragma once

#include "server/formats/box.h"
#include "server/formats/bytes.h"
#include "server/formats/dataset.h"
#include "server/formats/samples.h"

/* Samples that lie in a file as they would in memory. */
typedef struct {
    rd_space space;
    bool big_endian;
    uint64_t offset;
    const uint64_t *frame_offsets; /* where frames do not follow each other; else NULL */
} rd_raw_layout;

/* Checks that the file has the samples, and on success takes over `bytes`. */
rd_status rd_frames_raw(rd_bytes *bytes, const rd_raw_layout *layout, rd_frames **out,
                        rd_error *err);
/* Takes over `samples`, which came from malloc, even on failure. */
rd_status rd_frames_in_memory(const rd_space *space, void *samples, rd_frames **out, rd_error *err);

/* The array `space` whose samples *frames holds in Fortran order, as [columns][rows][frames]. */
rd_status rd_frames_reverse(rd_frames **frames, const rd_space *space, rd_error *err);
/* The other way: the samples in Fortran order, as [columns][rows][frames]. */
rd_status rd_frames_to_fortran(rd_frames **frames, rd_error *err);
rd_space rd_space_reversed(const rd_space *space);
/* Another shape with the same frames, rows and columns. */
rd_status rd_frames_reshape(rd_frames **frames, const rd_space *space, rd_error *err);
/* Has `release(object)` called once the array is closed. */
rd_status rd_frames_own(rd_frames **frames, void *object, void (*release)(void *), rd_error *err);
/* Frames indices[0], indices[1], ... */
rd_status rd_frames_select(rd_frames **frames, const size_t *indices, size_t count, rd_error *err);
rd_status rd_frames_convert(rd_frames **frames, rd_dtype dtype, rd_scaling scaling, rd_error *err);
/* For arrays whose frames must be decoded whole, `group` at a time: once a part of a group has been
 * asked for twice, the group is kept in a scratch file. */
rd_status rd_frames_cache(rd_frames **frames, size_t group, const char *scratch_dir, rd_error *err);

/* Reads a block into new memory, which the caller frees. */
rd_status rd_frames_fetch(rd_frames *frames, const rd_box *box, void **samples, rd_error *err);
/* Reads the whole of a small array into new memory. */
rd_status rd_frames_values(rd_frames *frames, size_t max_memory, double **values, rd_error *err);
/* Passes the whole array to `visit` in storage order, a few MiB of whole rows at a time. */
typedef rd_status rd_block_fn(void *context, const rd_box *box, const void *samples, rd_error *err);
rd_status rd_frames_scan(rd_frames *frames, rd_block_fn *visit, void *context, rd_error *err);

static inline void rd_frames_close(rd_frames *frames) {
    if (frames)
        frames->close(frames);
}
