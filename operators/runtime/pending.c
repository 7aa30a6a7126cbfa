/* Follows each queued command to its end. Only a command's event tells that the driver terminated
 * it: clFinish and later reads succeed all the same. */
#include "operators/base/clock.h"
#include "operators/runtime/compiled.h"

#include <stdio.h>

cl_event *rd_queue_next_event(rd_queue *queue) {
    if (queue->pending_count == RD_MAX_PENDING)
        rd_queue_retire(queue, RD_MAX_PENDING / 2);
    rd_pending *next = &queue->pending[queue->pending_count];
    *next = (rd_pending){.timing.start = rd_now()};
    return &next->event;
}

rd_status rd_queue_note_command(rd_queue *queue, cl_int code, rd_phase phase, const char *name,
                                size_t bytes, rd_error *err) {
    rd_pending *command = &queue->pending[queue->pending_count];
    snprintf(command->timing.name, sizeof command->timing.name, "%.63s", name ? name : "a buffer");
    if (code != CL_SUCCESS) {
        char action[RD_LABEL_SIZE];
        snprintf(action, sizeof action, "%s of %s",
                 phase == RD_PHASE_KERNELS ? "a call" : rd_phase_name(phase), command->timing.name);
        return rd_opencl_check(queue->device, code, action, err);
    }
    command->ticket = queue->issued;
    command->profiled = name != NULL;
    command->timing.phase = phase;
    command->timing.bytes = bytes;
    queue->pending_count++;
    return RD_OK;
}

/* Waits for the command, and gives CL_COMPLETE or the negative code that ended it. */
static cl_int outcome_of(cl_event event) {
    cl_int status = CL_COMPLETE;
    const cl_int waited = clWaitForEvents(1, &event);
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status < 0 ? status : waited;
}

static bool event_time(cl_event event, cl_profiling_info what, cl_ulong *nanoseconds) {
    return clGetEventProfilingInfo(event, what, sizeof *nanoseconds, nanoseconds, NULL) ==
           CL_SUCCESS;
}

static void read_times(const rd_queue *queue, rd_pending *command) {
    cl_ulong queued = 0;
    cl_ulong start = 0;
    cl_ulong end = 0;
    if (!event_time(command->event, CL_PROFILING_COMMAND_QUEUED, &queued) ||
        !event_time(command->event, CL_PROFILING_COMMAND_START, &start) ||
        !event_time(command->event, CL_PROFILING_COMMAND_END, &end) || end < start)
        return;
    command->timing.start += start > queued ? 1e-9 * (double)(start - queued) : 0;
    command->timing.seconds = 1e-9 * (double)(end - start);
    rd_profile_record(queue, command->timing);
    if (command->kernel)
        rd_kernel_note_time(command, command->timing.seconds);
}

static void retire(rd_queue *queue, rd_pending *command) {
    const cl_int outcome = outcome_of(command->event);
    if (outcome == CL_COMPLETE && command->profiled && (queue->profile || command->kernel))
        read_times(queue, command);
    if (outcome != CL_COMPLETE && queue->failure == CL_SUCCESS) {
        queue->failure = outcome;
        memcpy(queue->failed_command, command->timing.name, sizeof queue->failed_command);
    }
    atomic_store(&queue->completed, command->ticket);
    queue->pending_seconds -= command->expected_seconds;
    rd_program_release(command->program);
    if (command->event)
        clReleaseEvent(command->event);
}

void rd_queue_retire(rd_queue *queue, size_t count) {
    for (size_t i = 0; i < count; i++)
        retire(queue, &queue->pending[i]);
    queue->pending_count -= count;
    memmove(queue->pending, queue->pending + count, queue->pending_count * sizeof *queue->pending);
}

rd_status rd_queue_check(const rd_queue *queue, rd_error *err) {
    if (queue->failure == CL_SUCCESS)
        return RD_OK;
    const rd_device_info *info = &queue->device->info;
    return rd_fail(err, RD_EDEVICE, NULL,
                   "the driver of device %d (%s) terminated the work on %s (OpenCL error %d), so "
                   "there is no result; a kernel faulted or the device was lost: if this repeats, "
                   "restart radond and run `radond doctor`",
                   info->index, info->name, queue->failed_command, queue->failure);
}
