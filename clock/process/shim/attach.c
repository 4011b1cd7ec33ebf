// Finds the shared page and the C library's own functions when a process starts.
#include "ledger.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct attachment attachment;

// Raw calls, because an allocator or sanitiser that replaces `mmap` may itself be asking the time.
static struct page *map_page(void) {
  long fd = attachment.syscall(SYS_openat, AT_FDCWD, PAGE_PATH, O_RDWR | O_CLOEXEC);
  // A program may shut its children out of /proc/1, where the path leads.
  if (fd < 0) while ((fd = attachment.syscall(SYS_prctl, ASK_FOR_PAGE)) < 0 && errno == EINTR) {}
  if (fd < 0) return NULL;
  long address = -1;
  if (attachment.syscall(SYS_lseek, fd, 0L, SEEK_END) >= (long)sizeof(struct page))
    address = attachment.syscall(SYS_mmap, NULL, sizeof(struct page), (long)(PROT_READ | PROT_WRITE),
                                 (long)MAP_SHARED, fd, 0L);
  attachment.syscall(SYS_close, fd);
  return address == -1 ? NULL : (struct page *)address;
}

// Without the page a process runs on real time, and the engine reports it as unshimmed.
static struct page *private_page(void) {
  static struct page page;
  struct timespec wall, monotonic;
  attachment.clock_gettime(CLOCK_REALTIME, &wall);
  attachment.clock_gettime(CLOCK_MONOTONIC, &monotonic);
  page.wall_shift = from_timespec(&wall) - from_timespec(&monotonic);
  return &page;
}

// Everything is looked up at once: `dlsym` is not safe in a signal handler, and `write` must be.
void attach(void) {
  int errno_before = errno;
#define FIND(name) attachment.name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);
  ORIGINALS(FIND)
  struct page *page = map_page();
  attachment.page = page ? page : private_page();
  errno = errno_before;
}

static int clock_as_in_vdso(clockid_t clock, struct timespec *t) { return clock_gettime(clock, t) ? -errno : 0; }

// The C library has already looked up the real clock. Process 1 needs the vDSO as the kernel made it.
static void cover_vdso(void) {
  char *image = (char *)getauxval(AT_SYSINFO_EHDR);
  int errno_before = errno;
  if (image && getpid() != 1 && !mprotect(image, size_of_vdso(image), PROT_READ | PROT_WRITE | PROT_EXEC))
    redirect_vdso(image, (uint64_t[]){(uint64_t)clock_as_in_vdso, (uint64_t)gettimeofday, (uint64_t)time});
  errno = errno_before;
}

static void after_fork(void) {
  PAGE->births++;
  note_birth(getpid(), true);
  forget_timers();
}

__attribute__((constructor)) static void start(void) {
  PAGE->births++;
  note_birth(getpid(), false);
  prepare_for_waits();
  cover_stdio(STDIN_FILENO);
  cover_vdso();
  resume_alarm();
  pthread_atfork(NULL, NULL, after_fork);
}
