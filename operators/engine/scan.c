#include "operators/engine/scan.h"

#include "operators/engine/decoded.h"
#include "operators/io/formats/angle_file.h"
#include "operators/schema/schema.h"
#include "operators/steps/window.h"
#include "operators/text/json.h"

#include <string.h>

typedef struct {
    const char *views, *skip_views, *spoilt_views, *spoilt_flats, *spoilt_darks;
    int corrected;
} options;

#define FOUND .automatic = "found from a raw scan"

static const rd_param params[] = {
    {RD_TEXT(options, views), .automatic = "all",
     .help = "The views to use: K, A:B, A:B:STEP, or a list of those. They keep their angles"},
    {RD_TEXT(options, skip_views), .automatic = "none",
     .help = "The views to leave out, in the same form"},
    {RD_TEXT(options, spoilt_views), FOUND,
     .help = "Further views to leave out: blank or half-lit ones"},
    {RD_TEXT(options, spoilt_flats), FOUND,
     .help = "Flats to leave out: dark ones, or those with the sample in them"},
    {RD_TEXT(options, spoilt_darks), FOUND, .help = "Darks to leave out: lit ones"},
    {RD_FLAG(options, corrected), FOUND,
     .help = "The data is already divided by its flats, so they and the darks are not used"},
    {0}};

const rd_param_group rd_frame_params = {"preparation: frames", params, sizeof(options)};

/* Leaves the frames of `choice` in use. */
static rd_status pick(rd_stack *stack, const rd_frame_choice *choice, rd_error *err) {
    rd_layout *layout = &stack->layout;
    if (choice->count == choice->recorded)
        return RD_OK;
    const int axis = layout->order[0] == 0 ? 0 : layout->order[1] == 0 ? 1 : 2;
    const size_t count = choice->count * (axis ? 1 : layout->items);
    size_t *indices = NULL;
    RD_CHECK(RD_ALLOC(indices, count, err));
    for (size_t i = 0; i < count; i++)
        indices[i] = i / choice->count * choice->recorded + choice->picks[i % choice->count];
    layout->dim[0] = choice->count;
    const rd_status st = rd_frames_pick(stack->recorded, axis, indices, count, &stack->picked, err);
    free(indices);
    return st;
}

/* A list of the metadata's "timing", if it has a number for each frame. */
static rd_status read_timing(const cJSON *list, size_t count, double **out, rd_error *err) {
    if (count == 0 || (size_t)cJSON_GetArraySize(list) != count)
        return RD_OK;
    RD_CHECK(RD_ALLOC(*out, count, err));
    size_t i = 0;
    for (const cJSON *item = list->child; item; item = item->next)
        (*out)[i++] = item->valuedouble;
    return RD_OK;
}

/* `ranges` has the texts that choose frames and that leave some out, each after its name. */
static rd_status choose(rd_stack *stack, const char *const ranges[3][2], rd_frame_choice *choice,
                        rd_error *err) {
    rd_status st = RD_OK;
    bool *used = NULL;
    if (!stack->recorded)
        return RD_OK;
    choice->recorded = stack->layout.dim[0];
    RD_TRY(RD_ALLOC(used, choice->recorded, err));
    RD_TRY(RD_ALLOC(choice->picks, choice->recorded, err));
    memset(used, !ranges[0][1], choice->recorded);
    for (int i = 0; i < 3; i++)
        RD_TRY(rd_ranges_mark(ranges[i][0], ranges[i][1], choice->recorded, i == 0, used, err));
    for (size_t i = 0; i < choice->recorded; i++)
        if (used[i])
            choice->picks[choice->count++] = i;
    RD_TRY(choice->count ? pick(stack, choice, err)
                         : rd_fail(err, RD_EINVALID, ranges[1][0], "%s leaves no frame to use",
                                   ranges[1][0]));
done:
    free(used);
    return st;
}

