/* Tescan and FleX-ray, which share the program Acquila: raw frames scan_000000.tif on, flats
 * io000000.tif and darks di000000.tif. Up to three files describe a scan, each in its own words. */
#include "operators/io/scanners/scanner.h"

#include <math.h>
#include <string.h>

#define SOURCE_ORIGIN "SOD|source_object_distance"
#define SOURCE_DETECTOR "SDD|source_detector_distance"
#define PIXEL "Pixel size|Binned pixel size|pixel_size"
#define LAST_ANGLE "Last angle|last_angle"
#define DIRECTION "Direction|direction_of_rotation"

static bool recognise(const rd_keys *keys) {
    return rd_keys_has_section(keys, "[CT-parameters IN]") ||
           (rd_keys_has(keys, SOURCE_ORIGIN) && rd_keys_has(keys, SOURCE_DETECTOR) &&
            rd_keys_has(keys, LAST_ANGLE));
}

/* Tescan's models are called UniTOM, CoreTOM and so on. Only they write the short .ini file. */
static bool is_tescan(const rd_keys *keys) {
    return strcasestr(rd_keys_text(keys, "Scanner type").text, "TOM") ||
           rd_keys_has(keys, "source_object_distance");
}

/* The file counts from the frame's edge, and has 0 for what is not known. */
static double position(rd_keys *keys, const char *key) {
    const double from_edge = rd_keys_number(keys, key, 0);
    return from_edge > 0 ? from_edge - 0.5 : NAN;
}

static void read_angles(rd_keys *keys, rd_acquisition *a) {
    const bool backwards = rd_keys_number(keys, DIRECTION, 0) != 0;
    const double sense = is_tescan(keys) == backwards ? 1 : -1;
    const double start = rd_keys_number(keys, "Start angle", 0);
    a->views = rd_keys_number(keys, "total projections|number projections|# projections", NAN);
    a->start = sense * start + 0;
    a->arc = sense * (rd_keys_number(keys, LAST_ANGLE, start + 360) - start);
    a->arc_has_ends = !is_tescan(keys);
    const double in_a_turn = rd_keys_number(keys, "projs_per_360", 0);
    if (in_a_turn > 0 && is_tescan(keys))
        a->step = copysign(360 / in_a_turn, a->arc);
}

static void read_settings(rd_keys *keys, rd_acquisition *a) {
    const bool full = rd_keys_has_section(keys, "[CT-parameters IN]");
    a->detail = full ? 2 : rd_keys_has(keys, "SOD");
    a->source_origin = rd_keys_positive(keys, SOURCE_ORIGIN);
    a->source_detector = rd_keys_positive(keys, SOURCE_DETECTOR);
    a->spacing = rd_keys_has(keys, PIXEL)
                     ? rd_keys_positive(keys, PIXEL)
                     : rd_keys_positive(keys, "Voxel size") / (full ? 1 : 1000) *
                           a->source_detector / a->source_origin;
    a->bins = rd_keys_number(keys, "Columns", NAN);
    a->rows = rd_keys_number(keys, "Rows", NAN);
    a->center = position(keys, "COR|rotation_axis_position");
    a->foot = position(keys, "HC|horizontal_centre");
    a->center_row = position(keys, "VC|vertical_centre");
    a->roll = rd_keys_number(keys, "Tilt", NAN);
    a->doubts = RD_DOUBT_SENSE | RD_DOUBT_ROLL;
    if (!is_tescan(keys)) /* FleX-ray's own software passes over COR and VC */
        a->doubts |= RD_DOUBT_CENTER | RD_DOUBT_CENTER_ROW;
    read_angles(keys, a);
    a->prefix = rd_keys_text(keys, "File base name|basename");
    if (!*a->prefix.text)
        a->prefix = (rd_label){"scan_"};

    if (rd_keys_has(keys, "Vertical mode") && !rd_keys_says(keys, "Vertical mode", "Cone"))
        rd_keys_warn(keys, "Vertical mode", "give the pitch of a helical scan");
    rd_keys_warn_unless(keys, "nr of sections", 1, "reconstruct each section by itself");
    rd_keys_warn_unless(keys, "skew", 0, "give detector_tilt");
    rd_keys_warn_unless(keys, "slant", 0, "give detector_tilt");
    rd_keys_warn_unless(keys, "bhc", 0, "try beam_hardening=auto");
    rd_keys_warn_unless(keys, "bhc2", 0, "try beam_hardening=auto");
    rd_keys_warn_unless(keys, "Scatter", 0, "dense parts will come out too low");
}

const rd_scanner rd_scanner_tescan = {.name = "tescan",
                                      .main_files = "*settings*.txt|*settings*.ini",
                                      .flats = "io[0-9]*",
                                      .darks = "di[0-9]*",
                                      .recognise = recognise,
                                      .read = read_settings};
