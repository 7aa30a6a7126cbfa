#include "server/store/database.h"

#include "operators/text/json.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define TEXT_OF(number) #number
#define SET_VERSION(number) "PRAGMA user_version = " TEXT_OF(number) ";"

enum { RESERVE_BYTES = 512 << 10 };

struct rd_database {
    sqlite3 *db;
    pthread_mutex_t lock; /* keeps a statement and its error message together */
    /* A file that holds some disk space back. Even a deletion must be written, so without it a full
     * disk could never be cleared. */
    int reserve;
};

static rd_status fail(rd_database *database, rd_error *err) {
    const int code = sqlite3_errcode(database->db);
    if (code == SQLITE_FULL || code == SQLITE_IOERR)
        return rd_fail(err, RD_ENOSPACE, NULL,
                       "cannot save the service's records (%s); free some space in --data-dir",
                       sqlite3_errmsg(database->db));
    return rd_fail(err, RD_EINTERNAL, NULL, "cannot use the service's records: %s",
                   sqlite3_errmsg(database->db));
}

static rd_status execute(rd_database *database, const char *sql, rd_error *err) {
    return sqlite3_exec(database->db, sql, NULL, NULL, NULL) ? fail(database, err) : RD_OK;
}

/* `values` is NULL-terminated. */
static rd_status prepare(rd_database *database, const char *sql, const char *const *values,
                         sqlite3_stmt **out, rd_error *err) {
    int code = sqlite3_prepare_v2(database->db, sql, -1, out, NULL);
    for (int i = 0; code == SQLITE_OK && values[i]; i++)
        code = sqlite3_bind_text(*out, i + 1, values[i], -1, SQLITE_STATIC);
    return code == SQLITE_OK ? RD_OK : fail(database, err);
}

static rd_status read_version(rd_database *database, int *version, rd_error *err) {
    sqlite3_stmt *query = NULL;
    rd_status st = prepare(database, "PRAGMA user_version", (const char *[]){NULL}, &query, err);
    if (st == RD_OK && sqlite3_step(query) != SQLITE_ROW)
        st = fail(database, err);
    *version = st == RD_OK ? sqlite3_column_int(query, 0) : 0;
    sqlite3_finalize(query);
    return st;
}

static rd_status set_up(rd_database *database, const char *path, rd_error *err) {
    if (sqlite3_open(path, &database->db) != SQLITE_OK)
        return fail(database, err);
    int version = 0;
    RD_CHECK(read_version(database, &version, err));
    if (version > RD_DATA_FORMAT)
        return rd_fail(err, RD_ECONFLICT, "data_dir",
                       "its format is version %d, and this radond reads up to version %d; "
                       "upgrade radond or give another --data-dir",
                       version, RD_DATA_FORMAT);
    /* Exclusive locking does without shared memory, which network file systems lack. */
    RD_CHECK(execute(database,
                     "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                     "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 64;",
                     err));
    if (version != 0)
        return RD_OK;
    return execute(
        database,
        "BEGIN; CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL,"
        " document TEXT NOT NULL, UNIQUE (kind, key));" SET_VERSION(RD_DATA_FORMAT) "COMMIT;",
        err);
}

static rd_status open_reserve(rd_database *database, const char *path, rd_error *err) {
    char *name = NULL;
    RD_CHECK(rd_string_printf(&name, err, "%s-reserve", path));
    database->reserve = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    const rd_status st =
        database->reserve < 0 ? rd_fail_errno(err, "cannot create %s", name) : RD_OK;
    free(name);
    return st;
}

rd_status rd_database_open(const char *path, rd_database **out, rd_error *err) {
    rd_database *database = NULL;
    RD_CHECK(RD_ALLOC(database, 1, err));
    pthread_mutex_init(&database->lock, NULL);
    database->reserve = -1;
    rd_status st = set_up(database, path, err);
    if (st == RD_OK)
        st = open_reserve(database, path, err);
    if (st == RD_OK)
        *out = database;
    else
        rd_database_close(database);
    return st;
}

