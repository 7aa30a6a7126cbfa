/* A geometry, with the calls that project and reconstruct its arrays. */
#include "operators/api/library.h"
#include "operators/engine/spec.h"
#include "operators/methods/method.h"
#include "operators/methods/operator_options.h"

#include <string.h>

typedef enum { FORWARD, ADJOINT, RECONSTRUCT, OPERATION_COUNT } operation;
static const char *const operations[] = {"forward", "adjoint", "reconstruct"};

struct radond_scan {
    radond_device *device;
    rd_settings settings;
    rd_space image, projections;
    radond_call *calls[OPERATION_COUNT];
    char *method;        /* the parameters of the call that reconstructs */
    rd_report *made;     /* the warnings about the geometry */
    radond_call *latest; /* or NULL */
};

static rd_status set_up(radond_scan *scan, rd_error *err) {
    static const rd_param_group *const groups[] = {&rd_geometry_params, &rd_operator_params, NULL};
    rd_operator_options options;
    rd_geometry *g = NULL;
    RD_CHECK(rd_settings_check_names(&scan->settings, groups, err));
    RD_CHECK(rd_params_read(&rd_operator_params, &scan->settings, &options, err));
    RD_CHECK(rd_operator_check_precision(&options,
                                         rd_runtime_device(scan->device->engine.runtime, 0), err));
    const rd_model *model = NULL;
    rd_model *custom = NULL;
    if (!scan->device->engine.options.kernel_dir)
        RD_CHECK(rd_engine_find_model(&scan->device->engine, options.model, &model, &custom, err));
    for (const rd_setting *item = scan->settings.items;
         item < scan->settings.items + scan->settings.count; item++)
        if (rd_settings_says(&scan->settings, item->name, "auto"))
            return rd_fail(err, RD_EINVALID, item->name,
                           "a scan needs %s as a number; `radond center`, or a call, finds it",
                           item->name);
    RD_CHECK(rd_report_new(&scan->made, err));
    RD_CHECK(rd_geometry_new(&scan->settings, &(rd_extents){0}, scan->made, &g, err));
    scan->image = rd_geometry_volume(g, (rd_dtype)options.dtype);
    scan->projections = rd_geometry_projections(g, (rd_dtype)options.dtype);
    rd_geometry_free(g);
    if (RD_MAX(rd_space_bytes(&scan->image), rd_space_bytes(&scan->projections)) >
        scan->device->engine.options.max_array_size)
        return rd_fail(err, RD_ETOOBIG, "size",
                       "an image of %s, or its projections, would pass max_array_size",
                       rd_space_text(&scan->image).text);
    const double size[3] = {(double)scan->image.dim[0], (double)scan->image.dim[1],
                            (double)scan->image.dim[2]};
    RD_CHECK(
        rd_settings_set_number(&scan->settings, "rows", (double)scan->projections.dim[1], err));
    RD_CHECK(
        rd_settings_set_number(&scan->settings, "bins", (double)scan->projections.dim[2], err));
    return rd_settings_set_list(&scan->settings, "size", size, 3, err);
}

radond_status radond_scan_new(radond_device *device, const char *parameters, radond_scan **scan) {
    const locale_t callers = rd_library_enter();
    rd_status st = RD_OK;
    RD_TRY(RD_ALLOC(*scan, 1, &rd_library_error));
    (*scan)->device = device;
    RD_TRY(rd_settings_parse(&(*scan)->settings, parameters ? parameters : "", &rd_library_error));
    RD_TRY(set_up(*scan, &rd_library_error));
done:
    if (st != RD_OK) {
        radond_scan_free(*scan);
        *scan = NULL;
    }
    return rd_library_leave(callers, st);
}

void radond_scan_free(radond_scan *scan) {
    if (!scan)
        return;
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        radond_call_free(scan->calls[i]);
    rd_settings_free(&scan->settings);
    rd_report_free(scan->made);
    free(scan->method);
    free(scan);
}

static radond_shape shape_of(const rd_space *space) {
    return (radond_shape){{space->dim[0], space->dim[1], space->dim[2]}, rd_space_bytes(space)};
}

radond_shape radond_image_shape(const radond_scan *scan) {
    return shape_of(&scan->image);
}

radond_shape radond_projection_shape(const radond_scan *scan) {
    return shape_of(&scan->projections);
}

const char *radond_warning(const radond_scan *scan, size_t index) {
    const rd_report *report = scan->latest ? scan->latest->result.report : scan->made;
    return report ? rd_report_warning(report, index) : NULL;
}

