/* The programs that a device has in memory. */
#include "operators/base/clock.h"
#include "operators/runtime/compiled.h"

#include <stdio.h>

#define MAX_PROGRAMS 256
#define NOTICEABLE_SECONDS 1e-3

rd_program *rd_program_retain(rd_program *program) {
    atomic_fetch_add(&program->refs, 1);
    return program;
}

void rd_program_release(rd_program *program) {
    if (!program || atomic_fetch_sub(&program->refs, 1) != 1)
        return;
    while (program->kernels) {
        rd_kernel *kernel = program->kernels;
        program->kernels = kernel->next;
        rd_kernel_forget_launches(kernel);
        clReleaseKernel(kernel->handle);
        pthread_mutex_destroy(&kernel->lock);
        free(kernel->parameters);
        free(kernel);
    }
    if (program->handle)
        clReleaseProgram(program->handle);
    pthread_mutex_destroy(&program->kernels_lock);
    rd_recipe_free(&program->rendered);
    rd_text_free(&program->log);
    free(program->alias);
    free(program);
}

static void release_list(rd_program *list) {
    while (list) {
        rd_program *program = list;
        list = program->next;
        rd_program_release(program);
    }
}

static bool is_known_as(const rd_program *program, const char *key) {
    return (program->alias && strcmp(program->alias, key) == 0) ||
           strcmp(program->digest.hex, key) == 0;
}

/* With the lock held: finds a program by its alias or its digest, waiting while it is built. */
static rd_program *find(rd_program_cache *cache, const char *key) {
    for (rd_program **link = &cache->first; *link;) {
        rd_program *program = *link;
        if (!is_known_as(program, key)) {
            link = &program->next;
        } else if (program->building) {
            pthread_cond_wait(&cache->built, &cache->lock);
            link = &cache->first;
        } else {
            *link = program->next;
            program->next = cache->first;
            cache->first = program;
            program->hits++;
            cache->counts.memory_hits++;
            return rd_program_retain(program);
        }
    }
    return NULL;
}

/* With the lock held: unlinks the finished programs past the first `kept`, and `failed`. */
static rd_program *unlink_surplus(rd_program_cache *cache, size_t kept, const rd_program *failed) {
    rd_program *surplus = NULL;
    size_t position = 0;
    for (rd_program **link = &cache->first; *link; position++) {
        rd_program *program = *link;
        if (program == failed || (position >= kept && !program->building)) {
            *link = program->next;
            program->next = surplus;
            surplus = program;
        } else {
            link = &program->next;
        }
    }
    return surplus;
}

static rd_status build(rd_program *program, rd_error *err) {
    rd_program_cache *cache = &program->device->programs;
    const double started = rd_now();
    const rd_status st = program->rendered.bypass_cache ? rd_program_compile(program, err)
                                                        : rd_disk_cache_obtain(program, err);
    program->seconds = rd_now() - started;
    pthread_mutex_lock(&cache->lock);
    program->building = false;
    if (st == RD_OK)
        ++*(program->from_disk ? &cache->counts.disk_hits : &cache->counts.builds);
    rd_program *surplus = unlink_surplus(cache, MAX_PROGRAMS, st == RD_OK ? NULL : program);
    pthread_cond_broadcast(&cache->built);
    pthread_mutex_unlock(&cache->lock);
    release_list(surplus);
    return st;
}

/* Gives the cached twin of `fresh`, or else enters `fresh` as being built. */
static rd_program *find_or_enter(rd_program *fresh) {
    rd_program_cache *cache = &fresh->device->programs;
    pthread_mutex_lock(&cache->lock);
    rd_program *twin = find(cache, fresh->digest.hex);
    if (!twin) {
        fresh->building = true;
        fresh->next = cache->first;
        cache->first = rd_program_retain(fresh);
    }
    pthread_mutex_unlock(&cache->lock);
    return twin;
}

