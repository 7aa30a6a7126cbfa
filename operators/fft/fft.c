#include "operators/fft/fft.h"

#include "operators/fft/bundle.h"
#include "operators/runtime/launch.h"

#include <stdio.h>

enum { SHORTEST = 64, LONGEST_COARSE = 256 };

/* On a CPU, a group takes several times its local memory from its thread's stack. */
#define MOST_LOCAL_BYTES ((size_t)2 << 20)

typedef struct {
    rd_fft_recipe recipe;
    rd_program *programs[RD_FFT_MAX_PASSES];
    rd_buffer *tables[RD_FFT_MAX_PASSES][RD_FFT_MAX_OPERANDS];
    bool needs_scratch, bundled;
} plan;

size_t rd_fft_length(size_t samples) {
    size_t power = SHORTEST;
    while (power < samples && power <= SIZE_MAX / 2)
        power *= 2;
    for (size_t eighths = 5; eighths <= 6 && power > LONGEST_COARSE; eighths++)
        if (power / 8 * eighths >= samples)
            return power / 8 * eighths;
    return power;
}

static void plan_free(void *object) {
    plan *p = object;
    if (!p)
        return;
    for (size_t i = 0; i < RD_FFT_MAX_PASSES; i++) {
        rd_program_release(p->programs[i]);
        for (size_t k = 0; k < RD_FFT_MAX_OPERANDS; k++)
            rd_buffer_release(p->tables[i][k]);
    }
    rd_fft_recipe_free(&p->recipe);
    free(p);
}

static rd_status choose_recipe(const rd_device_info *device, const rd_fft_problem *problem, plan *p,
                               rd_error *err) {
    rd_device_info limits = *device;
    limits.local_memory_bytes = RD_MIN(limits.local_memory_bytes, MOST_LOCAL_BYTES);
    if (!device->is_gpu && problem->height == 1) {
        rd_device_info share = limits;
        share.local_memory_bytes /= rd_fft_bundle_rows(problem->dtype);
        p->bundled = rd_fft_recipe_make(&share, problem, &p->recipe, err) == RD_OK &&
                     rd_fft_bundle(&p->recipe, problem);
        if (p->bundled)
            return RD_OK;
        rd_fft_recipe_free(&p->recipe);
    }
    return rd_fft_recipe_make(&limits, problem, &p->recipe, err);
}

static rd_status plan_make(rd_queue *queue, const rd_fft_problem *problem, const char *name,
                           plan *p, rd_error *err) {
    RD_CHECK(choose_recipe(rd_queue_info(queue), problem, p, err));
    for (size_t i = 0; i < p->recipe.pass_count; i++) {
        const rd_fft_pass *pass = &p->recipe.passes[i];
        const rd_recipe source = {.sources = &(rd_source_file){name, pass->text},
                                  .source_count = 1};
        RD_CHECK(rd_program_build(queue, &source, &p->programs[i], err));
        for (size_t k = 0; k < pass->operand_count; k++) {
            const rd_fft_operand *operand = &pass->operands[k];
            p->needs_scratch = p->needs_scratch || operand->role == RD_FFT_SCRATCH;
            if (operand->role == RD_FFT_TABLE)
                RD_CHECK(rd_buffer_new_table(queue, operand->bytes, operand->size, "twiddles",
                                             &p->tables[i][k], err));
        }
    }
    return RD_OK;
}

static rd_status run_bundles(const plan *p, rd_array *array, size_t rows, rd_error *err) {
    return rd_launch(
        array->queue,
        &(rd_call){.program = p->programs[0],
                   .kernel = p->recipe.passes[0].kernel,
                   .global = {rd_ceil_div(rows, rd_fft_bundle_rows(array->space.dtype))},
                   .local = {1},
                   RD_ARGS(RD_BUF(array->buffer), RD_BUF(p->tables[0][RD_FFT_BUNDLE_TWIDDLES]),
                           RD_U64(rows))},
        err);
}

static rd_status run_pass(const plan *p, size_t index, rd_array *array, rd_array *scratch,
                          size_t batch, rd_error *err) {
    const rd_fft_pass *pass = &p->recipe.passes[index];
    if (p->bundled)
        return run_bundles(p, array, batch, err);
    rd_arg args[RD_FFT_MAX_OPERANDS];
    for (size_t k = 0; k < pass->operand_count; k++) {
        const rd_fft_operand *operand = &pass->operands[k];
        if (operand->role == RD_FFT_VALUE)
            args[k] = (rd_arg){RD_ARG_VALUE, operand->bytes, operand->size};
        else if (operand->role == RD_FFT_TABLE)
            args[k] = RD_BUF(p->tables[index][k]);
        else
            args[k] =
                RD_BUF((scratch && operand->role == RD_FFT_SCRATCH ? scratch : array)->buffer);
    }
    return rd_launch(array->queue,
                     &(rd_call){.program = p->programs[index],
                                .kernel = pass->kernel,
                                .groups = {pass->groups * batch, 1, 1},
                                .local = {pass->local[0], pass->local[1], pass->local[2]},
                                .args = args,
                                .arg_count = pass->operand_count},
                     err);
}

static rd_status check_space(const rd_space *space, int axes, rd_error *err) {
    bool fits =
        space->dtype <= RD_FLOAT64 && space->rank > axes && space->dim[space->rank - 1] == 2;
    for (int i = 0; fits && i < axes; i++)
        fits = rd_fft_length(space->dim[space->rank - 2 - i]) == space->dim[space->rank - 2 - i];
    if (!fits)
        return rd_fail(err, RD_EINTERNAL, NULL,
                       "%s is not complex, or not padded to a transform's length",
                       rd_space_text(space).text);
    return RD_OK;
}

static rd_status transform(rd_array *array, int axes, rd_fft_direction direction, rd_error *err) {
    rd_status st = RD_OK;
    const rd_space *space = &array->space;
    RD_CHECK(check_space(space, axes, err));
    const size_t samples = rd_space_count(space) / 2;
    const rd_fft_problem problem = {space->dtype, axes == 2 ? space->dim[space->rank - 3] : 1,
                                    space->dim[space->rank - 2], direction, samples > INT32_MAX};
    char name[128];
    snprintf(name, sizeof name, "vkfft-%s-%zux%zu-%s%s",
             direction == RD_FFT_FORWARD ? "forward" : "inverse", problem.height, problem.width,
             rd_dtype_name(problem.dtype), problem.long_indices ? "-long" : "");
    rd_device *device = rd_queue_device(array->queue);
    rd_array *scratch = NULL;
    plan *p = rd_device_take(device, name);
    if (!p) {
        RD_TRY(RD_ALLOC(p, 1, err));
        RD_TRY(plan_make(array->queue, &problem, name, p, err));
    }
    if (p->needs_scratch)
        st = rd_array_like(array, &scratch, err);
    for (size_t i = 0; i < p->recipe.pass_count && st == RD_OK; i++)
        st = run_pass(p, i, array, scratch, samples / problem.height / problem.width, err);
    rd_device_put(device, name, p, plan_free);
    p = NULL;
done:
    rd_array_free(scratch);
    plan_free(p);
    return st;
}

rd_status rd_fft_rows(rd_array *array, rd_fft_direction direction, rd_error *err) {
    return transform(array, 1, direction, err);
}

rd_status rd_fft_frames(rd_array *array, rd_fft_direction direction, rd_error *err) {
    return transform(array, 2, direction, err);
}
