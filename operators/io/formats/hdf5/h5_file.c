#include "operators/io/formats/hdf5/h5_file.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MOST_STEPS = 200000, MOST_DEPTH = 16, LONGEST_LINK = 8192, LONGEST_TEXT = 1 << 20 };

static void set_up_library(void) {
    H5dont_atexit(); /* its clean-up can crash on a file that failed to close */
    H5open();
    /* Debian's plugin for h5py's LZF filter calls this library, but is not linked to it. */
    dlopen("liblzf.so.1", RTLD_NOW | RTLD_GLOBAL);
}

void rd_h5_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_library);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void rd_h5_close(hid_t handle) {
    if (handle > 0)
        H5Idec_ref(handle);
}

static herr_t note_cause(unsigned depth, const H5E_error2_t *entry, void *context) {
    rd_label *cause = context;
    /* What follows the first clause can be a path. */
    if (depth == 0 && entry->desc)
        snprintf(cause->text, sizeof cause->text, "%.*s", (int)strcspn(entry->desc, ":,'/"),
                 entry->desc);
    return 0;
}

void rd_h5_describe(rd_error *err, rd_status status, const char *action) {
    rd_label cause = {"no reason given"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_cause, &cause);
    rd_error_set(err, status, NULL, "%s: %s", action, cause.text);
}

hid_t rd_h5_access(bool in_memory, rd_label *name) {
    static atomic_size_t opened;
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    if (in_memory) {
        H5Pset_fapl_core(access, 1 << 20, false);
        snprintf(name->text, sizeof name->text, "/dev/null/%zu", opened++);
    }
    return access;
}

hid_t rd_h5_type(rd_dtype dtype) {
    const size_t size = rd_dtype_size(dtype);
    const char kind = rd_dtype_kind(dtype);
    const hid_t type = H5Tcopy(kind == 'u'   ? H5T_STD_U8LE
                               : kind == 'i' ? H5T_STD_I8LE
                               : size == 8   ? H5T_IEEE_F64LE
                                             : H5T_IEEE_F32LE);
    if (dtype == RD_FLOAT16) {
        H5Tset_fields(type, 15, 10, 5, 0, 10);
        H5Tset_ebias(type, 15);
    }
    H5Tset_size(type, size);
    H5Tset_precision(type, 8 * size);
    return type;
}

rd_status rd_h5_open_source(const rd_source *source, hid_t *file, rd_error *err) {
    rd_label name;
    rd_h5_enter();
    const hid_t access = rd_h5_access(!source->path, &name);
    if (!source->path)
        H5Pset_file_image(access, (void *)source->bytes, source->size);
    *file = H5Fopen(source->path ? source->path : name.text, H5F_ACC_RDONLY, access);
    rd_status st = *file < 0 ? rd_h5_damaged(err) : RD_OK;
    if (st != RD_OK && strstr(err->detail, "open for")) {
        *file = H5Fopen(source->path ? source->path : name.text, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ,
                        access);
        st = *file >= 0 ? RD_OK
                        : rd_fail(err, RD_ECONFLICT, NULL,
                                  "the HDF5 file is still open for writing; wait for its writer, "
                                  "or run `h5clear -s` on it if that has died");
    } else if (st != RD_OK && strstr(err->detail, "version")) {
        st = rd_fail(err, RD_ESYNTAX, NULL,
                     "the HDF5 file is too new for the installed HDF5 %d.%d, or damaged; h5repack "
                     "can write it in an older form",
                     H5_VERS_MAJOR, H5_VERS_MINOR);
    }
    rd_h5_close(access);
    return st;
}

char *rd_h5_file_path(const rd_h5 *h5, hid_t object) {
    const ssize_t length = h5->reading->source->path ? H5Fget_name(object, NULL, 0) : -1;
    char *path = length > 0 ? calloc((size_t)length + 1, 1) : NULL;
    if (path)
        H5Fget_name(object, path, (size_t)length + 1);
    return path;
}

rd_status rd_h5_open_beside(rd_h5 *h5, hid_t object, const char *name, hid_t *file, rd_error *err) {
    const char *root = h5->reading->source->root;
    char *parent = rd_h5_file_path(h5, object);
    char *path = NULL;
    rd_bytes bytes = {0};
    rd_error ignored;
    h5->reading->version = (rd_digest){0};
    rd_status st = rd_path_beside(root, parent, name, &path, err);
    /* Files that were moved together still name their old folder. */
    if (st != RD_OK && name[0] == '/' &&
        rd_path_beside(root, parent, rd_base_name(name), &path, &ignored) == RD_OK)
        st = RD_OK;
    const rd_source source = {.path = path, .root = root};
    if (st == RD_OK && /* rd_bytes_open refuses what is not a plain file */
        (rd_bytes_open(&source, &bytes, err) ||
         rd_file_set_add(h5->reading->options->files, &source, err) ||
         rd_h5_open_source(&source, file, err)))
        st = rd_error_within(err, "%s", rd_base_name(name));
    rd_bytes_close(&bytes);
    free(path);
    free(parent);
    return st;
}

