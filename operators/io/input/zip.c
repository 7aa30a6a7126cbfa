/* A series of files in a ZIP archive, through libzip. */

#include "operators/io/input/listing.h"
#include "operators/io/input/series.h"

#include <string.h>
#include <zip.h>

enum { PIECE_BYTES = 1 << 20 };

static bool probe(const char *head, size_t size) {
    return size >= 4 && (memcmp(head, "PK\3\4", 4) == 0 || memcmp(head, "PK\5\6", 4) == 0);
}

static rd_status fail_to_read(zip_error_t *error, rd_error *err) {
    if (zip_error_code_zip(error) == ZIP_ER_COMPNOTSUPP)
        return rd_fail(err, RD_EFORMAT, NULL,
                       "the ZIP is packed in a way that libzip lacks, such as Deflate64, which "
                       "Windows takes for large ones; unpack it first");
    return rd_fail(err, RD_ESYNTAX, NULL, "the ZIP is damaged, cut short or locked: %s",
                   zip_error_strerror(error));
}

/* Trusts the stated size no further than the bytes that come. */
static rd_status unpack(zip_t *archive, const zip_stat_t *entry, rd_sink *sink, char *piece,
                        rd_error *err) {
    zip_file_t *file = zip_fopen_index(archive, entry->index, 0);
    if (!file)
        return fail_to_read(zip_get_error(archive), err);
    rd_status st = RD_OK;
    for (zip_int64_t got = 0; st == RD_OK && (got = zip_fread(file, piece, PIECE_BYTES)) != 0;) {
        if (got < 0)
            st = fail_to_read(zip_file_get_error(file), err);
        else if (sink->size + (uint64_t)got > entry->size)
            st = rd_fail(err, RD_ESYNTAX, NULL,
                         "the ZIP is damaged: the file is longer than stated");
        else
            st = rd_sink_write(sink, sink->size, piece, (size_t)got, err);
    }
    zip_fclose(file);
    return st;
}

/* On disk an entry is named by its place in the listing, never by what the archive says. */
static rd_status add_entry(rd_listing *listing, zip_t *archive, const zip_stat_t *entry,
                           char *piece, rd_error *err) {
    rd_status st = RD_OK;
    rd_sink sink = {0};
    char *path = NULL;
    char *name = NULL;
    RD_TRY(rd_string_printf(&name, err, "%s", entry->name));
    for (char *c = name; (c = strchr(c, '\\'));)
        *c = '/';
    if (!*rd_base_name(name) || rd_name_is_hidden(name))
        goto done;
    if (listing->unpacked) {
        RD_TRY(rd_string_printf(&path, err, "%s/%zu", listing->unpacked, listing->count));
        RD_TRY(rd_sink_create(&sink, path, true, err));
    }
    RD_TRY(unpack(archive, entry, &sink, piece, err));
    if (path)
        RD_TRY(rd_sink_commit(&sink, path, false, err));
    /* A sink keeps room to grow, which adds up over many small files. */
    void *bytes = path ? NULL : realloc(sink.memory.data, sink.size + 1);
    if (!path && !bytes)
        RD_TRY(rd_fail_memory(err));
    sink.memory = (rd_text){0};
    const rd_source source = {.name = name, .path = path, .bytes = bytes, .size = sink.size};
    RD_TRY(rd_listing_add(listing, (rd_listed){source, .owns_bytes = true, .found = true}, err));
done:
    rd_sink_close(&sink);
    free(path);
    free(name);
    return st == RD_OK ? RD_OK : rd_error_within(err, "%s", entry->name);
}

static rd_status make_scratch_folder(const char *scratch_dir, rd_listing *listing, rd_error *err) {
    char *prefix = NULL;
    RD_CHECK(rd_string_printf(&prefix, err, "%s/radond-scratch", scratch_dir));
    const rd_status st =
        rd_folder_temporary(prefix, &listing->unpacked, &listing->unpacked_fd, err);
    free(prefix);
    return st;
}

static rd_status add_entries(rd_listing *listing, zip_t *archive, const rd_read_options *options,
                             rd_error *err) {
    const zip_int64_t count = zip_get_num_entries(archive, 0);
    zip_stat_t entry;
    double total = 0;
    for (zip_int64_t i = 0; i < count; i++) {
        if (zip_stat_index(archive, (zip_uint64_t)i, 0, &entry) != 0)
            return fail_to_read(zip_get_error(archive), err);
        total += (double)entry.size;
    }
    if (total > (double)options->max_bytes)
        return rd_fail(err, RD_ETOOBIG, NULL,
                       "the ZIP unpacks to %s, over the limit of %s (--max-array-size)",
                       rd_bytes_text(total).text, rd_bytes_text((double)options->max_bytes).text);
    if (total > (double)RD_MIN(options->max_memory, (size_t)RD_SMALL_BYTES) && !listing->unpacked)
        RD_CHECK(make_scratch_folder(options->scratch_dir, listing, err));
    char *piece = malloc(PIECE_BYTES);
    rd_status st = piece ? RD_OK : rd_fail_memory(err);
    for (zip_int64_t i = 0; i < count && st == RD_OK; i++)
        if (zip_stat_index(archive, (zip_uint64_t)i, 0, &entry) == 0)
            st = add_entry(listing, archive, &entry, piece, err);
    free(piece);
    return st;
}

rd_status rd_listing_add_zip(rd_listing *listing, const rd_source *source,
                             const rd_read_options *options, rd_error *err) {
    RD_CHECK(rd_file_set_add(options->files, source, err));
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *bytes = source->path
                              ? zip_source_file_create(source->path, 0, -1, &error)
                              : zip_source_buffer_create(source->bytes, source->size, 0, &error);
    zip_t *archive = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, &error) : NULL;
    const rd_status st =
        archive ? add_entries(listing, archive, options, err) : fail_to_read(&error, err);
    if (archive)
        zip_discard(archive);
    else
        zip_source_free(bytes);
    zip_error_fini(&error);
    return st;
}

static rd_status open_zip(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    RD_CHECK(rd_series_open(reading->source, 1, NULL, reading, dataset, err));
    dataset->format = rd_format_zip.name;
    return RD_OK;
}

const rd_format rd_format_zip = {.name = "zip", .probe = probe, .open = open_zip};
