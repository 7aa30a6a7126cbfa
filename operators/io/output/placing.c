#include "operators/io/output/placing.h"

#include "operators/base/file.h"
#include "operators/io/output/target.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

rd_status rd_placing_open(rd_placing *placing, const rd_writer *format, const char *path,
                          rd_error *err) {
    rd_placing *p = placing;
    RD_CHECK(rd_target_resolve(path, &p->path, err));
    if (format->samples_file) {
        const char *dot = strrchr(rd_base_name(p->path), '.');
        RD_CHECK(rd_string_printf(&p->samples_path, err, "%.*s.%s",
                                  (int)(dot ? (size_t)(dot - p->path) : strlen(p->path)), p->path,
                                  format->samples_file));
        if (access(p->path, F_OK) != 0)
            RD_CHECK(rd_target_check(p->samples_path, RD_REPLACE_NONE, err));
    }
    if (!format->writes_folder)
        return rd_sink_create(&p->file, p->samples_path ? p->samples_path : p->path,
                              format->needs_name, err);
    char *prefix = NULL;
    p->fills_folder = rd_target_is_folder(p->path);
    RD_CHECK(rd_string_printf(&prefix, err, "%s%s", p->path, p->fills_folder ? "/.radond" : ""));
    const rd_status st = rd_folder_temporary(prefix, &p->folder, &p->folder_fd, err);
    free(prefix);
    return st;
}

/* Moves the files of a result into `to`. With no `to`, removes those of an earlier series. */
static rd_status sweep(const char *from, const char *to, rd_error *err) {
    DIR *listing = opendir(from);
    rd_status st = listing ? RD_OK : rd_fail_errno(err, "cannot fill the folder");
    for (const struct dirent *entry = NULL; listing && st == RD_OK && (entry = readdir(listing));) {
        char *path = NULL;
        const char *name = entry->d_name;
        if (fnmatch("@(slice_+([0-9]).tif|[0-9]|1[0-9]|.zattrs|.zgroup|zarr.json)", name,
                    FNM_EXTMATCH) != 0)
            continue;
        if ((st = rd_string_printf(&path, err, "%s/%s", to ? to : from, name)) != RD_OK)
            break;
        if (to || *name == 's')
            rd_path_remove(path);
        if (to && renameat(dirfd(listing), name, AT_FDCWD, path) != 0)
            st = rd_fail_errno(err, "cannot create %s", name);
        free(path);
    }
    if (listing)
        closedir(listing);
    return st;
}

static rd_status publish_folder(rd_placing *p, const rd_write_options *options, rd_error *err) {
    if (options->durable && syncfs(p->folder_fd) != 0)
        return rd_fail_errno(err, "cannot save the files");
    if (options->is_shared)
        rd_target_share(p->folder);
    if (!p->fills_folder)
        return rd_file_commit(p->folder, p->path, options->durable, err)
                   ? rd_error_without_path(err, rd_base_name(p->path))
                   : RD_OK;
    RD_CHECK(sweep(p->path, NULL, err));
    RD_CHECK(sweep(p->folder, p->path, err));
    return options->durable ? rd_path_sync(p->path, err) : RD_OK;
}

rd_status rd_placing_publish(rd_placing *placing, const rd_write_options *options, rd_error *err) {
    if (placing->folder)
        return publish_folder(placing, options, err);
    if (!placing->path) {
        rd_text_free(options->memory);
        *options->memory = placing->file.memory;
        placing->file.memory = (rd_text){0};
        return RD_OK;
    }
    RD_CHECK(rd_sink_commit(&placing->file,
                            placing->samples_path ? placing->samples_path : placing->path,
                            options->durable, err));
    if (options->is_shared)
        rd_target_share(placing->path);
    if (options->is_shared && placing->samples_path)
        rd_target_share(placing->samples_path);
    return RD_OK;
}

void rd_placing_close(rd_placing *placing) {
    rd_sink_close(&placing->file);
    if (placing->folder) {
        rd_path_remove(placing->folder);
        close(placing->folder_fd);
    }
    free(placing->folder);
    free(placing->samples_path);
    free(placing->path);
}
