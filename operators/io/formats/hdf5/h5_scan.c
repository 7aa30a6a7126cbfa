/* Finds a scan in an HDF5 file: Data Exchange, NXtomo, a beamline's NeXus, or a bare array. */
#include "operators/io/files/memo.h"
#include "operators/io/formats/document.h"
#include "operators/io/formats/hdf5/h5_index.h"

#include <math.h>
#include <string.h>

enum { LEVELS = 5, PATHS_SHOWN = 8 };
enum key { PROJECTION, FLAT, DARK };

static const char *const flat_names[] = {"data_white", "flats", "flat", "white", NULL};
static const char *const dark_names[] = {"data_dark", "darks", "dark", NULL};
static const char *const key_names[] = {"image_key_control", "image_key", NULL};
static const char *const angle_names[] = {"theta", "rotation_angle", "angles", NULL};

struct scan {
    rd_h5 h5;
    hid_t file;
    rd_h5_index index;
    const char *path; /* of the frames */
    size_t views;
    double *keys; /* one for each frame, or NULL */
};

static bool is_among(const char *name, const char *const *names) {
    for (; *names; names++)
        if (strcasecmp(name, *names) == 0)
            return true;
    return false;
}

static int data_merit(const rd_h5_index *index, const rd_h5_entry *entry) {
    const char *name = rd_base_name(entry->path);
    if (entry->fault || is_among(name, flat_names) || is_among(name, dark_names))
        return 0;
    const bool named = strcmp(name, "data") == 0;
    if (entry->space.rank == 1)
        return named || index->count == 1;
    const bool keyed = named && rd_h5_index_sibling(index, entry->path, key_names);
    return 2 + (entry->space.rank > 2) + 2 * named + 4 * keyed;
}

static rd_status fail_to_choose(const rd_h5_index *index, int merit, rd_error *err) {
    rd_text paths = {0};
    for (size_t i = 0, shown = 0; i < index->count && shown < PATHS_SHOWN; i++) {
        const rd_h5_entry *entry = &index->entries[i];
        if (entry->fault && merit == 0) {
            *err = *entry->fault;
            err->status = err->status == RD_ENOTFOUND ? RD_EINVALID : err->status;
            rd_text_free(&paths);
            return rd_error_within(err, "%s", entry->path);
        }
        if (data_merit(index, entry) == merit)
            rd_text_printf(&paths, "%s%s (%s)", shown++ ? ", " : "", entry->path,
                           rd_space_text(&entry->space).text);
    }
    rd_error_set(err, RD_EINVALID, "dataset",
                 "it has no /exchange/data, and no image_key beside one array; choose an array "
                 "with dataset=PATH: %s",
                 paths.size ? paths.data : "it holds none");
    rd_text_free(&paths);
    return RD_EINVALID;
}

static size_t shared_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

static rd_status choose_data(struct scan *scan, rd_error *err) {
    const rd_h5_entry *best = NULL;
    int merit = 0;
    bool tied = false;
    for (size_t i = 0; i < scan->index.count; i++) {
        const rd_h5_entry *entry = &scan->index.entries[i];
        const int own = data_merit(&scan->index, entry);
        if (own > merit) {
            best = entry, merit = own, tied = false;
        } else if (best &&
                   own == merit) { /* NeXus links one array into several groups of an entry */
            tied |= !rd_space_equal(&entry->space, &best->space) ||
                    strcmp(rd_base_name(entry->path), rd_base_name(best->path)) != 0 ||
                    shared_length(entry->path, best->path) <= strcspn(best->path + 1, "/") + 1;
        }
    }
    for (size_t i = 0; i < scan->index.count && merit < 4; i++) /* the real data is unreachable */
        if (scan->index.entries[i].fault &&
            !strcmp(rd_base_name(scan->index.entries[i].path), "data"))
            best = NULL, merit = 0;
    if (!best || tied)
        return fail_to_choose(&scan->index, merit, err);
    scan->path = best->path;
    return RD_OK;
}

static bool is_per_frame(const struct scan *scan, const rd_h5_entry *entry) {
    return entry->space.rank == 1 && entry->space.dim[0] == scan->views;
}

