#include "operators/projectors/trial.h"

#include <string.h>

static const struct {
    const char *name;
    rd_variant next;
    double tolerance; /* in float32 */
} variants[RD_VARIANT_COUNT] = {
    [RD_VARIANT_PLAIN] = {"plain", RD_VARIANT_PLAIN, 0},
    [RD_VARIANT_GPU] = {"gpu", RD_VARIANT_PLAIN, 2e-4},
    [RD_VARIANT_CPU] = {"cpu", RD_VARIANT_CPU_AVX2, 2e-4},
    [RD_VARIANT_CPU_AVX2] = {"cpu-avx2", RD_VARIANT_CPU_PORTABLE, 2e-4},
    [RD_VARIANT_CPU_PORTABLE] = {"cpu-portable", RD_VARIANT_PLAIN, 2e-4},
    [RD_VARIANT_MATRIX] = {"matrix", RD_VARIANT_GPU, 2e-3}};

const char *rd_variant_name(rd_variant variant) {
    return variants[variant].name;
}

rd_variant rd_variant_next(rd_variant variant) {
    return variants[variant].next;
}

double rd_variant_tolerance(rd_variant variant, rd_dtype dtype) {
    return dtype == RD_FLOAT64 ? 1e-10 : variants[variant].tolerance;
}

bool rd_variant_parse(const char *name, rd_variant *variant) {
    for (int i = 0; i < RD_VARIANT_COUNT; i++) {
        if (strcmp(name, variants[i].name) == 0) {
            *variant = (rd_variant)i;
            return true;
        }
    }
    return false;
}

rd_status rd_variant_choose(const rd_queue *queue, rd_variant *variant, rd_error *err) {
    const char *name = getenv("RADOND_VARIANT");
    *variant = rd_queue_info(queue)->is_gpu ? RD_VARIANT_GPU : RD_VARIANT_CPU;
    if (name && *name && (!rd_variant_parse(name, variant) || *variant == RD_VARIANT_MATRIX))
        return rd_fail(err, RD_EINVALID, NULL,
                       "RADOND_VARIANT is '%.40s': unset it, or use plain, gpu, cpu, cpu-avx2 or "
                       "cpu-portable",
                       name);
    return RD_OK;
}
