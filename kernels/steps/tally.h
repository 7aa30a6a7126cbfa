/* The counts that kernels keep, as rd_tally in operators/steps/steps.h orders them. */
#ifndef RD_TALLY_H
#define RD_TALLY_H

enum { TALLY_REPAIRED, TALLY_DEAD, TALLY_HOT, TALLY_ZINGERS, TALLY_BRIGHT_EDGES };

/* Each count is two words, low first, since 64-bit atomics are optional. */
static inline void tally_add(__global uint *tally, int which, uint amount) {
    if (amount && atomic_add(tally + 2 * which, amount) + amount < amount)
        atomic_inc(tally + 2 * which + 1);
}

#endif
