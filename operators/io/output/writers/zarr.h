/* OME-Zarr: what its chunks and its metadata share. */
#pragma once

#include "operators/io/output/writer.h"

/* One level of the pyramid, along time, z, y and x. */
typedef struct {
    size_t shape[4], chunk[4];
    size_t factor[4]; /* of the first level's voxels in one of its own */
} rd_zarr_level;

#define RD_ZARR_COMPRESSOR "lz4"
enum { RD_ZARR_COMPRESSION_LEVEL = 5 };

rd_status rd_zarr_write_metadata(const rd_writing *writing, const rd_zarr_level *levels,
                                 size_t count, rd_error *err);
