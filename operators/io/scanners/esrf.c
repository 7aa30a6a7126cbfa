/* The ESRF's EDF folders: NAME.info, with raw parallel-beam frames NAME0000.edf on. A few frames
 * that are taken on the way back follow them. */
#include "operators/io/scanners/scanner.h"

#include <math.h>

static bool recognise(const rd_keys *keys) {
    return rd_keys_has(keys, "TOMO_N");
}

static void read_settings(rd_keys *keys, rd_acquisition *a) {
    const double pixel = rd_keys_number(keys, "PixelSize", 0);
    a->spacing = pixel > 0 ? pixel / 1000 : NAN;
    a->views = rd_keys_positive(keys, "TOMO_N");
    a->step = rd_keys_number(keys, "ScanRange", 180) / a->views;
    a->ends_at_views = true;
    a->prefix = keys->stem;
    a->digits = 4;
}

const rd_scanner rd_scanner_esrf = {.name = "esrf",
                                    .main_files = "*.info",
                                    .flats = "ref*[0-9].edf",
                                    .darks = "dark.edf|darkend*.edf",
                                    .flats_at_views = true,
                                    .recognise = recognise,
                                    .read = read_settings};
