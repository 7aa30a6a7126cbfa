/* What the runtime's files share about devices, queues and buffers. */
#pragma once

#include "operators/runtime/pager.h"
#include "operators/runtime/profile.h"
#include "operators/runtime/program.h"
#include "operators/runtime/transfers.h"

#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>

#define RD_MAX_DEVICES 256
#define RD_LABEL_SIZE 144
#define RD_MAX_SPARES 32
#define RD_MAX_PENDING 256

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

/* An object that rd_device_put has stored for reuse. */
typedef struct {
    char *key;
    void *object;
    void (*destroy)(void *);
} rd_spare;

typedef enum { RD_USUAL_WORK, RD_LONG_WORK, RD_QUEUE_KINDS } rd_queue_kind;

typedef struct rd_known_verdict rd_known_verdict;

struct rd_device {
    rd_runtime *runtime;
    rd_device_info info;
    rd_native native; /* the context is NULL unless the device is in use */
    char *cache_dir;  /* may be NULL */
    bool cache_writable;
    bool runs_on_host;                   /* a CPU, even one that imitates a GPU */
    cl_device_id halves[RD_QUEUE_KINDS]; /* NULL unless it is split; see threads.c */
    rd_pool pool;
    rd_program_cache programs;
    pthread_mutex_t trial_lock; /* held while a verdict is worked out */
    pthread_mutex_t bus_lock;   /* held while pinned pages are copied */
    pthread_mutex_t turn_lock;  /* held while a lane queues a long launch */

    pthread_mutex_t lock; /* for the rest */
    rd_known_verdict *verdicts;
    rd_queue *closed_queues[RD_QUEUE_KINDS];
    int queue_count;
    rd_spare spares[RD_MAX_SPARES]; /* the latest last */
    size_t spare_count;
};

struct rd_runtime {
    rd_device *found, **used;
    size_t found_count, used_count;
    rd_text notice;
    bool poisons_buffers; /* RADOND_POISON */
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
    bool in_use;
} rd_staging;

typedef struct rd_held_table rd_held_table;

/* A command that has been queued, and whose outcome has not been read yet. */
typedef struct {
    cl_event event;
    uint64_t ticket;  /* the queue's latest when it was queued */
    rd_timing timing; /* its start is when it was queued, until the device's times are read */
    bool profiled;
    /* Only for a kernel: its program, which is retained, and what the launch should cost. */
    rd_program *program;
    struct rd_kernel *kernel;
    double work, expected_seconds;
} rd_pending;

/* A queue lives as long as its device, so buffers may point at it. */
struct rd_queue {
    rd_device *device;
    cl_command_queue handle;
    rd_queue_kind kind;
    const rd_device_info *info; /* the device's, except in a trial */
    rd_queue *next_closed;
    int number;
    /* Each use of a buffer draws a ticket; those up to `completed` are done. */
    uint64_t issued, issued_when_opened;
    _Atomic uint64_t completed;
    rd_staging staging;
    rd_held_table *held; /* host copies that queued uploads still read */
    size_t held_bytes;
    rd_profile *profile;
    struct rd_capture *capture;
    rd_report *report;
    bool mixes_precision;
    double shared_piece_seconds; /* above 0 where other lanes of the same work share a GPU */
    const rd_monitor *monitor;
    rd_pending pending[RD_MAX_PENDING]; /* the oldest first */
    size_t pending_count;
    double pending_seconds; /* the sum of their expected_seconds */
    cl_int failure;         /* of the first command that the driver terminated */
    char failed_command[64];
};

#define RD_PIN_BYTES ((size_t)256 << 20)

