/* The projector model and the precision that a request asks for. */
#include "server/task/state.h"

#include "server/debug/kernel_dir.h"

static const char *const dtypes[] = {[RD_FLOAT32] = "float32", [RD_FLOAT64] = "float64", NULL};

static const rd_param params[] = {
    {RD_TEXT(rd_operator_options, model), .fallback = "joseph",
     .help = "The projector: joseph (ray-driven), pixel (pixel-driven), or one from --kernel-dir"},
    {RD_CHOICE(rd_operator_options, dtype, dtypes), .fallback = "float32",
     .help = "The precision of the computation and of the result"},
    {0}};

const rd_param_group rd_operator_params = {"operator", params, sizeof(rd_operator_options)};

rd_status rd_task_find_model(const rd_task *task, const char *name, const rd_model **model,
                             rd_model **custom, rd_error *err) {
    if ((*model = rd_model_find(name)))
        return RD_OK;
    RD_CHECK(rd_kernel_dir_load(task->env->options.kernel_dir, name, custom, err));
    *model = *custom;
    return RD_OK;
}

rd_status rd_task_operator(rd_task *task, rd_dtype *dtype, const rd_model **model, rd_error *err) {
    const rd_runtime *runtime = task->env->runtime;
    rd_operator_options options;
    RD_CHECK(rd_params_read(&rd_operator_params, &task->settings, &options, err));
    *dtype = (rd_dtype)options.dtype;
    for (size_t i = 0; *dtype == RD_FLOAT64 && i < rd_runtime_device_count(runtime); i++) {
        const rd_device_info *device = rd_device_get_info(rd_runtime_device(runtime, i));
        if (!device->has_float64)
            return rd_fail(err, RD_EINVALID, "dtype", "%s has no float64; use dtype=float32",
                           device->name);
    }
    return model ? rd_task_find_model(task, options.model, model, &task->custom_model, err) : RD_OK;
}