static rd_status follow_link(rd_h5 *h5, hid_t group, const char *name, hid_t *object,
                             rd_error *err) {
    H5L_info_t link;
    if (H5Iget_type(group) == H5I_DATASET || H5Lget_info(group, name, &link, H5P_DEFAULT) < 0)
        return rd_fail(err, RD_ENOTFOUND, NULL, "there is no \"%s\"", name);
    if (link.type == H5L_TYPE_HARD)
        return (*object = H5Oopen(group, name, H5P_DEFAULT)) < 0 ? rd_h5_damaged(err) : RD_OK;
    char value[LONGEST_LINK + 1] = "";
    if (link.u.val_size > LONGEST_LINK ||
        H5Lget_val(group, name, value, LONGEST_LINK, H5P_DEFAULT) < 0)
        return rd_h5_damaged(err);
    if (link.type == H5L_TYPE_SOFT)
        return rd_h5_find(h5, group, value, object, err);
    const char *file_name = NULL;
    const char *path = NULL;
    hid_t file = H5I_INVALID_HID;
    if (link.type != H5L_TYPE_EXTERNAL ||
        H5Lunpack_elink_val(value, link.u.val_size, NULL, &file_name, &path) < 0)
        return rd_h5_damaged(err);
    if (rd_h5_open_beside(h5, group, file_name, &file, err)) {
        err->status = err->status == RD_ENOTFOUND ? RD_EINVALID : err->status;
        return rd_error_within(err, "\"%s\" is an external link", name);
    }
    const rd_status st = rd_h5_find(h5, file, path, object, err);
    rd_h5_close(file);
    return st;
}

rd_status rd_h5_find(rd_h5 *h5, hid_t start, const char *path, hid_t *object, rd_error *err) {
    if (h5->depth >= MOST_DEPTH || ++h5->steps > MOST_STEPS)
        return rd_fail(err, RD_EINVALID, NULL,
                       "the HDF5 file's links form a loop, or are too many");
    rd_status st = RD_OK;
    char *names = NULL;
    char *rest = NULL;
    h5->depth++;
    hid_t current = H5Oopen(start, path[0] == '/' ? "/" : ".", H5P_DEFAULT);
    RD_TRY(current < 0 ? rd_h5_damaged(err) : rd_string_printf(&names, err, "%s", path));
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        hid_t next = H5I_INVALID_HID;
        if (strcmp(name, ".") == 0)
            continue;
        RD_TRY(follow_link(h5, current, name, &next, err));
        rd_h5_close(current);
        current = next;
    }
    *object = current;
    current = H5I_INVALID_HID;
done:
    h5->depth--;
    rd_h5_close(current);
    free(names);
    return st;
}

void rd_h5_attribute(hid_t object, const char *name, rd_text *text) {
    if (H5Aexists(object, name) <= 0)
        return;
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    const hid_t type = H5Aget_type(attribute);
    const hid_t space = H5Aget_space(attribute);
    const bool is_text =
        H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
    const size_t size = H5Tget_size(type);
    char *value = NULL;
    if (is_text && H5Tis_variable_str(type) > 0) {
        if (H5Aread(attribute, type, &value) >= 0 && value)
            rd_text_puts(text, value);
        H5free_memory(value);
    } else if (is_text && size <= LONGEST_TEXT && (value = calloc(size + 1, 1))) {
        if (H5Aread(attribute, type, value) >= 0)
            rd_text_puts(text, value);
        free(value);
    }
    rd_h5_close(space);
    rd_h5_close(type);
    rd_h5_close(attribute);
}

double rd_h5_number(hid_t object, const char *name, double fallback) {
    const hid_t attribute =
        H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : H5I_INVALID_HID;
    const hid_t space = H5Aget_space(attribute);
    double value = fallback;
    const bool found = H5Sget_simple_extent_npoints(space) == 1 &&
                       H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) >= 0;
    rd_h5_close(space);
    rd_h5_close(attribute);
    return found ? value : fallback;
}
