#include "operators/custom/kernel_dir.h"

#include "operators/custom/draft.h"
#include "operators/custom/gratopy.h"
#include "operators/custom/model.h"

#include <dirent.h>
#include <string.h>

#define SUFFIX ".json"
#define SPEC_VERSION 1
#define MAX_SPEC_BYTES ((size_t)4 << 20)
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define MEMBERS                                                                                    \
    RD_DRAFT_MODES "version summary sources base_name volume_order projection_order planar_only "  \
                   "local cache keep gratopy"

typedef struct {
    rd_custom_model custom;
    cJSON *json;
    rd_draft draft;
    char *name, *keep_dir;
} specification;

static rd_status read_order(const cJSON *json, const char *name, bool *fortran, rd_error *err) {
    const char *order = "C";
    RD_CHECK(rd_member_text(json, name, &order, err));
    *fortran = strcmp(order, "F") == 0;
    if (!*fortran && strcmp(order, "C") != 0)
        return rd_fail(err, RD_EINVALID, name, "%s must be \"C\" or \"F\"", name);
    return RD_OK;
}

static rd_status read_sources(specification *spec, const char *folder, rd_error *err) {
    const cJSON *names = rd_json_get(spec->json, "sources");
    const cJSON *name = NULL;
    bool sound = cJSON_IsArray(names) && names->child;
    cJSON_ArrayForEach (name, names)
        sound = sound && cJSON_IsString(name);
    if (!sound)
        return rd_fail(err, RD_EINVALID, "sources", "sources must be a list of file names");
    cJSON_ArrayForEach (name, names) {
        rd_source_file file;
        RD_CHECK(rd_draft_load(&spec->draft, folder, name->valuestring, &file, err));
        RD_CHECK(rd_draft_add_source(&spec->draft, file, err));
    }
    return RD_OK;
}

static rd_status read_recipe(specification *spec, const char *folder, rd_error *err) {
    const char *keep = NULL;
    bool cache = true;
    RD_CHECK(rd_draft_read_modes(&spec->draft, spec->json, err));
    RD_CHECK(read_sources(spec, folder, err));
    RD_CHECK(rd_member_flag(spec->json, "cache", &cache, err));
    RD_CHECK(rd_member_text(spec->json, "keep", &keep, err));
    if (keep)
        RD_CHECK(rd_string_printf(&spec->keep_dir, err, "%s/%s", *keep == '/' ? "" : folder, keep));
    spec->custom.recipe = spec->draft.recipe;
    spec->custom.recipe.bypass_cache = !cache;
    spec->custom.recipe.keep_dir = spec->keep_dir;
    return RD_OK;
}

static rd_status read_specification(specification *spec, const char *folder, rd_error *err) {
    rd_custom_model *custom = &spec->custom;
    const cJSON *json = spec->json;
    size_t version = SPEC_VERSION;
    custom->model = (rd_model){spec->name, "From the kernel folder", rd_custom_create};
    custom->base_name = spec->name;
    RD_CHECK(rd_member_sizes(json, "version", 1, &version, 1, err));
    if (version != SPEC_VERSION)
        return rd_fail(err, RD_EINVALID, "version", "this radond reads version %d, not %zu",
                       SPEC_VERSION, version);
    RD_CHECK(rd_members_check(json, MEMBERS, err));
    RD_CHECK(rd_member_text(json, "summary", &custom->model.summary, err));
    RD_CHECK(rd_member_text(json, "base_name", &custom->base_name, err));
    RD_CHECK(rd_member_flag(json, "planar_only", &custom->planar_only, err));
    RD_CHECK(rd_member_sizes(json, "local", 1, custom->local, 3, err));
    RD_CHECK(read_order(json, "volume_order", &custom->fortran_volume, err));
    RD_CHECK(read_order(json, "projection_order", &custom->fortran_projections, err));
    bool is_gratopys = false;
    RD_CHECK(rd_member_flag(json, "gratopy", &is_gratopys, err));
    custom->model.create = is_gratopys ? rd_gratopy_create : rd_custom_create;
    if (is_gratopys && cJSON_GetArraySize(rd_json_get(json, "sources")) != 1)
        return rd_fail(err, RD_EINVALID, "sources", "with gratopy, sources must be one file");
    return read_recipe(spec, folder, err);
}

