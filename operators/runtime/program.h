/* OpenCL programs, cached in memory and on disk. A program serves one device and any thread. */
#pragma once

#include "operators/base/hash.h"
#include "operators/base/space.h"
#include "operators/base/text.h"
#include "operators/runtime/queue.h"

typedef struct rd_program rd_program;

typedef struct {
    const char *name; /* as #include and the compiler's log give it */
    const char *text;
} rd_source_file;

/* The files that an #include may mean: the one beside the including file goes first. */
typedef struct {
    char beside[512];
    const char *as_written; /* the end of `beside` */
} rd_include_names;

/* False when the line, which ends at a newline or a NUL, is not an #include. */
bool rd_include_parse(const char *includer, const char *line, rd_include_names *names);

/* A build option for a program that finds its groups rightly in a launch that is cut into pieces,
 * as kernels/include/prelude.h then does. */
#define RD_IN_PIECES_OPTION "-DRD_IN_PIECES"

/* In place of a constant's type: the program's RD_REAL. */
#define RD_CONSTANT_REAL RD_DTYPE_COUNT

/* Becomes `__constant T name[count]` ahead of each source. */
typedef struct {
    const char *name;
    rd_dtype dtype; /* float32, float64, int32 or RD_CONSTANT_REAL */
    const double *values;
    size_t count;
} rd_constant;

typedef struct {
    const rd_source_file *sources;
    size_t source_count;
    /* What #include finds, besides the embedded files. */
    const rd_source_file *headers;
    size_t header_count;
    const char *options;
    /* NULL builds in one step. Otherwise each source is compiled alone, and all are linked. */
    const char *link_options;
    const char *preamble; /* text to put ahead of each source */
    const rd_constant *constants;
    size_t constant_count;
    bool fast_math;
    bool bypass_cache;
    const char *keep_dir; /* receives the rendered source, the log and the binary */
} rd_recipe;

/* This hashes the sources, so keep the program for as long as it is launched. The time counts as
 * the queue's build time. A compiler's error gives RD_EINVALID, with its log. */
rd_status rd_program_build(rd_queue *queue, const rd_recipe *recipe, rd_program **out,
                           rd_error *err);
rd_program *rd_program_retain(rd_program *program);
void rd_program_release(rd_program *program);
/* Appends the definitions that kernels/include/prelude.h needs. Fails when the device lacks the
 * precision. */
rd_status rd_program_prelude_options(const rd_device *device, rd_dtype dtype, rd_text *options,
                                     rd_error *err);

typedef struct {
    const char *name, *hash, *options, *link_options, *log;
    int device;
    uint64_t hits;
    bool from_disk;
    double seconds; /* to build or load */
} rd_program_info;

/* The texts as the compiler got them; as a recipe, they make the same program. */
const rd_recipe *rd_program_source(const rd_program *program);
const char *rd_program_log(const rd_program *program);
/* Appends the driver's binary, if it gives one. */
bool rd_program_binary(const rd_program *program, rd_text *binary);

typedef struct {
    uint64_t builds, memory_hits, disk_hits;
} rd_program_counts;

/* Adds up the counts of every device. `visit` may be NULL; it must not call the runtime. */
rd_program_counts rd_runtime_programs(rd_runtime *runtime,
                                      void (*visit)(void *context, const rd_program_info *program),
                                      void *context);
/* Empties the caches, in memory and on disk, and resets the counts. */
void rd_runtime_forget_programs(rd_runtime *runtime);
