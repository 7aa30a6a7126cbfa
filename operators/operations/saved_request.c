/* A request as a folder: request.json, and the uploaded files beside it. */
#include "operators/operations/request.h"

#include "operators/base/file.h"
#include "operators/operations/operation.h"
#include "operators/text/json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

static rd_status copy_file(const char *from, const char *to, rd_error *err) {
    const int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return rd_fail_errno(err, "cannot read an upload");
    const int out = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, 1 << 30);
    const rd_status st = sent == 0 ? RD_OK : rd_fail_errno(err, "cannot save an upload");
    if (out >= 0)
        close(out);
    close(in);
    return st;
}

static rd_status move_file(const char *from, const char *to, rd_error *err) {
    if (rename(from, to) != 0) {
        if (errno != EXDEV)
            return rd_fail_errno(err, "cannot save an upload");
        RD_CHECK(copy_file(from, to, err));
        unlink(from);
    }
    return RD_OK;
}

/* Moves an upload into the folder as `file`. */
static rd_status adopt(rd_input *input, const char *folder, const char *file, rd_error *err) {
    rd_source *source = &input->source;
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s/%s", folder, file));
    const rd_status st = source->path
                             ? move_file(source->path, path, err)
                             : rd_file_write(path, source->bytes, source->size, false, err);
    if (st != RD_OK) {
        free(path);
        return st;
    }
    free((void *)source->path);
    free((void *)source->bytes);
    source->path = path;
    source->bytes = NULL;
    input->temporary = false;
    return RD_OK;
}

static rd_status set_text(cJSON *object, const char *name, const char *text, rd_error *err) {
    return text ? rd_json_set(object, name, cJSON_CreateString(text), err) : RD_OK;
}

static rd_status save_input(rd_input *input, size_t index, const char *folder, cJSON *list,
                            rd_error *err) {
    cJSON *entry = cJSON_CreateObject();
    if (!cJSON_AddItemToArray(list, entry)) {
        cJSON_Delete(entry);
        return rd_fail_memory(err);
    }
    RD_CHECK(set_text(entry, "role", input->role, err));
    RD_CHECK(set_text(entry, "name", input->source.name, err));
    RD_CHECK(set_text(entry, "root", input->source.root, err));
    if (input->source.root && input->source.path)
        return set_text(entry, "path", input->source.path, err);
    char file[32];
    snprintf(file, sizeof file, "input-%zu", index);
    RD_CHECK(adopt(input, folder, file, err));
    return set_text(entry, "file", file, err);
}

/* Each sync waits for the disk, so many files are synced with their whole file system at once. */
static rd_status sync_inputs(const rd_request *request, const char *folder, rd_error *err) {
    enum { MOST_SYNCED_SINGLY = 8 };
    if (request->input_count <= MOST_SYNCED_SINGLY) {
        for (size_t i = 0; i < request->input_count; i++)
            if (!request->inputs[i].source.root)
                RD_CHECK(rd_path_sync(request->inputs[i].source.path, err));
        return RD_OK;
    }
    const int fd = open(folder, O_RDONLY | O_CLOEXEC);
    const rd_status st =
        fd >= 0 && syncfs(fd) == 0 ? RD_OK : rd_fail_errno(err, "cannot save the uploads");
    if (fd >= 0)
        close(fd);
    return st;
}

rd_status rd_request_save(rd_request *request, const char *folder, rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    char *path = NULL;
    cJSON *document = cJSON_CreateObject();
    RD_TRY(rd_json_set(document, "version", cJSON_CreateNumber(FORMAT_VERSION), err));
    RD_TRY(set_text(document, "operation", request->operation->name, err));
    RD_TRY(set_text(document, "preferred_format", request->preferred_format, err));
    cJSON *settings = rd_json_section(document, "settings");
    for (size_t i = 0; i < request->settings.count; i++)
        RD_TRY(set_text(settings, request->settings.items[i].name, request->settings.items[i].value,
                        err));
    cJSON *inputs = cJSON_AddArrayToObject(document, "inputs");
    for (size_t i = 0; i < request->input_count; i++)
        RD_TRY(save_input(&request->inputs[i], i, folder, inputs, err));
    RD_TRY(sync_inputs(request, folder, err));
    rd_json_print(&text, document);
    RD_TRY(rd_text_check(&text, err));
    RD_TRY(rd_string_printf(&path, err, "%s/request.json", folder));
    RD_TRY(rd_file_write(path, text.data, text.size, true, err));
done:
    free(path);
    rd_text_free(&text);
    cJSON_Delete(document);
    return st;
}

static const char *get_text(const cJSON *object, const char *name) {
    return cJSON_GetStringValue(rd_json_get(object, name));
}

static rd_status load_input(const cJSON *entry, const char *folder, rd_request *request,
                            rd_error *err) {
    const char *role = get_text(entry, "role");
    const char *file = get_text(entry, "file");
    rd_source source = {.name = get_text(entry, "name"),
                        .path = get_text(entry, "path"),
                        .root = get_text(entry, "root")};
    if (!role || (!file && !source.path))
        return rd_fail(err, RD_ESYNTAX, NULL, "the saved request lists a damaged input");
    char *path = NULL;
    if (file) {
        RD_CHECK(rd_string_printf(&path, err, "%s/%s", folder, file));
        source.path = path;
    }
    const rd_status st = rd_request_add(request, role, &source, false, err);
    free(path);
    return st;
}

static rd_status from_document(const cJSON *document, const char *folder, rd_request **request,
                               rd_error *err) {
    const char *name = get_text(document, "operation");
    const char *format = get_text(document, "preferred_format");
    const rd_operation *operation = name ? rd_operation_find(name) : NULL;
    if (!operation || cJSON_GetNumberValue(rd_json_get(document, "version")) != FORMAT_VERSION)
        return rd_fail(err, RD_ESYNTAX, NULL,
                       "the saved request is damaged, or was written by a newer radond");
    RD_CHECK(rd_request_new(operation, request, err));
    if (format)
        RD_CHECK(rd_string_printf(&(*request)->preferred_format, err, "%s", format));
    const cJSON *settings = rd_json_get(document, "settings");
    const cJSON *inputs = rd_json_get(document, "inputs");
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, settings)
        if (item->string && cJSON_IsString(item))
            RD_CHECK(rd_request_set(*request, item->string, item->valuestring, err));
    cJSON_ArrayForEach (item, inputs)
        RD_CHECK(load_input(item, folder, *request, err));
    return RD_OK;
}

rd_status rd_request_load(const char *folder, rd_request **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    char *path = NULL;
    cJSON *document = NULL;
    rd_request *request = NULL;
    RD_TRY(rd_string_printf(&path, err, "%s/request.json", folder));
    RD_TRY(rd_file_read(path, SIZE_MAX, &text, err));
    RD_TRY(rd_json_parse(rd_text_string(&text), text.size, 0, &document, err));
    RD_TRY(from_document(document, folder, &request, err));
    *out = request;
    request = NULL;
done:
    rd_request_free(request);
    cJSON_Delete(document);
    rd_text_free(&text);
    free(path);
    return st;
}
