/* The parts that formats build their arrays from. A function that wraps `*frames` replaces it by
 * an array that owns it, and leaves it as it was on failure. */
#pragma once

#include "operators/array/box.h"
#include "operators/io/blocks/samples.h"
#include "operators/io/files/bytes.h"

typedef struct rd_frames rd_frames;
struct rd_frames {
    rd_space space; /* in the stored type, in C order whatever the file's */
    bool is_plain;  /* nothing is decoded, so a block costs no more when it is read in pieces */
    /* How many frames are decoded, whole, to give any part of one; 0 when a block costs only its
     * own samples. The engine then has each decoded once. */
    size_t decoded_together;
    size_t decoding_bytes; /* the host memory that one read takes at most, besides its block */
    /* Reads a block, densely and in the host's byte order. Several threads may call it at once. */
    rd_status (*read)(rd_frames *frames, const rd_box *box, void *host, rd_error *err);
    /* Optional, for arrays that live on a device: gives the whole array there, to be read only, or
     * leaves *out NULL when it cannot. */
    rd_status (*resident)(rd_frames *frames, rd_queue *queue, rd_array **out, rd_error *err);
    void (*close)(rd_frames *frames); /* NULL for an array that is only lent */
    rd_frames *coarser;               /* in a pyramid: the level of half the size, or NULL */
};

/* A block as a rank-3 device array in the stored type, by the fastest way. To be read only. */
rd_status rd_frames_load(rd_frames *frames, const rd_box *box, rd_queue *queue, const char *label,
                         rd_array **out, rd_error *err);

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
/* Three axes in another order: axis i of the result is axis order[i] of *frames. */
rd_status rd_frames_permute(rd_frames **frames, const int order[3], rd_error *err);
/* The rows, the columns or both in reverse order. */
rd_status rd_frames_flip(rd_frames **frames, bool rows, bool columns, rd_error *err);
/* Another shape with the same frames, rows and columns. */
rd_status rd_frames_reshape(rd_frames **frames, const rd_space *space, rd_error *err);
/* Has `release(object)` called once the array is closed. */
rd_status rd_frames_own(rd_frames **frames, void *object, void (*release)(void *), rd_error *err);
/* Frames indices[0], indices[1], ... */
rd_status rd_frames_select(rd_frames **frames, const size_t *indices, size_t count, rd_error *err);
/* The same along any axis of the frames, of an array that stays the caller's. The indices rise. */
rd_status rd_frames_pick(rd_frames *from, int axis, const size_t *indices, size_t count,
                         rd_frames **out, rd_error *err);
rd_status rd_frames_convert(rd_frames **frames, rd_dtype dtype, rd_scaling scaling, rd_error *err);
/* Scaled values, as floats; the samples as they are if the scaling changes nothing. */
rd_status rd_frames_scale(rd_frames **frames, rd_scaling scaling, rd_error *err);

/* Reads a block into new memory, which the caller frees. */
rd_status rd_frames_fetch(rd_frames *frames, const rd_box *box, void **samples, rd_error *err);
/* Reads the whole of a small array into new memory. */
rd_status rd_frames_values(rd_frames *frames, size_t max_memory, double **values, rd_error *err);
/* Passes the whole array to `visit` in storage order, a few MiB of whole rows at a time. */
typedef rd_status rd_block_fn(void *context, const rd_box *box, const void *samples, rd_error *err);
rd_status rd_frames_scan(rd_frames *frames, rd_block_fn *visit, void *context, rd_error *err);

static inline void rd_frames_close(rd_frames *frames) {
    if (frames && frames->close)
        frames->close(frames);
}