void rd_database_close(rd_database *database) {
    if (!database)
        return;
    sqlite3_close(database->db);
    if (database->reserve >= 0)
        close(database->reserve);
    pthread_mutex_destroy(&database->lock);
    free(database);
}

static rd_status change(rd_database *database, const char *sql, const char *const *values,
                        rd_error *err) {
    sqlite3_stmt *statement = NULL;
    pthread_mutex_lock(&database->lock);
    rd_status st = prepare(database, sql, values, &statement, err);
    if (st == RD_OK && sqlite3_step(statement) != SQLITE_DONE)
        st = fail(database, err);
    sqlite3_finalize(statement);
    pthread_mutex_unlock(&database->lock);
    return st;
}

rd_status rd_database_put(rd_database *database, const char *kind, const char *key,
                          const cJSON *document, rd_error *err) {
    if (!document)
        return rd_fail_memory(err);
    rd_text text = {0};
    rd_json_print(&text, document);
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = change(database,
                    "INSERT INTO records VALUES (?1, ?2, ?3)"
                    " ON CONFLICT (kind, key) DO UPDATE SET document = ?3",
                    (const char *[]){kind, key, text.data, NULL}, err);
    rd_text_free(&text);
    if (st == RD_OK)
        fallocate(database->reserve, 0, 0, RESERVE_BYTES); /* if it fails, the next put tries */
    return st;
}

rd_status rd_database_delete(rd_database *database, const char *kind, const char *key,
                             rd_error *err) {
    static const char sql[] = "DELETE FROM records WHERE kind = ?1 AND key = ?2";
    const char *const values[] = {kind, key, NULL};
    const rd_status st = change(database, sql, values, err);
    if (st != RD_ENOSPACE || ftruncate(database->reserve, 0) != 0)
        return st;
    return change(database, sql, values, err);
}

static rd_status visit_row(sqlite3_stmt *row, rd_record_fn *visit, void *context, rd_error *err) {
    const char *key = (const char *)sqlite3_column_text(row, 0);
    const unsigned char *text = sqlite3_column_text(row, 1);
    if (!key || !text)
        return rd_fail_memory(err);
    cJSON *document = NULL;
    rd_status st = rd_json_parse(text, (size_t)sqlite3_column_bytes(row, 1), 0, &document, err);
    if (st == RD_OK)
        st = visit(context, key, document, err);
    cJSON_Delete(document);
    return st == RD_OK ? st : rd_error_within(err, "the record of %s", key);
}

rd_status rd_database_each(rd_database *database, const char *kind, rd_record_fn *visit,
                           void *context, rd_error *err) {
    sqlite3_stmt *query = NULL;
    pthread_mutex_lock(&database->lock);
    rd_status st = prepare(database,
                           "SELECT key, document FROM records WHERE kind = ?1"
                           " ORDER BY rowid",
                           (const char *[]){kind, NULL}, &query, err);
    for (int code = 0; st == RD_OK && (code = sqlite3_step(query)) != SQLITE_DONE;)
        st = code == SQLITE_ROW ? visit_row(query, visit, context, err) : fail(database, err);
    sqlite3_finalize(query);
    pthread_mutex_unlock(&database->lock);
    return st;
}

const char *rd_record_text(const cJSON *document, const char *name) {
    const char *text = cJSON_GetStringValue(rd_json_get(document, name));
    return text ? text : "";
}

double rd_record_number(const cJSON *document, const char *name) {
    const cJSON *member = rd_json_get(document, name);
    return cJSON_IsNumber(member) ? member->valuedouble : 0;
}

double rd_wall_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

cJSON *rd_time_json(double seconds) {
    const time_t whole = (time_t)seconds;
    struct tm parts = {0};
    char text[48];
    gmtime_r(&whole, &parts);
    const size_t used = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(text + used, sizeof text - used, ".%03dZ", (int)(1000 * (seconds - floor(seconds))));
    return cJSON_CreateString(text);
}
