#include "operators/io/scanners/acquisition.h"

#include "operators/io/formats/document.h"

#include <math.h>
#include <string.h>

#define DEGREE (M_PI / 180)

rd_acquisition rd_acquisition_new(void) {
    rd_acquisition a = {0};
    a.source_origin = a.source_detector = a.spacing = a.row_spacing = a.bins = a.rows = NAN;
    a.center = a.foot = a.center_row = a.roll = a.views = a.step = a.arc = a.open_beam = NAN;
    return a;
}

void rd_acquisition_free(rd_acquisition *acquisition) {
    free(acquisition->angles);
    acquisition->angles = NULL;
}

double rd_acquisition_frame_number(const rd_acquisition *acquisition, const char *name) {
    return (double)strtoull(name + strlen(acquisition->prefix.text), NULL, 10);
}

bool rd_acquisition_has_frame(const rd_acquisition *acquisition, const char *name) {
    const rd_acquisition *a = acquisition;
    const size_t length = strlen(a->prefix.text);
    if (strncasecmp(name, a->prefix.text, length) != 0)
        return false;
    const size_t digits = strspn(name + length, "0123456789");
    /* Only the count of digits tells the frames of "rock1" from those of "rock10". */
    const bool counted = a->digits > 0 && length > 0 && strchr("0123456789", name[length - 1]);
    if (digits == 0 || name[length + digits] != '.' || (counted && digits != (size_t)a->digits))
        return false;
    const double view = rd_acquisition_frame_number(a, name) - a->first_number;
    if (view >= 0 && view < (double)a->angle_count && isnan(a->angles[(size_t)view]))
        return false;
    return !(a->ends_at_views && view >= a->views);
}

/* Leaves out a value that is not known. */
static rd_status put(cJSON *metadata, const char *section, const char *name, double value,
                     rd_error *err) {
    return isfinite(value) ? rd_json_set(rd_json_section(metadata, section), name,
                                         cJSON_CreateNumber(value), err)
                           : RD_OK;
}

/* Leaves out the zeros at the end. */
static rd_status put_list(cJSON *metadata, const char *section, const char *name,
                          const double *values, int count, rd_error *err) {
    while (count > 0 && values[count - 1] == 0)
        count--;
    return count ? rd_json_set(rd_json_section(metadata, section), name,
                               cJSON_CreateDoubleArray(values, count), err)
                 : RD_OK;
}

static const char *section_for(const rd_acquisition *a, unsigned doubt) {
    return a->doubts & doubt ? "guesses" : "geometry";
}

/* Frames may have been binned or cropped since the settings were written. */
static void fit_detector(rd_acquisition *a, double rows, double bins, rd_report *report) {
    const double binning = round(a->bins / bins);
    if (!(a->bins > 0 && a->rows > 0) || (a->bins == bins && a->rows == rows))
        return;
    if (binning > 1 && floor(a->bins / binning) == bins && floor(a->rows / binning) == rows) {
        a->spacing *= binning;
        a->row_spacing *= binning;
        a->center = (a->center + 0.5) / binning - 0.5;
        a->foot = (a->foot + 0.5) / binning - 0.5;
        a->center_row = (a->center_row + 0.5) / binning - 0.5;
        rd_report_warn(report,
                       "the frames are %g times smaller than the settings say, and were taken to "
                       "be binned; if they were cropped, give detector_spacing and center",
                       binning);
    } else if (a->crop_start[0] > 0 || a->crop_start[1] > 0) {
        a->center -= a->crop_start[0];
        a->foot -= a->crop_start[0];
        a->center_row =
            (isnan(a->center_row) ? (a->rows - 1) / 2 : a->center_row) - a->crop_start[1];
    } else {
        a->center = a->foot = a->center_row = NAN;
        rd_report_warn(report,
                       "the frames are %g x %g, but the settings say %g x %g, so their centre was "
                       "not used; check detector_spacing and center_row",
                       rows, bins, a->rows, a->bins);
    }
    a->bins = bins;
    a->rows = rows;
}

/* radond's central ray meets the axis at a right angle. Where the stage stands beside the ray that
 * is normal to the detector, or leans along it, the detector is turned as seen from radond's. */
static rd_status describe_cone(rd_acquisition *a, cJSON *metadata, rd_error *err) {
    const double aside = atan((a->center - a->foot) * a->spacing / a->source_detector);
    const double edge_error = fabs(aside) * a->bins * a->bins / 4 * a->spacing / a->source_detector;
    double tilt[3] = {isnan(a->roll) ? 0 : a->roll, 0, a->lean};
    if (edge_error > 0.25 && !(a->doubts & RD_DOUBT_CENTER)) { /* in bins */
        tilt[1] = aside / DEGREE;
        a->source_origin /= cos(aside);
        a->source_detector /= cos(aside);
    }
    if (a->lean != 0) {
        const double lean = a->lean * DEGREE;
        const double middle[3] = {0, 0, -a->source_origin * sin(lean)};
        RD_CHECK(put_list(metadata, "geometry", "volume_center", middle, 3, err));
        RD_CHECK(put(metadata, "geometry", "pixel_size",
                     a->spacing * a->source_origin / a->source_detector, err));
        a->center_row = (isnan(a->center_row) ? (a->rows - 1) / 2 : a->center_row) +
                        a->source_detector * tan(lean) / a->row_spacing;
        a->doubts &= ~(unsigned)RD_DOUBT_CENTER_ROW;
        a->source_origin *= cos(lean);
        a->source_detector /= cos(lean);
    }
    const bool turned = tilt[1] != 0 || tilt[2] != 0;
    RD_CHECK(put(metadata, section_for(a, RD_DOUBT_CENTER_ROW), "center_row", a->center_row, err));
    return put_list(metadata, section_for(a, turned ? 0 : RD_DOUBT_ROLL), "detector_tilt", tilt, 3,
                    err);
}

