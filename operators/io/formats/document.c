#include "operators/io/formats/document.h"

#include <limits.h>
#include <math.h>
#include <string.h>

rd_status rd_document_make(const cJSON *metadata, const rd_space *space, cJSON **out,
                           rd_error *err) {
    rd_status st = RD_OK;
    double shape[RD_MAX_RANK];
    for (int i = 0; i < space->rank; i++)
        shape[i] = (double)space->dim[i];
    cJSON *document = cJSON_CreateObject();
    RD_TRY(rd_json_set(document, "radond", cJSON_CreateNumber(RD_DOCUMENT_VERSION), err));
    RD_TRY(rd_json_set(document, "shape", cJSON_CreateDoubleArray(shape, space->rank), err));
    RD_TRY(rd_json_set(document, "dtype", cJSON_CreateString(rd_dtype_name(space->dtype)), err));
    for (const cJSON *item = metadata ? metadata->child : NULL; item; item = item->next)
        if (!rd_json_get(document, item->string))
            RD_TRY(rd_json_set(document, item->string, cJSON_Duplicate(item, true), err));
    *out = document;
    document = NULL;
done:
    cJSON_Delete(document);
    return st;
}

rd_status rd_document_adopt(const cJSON *document, cJSON *metadata, rd_error *err) {
    static const struct {
        const char *name;
        int types;
    } members[] = {{"radond", cJSON_Number},    {"shape", cJSON_Array},
                   {"content", cJSON_String},   {"geometry", cJSON_Object},
                   {"layout", cJSON_String},    {"parameters", cJSON_Object},
                   {"info", cJSON_Object},      {"transpose", cJSON_True | cJSON_False},
                   {"defaults", cJSON_Object},  {"dtype", cJSON_String},
                   {"window", cJSON_Array},     {"voxel", cJSON_Array},
                   {"origin", cJSON_Array},     {"given", cJSON_Object},
                   {"not_given", cJSON_Object}, {"findings", cJSON_Array},
                   {"inputs", cJSON_Array},     {"version", cJSON_String}};
    const double version = cJSON_GetNumberValue(rd_json_get(document, "radond"));
    if (version > RD_DOCUMENT_VERSION)
        return rd_fail(err, RD_EINVALID, NULL,
                       "its metadata has version %g, and this radond reads up to version %d; "
                       "use a later release",
                       version, RD_DOCUMENT_VERSION);
    for (size_t i = 0; i < RD_COUNT(members); i++) {
        const cJSON *member = rd_json_get(document, members[i].name);
        if (!member || cJSON_IsNull(member))
            continue;
        if (!(member->type & members[i].types))
            return rd_fail(err, RD_ESYNTAX, NULL, "\"%s\" in its metadata has the wrong type",
                           members[i].name);
        RD_CHECK(rd_json_set(metadata, members[i].name, cJSON_Duplicate(member, true), err));
    }
    return RD_OK;
}

static bool is_marked(const char *text, size_t size) {
    return size > 0 && memcmp(text, RD_DOCUMENT_MARK, RD_MIN(size, strlen(RD_DOCUMENT_MARK))) == 0;
}

rd_status rd_document_parse(const char *text, size_t size, cJSON *metadata, rd_error *err) {
    cJSON *document = NULL;
    if (!is_marked(text, size))
        return RD_OK;
    if (rd_json_parse(text, strnlen(text, size), 0, &document, err))
        return rd_error_within(err, "its metadata is damaged or cut short");
    const rd_status st = rd_document_adopt(document, metadata, err);
    cJSON_Delete(document);
    return st;
}

rd_status rd_document_read(const rd_reading *reading, uint64_t offset, uint64_t size,
                           cJSON *metadata, rd_error *err) {
    char head[sizeof RD_DOCUMENT_MARK];
    const size_t head_size = RD_MIN(size, sizeof head);
    RD_CHECK(rd_bytes_read(&reading->bytes, offset, head_size, head, err));
    if (!is_marked(head, head_size))
        return RD_OK;
    rd_text text = {0};
    rd_status st =
        rd_bytes_load(&reading->bytes, offset, size, reading->options->max_memory, &text, err);
    if (st == RD_OK)
        st = rd_document_parse(text.data, text.size, metadata, err);
    rd_text_free(&text);
    return st;
}

