/* A file is open only while it is being read, as a series may have more files than a process may
 * keep open. */
#include "operators/io/input/series.h"

#include "operators/io/files/memo.h"
#include "operators/io/formats/angle_file.h"
#include "operators/io/formats/document.h"
#include "operators/io/input/names.h"
#include "operators/io/input/numbering.h"

#include <math.h>
#include <string.h>

struct member {
    const rd_source *source;
    rd_space space; /* as frames */
    size_t first;
    bool decoded;
    double angle; /* in degrees, as its header says; or NaN */
};

struct series {
    rd_frames frames;
    const rd_read_options *options;
    size_t count;
    struct member members[];
};

struct survey {
    struct series *series;
    rd_report *report;
    rd_dataset *first; /* gets the first file's format and metadata, unless NULL */
};

struct series_read {
    const struct series *series;
    const struct member *first;
    const rd_box *box;
    char *host;
};

static rd_status read_member(void *context, size_t item, rd_error *err) {
    const struct series_read *job = context;
    const struct member *member = job->first + item;
    const rd_dtype dtype = job->series->frames.space.dtype;
    rd_reading reading = {.source = member->source,
                          .options = job->series->options,
                          .in_series = true,
                          .reopened = true};
    rd_status st = RD_OK;
    rd_dataset file = {0};
    rd_box own = rd_box_whole(&member->space);
    rd_box part = own;
    own.first[0] = member->first;
    rd_box_intersect(&own, job->box, &part);
    char *host = job->host + (part.first[0] - job->box->first[0]) * part.count[1] * part.count[2] *
                                 rd_dtype_size(dtype);
    part.first[0] -= member->first;
    RD_TRY(rd_reading_open(&reading, &file, err));
    const rd_space found = rd_space_as_frames(&file.data->space);
    if (!rd_space_equal(&found, &member->space))
        RD_TRY(rd_fail(err, RD_ESYNTAX, NULL, "the file changed while it was being read"));
    RD_TRY(rd_frames_convert(&file.data, dtype, RD_UNSCALED, err));
    RD_TRY(file.data->read(file.data, &part, host, err));
done:
    rd_dataset_clear(&file);
    return st == RD_OK ? RD_OK : rd_error_within(err, "%s", member->source->name);
}

static const struct member *member_at(const struct series *series, size_t frame) {
    size_t low = 0;
    for (size_t high = series->count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(series->members[middle].first <= frame ? &low : &high) = middle;
    }
    return &series->members[low];
}

static rd_status read_series(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const struct series *series = (struct series *)frames;
    struct series_read job = {series, member_at(series, box->first[0]), box, host};
    const size_t count =
        (size_t)(member_at(series, box->first[0] + box->count[0] - 1) - job.first) + 1;
    return rd_spread(count, count * rd_space_bytes(&job.first->space), read_member, &job, err);
}

static void close_series(rd_frames *frames) {
    free(frames);
}

static rd_status survey_member(void *context, size_t item, rd_error *err) {
    const struct survey *survey = context;
    struct member *member = &survey->series->members[item];
    rd_reading reading = {.source = member->source,
                          .options = survey->series->options,
                          .report = survey->report,
                          .in_series = true,
                          .shape_only = true};
    rd_dataset file = {0};
    rd_status st = rd_reading_open(&reading, &file, err);
    if (st == RD_OK) {
        member->space = rd_space_as_frames(&file.data->space);
        member->angle = cJSON_GetNumberValue(rd_json_get(file.metadata, "angle"));
        member->decoded = file.data->decoded_together > 0;
    }
    if (st == RD_OK && item == 0 && survey->first) {
        survey->first->format = file.format;
        st = rd_json_merge(survey->first->metadata, file.metadata, err);
    }
    rd_dataset_clear(&file);
    return st == RD_OK ? RD_OK : rd_error_within(err, "%s", member->source->name);
}

