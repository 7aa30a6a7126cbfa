/* Finds a scan in an HDF5 file: Data Exchange, NXtomo, a beamline's NeXus, or a bare array. */
#include "operators/io/files/memo.h"
#include "operators/io/formats/document.h"
#include "operators/io/formats/hdf5/h5_index.h"
#include "operators/io/formats/hdf5/h5_instrument.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LEVELS = 5, PATHS_SHOWN = 8 };
enum key { PROJECTION, FLAT, DARK };

rd_status (*rd_h5_trial)(const rd_reading *reading, rd_error *err);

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
    double *keys;       /* one for each frame, or NULL */
    size_t projections; /* among the frames, written or not */
    bool *unwritten;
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

/* 2 for a list with a value for each frame or projection, perhaps with a closing one; 1 for
 * another. */
static size_t list_merit(const struct scan *scan, const rd_h5_entry *entry) {
    const size_t count = entry->fault ? 0 : entry->space.dim[0];
    if (count < 2 || count != rd_space_count(&entry->space))
        return 0;
    return count == scan->views || count == scan->projections || count == scan->projections + 1 ? 2
                                                                                                : 1;
}

/* An NXlog has its name on the group. */
static rd_label list_name(const char *path) {
    const char *name = rd_base_name(path);
    rd_label label;
    if (strcmp(name, "value") == 0 && name > path + 1)
        for (name--; name[-1] != '/';)
            name--;
    snprintf(label.text, sizeof label.text, "%.*s", (int)strcspn(name, "/"), name);
    return label;
}

