/* Drives the OpenCL compiler. */
#include "operators/base/file.h"
#include "operators/runtime/compiled.h"

#include <stdio.h>

static void append_log(rd_program *program, cl_program handle, const char *source) {
    cl_device_id id = program->device->native.device;
    size_t size = 0;
    if (!handle || clGetProgramBuildInfo(handle, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size))
        return;
    char *log = calloc(size + 1, 1);
    if (log &&
        clGetProgramBuildInfo(handle, id, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS)
        rd_build_log_append(&program->log, log, source);
    free(log);
}

static rd_status check_build(const rd_program *program, cl_int code, rd_error *err) {
    const char *name = program->rendered.sources[0].name;
    const char *log = rd_text_string(&program->log);
    switch (code) {
    case CL_BUILD_PROGRAM_FAILURE:
    case CL_COMPILE_PROGRAM_FAILURE:
        return rd_fail(err, RD_EINVALID, NULL, "%s does not compile%s:\n%s", name,
                       strstr(log, "Parsing error near '}'")
                           ? " (on NVIDIA's driver, every kernel needs an argument)"
                           : "",
                       log);
    case CL_LINK_PROGRAM_FAILURE:
        return rd_fail(err, RD_EINVALID, NULL,
                       "%s does not link with the options '%s'; check them, and that each function "
                       "is defined once\n%s",
                       name, program->rendered.link_options, log);
    case CL_INVALID_BUILD_OPTIONS:
    case CL_INVALID_COMPILER_OPTIONS:
        return rd_fail(err, RD_EINVALID, "options", "the compiler refuses the options '%s'\n%s",
                       program->rendered.options, log);
    case CL_INVALID_LINKER_OPTIONS:
        return rd_fail(err, RD_EINVALID, "link_options", "the linker refuses the options '%s'\n%s",
                       program->rendered.link_options, log);
    default:
        return rd_opencl_check(program->device, code, "building a program", err);
    }
}

static cl_program from_source(const rd_program *program, const char *text, cl_int *code) {
    return clCreateProgramWithSource(program->device->native.context, 1, &text, NULL, code);
}

static cl_int build_whole(rd_program *program) {
    cl_int code = CL_SUCCESS;
    program->handle = from_source(program, program->rendered.sources[0].text, &code);
    if (code == CL_SUCCESS)
        code = clBuildProgram(program->handle, 1, &program->device->native.device,
                              program->rendered.options, NULL, NULL);
    append_log(program, program->handle, program->rendered.sources[0].text);
    return code;
}

/* `parts` has room for the sources, then the headers. */
static cl_int compile_and_link(rd_program *program, cl_program *parts, const char **names) {
    const rd_recipe *recipe = &program->rendered;
    const rd_native *native = &program->device->native;
    const cl_uint sources = (cl_uint)recipe->source_count;
    const cl_uint headers = (cl_uint)recipe->header_count;
    cl_int code = CL_SUCCESS;
    for (size_t i = 0; i < (size_t)sources + headers && code == CL_SUCCESS; i++) {
        parts[i] = from_source(program, recipe->sources[i].text, &code);
        names[i] = recipe->sources[i].name;
    }
    for (size_t i = 0; i < sources && code == CL_SUCCESS; i++) {
        code = clCompileProgram(parts[i], 1, &native->device, recipe->options, headers,
                                headers ? parts + sources : NULL, headers ? names + sources : NULL,
                                NULL, NULL);
        append_log(program, parts[i], recipe->sources[i].text);
    }
    if (code != CL_SUCCESS)
        return code;
    program->handle = clLinkProgram(native->context, 1, &native->device,
                                    *recipe->link_options ? recipe->link_options : NULL, sources,
                                    parts, NULL, NULL, &code);
    append_log(program, program->handle, "");
    return code;
}

static cl_int build_in_parts(rd_program *program) {
    const size_t count = program->rendered.source_count + program->rendered.header_count;
    cl_program *parts = calloc(count, sizeof(cl_program));
    const char **names = calloc(count, sizeof *names);
    const cl_int code =
        parts && names ? compile_and_link(program, parts, names) : CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; parts && i < count; i++)
        if (parts[i])
            clReleaseProgram(parts[i]);
    free(parts);
    free(names);
    return code;
}

