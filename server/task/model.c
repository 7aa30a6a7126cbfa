/* The projector model and the precision that a request asks for. */
#include "server/task/state.h"

#include "operators/custom/kernel_dir.h"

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
    for (size_t i = 0; i < rd_runtime_device_count(runtime); i++)
        RD_CHECK(rd_operator_check_precision(&options, rd_runtime_device(runtime, i), err));
    return model ? rd_task_find_model(task, options.model, model, &task->custom_model, err) : RD_OK;
}
