#include "operators/fft/fft.h"

#include "operators/fft/bundle.h"
#include "operators/runtime/launch.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>

enum { SHORTEST = 64, LONGEST_COARSE = 256, TRIAL_ROWS = 11 };

/* On a CPU, a group takes several times its local memory from its thread's stack. */
#define MOST_LOCAL_BYTES ((size_t)2 << 20)

typedef struct {
    rd_fft_problem problem;
    rd_fft_recipe recipe;
    rd_program *programs[RD_FFT_MAX_PASSES];
    rd_buffer *tables[RD_FFT_MAX_PASSES][RD_FFT_MAX_OPERANDS];
    bool needs_scratch, bundled;
    bool is_second_choice; /* the bundled kernel failed its trial */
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

static rd_status choose_recipe(const rd_device_info *device, plan *p, rd_error *err) {
    rd_device_info limits = *device;
    limits.local_memory_bytes = RD_MIN(limits.local_memory_bytes, MOST_LOCAL_BYTES);
    if (!device->is_gpu && !p->is_second_choice) {
        rd_device_info share = limits;
        share.local_memory_bytes /= rd_fft_bundle_rows(p->problem.dtype);
        p->bundled = rd_fft_recipe_make(&share, &p->problem, &p->recipe, err) == RD_OK &&
                     rd_fft_bundle(&p->recipe, &p->problem);
        if (p->bundled)
            return RD_OK;
        rd_fft_recipe_free(&p->recipe);
    }
    return rd_fft_recipe_make(&limits, &p->problem, &p->recipe, err);
}

static rd_label name_of(const rd_fft_problem *problem) {
    rd_label name;
    snprintf(name.text, sizeof name.text, "vkfft-%s-%zu-%s%s",
             problem->direction == RD_FFT_FORWARD ? "forward" : "inverse", problem->length,
             rd_dtype_name(problem->dtype), problem->long_indices ? "-long" : "");
    return name;
}

/* Builds the programs and uploads the tables, unless that has been done. */
static rd_status load(rd_queue *queue, plan *p, rd_error *err) {
    const rd_label name = name_of(&p->problem);
    for (size_t i = 0; i < p->recipe.pass_count && !p->programs[i]; i++) {
        const rd_fft_pass *pass = &p->recipe.passes[i];
        const rd_recipe source = {.sources = &(rd_source_file){name.text, pass->text},
                                  .source_count = 1,
                                  .options = RD_IN_PIECES_OPTION " -w"};
        RD_CHECK(rd_program_build(queue, &source, &p->programs[i], err));
        for (size_t k = 0; k < pass->operand_count; k++) {
            const rd_fft_operand *operand = &pass->operands[k];
            p->needs_scratch = p->needs_scratch || operand->role == RD_FFT_SCRATCH;
            if (operand->role == RD_FFT_TABLE)
                RD_CHECK(rd_buffer_new_table(queue, operand->bytes, operand->size, "twiddles",
                                             &p->tables[i][k], err));
        }
    }
    return rd_queue_finish(queue, err); /* other queues will take the plan */
}

static rd_status run_bundles(const plan *p, rd_array *array, size_t rows, rd_error *err) {
    return rd_launch(
        array->queue,
        &(rd_call){.program = p->programs[0],
                   .kernel = p->recipe.passes[0].kernel,
                   .global = {rd_ceil_div(rows, rd_fft_bundle_rows(array->space.dtype))},
                   .local = {1},
                   RD_ARGS(RD_BUF(array->buffer), RD_BUF(p->tables[0][RD_FFT_BUNDLE_TWIDDLES]),
                           RD_U64(rows)),
                   .work = (double)rd_space_count(&array->space)},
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
            args[k] = (rd_arg){RD_ARG_VALUE, .value = operand->bytes, .size = operand->size};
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
                                .arg_count = pass->operand_count,
                                .work = (double)rd_space_count(&array->space)},
                     err);
}

static rd_status run(const plan *p, rd_array *array, rd_error *err) {
    const size_t rows = rd_space_count(&array->space) / 2 / p->problem.length;
    rd_array *scratch = NULL;
    rd_status st = p->needs_scratch ? rd_array_like(array, &scratch, err) : RD_OK;
    for (size_t i = 0; i < p->recipe.pass_count && st == RD_OK; i++)
        st = run_pass(p, i, array, scratch, rows, err);
    rd_array_free(scratch);
    return st;
}

/* Each row is a geometric series r^j, whose transform is (1 - r^n) / (1 - r w^k). */
static void make_series(const rd_fft_problem *problem, double complex *in, double complex *out) {
    const double n = (double)problem->length;
    const double turn = problem->direction == RD_FFT_FORWARD ? -2 * M_PI : 2 * M_PI;
    for (int row = 0; row < TRIAL_ROWS; row++) {
        const double complex log_r = -2 / n + I * (0.3 + 0.57 * row);
        const double complex numerator = 1 - cexp(n * log_r);
        for (size_t k = 0; k < problem->length; k++) {
            *in++ = cexp((double)k * log_r);
            *out++ = numerator / (1 - cexp(log_r + I * turn * (double)k / n));
        }
    }
}

