/* PoCL 3 loads a kernel anew for a grid that is wider than any before, and for its first offset. It
 * then miscounts the kernel's running launches, and aborts. So on a CPU such a launch runs alone.
 */
#include "operators/runtime/compiled.h"

static bool widens(rd_kernel *kernel, const rd_dispatch *piece) {
    size_t *widest = &kernel->widest[piece->offset[0] || piece->offset[1] || piece->offset[2]];
    const size_t before = *widest;
    for (cl_uint d = 0; d < piece->rank; d++)
        *widest = RD_MAX(*widest, piece->global[d]);
    return *widest > before;
}

static rd_latest_launch *latest_on(rd_kernel *kernel, const rd_queue *queue) {
    rd_latest_launch **link = &kernel->latest;
    while (*link && (*link)->queue != queue)
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->queue = queue;
    return *link;
}

cl_int rd_kernel_enqueue(rd_queue *queue, const rd_dispatch *piece, cl_event *event) {
    rd_kernel *kernel = piece->kernel;
    const bool is_cpu = queue->device->runs_on_host, is_alone = is_cpu && widens(kernel, piece);
    rd_latest_launch *own = is_cpu ? latest_on(kernel, queue) : NULL;
    if (is_cpu && !own)
        return CL_OUT_OF_HOST_MEMORY;
    for (rd_latest_launch *other = kernel->latest; is_alone && other; other = other->next)
        if (other->event)
            clWaitForEvents(1, &other->event);
    const cl_int code =
        clEnqueueNDRangeKernel(queue->handle, kernel->handle, piece->rank, piece->offset,
                               piece->global, piece->local, 0, NULL, event);
    if (code != CL_SUCCESS || !is_cpu)
        return code;
    if (own->event)
        clReleaseEvent(own->event);
    clRetainEvent(own->event = *event);
    if (is_alone)
        clWaitForEvents(1, event);
    return CL_SUCCESS;
}

void rd_kernel_forget_launches(rd_kernel *kernel) {
    while (kernel->latest) {
        rd_latest_launch *launch = kernel->latest;
        kernel->latest = launch->next;
        if (launch->event)
            clReleaseEvent(launch->event);
        free(launch);
    }
}
