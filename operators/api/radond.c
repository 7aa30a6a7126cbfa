/* The library's devices and errors. */
#include "operators/api/library.h"
#include "operators/runtime/transfers.h"

#include <stdio.h>

_Thread_local rd_error rd_library_error;

/* The caller's locale may write 0.5 as 0,5, which neither parameters nor kernels do. */
locale_t rd_library_enter(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

radond_status rd_library_leave(locale_t callers, rd_status st) {
    const locale_t own = uselocale(callers);
    if (own != callers)
        freelocale(own);
    if (st == RD_OK || st == RD_ECANCELLED)
        return st == RD_OK ? RADOND_OK : RADOND_CANCELLED;
    return st == RD_ETOOBIG                                        ? RADOND_TOO_LARGE
           : rd_error_fault(&rd_library_error) == RD_FAULT_MACHINE ? RADOND_FAILED
                                                                   : RADOND_BAD_INPUT;
}

const char *radond_version(void) {
    return PACKAGE_VERSION;
}

const char *radond_error(void) {
    return rd_library_error.detail;
}

const char *radond_error_parameter(void) {
    return rd_library_error.parameter;
}

static radond_status open_device(const char *options, rd_runtime_options own,
                                 radond_device **device) {
    const locale_t callers = rd_library_enter();
    rd_error *err = &rd_library_error;
    rd_status st = RD_OK;
    RD_TRY(RD_ALLOC(*device, 1, err));
    rd_settings *settings = &(*device)->options;
    RD_TRY(rd_settings_parse(
        settings, "data_root=/ max_dimension=2147483647 max_iterations=2147483647", err));
    RD_TRY(rd_settings_parse(settings, options ? options : "", err));
    if (own.cache_dir)
        RD_TRY(rd_settings_set(settings, "cache_dir", own.cache_dir, err));
    RD_TRY(rd_settings_check_names(settings,
                                   (const rd_param_group *const[]){&rd_engine_params, NULL}, err));
    rd_runtime *runtime = NULL;
    own.cache_dir = rd_settings_get(settings, "cache_dir");
    own.devices = rd_settings_get(settings, "device");
    if (own.callers_queue || own.for_opengl)
        RD_TRY(rd_runtime_open(&own, &runtime, err));
    RD_TRY(rd_engine_open(settings, runtime, &(*device)->engine, err));
done:
    if (st != RD_OK) {
        radond_device_close(*device);
        *device = NULL;
    }
    return rd_library_leave(callers, st);
}

radond_status radond_device_open(int index, const char *cache_dir, radond_device **device) {
    char options[32];
    snprintf(options, sizeof options, "device=%d", index);
    return open_device(index == RADOND_FASTEST_DEVICE ? NULL : options,
                       (rd_runtime_options){.cache_dir = cache_dir}, device);
}

radond_status radond_device_open_with(const char *options, radond_device **device) {
    return open_device(options, (rd_runtime_options){0}, device);
}

radond_status radond_device_open_on(void *queue, const char *options, radond_device **device) {
    return open_device(options, (rd_runtime_options){.callers_queue = queue}, device);
}

radond_status radond_device_open_for_opengl(const char *options, radond_device **device) {
    return open_device(options, (rd_runtime_options){.for_opengl = true}, device);
}

unsigned long long radond_device_copied_bytes(const radond_device *device) {
    const rd_traffic arrays =
        rd_runtime_transfers(device->engine.runtime, NULL, NULL).of[RD_TRAFFIC_ARRAYS];
    return arrays.h2d_bytes + arrays.d2h_bytes;
}

const char *radond_device_name(const radond_device *device) {
    return rd_device_get_info(rd_runtime_device(device->engine.runtime, 0))->name;
}

void radond_device_close(radond_device *device) {
    if (!device)
        return;
    rd_engine_close(&device->engine);
    rd_settings_free(&device->options);
    free(device);
}
