/* model=fourier: a matched parallel-beam pair by gridding, in O(N^2 log N) a slice. */
#pragma once

#include "operators/projectors/projector.h"

extern const rd_model rd_fourier_model;
