/* An array as one TIFF for each frame, in a folder or a ZIP archive. The first file has the whole
 * metadata document; each of the others has what it needs to be read alone. */
#include "operators/io/output/writer.h"

#include <stdio.h>
#include <string.h>
#include <zip.h>

struct pages {
    rd_writing *writing;
    rd_frames *samples;
    rd_space frames;
    cJSON *short_document;
    const char *folder;
    /* For libzip, which asks for one file after another and writes through `position`. */
    rd_sink page;
    uint64_t read_position, position;
    rd_error *err;
    bool failed;
};

struct entry {
    struct pages *pages;
    size_t index;
};

static rd_label name_of(const struct pages *pages, size_t index) {
    const int width = snprintf(NULL, 0, "%zu", pages->frames.dim[0] - 1);
    rd_label name;
    snprintf(name.text, sizeof name.text, "slice_%0*zu.tif", RD_MIN(RD_MAX(width, 5), 20), index);
    return name;
}

static rd_status start(struct pages *pages, rd_error *err) {
    const cJSON *document = pages->writing->document;
    const double pixel_size = rd_document_pixel_size(document);
    pages->frames = rd_space_as_frames(&pages->writing->space);
    const rd_space page = {pages->frames.dtype, 2, {pages->frames.dim[1], pages->frames.dim[2]}};
    RD_CHECK(rd_document_make(NULL, &page, &pages->short_document, err));
    if (rd_json_get(document, "window"))
        RD_CHECK(rd_json_set(pages->short_document, "window",
                             cJSON_Duplicate(rd_json_get(document, "window"), true), err));
    if (pixel_size > 0)
        RD_CHECK(rd_json_set(rd_json_section(pages->short_document, "geometry"), "pixel_size",
                             cJSON_CreateNumber(pixel_size), err));
    return RD_OK;
}

static rd_status write_page(const struct pages *pages, size_t index, rd_sink *sink, rd_error *err) {
    const rd_box box = {{index, 0, 0}, {1, pages->frames.dim[1], pages->frames.dim[2]}};
    rd_writing page = {.options = pages->writing->options,
                       .space = rd_space3(pages->frames.dtype, 1, box.count[1], box.count[2]),
                       .sink = sink,
                       .document = index == 0 ? pages->writing->document : pages->short_document};
    void *samples = NULL;
    RD_CHECK(rd_writer_tiff.begin(&page, err));
    RD_CHECK(rd_frames_fetch(pages->samples, &box, &samples, err));
    const rd_status st =
        rd_sink_write(sink, page.data_offset, samples, rd_space_bytes(&page.space), err);
    free(samples);
    return st == RD_OK ? rd_writer_tiff.finish(&page, err) : st;
}

static rd_status write_file(void *context, size_t index, rd_error *err) {
    const struct pages *pages = context;
    rd_status st = RD_OK;
    rd_sink sink = {0};
    char *path = NULL;
    RD_TRY(rd_string_printf(&path, err, "%s/%s", pages->folder, name_of(pages, index).text));
    RD_TRY(rd_sink_create(&sink, path, err));
    RD_TRY(write_page(pages, index, &sink, err));
    RD_TRY(rd_sink_commit(&sink, path, pages->writing->options->durable, err));
done:
    rd_sink_close(&sink);
    free(path);
    return st;
}

static rd_status write_folder(rd_writing *writing, rd_frames *samples, const char *folder,
                              rd_error *err) {
    enum { BYTES_IN_FLIGHT = 16 << 20 };
    struct pages pages = {.writing = writing, .samples = samples, .folder = folder};
    rd_status st = start(&pages, err);
    if (st == RD_OK)
        st = rd_spread(pages.frames.dim[0],
                       RD_MIN(rd_space_bytes(&pages.frames), (size_t)BYTES_IN_FLIGHT), write_file,
                       &pages, err);
    cJSON_Delete(pages.short_document);
    return st;
}

