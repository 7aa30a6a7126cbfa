#include "operators/runtime/compiled.h"

static rd_status set_argument(rd_queue *queue, const rd_kernel *kernel, cl_uint index,
                              const rd_arg *arg, rd_error *err) {
    const void *value = arg->value;
    size_t size = arg->size;
    if (arg->kind == RD_ARG_BUFFER) {
        rd_buffer *buffer = (rd_buffer *)arg->value;
        if (buffer && (buffer->device != queue->device || buffer->pages))
            return rd_fail(err, RD_EINTERNAL, NULL, "argument %u of %s is on another device", index,
                           kernel->name);
        value = buffer ? &buffer->memory : NULL;
        size = sizeof(cl_mem);
    }
    const cl_int code = clSetKernelArg(kernel->handle, index, size, value);
    if (code != CL_SUCCESS)
        return rd_fail(err, RD_EINVALID, NULL,
                       "argument %u of %s does not have the type that the kernel declares (%zu "
                       "bytes given, OpenCL error %d)",
                       index, kernel->name, size, code);
    return RD_OK;
}

rd_status rd_dispatch_launch(rd_queue *queue, const rd_call *call, const rd_dispatch *piece,
                             rd_error *err) {
    rd_kernel *kernel = piece->kernel;
    rd_status st = RD_OK;
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; i < kernel->arg_count; i++)
        if (call->args[i].kind == RD_ARG_BUFFER && call->args[i].value)
            rd_buffer_note_use((rd_buffer *)call->args[i].value, queue, RD_USE_KERNEL);
    cl_event *event = rd_queue_next_event(queue);
    pthread_mutex_lock(&kernel->lock);
    for (cl_uint i = 0; i < kernel->arg_count && st == RD_OK; i++)
        st = set_argument(queue, kernel, i, &call->args[i], err);
    if (st == RD_OK)
        code = rd_kernel_enqueue(queue, piece, event);
    pthread_mutex_unlock(&kernel->lock);
    RD_CHECK(st);
    RD_CHECK(rd_queue_note_command(queue, code, RD_PHASE_KERNELS, kernel->name, 0, err));
    return rd_opencl_check(queue->device, clFlush(queue->handle), kernel->name, err);
}

rd_status rd_launch(rd_queue *queue, const rd_call *call, rd_error *err) {
    rd_dispatch dispatch = {0};
    if (!call->global[0] && !call->groups[0])
        return RD_OK;
    rd_status st = rd_dispatch_prepare(queue, call, &dispatch, err);
    if (st == RD_OK)
        st = (queue->capture ? rd_capture_enqueue : rd_dispatch_enqueue)(queue, call, &dispatch,
                                                                         err);
    else if (queue->capture)
        rd_capture_refused(queue, call, err);
    rd_program_release(dispatch.program);
    return st;
}

rd_status rd_launch_prepare(rd_queue *queue, const rd_call *call, rd_error *err) {
    rd_dispatch dispatch = {0};
    const rd_status st = rd_dispatch_prepare(queue, call, &dispatch, err);
    rd_program_release(dispatch.program);
    return st;
}