rd_scaling rd_window_scaling(const double window[2], rd_dtype dtype) {
    double range[2];
    rd_dtype_range(dtype, range);
    const double scale = (window[1] - window[0]) / (range[1] - range[0]);
    return (rd_scaling){scale, window[0] - scale * range[0]};
}

bool rd_document_window(const cJSON *document, double window[2]) {
    const cJSON *list = rd_json_get(document, "window");
    for (int i = 0; i < 2; i++)
        window[i] = cJSON_GetNumberValue(cJSON_GetArrayItem(list, i));
    return isfinite(window[1] - window[0]);
}

rd_voxel rd_document_voxel(const cJSON *document) {
    const cJSON *geometry = rd_json_get(document, "geometry");
    const double pixel_size = cJSON_GetNumberValue(rd_json_get(geometry, "pixel_size"));
    rd_voxel voxel = {.unit = rd_json_text(geometry, "length_unit")};
    for (int i = 0;
         i < 3 && pixel_size > 0 && strcmp(rd_json_text(document, "content"), "sinogram") != 0;
         i++) {
        const double size =
            cJSON_GetNumberValue(cJSON_GetArrayItem(rd_json_get(document, "voxel"), i));
        const double origin =
            cJSON_GetNumberValue(cJSON_GetArrayItem(rd_json_get(document, "origin"), i));
        voxel.size[i] = size > 0 ? size : pixel_size;
        voxel.origin[i] = isfinite(origin) ? origin : 0;
    }
    return voxel;
}

bool rd_shape_from_json(const cJSON *shape, rd_space *space) {
    space->rank = 0;
    for (const cJSON *item = cJSON_IsArray(shape) ? shape->child : NULL; item; item = item->next) {
        const double size = cJSON_GetNumberValue(item);
        if (space->rank == RD_MAX_RANK || !(size >= 1 && size <= 0x1p53) || size != floor(size))
            return false;
        space->dim[space->rank++] = (size_t)size;
    }
    return space->rank > 0;
}

rd_status rd_document_set_angles(cJSON *metadata, const double *angles, size_t count,
                                 const char *unit, rd_error *err) {
    const double radians = !unit                               ? 0
                           : strncasecmp(unit, "rad", 3) == 0  ? 1
                           : strncasecmp(unit, "mrad", 4) == 0 ? 1e-3
                           : strncasecmp(unit, "urad", 4) == 0 ? 1e-6
                                                               : 0;
    const bool degrees = unit && (strncasecmp(unit, "deg", 3) == 0 || strstr(unit, "\xb0"));
    cJSON *geometry = rd_json_section(metadata, "geometry");
    cJSON *list = count <= INT_MAX ? cJSON_CreateDoubleArray(angles, (int)count) : NULL;
    RD_CHECK(rd_json_set(geometry, "angles", list, err));
    for (cJSON *angle = list && radians > 0 ? list->child : NULL; angle; angle = angle->next)
        cJSON_SetNumberValue(angle, angle->valuedouble * radians * (180 / M_PI));
    cJSON_DeleteItemFromObjectCaseSensitive(geometry, "angle_range");
    cJSON_DeleteItemFromObjectCaseSensitive(geometry, "angle_start");
    if (radians > 0 || degrees)
        RD_CHECK(rd_json_set(geometry, "angle_unit", cJSON_CreateString("deg"), err));
    return RD_OK;
}

rd_status rd_document_add_finding(cJSON *metadata, const char *name, const char *message,
                                  rd_error *err) {
    if (!cJSON_IsArray(rd_json_get(metadata, "reader_findings")))
        RD_CHECK(rd_json_set(metadata, "reader_findings", cJSON_CreateArray(), err));
    cJSON *finding = cJSON_CreateObject();
    cJSON_AddItemToArray(rd_json_get(metadata, "reader_findings"), finding);
    RD_CHECK(rd_json_set(finding, "name", cJSON_CreateString(name), err));
    return rd_json_set(finding, "message", cJSON_CreateString(message), err);
}