static zip_int64_t describe_source(const struct pages *pages, void *data,
                                   zip_source_cmd_t command) {
    if (command == ZIP_SOURCE_STAT) {
        zip_stat_init(data);
        return sizeof(zip_stat_t);
    }
    const int codes[2] = {pages->failed ? ZIP_ER_WRITE : ZIP_ER_NOENT, 0};
    memcpy(data, codes, sizeof codes);
    return sizeof codes;
}

static zip_int64_t serve_page(void *context, void *data, zip_uint64_t size,
                              zip_source_cmd_t command) {
    const struct entry *entry = context;
    struct pages *pages = entry->pages;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_OPEN:
        pages->read_position = 0;
        pages->failed = pages->failed || write_page(pages, entry->index, &pages->page, pages->err);
        return pages->failed ? -1 : 0;
    case ZIP_SOURCE_READ:
        size = RD_MIN(size, pages->page.size - pages->read_position);
        memcpy(data, pages->page.memory.data + pages->read_position, size);
        pages->read_position += size;
        return (zip_int64_t)size;
    case ZIP_SOURCE_CLOSE:
        rd_sink_close(&pages->page);
        return 0;
    case ZIP_SOURCE_STAT:
    case ZIP_SOURCE_ERROR:
        return describe_source(pages, data, command);
    default:
        return 0;
    }
}

/* To libzip, the sink is an archive that starts empty. */
static zip_int64_t take_archive(void *context, void *data, zip_uint64_t size,
                                zip_source_cmd_t command) {
    struct pages *pages = context;
    rd_sink *sink = pages->writing->sink;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_WRITE:
        pages->failed =
            pages->failed || rd_sink_write(sink, pages->position, data, size, pages->err);
        pages->position += size;
        return pages->failed ? -1 : (zip_int64_t)size;
    case ZIP_SOURCE_SEEK_WRITE: {
        const zip_int64_t position =
            zip_source_seek_compute_offset(pages->position, sink->size, data, size, NULL);
        pages->position = (uint64_t)position;
        return position < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_TELL_WRITE:
        return (zip_int64_t)pages->position;
    case ZIP_SOURCE_STAT:
    case ZIP_SOURCE_ERROR:
        return describe_source(pages, data, command);
    default:
        return 0;
    }
}

/* Stored, as samples barely shrink; and with one fixed date, so that a repeat gives the same bytes.
 */
static bool add_page(zip_t *archive, struct entry *entry) {
    enum { JANUARY_1980 = 316000000 };
    zip_source_t *source = zip_source_function(archive, serve_page, entry);
    if (!source || zip_file_add(archive, name_of(entry->pages, entry->index).text, source, 0) < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_set_file_compression(archive, entry->index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_mtime(archive, entry->index, JANUARY_1980, 0) == 0;
}

static rd_status write_zip(rd_writing *writing, rd_frames *samples, rd_error *err) {
    rd_status st = RD_OK;
    struct pages pages = {.writing = writing, .samples = samples, .err = err};
    struct entry *entries = NULL;
    zip_t *archive = NULL;
    RD_TRY(start(&pages, err));
    RD_TRY(RD_ALLOC(entries, pages.frames.dim[0], err));
    zip_source_t *target = zip_source_function_create(take_archive, &pages, NULL);
    if (!target || !(archive = zip_open_from_source(target, ZIP_CREATE | ZIP_TRUNCATE, NULL))) {
        zip_source_free(target);
        RD_TRY(rd_fail_memory(err));
    }
    bool added = true;
    for (size_t i = 0; i < pages.frames.dim[0] && added; i++) {
        entries[i] = (struct entry){&pages, i};
        added = add_page(archive, &entries[i]);
    }
    if (!added || zip_close(archive) != 0) {
        st = pages.failed ? rd_error_status(err)
                          : rd_fail(err, RD_EINTERNAL, NULL, "cannot write the ZIP: %s",
                                    zip_strerror(archive));
        zip_discard(archive);
    }
done:
    rd_sink_close(&pages.page);
    cJSON_Delete(pages.short_document);
    free(entries);
    return st;
}

const rd_writer rd_writer_zip = {
    .info = {"zip", "application/zip", "zip"}, .encode = write_zip, .encode_folder = write_folder};