/* The list with a value for each frame whose name has most merit, nearest to the frames. */
static const rd_h5_entry *find_list(const struct scan *scan, int (*merit_of)(const char *name)) {
    const rd_h5_entry *best = NULL;
    size_t merit = 0;
    for (size_t i = 0; i < scan->index.count; i++) {
        const rd_h5_entry *entry = &scan->index.entries[i];
        const size_t own = is_per_frame(scan, entry) ? merit_of(rd_base_name(entry->path)) : 0;
        const size_t near = own ? (own << 16) + shared_length(entry->path, scan->path) : 0;
        if (near > merit)
            best = entry, merit = near;
    }
    return best;
}

static int key_merit(const char *name) {
    return is_among(name, key_names);
}

static int angle_merit(const char *name) {
    if (is_among(name, angle_names))
        return 3;
    if (!strcasestr(name, "theta") && !strcasestr(name, "angle") && !strcasestr(name, "rotation"))
        return 0;
    return strstr(name, "_set") || strstr(name, "_white") || strstr(name, "_dark") ? 0 : 2;
}

static rd_status read_list(struct scan *scan, const rd_h5_entry *entry, double **values,
                           size_t *count, rd_error *err) {
    rd_frames *frames = NULL;
    RD_CHECK(rd_h5_array_at(&scan->h5, scan->file, entry->path, &frames, err));
    *count = rd_space_count(&frames->space);
    const rd_status st =
        rd_frames_values(frames, scan->h5.reading->options->max_memory, values, err);
    rd_frames_close(frames);
    return st;
}

static void read_attribute(struct scan *scan, const char *path, const char *name, rd_text *text) {
    hid_t object = H5I_INVALID_HID;
    rd_error ignored;
    if (rd_h5_find(&scan->h5, scan->file, path, &object, &ignored) == RD_OK)
        rd_h5_attribute(object, name, text);
    rd_h5_close(object);
}

static rd_status read_angles(struct scan *scan, cJSON *metadata, rd_error *err) {
    const rd_h5_entry *entry = rd_h5_index_sibling(&scan->index, scan->path, angle_names);
    if (!entry || entry->fault)
        entry = find_list(scan, angle_merit);
    if (!entry || rd_json_get(metadata, "radond"))
        return RD_OK;
    rd_status st = RD_OK;
    double *angles = NULL;
    size_t count = 0;
    size_t kept = 0;
    rd_text unit = {0};
    RD_TRY(read_list(scan, entry, &angles, &count, err));
    for (size_t i = 0; i < count; i++)
        if (!scan->keys || count != scan->views || scan->keys[i] == PROJECTION)
            angles[kept++] = angles[i];
    read_attribute(scan, entry->path, "units", &unit);
    if (unit.size == 0)
        read_attribute(scan, entry->path, "unit", &unit);
    RD_TRY(rd_document_set_angles(metadata, angles, kept, unit.data, err));
done:
    rd_text_free(&unit);
    free(angles);
    return st;
}

/* Leaves *out NULL when no frame has the key. */
static rd_status open_keyed(struct scan *scan, enum key key, rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    size_t *indices = NULL;
    size_t count = 0;
    RD_CHECK(RD_ALLOC(indices, scan->views, err));
    for (size_t i = 0; i < scan->views; i++)
        if (scan->keys[i] == key)
            indices[count++] = i;
    if (count == 0 && key == PROJECTION)
        RD_TRY(rd_fail(err, RD_EINVALID, NULL, "its image_key marks no frame as a projection (0)"));
    if (count > 0 && !*out)
        RD_TRY(rd_h5_array_at(&scan->h5, scan->file, scan->path, out, err));
    if (count > 0)
        RD_TRY(rd_frames_select(out, indices, count, err));
done:
    free(indices);
    return st;
}

static rd_status split_by_key(struct scan *scan, const rd_h5_entry *entry, rd_dataset *dataset,
                              rd_error *err) {
    size_t count = 0;
    RD_CHECK(read_list(scan, entry, &scan->keys, &count, err));
    if (count != scan->views)
        return rd_fail(err, RD_EINVALID, NULL, "%s has %zu values for %zu frames", entry->path,
                       count, scan->views);
    RD_CHECK(open_keyed(scan, PROJECTION, &dataset->data, err));
    RD_CHECK(open_keyed(scan, FLAT, &dataset->flats, err));
    RD_CHECK(open_keyed(scan, DARK, &dataset->darks, err));
    size_t before = 0;
    size_t after = 0;
    for (size_t i = 0; i < count && scan->keys[i] != PROJECTION; i++)
        before += scan->keys[i] == FLAT;
    for (size_t i = count; i-- > 0 && scan->keys[i] != PROJECTION;)
        after += scan->keys[i] == FLAT;
    if (before > 0 && after > 0 && before + after == dataset->flats->space.dim[0])
        dataset->flats_before = before;
    return RD_OK;
}

