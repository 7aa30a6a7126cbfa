#include "operators/io/formats/angle_file.h"

#include "operators/io/formats/document.h"
#include "operators/text/table.h"

#include <math.h>

rd_status rd_source_lines(const rd_source *source, const rd_read_options *options, rd_lines *lines,
                          rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_text text = {0};
    RD_TRY(rd_file_set_add(options->files, source, err));
    RD_TRY(rd_bytes_open(source, &bytes, err));
    RD_TRY(rd_bytes_load(&bytes, 0, bytes.size, options->max_memory, &text, err));
    RD_TRY(rd_lines_read(text.data, text.size, lines, err));
done:
    rd_text_free(&text);
    rd_bytes_close(&bytes);
    return st;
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
    rd_status st = rd_json_merge(geometry, cJSON_IsObject(inner) ? inner : value, err);
    if (cJSON_IsObject(inner) && rd_json_get(value, "method") && !rd_json_get(value, "radond"))
        st = rd_fail(err, RD_EINVALID, "geometry",
                     "it holds more than a geometry; give it as `parameters`");
    cJSON_Delete(value);
    return st;
}

static rd_status read_text(const rd_source *source, const rd_read_options *options, cJSON *metadata,
                           rd_error *err) {
    rd_status st = RD_OK;
    rd_lines lines = {0};
    rd_table table = {0};
    RD_TRY(rd_source_lines(source, options, &lines, err));
    RD_TRY(rd_table_read_angles(&lines, options->max_memory, &table, err));
    RD_TRY(rd_document_set_angles(metadata, table.values, table.rows * table.columns, table.unit,
                                  err));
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
    if (geometry && geometry->child && space->rank > 1) {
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

rd_status rd_angle_file_read(const rd_source *source, const rd_read_options *options,
                             cJSON *metadata, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    const rd_format *format = NULL;
    RD_TRY(rd_file_set_add(options->files, source, err));
    RD_TRY(rd_bytes_open(source, &bytes, err));
    RD_TRY(rd_format_detect(&bytes, &format, err));
    RD_TRY((format == &rd_format_json            ? read_json
            : format && format != &rd_format_csv ? read_array
                                                 : read_text)(source, options, metadata, err));
done:
    rd_bytes_close(&bytes);
    return st == RD_OK ? RD_OK : rd_error_within(err, "%s", source->name);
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
