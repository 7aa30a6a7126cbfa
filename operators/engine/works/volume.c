#include "operators/engine/works/volume.h"

#include "operators/methods/adjoint.h"
#include "operators/text/json.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIAL_CENTERS = 1000 };

typedef struct {
    int method;
    const char *centers, *time_series, *weights;
} options;

static const rd_param params[] = {
    {RD_CHOICE(options, method, rd_method_names), .fallback = "fbp", .common = true,
     .help = "The reconstruction method"},
    {RD_TEXT(options, centers), .automatic = "no sweep",
     .help = "A:B:STEP gives one slice once for each trial centre from A to B, as a stack"},
    {RD_TEXT(options, time_series), .automatic = "one volume",
     .help = "N or N:STEP gives one volume from each run of N views, STEP views apart"},
    {RD_TEXT(options, weights), .takes_array = true, .automatic = "all 1",
     .help = "For iterative methods, a weight for each ray (0 leaves it out): a file or a name"},
    {0}};

const rd_param_group rd_reconstruction_params = {"reconstruction", params, sizeof(options)};

static rd_status parse_sweep(const char *text, int limit, rd_numbers *centers, rd_error *err) {
    double parts[3] = {NAN, NAN, 1};
    const char *at = text;
    for (size_t i = 0; i < RD_COUNT(parts) && *at; i++) {
        char *end = NULL;
        const double value = strtod(at, &end);
        parts[i] = end == at ? NAN : value;
        at = end + (*end == ':');
    }
    const double count = floor((parts[1] - parts[0]) / parts[2] + 1e-9) + 1;
    if (*at || !(parts[2] > 0 && count >= 1 && count <= MOST_TRIAL_CENTERS) ||
        !(fabs(parts[0]) + fabs(parts[1]) + parts[2] < 1e9))
        return rd_fail(
            err, RD_EINVALID, "centers",
            "centers must be A:B or A:B:STEP, rising, with at most %d steps, not '%.40s'",
            MOST_TRIAL_CENTERS, text);
    if (count > limit)
        return rd_fail(
            err, RD_ETOOBIG, "centers",
            "centers comes to %.0f, past the limit of %d on a dimension (--max-dimension)", count,
            limit);
    RD_CHECK(RD_ALLOC(centers->values, count, err));
    for (; centers->count < (size_t)count; centers->count++)
        centers->values[centers->count] = parts[0] + parts[2] * (double)centers->count;
    return RD_OK;
}

/* The runs count recorded views, so one that is left out does not move the later runs. */
static rd_status parse_times(const char *text, const rd_frame_choice *views, rd_volume_work *v,
                             rd_error *err) {
    size_t length = 0;
    const char *rest = rd_string_index(text, &length);
    size_t step = length;
    if (*rest == ':')
        rest = rd_string_index(rest + 1, &step);
    const size_t start = views->picks[0], span = views->picks[views->count - 1] + 1 - start;
    if (*rest || length == 0 || step == 0 || length > span)
        return rd_fail(
            err, RD_EINVALID, "time_series",
            "time_series must be N or N:STEP, with N from 1 to the %zu views, not '%.40s'", span,
            text);
    v->time_count = (span - length) / step + 1;
    RD_CHECK(RD_ALLOC(v->times, v->time_count, err));
    for (size_t k = 0, first = 0, end = 0; k < v->time_count; k++) {
        while (views->picks[first] < start + k * step)
            first++;
        while (end < views->count && views->picks[end] < start + k * step + length)
            end++;
        if (end <= first)
            return rd_fail(err, RD_EINVALID, "time_series",
                           "volume %zu of the time series has no view left", k);
        v->times[k] = (rd_view_range){first, end - first};
    }
    return RD_OK;
}

static rd_status arrange_images(const rd_spec *spec, rd_volume_work *v, rd_error *err) {
    const rd_space wanted = rd_geometry_volume(spec->scan->geometry, spec->dtype);
    const rd_dataset *weights = rd_inputs_get(spec->order.inputs, "weights");
    if (weights)
        RD_CHECK(rd_scan_stack_like_data(spec->scan, "weights", weights->data, &v->weights, err));
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++) {
        const rd_dataset *image = rd_inputs_get(spec->order.inputs, rd_image_roles[i]);
        if (!image)
            continue;
        v->images[i] = (rd_stack){image->data, .layout = rd_layout_of(&image->data->space, NULL)};
        const rd_layout *layout = &v->images[i].layout;
        if (memcmp(layout->dim, wanted.dim, sizeof layout->dim) != 0 ||
            (layout->items > 1 && layout->items != spec->scan->data.layout.items))
            return rd_fail(err, RD_EINVALID, rd_image_roles[i],
                           "%s is %s, but must be shaped as the whole volume: %s",
                           rd_image_roles[i], rd_space_text(&image->data->space).text,
                           rd_space_text(&wanted).text);
    }
    return RD_OK;
}

