/* Samples in host memory: their types, byte order and printed form. */
#pragma once

#include "operators/base/space.h"
#include "operators/base/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the formats assume a little-endian host");

/* value * scale + offset. */
typedef struct {
    double scale, offset;
} rd_scaling;
#define RD_UNSCALED ((rd_scaling){1, 0})

/* NumPy's letter: 'f', 'i' or 'u'. */
char rd_dtype_kind(rd_dtype dtype);
bool rd_dtype_find(char kind, size_t size, rd_dtype *dtype);
/* The lowest and highest value of an integer type. */
void rd_dtype_range(rd_dtype dtype, double range[2]);
/* Reads NumPy's notation, such as ">u2". */
bool rd_dtype_parse_code(const char *code, rd_dtype *dtype, bool *big_endian);

/* Integers are rounded and clamped, and NaN becomes the lowest. `to_type` is not float16. */
void rd_samples_convert(void *to, rd_dtype to_type, const void *from, rd_dtype from_type,
                        size_t count, rd_scaling scaling);
void rd_samples_swap(void *samples, size_t sample_size, size_t count);
/* Widens `range` to the finite samples. */
void rd_samples_range(const void *samples, rd_dtype dtype, size_t count, double range[2]);
/* Appends them with commas between, so that each reads back exactly in its own type. `not_finite`
 * stands for NaN and infinities; NULL prints them as C does. */
void rd_samples_print(rd_text *text, const void *samples, rd_dtype dtype, size_t count,
                      const char *not_finite);

/* By ITU-R BT.709; exact for greys. */
static inline double rd_luminance(double red, double green, double blue) {
    return green + 0.2126 * (red - green) + 0.0722 * (blue - green);
}
