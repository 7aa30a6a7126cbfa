/* Finds the devices, and chooses among them. */
#include "operators/runtime/compiled.h"

#include <ctype.h>
#include <string.h>

#define MAX_PLATFORMS 16

static rd_status find_cache_root(const char *given, char **root, rd_error *err) {
    const char *xdg = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (given && *given)
        RD_CHECK(rd_string_printf(root, err, "%s", given));
    else if (xdg && *xdg)
        RD_CHECK(rd_string_printf(root, err, "%s/radond", xdg));
    else if (home && *home)
        RD_CHECK(rd_string_printf(root, err, "%s/.cache/radond", home));
    if (*root)
        rd_disk_cache_make_folder(*root);
    return RD_OK;
}

static rd_status find_devices(rd_runtime *runtime, const char *cache_root, rd_error *err) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_platform_id owners[RD_MAX_DEVICES];
    cl_device_id ids[RD_MAX_DEVICES];
    cl_uint platform_count = 0;
    cl_uint total = 0;
    RD_CHECK(rd_drivers_load(cache_root, platforms, MAX_PLATFORMS, &platform_count, err));
    for (cl_uint p = 0; p < platform_count && total < RD_MAX_DEVICES; p++) {
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, RD_MAX_DEVICES - total, ids + total,
                           &count) != CL_SUCCESS)
            continue;
        for (; count > 0 && total < RD_MAX_DEVICES; count--)
            owners[total++] = platforms[p];
    }
    if (total == 0)
        return rd_fail(err, RD_EDEVICE, NULL,
                       "no OpenCL platform offers a device. To compute on the CPU, install PoCL "
                       "(apt install pocl-opencl-icd) and let TMPDIR name a writable folder");
    RD_CHECK(RD_ALLOC(runtime->found, total, err));
    if (!(runtime->used = calloc(total, sizeof(rd_device *))))
        return rd_fail_memory(err);
    for (cl_uint i = 0; i < total; i++) {
        rd_device *device = &runtime->found[runtime->found_count++];
        device->runtime = runtime;
        device->info.index = (int)i;
        RD_CHECK(rd_device_init(device, owners[i], ids[i], err));
    }
    return RD_OK;
}

/* Compute units differ too much between kinds of device to compare them across kinds. */
static int kind_rank(const rd_device_info *info) {
    if (info->defect)
        return -1;
    return info->is_gpu ? 2 - info->shares_host_memory : 0;
}

static bool is_faster(const rd_device_info *a, const rd_device_info *b) {
    if (kind_rank(a) != kind_rank(b))
        return kind_rank(a) > kind_rank(b);
    return a->compute_units * a->clock_mhz > b->compute_units * b->clock_mhz;
}

static void note_unfit_gpu(rd_runtime *runtime) {
    for (size_t i = 0; i < runtime->found_count && !runtime->notice.size; i++) {
        const rd_device_info *info = &runtime->found[i].info;
        if (info->is_gpu && info->defect)
            rd_text_printf(&runtime->notice,
                           "radond computes on the CPU. It cannot use device %d (%s), as %s.",
                           info->index, info->name, info->defect);
    }
}

static void choose_fastest(rd_runtime *runtime) {
    rd_device *best = &runtime->found[0];
    for (size_t i = 1; i < runtime->found_count; i++)
        if (is_faster(&runtime->found[i].info, &best->info))
            best = &runtime->found[i];
    runtime->used[runtime->used_count++] = best;
    if (best->info.is_gpu)
        return;
    note_unfit_gpu(runtime);
    if (!runtime->notice.size && rd_nvidia_driver_present())
        rd_text_puts(&runtime->notice,
                     "NVIDIA's driver is present, but OpenCL offers no GPU, so radond computes on "
                     "the CPU, far more slowly. Install the driver's OpenCL part "
                     "(libnvidia-opencl.so.1; in a container, set "
                     "NVIDIA_DRIVER_CAPABILITIES=compute,utility), and check OCL_ICD_VENDORS and "
                     "CUDA_VISIBLE_DEVICES.");
}

static rd_status choose_listed(rd_runtime *runtime, const char *list, rd_error *err) {
    for (const char *at = list;; at++) {
        char *end = NULL;
        const unsigned long index = strtoul(at, &end, 10);
        if (!isdigit((unsigned char)*at) || (*end && *end != ','))
            return rd_fail(err, RD_EINVALID, "device",
                           "device must be numbers such as 0 or 0,1, not '%s'", list);
        if (index >= runtime->found_count)
            return rd_fail(err, RD_EINVALID, "device",
                           "there is no device %lu: the last is %zu, as `radond devices` shows",
                           index, runtime->found_count - 1);
        for (size_t i = 0; i < runtime->used_count; i++)
            if (runtime->used[i] == &runtime->found[index])
                return rd_fail(err, RD_EINVALID, "device", "device %lu is listed twice", index);
        runtime->used[runtime->used_count++] = &runtime->found[index];
        if (!*(at = end))
            return RD_OK;
    }
}

