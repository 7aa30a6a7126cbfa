#include "kernels/include/prelude.h"

/* The output function of SplitMix64 (Steele, Lea and Flood 2014). */
static inline ulong scramble(ulong x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
    return x ^ (x >> 31);
}

static inline ulong first_state(ulong seed, ulong index) {
    return scramble(scramble(seed + 1) + index);
}

/* Above 0 and below 1. */
static inline real uniform(ulong *state) {
    *state += 0x9e3779b97f4a7c15UL;
    return ((real)(scramble(*state) >> 41) + (real)0.5f) * (real)0x1p-23f;
}

/* Exact for small means; for large ones a normal variate, corrected for the skew. */
static inline real poisson(real mean, ulong *state) {
    if (mean >= 50) {
        const real radius = sqrt(-2 * log(uniform(state)));
        const real normal = radius * cospi(2 * uniform(state));
        return round(mean + sqrt(mean) * normal + (normal * normal - 1) / 6);
    }
    const real threshold = exp(-mean);
    real count = 0;
    for (real product = uniform(state); product > threshold; product *= uniform(state))
        count++;
    return count;
}

kernel void count_photons(global real *rays, ulong count, ulong seed, real photons,
                          real attenuation) {
    RD_FOR_EACH (i, count) {
        ulong state = first_state(seed, i);
        const real mean = photons * exp(fmin(-attenuation * rays[i], (real)30));
        /* A bin that caught nothing counts as half a photon, so that its logarithm is finite. */
        rays[i] = -log(fmax(poisson(mean, &state), (real)0.5f) / photons) / attenuation;
    }
}

kernel void fill_random(global real *values, ulong count, ulong seed) {
    RD_FOR_EACH (i, count) {
        ulong state = first_state(seed, i);
        values[i] = 2 * uniform(&state) - 1;
    }
}
