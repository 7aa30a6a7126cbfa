#include "operators/engine/spec.h"

#include "operators/custom/kernel_dir.h"
#include "operators/engine/scan.h"
#include "operators/methods/operator_options.h"

#include "operators/analytic/fourier_model.h"
#include <string.h>

rd_status rd_engine_find_model(const rd_engine *engine, const char *name, const rd_model **model,
                               rd_model **custom, rd_error *err) {
    *model = strcmp(name, rd_fourier_model.name) == 0 ? &rd_fourier_model : rd_model_find(name);
    if (*model)
        return RD_OK;
    RD_CHECK(rd_kernel_dir_load(engine->options.kernel_dir, name, custom, err));
    *model = *custom;
    return RD_OK;
}

bool rd_spec_is_open(const rd_spec *spec, const char *name) {
    return !rd_settings_get(&spec->stated, name) || rd_settings_says(&spec->stated, name, "auto");
}

static rd_status fill_open(rd_spec *spec, const rd_settings *from, rd_error *err) {
    for (size_t i = 0; from && i < from->count; i++)
        if (rd_spec_is_open(spec, from->items[i].name))
            RD_CHECK(
                rd_settings_set(&spec->settings, from->items[i].name, from->items[i].value, err));
    return RD_OK;
}

static rd_status layer_settings(rd_spec *spec, rd_report *report, rd_error *err) {
    const rd_dataset *data = rd_inputs_get(spec->order.inputs, "data");
    rd_status st = RD_OK;
    rd_settings guesses = {0};
    RD_TRY(rd_settings_fill(&spec->stated, spec->order.given, err));
    if (data && spec->order.work->takes != RD_TAKES_ANY)
        RD_TRY(rd_file_settings(data->metadata, spec->order.work->takes == RD_TAKES_IMAGE, report,
                                &spec->stated, &guesses, err));
    RD_TRY(rd_settings_fill(&spec->settings, &spec->stated, err));
    RD_TRY(fill_open(spec, &guesses, err));
    RD_TRY(fill_open(spec, &spec->order.inputs->guesses, err));
    RD_TRY(fill_open(spec, spec->order.found, err));
done:
    rd_settings_free(&guesses);
    return st;
}

static rd_status choose_operator(rd_spec *spec, rd_error *err) {
    const rd_runtime *runtime = spec->engine->runtime;
    rd_operator_options options;
    RD_CHECK(rd_params_read(&rd_operator_params, &spec->settings, &options, err));
    spec->dtype = (rd_dtype)options.dtype;
    spec->mixes_precision = options.precision == RD_PRECISION_MIXED;
    for (size_t i = 0; i < rd_runtime_device_count(runtime); i++)
        RD_CHECK(rd_operator_check_precision(&options, rd_runtime_device(runtime, i), err));
    return rd_engine_find_model(spec->engine, options.model, &spec->model, &spec->custom_model,
                                err);
}

static rd_status resolve(rd_spec *spec, rd_report *report, rd_error *err) {
    if (!(spec->state = calloc(1, spec->order.work->state_size + 1)))
        return rd_fail_memory(err);
    RD_CHECK(layer_settings(spec, report, err));
    RD_CHECK(choose_operator(spec, err));
    return spec->order.work->resolve(spec, report, err);
}

rd_status rd_spec_resolve(const rd_order *order, rd_report *report, rd_spec **out, rd_error *err) {
    rd_spec *spec = NULL;
    RD_CHECK(RD_ALLOC(spec, 1, err));
    *spec = (rd_spec){*order, order->inputs->engine, .separate_slices = 1};
    const rd_status st = resolve(spec, report, err);
    if (st == RD_OK)
        *out = spec;
    else
        rd_spec_free(spec);
    return st;
}

void rd_spec_free(rd_spec *spec) {
    if (!spec)
        return;
    if (spec->state && spec->order.work->release)
        spec->order.work->release(spec->state);
    free(spec->state);
    rd_scan_close(spec->scan);
    rd_kernel_dir_unload(spec->custom_model);
    rd_settings_free(&spec->settings);
    rd_settings_free(&spec->stated);
    free(spec);
}
