/* What the runtime's files share about programs and their kernels. */
#pragma once

#include "operators/base/embedded.h"
#include "operators/runtime/internal.h"
#include "operators/runtime/launch.h"

/* A kernel's latest launch on one queue. */
typedef struct rd_latest_launch {
    struct rd_latest_launch *next;
    const rd_queue *queue;
    cl_event event;
} rd_latest_launch;

typedef struct rd_kernel rd_kernel;
struct rd_kernel {
    rd_kernel *next;
    pthread_mutex_t lock; /* arguments are state of the kernel, until the call is queued */
    cl_kernel handle;
    cl_uint arg_count;
    size_t max_group_size, required_group[3], local_bytes;
    _Atomic double seconds_per_work; /* as measured; 0 before that */
    rd_parameter *parameters;        /* read on first use, under the lock */
    size_t widest[2];         /* of its grids so far, without and with an offset; under the lock */
    rd_latest_launch *latest; /* under the lock */
    char name[];
};

struct rd_program {
    rd_device *device;
    atomic_uint refs;
    rd_recipe rendered;
    rd_digest digest;
    cl_program handle;
    rd_text log;
    bool from_disk;
    double seconds;
    int first_cut; /* the lowest dimension along which its launches may be cut; 3 for none */
    pthread_mutex_t kernels_lock;
    rd_kernel *kernels;

    /* The rest is under the cache's lock. */
    rd_program *next;
    char *alias; /* a short name for finding it without hashing the sources, or NULL */
    bool building;
    uint64_t hits;
};

/* A launch as the device takes it. */
typedef struct {
    rd_program *program;
    rd_kernel *kernel;
    cl_uint rank;
    size_t global[3], local[3], offset[3];
    int first_cut; /* as in rd_program */
} rd_dispatch;

/* render.c: a copy that owns its texts, with the includes, constants, preamble and fast math folded
 * into sources and options. */
rd_status rd_recipe_render(const rd_recipe *recipe, rd_recipe *rendered, rd_error *err);
void rd_recipe_free(rd_recipe *rendered);
rd_digest rd_recipe_digest(const rd_recipe *rendered, const rd_device *device);
void rd_hash_device(rd_hash *hash, const rd_device *device);

/* compile.c: each of the first two sets program->handle. */
rd_status rd_program_compile(rd_program *program, rd_error *err);
bool rd_program_load_binary(rd_program *program, const void *binary, size_t size);
rd_status rd_program_keep(const rd_program *program, const char *folder, rd_error *err);

/* build_log.c: appends the log of compiling `rendered`, with the author's files and lines. */
void rd_build_log_append(rd_text *out, const char *log, const char *rendered);

/* disk_cache.c: loads the program, or compiles and stores it. */
rd_status rd_disk_cache_obtain(rd_program *program, rd_error *err);
void rd_disk_cache_clear(const rd_device *device);
/* Makes a folder for this account alone, unless it exists. Says whether it can be written to. */
bool rd_disk_cache_make_folder(const char *path);
/* Writes an entry for this account alone. A failure only costs time later. */
void rd_disk_cache_write(const rd_device *device, const char *path, const rd_text *entry);

/* program.c */
void rd_program_cache_clear(rd_device *device);
/* The call's program, with `preamble`, which may be empty, ahead of its sources. */
rd_status rd_program_for_call(rd_queue *queue, const rd_call *call, const char *preamble,
                              rd_program **out, rd_error *err);
/* The kernel lives as long as the program. */
rd_status rd_program_kernel(rd_program *program, const char *name, rd_kernel **out, rd_error *err);

/* dispatch.c: the caller releases dispatch->program, also after a failure. */
rd_status rd_dispatch_prepare(rd_queue *queue, const rd_call *call, rd_dispatch *dispatch,
                              rd_error *err);

/* pieces.c: queues the dispatch, in as many launches as keep each short. */
rd_status rd_dispatch_enqueue(rd_queue *queue, const rd_call *call, const rd_dispatch *dispatch,
                              rd_error *err);

int rd_first_cut_of(const rd_recipe *rendered);
void rd_kernel_note_time(const rd_pending *launch, double seconds);

/* widening.c: call the first with the kernel's lock held, and its arguments set. */
cl_int rd_kernel_enqueue(rd_queue *queue, const rd_dispatch *piece, cl_event *event);
void rd_kernel_forget_launches(rd_kernel *kernel);

/* launch.c: queues one launch, with the sizes of `piece`. */
rd_status rd_dispatch_launch(rd_queue *queue, const rd_call *call, const rd_dispatch *piece,
                             rd_error *err);

/* capture.c: rd_dispatch_enqueue with a record; and the note on a call that got no dispatch. */
rd_status rd_capture_enqueue(rd_queue *queue, const rd_call *call, const rd_dispatch *dispatch,
                             rd_error *err);
void rd_capture_refused(rd_queue *queue, const rd_call *call, const rd_error *cause);

#define RD_VERDICT_SUFFIX ".verdict"

extern const rd_embedded rd_kernel_files[];
