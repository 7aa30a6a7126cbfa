/* Which entry each name stands for. */
#include "server/store/state.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"
#include "operators/text/json.h"

#include <math.h>
#include <string.h>

#define NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static rd_status check_name(const char *name, rd_error *err) {
    const size_t length = strlen(name);
    if (length < sizeof((rd_entry *)0)->name && strspn(name, NAME_START) > 0 &&
        strspn(name, NAME_START ".-") == length)
        return RD_OK;
    return rd_fail(err, RD_EINVALID, NULL,
                   "'%.60s' cannot name an array; use up to 128 letters, digits, '_', '.' and "
                   "'-', with neither '.' nor '-' first",
                   name);
}

/* Where the name is, or would go. This and the next need one of the two locks. */
static size_t place_of(const rd_store *store, const char *name) {
    size_t low = 0;
    for (size_t high = store->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strcmp(store->bindings[middle].current->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static rd_binding binding_of(const rd_store *store, const char *name) {
    const size_t place = place_of(store, name);
    const bool exists =
        place < store->count && strcmp(store->bindings[place].current->name, name) == 0;
    return exists ? store->bindings[place] : (rd_binding){0};
}

rd_entry *rd_store_find(rd_store *store, const char *name) {
    pthread_mutex_lock(&store->lock);
    rd_entry *entry = rd_entry_retain(binding_of(store, name).current);
    pthread_mutex_unlock(&store->lock);
    return entry;
}

rd_status rd_store_require(rd_store *store, const char *name, rd_entry **out, rd_error *err) {
    RD_CHECK(check_name(name, err));
    if ((*out = rd_store_find(store, name)))
        return RD_OK;
    return rd_fail(err, RD_ENOTFOUND, NULL,
                   "there is no array named '%s'; /v1/arrays lists those that are stored", name);
}

/* Comes before a record is written, so that nothing can fail after it. */
static rd_status make_room_for_a_name(rd_store *store, rd_error *err) {
    pthread_mutex_lock(&store->lock);
    rd_binding *grown = reallocarray(store->bindings, store->count + 1, sizeof *grown);
    store->bindings = grown ? grown : store->bindings;
    pthread_mutex_unlock(&store->lock);
    return grown ? RD_OK : rd_fail_memory(err);
}

/* Adds or replaces a binding, or with no current entry removes it. Call it under `naming`. */
static void rebind(rd_store *store, const char *name, rd_binding next) {
    pthread_mutex_lock(&store->lock);
    const rd_binding old = binding_of(store, name);
    const size_t place = place_of(store, name);
    const size_t rest = place + (old.current != NULL);
    const size_t new_rest = place + (next.current != NULL);
    memmove(store->bindings + new_rest, store->bindings + rest,
            (store->count - rest) * sizeof next);
    store->count = store->count - rest + new_rest;
    if (next.current)
        store->bindings[place] =
            (rd_binding){rd_entry_retain(next.current), rd_entry_retain(next.recorded)};
    if (old.current && old.current != next.current && old.current->state == RD_ENTRY_ON_DISK)
        rd_entry_leave_devices(old.current); /* eviction would no longer find it */
    pthread_cond_signal(&store->changed);
    pthread_mutex_unlock(&store->lock);
    rd_entry_release(old.current);
    rd_entry_release(old.recorded);
}

/* The new record is written before the old one is removed. If a crash leaves both, the later one
 * wins. Call it under `naming`. */
static rd_status bind_on_disk(rd_store *store, rd_entry *entry, rd_error *err) {
    const rd_entry *old = binding_of(store, entry->name).recorded;
    RD_CHECK(rd_entry_write_record(entry, err));
    if (old)
        rd_entry_remove_record(old, err);
    rebind(store, entry->name, (rd_binding){entry, entry});
    return RD_OK;
}

rd_status rd_store_check_writable(rd_store *store, const char *name, rd_error *err) {
    RD_CHECK(check_name(name, err));
    rd_entry *entry = rd_store_find(store, name);
    const bool read_only = entry && entry->read_only;
    rd_entry_release(entry);
    if (!read_only)
        return RD_OK;
    return rd_fail(err, RD_ECONFLICT, NULL,
                   "the array '%s' is read-only; use another name, or delete it first", name);
}

static rd_status check_version(rd_store *store, const char *name, const char *expected,
                               rd_error *err) {
    if (!expected || strcmp(expected, rd_store_version(store, name).id) == 0)
        return RD_OK;
    return rd_fail(err, RD_ECONFLICT, NULL, "another request has just changed the array '%s'",
                   name);
}

static rd_status publish(rd_store *store, rd_entry *entry, const char *expected, rd_error *err) {
    RD_CHECK(rd_store_check_writable(store, entry->name, err));
    RD_CHECK(check_version(store, entry->name, expected, err));
    RD_CHECK(make_room_for_a_name(store, err));
    const rd_binding old = binding_of(store, entry->name);
    /* Later than the version before it, even if the clock was set back. */
    entry->written_at = fmax(rd_wall_time(), old.current ? old.current->written_at + 1e-6 : 0);
    entry->save_due = rd_now() + store->options.checkpoint_delay;
    if (entry->state == RD_ENTRY_ON_DISK)
        return bind_on_disk(store, entry, err);
    rebind(store, entry->name, (rd_binding){entry, old.recorded});
    return RD_OK;
}

rd_status rd_store_publish(rd_store *store, rd_entry *entry, const char *expected, rd_error *err) {
    pthread_mutex_lock(&store->naming);
    const rd_status st = publish(store, entry, expected, err);
    pthread_mutex_unlock(&store->naming);
    return st;
}

rd_status rd_store_record(rd_store *store, rd_entry *entry, rd_error *err) {
    pthread_mutex_lock(&store->naming);
    const rd_binding now = binding_of(store, entry->name);
    const bool waits = now.current == entry && now.recorded != entry;
    const rd_status st = waits ? bind_on_disk(store, entry, err) : RD_OK;
    pthread_mutex_unlock(&store->naming);
    return st;
}

rd_status rd_store_delete(rd_store *store, const char *name, const char *expected, rd_error *err) {
    rd_entry *entry = NULL;
    rd_status st = RD_OK;
    pthread_mutex_lock(&store->naming);
    RD_TRY(rd_store_require(store, name, &entry, err));
    RD_TRY(check_version(store, name, expected, err));
    const rd_entry *recorded = binding_of(store, name).recorded;
    if (recorded) {
        RD_TRY(rd_entry_remove_record(recorded, err));
        RD_TRY(rd_path_sync(store->directory->arrays, err));
    }
    rebind(store, name, (rd_binding){0});
done:
    pthread_mutex_unlock(&store->naming);
    rd_entry_release(entry);
    return st;
}

rd_status rd_store_open_array(rd_store *store, const char *name, rd_dataset **out, rd_error *err) {
    rd_entry *entry = NULL;
    RD_CHECK(rd_store_require(store, name, &entry, err));
    const rd_status st = rd_store_open_entry(store, entry, out, err);
    rd_entry_release(entry);
    return st;
}

/* Call it under the lock. */
static cJSON *describe(const rd_store *store, const rd_entry *entry) {
    cJSON *description = rd_entry_describe(entry);
    cJSON_AddBoolToObject(description, "saved",
                          entry->state != RD_ENTRY_LOST &&
                              binding_of(store, entry->name).recorded == entry);
    return description;
}

rd_status rd_store_describe(rd_store *store, const char *name, cJSON **out, rd_error *err) {
    rd_entry *entry = NULL;
    RD_CHECK(rd_store_require(store, name, &entry, err));
    pthread_mutex_lock(&store->lock);
    cJSON *description = describe(store, entry);
    pthread_mutex_unlock(&store->lock);
    const rd_status st =
        rd_json_set(description, "metadata", cJSON_Duplicate(entry->metadata, true), err);
    rd_entry_release(entry);
    if (st == RD_OK)
        *out = description;
    else
        cJSON_Delete(description);
    return st;
}

cJSON *rd_store_list(rd_store *store) {
    cJSON *list = cJSON_CreateArray();
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; list && i < store->count; i++)
        cJSON_AddItemToArray(list, describe(store, store->bindings[i].current));
    pthread_mutex_unlock(&store->lock);
    return list;
}

rd_array_version rd_store_version(rd_store *store, const char *name) {
    rd_array_version version = {"", 0};
    rd_entry *entry = rd_store_find(store, name);
    if (entry) {
        memcpy(version.id, entry->file, sizeof version.id);
        version.written_at = entry->written_at;
    }
    rd_entry_release(entry);
    return version;
}

static rd_status open_named(void *store, const char *name, rd_dataset **out, rd_error *err) {
    return rd_store_open_array(store, name, out, err);
}

static rd_status check_named(void *store, const char *name, rd_error *err) {
    return rd_store_check_writable(store, name, err);
}

static rd_status write_named(void *store, const char *name, const rd_space *space, rd_output **out,
                             rd_error *err) {
    return rd_store_array_output(store, name, space, out, err);
}

rd_named_arrays rd_store_arrays(rd_store *store) {
    return (rd_named_arrays){store, open_named, check_named, write_named};
}
