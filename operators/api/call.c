/* A request that a program puts together, and runs as the command line would. */
#include "operators/api/callers_array.h"
#include "operators/api/library.h"
#include "operators/runtime/sharing.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <string.h>

_Static_assert(RD_MAX_RANK <= RD_COUNT(((radond_array *)0)->shape), "any result's shape fits");

radond_status radond_call_new(radond_device *device, const char *operation, radond_call **call) {
    const locale_t callers = rd_library_enter();
    rd_error *err = &rd_library_error;
    rd_status st = RD_OK;
    RD_TRY(RD_ALLOC(*call, 1, err));
    (*call)->device = device;
    if (!rd_operation_find(operation))
        RD_TRY(rd_fail(err, RD_EINVALID, NULL, "there is no operation '%.40s'", operation));
    RD_TRY(rd_request_new(rd_operation_find(operation), &(*call)->request, err));
    RD_TRY(rd_context_queue(&(rd_context){.engine = &device->engine}, 0, &(*call)->queue, err));
done:
    if (st != RD_OK) {
        radond_call_free(*call);
        *call = NULL;
    }
    return rd_library_leave(callers, st);
}

void radond_call_free(radond_call *call) {
    if (!call)
        return;
    rd_result_free(&call->result);
    rd_computation_free(call->computation);
    for (size_t i = 0; call->request && i < call->request->input_count; i++)
        free(call->request->inputs[i].frames);
    rd_request_free(call->request);
    rd_queue_close(call->queue);
    rd_text_free(&call->record);
    free(call);
}

static rd_status check_unplanned(const radond_call *call, rd_error *err) {
    return call->computation
               ? rd_fail(err, RD_EINVALID, NULL,
                         "this call has run, so only its samples may change; make a new one")
               : RD_OK;
}

radond_status radond_call_set(radond_call *call, const char *parameter, const char *value) {
    const locale_t callers = rd_library_enter();
    const rd_status st = check_unplanned(call, &rd_library_error);
    return rd_library_leave(
        callers, st ? st : rd_request_set(call->request, parameter, value, &rd_library_error));
}

radond_status radond_call_add_file(radond_call *call, const char *role, const char *path) {
    const locale_t callers = rd_library_enter();
    const rd_status st = check_unplanned(call, &rd_library_error);
    return rd_library_leave(
        callers, st ? st : rd_request_add_path(call->request, role, path, &rd_library_error));
}

static rd_status set_array(radond_call *call, const char *role, const radond_array *array,
                           rd_error *err) {
    rd_request *request = call->request;
    rd_space space = {.rank = array->rank};
    if (!rd_dtype_parse(array->dtype, &space.dtype) || array->rank < 1 || array->rank > RD_MAX_RANK)
        return rd_fail(err, RD_EINVALID, role,
                       "%s must be real numbers with 1 to %d axes, not %.20s with %d", role,
                       RD_MAX_RANK, array->dtype, array->rank);
    memcpy(space.dim, array->shape, sizeof *space.dim * (size_t)space.rank);
    RD_CHECK(rd_space_check(&space, err));
    for (rd_input *input = request->inputs; input < request->inputs + request->input_count; input++)
        if (input->frames && strcmp(input->role, role) == 0 &&
            rd_space_equal(&input->frames->space, &space)) {
            ((rd_callers_input *)input->frames)->array = *array;
            return RD_OK;
        }
    RD_CHECK(check_unplanned(call, err));
    RD_CHECK(rd_request_add(request, role, &(rd_source){.name = role}, false, err));
    return rd_callers_input_new(
        rd_queue_device(call->queue), &space, array,
        (rd_callers_input **)&request->inputs[request->input_count - 1].frames, err);
}

radond_status radond_call_set_array(radond_call *call, const char *role,
                                    const radond_array *array) {
    const locale_t callers = rd_library_enter();
    return rd_library_leave(callers, set_array(call, role, array, &rd_library_error));
}

void radond_call_watch(radond_call *call, int (*progress)(void *context, double fraction),
                       void *context) {
    call->progress = progress;
    call->context = context;
}

void radond_call_show(radond_call *call, void *buffer,
                      void (*shown)(void *context, size_t height, size_t width), void *context) {
    call->preview.buffer = buffer;
    call->preview.shown = shown;
    call->preview.context = context;
}

static bool wants_preview(void *context) {
    const radond_call *call = context;
    return call->preview.buffer && pthread_equal(call->preview.thread, pthread_self());
}

