#include "operators/api/radond.h"
#include "tests/support/harness.h"

#include <math.h>
#include <string.h>

#define WORKS(call) REQUIRE(EXPECT_THAT((call) == RADOND_OK, "%s", radond_error()))
#define REFUSED(call, words)                                                                       \
    EXPECT_THAT((call) == RADOND_BAD_INPUT && strstr(radond_error(), words), "%s", radond_error())

static void close_device(void *device) {
    radond_device_close(device);
}

static void free_scan(void *scan) {
    radond_scan_free(scan);
}

static radond_device *open_device(void) {
    radond_device *device = NULL;
    WORKS(radond_device_open(RADOND_FASTEST_DEVICE, getenv("RADOND_CACHE_DIR"), &device));
    return test_defer(device, close_device);
}

static radond_scan *new_scan(const char *parameters) {
    radond_scan *scan = NULL;
    WORKS(radond_scan_new(open_device(), parameters, &scan));
    return test_defer(scan, free_scan);
}

TEST(api, a_disc_comes_back_from_its_chords) {
    enum { VIEWS = 60, BINS = 48 };
    static float chords[VIEWS][BINS];
    static float image[BINS][BINS];
    for (int view = 0; view < VIEWS; view++)
        for (int bin = 0; bin < BINS; bin++)
            chords[view][bin] = 2 * sqrtf(fmaxf(64 - powf(0.5F * (bin - 23.5F), 2), 0));
    radond_scan *scan = new_scan("angles=60 bins=48 detector_spacing=0.5");
    const char *const methods[] = {"", "method=cgls iterations=15"};
    for (size_t i = 0; i < RD_COUNT(methods); i++) {
        memset(image, 0, sizeof image);
        WORKS(radond_reconstruct(scan, methods[i], chords, sizeof chords, image, sizeof image));
        EXPECT_NEAR(image[20][26], 1, 0.03);
        EXPECT_NEAR(image[24][3], 0, 0.03);
    }
}

TEST(api, adjoint_is_the_transpose_of_forward) {
    enum { PIXELS = 2 * 5 * 7, RAYS = 3 * 2 * 11 };
    double x[PIXELS], back[PIXELS], y[RAYS], ahead[RAYS];
    radond_scan *scan = new_scan("size=2,5,7 angles=10,50,200 bins=11 dtype=float64 model=pixel");
    const radond_shape rays = radond_projection_shape(scan);
    EXPECT(rays.size[0] == 3 && rays.size[1] == 2 && rays.size[2] == 11 && rays.bytes == sizeof y);
    EXPECT(radond_image_shape(scan).size[1] == 5 && radond_image_shape(scan).bytes == sizeof x);
    for (int i = 0; i < PIXELS; i++)
        x[i] = test_uniform(0, 1);
    for (int i = 0; i < RAYS; i++)
        y[i] = test_uniform(0, 1);
    WORKS(radond_forward(scan, x, sizeof x, ahead, sizeof ahead));
    WORKS(radond_adjoint(scan, y, sizeof y, back, sizeof back));
    double left = 0, right = 0;
    for (int i = 0; i < RAYS; i++)
        left += ahead[i] * y[i];
    for (int i = 0; i < PIXELS; i++)
        right += x[i] * back[i];
    EXPECT_NEAR(left / right, 1, 1e-12);
}

TEST(api, bad_input_is_named) {
    radond_device *device = NULL;
    radond_scan *scan = NULL;
    REFUSED(radond_device_open(999, NULL, &device), "no device 999");
    EXPECT(!device);
    device = open_device();
    REFUSED(radond_scan_new(device, NULL, &scan), "size");
    REFUSED(radond_scan_new(device, "size=8 pixelsize=2", &scan), "did you mean 'pixel_size'");
    REFUSED(radond_scan_new(device, "size=8 center=auto", &scan), "radond center");
    REFUSED(radond_scan_new(device, "size=8 model=blob", &scan), "blob");
    EXPECT(radond_scan_new(device, "size=9000,90000,90000 angles=2", &scan) == RADOND_TOO_LARGE);
    EXPECT(!scan);

    float a[16] = {0}, b[16];
    scan = new_scan("size=4 angles=4 bins=4 pitch=1");
    REQUIRE(radond_warning(scan, 0));
    EXPECT(strstr(radond_warning(scan, 0), "pitch") && !radond_warning(scan, 1));
    REFUSED(radond_forward(scan, a, 2 * sizeof a, b, sizeof b), "64 bytes, not 128");
    REFUSED(radond_reconstruct(scan, "method=art", a, sizeof a, b, sizeof b), "sirt");
    REFUSED(radond_reconstruct(scan, "iterations=3", a, sizeof a, b, sizeof b), "iterations");
    REFUSED(radond_reconstruct(scan, "method=sirt start=x", a, sizeof a, b, sizeof b), "start");
    EXPECT(!radond_warning(scan, 0));
}
