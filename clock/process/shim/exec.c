// An exec waits for a moment while process 1 is told of it. A signal may end that wait with an error
// that no program expects of an exec, so the call is made again.
#include "shim.h"

#include <stdarg.h>

#define AGAIN_IF_INTERRUPTED(call)            \
  while ((call) == -1 && errno == EINTR) {}   \
  return -1

EXPORT int execve(const char *path, char *const words[], char *const variables[]) {
  AGAIN_IF_INTERRUPTED(KERNEL(execve, path, words, variables));
}

EXPORT int execvpe(const char *name, char *const words[], char *const variables[]) {
  AGAIN_IF_INTERRUPTED(REAL(execvpe)(name, words, variables));
}

EXPORT int fexecve(int fd, char *const words[], char *const variables[]) {
  AGAIN_IF_INTERRUPTED(REAL(fexecve)(fd, words, variables));
}

EXPORT int execv(const char *path, char *const words[]) { return execve(path, words, environ); }
EXPORT int execvp(const char *name, char *const words[]) { return execvpe(name, words, environ); }

#define EXEC_LIST(name, exec, variables)                               \
  EXPORT int name(const char *path, const char *first, ...) {          \
    va_list rest;                                                      \
    va_start(rest, first);                                             \
    const char *volatile head = first; /* it may be null after all */  \
    int count = 0;                                                     \
    for (const char *next = head; next; next = va_arg(rest, char *)) count++; \
    va_end(rest);                                                      \
    char *words[count + 1];                                            \
    words[0] = (char *)head;                                           \
    va_start(rest, first);                                             \
    for (int i = 1; i <= count; i++) words[i] = va_arg(rest, char *);  \
    char *const *chosen = variables;                                   \
    va_end(rest);                                                      \
    return exec(path, words, chosen);                                  \
  }
EXEC_LIST(execl, execve, environ)
EXEC_LIST(execlp, execvpe, environ)
EXEC_LIST(execle, execve, va_arg(rest, char **))