/* Flats and darks are frames of the detector, stored in the first of these orders that fits. */
static rd_status arrange_fields(const rd_scan *scan, const char *name, rd_frames *frames,
                                rd_stack *stack, rd_error *err) {
    static const int orders[][3] = {{0, 2, 1}, {1, 2, 0}, {0, 1, 2}, {1, 0, 2}};
    const size_t *dim = scan->data.layout.dim;
    if (!(stack->recorded = frames))
        return RD_OK;
    const rd_space space = rd_space_as_frames(&frames->space);
    for (size_t i = scan->options.transpose == 1 ? 0 : 2; i < RD_COUNT(orders); i++) {
        stack->layout = rd_layout_with_order(&space, orders[i]);
        if (stack->layout.dim[1] == dim[1] && stack->layout.dim[2] == dim[2])
            return RD_OK;
    }
    return rd_fail(err, RD_EINVALID, name,
                   "%s is %s, but the data's frames have %zu rows of %zu bins", name,
                   rd_space_text(&frames->space).text, dim[1], dim[2]);
}

/* How many views the settings give angles for; 0 if they give none. */
static size_t stated_views(const rd_settings *settings) {
    const rd_param rows[] = {{"angles", .type = RD_PARAM_NUMBERS}, {0}};
    rd_numbers angles = {0};
    rd_error told_later;
    rd_params_read(&(rd_param_group){"", rows, sizeof angles}, settings, &angles, &told_later);
    const size_t views = angles.is_list                         ? angles.count
                         : angles.count && angles.values[0] > 0 ? (size_t)angles.values[0]
                                                                : 0;
    free(angles.values);
    return views;
}

/* Where just one axis is as long as the list of angles, that one runs through the views. */
static rd_status arrange_data(rd_spec *spec, rd_frames *frames, rd_report *report, rd_error *err) {
    rd_scan *scan = spec->scan;
    rd_layout_options *o = &scan->options;
    RD_CHECK(rd_params_read(&rd_layout_params, &spec->settings, o, err));
    const rd_layout layout = rd_layout_of(&frames->space, o);
    const size_t views = stated_views(&spec->settings), *dim = layout.dim;
    const bool is_flat = frames->space.rank < 3;
    if (views > 1 && views != dim[0] && o->layout == RD_UNSET && o->transpose == RD_UNSET &&
        views == dim[is_flat ? 2 : 1]) {
        RD_CHECK(rd_settings_set(&spec->settings, is_flat ? "transpose" : "layout",
                                 is_flat ? "true" : "sinograms", err));
        RD_CHECK(rd_params_read(&rd_layout_params, &spec->settings, o, err));
        rd_report_found(
            report, "layout", 1, "the %zu angles fit the data's %s axis, so it was read with %s",
            views, is_flat ? "last" : "second", is_flat ? "transpose=true" : "layout=sinograms");
    }
    scan->data = (rd_stack){frames, .layout = rd_layout_of(&frames->space, o)};
    return RD_OK;
}

static rd_status read_times(const rd_dataset *data, bool has_own_flats, rd_recording *r,
                            rd_error *err) {
    const cJSON *timing = rd_json_get(data->metadata, "timing"),
                *exposures = rd_json_get(timing, "exposures");
    if (!has_own_flats)
        return RD_OK;
    RD_CHECK(
        read_timing(rd_json_get(exposures, "data"), r->views.recorded, &r->views.exposures, err));
    if (r->views.exposures)
        RD_CHECK(read_timing(rd_json_get(exposures, "flats"), r->flats.recorded,
                             &r->flats.exposures, err));
    RD_CHECK(read_timing(rd_json_get(timing, "flat_positions"), r->flats.recorded,
                         &r->flat_positions, err));
    if (r->flat_positions || !data->flats_before)
        return RD_OK;
    RD_CHECK(RD_ALLOC(r->flat_positions, r->flats.recorded, err));
    for (size_t i = data->flats_before; i < r->flats.recorded; i++)
        r->flat_positions[i] = (double)r->views.recorded;
    return RD_OK;
}