/* The list with a value for each frame whose name has most merit, nearest to the frames. */
static const rd_h5_entry *find_list(const struct scan *scan, int (*merit_of)(const char *name)) {
    const rd_h5_entry *best = NULL;
    size_t merit = 0;
    for (size_t i = 0; i < scan->index.count; i++) {
        const rd_h5_entry *entry = &scan->index.entries[i];
        const size_t fit = list_merit(scan, entry),
                     named = (size_t)merit_of(list_name(entry->path).text);
        const size_t own = named && (fit == 2 || (fit == 1 && named == 3)) ? 4 * fit + named : 0;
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
    if (count == scan->projections + 1 && count != scan->views) {
        count--;
        RD_TRY(rd_document_add_finding(
            metadata, "closing_angle",
            "the file has one angle more than views; the last was left out", err));
    }
    for (size_t i = 0, frame = 0; i < count; i++, frame++) {
        while (count == scan->projections && scan->keys && scan->keys[frame] != PROJECTION)
            frame++;
        if ((count != scan->views && count != scan->projections) ||
            ((!scan->keys || scan->keys[frame] == PROJECTION) &&
             !(scan->unwritten && scan->unwritten[frame])))
            angles[kept++] = angles[i];
    }
    read_attribute(scan, entry->path, "units", &unit);
    if (unit.size == 0)
        read_attribute(scan, entry->path, "unit", &unit);
    RD_TRY(rd_document_set_angles(metadata, angles, kept, unit.data, err));
done:
    rd_text_free(&unit);
    free(angles);
    return st;
}

/* Gives a mark for each frame that was never written. The caller frees them. */
static rd_status open_frames(struct scan *scan, const char *path, rd_frames **out, bool **unwritten,
                             rd_error *err) {
    hid_t dataset = H5I_INVALID_HID;
    rd_space space = {0};
    rd_error told_below;
    if (rd_h5_find(&scan->h5, scan->file, path, &dataset, &told_below) == RD_OK &&
        rd_h5_space(dataset, &space, &told_below) == RD_OK && space.rank == 3 &&
        rd_shape_check(&space, scan->h5.reading->options, &told_below) == RD_OK && !*unwritten)
        *unwritten = calloc(space.dim[0], sizeof **unwritten);
    rd_h5_close(dataset);
    scan->h5.unwritten = *unwritten;
    const rd_status st = rd_h5_array_at(&scan->h5, scan->file, path, out, err);
    scan->h5.unwritten = NULL;
    return st;
}

static bool has_key(const double *keys, const bool *unwritten, size_t frame, enum key key) {
    return (keys ? keys[frame] : PROJECTION) == key && !(unwritten && unwritten[frame]);
}

/* Leaves *frames NULL when no frame has the key. Without `keys`, all are projections. */
static rd_status keep_keyed(const double *keys, const bool *unwritten, enum key key,
                            rd_frames **frames, rd_error *err) {
    const size_t total = (*frames)->space.dim[0];
    size_t *indices = NULL, count = 0;
    RD_CHECK(RD_ALLOC(indices, total, err));
    for (size_t i = 0; i < total; i++)
        if (has_key(keys, unwritten, i, key))
            indices[count++] = i;
    const rd_status st =
        count > 0 && count < total ? rd_frames_select(frames, indices, count, err) : RD_OK;
    free(indices);
    if (count == 0) {
        rd_frames_close(*frames);
        *frames = NULL;
    }
    return st;
}

static rd_status name_unwritten(const char *path, const bool *unwritten, size_t count,
                                cJSON *metadata, rd_error *err) {
    const bool *first = unwritten ? memchr(unwritten, true, count) : NULL;
    size_t missing = 0;
    for (size_t i = 0; first && i < count; i++)
        missing += unwritten[i];
    char message[400];
    snprintf(message, sizeof message,
             "%zu frames of %.200s, from frame %td on, were never written, and were left out",
             missing, path, first - unwritten);
    return first ? rd_document_add_finding(metadata, "unwritten_frames", message, err) : RD_OK;
}

static rd_status note_timing(struct scan *scan, cJSON *metadata, rd_error *err) {
    const rd_h5_entry *entry =
        rd_h5_index_sibling(&scan->index, scan->path, (const char *[]){"count_time", NULL});
    double *times = NULL, views = 0;
    size_t count = 0;
    if (entry && !entry->fault)
        RD_CHECK(read_list(scan, entry, &times, &count, err));
    bool is_timed = count == scan->views;
    for (size_t i = 0; is_timed && i < count; i++)
        is_timed = times[i] > 0 || scan->keys[i] == DARK;
    cJSON *timing = rd_json_section(metadata, "timing"),
          *positions = cJSON_AddArrayToObject(timing, "flat_positions");
    cJSON *exposures = is_timed ? rd_json_section(timing, "exposures") : NULL;
    cJSON *lists[2] = {cJSON_AddArrayToObject(exposures, "data"),
                       cJSON_AddArrayToObject(exposures, "flats")};
    for (size_t i = 0; i < scan->views; i++) {
        const bool is_flat = has_key(scan->keys, scan->unwritten, i, FLAT),
                   is_view = has_key(scan->keys, scan->unwritten, i, PROJECTION);
        if (is_flat)
            cJSON_AddItemToArray(positions, cJSON_CreateNumber(views));
        if (is_timed && (is_flat || is_view))
            cJSON_AddItemToArray(lists[is_flat], cJSON_CreateNumber(times[i]));
        views += is_view;
    }
    free(times);
    return RD_OK;
}

static rd_status split_by_key(struct scan *scan, const rd_h5_entry *entry, rd_dataset *dataset,
                              rd_error *err) {
    size_t count = 0;
    RD_CHECK(read_list(scan, entry, &scan->keys, &count, err));
    if (count != scan->views)
        return rd_fail(err, RD_EINVALID, NULL, "%s has %zu values for %zu frames", entry->path,
                       count, scan->views);
    for (size_t i = 0; i < count; i++)
        scan->projections -= scan->keys[i] != PROJECTION;
    for (enum key key = FLAT; key <= DARK; key++) {
        rd_frames **fields = key == FLAT ? &dataset->flats : &dataset->darks;
        RD_CHECK(open_frames(scan, scan->path, fields, &scan->unwritten, err));
        RD_CHECK(keep_keyed(scan->keys, scan->unwritten, key, fields, err));
    }
    return note_timing(scan, dataset->metadata, err);
}

/* Data Exchange names a stack's axes, as in "theta_white:y:x". Gives the place of each of those
 * three. */
static bool read_axes(struct scan *scan, const char *path, int order[3]) {
    rd_text axes = {0};
    read_attribute(scan, path, "axes", &axes);
    const char *name = rd_text_string(&axes);
    int seen = 0;
    for (int i = 0; i < 3; i++) {
        const size_t length = strcspn(name, ":");
        const int axis = strncmp(name, "theta", 5) == 0 ? 0
                         : length == 1 && *name == 'y'  ? 1
                         : length == 1 && *name == 'x'  ? 2
                                                        : 3;
        seen |= 1 << axis;
        order[axis % 3] = i;
        name += length + (name[length] == ':');
    }
    rd_text_free(&axes);
    return seen == 7 && (order[0] != 0 || order[1] != 1);
}

static rd_status open_fields(struct scan *scan, const char *const *names, rd_frames **out,
                             cJSON *metadata, rd_error *err) {
    const rd_h5_entry *entry = rd_h5_index_sibling(&scan->index, scan->path, names);
    rd_status st = RD_OK;
    bool *unwritten = NULL;
    int order[3];
    if (!entry || *out)
        return RD_OK;
    const bool is_reordered = entry->space.rank == 3 && read_axes(scan, entry->path, order);
    RD_TRY(is_reordered ? rd_h5_array_at(&scan->h5, scan->file, entry->path, out, err)
                        : open_frames(scan, entry->path, out, &unwritten, err));
    const rd_space frames = rd_space_as_frames(&(*out)->space);
    RD_TRY(is_reordered ? rd_frames_permute(out, order, err)
                        : rd_frames_reshape(out, &frames, err));
    RD_TRY(name_unwritten(entry->path, unwritten, frames.dim[0], metadata, err));
    RD_TRY(keep_keyed(NULL, unwritten, PROJECTION, out, err));
done:
    free(unwritten);
    return st;
}

static rd_status open_data(struct scan *scan, rd_dataset *dataset, rd_error *err) {
    rd_text document = {0};
    int order[3];
    read_attribute(scan, scan->path, RD_H5_DOCUMENT, &document);
    const rd_status st = rd_document_parse(document.data, document.size, dataset->metadata, err);
    const bool is_own = document.size > 0,
               is_reordered = !is_own && read_axes(scan, scan->path, order);
    rd_text_free(&document);
    RD_CHECK(st);
    if (is_own || is_reordered
            ? rd_h5_array_at(&scan->h5, scan->file, scan->path, &dataset->data, err)
            : open_frames(scan, scan->path, &dataset->data, &scan->unwritten, err)) {
        if (scan->h5.reading->options->dataset)
            strcpy(err->parameter, "dataset"); /* NOLINT: it fits */
        return rd_error_status(err);
    }
    const bool is_stack = dataset->data->space.rank == 3;
    scan->views = scan->projections =
        dataset->data->space.dim[is_stack && is_reordered ? order[0] : 0];
    if (!is_stack || !is_reordered)
        return RD_OK;
    return order[2] == 2
               ? rd_json_set(dataset->metadata, "layout", cJSON_CreateString("sinograms"), err)
               : rd_frames_permute(&dataset->data, order, err);
}

static rd_status open_parts(struct scan *scan, rd_dataset *dataset, rd_error *err) {
    cJSON *metadata = dataset->metadata;
    RD_CHECK(open_data(scan, dataset, err));
    const bool is_stack = dataset->data->space.rank == 3;
    const rd_h5_entry *keys = rd_h5_index_sibling(&scan->index, scan->path, key_names);
    if (!keys)
        keys = find_list(scan, key_merit);
    if (keys && is_stack)
        RD_CHECK(split_by_key(scan, keys, dataset, err));
    RD_CHECK(keep_keyed(scan->keys, scan->unwritten, PROJECTION, &dataset->data, err));
    if (!dataset->data)
        return rd_fail(
            err, RD_EINVALID, NULL,
            "it has no frame that was written, and that image_key marks as a projection (0)");
    RD_CHECK(name_unwritten(scan->path, scan->unwritten, scan->views, metadata, err));
    const char *name = rd_base_name(scan->path);
    if (is_among(name, flat_names) || is_among(name, dark_names) || dataset->data->space.rank == 1)
        return RD_OK;
    RD_CHECK(open_fields(scan, flat_names, &dataset->flats, metadata, err));
    RD_CHECK(open_fields(scan, dark_names, &dataset->darks, metadata, err));
    RD_CHECK(read_angles(scan, metadata, err));
    if (scan->unwritten && memchr(scan->unwritten, true, scan->views) &&
        !rd_json_get(rd_json_get(metadata, "geometry"), "angles") &&
        !scan->h5.reading->options->are_fields)
        return rd_fail(
            err, RD_EINVALID, NULL,
            "%zu of its %zu frames were never written, and it has no angles to place the rest by",
            scan->projections - dataset->data->space.dim[0], scan->views);
    return is_stack && !rd_json_get(metadata, "radond")
               ? rd_h5_read_instrument(&scan->h5, scan->file, scan->path, dataset, err)
               : RD_OK;
}

rd_status rd_h5_read(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    const char *chosen = reading->options->dataset;
    struct scan scan = {.h5 = {.reading = reading}};
    char *path = NULL;
    char *memo = rd_memo_get(&reading->version);
    const bool has_opened = memo;
    free(memo);
    if (!has_opened && rd_h5_trial)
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
        rd_memo_put(&reading->version, "opened");
done:
    rd_h5_index_free(&scan.index);
    rd_h5_close(scan.file);
    free(scan.keys);
    free(scan.unwritten);
    free(path);
    return st;
}
