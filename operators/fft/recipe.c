/* Runs VkFFT as a code generator. Its OpenCL calls land in the recorder below, so its programs are
 * built, cached, profiled and captured by the runtime like any other. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O0") /* the generator is huge, and runs once per plan */
#endif

#include "operators/fft/recipe.h"

#include "operators/base/text.h"

#include <CL/cl.h>
#include <locale.h>
#include <string.h>

/* What VkFFT's device, context and queue handles point to. */
typedef struct {
    const rd_device_info *device;
    rd_fft_recipe *recipe;
    size_t batch;
} recorder;

/* What its program and kernel handles point to. Its memory handles point to operands. */
typedef struct {
    char *text;
    const char *kernel;
    rd_fft_operand operands[RD_FFT_MAX_OPERANDS]; /* borrowed */
    size_t operand_count;
} program;

static void *duplicate(const void *bytes, size_t size) {
    void *copy = calloc(1, size + 1);
    if (copy && bytes)
        memcpy(copy, bytes, size);
    return copy;
}

/* VkFFT tunes by the vendor's PCI number. */
static cl_uint vendor_id(const rd_device_info *device) {
    static const struct {
        const char *word;
        cl_uint id;
    } vendors[] = {
        {"NVIDIA", 0x10DE}, {"AMD", 0x1002}, {"Advanced Micro", 0x1002}, {"Intel", 0x8086}};
    for (size_t i = 0; i < RD_COUNT(vendors); i++)
        if (device->is_gpu && strstr(device->vendor, vendors[i].word))
            return vendors[i].id;
    return 0;
}

