// Loaded into each process of a project's build by LD_PRELOAD, to note which files it uses.
//
// A note is a letter, a full path and a NUL. opened.rs says what the letters mean. LOG is the file
// that gets the notes, and LIBRARY is this library. A function here can run between vfork and exec,
// so it keeps its data on the stack.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

// A compiler lists what it reads by itself, all but the files that its assembler includes.
static int is_compiler;

static void note(char letter, int folder, const char *path) {
  if (is_compiler || !path || !*path) return;
  int error = errno;
  char start[PATH_MAX], link[32];
  long length = 0;
  if (*path != '/') {
    snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    const char *name = folder == AT_FDCWD ? "/proc/self/cwd" : link;
    length = syscall(SYS_readlinkat, AT_FDCWD, name, start, sizeof start - 1);
    if (length >= 0) start[length++] = '/';
  }
  long log = syscall(SYS_openat, AT_FDCWD, LOG, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (log >= 0) {
    struct iovec parts[] = {{&letter, 1}, {start, length}, {(char *)path, strlen(path) + 1}};
    if (length >= 0) syscall(SYS_writev, log, parts, 3);
    syscall(SYS_close, log);
  }
  errno = error;
}

static void note_lookup(int has_failed, int folder, const char *path) {
  if (has_failed && errno == ENOENT) note('a', folder, path);
}

static void note_open(int has_failed, int is_written, int folder, const char *path) {
  if (!has_failed) note(is_written ? 'w' : 'r', folder, path);
  note_lookup(has_failed, folder, path);
}

static int note_library(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  if (strchr(library->dlpi_name, '/')) note('r', AT_FDCWD, library->dlpi_name);
  return 0;
}

__attribute__((constructor)) static void begin(void) {
  const char *name = program_invocation_short_name, *dash = strrchr(name, '-');
  is_compiler = getenv("WARPCHECK_IN_COMPILER") && strcmp(dash ? dash + 1 : name, "as") != 0;
  char program[PATH_MAX] = "";
  syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1);
  note('r', AT_FDCWD, program);
  dl_iterate_phdr(note_library, NULL);
}

// The process may have loaded more libraries since it began.
__attribute__((destructor)) static void end(void) { dl_iterate_phdr(note_library, NULL); }

// Defines the C library's function `name` anew, with `real` for the original. The label keeps the
// definition apart from the headers' own, which differ between releases of glibc.
#define REPLACE(type, name, parameters, ...)                     \
  type noted_##name parameters __asm__(#name);                   \
  type noted_##name parameters {                                 \
    static type(*real) parameters;                               \
    if (!real) real = (type(*) parameters)dlsym(RTLD_NEXT, #name); \
    __VA_ARGS__                                                  \
  }

#define OPEN(name, folder, parameters, ...)                                    \
  REPLACE(int, name, parameters, {                                             \
    va_list rest;                                                              \
    va_start(rest, flags);                                                     \
    int mode = va_arg(rest, int);                                              \
    va_end(rest);                                                              \
    int result = real(__VA_ARGS__, mode);                                      \
    note_open(result < 0, flags & (O_WRONLY | O_CREAT | O_TRUNC), folder, path); \
    return result;                                                             \
  })
#define OPEN_PATH(name) OPEN(name, AT_FDCWD, (const char *path, int flags, ...), path, flags)
#define OPEN_AT(name) OPEN(name, at, (int at, const char *path, int flags, ...), at, path, flags)

OPEN_PATH(open)
OPEN_PATH(open64)
OPEN_PATH(__open_2)
OPEN_PATH(__open64_2)
OPEN_AT(openat)
OPEN_AT(openat64)
OPEN_AT(__openat_2)
OPEN_AT(__openat64_2)

#define OPEN_STREAM(name, parameters, ...)            \
  REPLACE(FILE *, name, parameters, {                 \
    FILE *result = real(__VA_ARGS__);                 \
    note_open(!result, *mode != 'r', AT_FDCWD, path); \
    return result;                                    \
  })

