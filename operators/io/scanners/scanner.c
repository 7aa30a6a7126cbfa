/* The settings files of Nikon (X-Tek) and Bruker (SkyScan) scanners. Lengths come out in mm. */
#include "operators/io/scanners/side_files.h"
#include "operators/text/json.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The first fault sticks, so that values are read freely and checked once. */
struct settings {
    const rd_lines *lines;
    rd_status status;
    rd_error *err;
};

/* The distances, detector and orbit that both makers give. */
struct orbit {
    double source_origin, source_detector;
    double spacing, row_spacing, bins, rows, center_row;
    double views, start, step;
    double open_beam;
};

static const char *past_spaces(const char *text) {
    return text + strspn(text, " \t\"");
}

/* Ignores letter case and spaces. */
static const char *after_key(const char *line, const char *key) {
    for (line = past_spaces(line); *key; key = past_spaces(key + 1), line = past_spaces(line + 1))
        if (tolower((unsigned char)*line) != tolower((unsigned char)*key))
            return NULL;
    return line;
}

static const rd_line *find(const rd_lines *lines, const char *key, rd_cell *value) {
    for (size_t i = 0; i < lines->count; i++) {
        const char *rest = after_key(lines->line[i].text, key);
        if (rest && *rest++ == '=' && rd_cell_next(&rest, ';', value))
            return &lines->line[i];
    }
    *value = (rd_cell){"", 0};
    return NULL;
}

static bool says(const rd_lines *lines, const char *key, const char *start) {
    rd_cell value;
    return find(lines, key, &value) && strncasecmp(value.text, start, strlen(start)) == 0;
}

static double optional(struct settings *s, const char *key, double fallback) {
    rd_cell cell;
    double value = fallback;
    const rd_line *line = find(s->lines, key, &cell);
    /* These files have no marks between thousands. */
    const bool comma = memchr(cell.text, ',', cell.size) && !memchr(cell.text, '.', cell.size);
    if (line && cell.size > 0 && s->status == RD_OK &&
        (rd_cell_number(cell, (rd_decimal_marks){!comma, comma}, &value) != RD_CELL_NUMBER ||
         !isfinite(value)))
        s->status =
            rd_fail(s->err, RD_ESYNTAX, NULL, "line %zu: %s must be a number, not \"%.40s\"",
                    line->number, key, cell.text);
    return value;
}

static double required(struct settings *s, const char *key) {
    const double value = optional(s, key, NAN);
    if (!(value > 0) && s->status == RD_OK)
        s->status =
            rd_fail(s->err, RD_EINVALID, NULL, "the scanner's settings need a positive %s", key);
    return value;
}

static bool is_nikon(const rd_lines *lines) {
    rd_cell value;
    for (size_t i = 0; i < lines->count; i++)
        if (after_key(lines->line[i].text, "[XTekCT]"))
            return true;
    return find(lines, "SrcToObject", &value);
}

bool rd_scanner_recognise(const rd_lines *lines) {
    rd_cell value;
    return is_nikon(lines) || says(lines, "Scanner", "SkyScan") ||
           find(lines, "Object to Source (mm)", &value);
}

static struct orbit read_nikon(struct settings *s, rd_report *report, rd_label *prefix) {
    struct orbit o = {.center_row = NAN};
    o.source_origin = required(s, "SrcToObject");
    o.source_detector = required(s, "SrcToDetector");
    o.spacing = required(s, "DetectorPixelSizeX");
    o.row_spacing = optional(s, "DetectorPixelSizeY", o.spacing);
    o.bins = optional(s, "DetectorPixelsX", NAN);
    o.rows = optional(s, "DetectorPixelsY", NAN);
    o.views = required(s, "Projections");
    o.start = optional(s, "InitialAngle", 0);
    o.step = optional(s, "AngularStep", 360 / o.views);
    o.open_beam = optional(s, "WhiteLevel", NAN);
    static const char *const offsets[] = {"DetectorOffsetY", "ObjectRoll", "ObjectTilt"};
    for (size_t i = 0; i < RD_COUNT(offsets); i++)
        if (optional(s, offsets[i], 0) != 0)
            rd_report_warn(report,
                           "the scanner's %s is not applied; give center_row or detector_tilt",
                           offsets[i]);
    rd_cell name;
    rd_cell separator;
    find(s->lines, "Name", &name);
    find(s->lines, "InputSeparator", &separator);
    snprintf(prefix->text, sizeof prefix->text, "%.*s%.*s", (int)RD_MIN(name.size, sizeof *prefix),
             name.text, separator.size > 0, separator.text);
    return o;
}

static struct orbit read_bruker(struct settings *s, rd_report *report, rd_label *prefix) {
    struct orbit o = {0};
    o.source_origin = required(s, "Object to Source (mm)");
    o.source_detector = required(s, "Camera to Source (mm)");
    /* The camera's own pixel size is the one before binning and optics. */
    o.spacing = o.row_spacing =
        required(s, "Image Pixel Size (um)") / 1000 * o.source_detector / o.source_origin;
    o.bins = optional(s, "Number Of Columns", NAN);
    o.rows = optional(s, "Number Of Rows", NAN);
    o.center_row = optional(s, "Optical Axis (line)", NAN);
    o.views = required(s, "Number Of Files");
    o.step =
        required(s, "Rotation Step (deg)") * (says(s->lines, "Rotation Direction", "CW") ? -1 : 1);
    o.open_beam = optional(s, "Reference Intensity", NAN);
    if (says(s->lines, "Scanning Trajectory", "SPIRAL"))
        rd_report_warn(report, "the scanner's log is of a spiral scan; give its pitch");
    rd_cell name;
    find(s->lines, "Filename Prefix", &name);
    snprintf(prefix->text, sizeof prefix->text, "%.*s", (int)RD_MIN(name.size, sizeof *prefix),
             name.text);
    return o;
}

rd_status rd_scanner_read(const rd_lines *lines, rd_report *report, cJSON *metadata,
                          rd_label *prefix, rd_error *err) {
    struct settings s = {.lines = lines, .err = err};
    const struct orbit o = (is_nikon(lines) ? read_nikon : read_bruker)(&s, report, prefix);
    RD_CHECK(s.status);
    const struct {
        const char *name;
        double value;
    } numbers[] = {{"source_origin", o.source_origin},
                   {"source_detector", o.source_detector},
                   {"detector_spacing", o.spacing},
                   {"row_spacing", o.row_spacing == o.spacing ? NAN : o.row_spacing},
                   {"bins", o.bins},
                   {"rows", o.rows},
                   {"center_row", o.center_row},
                   {"angles", o.views},
                   {"angle_start", o.start},
                   {"angle_range", o.step * o.views}};
    cJSON *geometry = rd_json_section(metadata, "geometry");
    RD_CHECK(rd_json_set(geometry, "type", cJSON_CreateString(o.rows == 1 ? "fan" : "cone"), err));
    RD_CHECK(rd_json_set(geometry, "angle_unit", cJSON_CreateString("deg"), err));
    for (size_t i = 0; i < RD_COUNT(numbers); i++)
        if (isfinite(numbers[i].value))
            RD_CHECK(
                rd_json_set(geometry, numbers[i].name, cJSON_CreateNumber(numbers[i].value), err));
    cJSON *defaults = rd_json_section(metadata, "defaults");
    if (o.open_beam > 0)
        RD_CHECK(rd_json_set(defaults, "open_beam", cJSON_CreateNumber(o.open_beam), err));
    return rd_json_set(defaults, "log", cJSON_CreateTrue(), err);
}
