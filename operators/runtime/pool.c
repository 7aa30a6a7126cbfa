/* Allocates device memory, and keeps released buffers for the next request. */
#include "operators/runtime/internal.h"

#include <stdio.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define MAX_IDLE_COUNT 256
#define MAX_IDLE_HOST_BYTES ((size_t)2 << 30)
#define ALWAYS_ALLOWED_BYTES ((size_t)64 << 20)

static void CL_CALLBACK unmap(cl_mem memory, void *context) {
    rd_page_range *pages = context;
    (void)memory;
    munmap(pages->start, pages->bytes);
    free(pages);
}

cl_mem rd_memory_over_pages(rd_device *device, rd_page_range whole, void *start, size_t bytes,
                            cl_int *code) {
    rd_page_range *pages = malloc(sizeof *pages);
    *code = CL_OUT_OF_HOST_MEMORY;
    if (!pages)
        return NULL;
    *pages = whole;
    cl_mem memory = clCreateBuffer(device->native.context, CL_MEM_USE_HOST_PTR, bytes, start, code);
    if (memory && (*code = clSetMemObjectDestructorCallback(memory, unmap, pages)) == CL_SUCCESS)
        return memory;
    if (memory)
        clReleaseMemObject(memory);
    free(pages);
    return NULL;
}

/* A CPU device computes in our own mapping, where huge pages spare it most faults and TLB misses.
 */
static cl_mem create_in_huge_pages(rd_device *device, size_t bytes, cl_int *code) {
    const size_t size = rd_round_up(bytes, HUGE_PAGE) + HUGE_PAGE;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *code = CL_OUT_OF_HOST_MEMORY;
    if (start == MAP_FAILED)
        return NULL;
    char *aligned = start + (-(uintptr_t)start & (HUGE_PAGE - 1));
    madvise(aligned, bytes, MADV_HUGEPAGE);
    cl_mem memory =
        rd_memory_over_pages(device, (rd_page_range){start, size}, aligned, bytes, code);
    if (!memory)
        munmap(start, size);
    return memory;
}

static cl_mem create_memory(rd_queue *queue, size_t bytes, cl_int *code) {
    rd_device *device = queue->device;
    const cl_uchar zero = 0;
    if (!device->info.is_gpu && device->info.shares_host_memory && bytes >= HUGE_PAGE)
        return create_in_huge_pages(device, bytes, code);
    cl_mem memory = clCreateBuffer(device->native.context, CL_MEM_READ_WRITE, bytes, NULL, code);
    if (!memory || device->info.shares_host_memory)
        return memory;
    /* GPU drivers allocate at first use. Make that now, while a failure can still be cured. */
    *code = clEnqueueFillBuffer(queue->handle, memory, &zero, 1, 0, 1, 0, NULL, NULL);
    if (*code == CL_SUCCESS)
        return memory;
    clReleaseMemObject(memory);
    return NULL;
}

static void destroy_all(rd_buffer *list) {
    while (list) {
        rd_buffer *buffer = list;
        list = buffer->next_idle;
        clReleaseMemObject(buffer->memory);
        free(buffer);
    }
}

/* Keeps the latest idle buffers that fit `bytes`, and destroys the rest. */
static void trim(rd_pool *pool, size_t bytes) {
    rd_buffer *surplus = NULL;
    pthread_mutex_lock(&pool->lock);
    if (pool->idle_bytes > bytes || pool->idle_count > MAX_IDLE_COUNT) {
        pool->idle_bytes = pool->idle_count = 0;
        for (rd_buffer **link = &pool->idle; *link;) {
            rd_buffer *buffer = *link;
            if (pool->idle_count < MAX_IDLE_COUNT && buffer->capacity <= bytes - pool->idle_bytes) {
                pool->idle_bytes += buffer->capacity;
                pool->idle_count++;
                link = &buffer->next_idle;
            } else {
                *link = buffer->next_idle;
                buffer->next_idle = surplus;
                surplus = buffer;
            }
        }
    }
    pthread_mutex_unlock(&pool->lock);
    destroy_all(surplus);
}

void rd_pool_drain(rd_device *device) {
    trim(&device->pool, 0);
}

static bool is_busy_elsewhere(const rd_buffer *buffer, const rd_queue *queue) {
    return buffer->last_queue && buffer->last_queue != queue &&
           atomic_load(&buffer->last_queue->completed) < buffer->last_ticket;
}

