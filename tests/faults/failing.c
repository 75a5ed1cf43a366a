/* Preloaded into a process, this makes its writes to the files in one folder fail on request. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

char folder[PATH_MAX]; /* empty while nothing is to fail */
int calls, first, last, cause; /* the calls from `first` to `last` fail, with that errno; 0 kills */

static int path_fails(const char *path) {
    if (!*folder || strncmp(path, folder, strlen(folder)) || ++calls < first || calls > last)
        return 0;
    if (!cause) raise(SIGKILL);
    errno = cause;
    return 1;
}

static int fails(int file) {
    char link[32], path[PATH_MAX] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    return *folder && readlink(link, path, sizeof path - 1) > 0 && path_fails(path);
}

#define WRAP(type, name, parameters, arguments, failing)                  \
    type name parameters {                                                \
        static type(*real) parameters;                                    \
        if (!real) real = dlsym(RTLD_NEXT, #name);                        \
        return failing ? -1 : real arguments;                             \
    }

WRAP(ssize_t, write, (int f, const void *data, size_t n), (f, data, n), fails(f))
WRAP(ssize_t, pwrite, (int f, const void *data, size_t n, off_t at), (f, data, n, at), fails(f))
WRAP(ssize_t, pwrite64, (int f, const void *data, size_t n, off64_t at), (f, data, n, at), fails(f))
WRAP(int, ftruncate, (int f, off_t size), (f, size), fails(f))
WRAP(int, ftruncate64, (int f, off64_t size), (f, size), fails(f))
WRAP(int, fsync, (int f), (f), fails(f))
WRAP(int, fdatasync, (int f), (f), fails(f))
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), path_fails(path))
WRAP(int, rename, (const char *old, const char *new), (old, new), path_fails(new))
