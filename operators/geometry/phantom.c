#include "operators/geometry/phantom.h"

#include "operators/geometry/draft.h"

/* In a cube from -1 to 1. All are centred on z = 0, so the middle slice is the 2-D phantom. */
static const struct {
    int tenths;
    double a, b, c, x, y, degrees;
} ellipsoids[] = {
    {10, 0.69, 0.92, 0.81, 0, 0, 0},       {-8, 0.6624, 0.874, 0.78, 0, -0.0184, 0},
    {-2, 0.11, 0.31, 0.22, 0.22, 0, -18},  {-2, 0.16, 0.41, 0.28, -0.22, 0, 18},
    {1, 0.21, 0.25, 0.41, 0, 0.35, 0},     {1, 0.046, 0.046, 0.05, 0, 0.1, 0},
    {1, 0.046, 0.046, 0.05, 0, -0.1, 0},   {1, 0.046, 0.023, 0.05, -0.08, -0.605, 0},
    {1, 0.023, 0.023, 0.02, 0, -0.606, 0}, {1, 0.023, 0.046, 0.02, 0.06, -0.605, 0},
};

static double position(size_t index, size_t count) {
    return 2 * ((double)index - rd_middle(count)) / (double)count;
}

static void fill_row(double y, double z, size_t width, float *pixels) {
    for (size_t column = 0; column < width; column++)
        pixels[column] = 0;
    for (size_t i = 0; i < RD_COUNT(ellipsoids); i++) {
        const double cosine = cos(ellipsoids[i].degrees * RD_DEGREE);
        const double sine = sin(ellipsoids[i].degrees * RD_DEGREE);
        const double room = 1 - pow(z / ellipsoids[i].c, 2);
        const double dy = y - ellipsoids[i].y;
        if (room < 0 || fabs(dy) > fmax(ellipsoids[i].a, ellipsoids[i].b))
            continue;
        for (size_t column = 0; column < width; column++) {
            const double dx = position(column, width) - ellipsoids[i].x;
            const double along = (dx * cosine + dy * sine) / ellipsoids[i].a;
            const double across = (dy * cosine - dx * sine) / ellipsoids[i].b;
            if (along * along + across * across <= room)
                pixels[column] += (float)ellipsoids[i].tenths;
        }
    }
    for (size_t column = 0; column < width; column++)
        pixels[column] /= 10; /* summed as whole tenths, so that the ventricles are exactly 0 */
}

void rd_phantom_rows(const size_t size[3], size_t slice, size_t first_row, size_t rows,
                     float *pixels) {
    for (size_t row = 0; row < rows; row++)
        fill_row(-position(first_row + row, size[1]), position(slice, size[0]), size[2],
                 pixels + row * size[2]);
}
