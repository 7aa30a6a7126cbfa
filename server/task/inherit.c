/* What a file says about itself fills in what the user left out. */
#include "server/task/state.h"

#include "operators/schema/schema.h"
#include "operators/steps/prepare.h"
#include "operators/text/json.h"
#include "server/task/layout.h"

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
};

static rd_status add_members(rd_settings *settings, const cJSON *object, rd_error *err) {
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, object)
        if (member->string)
            RD_CHECK(rd_settings_set_json(settings, member->string, member, err));
    return RD_OK;
}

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
        if (strcmp(param->name, "pixel_size") != 0)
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
    RD_CHECK(add_members(file, rd_json_get(metadata, "geometry"), err));
    if (is_image)
        return RD_OK;
    for (size_t i = 0; i < RD_COUNT(axis_orders); i++) {
        const cJSON *value = rd_json_get(metadata, axis_orders[i]);
        if (value)
            RD_CHECK(rd_settings_set_json(file, axis_orders[i], value, err));
    }
    return add_members(file, rd_json_get(metadata, "defaults"), err);
}

/* A file may set how its scan is read, never where a result goes or which other files are opened.
 */
static void keep_harmless(rd_settings *file) {
    static const rd_param_group *const allowed[] = {&rd_geometry_params, &rd_layout_params,
                                                    &rd_prepare_params, NULL};
    for (size_t i = file->count; i-- > 0;)
        if (!rd_groups_find(allowed, file->items[i].name))
            rd_settings_remove(file, file->items[i].name);
}

rd_status rd_task_inherit(rd_task *task, bool is_image, rd_error *err) {
    const cJSON *metadata = task->inputs[RD_IN_DATA]->metadata;
    const char *content = cJSON_GetStringValue(rd_json_get(metadata, "content"));
    if (content && strcmp(content, is_image ? "sinogram" : "image") == 0) {
        rd_report_warn(task->report, "the file says that it holds %s, but %s takes %s",
                       is_image ? "a sinogram" : "an image", task->operation->name,
                       is_image ? "an image" : "a sinogram");
        return RD_OK;
    }
    rd_status st = RD_OK;
    rd_settings file = {0};
    RD_TRY(read_file_settings(metadata, is_image, &file, err));
    keep_harmless(&file);
    (is_image ? trim_for_image : trim_for_scan)(&file, &task->settings);
    RD_TRY(rd_settings_fill(&task->settings, &file, err));
done:
    rd_settings_free(&file);
    return st;
}
