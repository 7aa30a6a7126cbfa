/* The arrays that one computation reads, each under the name of its parameter. */
#pragma once

#include "operators/engine/engine.h"
#include "operators/io/input/open.h"
#include "operators/io/output/output.h"

/* Arrays that are known by name, as those of the service's store are. */
typedef struct {
    void *context;
    rd_status (*open)(void *context, const char *name, rd_dataset **out, rd_error *err);
    /* These two are NULL where someone else will store the result. */
    rd_status (*check_output)(void *context, const char *name, rd_error *err);
    rd_status (*open_output)(void *context, const char *name, const rd_space *space,
                             rd_output **out, rd_error *err);
} rd_named_arrays;

typedef struct rd_input_array {
    char *role;
    char *name;     /* for the record: of the first file, or of the stored array */
    bool is_stored; /* it is one of the named arrays */
    rd_source *sources;
    size_t source_count;
    char *path; /* of a file under --data-root */
    rd_dataset *dataset;
    struct rd_input_array *next;
} rd_input_array;

/* Start it with the first four members. `settings` say how files are read. */
typedef struct {
    const rd_engine *engine;
    const rd_named_arrays *named; /* or NULL */
    const rd_settings *settings;
    rd_report *report;
    rd_input_array *first;
    rd_settings guesses;   /* of a scanner's settings that came as a file of their own */
    bool angles_from_file; /* a scanner wrote them, so their number may need mending */
} rd_inputs;

#define RD_FILE_PREFIX "file:"
bool rd_is_file_name(const char *name);
/* The file that "file:PATH" names under --data-root. The caller frees its path. */
rd_status rd_engine_find_file(const rd_engine *engine, const char *parameter, const char *name,
                              rd_source *file, rd_error *err);

/* What the sources point to outlives the inputs. */
rd_status rd_inputs_add_files(rd_inputs *inputs, const char *role, const rd_source *files,
                              size_t count, rd_error *err);
rd_status rd_inputs_add_json(rd_inputs *inputs, const char *role, const cJSON *value,
                             rd_error *err);
/* A stored array, or "file:PATH" under --data-root. */
rd_status rd_inputs_add_named(rd_inputs *inputs, const char *role, const char *name, rd_error *err);
/* A caller's own array, which outlives the inputs. */
rd_status rd_inputs_add_frames(rd_inputs *inputs, const char *role, rd_frames *frames,
                               rd_error *err);

/* The latest with this role, or NULL. */
rd_dataset *rd_inputs_get(const rd_inputs *inputs, const char *role);
rd_status rd_inputs_need_data(const rd_inputs *inputs, rd_error *err);
/* Of the roles, and of the files' names, sizes and times. */
rd_digest rd_inputs_digest(const rd_inputs *inputs);
rd_status rd_inputs_check_unchanged(const rd_inputs *inputs, rd_error *err);
void rd_inputs_close(rd_inputs *inputs);
