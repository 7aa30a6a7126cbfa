/* What a kernel declares about its parameters. */
#include "operators/runtime/compiled.h"

#include <stdio.h>

static void read_text(cl_kernel kernel, cl_uint index, cl_kernel_arg_info what, char *text,
                      size_t size) {
    char whole[1024] = "";
    clGetKernelArgInfo(kernel, index, what, sizeof whole - 1, whole, NULL);
    snprintf(text, size, "%.*s", (int)size - 1, whole);
}

static bool read_parameter(cl_kernel kernel, cl_uint index, rd_parameter *parameter) {
    cl_kernel_arg_address_qualifier space = 0;
    if (clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                           NULL) != CL_SUCCESS)
        return false;
    read_text(kernel, index, CL_KERNEL_ARG_NAME, parameter->name, sizeof parameter->name);
    read_text(kernel, index, CL_KERNEL_ARG_TYPE_NAME, parameter->type, sizeof parameter->type);
    parameter->kind = space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? RD_ARG_VALUE
                      : space == CL_KERNEL_ARG_ADDRESS_LOCAL ? RD_ARG_LOCAL
                                                             : RD_ARG_BUFFER;
    return true;
}

/* A driver need not keep the declarations in a binary; then they come from the source again. */
static rd_status read_from_source(const rd_program *program, rd_kernel *kernel, rd_error *err) {
    rd_program again = {.device = program->device, .rendered = program->rendered};
    const rd_status st = rd_program_compile(&again, err);
    cl_kernel handle = st == RD_OK ? clCreateKernel(again.handle, kernel->name, NULL) : NULL;
    for (cl_uint i = 0; handle && i < kernel->arg_count; i++)
        read_parameter(handle, i, &kernel->parameters[i]);
    if (handle)
        clReleaseKernel(handle);
    if (again.handle)
        clReleaseProgram(again.handle);
    rd_text_free(&again.log);
    return st;
}

static rd_status read_parameters(const rd_program *program, rd_kernel *kernel, rd_error *err) {
    RD_CHECK(RD_ALLOC(kernel->parameters, kernel->arg_count, err));
    for (cl_uint i = 0; i < kernel->arg_count; i++)
        if (!read_parameter(kernel->handle, i, &kernel->parameters[i]))
            return program->from_disk ? read_from_source(program, kernel, err) : RD_OK;
    return RD_OK;
}

/* Replaces the prelude's `real` by what it stands for in this program. */
static void resolve_real(const rd_program *program, rd_parameter *parameter) {
    char resolved[sizeof parameter->type];
    const char *suffix = parameter->type + strlen("real");
    const char *definition = strstr(program->rendered.options, "RD_REAL=");
    if (!definition || strncmp(parameter->type, "real", strlen("real")) != 0 ||
        suffix[strspn(suffix, "0123456789*")] != '\0')
        return;
    definition += strlen("RD_REAL=");
    snprintf(resolved, sizeof resolved, "%.*s%.8s", (int)strcspn(definition, " "), definition,
             suffix);
    memcpy(parameter->type, resolved, sizeof resolved);
}

rd_status rd_program_parameter(rd_program *program, const char *name, size_t index,
                               rd_parameter *parameter, rd_error *err) {
    rd_kernel *kernel = NULL;
    RD_CHECK(rd_program_kernel(program, name, &kernel, err));
    if (index >= kernel->arg_count)
        return rd_fail(err, RD_EINVALID, NULL, "%s declares only %u arguments", name,
                       kernel->arg_count);
    pthread_mutex_lock(&kernel->lock);
    const rd_status st = kernel->parameters ? RD_OK : read_parameters(program, kernel, err);
    if (st == RD_OK)
        *parameter = kernel->parameters[index];
    pthread_mutex_unlock(&kernel->lock);
    RD_CHECK(st);
    resolve_real(program, parameter);
    return RD_OK;
}

rd_status rd_call_check_arguments(const rd_call *call, rd_error *err) {
    static const char *const kinds[] = {"a value", "an array", "local memory"};
    for (size_t i = 0; i < call->arg_count; i++) {
        rd_parameter declared;
        RD_CHECK(rd_program_parameter(call->program, call->kernel, i, &declared, err));
        if (strncmp(declared.type, "image", strlen("image")) == 0 ||
            strcmp(declared.type, "sampler_t") == 0)
            return rd_fail(err, RD_EINVALID, NULL,
                           "argument %zu of %s is a %s, which is not supported; use a buffer", i,
                           call->kernel, declared.type);
        if (*declared.type && declared.kind != call->args[i].kind)
            return rd_fail(err, RD_EINVALID, NULL, "argument %zu of %s (%s %s) takes %s, not %s", i,
                           call->kernel, declared.type, declared.name, kinds[declared.kind],
                           kinds[call->args[i].kind]);
    }
    return RD_OK;
}