rd_status rd_program_compile(rd_program *program, rd_error *err) {
    rd_compiler_mute();
    const cl_int code =
        program->rendered.link_options ? build_in_parts(program) : build_whole(program);
    rd_compiler_unmute();
    return check_build(program, code, err);
}

bool rd_program_load_binary(rd_program *program, const void *binary, size_t size) {
    const rd_native *native = &program->device->native;
    const unsigned char *bytes = binary;
    cl_program handle =
        clCreateProgramWithBinary(native->context, 1, &native->device, &size, &bytes, NULL, NULL);
    if (!handle)
        return false;
    if (clBuildProgram(handle, 1, &native->device, program->rendered.options, NULL, NULL)) {
        clReleaseProgram(handle);
        return false;
    }
    program->handle = handle;
    return true;
}

/* A program has a slot for each device of its context. Some drivers fill ours, and some the first.
 */
static size_t find_slot(const rd_program *program, const size_t sizes[RD_MAX_DEVICES]) {
    cl_device_id ids[RD_MAX_DEVICES] = {0};
    clGetProgramInfo(program->handle, CL_PROGRAM_DEVICES, sizeof ids, ids, NULL);
    for (size_t i = 0; i < RD_MAX_DEVICES; i++)
        if (ids[i] == program->device->native.device && sizes[i] > 0)
            return i;
    return 0;
}

bool rd_program_binary(const rd_program *program, rd_text *binary) {
    size_t sizes[RD_MAX_DEVICES] = {0};
    unsigned char *slots[RD_MAX_DEVICES] = {0};
    size_t used = 0;
    rd_compiler_mute(); /* PoCL makes the machine code only now */
    bool got = clGetProgramInfo(program->handle, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes,
                                &used) == CL_SUCCESS;
    rd_compiler_unmute();
    const size_t count = got ? used / sizeof *sizes : 0;
    const size_t ours = find_slot(program, sizes);
    for (size_t i = 0; i < count; i++)
        got &= (slots[i] = malloc(sizes[i] + 1)) != NULL;
    got = got && ours < count && sizes[ours] > 0 &&
          clGetProgramInfo(program->handle, CL_PROGRAM_BINARIES, count * sizeof *slots, slots,
                           NULL) == CL_SUCCESS;
    if (got)
        rd_text_append(binary, slots[ours], sizes[ours]);
    for (size_t i = 0; i < count; i++)
        free(slots[i]);
    return got && !binary->failed;
}

static rd_status keep_file(const char *folder, const char *name, const char *bytes, size_t size,
                           rd_error *err) {
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s/%s", folder, name));
    for (char *at = path + strlen(folder) + 1; *at; at++)
        if (*at == '/')
            *at = '_';
    const rd_status st = rd_file_write(path, bytes, size, false, err);
    free(path);
    return st;
}

rd_status rd_program_keep(const rd_program *program, const char *folder, rd_error *err) {
    const rd_recipe *recipe = &program->rendered;
    rd_status st = RD_OK;
    rd_text binary = {0};
    rd_text notes = {0};
    char *own = NULL;
    RD_TRY(rd_string_printf(&own, err, "%s/%s", folder, program->digest.hex));
    RD_TRY(rd_folder_make(own, err));
    for (size_t i = 0; i < recipe->source_count + recipe->header_count; i++)
        RD_TRY(keep_file(own, recipe->sources[i].name, recipe->sources[i].text,
                         strlen(recipe->sources[i].text), err));
    rd_text_printf(&notes, "device: %s\noptions: %s\n", program->device->info.name,
                   recipe->options);
    if (recipe->link_options)
        rd_text_printf(&notes, "link options: %s\n", recipe->link_options);
    rd_text_puts(&notes, rd_text_string(&program->log));
    RD_TRY(keep_file(own, "build.log", notes.data, notes.size, err));
    if (program->handle && rd_program_binary(program, &binary))
        RD_TRY(keep_file(own, "program.bin", binary.data, binary.size, err));
done:
    rd_text_free(&binary);
    rd_text_free(&notes);
    free(own);
    return st;
}
