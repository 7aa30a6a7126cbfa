/* The versions of named arrays that one job reads, and the one that it writes. Those that it reads
 * stay on disk until it ends, across restarts too, whatever happens to their names. */
#pragma once

#include "server/store/arrays.h"

typedef struct rd_pins rd_pins;

/* `records` is NULL, or what rd_pins_records gave before a restart: then call this before
 * rd_store_sweep. */
rd_status rd_pins_new(rd_store *store, const cJSON *records, rd_pins **out, rd_error *err);
/* With `needed_after_exit`, the files stay for the next start. */
void rd_pins_free(rd_pins *pins, bool needed_after_exit);

/* Opening a name pins its present version, which later calls give too. The commit of an output
 * saves the array, but leaves the name as it is until rd_pins_publish. */
rd_named_arrays rd_pins_arrays(rd_pins *pins);
/* Returns when every pinned version is safe on disk. */
rd_status rd_pins_save(rd_pins *pins, rd_error *err);
/* A list that describes them; NULL when memory runs out. */
cJSON *rd_pins_records(const rd_pins *pins);
/* The device that holds the first of them, or NULL. */
rd_device *rd_pins_device(const rd_pins *pins);

/* Does nothing if there was no output. */
rd_status rd_pins_publish(rd_pins *pins, rd_error *err);
