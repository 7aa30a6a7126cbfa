#include "tests/unit/formats/files.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>

const rd_read_options io_limits = {
    .max_bytes = (size_t)1 << 40, .max_memory = 1 << 28, .max_json_depth = 32};

static void free_report(void *report) {
    rd_report_free(report);
}

static void free_json(void *json) {
    cJSON_Delete(json);
}

static void free_dataset(void *dataset) {
    rd_dataset_close(dataset);
}

rd_report *io_report(void) {
    rd_report *report = NULL;
    OK(rd_report_new(&report, ERR));
    return test_defer(report, free_report);
}

bool io_warned(const rd_report *report, const char *words) {
    for (size_t i = 0; rd_report_warning(report, i); i++)
        if (strstr(rd_report_warning(report, i), words))
            return true;
    return false;
}

const char *io_path(const char *folder, const char *format, ...) {
    char name[256];
    char *path = NULL;
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    OK(rd_string_printf(&path, ERR, "%s/%s", folder, name));
    return test_defer(path, free);
}

cJSON *io_json(const char *text) {
    cJSON *json = NULL;
    OK(rd_json_parse(text, strlen(text), 0, &json, ERR));
    return test_defer(json, free_json);
}

rd_source io_text(const char *text) {
    return (rd_source){.name = "text", .bytes = text, .size = strlen(text)};
}

rd_source io_file(const char *path) {
    return (rd_source){.name = rd_base_name(path), .path = path, .root = "/"};
}

rd_dataset *io_open_all(const rd_source *sources, size_t count, rd_report *report) {
    rd_dataset *dataset = NULL;
    OK(rd_dataset_open(sources, count, &io_limits, report, &dataset, ERR));
    return test_defer(dataset, free_dataset);
}

rd_dataset *io_open(rd_source source, rd_report *report) {
    rd_source *kept = test_alloc(1, sizeof *kept);
    *kept = source;
    return io_open_all(kept, 1, report);
}

rd_status io_try(rd_source source, const rd_read_options *options) {
    rd_dataset *dataset = NULL;
    double *values = NULL;
    RD_CHECK(rd_dataset_open(&source, 1, options, NULL, &dataset, ERR));
    const rd_status st = rd_frames_values(dataset->data, io_limits.max_memory, &values, ERR);
    free(values);
    rd_dataset_close(dataset);
    return st;
}

double *io_samples(rd_frames *frames) {
    double *values = NULL;
    REQUIRE(frames);
    OK(rd_frames_values(frames, SIZE_MAX, &values, ERR));
    return test_defer(values, free);
}

double io_mean(rd_frames *frames) {
    const double *values = io_samples(frames);
    const size_t count = rd_space_count(&frames->space);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

double io_geometry_number(const cJSON *geometry, const char *name, int index) {
    const cJSON *value = rd_json_get(geometry, name);
    return cJSON_GetNumberValue(cJSON_IsArray(value) ? cJSON_GetArrayItem(value, index) : value);
}

rd_source io_write(const char *format, rd_space space, const double *values,
                   rd_write_options options, cJSON *metadata) {
    rd_text memory = {0};
    rd_output *output = NULL;
    const rd_box whole = rd_box_whole(&space);
    void *samples = test_alloc(rd_space_bytes(&space), 1);
    rd_samples_convert(samples, space.dtype, values, RD_FLOAT64, rd_space_count(&space),
                       RD_UNSCALED);
    options.format = rd_output_format_find(format);
    options.memory = &memory;
    OK(rd_output_open(&space, &options, &output, ERR));
    OK(rd_output_put_host(output, &whole, samples, ERR));
    OK(output->commit(output, metadata, ERR));
    output->close(output);
    if (options.path)
        return io_file(options.path);
    return (rd_source){.name = format, .bytes = test_defer(memory.data, free), .size = memory.size};
}

size_t io_count_entries(const char *folder) {
    DIR *entries = opendir(folder);
    size_t count = 0;
    REQUIRE(entries);
    while (readdir(entries))
        count++;
    closedir(entries);
    return count - 2;
}