static rd_status arrange(rd_spec *spec, rd_report *report, rd_error *err) {
    rd_scan *scan = spec->scan;
    rd_recording *r = &scan->recording;
    const rd_dataset *data = rd_inputs_get(spec->order.inputs, "data");
    const rd_dataset *flat = rd_inputs_get(spec->order.inputs, "flat"),
                     *dark = rd_inputs_get(spec->order.inputs, "dark");
    options o;
    RD_CHECK(rd_params_read(&rd_frame_params, &spec->settings, &o, err));
    RD_CHECK(arrange_data(spec, data->data, report, err));
    if (o.corrected !=
        1) { /* of a whole scan that is given as the flats, its own flats are meant */
        RD_CHECK(arrange_fields(scan, "flat",
                                !flat         ? data->flats
                                : flat->flats ? flat->flats
                                              : flat->data,
                                &scan->flats, err));
        RD_CHECK(arrange_fields(scan, "dark",
                                !dark         ? data->darks
                                : dark->darks ? dark->darks
                                              : dark->data,
                                &scan->darks, err));
    }
    RD_CHECK(choose(&scan->data,
                    (const char *const[3][2]){{"views", o.views},
                                              {"skip_views", o.skip_views},
                                              {"spoilt_views", o.spoilt_views}},
                    &r->views, err));
    RD_CHECK(choose(&scan->flats,
                    (const char *const[3][2]){{NULL}, {"spoilt_flats", o.spoilt_flats}}, &r->flats,
                    err));
    RD_CHECK(choose(&scan->darks,
                    (const char *const[3][2]){{NULL}, {"spoilt_darks", o.spoilt_darks}}, &r->darks,
                    err));
    return read_times(data, !flat, r, err);
}

/* Scanners' lists of angles may have more entries than there are views. */
static rd_status fit_angles(rd_spec *spec, size_t views, rd_report *report, rd_error *err) {
    static const char *const names[] = {"angles", "angle_range"};
    if (stated_views(&spec->settings) <= 1 || stated_views(&spec->settings) == views ||
        !spec->order.inputs->angles_from_file)
        return RD_OK;
    cJSON *geometry = rd_settings_json(&spec->settings,
                                       (const rd_param_group *const[]){&rd_geometry_params, NULL});
    rd_status st = RD_OK;
    rd_angles_fit(geometry, views, report);
    for (size_t i = 0; i < RD_COUNT(names) && st == RD_OK; i++)
        if (rd_json_get(geometry, names[i]))
            st = rd_settings_set_json(&spec->settings, names[i], rd_json_get(geometry, names[i]),
                                      err);
    cJSON_Delete(geometry);
    return st;
}

/* The files of a series with gaps keep their "places" among the views that were taken. */
static rd_status make_geometry(rd_spec *spec, rd_extents known, rd_report *report, rd_error *err) {
    const cJSON *list = rd_json_get(rd_inputs_get(spec->order.inputs, "data")->metadata, "places");
    const size_t views = known.views;
    if ((size_t)cJSON_GetArraySize(list) != views || stated_views(&spec->settings) == views ||
        rd_settings_get(&spec->settings, "vectors")) {
        RD_CHECK(fit_angles(spec, views, report, err));
        return rd_geometry_new(&spec->settings, &known, report, &spec->scan->recorded, err);
    }
    rd_status st = RD_OK;
    size_t *places = NULL, count = 0;
    rd_geometry *whole = NULL;
    RD_TRY(RD_ALLOC(places, views, err));
    for (const cJSON *item = list->child; item; item = item->next) {
        places[count] = (size_t)RD_MAX(item->valueint, 0);
        known.views = RD_MAX(known.views, places[count] + 1);
        count++;
    }
    known.views = RD_MAX(known.views, stated_views(&spec->settings));
    RD_TRY(rd_geometry_new(&spec->settings, &known, report, &whole, err));
    RD_TRY(rd_geometry_pick(whole, places, views, &spec->scan->recorded, err));
done:
    rd_geometry_free(whole);
    free(places);
    return st;
}