/* With the pool's lock held: the other queue whose write `queue` must wait for, or NULL. */
static rd_queue *unfinished_writer(const rd_buffer *buffer, const rd_queue *queue) {
    rd_queue *writer = buffer->writer;
    return writer && writer != queue && atomic_load(&writer->completed) < buffer->write_ticket
               ? writer
               : NULL;
}

void rd_buffer_note_use(rd_buffer *buffer, rd_queue *queue, rd_use use) {
    pthread_mutex_t *lock = &buffer->device->pool.lock;
    pthread_mutex_lock(lock);
    const rd_queue *writer = unfinished_writer(buffer, queue);
    const uint64_t awaited = buffer->write_ticket;
    if (writer) {
        pthread_mutex_unlock(lock);
        clFinish(writer->handle);
        pthread_mutex_lock(lock);
    }
    /* A queue that has been closed and opened again counts as another. */
    buffer->shared |= buffer->writer && (buffer->writer != queue ||
                                         buffer->write_ticket <= queue->issued_when_opened);
    if (writer && buffer->writer == writer && buffer->write_ticket == awaited)
        buffer->writer = NULL;
    buffer->contended |= is_busy_elsewhere(buffer, queue);
    buffer->last_queue = queue;
    buffer->last_ticket = ++queue->issued;
    if (use == RD_USE_WRITE || (use == RD_USE_KERNEL && !buffer->shared)) {
        buffer->writer = queue;
        buffer->write_ticket = queue->issued;
    }
    pthread_mutex_unlock(lock);
}

static void count_live(rd_pool *pool, size_t bytes) {
    pool->live_bytes += bytes;
    pool->peak_live_bytes = RD_MAX(pool->peak_live_bytes, pool->live_bytes);
}

