/* GE and Waygate phoenix: NAME.pca, with the frames NAME00001.tif on, and a line for each of them
 * in NAME.pcp. */
#include "operators/io/scanners/scanner.h"

#include <math.h>

static bool recognise(const rd_keys *keys) {
    return rd_keys_has(keys, "[Geometry]FOD") && rd_keys_has(keys, "[Geometry]FDD");
}

static void read_measured_angles(rd_keys *keys, rd_acquisition *a) {
    rd_lines lines;
    double *use = NULL;
    if (!rd_keys_file_beside(keys, keys->stem.text, ".pcp", &lines))
        return;
    a->angle_count = rd_keys_column(keys, &lines, "RotPos", &a->angles);
    const size_t count = rd_keys_column(keys, &lines, "Use", &use);
    for (size_t i = 0; i < RD_MIN(count, a->angle_count); i++)
        if (use[i] == 0)
            a->angles[i] = NAN;
    free(use);
    rd_lines_free(&lines);
}

static void read_settings(rd_keys *keys, rd_acquisition *a) {
    a->source_origin = rd_keys_positive(keys, "[Geometry]FOD");
    a->source_detector = rd_keys_positive(keys, "[Geometry]FDD");
    /* [Detector] PixelsizeX can be the size before binning. */
    const double magnification = a->source_detector / a->source_origin;
    a->spacing = rd_keys_positive(keys, "[Geometry]VoxelSizeX") * magnification;
    a->row_spacing = rd_keys_number(keys, "[Geometry]VoxelSizeY", NAN) * magnification;
    a->bins = rd_keys_number(keys, "[Image]DimX", NAN);
    a->rows = rd_keys_number(keys, "[Image]DimY", NAN);
    a->foot = rd_keys_number(keys, "[Geometry]cx", (a->bins - 1) / 2);
    a->center = a->foot + rd_keys_number(keys, "[Geometry]CalibValue", 0);
    a->center_row = rd_keys_number(keys, "[Geometry]cy", NAN);
    a->roll = rd_keys_number(keys, "[Geometry]DetectorRot", NAN);
    a->doubts = RD_DOUBT_CENTER | RD_DOUBT_ROLL;
    a->views = rd_keys_positive(keys, "[CT]NumberImages");
    a->step = rd_keys_number(keys, "[CT]RotationSector", 360) / a->views;
    a->open_beam = rd_keys_number(keys, "[Image]FreeRay", NAN);
    a->prefix = keys->stem;
    a->digits = 5;
    a->first_number = 1;
    read_measured_angles(keys, a);
    rd_keys_warn_unless(keys, "[Geometry]Tilt", 0, "give detector_tilt");
    rd_keys_warn_unless(keys, "[Image]Rotation", 0, "check that the axis is upright in the frames");
    rd_keys_warn_unless(keys, "[BHC_Values]BHC_Param", 0, "try beam_hardening=auto");
    if (rd_keys_number(keys, "[Trajectory]Active", 0) != 0)
        rd_report_warn(keys->report, "the scanner's [Trajectory] is active, but radond takes the "
                                     "orbit for a circle; give pitch or vectors");
}

const rd_scanner rd_scanner_ge = {
    .name = "ge", .main_files = "*.pca", .recognise = recognise, .read = read_settings};