static rd_status obtain(rd_queue *queue, const rd_recipe *recipe, const char *alias,
                        rd_program **out, rd_error *err) {
    const double started = rd_now();
    rd_status st = RD_OK;
    rd_program *fresh = NULL;
    rd_program *twin = NULL;
    RD_CHECK(RD_ALLOC(fresh, 1, err));
    atomic_init(&fresh->refs, 1);
    pthread_mutex_init(&fresh->kernels_lock, NULL);
    fresh->device = queue->device;
    fresh->alias = alias ? strdup(alias) : NULL;
    RD_TRY(rd_recipe_render(recipe, &fresh->rendered, err));
    fresh->first_cut = rd_first_cut_of(&fresh->rendered);
    fresh->digest = rd_recipe_digest(&fresh->rendered, queue->device);
    if (recipe->bypass_cache || !(twin = find_or_enter(fresh)))
        st = build(fresh, err);
    rd_profile_host_time(queue, RD_PHASE_BUILD, recipe->sources[0].name, started);
    RD_TRY(st);
    if (recipe->keep_dir)
        RD_TRY(rd_program_keep(twin ? twin : fresh, recipe->keep_dir, err));
    *out = rd_program_retain(twin ? twin : fresh);
done:
    rd_program_release(twin);
    rd_program_release(fresh); /* NOLINT(clang-analyzer-unix.Malloc): counted references */
    return st;
}

rd_status rd_program_build(rd_queue *queue, const rd_recipe *recipe, rd_program **out,
                           rd_error *err) {
    return obtain(queue, recipe, NULL, out, err);
}

rd_status rd_program_prelude_options(const rd_device *device, rd_dtype dtype, rd_text *options,
                                     rd_error *err) {
    const bool wide = dtype == RD_FLOAT64;
    if (wide && !device->info.has_float64)
        return rd_fail(err, RD_EINVALID, "dtype",
                       "device %d (%s) cannot compute in float64; use float32 or another device",
                       device->info.index, device->info.name);
    rd_text_printf(options, "-DRD_REAL=%s -DRD_FLOAT64=%d -DRD_GPU=%d", wide ? "double" : "float",
                   wide, device->info.is_gpu);
    return rd_text_check(options, err);
}

static rd_status obtain_embedded(rd_queue *queue, const rd_call *call, const char *preamble,
                                 const char *alias, rd_program **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_text options = {0};
    const rd_embedded *file = rd_embedded_find(rd_kernel_files, call->source);
    if (!file)
        return rd_fail(err, RD_EINTERNAL, NULL, "%s is not among the embedded kernels",
                       call->source);
    RD_TRY(rd_program_prelude_options(queue->device, call->dtype, &options, err));
    rd_text_puts(&options, " " RD_IN_PIECES_OPTION " -w"); /* warnings are of no use to a user */
    if (call->options && *call->options)
        rd_text_printf(&options, " %s", call->options);
    RD_TRY(rd_text_check(&options, err));
    const rd_recipe recipe = {.sources = &(rd_source_file){file->path, file->data},
                              .source_count = 1,
                              .options = options.data,
                              .preamble = preamble};
    if ((st = obtain(queue, &recipe, alias, out, err)) == RD_EINVALID)
        st = err->status = RD_EDEVICE; /* not the user's fault */
done:
    rd_text_free(&options);
    return st;
}

static rd_status obtain_variant(rd_queue *queue, const rd_program *program, const char *preamble,
                                const char *alias, rd_program **out, rd_error *err) {
    rd_recipe recipe = program->rendered;
    recipe.preamble = preamble;
    return obtain(queue, &recipe, alias, out, err);
}

rd_status rd_program_for_call(rd_queue *queue, const rd_call *call, const char *preamble,
                              rd_program **out, rd_error *err) {
    rd_program_cache *cache = &queue->device->programs;
    rd_status st = RD_OK;
    char *alias = NULL;
    if (call->program && call->program->device != queue->device)
        return rd_fail(err, RD_EINTERNAL, NULL, "%s was built for another device", call->kernel);
    if (call->program && !*preamble) {
        *out = rd_program_retain(call->program);
        return RD_OK;
    }
    RD_CHECK(rd_string_printf(&alias, err, "%d %s\n%s\n%s", call->dtype == RD_FLOAT64,
                              call->program ? call->program->digest.hex : call->source,
                              call->options ? call->options : "", preamble));
    const double started = rd_now();
    pthread_mutex_lock(&cache->lock);
    *out = find(cache, alias);
    pthread_mutex_unlock(&cache->lock);
    if (*out && rd_now() - started > NOTICEABLE_SECONDS)
        rd_profile_host_time(queue, RD_PHASE_BUILD, "(waiting)", started);
    if (!*out)
        st = call->program ? obtain_variant(queue, call->program, preamble, alias, out, err)
                           : obtain_embedded(queue, call, preamble, alias, out, err);
    free(alias);
    return st;
}

