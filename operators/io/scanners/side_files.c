#include "operators/io/scanners/side_files.h"

#include "operators/io/formats/document.h"
#include "operators/text/table.h"

#include <math.h>

bool rd_is_scanner_file(const rd_bytes *bytes) {
    char head[RD_HEAD_BYTES];
    const size_t size = RD_MIN(bytes->size, sizeof head);
    rd_lines lines = {0};
    rd_error ignored;
    const bool found = rd_bytes_read(bytes, 0, size, head, &ignored) == RD_OK &&
                       rd_lines_read(head, size, &lines, &ignored) == RD_OK &&
                       rd_scanner_recognise(&lines);
    rd_lines_free(&lines);
    return found;
}

/* A list of angles, geometry parameters, or a document that has them. */
static rd_status read_json(const rd_source *source, const rd_read_options *options, cJSON *metadata,
                           rd_error *err) {
    cJSON *value = NULL;
    RD_CHECK(rd_json_load(source, options, &value, err));
    cJSON *geometry = rd_json_section(metadata, "geometry");
    if (cJSON_IsArray(value))
        return rd_json_set(geometry, "angles", value, err);
    const cJSON *inner = rd_json_get(value, "geometry");
    const rd_status st = rd_json_merge(geometry, cJSON_IsObject(inner) ? inner : value, err);
    cJSON_Delete(value);
    return st;
}

static rd_status read_text(const rd_text *text, size_t max_memory, rd_report *report,
                           cJSON *metadata, rd_label *prefix, rd_error *err) {
    rd_status st = RD_OK;
    rd_lines lines = {0};
    rd_table table = {0};
    RD_TRY(rd_lines_read(text->data, text->size, &lines, err));
    if (rd_scanner_recognise(&lines)) {
        RD_TRY(rd_scanner_read(&lines, report, metadata, prefix, err));
    } else {
        RD_TRY(rd_table_read_angles(&lines, max_memory, &table, err));
        RD_TRY(rd_document_set_angles(metadata, table.values, table.rows * table.columns,
                                      table.unit, err));
    }
done:
    free(table.values);
    rd_lines_free(&lines);
    return st;
}

/* A result gives its geometry, and any other array must be a list of angles. */
static rd_status read_array(const rd_source *source, const rd_read_options *options,
                            cJSON *metadata, rd_error *err) {
    rd_status st = RD_OK;
    rd_dataset dataset = {0};
    double *angles = NULL;
    RD_TRY(rd_reading_open(&(rd_reading){.source = source, .options = options, .in_series = true},
                           &dataset, err));
    const rd_space *space = &dataset.data->space;
    const cJSON *geometry = rd_json_get(dataset.metadata, "geometry");
    const size_t count = rd_space_count(space);
    if (geometry && geometry->child) {
        RD_TRY(rd_json_merge(rd_json_section(metadata, "geometry"), geometry, err));
    } else if (count == space->dim[0] || count == space->dim[space->rank - 1]) {
        RD_TRY(rd_frames_values(dataset.data, options->max_memory, &angles, err));
        RD_TRY(rd_document_set_angles(metadata, angles, count, NULL, err));
    } else {
        st = rd_fail(err, RD_EINVALID, NULL, "it holds %s, not a geometry or a list of angles",
                     rd_space_text(space).text);
    }
done:
    free(angles);
    rd_dataset_clear(&dataset);
    return st;
}

rd_status rd_side_file_read(const rd_source *source, const rd_read_options *options,
                            rd_report *report, cJSON *metadata, rd_label *prefix, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_text text = {0};
    rd_label unused;
    const rd_format *format = NULL;
    RD_TRY(rd_file_set_add(options->files, source, err));
    RD_TRY(rd_bytes_open(source, &bytes, err));
    RD_TRY(rd_format_detect(&bytes, &format, err));
    if (format == &rd_format_json) {
        RD_TRY(read_json(source, options, metadata, err));
    } else if (format && format != &rd_format_csv) {
        RD_TRY(read_array(source, options, metadata, err));
    } else {
        RD_TRY(rd_bytes_load(&bytes, 0, bytes.size, options->max_memory, &text, err));
        RD_TRY(read_text(&text, options->max_memory, report, metadata, prefix ? prefix : &unused,
                         err));
    }
done:
    rd_text_free(&text);
    rd_bytes_close(&bytes);
    return st == RD_OK ? RD_OK : rd_error_within(err, "%s", source->name);
}

rd_status rd_geometry_file_describe(const rd_source *source, const rd_read_options *options,
                                    rd_report *report, cJSON **metadata, rd_error *err) {
    rd_read_options complete = rd_read_options_complete(options);
    complete.dataset = NULL;
    cJSON *found = cJSON_CreateObject();
    const rd_status st = rd_side_file_read(source, &complete, report, found, NULL, err);
    if (st == RD_OK)
        *metadata = found;
    else
        cJSON_Delete(found);
    return st;
}

rd_status rd_geometry_file_read(const rd_source *source, const rd_read_options *options,
                                rd_report *report, cJSON **geometry, rd_error *err) {
    cJSON *metadata = NULL;
    RD_CHECK(rd_geometry_file_describe(source, options, report, &metadata, err));
    *geometry = cJSON_DetachItemFromObjectCaseSensitive(metadata, "geometry");
    cJSON_Delete(metadata);
    return *geometry ? RD_OK : rd_fail_memory(err);
}

/* A list that also has lines for the flats and darks, taken while the sample stood still. */
static void trim_list(cJSON *list, size_t views, rd_report *report) {
    const size_t count = (size_t)cJSON_GetArraySize(list);
    if (count <= views || views < 2)
        return;
    /* A motor at rest still reads a little differently each time. */
    const double still =
        0.01 * fabs(list->child->prev->valuedouble - list->child->valuedouble) / (double)views;
    size_t before = 0;
    size_t after = 0;
    for (const cJSON *a = list->child;
         a->next && fabs(a->next->valuedouble - a->valuedouble) <= still; a = a->next)
        before++;
    for (const cJSON *a = list->child->prev;
         a != list->child && fabs(a->prev->valuedouble - a->valuedouble) <= still; a = a->prev)
        after++;
    if (before + views + after != count)
        return;
    for (size_t i = 0; i < before + after; i++)
        cJSON_Delete(
            cJSON_DetachItemViaPointer(list, i < before ? list->child : list->child->prev));
    rd_report_warn(report,
                   "the list has %zu angles for %zu views; its first %zu and last %zu only repeat "
                   "the end angles, and were left out",
                   count, views, before, after);
}

void rd_angles_fit(cJSON *geometry, size_t views, rd_report *report) {
    cJSON *angles = rd_json_get(geometry, "angles");
    cJSON *range = rd_json_get(geometry, "angle_range");
    const double count = cJSON_GetNumberValue(angles);
    if (cJSON_IsArray(angles)) {
        trim_list(angles, views, report);
    } else if (count + 1 == (double)views && count > 0 && range && cJSON_IsNumber(range)) {
        rd_report_warn(report,
                       "there is one view more than the %g that the settings give; it was "
                       "taken as one more step",
                       count);
        cJSON_SetNumberValue(range, range->valuedouble * (double)views / count);
        cJSON_SetNumberValue(angles, (double)views);
    }
}