static cl_int describe_device(const recorder *r, cl_device_info what, size_t size, void *value) {
    const rd_device_info *device = r->device;
    switch (what) {
    case CL_DEVICE_VENDOR_ID:
        *(cl_uint *)value = vendor_id(device);
        return CL_SUCCESS;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        *(size_t *)value = device->max_group_size;
        return CL_SUCCESS;
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS:
        *(cl_uint *)value = RD_COUNT(device->max_group_dims);
        return CL_SUCCESS;
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        memcpy(value, device->max_group_dims, RD_MIN(size, sizeof device->max_group_dims));
        return CL_SUCCESS;
    case CL_DEVICE_LOCAL_MEM_SIZE:
        *(cl_ulong *)value = device->local_memory_bytes;
        return CL_SUCCESS;
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_mem new_table(size_t size, const void *contents, cl_int *result) {
    rd_fft_operand *table = calloc(1, sizeof *table + size);
    *result = table ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (table)
        *table = (rd_fft_operand){RD_FFT_TABLE, table + 1, size};
    if (table && contents)
        memcpy(table->bytes, contents, size);
    return (cl_mem)table;
}

static cl_int write_table(cl_mem memory, size_t offset, size_t size, const void *contents) {
    memcpy((char *)((rd_fft_operand *)memory)->bytes + offset, contents, size);
    return CL_SUCCESS;
}

static cl_int release_table(cl_mem memory) {
    free(memory);
    return CL_SUCCESS;
}

static cl_program new_program(const char *text, cl_int *result) {
    const size_t size = strlen(text) + 1;
    program *p = calloc(1, sizeof *p + size);
    *result = p ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (p)
        p->text = memcpy(p + 1, text, size);
    return (cl_program)p;
}

static cl_int release_program(cl_program handle) {
    free(handle);
    return CL_SUCCESS;
}

static cl_kernel name_kernel(cl_program handle, const char *name, cl_int *result) {
    ((program *)handle)->kernel = name;
    *result = CL_SUCCESS;
    return (cl_kernel)handle;
}

static cl_int set_operand(cl_kernel handle, size_t index, const rd_fft_operand *operand) {
    program *p = (program *)handle;
    if (index >= RD_FFT_MAX_OPERANDS || !operand)
        return CL_INVALID_ARG_INDEX;
    p->operands[index] = *operand;
    p->operand_count = RD_MAX(p->operand_count, index + 1);
    return CL_SUCCESS;
}

/* VkFFT passes memory through a void or handle pointer, and its constants as an array of words. */
static cl_int set_memory(cl_kernel handle, size_t index, size_t size, void *value) {
    (void)size;
    return set_operand(handle, index, *(rd_fft_operand **)value);
}

static cl_int set_words(cl_kernel handle, size_t index, size_t size, void *value) {
    return set_operand(handle, index, &(rd_fft_operand){RD_FFT_VALUE, value, size});
}

/* VkFFT counts transforms along the third dimension, where GPUs allow few groups. The text is
 * given its group indices from the first dimension instead, so one program takes any batch. */
static char *renumber_groups(const char *source, const size_t groups[3], const size_t local[3]) {
    rd_text text = {0};
    rd_text_printf(&text,
                   "uint rd_group(uint axis) {\n"
                   "    const uint group = get_global_id(0) / %zuu, x = %zuu, y = %zuu;\n"
                   "    return axis == 0 ? group %% x : axis == 1 ? group / x %% y : group / x / y;"
                   "\n}\n"
                   "#undef get_group_id\n"
                   "#undef get_global_id\n"
                   "#define get_group_id(axis) ((size_t)rd_group(axis))\n"
                   "#define get_global_id(axis) \\\n"
                   "    (get_group_id(axis) * (axis == 0 ? %zu : axis == 1 ? %zu : %zu) + "
                   "get_local_id(axis))\n%s",
                   local[0], groups[0], groups[1], local[0], local[1], local[2], source);
    if (text.failed)
        rd_text_free(&text);
    return text.data;
}

static cl_int record_launch(const recorder *r, cl_kernel handle, const size_t global[3],
                            const size_t local[3]) {
    const program *p = (const program *)handle;
    const size_t groups[3] = {global[0] / local[0], global[1] / local[1], global[2] / local[2]};
    if (r->recipe->pass_count == RD_FFT_MAX_PASSES || groups[2] % r->batch != 0)
        return CL_INVALID_GLOBAL_WORK_SIZE;
    rd_fft_pass *pass = &r->recipe->passes[r->recipe->pass_count++];
    memcpy(pass->local, local, sizeof pass->local);
    pass->groups = groups[0] * groups[1] * (groups[2] / r->batch);
    pass->text = renumber_groups(p->text, groups, local);
    pass->preamble_size = pass->text ? strlen(pass->text) - strlen(p->text) : 0;
    pass->kernel = duplicate(p->kernel, strlen(p->kernel));
    bool complete = pass->text && pass->kernel;
    for (size_t i = 0; i < p->operand_count; i++) {
        rd_fft_operand *operand = &pass->operands[pass->operand_count++];
        *operand = p->operands[i];
        operand->bytes = duplicate(operand->bytes, operand->size);
        complete = complete && operand->bytes;
    }
    return complete ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

#define clGetDeviceInfo(device, what, size, value, ...)                                            \
    describe_device((const recorder *)(device), what, size, value)
#define clCreateBuffer(context, flags, size, contents, result) new_table(size, contents, result)
#define clEnqueueWriteBuffer(queue, memory, blocking, offset, size, contents, ...)                 \
    write_table(memory, offset, size, contents)
#define clReleaseMemObject release_table
#define clCreateProgramWithSource(context, count, texts, sizes, result)                            \
    new_program(*(texts), result)
#define clReleaseProgram release_program
#define clCreateKernel name_kernel
#define clSetKernelArg(kernel, index, size, value)                                                 \
    _Generic((value), void *: set_memory, cl_mem *: set_memory, default: set_words)(               \
        kernel, index, size, value)
#define clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, ...)                    \
    record_launch((const recorder *)(queue), kernel, global, local)
#define clCreateCommandQueue(context, device, flags, result)                                       \
    (*(result) = CL_SUCCESS, (cl_command_queue)(context))
#define clBuildProgram(...) CL_SUCCESS
#define clFinish(...) CL_SUCCESS
#define clReleaseCommandQueue(...) CL_SUCCESS
#define clReleaseKernel(...) CL_SUCCESS
/* It would switch the whole process's locale; rd_fft_recipe_make switches the thread's. */
#define setlocale(...) same_locale()
static inline char *same_locale(void) {
    return "C";
}

#define VKFFT_BACKEND 3
#include <vkFFT.h>

static VkFFTResult generate(recorder *r, const rd_fft_problem *problem, VkFFTApplication *app) {
    rd_fft_operand data = {.role = RD_FFT_DATA};
    rd_fft_operand scratch = {.role = RD_FFT_SCRATCH};
    cl_mem data_handle = (cl_mem)&data;
    cl_mem scratch_handle = (cl_mem)&scratch;
    cl_device_id device = (cl_device_id)r;
    cl_context context = (cl_context)r;
    cl_command_queue queue = (cl_command_queue)r;
    const bool inverse = problem->direction == RD_FFT_INVERSE;
    uint64_t bytes = r->batch * problem->length * 2 * rd_dtype_size(problem->dtype);
    const VkFFTConfiguration configuration = {
        .FFTdim = 1,
        .size = {problem->length, 1, 1},
        .coordinateFeatures = 2, /* with 1, the number of rows would be written into the code */
        .numberBatches = r->batch / 2,
        .doublePrecision = problem->dtype == RD_FLOAT64,
        .useUint64 = problem->long_indices,
        .useLUT = 1, /* a device's own sine is too coarse for a ramp filter */
        .makeForwardPlanOnly = !inverse,
        .makeInversePlanOnly = inverse,
        .device = &device,
        .context = &context,
        .buffer = &data_handle,
        .bufferSize = &bytes,
        .userTempBuffer = 1,
        .tempBuffer = &scratch_handle,
        .tempBufferSize = &bytes,
    };
    VkFFTResult result = initializeVkFFT(app, configuration);
    if (result != VKFFT_SUCCESS)
        return result;
    result = VkFFTAppend(app, inverse ? 1 : -1, &(VkFFTLaunchParams){.commandQueue = &queue});
    deleteVkFFT(app);
    return result;
}

rd_status rd_fft_recipe_make(const rd_device_info *device, const rd_fft_problem *problem,
                             rd_fft_recipe *recipe, rd_error *err) {
    /* VkFFT shapes its code to the batch, so it is told of one that fills any device. */
    const size_t busy_samples = (size_t)1 << 23;
    recorder r = {device, recipe, 2 * (2 + busy_samples / problem->length)};
    VkFFTApplication *app = NULL;
    RD_CHECK(RD_ALLOC(app, 1, err));
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const locale_t before = uselocale(plain);
    const VkFFTResult result = generate(&r, problem, app);
    uselocale(before);
    if (plain)
        freelocale(plain);
    free(app);
    if (result != VKFFT_SUCCESS)
        return rd_fail(err, RD_EDEVICE, NULL,
                       "VkFFT cannot transform rows of %zu samples on %s (its error %d)",
                       problem->length, device->name, (int)result);
    return RD_OK;
}

void rd_fft_recipe_free(rd_fft_recipe *recipe) {
    for (size_t i = 0; i < recipe->pass_count; i++) {
        rd_fft_pass *pass = &recipe->passes[i];
        free(pass->text);
        free(pass->kernel);
        for (size_t k = 0; k < pass->operand_count; k++)
            free(pass->operands[k].bytes);
    }
    memset(recipe, 0, sizeof *recipe);
}