static rd_status add_kernel(rd_program *program, const char *name, rd_kernel **out, rd_error *err) {
    cl_device_id id = program->device->native.device;
    cl_ulong local_bytes = 0;
    cl_int code = CL_SUCCESS;
    cl_kernel handle = clCreateKernel(program->handle, name, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return rd_fail(err, RD_EINVALID, "kernel", "%s defines no kernel named '%s'",
                       program->rendered.sources[0].name, name);
    RD_CHECK(rd_opencl_check(program->device, code, "creating a kernel", err));
    rd_kernel *kernel = calloc(1, sizeof *kernel + strlen(name) + 1);
    if (!kernel) {
        clReleaseKernel(handle);
        return rd_fail_memory(err);
    }
    memcpy(kernel->name, name, strlen(name) + 1);
    pthread_mutex_init(&kernel->lock, NULL);
    kernel->handle = handle;
    kernel->max_group_size = program->device->info.max_group_size;
    clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof kernel->arg_count, &kernel->arg_count, NULL);
    clGetKernelWorkGroupInfo(handle, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof kernel->max_group_size,
                             &kernel->max_group_size, NULL);
    clGetKernelWorkGroupInfo(handle, id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                             sizeof kernel->required_group, kernel->required_group, NULL);
    clGetKernelWorkGroupInfo(handle, id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes,
                             NULL);
    kernel->local_bytes = (size_t)local_bytes;
    kernel->next = program->kernels;
    *out = program->kernels = kernel;
    return RD_OK;
}

rd_status rd_program_kernel(rd_program *program, const char *name, rd_kernel **out, rd_error *err) {
    pthread_mutex_lock(&program->kernels_lock);
    rd_kernel *kernel = program->kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    const rd_status st = kernel ? RD_OK : add_kernel(program, name, &kernel, err);
    pthread_mutex_unlock(&program->kernels_lock);
    *out = kernel;
    return st;
}

const rd_recipe *rd_program_source(const rd_program *program) {
    return &program->rendered;
}

const char *rd_program_log(const rd_program *program) {
    return rd_text_string(&program->log);
}

static rd_program_info describe(const rd_program *program) {
    return (rd_program_info){.name = program->rendered.sources[0].name,
                             .hash = program->digest.hex,
                             .options = program->rendered.options,
                             .link_options = program->rendered.link_options,
                             .log = rd_text_string(&program->log),
                             .device = program->device->info.index,
                             .hits = program->hits,
                             .from_disk = program->from_disk,
                             .seconds = program->seconds};
}

rd_program_counts rd_runtime_programs(rd_runtime *runtime,
                                      void (*visit)(void *context, const rd_program_info *program),
                                      void *context) {
    rd_program_counts sum = {0};
    for (size_t i = 0; i < runtime->used_count; i++) {
        rd_program_cache *cache = &runtime->used[i]->programs;
        pthread_mutex_lock(&cache->lock);
        sum.builds += cache->counts.builds;
        sum.memory_hits += cache->counts.memory_hits;
        sum.disk_hits += cache->counts.disk_hits;
        for (const rd_program *program = cache->first; visit && program; program = program->next)
            if (!program->building) {
                const rd_program_info info = describe(program);
                visit(context, &info);
            }
        pthread_mutex_unlock(&cache->lock);
    }
    return sum;
}

void rd_program_cache_clear(rd_device *device) {
    pthread_mutex_lock(&device->programs.lock);
    rd_program *all = unlink_surplus(&device->programs, 0, NULL);
    device->programs.counts = (rd_program_counts){0};
    pthread_mutex_unlock(&device->programs.lock);
    release_list(all);
}

void rd_runtime_forget_programs(rd_runtime *runtime) {
    for (size_t i = 0; i < runtime->used_count; i++) {
        rd_device_drop_spares(runtime->used[i]);
        rd_program_cache_clear(runtime->used[i]);
        rd_device_forget_verdicts(runtime->used[i]);
        rd_disk_cache_clear(runtime->used[i]);
    }
}
