/* What NXtomo and Data Exchange say of the instrument: lengths, energy, and a mirrored detector. */
#pragma once

#include "operators/io/formats/hdf5/h5_file.h"

/* `frames` is the path of the projections. */
rd_status rd_h5_read_instrument(rd_h5 *h5, hid_t file, const char *frames, rd_dataset *dataset,
                                rd_error *err);