static rd_status show(void *context, const rd_array *slice, rd_error *err) {
    const radond_call *call = context;
    const size_t bytes = rd_space_bytes(&slice->space);
    rd_buffer *theirs = NULL;
    RD_CHECK(
        rd_buffer_borrow(rd_queue_device(slice->queue), call->preview.buffer, bytes, &theirs, err));
    const rd_status st = rd_buffer_copy(slice->queue, theirs, 0, slice->buffer, 0, bytes, err);
    rd_buffer_release(theirs);
    RD_CHECK(st ? st : rd_queue_finish(slice->queue, err));
    call->preview.shown(call->preview.context, slice->space.dim[1], slice->space.dim[2]);
    return RD_OK;
}

void radond_call_cancel(radond_call *call) {
    call->is_cancelled = true;
}

static rd_directive directive(void *context) {
    return ((radond_call *)context)->is_cancelled ? RD_CANCEL : RD_CONTINUE;
}

static void tell_progress(void *context, double fraction) {
    radond_call *call = context;
    if (call->progress && call->progress(call->context, fraction))
        radond_call_cancel(call);
}

typedef struct {
    void (*allocate)(void *context, radond_array *result);
    void *context;
    rd_queue *queue;
} allocator;

static rd_status open_output(void *context, const rd_space *space, rd_output **out, rd_error *err) {
    const allocator *callers = context;
    radond_array result = {rd_dtype_name(space->dtype), .rank = space->rank};
    memcpy(result.shape, space->dim, sizeof *space->dim * (size_t)space->rank);
    if (callers->allocate)
        callers->allocate(callers->context, &result);
    return result.samples || result.buffer
               ? rd_callers_output_new(callers->queue, space, &result, out, err)
               : rd_fail(err, RD_ETOOBIG, NULL, "no memory was given for the result, %s",
                         rd_space_text(space).text);
}

static rd_status run(radond_call *call, rd_run_options options, rd_error *err) {
    rd_result_free(&call->result);
    options.monitor = &(rd_monitor){call, directive, .progress = tell_progress,
                                    .wants_preview = wants_preview, .preview = show};
    call->preview.thread = pthread_self();
    options.queue = call->queue;
    options.needs_no_record = options.is_bare = call->is_bare;
    RD_CHECK(call->computation ? rd_computation_forget(call->computation, err)
                               : rd_computation_new(&call->device->engine, NULL, call->request,
                                                    NULL, &call->computation, err));
    const rd_status st = rd_computation_run(call->computation, &options, &call->result, err);
    call->is_cancelled = false;
    return st;
}

radond_status radond_call_run(radond_call *call,
                              void (*allocate)(void *context, radond_array *result),
                              void *context) {
    const locale_t callers = rd_library_enter();
    return rd_library_leave(
        callers, run(call,
                     (rd_run_options){.open_output = open_output,
                                      .context = &(allocator){allocate, context, call->queue}},
                     &rd_library_error));
}

radond_status radond_call_run_after(radond_call *call, void *const *events, size_t count,
                                    void (*allocate)(void *context, radond_array *result),
                                    void *context, void **done) {
    rd_device *device = rd_queue_device(call->queue);
    radond_status status = rd_library_leave(
        rd_library_enter(), rd_events_wait(device, events, count, &rd_library_error));
    if (status == RADOND_OK)
        status = radond_call_run(call, allocate, context);
    return status ? status
                  : rd_library_leave(rd_library_enter(),
                                     rd_event_completed(device, done, &rd_library_error));
}

radond_status radond_call_save(radond_call *call, const char *path) {
    const locale_t callers = rd_library_enter();
    const rd_status st = rd_request_aim(call->request, path, &rd_library_error);
    return rd_library_leave(
        callers,
        st ? st
           : run(call, (rd_run_options){.path = path, .is_users_path = true}, &rd_library_error));
}

const char *radond_call_record(radond_call *call) {
    const locale_t callers = rd_library_enter();
    rd_text_free(&call->record);
    if (call->result.bytes.size)
        rd_text_append(&call->record, call->result.bytes.data, call->result.bytes.size);
    else
        rd_json_print(&call->record, call->result.metadata);
    rd_library_leave(callers, RD_OK);
    return rd_text_string(&call->record);
}

const char *radond_parameters(const char *operation) {
    static _Thread_local rd_text text;
    if (!rd_operation_find(operation))
        return NULL;
    const locale_t callers = rd_library_enter();
    const rd_group_list list = rd_operation_groups(rd_operation_find(operation), NULL);
    cJSON *schema = cJSON_CreateObject();
    for (const rd_param_group *const *group = list.groups; *group; group++)
        rd_group_add_schemas(*group, schema);
    rd_text_free(&text);
    rd_json_print(&text, schema);
    cJSON_Delete(schema);
    rd_library_leave(callers, RD_OK);
    return rd_text_string(&text);
}