struct rd_buffer {
    rd_device *device;
    cl_mem memory;
    size_t bytes, capacity;
    atomic_uint refs;
    rd_pager *pager;
    char *pages; /* in place of `memory` */
    bool in_scratch;
    cl_mem *pins; /* one for each RD_PIN_BYTES of the pages, then NULL; see pin_pages */
    /* The rest is under the pool's lock, but for the label, which is under the ledger's. */
    rd_queue *last_queue;
    uint64_t last_ticket;
    bool contended; /* two queues had work on it at once, so the last use tells too little */
    /* The queue that may still be writing it; see rd_buffer_note_use. */
    rd_queue *writer;
    uint64_t write_ticket;
    bool shared; /* a second queue has used it */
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

/* opengl.c: the two properties with which a context shares with the thread's, if that is EGL's. */
rd_status rd_opengl_properties(cl_context_properties properties[4], rd_error *err);

/* process.c */
bool rd_process_is_owned(void);
/* Between these, what a compiler prints on descriptor 2 is dropped, if the process is owned. */
void rd_compiler_mute(void);
void rd_compiler_unmute(void);

/* threads.c: lists the platforms, whose drivers start their threads, and gives their number. */
cl_uint rd_drivers_start(cl_platform_id *platforms, cl_uint capacity);
void rd_device_split(rd_device *device);
void rd_device_release_halves(rd_device *device);

/* device.c */
rd_status rd_device_init(rd_device *device, cl_platform_id platform, cl_device_id id,
                         rd_error *err);
void rd_device_drop_spares(rd_device *device);
void rd_device_destroy(rd_device *device);

/* pool.c */
typedef struct {
    void *start;
    size_t bytes;
} rd_page_range;
/* A buffer in mapped pages, which are unmapped when the driver is done with it. NULL on failure. */
cl_mem rd_memory_over_pages(rd_device *device, rd_page_range whole, void *start, size_t bytes,
                            cl_int *code);
void rd_pool_drain(rd_device *device);
/* Call it for each buffer of a command that is being queued. It first waits for what another queue
 * has yet to write there. A kernel counts as writing until a second queue uses the buffer. */
typedef enum { RD_USE_READ, RD_USE_WRITE, RD_USE_KERNEL } rd_use;
void rd_buffer_note_use(rd_buffer *buffer, rd_queue *queue, rd_use use);

/* pager.c: for a buffer's last release; says whether that has destroyed it. */
bool rd_pager_take_back(rd_buffer *buffer);

/* queue.c */
void rd_queue_destroy_closed(rd_device *device);
/* Call it when everything queued is known to be done. Fails if a command was terminated. */
rd_status rd_queue_note_drained(rd_queue *queue, rd_error *err);
/* A copy of `host` that lasts until the queue has drained. */
rd_status rd_queue_hold(rd_queue *queue, const void *host, size_t bytes, const void **copy,
                        rd_error *err);

/* pending.c: every enqueue call gets rd_queue_next_event's result, and hands its code to
 * rd_queue_note_command. A command without a name is left out of the profile. */
cl_event *rd_queue_next_event(rd_queue *queue);
rd_status rd_queue_note_command(rd_queue *queue, cl_int code, rd_phase phase, const char *name,
                                size_t bytes, rd_error *err);
/* Waits for the `count` oldest pending commands, and reads their outcomes and times. */
void rd_queue_retire(rd_queue *queue, size_t count);
/* Fails if the driver has terminated a command since the queue was opened. */
rd_status rd_queue_check(const rd_queue *queue, rd_error *err);

/* profile.c: `timing` starts at a time of rd_now(). */
void rd_profile_record(const rd_queue *queue, rd_timing timing);
void rd_profile_host_time(rd_queue *queue, rd_phase phase, const char *name, double started);

/* verdict.c */
void rd_device_forget_verdicts(rd_device *device);

/* transfers.c */
void rd_ledger_count(rd_buffer *buffer, rd_phase direction, size_t bytes, rd_traffic_kind kind);

/* buffer.c: fills the whole allocation with bytes that are NaN as float32 and as float64. */
rd_status rd_buffer_poison(rd_queue *queue, rd_buffer *buffer, rd_error *err);
void rd_staging_free(rd_queue *queue);
