/* libradond: projection and reconstruction on an OpenCL device.
 *
 * A call does all that the command line does. A scan is the short way for arrays in memory:
 * its parameters are those of the service, as one text: "type=fan source_origin=110 ...". Arrays
 * are dense and in C order: an image is [slices][rows][columns], and projections, which are line
 * integrals, are [views][rows][bins]. Their samples are floats, or doubles with dtype=float64.
 *
 * Threads may share a device, but a scan or a call serves one thread at a time. */
#ifndef RADOND_H
#define RADOND_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct radond_device radond_device;
typedef struct radond_scan radond_scan;
typedef struct radond_call radond_call;

typedef enum {
    RADOND_OK = 0,
    RADOND_BAD_INPUT = 1,
    RADOND_TOO_LARGE = 2, /* for the host's or the device's memory */
    RADOND_FAILED = 3,    /* there is no device, or it failed */
    RADOND_CANCELLED = 4
} radond_status;

typedef struct {
    size_t size[3];
    size_t bytes;
} radond_shape;

enum { RADOND_FASTEST_DEVICE = -1 };

const char *radond_version(void);
/* The cause and the cure of this thread's latest failure. */
const char *radond_error(void);
/* The parameter at fault in it, or "". */
const char *radond_error_parameter(void);

/* `index` counts as `radond devices` does. Built kernels are kept in `cache_dir`; NULL means
 * ~/.cache/radond. The first call sets environment variables for the drivers, and those install
 * signal handlers: make it before starting threads, and do not fork afterwards. */
radond_status radond_device_open(int index, const char *cache_dir, radond_device **device);
/* The same with the command line's options, such as "device=1 max_memory=4G". */
radond_status radond_device_open_with(const char *options, radond_device **device);
/* The same on the device and in the context of a cl_command_queue, so as to take its buffers. */
radond_status radond_device_open_on(void *queue, const char *options, radond_device **device);
/* The same for sharing buffers with the thread's current OpenGL context. */
radond_status radond_device_open_for_opengl(const char *options, radond_device **device);
/* The bytes of arrays that have passed between the host and the device, either way. */
unsigned long long radond_device_copied_bytes(const radond_device *device);
const char *radond_device_name(const radond_device *device);
/* Free its scans and calls first. This and the two functions for that accept NULL. */
void radond_device_close(radond_device *device);

/* Takes the geometry's parameters, `model` and `dtype`; at least `size` or `bins`. */
radond_status radond_scan_new(radond_device *device, const char *parameters, radond_scan **scan);
void radond_scan_free(radond_scan *scan);
radond_shape radond_image_shape(const radond_scan *scan);
radond_shape radond_projection_shape(const radond_scan *scan);
/* What was suspicious in the latest call with this scan; NULL past the last. The text lasts until
 * the next such call. */
const char *radond_warning(const radond_scan *scan, size_t index);

/* Each byte count must be that of the scan's shape. */
radond_status radond_forward(radond_scan *scan, const void *image, size_t image_bytes,
                             void *projections, size_t projection_bytes);
/* The exact transpose of radond_forward. */
radond_status radond_adjoint(radond_scan *scan, const void *projections, size_t projection_bytes,
                             void *image, size_t image_bytes);
/* Takes `method` and that method's parameters; "" means filtered backprojection. */
radond_status radond_reconstruct(radond_scan *scan, const char *parameters, const void *projections,
                                 size_t projection_bytes, void *image, size_t image_bytes);

/* The same two for cl_mem buffers, which never pass through the host. The caller's work on them
 * must have ended, and radond's has when they return. */
radond_status radond_forward_buffers(radond_scan *scan, void *image, void *projections);
radond_status radond_adjoint_buffers(radond_scan *scan, void *projections, void *image);

/* Device memory that CUDA sees at `cuda_pointer`, and OpenCL as the cl_mem `buffer`. */
typedef struct {
    void *buffer;
    unsigned long long cuda_pointer;
    size_t bytes;
    int cuda_device;
} radond_shared;

radond_status radond_shared_new(radond_device *device, size_t bytes, radond_shared *shared);
/* Gives an OpenGL buffer object, which has no storage yet, `bytes` that OpenCL sees too: through
 * cl_khr_gl_sharing, with a `cuda_pointer` of 0, or else through external memory. radond may use it
 * from an acquire to a release, and OpenGL otherwise. These three need the context to be current.
 */
radond_status radond_opengl_share(radond_device *device, unsigned name, size_t bytes,
                                  radond_shared *shared);
radond_status radond_opengl_acquire(radond_device *device, const radond_shared *shared);
radond_status radond_opengl_release(radond_device *device, const radond_shared *shared);
void radond_shared_free(radond_shared *shared);

/* A dense array in C order. `dtype` is a name such as "float32" or "uint16". */
typedef struct {
    const char *dtype;
    int rank;
    size_t shape[8];
    void *samples;
    void *buffer;      /* a cl_mem, in place of `samples` */
    int fortran_order; /* only for a buffer */
} radond_array;

/* `operation` is a subcommand that computes: "reconstruct", "calibrate", "forward", ... */
radond_status radond_call_new(radond_device *device, const char *operation, radond_call **call);
void radond_call_free(radond_call *call);
/* These three come before the first run. A value is written as on the command line. */
radond_status radond_call_set(radond_call *call, const char *parameter, const char *value);
/* `role` is "data", or a parameter that takes a file, such as "flat". It may be repeated. */
radond_status radond_call_add_file(radond_call *call, const char *role, const char *path);
/* The samples stay the caller's. Between runs, give a role another array of the same shape and
 * type, and what was planned is used again. */
radond_status radond_call_set_array(radond_call *call, const char *role, const radond_array *array);

/* `progress` hears the fraction that is done, on any thread, and cancels by returning other than 0.
 */
void radond_call_watch(radond_call *call, int (*progress)(void *context, double fraction),
                       void *context);
/* After each iteration, the middle slice so far is put in the cl_mem `buffer` as float32, and
 * `shown` is called, on the thread that runs the call. The slice includes any `margin`. */
void radond_call_show(radond_call *call, void *buffer,
                      void (*shown)(void *context, size_t height, size_t width), void *context);
/* Ends the present run soon. Any thread or signal handler may call it. */
void radond_call_cancel(radond_call *call);

/* Once the result's shape is known, `allocate` sets its `samples` or `buffer`. An operation whose
 * answer is a document does not call it. */
radond_status radond_call_run(radond_call *call,
                              void (*allocate)(void *context, radond_array *result), void *context);
/* The same once these cl_events have completed. It gives one of its own, which the caller releases.
 */
radond_status radond_call_run_after(radond_call *call, void *const *events, size_t count,
                                    void (*allocate)(void *context, radond_array *result),
                                    void *context, void **done);
/* Writes the result as -o does, so it may be larger than the memory. */
radond_status radond_call_save(radond_call *call, const char *path);
/* The latest run's record as JSON, with its findings and warnings; or the answer's document. */
const char *radond_call_record(radond_call *call);
/* A JSON object with the schema of each of an operation's parameters, or NULL. It lasts until this
 * thread asks again. */
const char *radond_parameters(const char *operation);

#ifdef __cplusplus
}
#endif

#endif
