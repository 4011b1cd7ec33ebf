// Which programs the shim can serve: those that the system's own loader starts, unless they are in Go.
#include "parts.h"

#include <elf.h>

#define MOST_SECTIONS_NAMED 4096  // bytes of their names
#define LONGEST_CHAIN 4           // of scripts that interpret scripts, as in the kernel

struct binary {
  Elf64_Ehdr header;
  char loader[256];
};

static bool read_binary(int fd, struct binary *binary) {
  Elf64_Ehdr *header = &binary->header;
  Elf64_Phdr segments[64];
  *binary = (struct binary){0};
  if (pread(fd, header, sizeof *header, 0) <= 0 || memcmp(header->e_ident, ELFMAG, SELFMAG)) return false;
  ssize_t count = pread(fd, segments, sizeof segments, header->e_phoff) / (ssize_t)sizeof *segments;
  for (int i = 0; i < count && i < header->e_phnum; i++)
    if (segments[i].p_type == PT_INTERP)
      return pread(fd, binary->loader, sizeof binary->loader - 1, segments[i].p_offset) > 0;
  return true;
}

// Go makes its own system calls even when it is linked to the C library.
static bool is_go(int fd, const Elf64_Ehdr *header) {
  Elf64_Shdr table;
  char names[MOST_SECTIONS_NAMED];
  if (pread(fd, &table, sizeof table, header->e_shoff + header->e_shstrndx * sizeof table) != sizeof table) return false;
  ssize_t size = pread(fd, names, table.sh_size < sizeof names ? table.sh_size : sizeof names, table.sh_offset);
  return size > 0 && memmem(names, size, ".noptrdata", sizeof ".noptrdata");
}

static enum program program_in(int fd) {
  static struct binary own;
  if (!own.loader[0]) {
    int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    read_binary(self, &own);
    close(self);
  }
  struct binary binary;
  if (!read_binary(fd, &binary)) return UNREADABLE;
  if (binary.header.e_ident[EI_CLASS] != ELFCLASS64 || binary.header.e_machine != own.header.e_machine) return FOREIGN;
  return strcmp(binary.loader, own.loader) || is_go(fd, &binary.header) ? UNSHIMMED : SHIMMED;
}

// By name, which spares the kernel from making a file of the namespace.
static bool shares_namespace(pid_t process, const char *name, char ours[static 32]) {
  char theirs[32] = "";
  if (!ours[0] && readlink(in_proc(1, "ns/%s", name), ours, 31) < 0) return false;
  return readlink(in_proc(process, "ns/%s", name), theirs, 31) > 0 && !strcmp(ours, theirs);
}

// In a sandbox within the sandbox, the loader may not be told of the shim, and threads have other ids.
enum program program_of(pid_t process) {
  int fd = open(in_proc(process, "exe"), O_RDONLY | O_CLOEXEC);
  enum program program = program_in(fd);
  close(fd);
  if (program != SHIMMED) return program;
  static char ids[32], mounts[32], users[32];
  bool is_at_home = shares_namespace(process, "pid", ids) && shares_namespace(process, "mnt", mounts) &&
                    shares_namespace(process, "user", users);
  return is_at_home ? SHIMMED : UNSHIMMED;
}

// We will not see what the kernel loads, so the file is judged beforehand.
void check_untraced_exec(pid_t thread, const struct call *call, const char *cause) {
  bool at = call->number == SYS_execveat;
  char path[PATH_MAX];
  if (!peek_path(thread, call->argument[at], path)) {
    if (errno == EPERM) complain(thread, NULL, "starts a program that cannot be inspected: %s", cause);
    return;
  }
  for (int link = 0; link <= LONGEST_CHAIN; link++) {
    int directory = at && !link ? (int)call->argument[0] : AT_FDCWD;
    int fd = open(path_as_seen_by(thread, directory, path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char line[256] = "";
    enum program program = pread(fd, line, sizeof line - 1, 0) > 0 ? program_in(fd) : UNREADABLE;
    close(fd);
    if (program == UNSHIMMED || program == FOREIGN)
      complain(thread, path, "cannot use the clock's shim, and cannot be traced: %s", cause);
    if (sscanf(line, "#! %255s", path) != 1) return;
  }
}
