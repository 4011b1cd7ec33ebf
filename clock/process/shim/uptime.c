// The time since boot, which programs ask of `sysinfo` or read from /proc/uptime.
#include "shim.h"

#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

EXPORT int sysinfo(struct sysinfo *info) {
  int result = REAL(sysinfo)(info);
  if (result == 0) info->uptime = now() / SECOND;
  return result;
}

static bool is_uptime(const char *volatile path) { return path && !strcmp(path, "/proc/uptime"); }

static int open_uptime(bool close_on_exec) {
  int fd = memfd_create("uptime", close_on_exec ? MFD_CLOEXEC : 0);
  if (fd < 0) return -1;
  long hundredths = now() / (SECOND / 100);
  dprintf(fd, "%ld.%02ld %ld.00\n", hundredths / 100, hundredths % 100, hundredths / 100);
  lseek(fd, 0, SEEK_SET);
  return fd;
}

static int open_file(int directory, const char *path, int flags, va_list rest) {
  if (is_uptime(path)) return open_uptime(flags & O_CLOEXEC);
  bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
  return REAL(openat)(directory, path, flags, creates ? va_arg(rest, mode_t) : 0);
}

EXPORT int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int fd = open_file(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return fd;
}
EXPORT int open64(const char *, int, ...) __attribute__((alias("open")));

EXPORT FILE *fopen(const char *path, const char *mode) {
  if (!is_uptime(path)) return REAL(fopen)(path, mode);
  int fd = open_uptime(strchr(mode, 'e'));
  return fd < 0 ? NULL : fdopen(fd, "r");
}
EXPORT FILE *fopen64(const char *, const char *) __attribute__((alias("fopen")));
