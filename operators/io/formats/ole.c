#include "operators/io/formats/ole.h"

#include <string.h>

bool rd_ole_probe(const char *head, size_t size) {
    return size >= 8 && memcmp(head, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 8) == 0;
}

#ifdef HAVE_GSF
#include <gsf/gsf.h>
#include <pthread.h>

struct rd_ole {
    GsfInfile *root;
    pthread_mutex_t lock; /* all streams share the file's position */
};

static void say_nothing(const gchar *domain, GLogLevelFlags level, const gchar *message,
                        gpointer context) {
    (void)domain, (void)level, (void)message, (void)context;
}

/* libgsf would print its own remarks on a damaged file. */
static void silence_library(void) {
    g_log_set_handler("libgsf", G_LOG_LEVEL_MASK, say_nothing, NULL);
    g_log_set_handler("libgsf:msole", G_LOG_LEVEL_MASK, say_nothing, NULL);
}

rd_status rd_ole_open(const rd_source *source, rd_ole **out, rd_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, silence_library);
    GsfInput *input = source->path
                          ? gsf_input_stdio_new(source->path, NULL)
                          : gsf_input_memory_new(source->bytes, (gsf_off_t)source->size, FALSE);
    if (!input)
        return rd_fail_errno(err, "cannot open the file");
    GsfInfile *root = gsf_infile_msole_new(input, NULL);
    g_object_unref(input);
    if (!root)
        return rd_fail(err, RD_ESYNTAX, NULL,
                       "the OLE container is damaged or cut short; copy it again");
    if (RD_ALLOC(*out, 1, err)) {
        g_object_unref(root);
        return rd_error_status(err);
    }
    **out = (rd_ole){root, PTHREAD_MUTEX_INITIALIZER};
    return RD_OK;
}

void rd_ole_close(rd_ole *ole) {
    g_object_unref(ole->root);
    free(ole);
}

/* The caller holds the lock, and releases the stream. */
static GsfInput *find(GsfInfile *folder, const char *path) {
    const size_t length = strcspn(path, "/");
    GsfInput *child = NULL;
    for (int i = 0, count = gsf_infile_num_children(folder); i < count && !child; i++) {
        const char *name = gsf_infile_name_by_index(folder, i);
        if (name && strlen(name) == length && strncasecmp(name, path, length) == 0)
            child = gsf_infile_child_by_index(folder, i);
    }
    if (!child || !path[length])
        return child;
    GsfInput *stream = find(GSF_INFILE(child), path + length + 1);
    g_object_unref(child);
    return stream;
}

uint64_t rd_ole_size(rd_ole *ole, const char *path) {
    pthread_mutex_lock(&ole->lock);
    GsfInput *stream = find(ole->root, path);
    const uint64_t size = stream ? (uint64_t)gsf_input_size(stream) : 0;
    if (stream)
        g_object_unref(stream);
    pthread_mutex_unlock(&ole->lock);
    return size;
}

rd_status rd_ole_read(rd_ole *ole, const char *path, uint64_t offset, size_t size, void *to,
                      rd_error *err) {
    pthread_mutex_lock(&ole->lock);
    GsfInput *stream = find(ole->root, path);
    const bool read = stream && !gsf_input_seek(stream, (gsf_off_t)offset, G_SEEK_SET) &&
                      gsf_input_read(stream, size, to);
    if (stream)
        g_object_unref(stream);
    pthread_mutex_unlock(&ole->lock);
    return read ? RD_OK : rd_fail(err, RD_ESYNTAX, NULL, "its %s is missing or cut short", path);
}

#else

rd_status rd_ole_open(const rd_source *source, rd_ole **out, rd_error *err) {
    (void)source, (void)out;
    return rd_fail(err, RD_EFORMAT, NULL,
                   "this radond was built without libgsf, which Zeiss files need; install "
                   "libgsf-1-dev and build it again");
}

void rd_ole_close(rd_ole *ole) {
    (void)ole;
}

uint64_t rd_ole_size(rd_ole *ole, const char *path) {
    (void)ole, (void)path;
    return 0;
}

rd_status rd_ole_read(rd_ole *ole, const char *path, uint64_t offset, size_t size, void *to,
                      rd_error *err) {
    (void)ole, (void)offset, (void)size, (void)to;
    return rd_fail(err, RD_EFORMAT, NULL, "%s cannot be read without libgsf", path);
}
#endif