static rd_status choose_slices(const rd_scan *scan, rd_volume_work *v, rd_error *err) {
    RD_CHECK(rd_slices_parse(scan->options.slices, scan->geometry->depth, &v->slices, err));
    if (v->time_count && (v->trial_centers.count || scan->data.layout.items > 1))
        return rd_fail(err, RD_EINVALID, "time_series",
                       "a time series is made of one scan, with one centre");
    if (!v->trial_centers.count)
        return RD_OK;
    if (!scan->options.slices)
        v->slices = (rd_slices){scan->geometry->depth / 2, 1, true};
    if (v->slices.count > 1 || scan->data.layout.items > 1)
        return rd_fail(err, RD_EINVALID, "centers",
                       "trial centres are compared on one slice of one scan; give slices=K");
    return RD_OK;
}

/* y falls as the rows go on. */
static void locate(rd_spec *spec, const rd_volume_work *v) {
    const rd_geometry *g = spec->scan->geometry;
    const double size[3] = {g->slice_thickness, g->pixel_size, g->pixel_size};
    const double index[3] = {(double)v->slices.first - ((double)g->depth - 1) / 2,
                             ((double)g->height - 1) / 2, -((double)g->width - 1) / 2};
    for (int axis = 0; axis < 3; axis++) {
        spec->voxel[axis] = size[axis];
        spec->origin[axis] = g->volume_center[2 - axis] + index[axis] * size[axis];
    }
}

static rd_status shape_result(rd_spec *spec, rd_volume_work *v, rd_error *err) {
    const rd_scan *scan = spec->scan;
    const rd_space *input = &scan->data.layout.space;
    const bool is_flat = !v->trial_centers.count &&
                         (v->slices.single || (input->rank < 3 && scan->geometry->depth == 1));
    const bool is_one = scan->data.layout.items == 1 && !v->trial_centers.count && !v->time_count;
    spec->separate_slices = is_one && !v->demands.whole_volume ? v->slices.count : 1;
    locate(spec, v);
    if (spec->order.slices && spec->separate_slices > 1) {
        if (spec->order.first_slice + spec->order.slices > v->slices.count)
            return rd_fail(err, RD_ECONFLICT, NULL,
                           "the result was planned with more slices than this radond would make");
        v->slices_before = spec->order.first_slice;
        v->slices.first += spec->order.first_slice;
        v->slices.count = spec->order.slices;
    }
    rd_space voxels = rd_geometry_volume(scan->geometry, spec->dtype);
    voxels.dim[0] = v->trial_centers.count ? v->trial_centers.count : v->slices.count;
    v->result =
        rd_layout_result(v->time_count ? &(rd_space){.rank = 4, .dim = {v->time_count}} : input,
                         is_flat, &voxels, NULL);
    spec->result = v->result.space;
    if (v->time_count && is_flat)
        spec->result = rd_space_as_frames(&spec->result);
    spec->content = "image";
    spec->updates = (double)rd_space_count(&spec->result) *
                    (double)(v->times ? v->times->count : scan->geometry->views) *
                    v->demands.passes;
    return RD_OK;
}

/* A checkpoint is a second copy of a solver's arrays, for all slices at once. */
static rd_status plan_checkpoints(rd_spec *spec, rd_volume_work *v, rd_error *err) {
    const bool resumes = v->method->iterative && rd_inputs_get(spec->order.inputs, "resume");
    spec->keeps_checkpoint = v->method->iterative && rd_settings_get(&spec->settings, "checkpoint");
    const int copies = 1 + resumes + spec->keeps_checkpoint;
    if (copies > 1 &&
        (v->time_count || v->trial_centers.count || spec->scan->data.layout.items > 1))
        return rd_fail(err, RD_EINVALID, resumes ? "resume" : "checkpoint",
                       "a checkpoint is of one volume, and not of a series or a batch");
    v->demands.whole_volume |= copies > 1;
    v->demands.data_copies *= copies;
    v->demands.volume_copies *= copies;
    return RD_OK;
}

