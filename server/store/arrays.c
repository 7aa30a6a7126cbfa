/* The names. */
#include "server/store/entry.h"

#include "operators/base/clock.h"
#include "operators/text/json.h"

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

/* The link to the entry of this name, or to the one that it would come before. */
static rd_entry **place_of(rd_store *store, const char *name) {
    rd_entry **link = &store->entries;
    while (*link && strcmp((*link)->name, name) < 0)
        link = &(*link)->next;
    return link;
}

rd_entry *rd_store_find(rd_store *store, const char *name) {
    pthread_mutex_lock(&store->lock);
    rd_entry *entry = *place_of(store, name);
    if (entry && strcmp(entry->name, name) == 0)
        entry->references++;
    else
        entry = NULL;
    pthread_mutex_unlock(&store->lock);
    return entry;
}

static rd_status require(rd_store *store, const char *name, rd_entry **out, rd_error *err) {
    RD_CHECK(check_name(name, err));
    if ((*out = rd_store_find(store, name)))
        return RD_OK;
    return rd_fail(err, RD_ENOTFOUND, NULL,
                   "there is no array named '%s'; /v1/arrays lists those that are stored", name);
}

/* Points the name at `entry`, or at nothing. Gives the old entry, for the caller to release. */
static rd_entry *rebind(rd_store *store, const char *name, rd_entry *entry) {
    pthread_mutex_lock(&store->lock);
    rd_entry **link = place_of(store, name);
    rd_entry *old = *link && strcmp((*link)->name, name) == 0 ? *link : NULL;
    if (old) {
        *link = old->next;
        old->named = false;
    }
    if (entry) {
        entry->references++;
        entry->named = true;
        entry->next = *link;
        *link = entry;
        pthread_cond_signal(&store->changed);
    }
    pthread_mutex_unlock(&store->lock);
    return old;
}

static rd_status load_record(void *context, const char *name, const cJSON *record, rd_error *err) {
    rd_entry *entry = NULL;
    RD_CHECK(rd_entry_from_record(context, name, record, &entry, err));
    rd_entry_release(rebind(context, name, entry));
    rd_entry_release(entry);
    return RD_OK;
}

static bool owns_file(void *context, const char *file) {
    const rd_store *store = context;
    for (const rd_entry *entry = store->entries; entry; entry = entry->next)
        if (strcmp(entry->file, file) == 0)
            return true;
    return false;
}

rd_status rd_store_open(rd_directory *directory, const rd_store_options *options, rd_store **out,
                        rd_error *err) {
    rd_store *store = NULL;
    RD_CHECK(RD_ALLOC(store, 1, err));
    *store = (rd_store){.directory = directory, .options = *options};
    pthread_mutex_init(&store->naming, NULL);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->changed, NULL);
    rd_status st = RD_OK;
    RD_TRY(rd_database_each(directory->database, RD_ARRAY_RECORD, load_record, store, err));
    rd_folder_sweep(directory->arrays, owns_file, store);
    store->has_saver = pthread_create(&store->saver, NULL, rd_store_saver, store) == 0;
    if (!store->has_saver)
        RD_TRY(rd_fail(err, RD_EINTERNAL, NULL, "cannot start a thread"));
    *out = store;
    return RD_OK;
done:
    rd_store_close(store);
    return st;
}

void rd_store_close(rd_store *store) {
    if (!store)
        return;
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_cond_signal(&store->changed);
    pthread_mutex_unlock(&store->lock);
    if (store->has_saver)
        pthread_join(store->saver, NULL);
    while (store->entries) {
        rd_entry *entry = store->entries;
        store->entries = entry->next;
        rd_entry_release(entry);
    }
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->lock);
    pthread_mutex_destroy(&store->naming);
    free(store);
}

rd_status rd_store_open_array(rd_store *store, const char *name, rd_dataset **out, rd_error *err) {
    rd_entry *entry = NULL;
    RD_CHECK(require(store, name, &entry, err));
    const rd_status st = rd_entry_open(entry, out, err);
    rd_entry_release(entry);
    return st;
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

rd_status rd_store_publish(rd_entry *entry, rd_error *err) {
    rd_store *store = entry->store;
    rd_entry *old = NULL;
    rd_status st = RD_OK;
    entry->written_at = rd_wall_time();
    entry->save_due = rd_now() + store->options.checkpoint_delay;
    pthread_mutex_lock(&store->naming);
    RD_TRY(rd_store_check_writable(store, entry->name, err));
    RD_TRY(rd_entry_write_record(entry, err));
    old = rebind(store, entry->name, entry);
done:
    pthread_mutex_unlock(&store->naming);
    rd_entry_release(old);
    return st;
}

rd_status rd_store_delete(rd_store *store, const char *name, rd_error *err) {
    rd_entry *entry = NULL;
    rd_status st = RD_OK;
    pthread_mutex_lock(&store->naming);
    RD_TRY(require(store, name, &entry, err));
    RD_TRY(rd_database_delete(store->directory->database, RD_ARRAY_RECORD, name, err));
    rd_entry_release(rebind(store, name, NULL));
done:
    pthread_mutex_unlock(&store->naming);
    rd_entry_release(entry);
    return st;
}

rd_status rd_store_describe(rd_store *store, const char *name, cJSON **out, rd_error *err) {
    rd_entry *entry = NULL;
    RD_CHECK(require(store, name, &entry, err));
    pthread_mutex_lock(&store->lock);
    cJSON *description = rd_entry_describe(entry);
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
    for (const rd_entry *entry = store->entries; list && entry; entry = entry->next)
        cJSON_AddItemToArray(list, rd_entry_describe(entry));
    pthread_mutex_unlock(&store->lock);
    return list;
}

double rd_store_written_at(rd_store *store, const char *name) {
    rd_entry *entry = rd_store_find(store, name);
    const double written_at = entry ? entry->written_at : 0;
    rd_entry_release(entry);
    return written_at;
}
