// Where the loader and the C library make a system call, on x86-64. They lie elsewhere in each process, but an
// instruction keeps its place in its page. By that the filter can tell their calls from those of other libraries.
#include "parts.h"

#include <gnu/lib-names.h>
#include <link.h>
#include <sys/auxv.h>

#define LOOK_BACK 24  // bytes, from a `syscall` instruction to the one that loads its number

// The end of the next `syscall` instruction, which is what the kernel reports.
static const char *after_next_call(const char *from, const char *end) {
  while ((from = memchr(from, 0x05, end - from)) && from++[-1] != 0x0f) {}
  return from;
}

static void search(const char *start, const char *end, struct places *calls) {
  const char *wrapper = (const char *)REAL(syscall);
  const char *any_call = start <= wrapper && wrapper < end ? after_next_call(wrapper, end) : NULL;
  for (const char *at = start + LOOK_BACK; (at = after_next_call(at, end));)
    for (struct places *call = calls; call->number >= 0; call++) {
      const unsigned char load[] = {0xb8, call->number & 0xff, call->number >> 8, 0, 0};  // mov $number, %eax
      if (call->count < MOST_PLACES && (at == any_call || memmem(at - LOOK_BACK, LOOK_BACK, load, sizeof load)))
        call->in_page[call->count++] = (uintptr_t)at & IN_PAGE;
    }
}

static int search_library(struct dl_phdr_info *library, __attribute__((unused)) size_t size, void *calls) {
  if (!strstr(library->dlpi_name, "/" LIBC_SO) && library->dlpi_addr != getauxval(AT_BASE)) return 0;
  for (int i = 0; i < library->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &library->dlpi_phdr[i];
    const char *start = (const char *)(library->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) search(start, start + segment->p_filesz, calls);
  }
  return 0;
}

void find_places(struct places *calls) { dl_iterate_phdr(search_library, calls); }
