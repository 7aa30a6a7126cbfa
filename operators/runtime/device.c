/* One device: its description, and its spare objects. */
#include "operators/runtime/internal.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <string.h>

static void device_text(cl_device_id id, cl_device_info what, char *text, size_t size) {
    char whole[1024] = "";
    clGetDeviceInfo(id, what, sizeof whole - 1, whole, NULL);
    snprintf(text, size, "%.*s", (int)size - 1, whole + strspn(whole, " "));
}

static size_t device_uint(cl_device_id id, cl_device_info what) {
    cl_uint value = 0;
    clGetDeviceInfo(id, what, sizeof value, &value, NULL);
    return value;
}

static size_t device_ulong(cl_device_id id, cl_device_info what) {
    cl_ulong value = 0;
    clGetDeviceInfo(id, what, sizeof value, &value, NULL);
    return (size_t)RD_MIN(value, SIZE_MAX);
}

static void read_limits(cl_device_id id, rd_device_info *info) {
    size_t dims[16] = {1, 1, 1};
    info->is_gpu = device_ulong(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    info->has_float64 = device_ulong(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    info->shares_host_memory = device_uint(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    /* Other drivers refuse the question, which gives 0. */
    info->has_matrix_units = device_uint(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 8;
    info->compute_units = device_uint(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    info->clock_mhz = device_uint(id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    info->float_vector_width = device_uint(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    info->memory_bytes = device_ulong(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    info->max_buffer_bytes = device_ulong(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    info->local_memory_bytes = device_ulong(id, CL_DEVICE_LOCAL_MEM_SIZE);
    info->constant_memory_bytes = device_ulong(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof info->max_group_size,
                    &info->max_group_size, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof dims, dims, NULL);
    memcpy(info->max_group_dims, dims, sizeof info->max_group_dims);
}

/* `text` is "OpenCL 3.0 ..." or "OpenCL C 1.2 ...". */
static bool is_at_least_1_2(const char *text) {
    char *dot = NULL;
    const long major = strtol(text + strcspn(text, "0123456789"), &dot, 10);
    return major > 1 || (major == 1 && *dot == '.' && strtol(dot + 1, NULL, 10) >= 2);
}

static const char *defect_of(cl_device_id id, const char *version) {
    char language[128];
    device_text(id, CL_DEVICE_OPENCL_C_VERSION, language, sizeof language);
    if (!is_at_least_1_2(version) || !is_at_least_1_2(language))
        return "its driver is too old: radond needs OpenCL 1.2";
    if (!device_uint(id, CL_DEVICE_COMPILER_AVAILABLE))
        return "its driver has no compiler";
    return device_uint(id, CL_DEVICE_AVAILABLE) ? NULL : "its driver says that it is not available";
}

/* With RADOND_AS_GPU=1 a CPU takes the GPU's kernels, limits and transfer path, to test them. */
static void imitate_gpu(rd_device_info *info) {
    const char *wanted = getenv("RADOND_AS_GPU");
    if (info->is_gpu || !wanted || strcmp(wanted, "1") != 0)
        return;
    info->is_gpu = true;
    info->shares_host_memory = false;
    info->local_memory_bytes = RD_MIN(info->local_memory_bytes, (size_t)48 << 10);
    info->max_group_size = RD_MIN(info->max_group_size, 1024);
}

rd_status rd_device_init(rd_device *device, cl_platform_id platform, cl_device_id id,
                         rd_error *err) {
    rd_device_info *info = &device->info;
    char *extensions = NULL;
    size_t size = 0;
    device->native = (rd_native){.platform = platform, .device = id};
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->trial_lock, NULL);
    pthread_mutex_init(&device->bus_lock, NULL);
    pthread_mutex_init(&device->turn_lock, NULL);
    pthread_mutex_init(&device->pool.lock, NULL);
    pthread_mutex_init(&device->programs.lock, NULL);
    pthread_cond_init(&device->programs.built, NULL);

    device_text(id, CL_DEVICE_NAME, info->name, sizeof info->name);
    device_text(id, CL_DEVICE_VENDOR, info->vendor, sizeof info->vendor);
    device_text(id, CL_DRIVER_VERSION, info->driver, sizeof info->driver);
    device_text(id, CL_DEVICE_VERSION, info->version, sizeof info->version);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof info->platform - 1, info->platform, NULL);
    read_limits(id, info);
    info->defect = defect_of(id, info->version);
    device->runs_on_host = !info->is_gpu;
    rd_device_split(device);
    imitate_gpu(info);
    device->pool.limit = info->memory_bytes;

    clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
    RD_CHECK(RD_ALLOC(extensions, size + 1, err));
    clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, size, extensions, NULL);
    info->extensions = extensions;
    info->shares_with_opengl = strstr(extensions, "_gl_sharing") != NULL;
    return RD_OK;
}

void rd_device_destroy(rd_device *device) {
    rd_pool_drain(device);
    rd_queue_destroy_closed(device);
    rd_device_release_halves(device);
    if (device->native.context)
        clReleaseContext(device->native.context);
    pthread_cond_destroy(&device->programs.built);
    pthread_mutex_destroy(&device->programs.lock);
    pthread_mutex_destroy(&device->pool.lock);
    rd_device_forget_verdicts(device);
    pthread_mutex_destroy(&device->turn_lock);
    pthread_mutex_destroy(&device->bus_lock);
    pthread_mutex_destroy(&device->trial_lock);
    pthread_mutex_destroy(&device->lock);
    free(device->cache_dir);
    free((void *)device->info.extensions);
}

const rd_device_info *rd_device_get_info(const rd_device *device) {
    return &device->info;
}

static rd_spare remove_spare(rd_device *device, size_t index) {
    const rd_spare item = device->spares[index];
    device->spare_count--;
    memmove(&device->spares[index], &device->spares[index + 1],
            (device->spare_count - index) * sizeof item);
    return item;
}

static void discard(rd_spare item) {
    if (item.object)
        item.destroy(item.object);
    free(item.key);
}

void *rd_device_take(rd_device *device, const char *key) {
    rd_spare item = {0};
    pthread_mutex_lock(&device->lock);
    for (size_t i = device->spare_count; i > 0 && !item.key; i--)
        if (strcmp(device->spares[i - 1].key, key) == 0)
            item = remove_spare(device, i - 1);
    pthread_mutex_unlock(&device->lock);
    free(item.key);
    return item.object;
}

void rd_device_put(rd_device *device, const char *key, void *object, void (*destroy)(void *)) {
    const rd_spare item = {strdup(key), object, destroy};
    rd_spare oldest = {0};
    if (!item.key) {
        discard(item);
        return;
    }
    pthread_mutex_lock(&device->lock);
    if (device->spare_count == RD_MAX_SPARES)
        oldest = remove_spare(device, 0);
    device->spares[device->spare_count++] = item;
    pthread_mutex_unlock(&device->lock);
    discard(oldest);
}

void rd_device_drop_spares(rd_device *device) {
    rd_spare items[RD_MAX_SPARES];
    pthread_mutex_lock(&device->lock);
    const size_t count = device->spare_count;
    memcpy(items, device->spares, count * sizeof *items);
    device->spare_count = 0;
    pthread_mutex_unlock(&device->lock);
    for (size_t i = 0; i < count; i++)
        discard(items[i]);
}