OPEN_STREAM(fopen, (const char *path, const char *mode), path, mode)
OPEN_STREAM(fopen64, (const char *path, const char *mode), path, mode)
OPEN_STREAM(freopen, (const char *path, const char *mode, FILE *old), path, mode, old)
OPEN_STREAM(freopen64, (const char *path, const char *mode, FILE *old), path, mode, old)

REPLACE(void *, opendir, (const char *path), {
  note('l', AT_FDCWD, path);
  return real(path);
})

REPLACE(void *, fdopendir, (int folder), {
  note('l', folder, ".");
  return real(folder);
})

// A script that only asks whether a file exists depends on the answer too.
#define LOOK_UP(name, folder, parameters, ...)                \
  REPLACE(int, name, parameters, {                            \
    int result = real(__VA_ARGS__);                           \
    if (result == 0) note('p', folder, path);                 \
    note_lookup(result < 0, folder, path);                    \
    return result;                                            \
  })
#define ACCESS(name) LOOK_UP(name, AT_FDCWD, (const char *path, int mode), path, mode)
#define STAT(name) LOOK_UP(name, AT_FDCWD, (const char *path, void *to), path, to)
#define OLD_STAT(name) \
  LOOK_UP(name, AT_FDCWD, (int version, const char *path, void *to), version, path, to)
#define STAT_AT(name) \
  LOOK_UP(name, at, (int at, const char *path, void *to, int flags), at, path, to, flags)

ACCESS(access)
ACCESS(eaccess)
ACCESS(euidaccess)
STAT(stat)
STAT(stat64)
STAT(lstat)
STAT(lstat64)
OLD_STAT(__xstat)
OLD_STAT(__xstat64)
OLD_STAT(__lxstat)
OLD_STAT(__lxstat64)
STAT_AT(fstatat)
STAT_AT(fstatat64)
LOOK_UP(faccessat, at, (int at, const char *path, int mode, int flags), at, path, mode, flags)

// Notes each file that `name` can mean as a program, since a static one will not note itself.
static void note_program(const char *name) {
  const char *folders = getenv("PATH");
  if (strchr(name, '/') || !folders) {
    note('x', AT_FDCWD, name);
    return;
  }
  while (*folders) {
    char path[PATH_MAX];
    int length = strcspn(folders, ":");
    snprintf(path, sizeof path, "%.*s/%s", length, folders, name);
    int is_found = syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
    note(is_found ? 'x' : 'a', AT_FDCWD, path);
    if (is_found) return;
    folders += length + (folders[length] == ':');
  }
}

static size_t count(char *const *variables) {
  size_t number = 0;
  while (variables && variables[number]) number++;
  return number;
}

// Copies the variables, and puts this library back if the caller has dropped it, as SCons does.
static void keep_preload(char *const *variables, char **copy, char *preload, size_t size) {
  const char *others = "";
  for (; variables && *variables; variables++) {
    if (strncmp(*variables, PRELOAD, strlen(PRELOAD)) == 0) others = *variables + strlen(PRELOAD);
    else *copy++ = *variables;
  }
  const char *own = strstr(others, LIBRARY) ? "" : *others ? ":" LIBRARY : LIBRARY;
  snprintf(preload, size, PRELOAD "%s%s", others, own);
  copy[0] = preload;
  copy[1] = NULL;
}

#define START(name, parameters, ...)                             \
  REPLACE(int, name, parameters, {                               \
    char *copy[count(variables) + 2], preload[2 * PATH_MAX];     \
    keep_preload(variables, copy, preload, sizeof preload);      \
    note_program(path);                                          \
    return real(__VA_ARGS__, copy);                              \
  })
#define EXECUTE(name) \
  START(name, (const char *path, char *const *words, char *const *variables), path, words)
#define SPAWN(name)                                                                     \
  START(name,                                                                           \
        (pid_t * child, const char *path, const void *actions, const void *attributes,  \
         char *const *words, char *const *variables),                                   \
        child, path, actions, attributes, words)

EXECUTE(execve)
EXECUTE(execvpe)
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

int execv(const char *path, char *const words[]) { return noted_execve(path, words, environ); }
int execvp(const char *path, char *const words[]) { return noted_execvpe(path, words, environ); }
