#include "operators/io/input/numbering.h"

#include "operators/io/formats/document.h"
#include "operators/io/input/names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { GAPS_SHOWN = 8, NARROWEST_ARC = 30, WIDEST_ARC = 3600 };
static const char digits[] = "0123456789";

static const char *name_of(const rd_file_group *files, size_t i) {
    return rd_base_name(files->sources[i]->name);
}

/* The smallest step of a number that always rises, or 0. */
static uint64_t step_of(const rd_file_group *files, size_t index) {
    uint64_t step = UINT64_MAX;
    for (size_t i = 1; i < files->count; i++) {
        const uint64_t before = rd_name_value(name_of(files, i - 1), index),
                       value = rd_name_value(name_of(files, i), index);
        step = value > before ? RD_MIN(step, value - before) : 0;
    }
    return step;
}

/* Reads number `index` as 12.5, 12deg, or 012_500 before a frame's number; else gives NaN. */
static double angle_in(const char *name, size_t index) {
    const char *number = rd_name_number(name, index);
    if (!number)
        return NAN;
    const size_t whole = strspn(number, digits),
                 decimals = number[whole] && strchr("._,p", number[whole])
                                ? strspn(number + whole + 1, digits)
                                : 0;
    const char *end = number + whole + (decimals ? decimals + 1 : 0);
    const bool has_unit = strncasecmp(end + (*end == '_'), "deg", 3) == 0;
    const bool is_decimal =
        decimals &&
        (number[whole] == '.' || (whole == 3 && decimals <= 3 && rd_name_number(name, index + 2)));
    const double value =
        (double)rd_name_value(name, index) +
        (decimals ? (double)rd_name_value(name, index + 1) / pow(10, (double)decimals) : 0);
    return !has_unit && !is_decimal                                 ? NAN
           : number - name > 1 && strncmp(number - 2, "_-", 2) == 0 ? -value
                                                                    : value;
}

static bool read_angles(const rd_file_group *files, size_t index, double *angles) {
    double low = INFINITY, high = -INFINITY;
    size_t repeats = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (isnan(angles[i] = angle_in(name_of(files, i), index)))
            return false;
        low = fmin(low, angles[i]);
        high = fmax(high, angles[i]);
        repeats += i > 0 && angles[i] == angles[i - 1];
    }
    return high - low >= NARROWEST_ARC && high - low <= WIDEST_ARC && 4 * repeats < files->count;
}

/* Flats and darks that were taken between two views may have used up numbers. */
static uint64_t fields_between(const rd_roles *roles, uint64_t low, uint64_t high) {
    uint64_t count = 0;
    for (const rd_file_group *const *g =
             (const rd_file_group *const[]){&roles->flats, &roles->darks, NULL};
         *g && high - low > 1; g++)
        for (size_t i = 0; i < (*g)->count; i++) {
            const double number = rd_name_last_number(name_of(*g, i));
            count += number > (double)low && number < (double)high;
        }
    return count == high - low - 1 ? count : 0;
}

static rd_status note_gaps(const rd_roles *roles, size_t index, uint64_t step, double *places,
                           rd_report *report, cJSON *metadata, rd_error *err) {
    const rd_file_group *files = &roles->data;
    rd_text message = {0};
    size_t gaps = 0;
    bool is_regular = true;
    rd_text_puts(&message, "the series has a gap, after");
    places[0] = 0;
    for (size_t i = 1; i < files->count; i++) {
        const uint64_t before = rd_name_value(name_of(files, i - 1), index),
                       value = rd_name_value(name_of(files, i), index);
        const uint64_t rise = value - before;
        const uint64_t steps = step > 1 ? rise / step : rise - fields_between(roles, before, value);
        is_regular &= step < 2 || rise % step == 0;
        places[i] = places[i - 1] + (double)steps;
        if (steps > 1 && ++gaps <= GAPS_SHOWN)
            rd_text_printf(&message, "%s %s", gaps > 1 ? "," : "", name_of(files, i - 1));
    }
    rd_status st = RD_OK;
    rd_text_puts(&message, gaps > GAPS_SHOWN ? " and more" : "");
    if (gaps && is_regular && places[files->count - 1] < 2 * (double)files->count) {
        rd_text_puts(&message, "; the other files keep the places that their numbers give, unless "
                               "there is an angle for each");
        RD_TRY(rd_json_set(metadata, "places", cJSON_CreateDoubleArray(places, (int)files->count),
                           err));
        RD_TRY(rd_document_add_finding(metadata, "missing_files", rd_text_string(&message), err));
    } else if (gaps) {
        rd_report_warn(report,
                       "%s; its numbers do not count views, so check that no file is missing",
                       rd_text_string(&message));
    }
done:
    rd_text_free(&message);
    return st;
}

static rd_status read_numbers(const rd_roles *roles, double *values, rd_report *report,
                              cJSON *metadata, rd_error *err) {
    const rd_file_group *files = &roles->data;
    for (size_t index = 0; rd_name_number(name_of(files, 0), index); index++) {
        if (!read_angles(files, index, values))
            continue;
        if (rd_json_get(rd_json_get(metadata, "geometry"), "angles"))
            return RD_OK;
        RD_CHECK(rd_document_set_angles(metadata, values, files->count, "deg", err));
        return rd_document_add_finding(
            metadata, "angles_in_names",
            "the angles were read from the files' names, unless they were given", err);
    }
    for (size_t index = 0; rd_name_number(name_of(files, 0), index); index++)
        if (step_of(files, index))
            return note_gaps(roles, index, step_of(files, index), values, report, metadata, err);
    size_t i = 1;
    while (i + 1 < files->count &&
           rd_name_last_number(name_of(files, i)) > rd_name_last_number(name_of(files, i - 1)))
        i++;
    rd_report_warn(report,
                   "the numbers of the series repeat or start again, as from %s to %s; check that "
                   "the files are one scan",
                   files->sources[i - 1]->name, files->sources[i]->name);
    return RD_OK;
}

rd_status rd_numbering_read(const rd_roles *roles, rd_report *report, cJSON *metadata,
                            rd_error *err) {
    const rd_file_group *files = &roles->data;
    double *values = NULL;
    if (files->count < 2 ||
        strcmp(files->sources[0]->name, files->sources[files->count - 1]->name) == 0 ||
        strchr(name_of(files, 1), '@'))
        return RD_OK;
    RD_CHECK(RD_ALLOC(values, files->count, err));
    const rd_status st = read_numbers(roles, values, report, metadata, err);
    free(values);
    return st;
}
