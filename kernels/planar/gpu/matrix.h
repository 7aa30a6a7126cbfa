/* What the projectors on NVIDIA's matrix units share: 16-bit products, and 32-bit sums. Their input
 * is packed so that one sample of all SLICES slices lies together, each slice scaled by a power of
 * two into half precision's range. */
#include "kernels/planar/view.h"

#define INLINE static inline __attribute__((always_inline))
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))

enum { SLICES = 64, OCTETS = SLICES / 8, GROUP = 256, PEAK_LINES = 64, PACKED = 32 };
/* A sample of all slices, in local memory. The gap keeps neighbours in different banks. */
enum { SAMPLE_BYTES = 2 * SLICES + 16 };

/* Adding this rounds to a whole number, and leaves that in the low bits. */
#define ROUNDER 0x1.8p23f

/* Slices of `lines` lines of `length` samples: views of bins, or rows of pixels. */
typedef struct {
    long lines, length, depth, line_stride, slice_stride;
} stack_shape;

/* The bits of positive floats sort as the floats do. */
kernel void find_peaks(global const float *in, global uint *peaks, stack_shape s) {
    const long slice = get_global_id(1);
    float peak = 0;
    for (long line = get_global_id(2); line < s.lines; line += PEAK_LINES)
        for (long i = get_global_id(0); i < s.length; i += GROUP)
            peak = fmax(peak, fabs(in[line * s.line_stride + slice * s.slice_stride + i]));
    if (as_uint(peak) > peaks[slice])
        atomic_max(peaks + slice, as_uint(peak));
}

/* The power of two that a slice is packed in multiples of. */
INLINE float unit_of(global const uint *peaks, long slice) {
    return as_float((clamp(peaks[slice] >> 23, 17u, 254u) - 12) << 23);
}

INLINE float inverse(float value) {
    float result;
    __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

/* Makes [stack][line][sample][slice]; this group's part. `gain` is for the work-item's sample. */
INLINE void pack_halves(global const float *in, global const uint *peaks, stack_shape s, float gain,
                        local float turned[SLICES][PACKED + 1], global half *packed) {
    const long first = get_group_id(0) * PACKED, line = get_global_id(1), stack = get_global_id(2);
    const int id = get_local_id(0);
    for (int i = id / PACKED; i < SLICES; i += GROUP / PACKED) {
        const long slice = stack * SLICES + i, place = first + id % PACKED;
        turned[i][id % PACKED] =
            slice < s.depth && place < s.length
                ? gain * (in[line * s.line_stride + slice * s.slice_stride + place] *
                          inverse(unit_of(peaks, slice)))
                : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = id / SLICES; i < PACKED && first + i < s.length; i += GROUP / SLICES)
        vstore_half(turned[id % SLICES][i],
                    ((stack * s.lines + line) * s.length + first + i) * SLICES + id % SLICES,
                    packed);
}

/* Starts to copy from[index], an octet of slices, to local memory, or zeros in its place. */
INLINE void start_copy(uint to, global const uint4 *from, uint index, bool exists) {
    __asm__ volatile("{.reg .b64 at; mad.wide.u32 at, %2, 16, %1;"
                     "cp.async.cg.shared.global [%0], [at], 16, %3;}" ::"r"(to),
                     "l"(from), "r"(index), "r"(exists ? 16 : 0));
}

INLINE void finish_copies(void) {
    __asm__ volatile("cp.async.wait_all;");
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* A product reads past the samples that it has weights for, so those must be numbers. */
INLINE void clear(local uint4 *stages, int count) {
    for (int i = get_local_id(0); i < count; i += GROUP)
        stages[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Each lane names one octet. Each eight lanes' make one matrix. */
INLINE void load_samples(uint *samples, uint from) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(samples[0]), "=r"(samples[1]), "=r"(samples[2]), "=r"(samples[3])
                     : "r"(from));
}

/* hat() of two distances, as a pair of halves. */
INLINE uint weigh(float first, float second) {
    uint pair;
    __asm__("{.reg .b32 d, one; mov.b32 one, 0x3c003c00; cvt.rn.f16x2.f32 d, %2, %1;"
            "abs.f16x2 d, d; sub.sat.f16x2 %0, one, d;}"
            : "=r"(pair)
            : "f"(first), "f"(second));
    return pair;
}

/* sums += a 16 x 16 matrix times a 16 x 8 one. */
INLINE void add_product(float *sums, const uint *square, uint first, uint second) {
    __asm__("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7},"
            "{%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(square[0]), "r"(square[1]), "r"(square[2]), "r"(square[3]), "r"(first),
              "r"(second));
}
