/* One kernel for each stored type, named after it. */
#include "kernels/vector/sweep.h"

#define CONVERT_BY_SAMPLE(name, type, decode)                                                      \
    kernel void name(SWEEP, const global type *from, global real *to) {                            \
        EACH {                                                                                     \
            for (int k = 0; k < at.count; k++)                                                     \
                to[at.index + k] = decode(at.index + k, from);                                     \
        }                                                                                          \
    }

#define CONVERT(name, type)                                                                        \
    kernel void name(SWEEP, const global type *from, global real *to) {                            \
        EACH {                                                                                     \
            if (at.count == WIDTH)                                                                 \
                PUT(to, to_vec(LOAD(from + at.index)));                                            \
            else                                                                                   \
                for (int k = 0; k < at.count; k++)                                                 \
                    to[at.index + k] = from[at.index + k];                                         \
        }                                                                                          \
    }

CONVERT(from_float32, float)
CONVERT(from_uint8, uchar)
CONVERT(from_int8, char)
CONVERT(from_uint16, ushort)
CONVERT(from_int16, short)
CONVERT(from_uint32, uint)
CONVERT(from_int32, int)
CONVERT(from_uint64, ulong)
CONVERT(from_int64, long)
CONVERT_BY_SAMPLE(from_float16, half, vload_half)

#ifdef cl_khr_fp64
CONVERT(from_float64, double)
#else
static inline float load_float64(ulong i, const global ulong *from) {
    const ulong bits = from[i], fraction = bits & ((1UL << 52) - 1);
    const int exponent = (bits >> 52) & 0x7ff;
    const float size =
        exponent == 0x7ff && fraction ? NAN : ldexp((float)(fraction | 1UL << 52), exponent - 1075);
    return bits >> 63 ? -size : size;
}

CONVERT_BY_SAMPLE(from_float64, ulong, load_float64)
#endif
