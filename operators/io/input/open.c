#include "operators/io/files/memo.h"
#include "operators/io/formats/angle_file.h"
#include "operators/io/formats/document.h"
#include "operators/io/input/listing.h"
#include "operators/io/input/series.h"
#include "operators/io/scanners/scanner.h"

#include <string.h>

/* Arrays refer to the options for as long as they live. */
struct opened {
    rd_dataset dataset;
    rd_read_options options;
    char texts[];
};

void rd_dataset_close(rd_dataset *dataset) {
    if (dataset)
        rd_dataset_clear(dataset);
    free(dataset);
}

/* One allocation, so that any dataset, wherever it was made, is closed in the same way. */
static rd_status new_dataset(const rd_read_options *given, const char *inner_path,
                             struct opened **out, rd_error *err) {
    rd_read_options options = rd_read_options_complete(given);
    options.dataset = inner_path ? inner_path : options.dataset;
    const size_t size = strlen(options.scratch_dir) + 1;
    const size_t path_size = options.dataset ? strlen(options.dataset) + 1 : 0;
    struct opened *opened = *out = calloc(1, sizeof *opened + size + path_size);
    if (!opened)
        return rd_fail_memory(err);
    opened->options = options;
    opened->options.scratch_dir = memcpy(opened->texts, options.scratch_dir, size);
    if (options.dataset)
        opened->options.dataset = memcpy(opened->texts + size, options.dataset, path_size);
    RD_CHECK(rd_file_set_new(&opened->options.files, err));
    opened->dataset.metadata = cJSON_CreateObject();
    return opened->dataset.metadata ? RD_OK : rd_fail_memory(err);
}

static rd_status hand_over(struct opened *opened, rd_status st, rd_dataset **out) {
    if (opened) {
        opened->dataset.files = opened->options.files;
        opened->options.files = NULL;
    }
    if (st != RD_OK) {
        rd_dataset_close((rd_dataset *)opened);
        return st;
    }

    *out = &opened->dataset;
    return RD_OK;
}

/* A scanner's settings file stands for the folder that it is in. */
static rd_status open_file(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_source folder = *reading->source;
    if (!reading->options->raw.space.rank)
        reading->version = rd_source_version(reading->source, reading->options->dataset);
    const rd_status st = rd_reading_open(reading, dataset, err);
    if (st == RD_OK)
        dataset->version = reading->version;
    reading->version = (rd_digest){0};
    if (st == RD_OK || !rd_scanner_detect(&folder))
        return st;
    if (!folder.path || !folder.root)
        return rd_fail(err, RD_EINVALID, "data",
                       "these are a scanner's settings, with no projections; send them as "
                       "geometry, or in a ZIP with the projections");
    char *path = NULL;
    RD_CHECK(rd_path_beside(folder.root, folder.path, ".", &path, err));
    const char *settings = rd_base_name(folder.path);
    folder.path = path;
    const rd_status series_status = rd_series_open(&folder, 1, settings, reading, dataset, err);
    free(path);
    return series_status;
}

rd_status rd_dataset_open(const rd_source *sources, size_t count, const rd_read_options *options,
                          rd_report *report, rd_dataset **out, rd_error *err) {
    rd_status st = RD_OK;
    struct opened *opened = NULL;
    RD_TRY(new_dataset(options, count ? rd_inner_path(sources->name) : NULL, &opened, err));
    rd_reading reading = {.source = sources, .options = &opened->options, .report = report};
    if (count == 0)
        RD_TRY(rd_fail(err, RD_EINVALID, "data", "no file was given"));
    st = count > 1 || rd_source_is_folder(sources)
             ? rd_series_open(sources, count, NULL, &reading, &opened->dataset, err)
             : open_file(&reading, &opened->dataset, err);
    if (st == RD_OK && options && options->are_fields &&
        rd_inner_path(sources->name)) { /* that very array is meant */
        rd_frames_close(opened->dataset.flats);
        rd_frames_close(opened->dataset.darks);
        opened->dataset.flats = opened->dataset.darks = NULL;
    }
    if (st != RD_OK && count == 1)
        rd_error_prefix(err, "%s", sources->name);
done:
    return hand_over(opened, st, out);
}

rd_status rd_dataset_from_json(const cJSON *value, const rd_read_options *options,
                               rd_report *report, rd_dataset **out, rd_error *err) {
    rd_status st = RD_OK;
    struct opened *opened = NULL;
    RD_TRY(new_dataset(options, NULL, &opened, err));
    rd_reading reading = {.options = &opened->options, .report = report};
    opened->dataset.format = rd_format_json.name;
    RD_TRY(rd_json_array_open(value, &reading, &opened->dataset, err));
    RD_TRY(rd_dataset_apply_document(&opened->dataset, &opened->options, err));
done:
    return hand_over(opened, st, out);
}

rd_status rd_record_file_read(const rd_source *source, const rd_read_options *options,
                              cJSON **document, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_dataset *result = NULL;
    const rd_format *format = NULL;
    RD_TRY(rd_bytes_open(source, &bytes, err));
    RD_TRY(rd_format_detect(&bytes, &format, err));
    if (!format || format == &rd_format_json) {
        RD_TRY(rd_json_load(source, options, document, err));
        goto done;
    }
    RD_TRY(rd_dataset_open(
        source, 1,
        &(rd_read_options){.scratch_dir = options->scratch_dir, .max_memory = options->max_memory},
        NULL, &result, err));
    if (!rd_json_get(result->metadata, "radond"))
        RD_TRY(rd_fail(err, RD_EINVALID, NULL,
                       "%s is neither JSON nor a result with radond's record in it", source->name));
    *document = result->metadata;
    result->metadata = NULL;
done:
    rd_dataset_close(result);
    rd_bytes_close(&bytes);
    return st;
}

rd_status rd_geometry_file_describe(const rd_source *source, const rd_read_options *options,
                                    rd_report *report, cJSON **metadata, rd_error *err) {
    rd_status st = RD_OK;
    rd_read_options complete = rd_read_options_complete(options);
    const rd_scanner *scanner = rd_scanner_detect(source);
    rd_acquisition acquisition = {0};
    cJSON *found = cJSON_CreateObject();
    complete.dataset = rd_inner_path(source->name);
    complete.raw = (rd_raw_layout){0};
    RD_TRY(scanner ? rd_scanner_read(scanner, source, &complete,
                                     (rd_keys){.report = report, .err = err}, &acquisition)
                   : rd_angle_file_read(source, &complete, found, err));
    if (scanner)
        RD_TRY(rd_acquisition_describe(&acquisition, NULL, NULL, report, found, err));
    *metadata = found;
    found = NULL;
done:
    rd_acquisition_free(&acquisition);
    cJSON_Delete(found);
    return st;
}
