/* The raw OpenCL handles, for wrapping a library that asks for them. Work queued through them is
 * neither profiled nor captured: build with rd_program_build and run with rd_launch instead. */
#pragma once

#include "operators/runtime/runtime.h"

#include <CL/cl.h>

typedef struct {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
} rd_native;

rd_native rd_device_native(const rd_device *device);
