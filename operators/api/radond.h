/* libradond: projection and reconstruction of arrays in memory, on an OpenCL device.
 *
 * Parameters are those of the service, as one text: "type=fan source_origin=110 ...". Arrays are
 * dense and in C order: an image is [slices][rows][columns], and projections, which are line
 * integrals, are [views][rows][bins]. Their samples are floats, or doubles with dtype=float64.
 *
 * Threads may share a device, but a scan serves one thread at a time. */
#ifndef RADOND_H
#define RADOND_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct radond_device radond_device;
typedef struct radond_scan radond_scan;

typedef enum {
    RADOND_OK = 0,
    RADOND_BAD_INPUT = 1,
    RADOND_TOO_LARGE = 2, /* for the host's or the device's memory */
    RADOND_FAILED = 3     /* there is no device, or it failed */
} radond_status;

typedef struct {
    size_t size[3];
    size_t bytes;
} radond_shape;

enum { RADOND_FASTEST_DEVICE = -1 };

const char *radond_version(void);
/* The cause and the cure of this thread's latest failure. */
const char *radond_error(void);

/* `index` counts as `radond devices` does. Built kernels are kept in `cache_dir`; NULL means
 * ~/.cache/radond. The first call sets environment variables for the drivers, and those install
 * signal handlers: make it before starting threads, and do not fork afterwards. */
radond_status radond_device_open(int index, const char *cache_dir, radond_device **device);
const char *radond_device_name(const radond_device *device);
/* Free its scans first. This and radond_scan_free accept NULL. */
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

#ifdef __cplusplus
}
#endif

#endif
