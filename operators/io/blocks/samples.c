#include "operators/io/blocks/samples.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { BATCH = 512 };

char rd_dtype_kind(rd_dtype dtype) {
    return rd_dtype_name(dtype)[0];
}

bool rd_dtype_find(char kind, size_t size, rd_dtype *dtype) {
    for (rd_dtype each = 0; each < RD_DTYPE_COUNT; each++)
        if (rd_dtype_kind(each) == kind && rd_dtype_size(each) == size) {
            *dtype = each;
            return true;
        }
    return false;
}

void rd_dtype_range(rd_dtype dtype, double range[2]) {
    const double span = ldexp(1, 8 * (int)rd_dtype_size(dtype));
    range[0] = rd_dtype_kind(dtype) == 'i' ? -span / 2 : 0;
    range[1] = floor(nextafter(range[0] + span, 0));
}

bool rd_dtype_parse_code(const char *code, rd_dtype *dtype, bool *big_endian) {
    *big_endian = code[0] == '>';
    code += code[0] && strchr("<>|=", code[0]);
    return strlen(code) == 2 &&
           rd_dtype_find(code[0] == 'b' ? 'u' : code[0], (size_t)(code[1] - '0'), dtype);
}

static double half_value(uint16_t half) {
    const int exponent = half >> 10 & 31;
    const int fraction = half & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? fraction * 0x1p-24
                                        : (1024 + fraction) * 0x1p-25 * (1 << exponent);
    return half >> 15 ? -size : size;
}

#define EACH_INTEGER(X)                                                                            \
    X(RD_UINT8, uint8_t)                                                                           \
    X(RD_INT8, int8_t)                                                                             \
    X(RD_UINT16, uint16_t)                                                                         \
    X(RD_INT16, int16_t)                                                                           \
    X(RD_UINT32, uint32_t) X(RD_INT32, int32_t) X(RD_UINT64, uint64_t) X(RD_INT64, int64_t)

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type */
#define WIDEN(name, T)                                                                             \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            to[i] = (double)((const T *)from)[i];                                                  \
        break;
#define NARROW(name, T)                                                                            \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            ((T *)to)[i] = (T)from[i];                                                             \
        break;
/* NOLINTEND(bugprone-macro-parentheses) */

static void widen(double *to, const void *from, rd_dtype dtype, size_t count) {
    switch (dtype) {
        EACH_INTEGER(WIDEN)
        WIDEN(RD_FLOAT32, float)
        WIDEN(RD_FLOAT64, double)
    default:
        for (size_t i = 0; i < count; i++)
            to[i] = half_value(((const uint16_t *)from)[i]);
    }
}

static void narrow(void *to, rd_dtype dtype, const double *from, size_t count) {
    switch (dtype) {
        EACH_INTEGER(NARROW)
        NARROW(RD_FLOAT32, float)
    default:
        memcpy(to, from, count * sizeof *from);
    }
}

/* Leaves values that a cast, which cuts towards zero, takes to the nearest integer in range. */
static void round_within(double *values, size_t count, const double range[2]) {
    for (size_t i = 0; i < count; i++) {
        const double value = values[i] > range[0] ? RD_MIN(values[i], range[1]) : range[0];
        values[i] = fabs(value) < 0x1p52 ? value + copysign(0.5, value) : value;
    }
}

void rd_samples_convert(void *to, rd_dtype to_type, const void *from, rd_dtype from_type,
                        size_t count, rd_scaling scaling) {
    double values[BATCH];
    double range[2];
    rd_dtype_range(to_type, range);
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t batch = RD_MIN(count - done, (size_t)BATCH);
        widen(values, (const char *)from + done * rd_dtype_size(from_type), from_type, batch);
        if (scaling.scale != 1 || scaling.offset != 0)
            for (size_t i = 0; i < batch; i++)
                values[i] = values[i] * scaling.scale + scaling.offset;
        if (rd_dtype_kind(to_type) != 'f')
            round_within(values, batch, range);
        narrow((char *)to + done * rd_dtype_size(to_type), to_type, values, batch);
    }
}

void rd_samples_swap(void *samples, size_t sample_size, size_t count) {
    for (size_t i = 0; sample_size == 2 && i < count; i++)
        ((uint16_t *)samples)[i] = __builtin_bswap16(((uint16_t *)samples)[i]);
    for (size_t i = 0; sample_size == 4 && i < count; i++)
        ((uint32_t *)samples)[i] = __builtin_bswap32(((uint32_t *)samples)[i]);
    for (size_t i = 0; sample_size == 8 && i < count; i++)
        ((uint64_t *)samples)[i] = __builtin_bswap64(((uint64_t *)samples)[i]);
}

void rd_samples_range(const void *samples, rd_dtype dtype, size_t count, double range[2]) {
    double values[BATCH];
    double low = range[0];
    double high = range[1];
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t batch = RD_MIN(count - done, (size_t)BATCH);
        widen(values, (const char *)samples + done * rd_dtype_size(dtype), dtype, batch);
        for (size_t i = 0; i < batch; i++)
            if (isfinite(values[i])) {
                low = RD_MIN(low, values[i]);
                high = RD_MAX(high, values[i]);
            }
    }
    range[0] = low;
    range[1] = high;
}

/* Prints digits / 10^decimals. */
static void print_decimal(rd_text *text, bool negative, uint64_t digits, int decimals) {
    char buffer[32];
    char *end = buffer + sizeof buffer;
    char *first = end;
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place > 0)
            *--first = '.';
        *--first = (char)('0' + digits % 10);
    }
    if (negative)
        *--first = '-';
    rd_text_append(text, first, (size_t)(end - first));
}

/* Far faster than printf. Dividing two exact doubles rounds as reading the decimal will. */
static void print_float(rd_text *text, float value) {
    const double size = fabsf(value);
    int decimals = 0;
    double power = 1;
    for (; size * power < 1e5 && decimals < 16; decimals++)
        power *= 10;
    for (; size < 1e15 && (size > 1e-10 || size == 0) && decimals < 20; decimals++) {
        const uint64_t digits = (uint64_t)(size * power + 0.5); /* NOLINT: checked just below */
        if ((float)((double)digits / power) == (float)size) {
            print_decimal(text, value < 0, digits, decimals);
            return;
        }
        power *= 10;
    }
    rd_text_printf(text, "%.9g", value);
}

void rd_samples_print(rd_text *text, const void *samples, rd_dtype dtype, size_t count,
                      const char *not_finite) {
    for (size_t i = 0; i < count; i++) {
        const void *sample = (const char *)samples + i * rd_dtype_size(dtype);
        double value = 0;
        widen(&value, sample, dtype, 1);
        rd_text_append(text, ",", i > 0);
        if (!isfinite(value) && not_finite)
            rd_text_puts(text, not_finite);
        else if (dtype == RD_UINT64)
            rd_text_printf(text, "%" PRIu64, *(const uint64_t *)sample);
        else if (dtype == RD_INT64)
            rd_text_printf(text, "%" PRId64, *(const int64_t *)sample);
        else if (rd_dtype_kind(dtype) != 'f')
            print_decimal(text, value < 0, (uint64_t)fabs(value), 0);
        else if (dtype == RD_FLOAT64)
            rd_text_number(text, value);
        else
            print_float(text, (float)value);
    }
}
