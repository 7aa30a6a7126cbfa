/* Bruker SkyScan: NAME.log, with the frames NAME00000000.tif on. NRecon's NAME_rec.log repeats it,
 * and adds the centre. */
#include "operators/io/scanners/scanner.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool recognise(const rd_keys *keys) {
    return rd_keys_says(keys, "Scanner", "SkyScan") || rd_keys_has(keys, "Object to Source (mm)");
}

/* A tall sample is scanned in parts, and each has its own centre. */
static void read_axis(rd_keys *keys, rd_acquisition *a) {
    char key[64];
    snprintf(key, sizeof key, "Sub-scan post alignment [%.0f]|Postalignment",
             fmin(fmax(rd_keys_number(keys, "Current scan number", 1), 1), 999) - 1);
    a->center = (a->bins - 1) / 2 + rd_keys_number(keys, key, NAN);
    a->center_row = rd_keys_number(keys, "Optical Axis (line)", NAN);
    a->roll = rd_keys_number(keys, "Image Rotation", NAN);
    a->doubts = RD_DOUBT_SENSE | RD_DOUBT_CENTER | RD_DOUBT_CENTER_ROW | RD_DOUBT_ROLL;
    a->detail = !isnan(a->center);
}

static void read_names(rd_keys *keys, rd_acquisition *a) {
    a->prefix = rd_keys_text(keys, "[Acquisition]Filename Prefix|Dataset Prefix|Filename Prefix");
    if (!*a->prefix.text)
        a->prefix = keys->stem;
    const size_t length = strlen(a->prefix.text);
    if (length >= 4 && strcasecmp(a->prefix.text + length - 4, "_rec") == 0) /* names the slices */
        a->prefix.text[length - 4] = '\0';
    a->digits = (int)fmin(fmax(rd_keys_number(keys, "Filename Index Length", 0), 0), 99);
}

static void warn_of_the_rest(rd_keys *keys, const rd_acquisition *a) {
    rd_lines drift;
    if (rd_keys_has(keys, "Scanning Trajectory") &&
        !rd_keys_says(keys, "Scanning Trajectory", "ROUND"))
        rd_keys_warn(keys, "Scanning Trajectory", "give the pitch of a spiral scan");
    if (rd_keys_says(keys, "Geometrical Correction", "OFF"))
        rd_keys_warn_unless(keys, "Camera X/Y Ratio|CameraXYRatio", 1, "give row_spacing");
    rd_keys_warn_unless(keys, "Number Of Horizontal Offset Positions", 1,
                        "the frames must already be joined side by side");
    rd_keys_warn_unless(keys, "Beam Hardening Correction (%)", 0, "try beam_hardening=auto");
    if (rd_keys_file_beside(keys, a->prefix.text, "_TS.csv", &drift) &&
        !rd_keys_has(keys, "TS modified at"))
        rd_report_warn(keys->report, "the drift in %s_TS.csv is not applied; try align=shifts",
                       a->prefix.text);
    rd_lines_free(&drift);
}

static void read_settings(rd_keys *keys, rd_acquisition *a) {
    a->source_origin = rd_keys_positive(keys, "Object to Source (mm)");
    a->source_detector = rd_keys_positive(keys, "Camera to Source (mm)");
    /* Camera Pixel Size times the binning is up to 1.2 % off in real logs. */
    a->spacing = rd_keys_positive(keys, "Image Pixel Size (um)") / 1000 * a->source_detector /
                 a->source_origin;
    a->bins = rd_keys_number(keys, "Number Of Columns", NAN);
    a->rows = rd_keys_number(keys, "Number Of Rows", NAN);
    a->views = rd_keys_positive(keys, "Number Of Files");
    a->step = rd_keys_positive(keys, "Rotation Step (deg)") *
              (rd_keys_says(keys, "Rotation Direction", "CW") ? -1 : 1);
    a->needs_flats = rd_keys_says(keys, "Flat Field Correction", "OFF");
    const double reference = rd_keys_number(keys, "Reference Intensity", NAN);
    if (!a->needs_flats && reference <= exp2(rd_keys_number(keys, "Depth (bits)", 32)))
        a->open_beam = reference;
    read_axis(keys, a);
    read_names(keys, a);
    warn_of_the_rest(keys, a);
}

const rd_scanner rd_scanner_bruker = {
    .name = "bruker", .main_files = "*.log", .recognise = recognise, .read = read_settings};
