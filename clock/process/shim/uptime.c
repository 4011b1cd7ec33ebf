// The rarer ways to the time: `sysinfo`, `times`, `ftime` and the files of /proc.
#include "ledger.h"

#include <stdarg.h>
#include <sys/timeb.h>
#include <sys/times.h>

EXPORT int sysinfo(struct sysinfo *info) {
  int result = REAL(sysinfo)(info);
  if (result == 0) info->uptime = now() / SECOND;
  return result;
}

EXPORT clock_t times(struct tms *used) { return KERNEL(times, used) == -1 ? -1 : now() / (SECOND / 100); }

// The C library's own reads the real clock.
EXPORT int ftime(struct timeb *t) {
  struct timeval date = to_timeval(add(now(), PAGE->wall_shift));
  *t = (struct timeb){.time = date.tv_sec, .millitm = date.tv_usec / 1000};
  return 0;
}

// Puts a copy on virtual time behind the descriptor, if it is one of those files.
static int on_virtual_time(int fd, const char *path) {
  if (fd < 0 || !may_tell_time(path)) return fd;
  int errno_before = errno, copy = virtual_copy(fd);
  if (copy >= 0) {
    dup3(copy, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    close(copy);
  }
  errno = errno_before;
  return fd;
}

static int open_file(int directory, const char *path, int flags, va_list rest) {
  bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
  return on_virtual_time(REAL(openat)(directory, path, flags, creates ? va_arg(rest, mode_t) : 0), path);
}

EXPORT int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int fd = open_file(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return fd;
}
EXPORT int open64(const char *, int, ...) __attribute__((alias("open")));

EXPORT int openat(int directory, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int fd = open_file(directory, path, flags, rest);
  va_end(rest);
  return fd;
}
EXPORT int openat64(int, const char *, int, ...) __attribute__((alias("openat")));

// What _FORTIFY_SOURCE turns those into.
EXPORT int __open_2(const char *path, int flags) { return open(path, flags, 0); }
EXPORT int __open64_2(const char *path, int flags) { return open(path, flags, 0); }
EXPORT int __openat_2(int directory, const char *path, int flags) { return openat(directory, path, flags, 0); }
EXPORT int __openat64_2(int directory, const char *path, int flags) { return openat(directory, path, flags, 0); }

EXPORT FILE *fopen(const char *path, const char *mode) {
  FILE *file = REAL(fopen)(path, mode);
  if (file) on_virtual_time(fileno(file), path);
  return file;
}
EXPORT FILE *fopen64(const char *, const char *) __attribute__((alias("fopen")));