/* An array that is sent with a request has no setting, so the method is told of it by one. */
static rd_status plan_method(const rd_spec *spec, rd_volume_work *v, rd_error *err) {
    static const char *const arrays[] = {"mask", "weights"};
    rd_status st = RD_OK;
    rd_settings settings = {0};
    RD_TRY(rd_settings_fill(&settings, &spec->settings, err));
    for (size_t i = 0; i < RD_COUNT(arrays); i++)
        if (rd_inputs_get(spec->order.inputs, arrays[i]))
            RD_TRY(rd_settings_set(&settings, arrays[i], arrays[i], err));
    RD_TRY(v->method->plan(v->method, spec->scan->geometry, &settings, &v->demands, err));
done:
    rd_settings_free(&settings);
    return st;
}

static rd_status resolve_method(rd_spec *spec, rd_volume_work *v, rd_error *err) {
    RD_CHECK(plan_method(spec, v, err));
    if (v->demands.iterations > spec->engine->options.max_iterations)
        return rd_fail(err, RD_ETOOBIG, "iterations",
                       "iterations=%d is past the limit of %d (--max-iterations)",
                       v->demands.iterations, spec->engine->options.max_iterations);
    if (v->method->iterative)
        RD_CHECK(arrange_images(spec, v, err));
    RD_CHECK(plan_checkpoints(spec, v, err));
    RD_CHECK(choose_slices(spec->scan, v, err));
    return shape_result(spec, v, err);
}

static rd_status resolve_reconstruct(rd_spec *spec, rd_report *report, rd_error *err) {
    rd_volume_work *v = spec->state;
    options o;
    RD_CHECK(rd_params_read(&rd_reconstruction_params, &spec->settings, &o, err));
    v->method = rd_methods[o.method];
    for (const rd_param_group *const *group = v->method->groups; *group; group++)
        RD_CHECK(rd_params_check(*group, &spec->settings, err));
    const bool has_weights = rd_inputs_get(spec->order.inputs, "weights");
    if (!v->method->iterative && has_weights)
        rd_report_warn(report, "method=%s takes no weights or starting image", v->method->name);
    if (o.centers)
        RD_CHECK(
            parse_sweep(o.centers, spec->engine->options.max_dimension, &v->trial_centers, err));
    /* Weights belong to the rays as they were measured. */
    const double most = !v->method->iterative ? RD_MOST_UNROLLED
                        : has_weights         ? 0
                                              : RD_MOST_UNROLLED_FOR_SOLVERS;
    RD_CHECK(rd_scan_open(
        spec, (rd_extents){.fits_scan = true, .unrolls_rows = true, .unrolls_cone = most}, report,
        err));
    if (spec->scan->recording.takes_log) /* which tells a method the scale of its data */
        RD_CHECK(rd_settings_set(&spec->settings, "log", "true", err));
    if (o.time_series)
        RD_CHECK(parse_times(o.time_series, &spec->scan->recording.views, v, err));
    return resolve_method(spec, v, err);
}

static rd_status resolve_adjoint(rd_spec *spec, rd_report *report, rd_error *err) {
    ((rd_volume_work *)spec->state)->method = &rd_method_adjoint;
    RD_CHECK(rd_scan_open(spec, (rd_extents){0}, report, err));
    return resolve_method(spec, spec->state, err);
}

static rd_status describe(const rd_spec *spec, cJSON *record, rd_report *report, rd_error *err) {
    (void)record, (void)err;
    const rd_volume_work *v = spec->state;
    if (v->method != &rd_method_adjoint)
        rd_report_text(report, "method", v->method->name);
    for (size_t i = 0; i < v->trial_centers.count; i++)
        rd_report_series(report, "centers", i, v->trial_centers.values[i], RD_COMBINE_LATEST);
    if (!v->trial_centers.count)
        rd_report_number(report, "center", spec->scan->raw->center);
    if (spec->scan->geometry->planar || spec->scan->geometry->pitch != 0)
        return RD_OK;
    size_t measured[2];
    rd_geometry_measured_slices(spec->scan->geometry, &measured[0], &measured[1]);
    for (size_t i = 0; i < 2; i++)
        rd_report_series(report, "measured_slices", i, (double)measured[i], RD_COMBINE_LATEST);
    return RD_OK;
}

static void release(void *state) {
    rd_volume_work *v = state;
    rd_frames_close(v->weights.picked);
    free(v->trial_centers.values);
    free(v->times);
}

const rd_work rd_work_reconstruct = {sizeof(rd_volume_work), RD_TAKES_SCAN, resolve_reconstruct,
                                     rd_volume_schedule,     describe,      release};
const rd_work rd_work_adjoint = {sizeof(rd_volume_work), RD_TAKES_SCAN, resolve_adjoint,
                                 rd_volume_schedule,     describe,      release};
