#ifndef RD_CUBIC_H
#define RD_CUBIC_H

/* Catmull and Rom's weight of sample k of four, for a place t past the second of them. It serves
 * numbers and vectors. */
#define CUBIC_WEIGHT(k, t) CUBIC_HALF((k) == 0 || (k) == 3, ((k) < 2 ? (t) : 1 - (t)))
#define CUBIC_HALF(is_outer, s)                                                                    \
    ((is_outer) ? -s * (1 - s) * (1 - s) / 2 : 1 + s * s * (3 * s - 5) / 2)

#endif
