/* Opening and closing the store: finding the arrays on disk, and clearing what a crash left. */
#include "server/store/state.h"

#include "operators/base/file.h"
#include "operators/text/json.h"

#include <search.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Format 1 kept the records of arrays in the database. */
#define FORMAT_1_RECORD "array"

static int by_file(const void *a, const void *b) {
    return strcmp(((const rd_entry *)a)->file, ((const rd_entry *)b)->file);
}

static rd_entry *find_loaded(const rd_store *store, const char *file) {
    rd_entry key;
    snprintf(key.file, sizeof key.file, "%s", file);
    rd_entry **found = tfind(&key, &store->loaded, by_file);
    return found ? *found : NULL;
}

rd_status rd_store_load_entry(rd_store *store, const cJSON *record, rd_entry **out, rd_error *err) {
    rd_entry *entry = find_loaded(store, rd_record_text(record, "file"));
    if (!entry) {
        RD_CHECK(rd_entry_from_record(store->directory, record, &entry, err));
        if (!tsearch(entry, &store->loaded, by_file)) {
            rd_entry_release(entry);
            return rd_fail_memory(err);
        }
    }
    *out = rd_entry_retain(entry);
    return RD_OK;
}

static rd_status load_record_file(void *context, const char *path, const char *name,
                                  rd_error *err) {
    rd_store *store = context;
    if (!rd_is_id(name, RD_RECORD_SUFFIX))
        return RD_OK;
    rd_binding *grown = reallocarray(store->bindings, store->count + 1, sizeof *grown);
    if (!grown)
        return rd_fail_memory(err);
    store->bindings = grown;
    cJSON *record = NULL;
    rd_entry *entry = NULL;
    rd_status st = rd_record_read(path, &record, err);
    if (st == RD_OK)
        st = rd_store_load_entry(store, record, &entry, err);
    cJSON_Delete(record);
    if (st != RD_OK)
        return rd_fail(err, st, "data_dir",
                       "cannot read the record %s (%s); nothing was removed. Restore it from a "
                       "backup, or move it and the file %.*s beside it elsewhere",
                       path, err->detail, RD_ID_SIZE - 1, name);
    store->bindings[store->count++] = (rd_binding){entry, rd_entry_retain(entry)};
    return RD_OK;
}

static int by_name_then_age(const void *first, const void *second) {
    const rd_entry *a = ((const rd_binding *)first)->current;
    const rd_entry *b = ((const rd_binding *)second)->current;
    const int order = strcmp(a->name, b->name);
    return order ? order : (a->written_at < b->written_at) - (a->written_at > b->written_at);
}

/* A crash during a replacement leaves two records of one name. The later one stays. */
static void sort_names(rd_store *store) {
    rd_error ignored;
    size_t kept = 0;
    if (store->count > 0)
        qsort(store->bindings, store->count, sizeof *store->bindings, by_name_then_age);
    for (size_t i = 0; i < store->count; i++) {
        const rd_binding binding = store->bindings[i];
        if (kept == 0 ||
            strcmp(store->bindings[kept - 1].current->name, binding.current->name) != 0) {
            store->bindings[kept++] = binding;
            continue;
        }
        rd_entry_remove_record(binding.recorded, &ignored);
        rd_entry_release(binding.current);
        rd_entry_release(binding.recorded);
    }
    store->count = kept;
}

static rd_status move_record_to_file(void *context, const char *name, const cJSON *record,
                                     rd_error *err) {
    (void)name;
    rd_entry *entry = NULL;
    RD_CHECK(rd_store_load_entry(context, record, &entry, err));
    const rd_status st = rd_entry_write_record(entry, err);
    rd_entry_release(entry);
    return st;
}

/* A crash may have left such a file, but so may a database that has lost its latest changes. */
static rd_status set_aside_if_unclaimed(void *context, const char *path, const char *name,
                                        rd_error *err) {
    (void)context;
    if (!rd_is_id(name, "") || rd_has_record_file(path))
        return RD_OK;
    char *aside = NULL;
    RD_CHECK(rd_string_printf(&aside, err, "%s.unclaimed", path));
    const rd_status st = rd_file_commit(path, aside, true, err);
    if (st == RD_OK)
        fprintf(stderr, "radond: no record describes %s, so it is kept but not served\n", aside);
    free(aside);
    return st;
}

/* It can be cut off and run again. */
static rd_status upgrade_from_format_1(rd_store *store, rd_error *err) {
    rd_database *database = store->directory->database;
    rd_database_spend_reserve(database);
    RD_CHECK(rd_database_each(database, FORMAT_1_RECORD, move_record_to_file, store, err));
    RD_CHECK(rd_folder_each(store->directory->arrays, set_aside_if_unclaimed, NULL, err));
    return rd_database_finish_upgrade(database, FORMAT_1_RECORD, err);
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
    if (rd_database_format(directory->database) == 1)
        RD_TRY(upgrade_from_format_1(store, err));
    RD_TRY(rd_folder_each(directory->arrays, load_record_file, store, err));
    sort_names(store);
    store->has_saver = pthread_create(&store->saver, NULL, rd_store_saver, store) == 0;
    if (!store->has_saver)
        RD_TRY(rd_fail(err, RD_EINTERNAL, NULL, "cannot start a thread"));
    *out = store;
    return RD_OK;
done:
    rd_store_close(store);
    return st;
}

static bool is_wanted(void *store, const char *name) {
    return rd_is_id(name, "") ? find_loaded(store, name) != NULL : !strstr(name, ".part");
}

static void release(void *entry) {
    rd_entry_release(entry);
}

static void start_use(void *context) {
    rd_entry *entry = context;
    entry->needed_after_exit = false;
    rd_entry_release(entry);
}

void rd_store_sweep(rd_store *store) {
    rd_folder_sweep(store->directory->arrays, is_wanted, store);
    tdestroy(store->loaded, start_use);
    store->loaded = NULL;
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
    for (size_t i = 0; i < store->count; i++) {
        if (store->bindings[i].recorded)
            store->bindings[i].recorded->needed_after_exit = true;
        rd_entry_release(store->bindings[i].current);
        rd_entry_release(store->bindings[i].recorded);
    }
    tdestroy(store->loaded, release);
    free(store->bindings);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->lock);
    pthread_mutex_destroy(&store->naming);
    free(store);
}
