#include "server/task/leaves.h"

#include "operators/custom/kernel_dir.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"
#include "server/task/expression.h"
#include "server/task/layout.h"
#include "server/task/slabs.h"

#include <string.h>

typedef struct {
    rd_task *task;
    rd_queue *queue;
} leaves;

rd_status rd_dataset_load(const rd_dataset *dataset, rd_queue *queue, rd_array **out,
                          rd_error *err) {
    const rd_box whole = rd_box_whole(&dataset->data->space);
    RD_CHECK(rd_frames_load(dataset->data, &whole, queue, "data", out, err));
    (*out)->space = dataset->data->space;
    return RD_OK;
}

static rd_status load_array(void *context, const cJSON *value, rd_array **out, rd_error *err) {
    const leaves *l = context;
    const rd_read_options options = rd_task_read_options(l->task->env);
    rd_status st = RD_OK;
    rd_source file = {0};
    rd_dataset *dataset = NULL;
    RD_TRY(cJSON_IsString(value)
               ? rd_task_open_named(l->task, "operator", value->valuestring, &file, &dataset, err)
               : rd_dataset_from_json(value, &options, l->task->report, &dataset, err));
    RD_TRY(rd_dataset_load(dataset, l->queue, out, err));
done:
    rd_dataset_close(dataset);
    rd_named_file_free(&file);
    return st;
}

/* The leaf's own settings, over the request's. */
static rd_status leaf_settings(const rd_task *task, const cJSON *options, rd_settings *settings,
                               rd_error *err) {
    static const rd_param_group *const groups[] = {&rd_geometry_params, NULL};
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, options) {
        if (!member->string ||
            (strcmp(member->string, "geometry") != 0 && strcmp(member->string, "model") != 0))
            return rd_fail(err, RD_EINVALID, "operator", "a projector takes geometry and model");
    }
    const cJSON *geometry = rd_json_get(options, "geometry");
    if (geometry && !cJSON_IsObject(geometry))
        return rd_fail(err, RD_EINVALID, "operator", "a projector's geometry must be an object");
    cJSON_ArrayForEach (member, geometry) {
        RD_CHECK(rd_groups_check_name(groups, member->string, err));
        RD_CHECK(rd_settings_set_json(settings, member->string, member, err));
    }
    if (rd_json_get(options, "model"))
        RD_CHECK(rd_settings_set_json(settings, "model", rd_json_get(options, "model"), err));
    return rd_settings_fill(settings, &task->settings, err);
}

static rd_status extents_of(const rd_space *space, rd_direction direction, rd_extents *known,
                            rd_error *err) {
    if (space->rank > 3)
        return rd_fail(err, RD_EINVALID, "operator", "a projector takes up to 3 axes, not %s",
                       rd_space_text(space).text);
    const rd_layout layout =
        rd_layout_of(space, direction == RD_ADJOINT ? &(rd_layout_options){0} : NULL);
    size_t *const sizes[2][3] = {[RD_FORWARD] = {&known->depth, &known->height, &known->width},
                                 [RD_ADJOINT] = {&known->views, &known->rows, &known->bins}};
    for (size_t i = 0; i < 3; i++)
        *sizes[direction][i] = layout.dim[i];
    return RD_OK;
}

static rd_status make_projector(void *context, const cJSON *options, rd_direction direction,
                                const rd_space *known, rd_op **out, rd_error *err) {
    const leaves *l = context;
    rd_task *task = l->task;
    rd_status st = RD_OK;
    rd_settings settings = {0};
    rd_operator_options chosen;
    rd_extents extents = {.max_dimension = (size_t)task->env->options.max_dimension};
    const rd_model *model = NULL;
    rd_model *custom = NULL;
    rd_geometry *geometry = NULL;
    RD_TRY(leaf_settings(task, options, &settings, err));
    RD_TRY(extents_of(known, direction, &extents, err));
    RD_TRY(rd_geometry_new(&settings, &extents, task->report, &geometry, err));
    RD_TRY(rd_task_reserve_geometry(task, geometry, known->dtype, 3, err));
    RD_TRY(rd_params_read(&rd_operator_params, &settings, &chosen, err));
    RD_TRY(rd_task_find_model(task, chosen.model, &model, &custom, err));
    RD_TRY(model->create(model, l->queue, geometry, known->dtype, out, err));
    RD_TRY(rd_answer_geometry(task, geometry, err));
done:
    rd_kernel_dir_unload(custom);
    rd_geometry_free(geometry);
    rd_settings_free(&settings);
    return st;
}

rd_status rd_task_build_expression(rd_task *task, const cJSON *expression, rd_queue *queue,
                                   const rd_space *domain, rd_op **out, rd_error *err) {
    const rd_expression_leaves callbacks = {&(leaves){task, queue}, make_projector, load_array};
    return rd_expression_build(expression, queue, domain, &callbacks, out, err);
}
