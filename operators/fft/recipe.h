/* The programs and launches that make up a transform, as VkFFT generates them. */
#pragma once

#include "operators/fft/fft.h"

enum { RD_FFT_MAX_PASSES = 8, RD_FFT_MAX_OPERANDS = 6 };

typedef struct {
    rd_dtype dtype;
    size_t length; /* of a row */
    rd_fft_direction direction;
    bool long_indices;
} rd_fft_problem;

typedef enum { RD_FFT_DATA, RD_FFT_SCRATCH, RD_FFT_TABLE, RD_FFT_VALUE } rd_fft_role;

typedef struct {
    rd_fft_role role;
    void *bytes; /* of a table or value */
    size_t size;
} rd_fft_operand;

typedef struct {
    char *text, *kernel;
    size_t preamble_size; /* of the text, ahead of what VkFFT wrote */
    size_t local[3];
    size_t groups; /* per transform; all lie along the launch's first dimension */
    rd_fft_operand operands[RD_FFT_MAX_OPERANDS];
    size_t operand_count;
} rd_fft_pass;

typedef struct {
    rd_fft_pass passes[RD_FFT_MAX_PASSES];
    size_t pass_count;
} rd_fft_recipe;

/* Touches no device. `recipe` starts as {0}, and is freed after a failure too. */
rd_status rd_fft_recipe_make(const rd_device_info *device, const rd_fft_problem *problem,
                             rd_fft_recipe *recipe, rd_error *err);
void rd_fft_recipe_free(rd_fft_recipe *recipe);
