#include "operators/projectors/backend.h"

#include <string.h>

static const char *const names[RD_VARIANT_COUNT] = {[RD_VARIANT_PLAIN] = "plain",
                                                    [RD_VARIANT_GPU] = "gpu",
                                                    [RD_VARIANT_CPU] = "cpu",
                                                    [RD_VARIANT_CPU_AVX2] = "cpu-avx2",
                                                    [RD_VARIANT_CPU_PORTABLE] = "cpu-portable"};

const char *rd_variant_name(rd_variant variant) {
    return names[variant];
}

bool rd_variant_parse(const char *name, rd_variant *variant) {
    for (int i = 0; i < RD_VARIANT_COUNT; i++) {
        if (strcmp(name, names[i]) == 0) {
            *variant = (rd_variant)i;
            return true;
        }
    }
    return false;
}

rd_status rd_variant_choose(const rd_queue *queue, rd_variant *variant, rd_error *err) {
    const char *name = getenv("RADOND_VARIANT");
    *variant = rd_queue_info(queue)->is_gpu ? RD_VARIANT_GPU : RD_VARIANT_CPU;
    if (name && *name && !rd_variant_parse(name, variant))
        return rd_fail(err, RD_EINVALID, NULL,
                       "RADOND_VARIANT is '%.40s': unset it, or use plain, gpu, cpu, cpu-avx2 or "
                       "cpu-portable",
                       name);
    return RD_OK;
}
