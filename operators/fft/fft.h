/* Discrete Fourier transforms of arrays, in place, on their device. Nothing is normalised: a
 * forward and then an inverse transform multiply every sample by the length. Plans are kept with
 * the device, and depend on the lengths alone, not on how many rows there are. */
#pragma once

#include "operators/array/array.h"
#include "operators/runtime/verdict.h"

/* The forward transform has exp(-2 pi i jk / n). */
typedef enum { RD_FFT_FORWARD, RD_FFT_INVERSE } rd_fft_direction;

/* The length to pad `samples` to. Any other length is refused. Few lengths come back, because each
 * costs a program. */
size_t rd_fft_length(size_t samples);

/* Complex samples are pairs of float32 or float64, so the array's last axis is 2: real, then
 * imaginary. Two real signals can share one transform, as its two parts, wherever the spectrum is
 * only multiplied by a real, even function. */

/* Transforms each row of [...][length][2]. */
rd_status rd_fft_rows(rd_array *array, rd_fft_direction direction, rd_error *err);

/* For `radond doctor`: compares transforms of typical lengths with their closed forms. */
rd_status rd_fft_try_all(rd_queue *queue, const rd_trial_log *log, rd_error *err);