static rd_status stack_members(struct series *series, rd_error *err) {
    rd_space *space = &series->frames.space;
    *space = series->members[0].space;
    space->dim[0] = 0;
    for (struct member *m = series->members; m < series->members + series->count; m++) {
        if (m->space.dim[1] != space->dim[1] || m->space.dim[2] != space->dim[2])
            return rd_fail(err, RD_EINVALID, NULL,
                           "%s is %zu x %zu, but %s is %zu x %zu; a series has one size, so leave "
                           "out the stray",
                           m->source->name, m->space.dim[1], m->space.dim[2],
                           series->members[0].source->name, space->dim[1], space->dim[2]);
        if (m->space.dtype != space->dtype)
            space->dtype = m->space.dtype == RD_FLOAT64 || space->dtype == RD_FLOAT64 ? RD_FLOAT64
                                                                                      : RD_FLOAT32;
        m->first = space->dim[0];
        space->dim[0] += m->space.dim[0];
        RD_CHECK(rd_shape_check(space, series->options, err));
    }
    return RD_OK;
}

static rd_status take_header_angles(const struct series *series, cJSON *metadata, rd_error *err) {
    const size_t count = series->count;
    double *angles = NULL, travel = 0;
    cJSON_DeleteItemFromObjectCaseSensitive(metadata, "angle");
    RD_CHECK(RD_ALLOC(angles, count, err));
    for (size_t i = 0; i < count; i++) {
        angles[i] = series->members[i].angle;
        travel += fabs(angles[i] - angles[0]);
    }
    const rd_status st = travel > 0 && count == series->frames.space.dim[0]
                             ? rd_document_set_angles(metadata, angles, count, "deg", err)
                             : RD_OK;
    free(angles);
    return st;
}

/* *boundary, unless NULL, goes from a count of files to a count of frames. */
static rd_status open_group(const rd_file_group *group, const rd_reading *reading,
                            rd_dataset *first, size_t *boundary, rd_frames **out, rd_error *err) {
    if (group->count == 0)
        return RD_OK;
    struct series *series = calloc(1, sizeof *series + group->count * sizeof series->members[0]);
    if (!series)
        return rd_fail_memory(err);
    series->frames = (rd_frames){.read = read_series, .close = close_series};
    series->options = reading->options;
    series->count = group->count;
    rd_frames_close(*out);
    *out = &series->frames;
    for (size_t i = 0; i < group->count; i++)
        series->members[i].source = group->sources[i];
    struct survey survey = {series, reading->report, first};
    RD_CHECK(rd_spread(group->count, group->count << 16, survey_member, &survey, err));
    RD_CHECK(stack_members(series, err));
    if (boundary)
        *boundary = series->members[*boundary].first;
    const struct member *model = &series->members[0];
    series->frames.decoded_together = model->decoded ? model->space.dim[0] : 0;
    return first ? take_header_angles(series, first->metadata, err) : RD_OK;
}

static rd_status list(rd_listing *listing, const rd_source *source, const rd_read_options *options,
                      rd_error *err) {
    if (rd_source_is_folder(source))
        return rd_listing_add_folder(listing, source, err);
    rd_bytes bytes = {0};
    const rd_format *format = NULL;
    const bool failed =
        rd_bytes_open(source, &bytes, err) || rd_format_detect(&bytes, &format, err);
    rd_bytes_close(&bytes);
    if (failed)
        return rd_error_status(err);
    if (format == &rd_format_zip)
        return rd_listing_add_zip(listing, source, options, err);
    return rd_listing_add(listing, (rd_listed){*source, .found = source->in_folder}, err);
}

static void free_listing(void *listing) {
    if (listing)
        rd_listing_free(listing);
    free(listing);
}

static rd_status open_groups(const rd_roles *roles, const rd_reading *outer, rd_dataset *dataset,
                             rd_error *err) {
    rd_reading reading = {.source = roles->data.sources[0],
                          .options = outer->options,
                          .report = outer->report,
                          .nested = true};
    if (roles->data.count > 1)
        RD_CHECK(open_group(&roles->data, outer, dataset, NULL, &dataset->data, err));
    else if (rd_reading_open(&reading, dataset, err))
        return rd_error_within(err, "%s", reading.source->name);
    if (roles->flats.count > 0)
        dataset->flats_before = roles->flats_before;
    RD_CHECK(open_group(&roles->flats, outer, NULL, &dataset->flats_before, &dataset->flats, err));
    return open_group(&roles->darks, outer, NULL, NULL, &dataset->darks, err);
}