static rd_buffer *take_idle(rd_queue *queue, size_t bytes) {
    rd_pool *pool = &queue->device->pool;
    rd_buffer **best = NULL;
    rd_buffer *buffer = NULL;
    pthread_mutex_lock(&pool->lock);
    for (rd_buffer **link = &pool->idle; *link; link = &(*link)->next_idle) {
        const size_t capacity = (*link)->capacity;
        if (capacity >= bytes && capacity - bytes <= bytes / 4 &&
            (!best || capacity < (*best)->capacity) && !is_busy_elsewhere(*link, queue))
            best = link;
    }
    if (best) {
        buffer = *best;
        *best = buffer->next_idle;
        buffer->writer = NULL;
        buffer->shared = false;
        pool->idle_count--;
        pool->idle_bytes -= buffer->capacity;
        count_live(pool, buffer->capacity);
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

static size_t room_for_idle(const rd_pool *pool) {
    return pool->limit - RD_MIN(pool->limit, pool->live_bytes);
}

void rd_runtime_limit_pools(rd_runtime *runtime, size_t bytes) {
    for (size_t i = 0; i < runtime->used_count; i++) {
        rd_device *device = runtime->used[i];
        device->pool.limit = RD_MIN(bytes / runtime->used_count, device->info.memory_bytes);
    }
}

/* Books `bytes`, and drops the idle buffers that would then pass the limit, or lift the
 * process's peak by more than half. */
static bool reserve(rd_device *device, size_t bytes) {
    rd_pool *pool = &device->pool;
    size_t room = 0;
    pthread_mutex_lock(&pool->lock);
    const bool fits = bytes <= device->info.memory_bytes - pool->live_bytes;
    if (fits) {
        count_live(pool, bytes);
        const size_t allowed = pool->peak_live_bytes / 2 * 3 + ALWAYS_ALLOWED_BYTES;
        room = RD_MIN(allowed - pool->live_bytes, room_for_idle(pool));
    }
    pthread_mutex_unlock(&pool->lock);
    trim(pool, room);
    return fits;
}

static void unreserve(rd_pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    pool->live_bytes -= bytes;
    pthread_mutex_unlock(&pool->lock);
}

static cl_int try_allocate(rd_queue *queue, size_t bytes, cl_mem *memory) {
    cl_int code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (reserve(queue->device, bytes) && !(*memory = create_memory(queue, bytes, &code)))
        unreserve(&queue->device->pool, bytes);
    return code;
}

static rd_status allocate(rd_queue *queue, size_t bytes, const char *label, cl_mem *memory,
                          rd_error *err) {
    rd_device *device = queue->device;
    const rd_runtime *runtime = device->runtime;
    for (int attempt = 0;; attempt++) {
        const cl_int code = try_allocate(queue, bytes, memory);
        if (!rd_opencl_out_of_memory(code) && code != CL_OUT_OF_RESOURCES)
            return rd_opencl_check(device, code, "allocating memory", err);
        if (attempt == 0)
            rd_device_drop_spares(device);
        else if (!runtime->reclaim || !runtime->reclaim(runtime->reclaim_context, device, bytes))
            break;
        rd_pool_drain(device);
        RD_CHECK(rd_queue_finish(queue, err)); /* queued work holds on to released buffers */
    }
    const size_t available = device->info.memory_bytes - rd_device_memory_in_use(device);
    return rd_fail(err, RD_ETOOBIG, NULL,
                   "%s needs %s, but device %d (%s) has %s available%s; ask for fewer slices or a "
                   "smaller size",
                   label, rd_bytes_text((double)bytes).text, device->info.index, device->info.name,
                   rd_bytes_text((double)available).text,
                   available < bytes ? "" : ", less what other programs hold");
}

rd_status rd_buffer_new(rd_queue *queue, size_t bytes, const char *label, rd_buffer **out,
                        rd_error *err) {
    const rd_device_info *info = &queue->device->info;
    const size_t capacity = RD_MAX(bytes, 1);
    if (!label)
        label = "buffer";
    if (bytes > info->max_buffer_bytes)
        return rd_fail(err, RD_ETOOBIG, NULL,
                       "%s needs %s, but device %d (%s) has at most %s available in one buffer; "
                       "ask for fewer slices or a smaller size",
                       label, rd_bytes_text((double)bytes).text, info->index, info->name,
                       rd_bytes_text((double)info->max_buffer_bytes).text);
    rd_buffer *buffer = take_idle(queue, capacity);
    if (!buffer) {
        RD_CHECK(RD_ALLOC(buffer, 1, err));
        if (allocate(queue, capacity, label, &buffer->memory, err) != RD_OK) {
            free(buffer);
            return rd_error_status(err);
        }
        buffer->device = queue->device;
        buffer->capacity = capacity;
        if (!info->shares_host_memory)
            rd_buffer_note_use(buffer, queue, RD_USE_WRITE); /* create_memory's fill */
    }
    buffer->bytes = bytes;
    atomic_store(&buffer->refs, 1);
    snprintf(buffer->label, sizeof buffer->label, "%s", label);
    rd_status st = RD_OK;
    if (queue->capture) /* which must not show what another request left in the memory */
        st = rd_buffer_zero(queue, buffer, err);
    else if (queue->device->runtime->poisons_buffers)
        st = rd_buffer_poison(queue, buffer, err);
    if (st == RD_OK)
        *out = buffer;
    else
        rd_buffer_release(buffer);
    return st;
}

rd_buffer *rd_buffer_retain(rd_buffer *buffer) {
    if (buffer)
        atomic_fetch_add(&buffer->refs, 1);
    return buffer;
}

static size_t idle_limit(const rd_device_info *info) {
    const size_t share = info->memory_bytes / 4;
    return info->shares_host_memory ? RD_MIN(share, MAX_IDLE_HOST_BYTES) : share;
}

void rd_buffer_release(rd_buffer *buffer) {
    if (!buffer || atomic_fetch_sub(&buffer->refs, 1) != 1 ||
        (buffer->pager && rd_pager_take_back(buffer)))
        return;
    rd_device *device = buffer->device;
    rd_pool *pool = &device->pool;
    pthread_mutex_lock(&pool->lock);
    const bool keep = !buffer->contended;
    pool->live_bytes -= buffer->capacity;
    const size_t room = RD_MIN(room_for_idle(pool), idle_limit(&device->info));
    buffer->next_idle = keep ? pool->idle : NULL;
    if (keep) {
        pool->idle = buffer;
        pool->idle_count++;
        pool->idle_bytes += buffer->capacity;
    }
    pthread_mutex_unlock(&pool->lock);
    if (keep)
        trim(pool, room);
    else
        destroy_all(buffer);
}

size_t rd_device_memory_in_use(rd_device *device) {
    pthread_mutex_lock(&device->pool.lock);
    const size_t bytes = device->pool.live_bytes;
    pthread_mutex_unlock(&device->pool.lock);
    return bytes;
}

size_t rd_buffer_bytes(const rd_buffer *buffer) {
    return buffer->bytes;
}

rd_device *rd_buffer_device(const rd_buffer *buffer) {
    return buffer->device;
}
