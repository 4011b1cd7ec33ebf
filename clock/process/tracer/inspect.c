// Looking into another process.
#include "parts.h"

#include <dirent.h>
#include <elf.h>
#include <stdarg.h>

// The path lasts until the next call.
const char *in_proc(pid_t thread, const char *format, ...) {
  static char path[PATH_MAX + 64];
  int used = snprintf(path, sizeof path, "/proc/%d/", thread);
  va_list rest;
  va_start(rest, format);
  vsnprintf(path + used, sizeof path - used, format, rest);
  va_end(rest);
  return path;
}

const char *path_as_seen_by(pid_t thread, int directory, const char *path) {
  if (path[0] == '/') return in_proc(thread, "root%s", path);
  if (directory == AT_FDCWD) return in_proc(thread, "cwd/%s", path);
  return in_proc(thread, "fd/%d%s%s", directory, path[0] ? "/" : "", path);
}

bool peek(pid_t thread, uint64_t address, void *data, size_t size) {
  struct iovec here = {data, size}, there = {(void *)address, size};
  return process_vm_readv(thread, &here, 1, &there, 1, 0) == (ssize_t)size;
}

bool poke(pid_t thread, uint64_t address, const void *data, size_t size) {
  struct iovec here = {(void *)data, size}, there = {(void *)address, size};
  return process_vm_writev(thread, &here, 1, &there, 1, 0) == (ssize_t)size;
}

bool peek_path(pid_t thread, uint64_t address, char path[PATH_MAX]) {
  size_t first = PATH_MAX - address % PATH_MAX;  // the next page may not be there
  if (!peek(thread, address, path, first)) return false;
  if (memchr(path, 0, first)) return true;
  return peek(thread, address + first, path + first, PATH_MAX - first) && memchr(path, 0, PATH_MAX);
}

bool has_ended(pid_t thread) { return number_in(in_proc(thread, "status"), "\nVmSize:", -1) < 0; }
pid_t process_of(pid_t thread) { return number_in(in_proc(thread, "status"), "\nTgid:", thread); }

// A process in a sandbox of its own has other ids for its threads than we have.
pid_t thread_known_as(pid_t process, pid_t id) {
  DIR *folder = opendir(in_proc(process, "task"));
  char ending[32];
  snprintf(ending, sizeof ending, "\t%d\nNSpgid:", id);
  pid_t found = 0;
  for (struct dirent *entry; folder && !found && (entry = readdir(folder));)
    if (number_in(in_proc(process, "task/%s/status", entry->d_name), ending, -1) >= 0) found = atoi(entry->d_name);
  if (folder) closedir(folder);
  return found;
}

// A copy of one of its descriptors. Close it at once: it keeps the file in the program's epoll sets.
int borrow(pid_t process, int fd) {
  int handle = KERNEL(pidfd_open, process, 0), copy = handle < 0 ? -1 : KERNEL(pidfd_getfd, handle, fd, 0);
  int error = errno;
  close(handle);
  errno = error;
  return copy;
}

bool is_same_file(int ours, pid_t thread, int theirs) {
  struct stat a, b;
  return !fstat(ours, &a) && !stat(in_proc(thread, "fd/%d", theirs), &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

uint64_t vdso_of(pid_t thread) {
  Elf64_auxv_t entries[64] = {0};
  int fd = open(in_proc(thread, "auxv"), O_RDONLY | O_CLOEXEC);
  KERNEL(read, fd, entries, sizeof entries);
  close(fd);
  for (int i = 0; i < 64; i++)
    if (entries[i].a_type == AT_SYSINFO_EHDR) return entries[i].a_un.a_val;
  return 0;
}
