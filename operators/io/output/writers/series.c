/* An array as one TIFF for each frame, in a folder or a ZIP archive. The first file has the whole
 * metadata document; each of the others has what it needs to be read alone. */
#include "operators/io/output/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

struct pages {
    rd_writing *writing;
    rd_frames *samples;
    rd_space frames;
    cJSON *short_document;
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

static rd_label name_of(const rd_writing *writing, size_t index) {
    const int width = snprintf(NULL, 0, "%zu", rd_space_as_frames(&writing->space).dim[0] - 1);
    rd_label name;
    snprintf(name.text, sizeof name.text, "slice_%0*zu.tif", RD_MIN(RD_MAX(width, 5), 20), index);
    return name;
}

static rd_status start(struct pages *pages, rd_error *err) {
    static const char *const kept[] = {"window", "voxel", "origin", "content"}, *const lengths[] = {
                                                                                    "pixel_size",
                                                                                    "length_unit"};
    const cJSON *document = pages->writing->document, *member = NULL;
    pages->frames = rd_space_as_frames(&pages->writing->space);
    const rd_space page = {pages->frames.dtype, 2, {pages->frames.dim[1], pages->frames.dim[2]}};
    RD_CHECK(rd_document_make(NULL, &page, &pages->short_document, err));
    for (size_t i = 0; i < RD_COUNT(kept); i++)
        if ((member = rd_json_get(document, kept[i])))
            RD_CHECK(
                rd_json_set(pages->short_document, kept[i], cJSON_Duplicate(member, true), err));
    for (size_t i = 0; i < RD_COUNT(lengths) && rd_document_voxel(document).size[0] > 0; i++)
        if ((member = rd_json_get(rd_json_get(document, "geometry"), lengths[i])))
            RD_CHECK(rd_json_set(rd_json_section(pages->short_document, "geometry"), lengths[i],
                                 cJSON_Duplicate(member, true), err));
    return RD_OK;
}

static rd_writing page_of(const rd_writing *whole, rd_sink *sink, const cJSON *document) {
    rd_space space = rd_space_as_frames(&whole->space);
    space.dim[0] = 1;
    return (rd_writing){whole->options, space, sink, whole->data_offset, .document = document};
}

static rd_status write_page(const struct pages *pages, size_t index, rd_sink *sink, rd_error *err) {
    const rd_box box = {{index, 0, 0}, {1, pages->frames.dim[1], pages->frames.dim[2]}};
    rd_writing page = page_of(pages->writing, sink,
                              index == 0 ? pages->writing->document : pages->short_document);
    void *samples = NULL;
    RD_CHECK(rd_writer_tiff.begin(&page, err));
    RD_CHECK(rd_frames_fetch(pages->samples, &box, &samples, err));
    const rd_status st =
        rd_sink_write(sink, page.data_offset, samples, rd_space_bytes(&page.space), err);
    free(samples);
    return st == RD_OK ? rd_writer_tiff.finish(&page, err) : st;
}

static rd_status begin_folder(rd_writing *writing, rd_error *err) {
    rd_writing page = page_of(writing, NULL, NULL);
    RD_CHECK(rd_writer_tiff.begin(&page, err));
    writing->data_offset = page.data_offset;
    return RD_OK;
}

/* The samples are in the file already. */
static rd_status finish_file(void *context, size_t index, rd_error *err) {
    const struct pages *pages = context;
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s/%s", pages->writing->folder,
                              name_of(pages->writing, index).text));
    rd_sink sink = {
        .on_disk = true, .fd = open(path, O_RDWR | O_CLOEXEC), .size_limit = UINT64_MAX};
    rd_writing page = page_of(pages->writing, &sink,
                              index == 0 ? pages->writing->document : pages->short_document);
    sink.size = page.data_offset + rd_space_bytes(&page.space);
    rd_status st = sink.fd < 0 ? rd_fail_errno(err, "cannot write the series")
                               : rd_writer_tiff.finish(&page, err);
    if (sink.fd >= 0 && close(sink.fd) != 0 && st == RD_OK)
        st = rd_fail_errno(err, "cannot write the series");
    free(path);
    return st;
}

static rd_status finish_folder(rd_writing *writing, rd_error *err) {
    struct pages pages = {.writing = writing};
    rd_status st = start(&pages, err);
    if (st == RD_OK)
        st = rd_spread(pages.frames.dim[0], pages.frames.dim[0] << 16, finish_file, &pages, err);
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
    if (!source ||
        zip_file_add(archive, name_of(entry->pages->writing, entry->index).text, source, 0) < 0) {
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

const rd_writer rd_writer_zip = {.info = {"zip", "application/zip", "zip"}, .encode = write_zip};
const rd_writer rd_writer_series = {.info = {"zip", "application/zip", "zip"},
                                    .writes_folder = true,
                                    .begin = begin_folder,
                                    .finish = finish_folder,
                                    .frame_file = name_of};
