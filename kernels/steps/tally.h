/* Counts that many work-items add to; the host reads each as a uint64_t. */
#ifndef RD_TALLY_H
#define RD_TALLY_H

/* Each count is two words, low first, since 64-bit atomics are optional. */
static inline void tally_add(__global uint *tally, int which, uint amount) {
    if (amount && atomic_add(tally + 2 * which, amount) + amount < amount)
        atomic_inc(tally + 2 * which + 1);
}

#endif
