#include "operators/io/formats/hdf5/h5_index.h"

#include <string.h>

enum { MOST_VISITS = 20000, MOST_FAULTS = 256 };

struct walk {
    rd_h5 *h5;
    rd_h5_index *index;
    size_t visits, faults;
};

static herr_t list_name(hid_t group, const char *name, const H5L_info_t *link, void *names) {
    (void)group, (void)link;
    rd_text_append(names, name, strlen(name) + 1);
    return 0;
}

static rd_status add_entry(rd_h5_index *index, const char *path, const rd_space *space,
                           const rd_error *fault, rd_error *err) {
    if (index->count == index->capacity) {
        rd_h5_entry *more = reallocarray(index->entries, 2 * index->count + 16, sizeof *more);
        if (!more)
            return rd_fail_memory(err);
        index->entries = more;
        index->capacity = 2 * index->count + 16;
    }
    rd_h5_entry entry = {strdup(path), *space, fault ? malloc(sizeof *fault) : NULL};
    if (!entry.path || (fault && !entry.fault)) {
        free(entry.path);
        free(entry.fault);
        return rd_fail_memory(err);
    }
    if (fault)
        *entry.fault = *fault;
    index->entries[index->count++] = entry;
    return RD_OK;
}

static rd_status add_group(struct walk *walk, hid_t group, const char *path, int levels,
                           rd_error *err);

static rd_status add_member(struct walk *walk, hid_t group, const char *path, int levels,
                            rd_error *err) {
    rd_status st = RD_OK;
    hid_t object = H5I_INVALID_HID;
    rd_space space = {0};
    rd_error fault;
    if (rd_h5_find(walk->h5, group, rd_base_name(path), &object, &fault))
        st = walk->faults++ < MOST_FAULTS ? add_entry(walk->index, path, &space, &fault, err) : st;
    else if (H5Iget_type(object) == H5I_GROUP)
        st = levels > 0 ? add_group(walk, object, path, levels - 1, err) : RD_OK;
    else if (rd_h5_space(object, &space, &fault) == RD_OK)
        st = add_entry(walk->index, path, &space, NULL, err);
    else if (strcmp(rd_base_name(path), "data") == 0 && walk->faults++ < MOST_FAULTS)
        st = add_entry(walk->index, path, &(rd_space){0}, &fault, err);
    rd_h5_close(object);
    return st;
}

static rd_status add_group(struct walk *walk, hid_t group, const char *path, int levels,
                           rd_error *err) {
    rd_text names = {0};
    rd_status st = H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, list_name, &names) < 0
                       ? rd_h5_damaged(err)
                       : rd_text_check(&names, err);
    for (size_t at = 0; st == RD_OK && at < names.size && walk->visits++ < MOST_VISITS;
         at += strlen(names.data + at) + 1) {
        char *member = NULL;
        st = rd_string_printf(&member, err, "%s/%s", path, names.data + at);
        if (st == RD_OK)
            st = add_member(walk, group, member, levels, err);
        free(member);
    }
    rd_text_free(&names);
    return st;
}

rd_status rd_h5_index_add(rd_h5 *h5, hid_t file, const char *path, int levels, rd_h5_index *index,
                          rd_error *err) {
    hid_t group = H5I_INVALID_HID;
    RD_CHECK(rd_h5_find(h5, file, path, &group, err));
    const rd_status st =
        add_group(&(struct walk){.h5 = h5, .index = index}, group, path, levels, err);
    rd_h5_close(group);
    return st;
}

void rd_h5_index_free(rd_h5_index *index) {
    for (size_t i = 0; i < index->count; i++) {
        free(index->entries[i].path);
        free(index->entries[i].fault);
    }
    free(index->entries);
    *index = (rd_h5_index){0};
}

const rd_h5_entry *rd_h5_index_sibling(const rd_h5_index *index, const char *path,
                                       const char *const *names) {
    const size_t length = (size_t)(rd_base_name(path) - path);
    for (; *names; names++)
        for (size_t i = 0; i < index->count; i++) {
            const char *other = index->entries[i].path;
            if (strncmp(other, path, length) == 0 && strcasecmp(other + length, *names) == 0)
                return strcmp(other, path) == 0 ? NULL : &index->entries[i];
        }
    return NULL;
}
