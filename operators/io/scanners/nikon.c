/* Nikon (X-Tek): NAME.xtekct, with the frames NAME_0001.tif on. Its angles turn against radond's.
 */
#include "operators/io/scanners/scanner.h"
#include "operators/text/table.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static bool recognise(const rd_keys *keys) {
    return rd_keys_has_section(keys, "[XTekCT]") || rd_keys_has(keys, "SrcToObject");
}

/* Newer files place the axis by ObjectOffsetX and ObjectRoll, and older ones by where its shadow
 * crosses the first and the last row. All zeros mean that it has not been looked for. */
static void read_axis(rd_keys *keys, rd_acquisition *a) {
    const double top = rd_keys_number(keys, "CentreOfRotationTop", 0);
    const double bottom = rd_keys_number(keys, "CentreOfRotationBottom", 0);
    const double stage = rd_keys_number(keys, "ObjectOffsetX", 0);
    const double roll = rd_keys_number(keys, "ObjectRoll", 0);
    const double detector_x = rd_keys_number(keys, "DetectorOffsetX", 0);
    const double detector_y = rd_keys_number(keys, "DetectorOffsetY", 0);
    const double shadow =
        stage != 0 ? stage * a->source_detector / a->source_origin : (top + bottom) / 2;
    a->foot = (a->bins - 1) / 2 - detector_x / a->spacing;
    if (stage != 0 || top != 0 || bottom != 0 || detector_x != 0)
        a->center = a->foot + shadow / a->spacing;
    if (detector_y != 0)
        a->center_row = (a->rows - 1) / 2 + detector_y / a->row_spacing;
    a->roll = roll != 0 ? roll : atan((bottom - top) / (a->rows * a->row_spacing)) * 180 / M_PI;
    a->lean = rd_keys_number(keys, "ObjectTilt", 0);
    a->doubts = RD_DOUBT_CENTER_ROW | (detector_x != 0 ? RD_DOUBT_CENTER : 0);
    a->detail = !isnan(a->center);
    rd_keys_warn_unless(keys, "ObjectOffsetY", 0, "check source_origin");
}

/* _ctdata.txt counts up from the first view. NAME.ang has the angles in radond's sense. */
static void read_measured_angles(rd_keys *keys, const char *name, rd_acquisition *a) {
    rd_lines lines;
    rd_table table = {0};
    if (rd_keys_file_beside(keys, "", "_ctdata.txt", &lines) ||
        rd_keys_file_beside(keys, name, "_ctdata.txt", &lines)) {
        a->angle_count = rd_keys_column(keys, &lines, "Angle(deg)", &a->angles);
        for (size_t i = a->angle_count; i-- > 0;)
            a->angles[i] = a->start - (a->angles[i] - a->angles[0]);
    } else if (rd_keys_file_beside(keys, name, ".ang", &lines)) {
        keys->status = rd_table_read_angles(&lines, SIZE_MAX, &table, keys->err);
        if (keys->status != RD_OK)
            rd_error_prefix(keys->err, "%s.ang", name);
        a->angles = table.values;
        a->angle_count = keys->status == RD_OK ? table.rows * table.columns : 0;
    }
    rd_lines_free(&lines);
    if (a->angle_count > 1 && remainder(a->angles[1] - a->angles[0], 360) * a->step < 0) {
        a->doubts |= RD_DOUBT_SENSE;
        a->step = -a->step;
    }
}

static void read_grey_values(rd_keys *keys, rd_acquisition *a) {
    static const char *const powers[] = {"CoefX1", "CoefX2", "CoefX3", "CoefX4"};
    const double scale = rd_keys_number(keys, "Scale", 1);
    bool neutral = true;
    for (size_t i = 0; i < RD_COUNT(powers); i++) {
        a->hardening[i] = scale * rd_keys_number(keys, powers[i], i == 0);
        neutral &= a->hardening[i] == (i == 0);
    }
    if (neutral)
        a->hardening[0] = 0;
    a->open_beam = rd_keys_number(keys, "WhiteLevel", NAN);
    rd_keys_warn_unless(keys, "CoefX0", 0, "values will lack that offset");
    rd_keys_warn_unless(keys, "Scattering", 0, "dense parts will come out too low");
    if (rd_keys_has(keys, "BeamHardeningLUTFile"))
        rd_keys_warn(keys, "BeamHardeningLUTFile", "give beam_hardening");
}

static void read_settings(rd_keys *keys, rd_acquisition *a) {
    a->source_origin = rd_keys_positive(keys, "SrcToObject");
    a->source_detector = rd_keys_positive(keys, "SrcToDetector");
    a->spacing = rd_keys_positive(keys, "DetectorPixelSizeX");
    a->row_spacing = rd_keys_number(keys, "DetectorPixelSizeY", a->spacing);
    a->bins = rd_keys_number(keys, "DetectorPixelsX", NAN);
    a->rows = rd_keys_number(keys, "DetectorPixelsY", NAN);
    a->crop_start[0] = rd_keys_number(keys, "RegionStartX", 0);
    a->crop_start[1] = rd_keys_number(keys, "RegionStartY", 0);
    a->views = rd_keys_positive(keys, "Projections");
    a->start = 0 - rd_keys_number(keys, "InitialAngle", 0);
    a->step = -rd_keys_number(keys, "AngularStep", 360 / a->views);
    if (rd_keys_has(keys, "Units") && !rd_keys_says(keys, "Units", "mm"))
        rd_keys_warn(keys, "Units", "lengths were taken as mm, so give length_unit");
    read_axis(keys, a);
    read_grey_values(keys, a);

    const rd_label name = rd_keys_text(keys, "InputName|Name");
    const rd_label separator = rd_keys_text(keys, "InputSeparator");
    snprintf(a->prefix.text, sizeof a->prefix.text, "%.180s%.8s", name.text,
             *separator.text ? separator.text : "_");
    a->folder = rd_keys_text(keys, "InputFolderName");
    a->slice_folder = rd_keys_text(keys, "OutputFolderName");
    a->first_number = 1;
    read_measured_angles(keys, name.text, a);
}

const rd_scanner rd_scanner_nikon = {.name = "nikon",
                                     .main_files = "*.xtekct",
                                     .side_files = "*_ctdata.txt|*.ang",
                                     .recognise = recognise,
                                     .read = read_settings};
