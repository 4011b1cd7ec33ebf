// The memory that the engine shares with every process in the sandbox. page.py mirrors this layout.
// All times are nanoseconds. Deadlines are on the virtual monotonic clock.
#pragma once
#include <stdint.h>

#define PAGE_PATH "/etc/virtual-clock"
#define SLOTS 16384
#define ERAS 65536
#define LEDGER_WORDS 4300000  // mostly one for each possible process id; untouched memory costs nothing

typedef _Atomic int64_t word;

// One thread's timed wait. Vacant when the owner is 0; not yet in force when the deadline is 0.
struct slot {
  word owner, deadline, length;
};

// The stretch of real time between two jumps, for translating the kernel's file stamps.
struct era {
  word since, offset;
  word seen;  // a stamp from it was reported, so the engine keeps it when it thins the history
};

struct page {
  word skipped;     // virtual monotonic time less real monotonic time
  word wall_shift;  // virtual Unix time less virtual monotonic time
  word births;      // counts forks and execs, which may be over before the engine looks
  word slots_used;  // no slot from here on was ever taken
  word history;     // twice the number of eras, plus which of the two tables holds them
  word socket_timeouts;  // whether any process has set one
  struct slot slots[SLOTS];
  struct era eras[2][ERAS];
  word ledger[LEDGER_WORDS];  // what processes record for each other; the engine never reads it
};