static bool is_model_name(const char *name, size_t length) {
    return length > 0 && strspn(name, NAME_LETTERS) == length;
}

static int is_specification(const struct dirent *entry) {
    const char *suffix = strchr(entry->d_name, '.');
    return suffix && strcmp(suffix, SUFFIX) == 0 &&
           is_model_name(entry->d_name, (size_t)(suffix - entry->d_name));
}

/* Calls `visit` with each model's name, in order. A built-in model hides its namesake. */
static void for_each_name(const char *folder,
                          void (*visit)(void *context, const char *folder, const char *name),
                          void *context) {
    struct dirent **entries = NULL;
    const int count = folder ? scandir(folder, &entries, is_specification, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        entries[i]->d_name[strcspn(entries[i]->d_name, ".")] = '\0';
        if (!rd_model_find(entries[i]->d_name))
            visit(context, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static void append_name(void *names, const char *folder, const char *name) {
    (void)folder;
    rd_text_printf(names, "%s%s", ((rd_text *)names)->size ? ", " : "", name);
}

static rd_status refuse_unknown(const char *folder, const char *name, rd_error *err) {
    rd_text names = {0};
    for (const rd_model *const *model = rd_models; *model; model++)
        append_name(&names, folder, (*model)->name);
    for_each_name(folder, append_name, &names);
    rd_error_set(err, RD_EINVALID, "model", "model must be one of %s, not '%.100s'",
                 rd_text_string(&names), name);
    rd_text_free(&names);
    return RD_EINVALID;
}

rd_status rd_kernel_dir_load(const char *folder, const char *name, rd_model **out, rd_error *err) {
    rd_status st = RD_OK;
    specification *spec = NULL;
    char *path = NULL;
    if (!folder || !is_model_name(name, strlen(name)))
        return refuse_unknown(folder, name, err);
    RD_CHECK(RD_ALLOC(spec, 1, err));
    RD_TRY(rd_string_printf(&spec->name, err, "%s", name));
    RD_TRY(rd_string_printf(&path, err, "%s/%s" SUFFIX, folder, name));
    st = rd_json_read_file(path, MAX_SPEC_BYTES, &spec->json, err);
    if (st == RD_ENOTFOUND)
        RD_TRY(refuse_unknown(folder, name, err));
    if (st != RD_OK || read_specification(spec, folder, err) != RD_OK)
        RD_TRY(rd_fail(err, RD_EINVALID, "model", "%.100s" SUFFIX ": %s", name, err->detail));
    *out = &spec->custom.model;
    spec = NULL;
done:
    rd_kernel_dir_unload((rd_model *)spec);
    free(path);
    return st;
}

void rd_kernel_dir_unload(rd_model *model) {
    specification *spec = (specification *)model;
    if (!spec)
        return;
    rd_draft_free(&spec->draft);
    cJSON_Delete(spec->json);
    free(spec->name);
    free(spec->keep_dir);
    free(spec);
}

static void append_entry(void *list, const char *folder, const char *name) {
    cJSON *entry = rd_json_append_object(list);
    rd_model *model = NULL;
    rd_error err;
    cJSON_AddStringToObject(entry, "name", name);
    if (rd_kernel_dir_load(folder, name, &model, &err) == RD_OK && model)
        cJSON_AddStringToObject(entry, "summary", model->summary);
    else
        cJSON_AddStringToObject(entry, "error", err.detail);
    rd_kernel_dir_unload(model);
}

cJSON *rd_kernel_dir_list(const char *folder) {
    cJSON *list = cJSON_CreateArray();
    for_each_name(folder, append_entry, list);
    return list;
}
