#include "server/store/database.h"

#include "operators/text/json.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <unistd.h>

#define TEXT_OF(number) #number
#define SET_VERSION(number) "PRAGMA user_version = " TEXT_OF(number) ";"

#define CURE                                                                                       \
    "nothing was removed. Restore radond.db in --data-dir from a backup; or move radond.db* and "  \
    "jobs/ elsewhere, to start without the jobs"

enum { RESERVE_BYTES = 512 << 10 };

struct rd_database {
    sqlite3 *db;
    pthread_mutex_t lock; /* keeps a statement and its error message together */
    /* A file that holds some disk space back. Even a deletion must be written, so without it a full
     * disk could never be cleared. */
    int reserve;
    int format;
};

static rd_status fail(rd_database *database, rd_error *err) {
    const int code = sqlite3_errcode(database->db);
    if (code == SQLITE_FULL || code == SQLITE_IOERR)
        return rd_fail(err, RD_ENOSPACE, NULL,
                       "cannot save the service's records (%s); free some space in --data-dir",
                       sqlite3_errmsg(database->db));
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
        return rd_fail(err, RD_ECONFLICT, "data_dir", "the database is damaged (%s); " CURE,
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

static rd_status open_file(rd_database *database, const char *path, rd_error *err) {
    if (sqlite3_open(path, &database->db) != SQLITE_OK)
        return fail(database, err);
    /* Before the first read, so that SQLite makes no file of shared memory. That would need free
     * space, and a kind of mmap that network file systems lack. */
    RD_CHECK(execute(database, "PRAGMA locking_mode = EXCLUSIVE", err));
    RD_CHECK(read_version(database, &database->format, err));
    if (database->format > RD_DATA_FORMAT)
        return rd_fail(err, RD_ECONFLICT, "data_dir",
                       "its format is version %d, and this radond reads up to version %d; "
                       "upgrade radond or give another --data-dir",
                       database->format, RD_DATA_FORMAT);
    return execute(database, "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 64", err);
}

static rd_status open_reserve(rd_database *database, const char *path, rd_error *err) {
    char *name = NULL;
    RD_CHECK(rd_string_printf(&name, err, "%s-reserve", path));
    database->reserve = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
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
    rd_status st = open_file(database, path, err);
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

int rd_database_format(const rd_database *database) {
    return database->format;
}

/* If the disk has no room for it now, the next record that is added tries again. */
static void fill_reserve(rd_database *database) {
    fallocate(database->reserve, 0, 0, RESERVE_BYTES);
}

bool rd_database_spend_reserve(rd_database *database) {
    return ftruncate(database->reserve, 0) == 0;
}

rd_status rd_database_set_up(rd_database *database, rd_error *err) {
    RD_CHECK(execute(database,
                     "PRAGMA journal_mode = WAL;"
                     "BEGIN; CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL,"
                     " document TEXT NOT NULL, UNIQUE (kind, key));" SET_VERSION(
                         RD_DATA_FORMAT) "COMMIT;"
                                         "PRAGMA wal_checkpoint",
                     err));
    database->format = RD_DATA_FORMAT;
    return RD_OK;
}

rd_status rd_database_finish_upgrade(rd_database *database, const char *dropped_kind,
                                     rd_error *err) {
    RD_CHECK(change(database, "DELETE FROM records WHERE kind = ?1",
                    (const char *[]){dropped_kind, NULL}, err));
    RD_CHECK(execute(database, SET_VERSION(RD_DATA_FORMAT), err));
    database->format = RD_DATA_FORMAT;
    fill_reserve(database);
    return RD_OK;
}

static rd_status put(rd_database *database, const char *sql, const char *kind, const char *key,
                     const cJSON *document, rd_error *err) {
    if (!document)
        return rd_fail_memory(err);
    rd_text text = {0};
    rd_json_print(&text, document);
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = change(database, sql, (const char *[]){kind, key, text.data, NULL}, err);
    rd_text_free(&text);
    return st;
}

rd_status rd_database_add(rd_database *database, const char *kind, const char *key,
                          const cJSON *document, rd_error *err) {
    fill_reserve(database);
    return put(database, "INSERT INTO records VALUES (?1, ?2, ?3)", kind, key, document, err);
}

rd_status rd_database_update(rd_database *database, const char *kind, const char *key,
                             const cJSON *document, rd_error *err) {
    static const char sql[] = "UPDATE records SET document = ?3 WHERE kind = ?1 AND key = ?2";
    const rd_status st = put(database, sql, kind, key, document, err);
    const bool retry = st == RD_ENOSPACE && rd_database_spend_reserve(database);
    return retry ? put(database, sql, kind, key, document, err) : st;
}

rd_status rd_database_delete(rd_database *database, const char *kind, const char *key,
                             rd_error *err) {
    static const char sql[] = "DELETE FROM records WHERE kind = ?1 AND key = ?2";
    const char *const values[] = {kind, key, NULL};
    const rd_status st = change(database, sql, values, err);
    const bool retry = st == RD_ENOSPACE && rd_database_spend_reserve(database);
    return retry ? change(database, sql, values, err) : st;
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
    if (st != RD_ESYNTAX)
        return st;
    return rd_fail(err, RD_ECONFLICT, "data_dir", "the record of %.130s is damaged (%s); " CURE,
                   key, err->detail);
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
