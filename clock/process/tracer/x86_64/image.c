// Lets a traced program read the time without a stop. It is given a copy of this very program, and the
// page; and the names in its vDSO, where every runtime looks for the clocks, are pointed at the copy.
#include "tracee.h"

#include <elf.h>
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

// The vDSO, which is the same in every process.

struct __attribute__((packed)) jump {
  uint16_t load_rax;
  uint64_t target;
  uint16_t jump_to_rax;
};

static const char *vdso;
static char *patched;
static size_t vdso_size, real_clock;

static bool patch_vdso(void) {
  const char *names[] = {"clock_gettime", "gettimeofday", "time"};
  const void *functions[] = {their_clock_gettime, their_gettimeofday, their_time};
  vdso = (const char *)getauxval(AT_SYSINFO_EHDR);
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)vdso;
  vdso_size = (header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) + 7) / 8 * 8;
  if (!(patched = malloc(vdso_size))) return false;
  memcpy(patched, vdso, vdso_size);

  // Some runtimes check that a name leads into the vDSO, so jumps are put in the place of its notes.
  size_t jumps = 0;
  Elf64_Phdr *segments = (Elf64_Phdr *)(patched + header->e_phoff);
  for (int i = 0; i < header->e_phnum; i++)
    if (segments[i].p_type == PT_NOTE && segments[i].p_filesz >= 3 * sizeof(struct jump))
      jumps = segments[i].p_offset, segments[i].p_type = PT_NULL;
  for (int i = 0; jumps && i < 3; i++)
    ((struct jump *)(patched + jumps))[i] = (struct jump){0xb848, THERE(functions[i]), 0xe0ff};

  const Elf64_Shdr *sections = (const Elf64_Shdr *)(vdso + header->e_shoff), *table = sections;
  while (table < sections + header->e_shnum && table->sh_type != SHT_DYNSYM) table++;
  if (!jumps || table == sections + header->e_shnum) return false;
  Elf64_Sym *symbols = (Elf64_Sym *)(patched + table->sh_offset);
  for (Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
    const char *name = vdso + sections[table->sh_link].sh_offset + symbol->st_name;
    for (int i = 0; i < 3; i++) {
      if (strcmp(name + (strncmp(name, "__vdso_", 7) ? 0 : 7), names[i])) continue;
      if (i == 0) real_clock = symbol->st_value;
      symbol->st_value = jumps + i * sizeof(struct jump);
    }
  }
  return real_clock;
}

static long redirect_vdso(pid_t process, uint64_t theirs) {
  if (!real_clock && !patch_vdso()) return -ENOEXEC;
  for (size_t at = 0; at < vdso_size; at += 8)
    if (memcmp(vdso + at, patched + at, 8) && ptrace(PTRACE_POKETEXT, process, theirs + at, *(long *)(patched + at)))
      return -errno;
  return 0;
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
  long error = redirect_vdso(process, their_vdso);
  struct attachment theirs = {.page = map_page(process, instruction), .clock_gettime = (void *)(their_vdso + real_clock)};
  return error ? error : poke(process, THERE(&attachment), &theirs, sizeof theirs) ? 0 : -errno;
}

bool has_image(pid_t thread) { return peek(thread, HOME, &(char){0}, 1); }

uint64_t put_in_scratch(const struct tracee *tracee, size_t offset, const void *data, size_t size) {
  uint64_t address = THERE(&scratch[tracee - tracees]) + offset;
  poke(tracee->id, address, data, size);
  return address;
}
