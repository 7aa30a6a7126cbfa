/* Included first by every kernel file. The runtime defines RD_REAL, RD_FLOAT64 and RD_GPU. */
#ifndef RD_PRELUDE_H
#define RD_PRELUDE_H

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define RD_JOIN_(a, b) a##b
#define RD_JOIN(a, b) RD_JOIN_(a, b)

typedef RD_REAL real;
typedef RD_JOIN(RD_REAL, 2) real2;
typedef RD_JOIN(RD_REAL, 4) real4;
typedef RD_JOIN(RD_REAL, 8) real8;
typedef RD_JOIN(RD_REAL, 16) real16;

/* True for a work-item that only fills up the last group of an exact launch. */
#ifndef RD_IS_PADDING
#define RD_IS_PADDING false
#endif

/* A launch that fits the group to the kernel replaces these. */
#ifndef RD_LOCAL_0
#define RD_LOCAL_0 1
#define RD_LOCAL_1 1
#define RD_LOCAL_2 1
#endif

/* The runtime runs a long launch in pieces, at global offsets. This counts the groups from the
 * start of the whole launch. */
#if defined(RD_IN_PIECES) && !defined(RD_VIRTUAL_RANK)
static inline size_t rd_group_id(uint d) {
    const size_t offset = get_global_offset(d);
    return get_group_id(d) + (offset ? offset / get_local_size(d) : 0);
}
#undef get_group_id
#define get_group_id(d) rd_group_id(d)
#endif

/* n is an argument, so any launch size covers it. */
#define RD_FOR_EACH(i, n) for (ulong i = get_global_id(0); i < (n); i += get_global_size(0))

#endif
