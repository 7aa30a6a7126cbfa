#include "operators/engine/engine.h"

#include <unistd.h>

#define T rd_engine_options

static const rd_param params[] = {
    {RD_TEXT(T, device), .automatic = "the fastest GPU, else the CPU",
     .help = "The OpenCL devices to use, as numbered by `radond devices`: 0, or 0,1"},
    {RD_TEXT(T, cache_dir), .automatic = "$XDG_CACHE_HOME/radond or ~/.cache/radond",
     .help = "Where built OpenCL programs are kept"},
    {RD_TEXT(T, scratch_dir),
     .automatic = "in the service's data directory, else $TMPDIR or /var/tmp",
     .help = "Where large uploads and answers wait"},
    {RD_TEXT(T, data_root), .automatic = "none",
     .help = "A folder whose files requests may name, as input=file:PATH"},
    {RD_TEXT(T, output_root), .automatic = "none",
     .help = "A folder in which requests may write their results, as output=file:PATH"},
    {RD_TEXT(T, kernel_dir), .automatic = "none",
     .help = "A folder of kernel specifications, each of which becomes a projector model"},
    {RD_BYTES(T, max_memory), RD_RANGE(1 << 16, 0x1p62),
     .automatic = "half of the host's memory, or of a Slurm job's",
     .help = "The memory that computations may use; larger ones pass through in slabs"},
    {RD_BYTES(T, max_device_memory), RD_RANGE(1 << 16, 0x1p62),
     .automatic = "four fifths of each device's",
     .help = "The part of that which may be on one device"},
    {RD_BYTES(T, max_array_size), RD_RANGE(1, 0x1p62), .fallback = "2T",
     .help = "The largest input or result"},
    {RD_BYTES(T, max_decoded_size), RD_RANGE(1, 0x1p62), .fallback = "4G",
     .help = "The most memory for an input that must be decoded whole, as JSON and PNG are"},
    {RD_INT(T, max_dimension), RD_RANGE(1, INT_MAX), .fallback = "1000000",
     .help = "The most views, rows, bins, slices or pixels along a side"},
    {RD_INT(T, max_iterations), RD_RANGE(1, INT_MAX), .fallback = "100000",
     .help = "The most iterations that a request may ask for"},
    {RD_INT(T, max_json_depth), RD_RANGE(4, 1000), .fallback = "64",
     .help = "The deepest nesting of a JSON document"},
    {0}};

const rd_param_group rd_engine_params = {"devices and limits", params, sizeof(T)};

static size_t slurm_number(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : 0;
}

/* The host's, or as much of it as Slurm has granted. */
static size_t available_memory(void) {
    const size_t host = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    const size_t mebibytes =
        RD_MAX(slurm_number("SLURM_MEM_PER_NODE"),
               slurm_number("SLURM_MEM_PER_CPU") * slurm_number("SLURM_CPUS_ON_NODE"));
    return mebibytes && mebibytes < host >> 20 ? mebibytes << 20 : host;
}

static rd_status settle(const rd_settings *settings, rd_engine *engine, rd_error *err) {
    rd_engine_options *options = &engine->options;
    RD_CHECK(rd_params_read(&rd_engine_params, settings, options, err));
    if (!options->scratch_dir)
        options->scratch_dir = getenv("TMPDIR");
    if (!options->scratch_dir)
        options->scratch_dir = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    if (!options->max_memory)
        options->max_memory = available_memory() / 2;
    if (options->data_root && !(engine->data_root = realpath(options->data_root, NULL)))
        return rd_fail_errno(err, "cannot use --data-root %s", options->data_root);
    if (options->output_root && !(engine->output_root = realpath(options->output_root, NULL)))
        return rd_fail_errno(err, "cannot use --output-root %s", options->output_root);
    if (options->kernel_dir && access(options->kernel_dir, R_OK | X_OK) != 0)
        return rd_fail_errno(err, "cannot use --kernel-dir %s", options->kernel_dir);
    const rd_runtime_options runtime = {.cache_dir = options->cache_dir,
                                        .devices = options->device};
    return engine->runtime ? RD_OK : rd_runtime_open(&runtime, &engine->runtime, err);
}

rd_status rd_engine_open(const rd_settings *settings, rd_runtime *runtime, rd_engine *engine,
                         rd_error *err) {
    *engine = (rd_engine){.runtime = runtime};
    const rd_status st = settle(settings, engine, err);
    if (st == RD_OK)
        rd_runtime_limit_pools(engine->runtime, engine->options.max_memory);
    else
        rd_engine_close(engine);
    return st;
}

void rd_engine_close(rd_engine *engine) {
    if (engine->runtime)
        rd_runtime_close(engine->runtime);
    free(engine->data_root);
    free(engine->output_root);
    *engine = (rd_engine){0};
}

rd_read_options rd_engine_read_options(const rd_engine *engine) {
    return (rd_read_options){.scratch_dir = engine->options.scratch_dir,
                             .max_bytes = engine->options.max_array_size,
                             .max_memory = engine->options.max_decoded_size,
                             .max_decoding = engine->options.max_memory / 4,
                             .max_json_depth = (size_t)engine->options.max_json_depth};
}

void rd_context_attach(const rd_context *context, rd_queue *queue) {
    rd_queue_set_profile(queue, context->profile);
    rd_queue_set_capture(queue, context->capture);
    rd_queue_set_report(queue, context->report);
    rd_queue_set_monitor(queue, context->monitor);
    rd_report_text(context->report, "device", rd_queue_info(queue)->name);
}

rd_status rd_context_queue(const rd_context *context, size_t nth, rd_queue **out, rd_error *err) {
    const rd_runtime *runtime = context->engine->runtime;
    rd_device *device = rd_runtime_device(runtime, (context->first_device + nth) %
                                                       rd_runtime_device_count(runtime));
    RD_CHECK((context->is_long ? rd_queue_open_for_long_work : rd_queue_open)(device, out, err));
    rd_context_attach(context, *out);
    return RD_OK;
}