rd_status rd_scan_open(rd_spec *spec, rd_extents use, rd_report *report, rd_error *err) {
    RD_CHECK(rd_inputs_need_data(spec->order.inputs, err));
    RD_CHECK(RD_ALLOC(spec->scan, 1, err));
    rd_scan *scan = spec->scan;
    rd_recording *r = &scan->recording;
    RD_CHECK(arrange(spec, report, err));
    use.views = r->views.recorded;
    use.rows = scan->data.layout.dim[1];
    use.bins = scan->data.layout.dim[2];
    use.max_dimension = (size_t)spec->engine->options.max_dimension;
    RD_CHECK(rd_window_read(&spec->settings, use.rows, use.bins, &use.window, err));
    RD_CHECK(make_geometry(spec, use, report, err));
    RD_CHECK(rd_geometry_pick(scan->recorded, r->views.picks, r->views.count, &scan->raw, err));
    RD_CHECK(rd_geometry_window(scan->raw, &use.window, &scan->geometry, err));
    r->settings = &spec->settings;
    r->geometry = scan->raw;
    r->window = use.window;
    r->stored = scan->data.recorded->space.dtype;
    RD_CHECK(rd_preparation_new(r, &scan->preparation, err));
    *r = scan->preparation->recording;
    spec->geometry = scan->recorded;
    if (rd_settings_says(&spec->settings, "center", "auto") && !scan->raw->angles)
        return rd_fail(err, RD_EINVALID, "center", "type=vectors has no centre to find");
    return RD_OK;
}

void rd_scan_close(rd_scan *scan) {
    if (!scan)
        return;
    const rd_frame_choice *const choices[] = {&scan->recording.views, &scan->recording.flats,
                                              &scan->recording.darks};
    const rd_stack *const stacks[] = {&scan->data, &scan->flats, &scan->darks};
    for (size_t i = 0; i < RD_COUNT(stacks); i++) {
        rd_frames_close(stacks[i]->picked);
        free(choices[i]->picks);
        free(choices[i]->exposures);
    }
    free(scan->recording.flat_positions);
    rd_preparation_free(scan->preparation);
    rd_geometry_free(scan->geometry);
    rd_geometry_free(scan->raw);
    rd_geometry_free(scan->recorded);
    free(scan);
}

rd_status rd_scan_stack_like_data(const rd_scan *scan, const char *name, rd_frames *frames,
                                  rd_stack *stack, rd_error *err) {
    *stack = (rd_stack){frames, .layout = rd_layout_of(&frames->space, &scan->options)};
    const size_t *dim = stack->layout.dim;
    const rd_space wanted =
        rd_space3(RD_FLOAT32, scan->recorded->views, scan->geometry->rows, scan->geometry->bins);
    if (memcmp(dim, wanted.dim, sizeof stack->layout.dim) != 0 ||
        (stack->layout.items > 1 && stack->layout.items != scan->data.layout.items))
        return rd_fail(err, RD_EINVALID, name,
                       "%s is %s, but must be shaped as the data (views x rows x bins): %s", name,
                       rd_space_text(&frames->space).text, rd_space_text(&wanted).text);
    return pick(stack, &scan->recording.views, err);
}

rd_status rd_stack_load(const rd_stack *stack, size_t item, const rd_box *box, rd_queue *queue,
                        const char *label, rd_array **out, rd_error *err) {
    return rd_layout_load(&stack->layout, stack->picked ? stack->picked : stack->recorded,
                          stack->layout.items > 1 ? item : 0, box, queue, label, out, err);
}

void rd_scan_expect_rows(const rd_scan *scan, size_t first, size_t count) {
    const rd_box box = rd_chain_input(rd_scan_chain(scan), (rd_box){{0, first, 0}, {1, count, 1}});
    const int axis = scan->data.layout.order[1];
    rd_frames_expect_rows(scan->data.recorded, axis == RD_ROWS ? box.first[axis] : 0,
                          axis == RD_ROWS ? box.count[axis]
                                          : rd_space_as_frames(&scan->data.recorded->space).dim[1]);
}