static rd_status adopt(rd_runtime *runtime, cl_command_queue queue, rd_error *err) {
    cl_device_id id = NULL;
    cl_context context = NULL;
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    for (rd_device *device = runtime->found; device < runtime->found + runtime->found_count;
         device++)
        if (device->native.device == id) {
            clRetainContext(device->native.context = context);
            runtime->used[runtime->used_count++] = device;
            return RD_OK;
        }
    return rd_fail(err, RD_EINVALID, NULL, "the queue is of no device that `radond devices` lists");
}

/* One context for all chosen devices of this one's platform. */
static rd_status make_context(rd_runtime *runtime, rd_device *first, bool for_opengl,
                              rd_error *err) {
    cl_platform_id platform = first->native.platform;
    cl_context_properties properties[7] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform};
    if (for_opengl && first->info.shares_with_opengl)
        RD_CHECK(rd_opengl_properties(properties + 2, err));
    cl_device_id ids[RD_MAX_DEVICES];
    cl_uint count = 0;
    cl_int code = CL_SUCCESS;
    for (size_t i = 0; i < runtime->used_count; i++)
        if (runtime->used[i]->native.platform == platform)
            ids[count++] = runtime->used[i]->native.device;
    cl_context context = clCreateContext(properties, count, ids, NULL, NULL, &code);
    RD_CHECK(rd_opencl_check(first, code, "creating a context", err));
    for (size_t i = 0; i < runtime->used_count; i++)
        if (runtime->used[i]->native.platform == platform) {
            clRetainContext(context);
            runtime->used[i]->native.context = context;
        }
    clReleaseContext(context);
    return RD_OK;
}

static rd_status open_device_cache(rd_device *device, const char *root, rd_error *err) {
    rd_hash hash;
    if (!root)
        return RD_OK;
    rd_hash_init(&hash);
    rd_hash_device(&hash, device);
    RD_CHECK(
        rd_string_printf(&device->cache_dir, err, "%s/%.16s", root, rd_hash_finish(&hash).hex));
    device->cache_writable = rd_disk_cache_make_folder(device->cache_dir);
    return RD_OK;
}

rd_status rd_runtime_open(const rd_runtime_options *options, rd_runtime **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_runtime *runtime = NULL;
    char *cache_root = NULL;
    RD_CHECK(RD_ALLOC(runtime, 1, err));
    pthread_mutex_init(&runtime->ledger.lock, NULL);
    const char *poison = getenv("RADOND_POISON");
    runtime->poisons_buffers = poison && strcmp(poison, "1") == 0;
    RD_TRY(find_cache_root(options->cache_dir, &cache_root, err));
    RD_TRY(find_devices(runtime, cache_root, err));
    if (options->callers_queue)
        RD_TRY(adopt(runtime, options->callers_queue, err));
    else if (options->devices && *options->devices)
        RD_TRY(choose_listed(runtime, options->devices, err));
    else
        choose_fastest(runtime);
    for (size_t i = 0; i < runtime->used_count; i++) {
        const rd_device_info *info = &runtime->used[i]->info;
        if (info->defect)
            RD_TRY(rd_fail(err, RD_EDEVICE, NULL,
                           "device %d (%s) cannot be used, as %s. Update the driver, or compute on "
                           "the CPU with PoCL (apt install pocl-opencl-icd)",
                           info->index, info->name, info->defect));
        if (!runtime->used[i]->native.context)
            RD_TRY(make_context(runtime, runtime->used[i], options->for_opengl, err));
        RD_TRY(open_device_cache(runtime->used[i], cache_root, err));
    }
    *out = runtime;
    runtime = NULL;
done:
    rd_runtime_close(runtime);
    free(cache_root);
    return st;
}

void rd_runtime_close(rd_runtime *runtime) {
    if (!runtime)
        return;
    for (size_t i = 0; i < runtime->found_count; i++) {
        rd_device_drop_spares(&runtime->found[i]);
        rd_program_cache_clear(&runtime->found[i]);
        rd_device_destroy(&runtime->found[i]);
    }
    pthread_mutex_destroy(&runtime->ledger.lock);
    free(runtime->ledger.labels);
    rd_text_free(&runtime->notice);
    free(runtime->used);
    free(runtime->found);
    free(runtime);
}

size_t rd_runtime_device_count(const rd_runtime *runtime) {
    return runtime->used_count;
}

rd_device *rd_runtime_device(const rd_runtime *runtime, size_t position) {
    return position < runtime->used_count ? runtime->used[position] : NULL;
}

const rd_device_info *rd_runtime_found(const rd_runtime *runtime, size_t index) {
    return index < runtime->found_count ? &runtime->found[index].info : NULL;
}

const char *rd_runtime_notice(const rd_runtime *runtime) {
    return runtime->notice.size ? runtime->notice.data : NULL;
}

void rd_runtime_set_reclaimer(rd_runtime *runtime, rd_reclaim_fn *reclaim, void *context) {
    runtime->reclaim = reclaim;
    runtime->reclaim_context = context;
}
