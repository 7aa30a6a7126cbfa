/* Draws a solver's progress with OpenGL, in no window, and saves the frames side by side as a PGM.
 * The scan and the image stay on the GPU. See ../embedding.md. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <radond.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 256, VIEWS = 90, FRAMES = 8 };
enum { IMAGE, SINOGRAM, BUFFERS };

static const char *const vertex_shader =
    "#version 450\n"
    "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }";
static const char *const fragment_shader =
    "#version 450\n"
    "layout(std430, binding = 0) buffer image { float pixels[]; };\n"
    "out float grey;\n"
    "void main() { grey = pixels[int(gl_FragCoord.y) * 256 + int(gl_FragCoord.x) % 256]; }";

static radond_device *device;
static radond_shared shared[BUFFERS];

static void check(radond_status status) {
    if (status != RADOND_OK) {
        fprintf(stderr, "%s\n", radond_error());
        exit(EXIT_FAILURE);
    }
}

static void open_opengl(void) {
    EGLDeviceEXT gpu = NULL;
    EGLint count = 0;
    ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &gpu, &count);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, gpu, NULL);
    eglInitialize(display, NULL, NULL);
    eglBindAPI(EGL_OPENGL_API);
    eglMakeCurrent(display, NULL, NULL, eglCreateContext(display, NULL, NULL, NULL));
}

static void prepare_drawing(GLuint image) {
    const GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        const GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, i ? &fragment_shader : &vertex_shader, NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
    GLuint picture = 0, frame = 0;
    glCreateRenderbuffers(1, &picture);
    glNamedRenderbufferStorage(picture, GL_R8, FRAMES * SIZE, SIZE);
    glCreateFramebuffers(1, &frame);
    glNamedFramebufferRenderbuffer(frame, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, picture);
    glBindFramebuffer(GL_FRAMEBUFFER, frame);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, image);
}

static void draw(void *context, size_t height, size_t width) {
    int *frame = context;
    check(radond_opengl_release(device, &shared[IMAGE]));
    glViewport((*frame)++ * SIZE, 0, (GLsizei)width, (GLsizei)height);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    check(radond_opengl_acquire(device, &shared[IMAGE]));
}

static void give_buffer(void *context, radond_array *result) {
    result->buffer = context;
}

/* `settings` has names and values in turn. */
static radond_call *make_call(const char *operation, const char *const *settings) {
    radond_call *call = NULL;
    check(radond_call_new(device, operation, &call));
    for (; *settings; settings += 2)
        check(radond_call_set(call, settings[0], settings[1]));
    return call;
}

int main(void) {
    static unsigned char picture[SIZE][FRAMES * SIZE];
    GLuint buffers[BUFFERS] = {0};
    radond_scan *scan = NULL;
    int frame = 0;
    open_opengl();
    check(radond_device_open_for_opengl("", &device));
    glCreateBuffers(BUFFERS, buffers);
    for (int i = 0; i < BUFFERS; i++) {
        check(radond_opengl_share(device, buffers[i], sizeof(float[SIZE][SIZE]), &shared[i]));
        check(radond_opengl_acquire(device, &shared[i]));
    }
    prepare_drawing(buffers[IMAGE]);

    radond_call *phantom = make_call("phantom", (const char *[]){"size", "256", NULL});
    check(radond_call_run(phantom, give_buffer, shared[IMAGE].buffer));
    const unsigned long long before = radond_device_copied_bytes(device);
    check(radond_scan_new(device, "size=256 bins=256 angles=90", &scan));
    check(radond_forward_buffers(scan, shared[IMAGE].buffer, shared[SINOGRAM].buffer));

    /* With these given, nothing needs to be found from the data, which would read some of it. */
    radond_call *solve =
        make_call("reconstruct", (const char *[]){"method", "cgls", "iterations", "8", "log",
                                                  "false", "transpose", "false", "angle_range",
                                                  "180", "center", "middle", "margin", "0", NULL});
    check(radond_call_set_array(
        solve, "data",
        &(radond_array){"float32", 2, {VIEWS, SIZE}, .buffer = shared[SINOGRAM].buffer}));
    radond_call_show(solve, shared[IMAGE].buffer, draw, &frame);
    check(radond_call_run(solve, give_buffer, shared[IMAGE].buffer));

    glReadPixels(0, 0, FRAMES * SIZE, SIZE, GL_RED, GL_UNSIGNED_BYTE, picture);
    printf("P5 %d %d 255\n", FRAMES * SIZE, SIZE);
    fwrite(picture, sizeof picture, 1, stdout);
    fprintf(stderr, "%d frames through %s; %llu bytes passed through the host\n", frame,
            shared->cuda_pointer ? "external memory" : "cl_khr_gl_sharing",
            radond_device_copied_bytes(device) - before);
    radond_call_free(solve);
    radond_call_free(phantom);
    radond_scan_free(scan);
    for (int i = 0; i < BUFFERS; i++) {
        check(radond_opengl_release(device, &shared[i]));
        radond_shared_free(&shared[i]);
    }
    radond_device_close(device);
    return EXIT_SUCCESS;
}
