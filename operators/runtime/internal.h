/* What the runtime's files share about devices, queues and buffers. */
#pragma once

#include "operators/runtime/buffer.h"
#include "operators/runtime/profile.h"
#include "operators/runtime/program.h"
#include "operators/runtime/transfers.h"

#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>

#define RD_MAX_DEVICES 256
#define RD_LABEL_SIZE 144
#define RD_SHELF_SIZE 32
#define RD_MAX_PENDING_SPANS 256

typedef struct {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
} rd_native;

typedef struct {
    char label[RD_LABEL_SIZE];
    rd_traffic traffic;
} rd_labelled_traffic;

typedef struct {
    pthread_mutex_t lock;
    rd_traffic_totals totals;
    rd_labelled_traffic *labels;
    size_t count;
} rd_ledger;

typedef struct {
    pthread_mutex_t lock;
    rd_buffer *idle; /* the latest first */
    size_t idle_count, idle_bytes, live_bytes, peak_live_bytes;
    size_t limit; /* that idle buffers may not lift the total above */
} rd_pool;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t built;
    rd_program *first; /* the latest used first */
    rd_program_counts counts;
} rd_program_cache;

typedef struct {
    char *key;
    void *object;
    void (*destroy)(void *);
} rd_shelved;

typedef enum { RD_CREW_USUAL, RD_CREW_LONG_WORK, RD_CREW_COUNT } rd_crew;

struct rd_device {
    rd_runtime *runtime;
    rd_device_info info;
    rd_native native; /* the context is NULL unless the device is in use */
    char *cache_dir;  /* may be NULL */
    bool cache_writable;
    cl_device_id crews[RD_CREW_COUNT]; /* NULL unless it is split; see threads.c */
    rd_pool pool;
    rd_program_cache programs;

    pthread_mutex_t lock; /* for the rest */
    rd_queue *closed_queues[RD_CREW_COUNT];
    int queue_count;
    rd_shelved shelf[RD_SHELF_SIZE]; /* the latest last */
    size_t shelf_count;
};

struct rd_runtime {
    rd_device *found, **used;
    size_t found_count, used_count;
    rd_text notice;
    rd_ledger ledger;
    rd_reclaim_fn *reclaim;
    void *reclaim_context;
};

/* Pinned host memory. */
typedef struct {
    cl_mem memory;
    void *host;
    size_t bytes;
    uint64_t ticket; /* of the last upload from it */
    bool lent;
} rd_staging;

typedef struct rd_held_table rd_held_table;

typedef struct {
    cl_event event;
    rd_span span; /* starts, for now, when it was queued */
} rd_pending_span;

/* A queue lives as long as its device, so buffers may point at it. */
struct rd_queue {
    rd_device *device;
    cl_command_queue handle;
    rd_crew crew;
    rd_queue *next_closed;
    int number;
    /* Each use of a buffer draws a ticket; those up to `completed` are done. */
    uint64_t issued;
    _Atomic uint64_t completed;
    rd_staging staging;
    rd_held_table *held; /* host copies that queued uploads still read */
    size_t held_bytes;
    rd_profile *profile;
    struct rd_capture *capture;
    rd_pending_span pending[RD_MAX_PENDING_SPANS];
    size_t pending_count;
};

struct rd_buffer {
    rd_device *device;
    cl_mem memory;
    size_t bytes, capacity;
    atomic_uint refs;
    /* The rest is under the pool's lock, but for the label, which is under the ledger's. */
    rd_queue *last_queue;
    uint64_t last_ticket;
    bool contended; /* two queues had work on it at once, so the last use tells too little */
    rd_buffer *next_idle;
    char label[RD_LABEL_SIZE];
};

/* failure.c */
void rd_error_set_opencl(rd_error *err, const rd_device *device, cl_int code, const char *action);
bool rd_opencl_out_of_memory(cl_int code);
static inline rd_status rd_opencl_check(const rd_device *device, cl_int code, const char *action,
                                        rd_error *err) {
    if (code == CL_SUCCESS)
        return RD_OK;
    rd_error_set_opencl(err, device, code, action);
    return rd_error_status(err);
}

/* drivers.c: lists the platforms, having prepared the process for their drivers. */
rd_status rd_drivers_load(const char *cache_root, cl_platform_id *platforms, cl_uint capacity,
                          cl_uint *count, rd_error *err);
bool rd_nvidia_driver_present(void);

/* threads.c: lists the platforms, whose drivers start their threads, and gives their number. */
cl_uint rd_drivers_start(cl_platform_id *platforms, cl_uint capacity);
void rd_crews_form(rd_device *device);
void rd_crews_dismiss(rd_device *device);

/* device.c */
rd_status rd_device_init(rd_device *device, cl_platform_id platform, cl_device_id id,
                         rd_error *err);
void rd_device_clear_shelf(rd_device *device);
void rd_device_destroy(rd_device *device);

/* pool.c */
void rd_pool_drain(rd_device *device);
/* Call it for each buffer of a command that is being queued. */
void rd_buffer_note_use(rd_buffer *buffer, rd_queue *queue);

/* queue.c */
void rd_queue_destroy_closed(rd_device *device);
/* Call it when everything queued is known to be done. */
void rd_queue_note_drained(rd_queue *queue);
/* A copy of `host` that lasts until the queue has drained. */
rd_status rd_queue_hold(rd_queue *queue, const void *host, size_t bytes, const void **copy,
                        rd_error *err);

/* profile.c: pass rd_span_event's result to an enqueue call, and that call's code to
 * rd_span_queued. */
cl_event *rd_span_event(rd_queue *queue);
rd_status rd_span_queued(rd_queue *queue, cl_int code, rd_phase phase, const char *name,
                         size_t bytes, rd_error *err);
void rd_span_on_host(rd_queue *queue, rd_phase phase, const char *name, double started);
/* Waits for the first `count` pending spans, and hands them to the profile. */
void rd_spans_collect(rd_queue *queue, size_t count);

/* transfers.c */
void rd_ledger_count(rd_buffer *buffer, rd_phase direction, size_t bytes, rd_traffic_kind kind);

/* buffer.c */
void rd_staging_free(rd_queue *queue);
