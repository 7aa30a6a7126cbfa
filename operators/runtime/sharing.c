#include "operators/runtime/sharing.h"

#include "operators/runtime/internal.h"

rd_status rd_buffer_borrow(rd_device *device, void *memory, size_t bytes, rd_buffer **out,
                           rd_error *err) {
    cl_context context = NULL;
    size_t size = 0;
    clGetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (context != device->native.context)
        return rd_fail(err, RD_EINVALID, NULL,
                       "the buffer is of another OpenCL context; open the device on its queue");
    if (size < bytes)
        return rd_fail(err, RD_EINVALID, NULL, "the buffer has %zu bytes, but %zu are needed", size,
                       bytes);
    RD_CHECK(RD_ALLOC(*out, 1, err));
    clRetainMemObject(memory);
    /* With no capacity it is not counted, and a contended buffer is never pooled. */
    **out = (rd_buffer){device, memory, bytes, .refs = 1, .contended = true, .label = "borrowed"};
    return RD_OK;
}

rd_status rd_events_wait(rd_device *device, void *const *events, size_t count, rd_error *err) {
    const cl_int code = count ? clWaitForEvents(count, (const cl_event *)events) : CL_SUCCESS;
    return rd_opencl_check(device, code, "waiting for the caller's events", err);
}

rd_status rd_event_completed(rd_device *device, void **event, rd_error *err) {
    cl_int code = CL_SUCCESS;
    *event = clCreateUserEvent(device->native.context, &code);
    if (code == CL_SUCCESS)
        code = clSetUserEventStatus(*event, CL_COMPLETE);
    return rd_opencl_check(device, code, "making an event", err);
}
