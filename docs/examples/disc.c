/* Projects a disc of value 1 in a fan beam, and reconstructs it. See ../embedding.md. */
#include <radond.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 128, VIEWS = 180, BINS = 192 };

static float image[SIZE][SIZE];
static float sinogram[VIEWS][BINS];

static void draw_disc(int radius) {
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++) {
            const int x = column - SIZE / 2;
            const int y = SIZE / 2 - row;
            image[row][column] = x * x + y * y <= radius * radius ? 1 : 0;
        }
}

int main(void) {
    static float result[SIZE][SIZE];
    char geometry[128];
    radond_device *device = NULL;
    radond_scan *scan = NULL;
    draw_disc(40);
    snprintf(geometry, sizeof geometry,
             "type=fan source_origin=300 source_detector=600 size=%d angles=%d bins=%d", SIZE,
             VIEWS, BINS);

    const int failed =
        radond_device_open(RADOND_FASTEST_DEVICE, NULL, &device) ||
        radond_scan_new(device, geometry, &scan) ||
        radond_forward(scan, image, sizeof image, sinogram, sizeof sinogram) ||
        radond_reconstruct(scan, "filter=hann", sinogram, sizeof sinogram, result, sizeof result);
    if (failed)
        fprintf(stderr, "%s\n", radond_error());
    else
        printf("the disc has the value %.3f\n", result[SIZE / 2][SIZE / 2]);

    radond_scan_free(scan);
    radond_device_close(device);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
