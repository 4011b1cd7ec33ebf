// Publishes timed waits on behalf of other threads.
#include "parts.h"

// With the table full the wait goes unpublished; the engine notices, and lets real time pass.
struct slot *publish_wait(pid_t thread, int64_t deadline, int64_t length) {
  struct page *page = PAGE;
  for (int index = 0; index < SLOTS; index++) {
    struct slot *slot = &page->slots[index];
    if (slot->owner || !__sync_bool_compare_and_swap((int64_t *)&slot->owner, 0, thread)) continue;
    for (int64_t used; (used = page->slots_used) <= index;)
      __sync_bool_compare_and_swap((int64_t *)&page->slots_used, used, index + 1);
    slot->length = length;
    slot->deadline = deadline;
    return slot;
  }
  return NULL;
}

void withdraw_wait(struct slot *slot, pid_t thread) {
  if (!slot || slot->owner != thread) return;
  slot->deadline = 0;
  slot->owner = 0;
}
