#include "operators/api/radond.h"

#include "operators/methods/method.h"
#include "operators/methods/operator_options.h"

#include <locale.h>
#include <stdio.h>
#include <strings.h>

struct radond_device {
    rd_runtime *runtime;
};

struct radond_scan {
    rd_queue *queue;
    rd_geometry *geometry;
    const rd_model *model;
    rd_op *projector; /* made when it is first needed */
    rd_array *image, *projections;
    rd_report *report;
};

typedef struct {
    int method;
} method_choice;

static const rd_param choice_params[] = {
    {RD_CHOICE(method_choice, method, rd_method_names), .fallback = "fbp"}, {0}};
static const rd_param_group choice_group = {"method", choice_params, sizeof(method_choice)};

static _Thread_local rd_error error;

/* The caller's locale may write 0.5 as 0,5, which neither parameters nor kernels do. */
static locale_t enter(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static radond_status leave(locale_t callers, rd_status st) {
    const locale_t own = uselocale(callers);
    if (own != callers)
        freelocale(own);
    switch (st) {
    case RD_OK:
        return RADOND_OK;
    case RD_ESYNTAX:
    case RD_EINVALID:
        return RADOND_BAD_INPUT;
    case RD_ETOOBIG:
        return RADOND_TOO_LARGE;
    default:
        return RADOND_FAILED;
    }
}

const char *radond_version(void) {
    return PACKAGE_VERSION;
}

const char *radond_error(void) {
    return error.detail;
}

radond_status radond_device_open(int index, const char *cache_dir, radond_device **device) {
    const locale_t callers = enter();
    rd_status st = RD_OK;
    char number[16];
    snprintf(number, sizeof number, "%d", index);
    const rd_runtime_options options = {.cache_dir = cache_dir,
                                        .devices = index == RADOND_FASTEST_DEVICE ? NULL : number};
    if ((st = RD_ALLOC(*device, 1, &error)) ||
        (st = rd_runtime_open(&options, &(*device)->runtime, &error))) {
        free(*device);
        *device = NULL;
    }
    return leave(callers, st);
}

const char *radond_device_name(const radond_device *device) {
    return rd_device_get_info(rd_runtime_device(device->runtime, 0))->name;
}

void radond_device_close(radond_device *device) {
    if (device)
        rd_runtime_close(device->runtime);
    free(device);
}

static rd_status set_up(radond_scan *scan, rd_device *device, const rd_settings *settings,
                        rd_error *err) {
    static const rd_param_group *const groups[] = {&rd_geometry_params, &rd_operator_params, NULL};
    const char *center = rd_settings_get(settings, "center");
    rd_operator_options options;
    RD_CHECK(rd_settings_check_names(settings, groups, err));
    RD_CHECK(rd_params_read(&rd_operator_params, settings, &options, err));
    RD_CHECK(rd_operator_check_precision(&options, device, err));
    if (!(scan->model = rd_model_find(options.model)))
        return rd_fail(err, RD_EINVALID, "model", "there is no built-in model '%s'", options.model);
    if (center && strcasecmp(center, "auto") == 0)
        return rd_fail(err, RD_EINVALID, "center",
                       "the library needs the centre as a number; `radond center` finds it");
    RD_CHECK(rd_report_new(&scan->report, err));
    RD_CHECK(rd_geometry_new(settings, &(rd_extents){0}, scan->report, &scan->geometry, err));
    const rd_space image = rd_geometry_volume(scan->geometry, (rd_dtype)options.dtype);
    const rd_space projections = rd_geometry_projections(scan->geometry, (rd_dtype)options.dtype);
    RD_CHECK(rd_queue_open(device, &scan->queue, err));
    RD_CHECK(rd_array_new(scan->queue, &image, "image", &scan->image, err));
    return rd_array_new(scan->queue, &projections, "projections", &scan->projections, err);
}

radond_status radond_scan_new(radond_device *device, const char *parameters, radond_scan **scan) {
    const locale_t callers = enter();
    rd_status st = RD_OK;
    rd_settings settings = {0};
    RD_TRY(RD_ALLOC(*scan, 1, &error));
    RD_TRY(rd_settings_parse(&settings, parameters ? parameters : "", &error));
    RD_TRY(set_up(*scan, rd_runtime_device(device->runtime, 0), &settings, &error));
done:
    if (st != RD_OK) {
        radond_scan_free(*scan);
        *scan = NULL;
    }
    rd_settings_free(&settings);
    return leave(callers, st);
}

void radond_scan_free(radond_scan *scan) {
    if (!scan)
        return;
    rd_op_release(scan->projector);
    rd_array_free(scan->image);
    rd_array_free(scan->projections);
    rd_queue_close(scan->queue);
    rd_geometry_free(scan->geometry);
    rd_report_free(scan->report);
    free(scan);
}

static radond_shape shape_of(const rd_array *array) {
    const size_t *dim = array->space.dim;
    return (radond_shape){{dim[0], dim[1], dim[2]}, rd_space_bytes(&array->space)};
}

radond_shape radond_image_shape(const radond_scan *scan) {
    return shape_of(scan->image);
}

radond_shape radond_projection_shape(const radond_scan *scan) {
    return shape_of(scan->projections);
}

const char *radond_warning(const radond_scan *scan, size_t index) {
    return scan->report ? rd_report_warning(scan->report, index) : NULL;
}

static rd_status check_bytes(const char *name, const rd_array *array, size_t bytes, rd_error *err) {
    if (bytes == rd_space_bytes(&array->space))
        return RD_OK;
    return rd_fail(err, RD_EINVALID, NULL, "%s must be %s, which is %zu bytes, not %zu", name,
                   rd_space_text(&array->space).text, rd_space_bytes(&array->space), bytes);
}

static rd_status begin_work(radond_scan *scan, size_t image_bytes, size_t projection_bytes,
                            rd_error *err) {
    rd_report_free(scan->report);
    scan->report = NULL;
    RD_CHECK(rd_report_new(&scan->report, err));
    RD_CHECK(check_bytes("the image", scan->image, image_bytes, err));
    return check_bytes("the projections", scan->projections, projection_bytes, err);
}

static rd_status project(radond_scan *scan, rd_direction direction, const void *in, void *out,
                         rd_error *err) {
    rd_array *from = direction == RD_FORWARD ? scan->image : scan->projections;
    rd_array *to = direction == RD_FORWARD ? scan->projections : scan->image;
    if (!scan->projector)
        RD_CHECK(scan->model->create(scan->model, scan->queue, scan->geometry, to->space.dtype,
                                     &scan->projector, err));
    RD_CHECK(rd_array_write(from, in, err));
    RD_CHECK(rd_op_apply(scan->projector, direction, 1, from, 0, to, err));
    return rd_array_read(to, out, err);
}

radond_status radond_forward(radond_scan *scan, const void *image, size_t image_bytes,
                             void *projections, size_t projection_bytes) {
    const locale_t callers = enter();
    const rd_status st = begin_work(scan, image_bytes, projection_bytes, &error);
    return leave(callers, st ? st : project(scan, RD_FORWARD, image, projections, &error));
}

radond_status radond_adjoint(radond_scan *scan, const void *projections, size_t projection_bytes,
                             void *image, size_t image_bytes) {
    const locale_t callers = enter();
    const rd_status st = begin_work(scan, image_bytes, projection_bytes, &error);
    return leave(callers, st ? st : project(scan, RD_ADJOINT, projections, image, &error));
}

static rd_status choose_method(const rd_settings *settings, const rd_method **method,
                               rd_error *err) {
    method_choice choice;
    RD_CHECK(rd_params_read(&choice_group, settings, &choice, err));
    *method = rd_methods[choice.method];
    const rd_param_group *groups[1 + RD_COUNT((*method)->groups)] = {&choice_group};
    for (size_t i = 0; (*method)->groups[i]; i++)
        groups[1 + i] = (*method)->groups[i];
    return rd_settings_check_names(settings, groups, err);
}

radond_status radond_reconstruct(radond_scan *scan, const char *parameters, const void *projections,
                                 size_t projection_bytes, void *image, size_t image_bytes) {
    const locale_t callers = enter();
    rd_status st = RD_OK;
    rd_settings settings = {0};
    const rd_method *method = NULL;
    rd_demands demands;
    RD_TRY(begin_work(scan, image_bytes, projection_bytes, &error));
    RD_TRY(rd_settings_parse(&settings, parameters ? parameters : "", &error));
    RD_TRY(choose_method(&settings, &method, &error));
    RD_TRY(method->plan(method, scan->geometry, &settings, &demands, &error));
    RD_TRY(rd_array_write(scan->projections, projections, &error));
    const rd_reconstruction job = {scan->geometry, scan->model, &settings, scan->projections,
                                   .report = scan->report};
    RD_TRY(method->run(method, &job, scan->image, &error));
    RD_TRY(rd_array_read(scan->image, image, &error));
done:
    rd_settings_free(&settings);
    return leave(callers, st);
}
