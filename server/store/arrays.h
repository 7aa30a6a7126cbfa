/* Named arrays. Everything here may be used from any thread. */
#pragma once

#include "server/formats/dataset.h"
#include "server/formats/output.h"

typedef struct rd_store rd_store;

/* A snapshot: it stays whole if the name is replaced or deleted meanwhile. */
rd_status rd_store_open_array(rd_store *store, const char *name, rd_dataset **out, rd_error *err);
/* Refuses a bad name, and a read-only array. */
rd_status rd_store_check_writable(rd_store *store, const char *name, rd_error *err);
/* An output that becomes the array `name` when it is committed. */
rd_status rd_store_array_output(rd_store *store, const char *name, const rd_space *space,
                                rd_output **out, rd_error *err);