static rd_status place_flats(const rd_roles *roles, rd_dataset *dataset, rd_error *err) {
    cJSON *positions = cJSON_CreateArray();
    for (size_t i = 0; i < roles->flats.count; i++)
        cJSON_AddItemToArray(
            positions, cJSON_CreateNumber(rd_name_last_number(roles->flats.sources[i]->name)));
    return rd_json_set(rd_json_section(dataset->metadata, "timing"), "flat_positions", positions,
                       err);
}

static rd_status describe_acquisition(const rd_roles *roles, rd_report *report, rd_dataset *dataset,
                                      rd_error *err) {
    const rd_scanner_folder *scan = &roles->scan;
    const rd_space frames = rd_space_as_frames(&dataset->data->space);
    rd_acquisition acquisition = scan->acquisition;
    double *numbers = NULL;
    if (scan->frames && roles->data.count == frames.dim[0])
        RD_CHECK(RD_ALLOC(numbers, frames.dim[0], err));
    for (size_t i = 0; numbers && i < frames.dim[0]; i++)
        numbers[i] =
            rd_acquisition_frame_number(&acquisition, rd_base_name(roles->data.sources[i]->name));
    acquisition.open_beam = dataset->flats ? NAN : acquisition.open_beam;
    const rd_status st =
        rd_acquisition_describe(&acquisition, &frames, numbers, report, dataset->metadata, err);
    free(numbers);
    RD_CHECK(st);
    return scan->scanner->flats_at_views ? place_flats(roles, dataset, err) : RD_OK;
}

static rd_digest version_of(const rd_listing *listing, const char *settings) {
    rd_hash hash;
    rd_hash_init(&hash);
    for (size_t i = 0; i < listing->count; i++) {
        const rd_digest version = rd_source_version(&listing->files[i].source, settings);
        if (!*version.hex)
            return version;
        rd_hash_string(&hash, version.hex);
    }
    return rd_hash_finish(&hash);
}

static rd_status adopt_side_files(cJSON *side, rd_dataset *dataset, rd_report *report,
                                  rd_error *err) {
    cJSON *geometry = rd_json_get(side, "geometry");
    rd_angles_fit(geometry, dataset->data->space.dim[0], report);
    static const char *const superseded[] = {"angle_range", "angle_start", "angle_unit"};
    for (size_t i = 0; i < RD_COUNT(superseded) && rd_json_get(geometry, "angles"); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(rd_json_get(dataset->metadata, "geometry"),
                                                superseded[i]);
    for (const cJSON *section = side->child; section; section = section->next)
        RD_CHECK(rd_json_merge(rd_json_section(dataset->metadata, section->string), section, err));
    return RD_OK;
}

rd_status rd_series_open(const rd_source *sources, size_t count, const char *settings,
                         const rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    rd_listing *listing = NULL;
    rd_roles roles = {0};
    cJSON *side = cJSON_CreateObject();
    RD_TRY(side ? RD_ALLOC(listing, 1, err) : rd_fail_memory(err));
    for (size_t i = 0; i < count; i++)
        if (list(listing, &sources[i], reading->options, err))
            RD_TRY(count > 1 ? rd_error_within(err, "%s", sources[i].name) : rd_error_status(err));
    RD_TRY(rd_roles_assign(listing, reading, settings, &roles, side, err));
    RD_TRY(open_groups(&roles, reading, dataset, err));
    if (roles.scan.scanner)
        RD_TRY(describe_acquisition(&roles, reading->report, dataset, err));
    RD_TRY(adopt_side_files(side, dataset, reading->report, err));
    if (roles.is_numbered && !roles.scan.frames && !reading->options->are_fields)
        RD_TRY(rd_numbering_read(&roles, reading->report, dataset->metadata, err));
    if (!reading->options->raw.space.rank && !reading->options->dataset)
        dataset->version = version_of(listing, settings);
    /* The data is closed last, so the flats and darks can count on the listing too. */
    RD_TRY(rd_frames_own(&dataset->data, listing, free_listing, err));
    listing = NULL;
    if (roles.data.count > 1 &&
        (strcmp(dataset->format, "png") == 0 || strcmp(dataset->format, "csv") == 0))
        dataset->format = rd_format_tiff.name; /* an answer in it would not hold a volume */
done:
    if (st != RD_OK)
        rd_dataset_clear(dataset);
    rd_roles_free(&roles);
    free_listing(listing);
    cJSON_Delete(side);
    return st;
}
