/* `radond devices` */
#include "server/cli/commands.h"

#include "server/cli/terminal.h"

#include <stdio.h>

const rd_param_group *const rd_devices_groups[] = {&rd_engine_params, NULL};

static bool is_in_use(const rd_runtime *runtime, int index) {
    for (size_t i = 0; i < rd_runtime_device_count(runtime); i++)
        if (rd_device_get_info(rd_runtime_device(runtime, i))->index == index)
            return true;
    return false;
}

int rd_devices_main(const rd_settings *settings) {
    rd_error err;
    rd_engine engine;
    if (rd_engine_open(settings, NULL, &engine, &err))
        return rd_terminal_fail(&err);
    const rd_device_info *device = NULL;
    for (size_t i = 0; (device = rd_runtime_found(engine.runtime, i)); i++)
        printf("%d: %s (%s, %s, %zu compute units, %s, %s)%s%s%s\n", device->index, device->name,
               device->is_gpu ? "GPU" : "CPU", device->platform, device->compute_units,
               rd_bytes_text((double)device->memory_bytes).text,
               device->has_float64 ? "float64" : "no float64",
               is_in_use(engine.runtime, device->index) ? " [in use]" : "",
               device->defect ? ": cannot be used, as " : "", device->defect ? device->defect : "");
    if (rd_runtime_notice(engine.runtime))
        rd_terminal_say("", rd_runtime_notice(engine.runtime));
    rd_engine_close(&engine);
    return EXIT_SUCCESS;
}