static rd_status check_bytes(const char *name, const rd_space *space, size_t bytes, rd_error *err) {
    if (bytes == rd_space_bytes(space))
        return RD_OK;
    return rd_fail(err, RD_EINVALID, NULL, "%s must be %s, which is %zu bytes, not %zu", name,
                   rd_space_text(space).text, rd_space_bytes(space), bytes);
}

static rd_status check_method(const rd_settings *settings, rd_error *err) {
    static const rd_param params[] = {
        {"method", .type = RD_PARAM_CHOICE, .choices = rd_method_names, .fallback = "fbp"}, {0}};
    const rd_param_group choice = {"method", params, sizeof(int)};
    int method = 0;
    RD_CHECK(rd_params_read(&choice, settings, &method, err));
    rd_group_list list = {{&choice}};
    rd_group_list_add(&list, rd_methods[method]->groups);
    return rd_settings_check_names(settings, list.groups, err);
}

static rd_status plan(radond_scan *scan, operation op, const char *parameters, rd_error *err) {
    rd_status st = RD_OK;
    radond_call *call = NULL;
    RD_CHECK(radond_call_new(scan->device, operations[op], &call) ? rd_error_status(err) : RD_OK);
    call->is_bare = true;
    RD_TRY(rd_settings_parse(&call->request->settings, parameters, err));
    RD_TRY(check_method(&call->request->settings, err));
    RD_TRY(rd_settings_fill(&call->request->settings, &scan->settings, err));
    scan->calls[op] = call;
    call = NULL;
done:
    radond_call_free(call);
    return st;
}

static void give_memory(void *context, radond_array *result) {
    const radond_array *given = context;
    if (result->rank == 3 && memcmp(result->shape, given->shape, sizeof given->shape) == 0)
        *result = *given;
}

static radond_array array_of(const rd_space *space, const void *memory, bool is_buffer) {
    return (radond_array){rd_dtype_name(space->dtype),
                          3,
                          {space->dim[0], space->dim[1], space->dim[2]},
                          is_buffer ? NULL : (void *)memory,
                          is_buffer ? (void *)memory : NULL,
                          false};
}

static rd_status prepare(radond_scan *scan, operation op, const char *parameters,
                         size_t image_bytes, size_t projection_bytes, rd_error *err) {
    RD_CHECK(check_bytes("the image", &scan->image, image_bytes, err));
    RD_CHECK(check_bytes("the projections", &scan->projections, projection_bytes, err));
    if (op == RECONSTRUCT && (!scan->method || strcmp(scan->method, parameters) != 0)) {
        radond_call_free(scan->calls[op]);
        free(scan->method);
        scan->latest = scan->calls[op] = NULL;
        scan->method = strdup(parameters);
    }
    return scan->calls[op] ? RD_OK : plan(scan, op, parameters, err);
}

static radond_status compute(radond_scan *scan, operation op, const char *parameters,
                             const void *image, size_t image_bytes, const void *projections,
                             size_t projection_bytes, bool are_buffers) {
    const locale_t callers = rd_library_enter();
    radond_array arrays[2] = {array_of(&scan->image, image, are_buffers),
                              array_of(&scan->projections, projections, are_buffers)};
    radond_status status = rd_library_leave(
        callers, prepare(scan, op, parameters, image_bytes, projection_bytes, &rd_library_error));
    if (status == RADOND_OK)
        status =
            radond_call_set_array(scan->latest = scan->calls[op], "data", &arrays[op != FORWARD]);
    return status == RADOND_OK ? radond_call_run(scan->latest, give_memory, &arrays[op == FORWARD])
                               : status;
}

radond_status radond_forward(radond_scan *scan, const void *image, size_t image_bytes,
                             void *projections, size_t projection_bytes) {
    return compute(scan, FORWARD, "", image, image_bytes, projections, projection_bytes, false);
}

radond_status radond_adjoint(radond_scan *scan, const void *projections, size_t projection_bytes,
                             void *image, size_t image_bytes) {
    return compute(scan, ADJOINT, "", image, image_bytes, projections, projection_bytes, false);
}

radond_status radond_reconstruct(radond_scan *scan, const char *parameters, const void *projections,
                                 size_t projection_bytes, void *image, size_t image_bytes) {
    return compute(scan, RECONSTRUCT, parameters ? parameters : "", image, image_bytes, projections,
                   projection_bytes, false);
}

radond_status radond_forward_buffers(radond_scan *scan, void *image, void *projections) {
    return compute(scan, FORWARD, "", image, rd_space_bytes(&scan->image), projections,
                   rd_space_bytes(&scan->projections), true);
}

radond_status radond_adjoint_buffers(radond_scan *scan, void *projections, void *image) {
    return compute(scan, ADJOINT, "", image, rd_space_bytes(&scan->image), projections,
                   rd_space_bytes(&scan->projections), true);
}