static rd_status try_plan(void *context, rd_queue *queue, rd_verdict *verdict, rd_error *err) {
    rd_status st = RD_OK;
    plan *p = context;
    const rd_dtype dtype = p->problem.dtype;
    rd_array rows = {.queue = queue, .space = rd_space3(dtype, TRIAL_ROWS, p->problem.length, 2)};
    const size_t count = rd_space_count(&rows.space);
    double complex *series = NULL; /* and then its transform */
    RD_CHECK(RD_ALLOC(series, count, err));
    make_series(&p->problem, series, series + count / 2);
    RD_TRY(rd_table_of_reals(queue, dtype, (double *)series, count, "trial", &rows.buffer, err));
    if ((st = load(queue, p, err)) == RD_OK && (st = run(p, &rows, err)) == RD_OK)
        st = rd_verdict_compare(verdict, queue, rows.buffer, dtype, (double *)series + count, count,
                                dtype == RD_FLOAT64 ? 1e-9 : 1e-5, err);
    else
        st = rd_verdict_blame(verdict, st, err);
done:
    rd_buffer_release(rows.buffer);
    free(series);
    return st;
}

/* Makes the recipe, and has `judge` give its verdict. The caller frees the plan in any case. */
static rd_status plan_new(rd_queue *queue, const plan *wanted, rd_judge_fn *judge, plan **out,
                          rd_verdict *verdict, rd_error *err) {
    rd_hash hash;
    rd_label name;
    RD_CHECK(RD_ALLOC(*out, 1, err));
    **out = *wanted;
    RD_CHECK(choose_recipe(rd_queue_info(queue), *out, err));
    rd_hash_init(&hash);
    for (size_t i = 0; i < (*out)->recipe.pass_count; i++)
        rd_hash_string(&hash, (*out)->recipe.passes[i].text);
    snprintf(name.text, sizeof name.text, "%.100s %.16s", name_of(&wanted->problem).text,
             rd_hash_finish(&hash).hex);
    return judge(queue, &(rd_trial){name.text, try_plan, *out}, verdict, err);
}

/* The fastest plan that passes its trial. The caller frees it in any case. */
static rd_status plan_choose(rd_queue *queue, const rd_fft_problem *problem, plan **p,
                             rd_error *err) {
    rd_verdict verdict;
    RD_CHECK(plan_new(queue, &(plan){.problem = *problem}, rd_trial_verdict, p, &verdict, err));
    if (*verdict.fault && (*p)->bundled) {
        plan_free(*p);
        RD_CHECK(plan_new(queue, &(plan){.problem = *problem, .is_second_choice = true},
                          rd_trial_verdict, p, &verdict, err));
    }
    if (*verdict.fault)
        return rd_fail(err, RD_EDEVICE, NULL,
                       "the Fourier transform of length %zu fails on %s: %s. Try another device or "
                       "driver; `radond doctor` tries it again",
                       problem->length, rd_queue_info(queue)->name, verdict.fault);
    return load(queue, *p, err);
}

rd_status rd_fft_rows(rd_array *array, rd_fft_direction direction, rd_error *err) {
    const rd_space *space = &array->space;
    const size_t length = space->rank > 1 ? space->dim[space->rank - 2] : 0;
    if (space->dtype > RD_FLOAT64 || rd_fft_length(length) != length ||
        space->dim[space->rank - 1] != 2)
        return rd_fail(err, RD_EINTERNAL, NULL,
                       "%s is not complex, or not padded to a transform's length",
                       rd_space_text(space).text);
    const rd_fft_problem problem = {space->dtype, length, direction,
                                    rd_space_count(space) / 2 > INT32_MAX};
    const rd_label name = name_of(&problem);
    rd_device *device = rd_queue_device(array->queue);
    plan *p = rd_device_take(device, name.text);
    if (!p && plan_choose(array->queue, &problem, &p, err) != RD_OK) {
        plan_free(p);
        return rd_error_status(err);
    }
    if (p->is_second_choice)
        rd_queue_warn_of_slower_kernels(array->queue);
    const rd_status st = run(p, array, err);
    rd_device_put(device, name.text, p, plan_free);
    return st;
}

rd_status rd_fft_try_all(rd_queue *queue, const rd_trial_log *log, rd_error *err) {
    static const size_t lengths[] = {320, 6144}; /* between them, every radix in use */
    for (size_t i = 0; i < RD_COUNT(lengths); i++) {
        const plan wanted = {.problem = {RD_FLOAT32, lengths[i], RD_FFT_FORWARD, false}};
        plan *p = NULL;
        rd_verdict verdict;
        const rd_status st = plan_new(queue, &wanted, rd_trial_repeat, &p, &verdict, err);
        plan_free(p);
        RD_CHECK(st);
        log->note(log->context, name_of(&wanted.problem).text, &verdict);
    }
    return RD_OK;
}
