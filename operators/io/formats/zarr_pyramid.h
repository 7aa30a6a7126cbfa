/* Reads back an image or a volume that radond wrote as OME-Zarr. */
#pragma once

#include "operators/io/blocks/frames.h"

/* Gives the finest level, from which `coarser` leads to the others. */
rd_status rd_zarr_open(const char *folder, rd_frames **out, rd_error *err);
