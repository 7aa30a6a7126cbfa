#include "server/cli/stream.h"

#include <stdio.h>
#include <sys/stat.h>

static rd_status copy_answer(const rd_result *result, FILE *to, rd_error *err) {
    FILE *from = result->path ? fopen(result->path, "rbe") : NULL;
    if (result->path && !from)
        return rd_fail_errno(err, "cannot read the result back");
    char piece[65536];
    for (size_t got = 0; from && (got = fread(piece, 1, sizeof piece, from)) > 0;)
        fwrite(piece, 1, got, to);
    const bool unread = from && ferror(from);
    if (from)
        fclose(from);
    fwrite(rd_text_string(&result->bytes), 1, result->bytes.size, to);
    return fflush(to) != 0 || ferror(to) || unread ? rd_fail_errno(err, "cannot write the result")
                                                   : RD_OK;
}

bool rd_is_stream(const char *output) {
    struct stat status;
    return !output ||
           (stat(output, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

rd_status rd_stream_answer(const rd_result *result, const char *output, rd_error *err) {
    FILE *to = output ? fopen(output, "wbe") : stdout;
    if (!to)
        return rd_fail_errno(err, "cannot open %s", output);
    const rd_status st = copy_answer(result, to, err);
    if (output)
        fclose(to);
    return st;
}
