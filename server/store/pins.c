#include "server/store/pins.h"

#include "server/store/state.h"

#include <string.h>

typedef struct pin {
    rd_entry *entry;
    struct pin *next;
} pin;

struct rd_pins {
    rd_store *store;
    pin *first;
    rd_entry *output;
};

/* Takes over the reference to the entry. */
static rd_status append(pin **end, rd_entry *entry, rd_error *err) {
    if (RD_ALLOC(*end, 1, err) != RD_OK) {
        rd_entry_release(entry);
        return rd_error_status(err);
    }
    (*end)->entry = entry;
    return RD_OK;
}

rd_status rd_pins_new(rd_store *store, const cJSON *records, rd_pins **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_pins *pins = NULL;
    RD_CHECK(RD_ALLOC(pins, 1, err));
    pins->store = store;
    pin **end = &pins->first;
    const cJSON *record = NULL;
    cJSON_ArrayForEach (record, records) {
        rd_entry *entry = NULL;
        RD_TRY(rd_store_load_entry(store, record, &entry, err));
        RD_TRY(append(end, entry, err));
        end = &(*end)->next;
    }
    *out = pins;
    return RD_OK;
done:
    rd_pins_free(pins, true);
    return st;
}

void rd_pins_free(rd_pins *pins, bool needed_after_exit) {
    if (!pins)
        return;
    while (pins->first) {
        pin *p = pins->first;
        pins->first = p->next;
        if (needed_after_exit)
            p->entry->needed_after_exit = true;
        rd_entry_release(p->entry);
        free(p);
    }
    rd_entry_release(pins->output);
    free(pins);
}

static rd_status open_array(void *context, const char *name, rd_dataset **out, rd_error *err) {
    rd_pins *pins = context;
    pin **link = &pins->first;
    while (*link && strcmp((*link)->entry->name, name) != 0)
        link = &(*link)->next;
    if (!*link) {
        rd_entry *entry = NULL;
        RD_CHECK(rd_store_require(pins->store, name, &entry, err));
        RD_CHECK(append(link, entry, err));
    }
    return rd_store_open_entry(pins->store, (*link)->entry, out, err);
}

rd_status rd_pins_save(rd_pins *pins, rd_error *err) {
    for (const pin *p = pins->first; p; p = p->next)
        RD_CHECK(rd_store_save(pins->store, p->entry, err));
    return RD_OK;
}

cJSON *rd_pins_records(const rd_pins *pins) {
    cJSON *list = cJSON_CreateArray();
    for (const pin *p = pins->first; list && p; p = p->next)
        if (!cJSON_AddItemToArray(list, rd_entry_record(p->entry))) {
            cJSON_Delete(list);
            list = NULL;
        }
    return list;
}

rd_device *rd_pins_device(const rd_pins *pins) {
    pthread_mutex_lock(&pins->store->lock);
    const rd_buffer *buffer = pins->first ? pins->first->entry->part[RD_PART_DATA].buffer : NULL;
    rd_device *device = buffer ? rd_buffer_device(buffer) : NULL;
    pthread_mutex_unlock(&pins->store->lock);
    return device;
}

static rd_status check_output(void *pins, const char *name, rd_error *err) {
    return rd_store_check_writable(((rd_pins *)pins)->store, name, err);
}

static rd_status open_output(void *context, const char *name, const rd_space *space,
                             rd_output **out, rd_error *err) {
    rd_pins *pins = context;
    return rd_store_open_output(pins->store, name, space, &pins->output, out, err);
}

rd_named_arrays rd_pins_arrays(rd_pins *pins) {
    return (rd_named_arrays){pins, open_array, check_output, open_output};
}

rd_status rd_pins_publish(rd_pins *pins, rd_error *err) {
    return pins->output ? rd_store_publish(pins->store, pins->output, NULL, err) : RD_OK;
}
