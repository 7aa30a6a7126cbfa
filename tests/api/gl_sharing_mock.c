/* Gives any driver a cl_khr_gl_sharing, by copying at each acquire and release. */
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <GL/glcorearb.h>

#include <assert.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

enum { MOST_NAMES = 8 };

static struct {
    cl_mem memory;
    GLint bytes;
    bool is_acquired;
} buffers[MOST_NAMES];

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' are long */
cl_int clGetContextInfo(cl_context context, cl_context_info what, size_t size, void *value,
                        size_t *given) {
    if (what != CL_CONTEXT_PROPERTIES)
        return ((__typeof__(clGetContextInfo) *)dlsym(RTLD_NEXT, "clGetContextInfo"))(
            context, what, size, value, given);
    memcpy(value, (cl_context_properties[]){CL_GL_CONTEXT_KHR, 1, 0},
           sizeof(cl_context_properties[3]));
    return CL_SUCCESS;
}

cl_mem clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int *code) {
    glGetNamedBufferParameteriv(name, GL_BUFFER_SIZE, &buffers[name].bytes);
    return buffers[name].memory = clCreateBuffer(context, flags, buffers[name].bytes, NULL, code);
}

static cl_int hand_over(cl_command_queue queue, cl_mem memory, bool acquires) {
    GLuint name = 0;
    while (buffers[name].memory != memory)
        name++;
    assert(buffers[name].is_acquired != acquires);
    buffers[name].is_acquired = acquires;
    void *host = glMapNamedBuffer(name, GL_READ_WRITE);
    const cl_int code = acquires ? clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0,
                                                        buffers[name].bytes, host, 0, NULL, NULL)
                                 : clEnqueueReadBuffer(queue, memory, CL_TRUE, 0,
                                                       buffers[name].bytes, host, 0, NULL, NULL);
    glUnmapNamedBuffer(name);
    return code;
}

cl_int clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                 cl_uint waits, const cl_event *events, cl_event *event) {
    (void)count, (void)waits, (void)events, (void)event;
    return hand_over(queue, *objects, true);
}

cl_int clEnqueueReleaseGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                 cl_uint waits, const cl_event *events, cl_event *event) {
    (void)count, (void)waits, (void)events, (void)event;
    return hand_over(queue, *objects, false);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
