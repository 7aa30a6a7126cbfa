/* CUDA allocates a block and exports it as a file descriptor, which OpenCL imports. CUDA's driver
 * is loaded at run time, so the few of its types that are needed are declared here. */
#include "operators/runtime/internal.h"
#include "operators/runtime/sharing.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

typedef unsigned long long handle;
enum { PINNED = 1, AS_DESCRIPTOR = 1, ON_DEVICE = 1, READ_WRITE = 3, GRANULE = 2 << 20 };
enum { DEVICE_UUID = 0x106A, IMPORT_DESCRIPTOR = 0x2060, UUID_BYTES = 16 }; /* OpenCL's */

typedef struct {
    int type, handle_types, place, device;
    void *windows_only;
    char flags[8];
} allocation;

typedef struct {
    int place, device, flags;
} access_rights;

static void *driver;

static void load_driver(void) {
    driver = dlopen("libcuda.so.1", RTLD_NOW);
}

/* Each gives 0 for success. */
int cuInit(unsigned flags);
int cuDeviceGetUuid(char *uuid, int device);
int cuMemCreate(handle *memory, size_t bytes, const allocation *kind, handle flags);
int cuMemRelease(handle memory);
int cuMemAddressReserve(handle *pointer, size_t bytes, size_t alignment, handle hint, handle flags);
int cuMemAddressFree(handle pointer, size_t bytes);
int cuMemMap(handle pointer, size_t bytes, size_t offset, handle memory, handle flags);
int cuMemUnmap(handle pointer, size_t bytes);
int cuMemSetAccess(handle pointer, size_t bytes, const access_rights *rights, size_t count);
int cuMemExportToShareableHandle(void *shared, handle memory, int type, handle flags);
#define CUDA(name, ...) ((__typeof__(name) *)dlsym(driver, #name))(__VA_ARGS__)

/* CUDA's number for the device, or -1. */
static int find_in_cuda(const rd_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char ours[UUID_BYTES], theirs[UUID_BYTES];
    if (!strstr(device->info.extensions, "cl_khr_external_memory_opaque_fd") ||
        clGetDeviceInfo(device->native.device, DEVICE_UUID, sizeof ours, ours, NULL) != CL_SUCCESS)
        return -1;
    pthread_once(&once, load_driver);
    if (!driver || CUDA(cuInit, 0))
        return -1;
    for (int i = 0; CUDA(cuDeviceGetUuid, theirs, i) == 0; i++)
        if (memcmp(ours, theirs, sizeof ours) == 0)
            return i;
    return -1;
}

static int map_block(rd_shared_block *block, int *descriptor) {
    const allocation kind = {PINNED, AS_DESCRIPTOR, ON_DEVICE, .device = block->cuda_device};
    const access_rights rights = {ON_DEVICE, block->cuda_device, READ_WRITE};
    handle memory = 0;
    int code = CUDA(cuMemCreate, &memory, block->bytes, &kind, 0);
    if (code)
        return code;
    code = CUDA(cuMemAddressReserve, &block->pointer, block->bytes, 0, 0, 0);
    code = code ? code : CUDA(cuMemMap, block->pointer, block->bytes, 0, memory, 0);
    code = code ? code : CUDA(cuMemSetAccess, block->pointer, block->bytes, &rights, 1);
    code = code ? code : CUDA(cuMemExportToShareableHandle, descriptor, memory, AS_DESCRIPTOR, 0);
    CUDA(cuMemRelease, memory); /* the mapping keeps it */
    return code;
}

rd_status rd_cuda_block_new(rd_device *device, size_t bytes, rd_shared_block *block, int *another,
                            rd_error *err) {
    cl_mem (*import)(cl_context, const cl_ulong *, cl_mem_flags, size_t, void *, cl_int *) =
        dlsym(RTLD_DEFAULT, "clCreateBufferWithProperties");
    *block = (rd_shared_block){.bytes = rd_round_up(bytes, GRANULE),
                               .cuda_device = find_in_cuda(device)};
    if (!import || block->cuda_device < 0)
        return rd_fail(err, RD_EDEVICE, NULL, "%s shares no memory with CUDA", device->info.name);
    int descriptor = -1;
    cl_int code = map_block(block, &descriptor);
    if (another)
        *another = dup(descriptor);
    if (code == 0) /* OpenCL takes over the descriptor */
        block->memory =
            import(device->native.context, (cl_ulong[]){IMPORT_DESCRIPTOR, descriptor, 0},
                   CL_MEM_READ_WRITE, block->bytes, NULL, &code);
    if (block->memory)
        return RD_OK;
    if (descriptor >= 0)
        close(descriptor);
    rd_shared_block_free(block);
    return rd_fail(err, RD_EDEVICE, NULL, "sharing %s with CUDA failed, with the code %d",
                   rd_bytes_text((double)bytes).text, code);
}

void rd_shared_block_free(rd_shared_block *block) {
    if (block->memory)
        clReleaseMemObject(block->memory);
    if (block->pointer) {
        CUDA(cuMemUnmap, block->pointer, block->bytes);
        CUDA(cuMemAddressFree, block->pointer, block->bytes);
    }
    *block = (rd_shared_block){0};
}
