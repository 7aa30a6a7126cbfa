/* What a scanner says of a scan, in the same terms for every maker, and its translation into
 * radond's parameters. Lengths are in mm and angles in degrees. Signs are radond's, for the frames
 * as they are stored. */
#pragma once

#include "operators/base/report.h"
#include "operators/base/space.h"

#include <cjson/cJSON.h>

/* Values whose sign the published readers disagree on, or none has checked. They become guesses,
 * which calibration may overrule. */
enum { RD_DOUBT_SENSE = 1, RD_DOUBT_CENTER = 2, RD_DOUBT_CENTER_ROW = 4, RD_DOUBT_ROLL = 8 };

/* Start it with rd_acquisition_new. A number that the scanner does not give is NaN. */
typedef struct {
    double source_origin, source_detector; /* NaN for parallel beam */
    double spacing, row_spacing, bins, rows;
    double crop_start[2]; /* the first bin and row of frames that are smaller than the detector */
    double center;        /* the bin of the axis's shadow */
    double foot, center_row; /* the bin and the row that are nearest to the source */
    double roll, lean;       /* of the axis: within the detector's plane, and along the beam */
    unsigned doubts;

    double views, start;
    double step;       /* or NaN, and then the views spread over `arc` */
    double arc;        /* an odd number of views includes both its ends */
    bool arc_has_ends; /* so does any number */
    double *angles;    /* owned, or NULL: as measured at each view; NaN for one to leave out */
    size_t angle_count;

    double open_beam;
    double hardening[4]; /* as `beam_hardening`; all 0 for none */

    /* The frames are called `prefix`, a number, and an extension. */
    rd_label prefix;
    rd_label folder,
        slice_folder; /* of the frames, and of the maker's slices, below the settings */
    int digits;       /* of that number, or 0 */
    int first_number;
    bool ends_at_views; /* frames past `views` are no part of the scan */
    bool needs_flats;   /* they are not yet corrected, which the scanner's usually are */
    int detail;         /* of several files that describe one scan, the highest is read */
} rd_acquisition;

rd_acquisition rd_acquisition_new(void);
void rd_acquisition_free(rd_acquisition *acquisition);

/* Whether a file of this base name is one of the frames, and the scanner has not rejected it. */
bool rd_acquisition_has_frame(const rd_acquisition *acquisition, const char *name);
/* The number in the name of such a file. */
double rd_acquisition_frame_number(const rd_acquisition *acquisition, const char *name);

/* Adds "geometry", "defaults" and "guesses" to the metadata. `frames` is the shape of the frames
 * that were found, and `numbers` are the rising numbers in their names; either may be NULL. */
rd_status rd_acquisition_describe(const rd_acquisition *acquisition, const rd_space *frames,
                                  const double *numbers, rd_report *report, cJSON *metadata,
                                  rd_error *err);
