/* Hints to a CPU's compiler. */
#ifndef RD_CPU_H
#define RD_CPU_H

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* PoCL builds a kernel's own code three times, so most of it is best kept in functions. Unless told
 * otherwise, clang splits their widest vectors in halves. */
#ifdef __AVX512F__
#define OUT_OF_LINE static __attribute__((noinline, min_vector_width(512)))
#else
#define OUT_OF_LINE static __attribute__((noinline))
#endif

#ifdef __x86_64__
#define PREFETCH(at) __builtin_prefetch((const void *)(size_t)(at))
#else
#define PREFETCH(at) prefetch(at, 1)
#endif

#endif
