/* What a file says about itself fills in what the user left out. */
#include "operators/engine/spec.h"

#include "operators/engine/layout.h"
#include "operators/schema/schema.h"
#include "operators/steps/preparation.h"
#include "operators/text/json.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* When the user gives `given`, the file's `outdated` no longer fits. */
static const struct {
    const char *given, *outdated;
} overrides[] = {
    {"angles", "angle_unit"},
    {"angles", "angle_range"},
    {"angles", "angle_start"},
    {"angle_range", "angle_unit"},
    {"angle_start", "angle_unit"},
    {"detector_spacing", "pixel_size"},
    {"detector_spacing", "row_spacing"},
    {"binning", "pixel_size"},
    {"binning", "size"},
    {"binning", "slice_thickness"},
};

static bool gives_geometry(const rd_settings *user) {
    for (size_t i = 0; i < user->count; i++)
        if (rd_params_find(&rd_geometry_params, user->items[i].name))
            return true;
    return false;
}

/* An image is projected as it was scanned, unless the user describes another scan. */
static void trim_for_image(rd_settings *file, const rd_settings *user) {
    rd_settings_remove(file, "size");
    if (!gives_geometry(user))
        return;
    for (const rd_param *param = rd_geometry_params.params; param->name; param++)
        if (strcmp(param->name, "pixel_size") != 0 && strcmp(param->name, "slice_thickness") != 0 &&
            strcmp(param->name, "length_unit") != 0)
            rd_settings_remove(file, param->name);
}

static void trim_for_scan(rd_settings *file, const rd_settings *user) {
    for (size_t i = 0; i < RD_COUNT(overrides); i++)
        if (rd_settings_get(user, overrides[i].given))
            rd_settings_remove(file, overrides[i].outdated);
    const char *angles = rd_settings_get(file, "angles");
    if (angles && strpbrk(angles, ",[") &&
        (rd_settings_get(user, "angle_range") || rd_settings_get(user, "angle_start")))
        rd_settings_remove(file, "angles");
    const char *type = rd_settings_get(user, "type");
    const char *file_type = rd_settings_get(file, "type");
    if (type && file_type && strcasecmp(type, file_type) != 0)
        rd_settings_remove(file, "size");
    rd_settings_remove(file, "bins"); /* the data has the last word on its own shape */
    rd_settings_remove(file, "rows");
}

static rd_status read_file_settings(const cJSON *metadata, bool is_image, rd_settings *file,
                                    rd_error *err) {
    static const char *const axis_orders[] = {"layout", "transpose"};
    RD_CHECK(rd_settings_add_members(file, rd_json_get(metadata, "geometry"), err));
    if (is_image)
        return RD_OK;
    for (size_t i = 0; i < RD_COUNT(axis_orders); i++) {
        const cJSON *value = rd_json_get(metadata, axis_orders[i]);
        if (value)
            RD_CHECK(rd_settings_set_json(file, axis_orders[i], value, err));
    }
    return rd_settings_add_members(file, rd_json_get(metadata, "defaults"), err);
}

/* A file may set how its scan is read, never where a result goes or which other files are opened.
 */
static void keep_harmless(rd_settings *file) {
    static const rd_param_group *const allowed[] = {&rd_geometry_params, &rd_layout_params, NULL};
    for (size_t i = file->count; i-- > 0;)
        if (!rd_groups_find(allowed, file->items[i].name) &&
            !rd_groups_find(rd_preparation_groups, file->items[i].name))
            rd_settings_remove(file, file->items[i].name);
}

/* A file's lengths follow the unit that the user names. */
static rd_status convert_lengths(rd_settings *file, const rd_settings *user, rd_error *err) {
    const double factor = rd_length_unit_metres(rd_settings_get(file, "length_unit")) /
                          rd_length_unit_metres(rd_settings_get(user, "length_unit"));
    for (const rd_param *param = rd_geometry_params.params;
         param->name && isnormal(factor) && factor != 1; param++) {
        if (!param->unit || strcmp(param->unit, "length") != 0 ||
            !rd_settings_get(file, param->name))
            continue;
        const rd_param rows[] = {{param->name, .type = RD_PARAM_NUMBERS}, {0}};
        rd_numbers list;
        RD_CHECK(rd_params_read(&(rd_param_group){"", rows, sizeof list}, file, &list, err));
        for (size_t i = 0; i < list.count; i++)
            list.values[i] *= factor;
        const rd_status st =
            list.is_list ? rd_settings_set_list(file, param->name, list.values, list.count, err)
                         : rd_settings_set_number(file, param->name, list.values[0], err);
        free(list.values);
        RD_CHECK(st);
    }
    return RD_OK;
}

rd_status rd_file_settings(const cJSON *metadata, bool is_image, rd_report *report,
                           rd_settings *stated, rd_settings *guesses, rd_error *err) {
    if (strcmp(rd_json_text(metadata, "content"), is_image ? "sinogram" : "image") == 0) {
        rd_report_warn(report, "the file says that it holds %s, but this work takes %s",
                       is_image ? "a sinogram" : "an image", is_image ? "an image" : "a sinogram");
        return RD_OK;
    }
    rd_status st = RD_OK;
    rd_settings file = {0};
    RD_TRY(read_file_settings(metadata, is_image, &file, err));
    if (!is_image)
        RD_TRY(rd_settings_add_members(guesses, rd_json_get(metadata, "guesses"), err));
    keep_harmless(&file);
    keep_harmless(guesses);
    (is_image ? trim_for_image : trim_for_scan)(&file, stated);
    RD_TRY(convert_lengths(&file, stated, err));
    RD_TRY(rd_settings_fill(stated, &file, err));
done:
    rd_settings_free(&file);
    return st;
}
