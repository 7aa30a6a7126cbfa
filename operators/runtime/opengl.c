/* An OpenGL buffer's memory as OpenCL's: through cl_khr_gl_sharing, or else as a block of CUDA's
 * that both import. OpenGL is found at run time, through EGL, so the little that is needed is
 * declared here. */
#include "operators/runtime/internal.h"
#include "operators/runtime/sharing.h"

#include <CL/cl_gl.h>
#include <dlfcn.h>
#include <unistd.h>

enum { GL_VERSION = 0x1F02, GL_DYNAMIC_COPY = 0x88EA, GL_OPAQUE_DESCRIPTOR = 0x9586 };

void *eglGetCurrentContext(void);
void *eglGetCurrentDisplay(void);
const char *glGetString(unsigned name);
unsigned glGetError(void);
void glFinish(void);
void glNamedBufferData(unsigned buffer, ptrdiff_t bytes, const void *data, unsigned usage);
void glCreateMemoryObjectsEXT(int count, unsigned *memory);
void glDeleteMemoryObjectsEXT(int count, const unsigned *memory);
void glImportMemoryFdEXT(unsigned memory, uint64_t bytes, unsigned type, int descriptor);
void glNamedBufferStorageMemEXT(unsigned buffer, ptrdiff_t bytes, unsigned memory, uint64_t offset);

static void *(*find_function)(const char *name);
#define GL(name, ...) ((__typeof__(name) *)find_function(#name))(__VA_ARGS__)

static void load_egl(void) {
    void *library = dlopen("libEGL.so.1", RTLD_NOW);
    find_function = library ? dlsym(library, "eglGetProcAddress") : NULL;
}

static rd_status require_context(rd_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_egl);
    return find_function && GL(glGetString, GL_VERSION)
               ? RD_OK
               : rd_fail(err, RD_EINVALID, NULL,
                         "no OpenGL context is current on this thread, or libEGL is missing");
}

rd_status rd_opengl_properties(cl_context_properties properties[4], rd_error *err) {
    RD_CHECK(require_context(err));
    const cl_context_properties context = (cl_context_properties)GL(eglGetCurrentContext, );
    properties[0] = context ? CL_GL_CONTEXT_KHR : 0;
    properties[1] = context;
    properties[2] = CL_EGL_DISPLAY_KHR;
    properties[3] = (cl_context_properties)GL(eglGetCurrentDisplay, );
    return RD_OK;
}

static bool shares_objects(cl_context context) {
    cl_context_properties properties[32] = {0};
    clGetContextInfo(context, CL_CONTEXT_PROPERTIES, sizeof properties, properties, NULL);
    for (size_t i = 0; i < RD_COUNT(properties); i += 2)
        if (properties[i] == CL_GL_CONTEXT_KHR)
            return true;
    return false;
}

static rd_status import_block(rd_device *device, unsigned name, size_t bytes,
                              rd_shared_block *block, rd_error *err) {
    int descriptor = -1;
    unsigned memory = 0;
    if (rd_cuda_block_new(device, bytes, block, &descriptor, err) != RD_OK) {
        if (descriptor >= 0)
            close(descriptor);
        return rd_error_within(
            err, "OpenGL can be reached neither by cl_khr_gl_sharing nor by external memory");
    }
    GL(glCreateMemoryObjectsEXT, 1, &memory);
    GL(glImportMemoryFdEXT, memory, block->bytes, GL_OPAQUE_DESCRIPTOR,
       descriptor); /* takes it over */
    GL(glNamedBufferStorageMemEXT, name, (ptrdiff_t)bytes, memory, 0);
    GL(glDeleteMemoryObjectsEXT, 1, &memory); /* the buffer keeps it */
    const unsigned code = GL(glGetError, );
    if (memory && !code)
        return RD_OK;
    rd_shared_block_free(block);
    return rd_fail(err, RD_EDEVICE, NULL,
                   "OpenGL does not take the memory of %s (its error 0x%x); give a new buffer "
                   "object, on that GPU",
                   device->info.name, code);
}

rd_status rd_opengl_block_new(rd_device *device, unsigned name, size_t bytes,
                              rd_shared_block *block, rd_error *err) {
    *block = (rd_shared_block){.bytes = bytes, .cuda_device = -1};
    RD_CHECK(require_context(err));
    if (!shares_objects(device->native.context))
        return import_block(device, name, bytes, block, err);
    cl_int code = CL_SUCCESS;
    GL(glNamedBufferData, name, (ptrdiff_t)bytes, NULL, GL_DYNAMIC_COPY);
    GL(glFinish, );
    block->memory = clCreateFromGLBuffer(device->native.context, CL_MEM_READ_WRITE, name, &code);
    return rd_opencl_check(device, code, "sharing an OpenGL buffer", err);
}

rd_status rd_opengl_hand_over(rd_device *device, const rd_shared_block *block, bool to_opencl,
                              rd_error *err) {
    RD_CHECK(require_context(err));
    if (to_opencl)
        GL(glFinish, );
    if (block->pointer)
        return RD_OK;
    rd_queue *queue = NULL;
    RD_CHECK(rd_queue_open(device, &queue, err));
    const cl_int code = (to_opencl ? clEnqueueAcquireGLObjects : clEnqueueReleaseGLObjects)(
        queue->handle, 1, (const cl_mem *)&block->memory, 0, NULL, NULL);
    rd_queue_close(queue);
    return rd_opencl_check(device, code, "handing over an OpenGL buffer", err);
}
