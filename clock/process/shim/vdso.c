// The vDSO, where a runtime that does without the C library looks up the kernel's clocks by name.
#include "ledger.h"

#include <elf.h>
#include <string.h>

struct __attribute__((packed)) jump {  // in x86-64
  uint16_t load_rax;
  uint64_t target;
  uint16_t jump_to_rax;
};

size_t size_of_vdso(const char *image) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  return image ? (header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) + 7) / 8 * 8 : 0;
}

size_t redirect_vdso(char *image, const uint64_t targets[3]) {
  const char *names[] = {"clock_gettime", "gettimeofday", "time"};
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff), *table = sections;
  while (table < sections + header->e_shnum && table->sh_type != SHT_DYNSYM) table++;
  if (header->e_machine != EM_X86_64 || table == sections + header->e_shnum) return 0;

  // Some runtimes check that a name leads into the vDSO, so jumps are put in the place of its notes.
  size_t jumps = 0, real_clock = 0;
  Elf64_Phdr *segments = (Elf64_Phdr *)(image + header->e_phoff);
  for (int i = 0; i < header->e_phnum; i++)
    if (segments[i].p_type == PT_NOTE && segments[i].p_filesz >= 3 * sizeof(struct jump))
      jumps = segments[i].p_offset, segments[i].p_type = PT_NULL;
  if (!jumps) return 0;
  for (int i = 0; i < 3; i++) ((struct jump *)(image + jumps))[i] = (struct jump){0xb848, targets[i], 0xe0ff};

  Elf64_Sym *symbols = (Elf64_Sym *)(image + table->sh_offset);
  for (Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
    const char *name = image + sections[table->sh_link].sh_offset + symbol->st_name;
    for (int i = 0; i < 3; i++) {
      if (strcmp(name + (strncmp(name, "__vdso_", 7) ? 0 : 7), names[i])) continue;
      if (i == 0) real_clock = symbol->st_value;
      symbol->st_value = jumps + i * sizeof(struct jump);
    }
  }
  return real_clock;
}