static rd_status open_sibling(struct scan *scan, const char *const *names, rd_frames **out,
                              rd_error *err) {
    const rd_h5_entry *entry = rd_h5_index_sibling(&scan->index, scan->path, names);
    if (!entry || *out)
        return RD_OK;
    RD_CHECK(rd_h5_array_at(&scan->h5, scan->file, entry->path, out, err));
    const rd_space frames = rd_space_as_frames(&(*out)->space);
    return rd_frames_reshape(out, &frames, err);
}

static rd_status read_description(struct scan *scan, cJSON *metadata, rd_error *err) {
    rd_text document = {0};
    rd_text axes = {0};
    read_attribute(scan, scan->path, RD_H5_DOCUMENT, &document);
    read_attribute(scan, scan->path, "axes", &axes);
    rd_status st = rd_document_parse(document.data, document.size, metadata, err);
    if (st == RD_OK && strcmp(rd_text_string(&axes), "y:theta:x") == 0)
        st = rd_json_set(metadata, "layout", cJSON_CreateString("sinograms"), err);
    rd_text_free(&document);
    rd_text_free(&axes);
    return st;
}

static rd_status open_parts(struct scan *scan, rd_dataset *dataset, rd_error *err) {
    rd_reading *reading = scan->h5.reading;
    if (rd_h5_array_at(&scan->h5, scan->file, scan->path, &dataset->data, err)) {
        if (reading->options->dataset)
            strcpy(err->parameter, "dataset"); /* NOLINT: it fits */
        return rd_error_status(err);
    }
    scan->views = dataset->data->space.dim[0];
    RD_CHECK(read_description(scan, dataset->metadata, err));
    const rd_h5_entry *keys = rd_h5_index_sibling(&scan->index, scan->path, key_names);
    if (!keys)
        keys = find_list(scan, key_merit);
    if (keys && dataset->data->space.rank == 3)
        RD_CHECK(split_by_key(scan, keys, dataset, err));
    const char *name = rd_base_name(scan->path);
    if (!is_among(name, flat_names) && !is_among(name, dark_names)) {
        RD_CHECK(open_sibling(scan, flat_names, &dataset->flats, err));
        RD_CHECK(open_sibling(scan, dark_names, &dataset->darks, err));
        RD_CHECK(read_angles(scan, dataset->metadata, err));
    }
    return RD_OK;
}

rd_status rd_h5_read(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    const char *chosen = reading->options->dataset;
    struct scan scan = {.h5 = {.reading = reading}};
    char *path = NULL;
    const bool has_opened = rd_memo_get(&reading->version, NULL, 0);
    if (!has_opened)
        RD_CHECK(rd_h5_trial(reading, err));
    RD_TRY(rd_h5_open_source(reading->source, &scan.file, err));
    if (chosen)
        RD_TRY(rd_string_printf(&path, err, "/%s", chosen + strspn(chosen, "/")));
    /* Data Exchange needs no search of the whole file. */
    const bool exchange =
        !chosen &&
        rd_h5_index_add(&scan.h5, scan.file, "/exchange", 0, &scan.index, err) == RD_OK &&
        rd_h5_index_sibling(&scan.index, "/exchange/", (const char *[]){"data", NULL});
    scan.path = exchange ? "/exchange/data" : path;
    if (!exchange) {
        rd_h5_index_free(&scan.index);
        RD_TRY(rd_h5_index_add(&scan.h5, scan.file, "", LEVELS, &scan.index, err));
    }
    if (!scan.path)
        RD_TRY(choose_data(&scan, err));
    RD_TRY(open_parts(&scan, dataset, err));
    if (!has_opened)
        rd_memo_put(&reading->version, NULL, 0);
done:
    rd_h5_index_free(&scan.index);
    rd_h5_close(scan.file);
    free(scan.keys);
    free(path);
    return st;
}