static rd_status describe_detector(rd_acquisition *a, cJSON *metadata, rd_error *err) {
    const bool parallel = isnan(a->source_origin);
    const char *type = parallel ? "parallel" : a->rows == 1 ? "fan" : "cone";
    cJSON *geometry = rd_json_section(metadata, "geometry");
    RD_CHECK(rd_json_set(geometry, "type", cJSON_CreateString(type), err));
    if (a->spacing > 0)
        RD_CHECK(rd_json_set(geometry, "length_unit", cJSON_CreateString("mm"), err));
    if (a->row_spacing > 0 && a->row_spacing != a->spacing)
        RD_CHECK(put(metadata, "geometry", "row_spacing", a->row_spacing, err));
    else
        a->row_spacing = a->spacing;
    if (!parallel && a->rows != 1)
        RD_CHECK(describe_cone(a, metadata, err));
    RD_CHECK(put(metadata, "geometry", "source_origin", a->source_origin, err));
    RD_CHECK(put(metadata, "geometry", "source_detector", a->source_detector, err));
    RD_CHECK(put(metadata, "geometry", "detector_spacing", a->spacing, err));
    RD_CHECK(put(metadata, "geometry", "bins", a->bins, err));
    RD_CHECK(put(metadata, "geometry", "rows", a->rows, err));
    return put(metadata, section_for(a, RD_DOUBT_CENTER), "center", a->center, err);
}

/* The angle of each frame, by its number. A closing frame lies one step past the measured angles.
 */
static rd_status list_angles(const rd_acquisition *a, const double *numbers, double first,
                             size_t count, cJSON *metadata, rd_error *err) {
    double *angles = NULL;
    RD_CHECK(RD_ALLOC(angles, count, err));
    for (size_t i = 0; i < count; i++) {
        const double view = numbers ? numbers[i] - first : (double)i;
        const double measured = fmin(view, (double)a->angle_count - 1);
        angles[i] = measured >= 0 && !isnan(a->angles[(size_t)measured])
                        ? a->angles[(size_t)measured] + (view - measured) * a->step
                        : a->start + view * a->step;
    }
    const rd_status st = rd_document_set_angles(metadata, angles, count, "deg", err);
    free(angles);
    return st;
}

static void check_count(const rd_acquisition *a, double count, double span, rd_report *report) {
    double expected = a->views;
    for (size_t i = 0; i < a->angle_count; i++)
        expected -= isnan(a->angles[i]);
    if (count < expected || span > a->views + 1)
        rd_report_warn(report,
                       "the settings give %g views, but there are %g frames; each was put at the "
                       "angle that its number implies",
                       a->views, count);
}

/* The number of the frame at the first angle. A scan that is whole may have been renumbered. */
static double first_number(const rd_acquisition *a, const double *numbers, size_t count) {
    const bool whole = !((double)count < a->views) && (double)count >= (double)a->angle_count &&
                       numbers[count - 1] - numbers[0] + 1 == (double)count;
    return whole ? numbers[0] : fmin(numbers[0], a->first_number);
}

static rd_status describe_angles(rd_acquisition *a, const rd_space *frames, const double *numbers,
                                 rd_report *report, cJSON *metadata, rd_error *err) {
    const size_t found = frames ? frames->dim[0] : 0;
    const double count = frames ? (double)found : a->views;
    const double first = numbers ? first_number(a, numbers, found) : 0;
    const double span = numbers ? numbers[found - 1] - first + 1 : count;
    if (isnan(a->step)) {
        const double planned = fmax(a->views, span);
        a->step = a->arc / (planned - (planned > 1 && (a->arc_has_ends || fmod(planned, 2) == 1)));
    }
    check_count(a, count, span, report);
    if (a->angle_count > 0 && (double)a->angle_count + 1 < span) {
        rd_report_warn(report,
                       "the scanner's list of angles ends after %zu of %g views, so even steps "
                       "were used",
                       a->angle_count, span);
        a->angle_count = 0;
    }
    if (a->doubts & RD_DOUBT_SENSE)
        RD_CHECK(
            rd_json_set(rd_json_section(metadata, "guesses"), "reverse", cJSON_CreateFalse(), err));
    if (frames && (a->angle_count > 0 || span != count))
        return list_angles(a, numbers, first, found, metadata, err);
    RD_CHECK(rd_json_set(rd_json_section(metadata, "geometry"), "angle_unit",
                         cJSON_CreateString("deg"), err));
    RD_CHECK(put(metadata, "geometry", "angles", count, err));
    RD_CHECK(put(metadata, "geometry", "angle_start", a->start, err));
    return put(metadata, "geometry", "angle_range", isnan(count) ? a->arc : a->step * count, err);
}

rd_status rd_acquisition_describe(const rd_acquisition *acquisition, const rd_space *frames,
                                  const double *numbers, rd_report *report, cJSON *metadata,
                                  rd_error *err) {
    rd_acquisition a = *acquisition;
    if (frames)
        fit_detector(&a, (double)frames->dim[1], (double)frames->dim[2], report);
    RD_CHECK(describe_detector(&a, metadata, err));
    RD_CHECK(describe_angles(&a, frames, numbers, report, metadata, err));
    RD_CHECK(put(metadata, "defaults", "open_beam", a.open_beam > 0 ? a.open_beam : NAN, err));
    RD_CHECK(put_list(metadata, "defaults", "beam_hardening", a.hardening, 4, err));
    return rd_json_set(rd_json_section(metadata, "defaults"), "log", cJSON_CreateTrue(), err);
}
