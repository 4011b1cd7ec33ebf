// Lets a traced program read the time without a stop. It is given a copy of this very program, and the
// page; and the names in its vDSO, where every runtime looks for the clocks, are pointed at the copy.
#include "tracee.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#define HOME 0x690000000000UL  // of the copy: far from where the kernel and the runtimes put things
#define THERE(address) (HOME + ((const char *)(address) - __ehdr_start))
extern const char __ehdr_start[], _edata[], _end[];

static struct scratch scratch[MOST_TRACEES];

// These run in the copy, which has neither the C library nor thread-local memory.

static long ask_tracer(long number, long first, long second) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
  return number;
}

static long their_clock_gettime(clockid_t clock, struct timespec *t) {
  return attachment.page ? clock_gettime(clock, t) : ask_tracer(SYS_clock_gettime, clock, (long)t);
}

static long their_gettimeofday(struct timeval *t, void *zone) {
  int (*volatile function)(struct timeval *, void *);  // the C library's declaration rules out a null `t`
  function = gettimeofday;
  return attachment.page ? function(t, zone) : ask_tracer(SYS_gettimeofday, (long)t, (long)zone);
}

static long their_time(time_t *out) { return attachment.page ? time(out) : ask_tracer(SYS_time, (long)out, 0); }

// The vDSO is the same in every process. Returns the address of the real clock in theirs, or 0.
static uint64_t cover_vdso(pid_t process, uint64_t theirs) {
  static char *patched;
  static size_t real_clock;
  const char *ours = (const char *)getauxval(AT_SYSINFO_EHDR);
  size_t size = size_of_vdso(ours);
  if (!patched && (patched = malloc(size))) {
    uint64_t targets[] = {THERE(their_clock_gettime), THERE(their_gettimeofday), THERE(their_time)};
    real_clock = redirect_vdso(memcpy(patched, ours, size), targets);
  }
  if (!real_clock) return errno = ENOEXEC, 0;
  for (size_t at = 0; at < size; at += 8)
    if (memcmp(ours + at, patched + at, 8) && ptrace(PTRACE_POKETEXT, process, theirs + at, *(long *)(patched + at)))
      return 0;
  return theirs + real_clock;
}

// Null if the page is out of its reach. It then asks us for the time.
static struct page *map_page(pid_t process, uint64_t instruction) {
  long fd = CALL_IN(process, instruction, openat, AT_FDCWD, THERE(PAGE_PATH), O_RDWR), address = -1;
  if (fd < 0) return NULL;
  if (is_same_file(page_fd, process, fd))
    address = CALL_IN(process, instruction, mmap, 0, sizeof(struct page), PROT_READ | PROT_WRITE, MAP_SHARED, fd);
  CALL_IN(process, instruction, close, fd);
  return address < 0 ? NULL : (struct page *)address;
}

// Returns 0, or minus an error's number.
long install_image(pid_t process, uint64_t instruction) {
  long address = CALL_IN(process, instruction, mmap, HOME, _end - __ehdr_start, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1);
  if (address < 0) return address;
  if (!poke(process, HOME, __ehdr_start, _edata - __ehdr_start)) return -errno;
  uint64_t their_vdso = vdso_of(process);
  if (!their_vdso) return 0;
  struct attachment theirs = {.page = map_page(process, instruction)};
  theirs.clock_gettime = (void *)cover_vdso(process, their_vdso);
  return theirs.clock_gettime && poke(process, THERE(&attachment), &theirs, sizeof theirs) ? 0 : -errno;
}

bool has_image(pid_t thread) { return peek(thread, HOME, &(char){0}, 1); }

uint64_t put_in_scratch(const struct tracee *tracee, size_t offset, const void *data, size_t size) {
  uint64_t address = THERE(&scratch[tracee - tracees]) + offset;
  poke(tracee->id, address, data, size);
  return address;
}
