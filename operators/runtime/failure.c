/* OpenCL's error codes, in words. */
#include "operators/runtime/internal.h"

#define NVIDIA_ILLEGAL_ACCESS (-9999)
#define NAMED(code)                                                                                \
    { code, #code }

static const struct {
    cl_int code;
    const char *name;
} names[] = {
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_COMPILER_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_MEM_COPY_OVERLAP),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_MAP_FAILURE),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_COMPILE_PROGRAM_FAILURE),
    NAMED(CL_LINK_PROGRAM_FAILURE),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_MEM_OBJECT),
    NAMED(CL_INVALID_BUILD_OPTIONS),
    NAMED(CL_INVALID_COMPILER_OPTIONS),
    NAMED(CL_INVALID_LINKER_OPTIONS),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_WORK_ITEM_SIZE),
    NAMED(CL_INVALID_GLOBAL_OFFSET),
    NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_BUFFER_SIZE),
};

static const char *name_of(cl_int code) {
    for (size_t i = 0; i < RD_COUNT(names); i++)
        if (names[i].code == code)
            return names[i].name;
    return "OpenCL error";
}

bool rd_opencl_out_of_memory(cl_int code) {
    return code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
}

static bool is_lost(cl_int code) {
    return code == CL_DEVICE_NOT_AVAILABLE || code == CL_OUT_OF_RESOURCES ||
           code == CL_INVALID_COMMAND_QUEUE || code == CL_INVALID_CONTEXT ||
           code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST || code == NVIDIA_ILLEGAL_ACCESS;
}

void rd_error_set_opencl(rd_error *err, const rd_device *device, cl_int code, const char *action) {
    const bool full = rd_opencl_out_of_memory(code);
    const char *cure = "";
    if (full)
        cure = "; the device is out of memory: ask for fewer slices, or end other programs on it";
    else if (is_lost(code))
        cure = "; a kernel faulted or the device was lost: if this repeats, restart radond";
    rd_error_set(err, full ? RD_ETOOBIG : RD_EDEVICE, NULL,
                 "%s failed on device %d (%s): %s (%d)%s", action, device->info.index,
                 device->info.name, name_of(code), code, cure);
}
