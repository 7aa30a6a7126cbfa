/* Version 1 knew of no finding but the centre, and took its fingerprint from other things. */
#include "server/cluster/plan.h"

#include "operators/io/input/listing.h"
#include "operators/io/scanners/scanner.h"
#include "operators/text/json.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    uint64_t bytes, seconds, nanoseconds;
} sums;

static void add_file(sums *s, const char *path) {
    struct stat status;
    if (stat(path, &status) == 0)
        *s = (sums){s->bytes + (uint64_t)status.st_size,
                    s->seconds + (uint64_t)status.st_mtim.tv_sec,
                    s->nanoseconds + (uint64_t)status.st_mtim.tv_nsec};
}

static void hash_file(rd_hash *hash, const rd_source *file) {
    sums s = {0};
    rd_listing listing = {0};
    rd_error ignored; /* it has just been read */
    if (!file->path)
        return;
    if (rd_source_is_folder(file))
        rd_listing_add_folder(&listing, file, &ignored);
    else
        add_file(&s, file->path);
    for (size_t i = 0; i < listing.count; i++)
        if (rd_patterns_match("*.tif|*.tiff|*.png", listing.files[i].source.name))
            add_file(&s, listing.files[i].source.path);
    rd_listing_free(&listing);
    rd_hash_string(hash, rd_base_name(file->path));
    rd_hash_bytes(hash, &s, sizeof s);
}

rd_digest rd_version1_fingerprint(const rd_computation *computation) {
    static const char *const roles[] = {"data", "flat", "dark", "weights", "start"};
    const rd_request *request = rd_computation_request(computation);
    rd_settings settings = {0};
    rd_error ignored; /* the fingerprint then differs */
    rd_settings_fill(&settings, rd_computation_stated(computation), &ignored);
    rd_settings_sort(&settings);
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, request->operation->name);
    rd_hash_string(&hash, request->preferred_format);
    for (size_t i = 0; i < settings.count; i++) {
        rd_hash_string(&hash, settings.items[i].name);
        rd_hash_string(&hash, settings.items[i].value);
    }
    for (size_t i = 0; i < request->input_count; i++) {
        rd_hash_string(&hash, request->inputs[i].role);
        hash_file(&hash, &request->inputs[i].source);
    }
    for (size_t i = 0; i < RD_COUNT(roles); i++)
        for (const rd_input_array *input = rd_computation_inputs(computation)->first; input;
             input = input->next)
            if (input->path && strcmp(input->role, roles[i]) == 0)
                hash_file(&hash, input->sources);
    rd_settings_free(&settings);
    return rd_hash_finish(&hash);
}

cJSON *rd_version1_found(const cJSON *plan) {
    cJSON *found = cJSON_CreateObject();
    const cJSON *center = rd_json_get(plan, "center");
    if (cJSON_IsNumber(center))
        cJSON_AddNumberToObject(found, "center", center->valuedouble);
    return found;
}
