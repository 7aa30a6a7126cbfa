/* What a TIFF's first page says of the whole file, in the words of ImageJ, OME or tifffile. */
#pragma once

#include "operators/io/formats/tiff/tiff_file.h"

typedef struct {
    double images, samples; /* in the file; each is 0 when it is not said */
    rd_scaling scaling;
    bool flips_rows, flips_columns;
} rd_tiff_description;

/* Refuses a file whose pages are not one run of frames. Adds radond's own document to `metadata`.
 */
rd_status rd_tiff_description_read(TIFF *tiff, rd_tiff_description *said, cJSON *metadata,
                                   rd_error *err);
