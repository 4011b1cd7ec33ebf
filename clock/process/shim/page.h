// The memory that the engine shares with every process in the sandbox.
// All times are nanoseconds. Deadlines are on the virtual monotonic clock.
#pragma once
#include <signal.h>
#include <stdint.h>
#include <time.h>

#define PAGE_PATH "/etc/virtual-clock"
#define WAKE_SIGNAL (SIGRTMAX - 3)
#define SECOND 1000000000L
#define NEVER INT64_MAX
#define TIMER_SLACK 50000  // Linux ends a wait about this late, and in a week of polls that adds up
#define SLOTS 16384
#define ERAS 524288
#define LEDGER_WORDS 4300000  // mostly one for each possible process id; untouched memory costs nothing
#define THREAD_IDS (1 << 22)  // the kernel's PID_MAX_LIMIT

typedef _Atomic int64_t word;

// One thread's timed wait. Vacant when the owner is 0; not yet in force when the deadline is 0.
// A jump that passes the wait raises its deadline by whole periods.
struct slot {
  word owner, deadline, length;
  word period;  // from one deadline to the next, work included; 0 if it is just the length
};

// The stretch of real time between two jumps, for translating the kernel's file stamps.
struct era {
  word since, offset;
  word blurred_from;  // the first stamp for which thinning has left the offset over a second short; or 0
  word worth;  // why the engine should keep it when it thins the history
};
enum worth { IDLE, WRITTEN, SEEN };

// To /proc, a thread that the tracer holds looks the same at a system call as when a signal has stopped it.
enum tracing { NOT_TRACED, TRACED, TRACED_AND_STOPPED };

// Real time, less what was not the arm's. The engine fills the spare beat and then counts it in.
struct pulse {
  word count;
  struct {
    word lost;     // real time that was left out
    word ceiling;  // beyond which time only creeps, until the engine shows that it is alive; 0 for none
  } beats[2];
};

struct page {
  word skipped;     // by all jumps so far; odd while a lease is out
  struct pulse pulse;
  word slept;       // while suspended. The boot clock is the monotonic one plus this
  word wall_shift;  // virtual Unix time less the boot clock
  word births;      // counts forks and execs, which may be over before the engine looks
  word slots_used;  // no slot from here on was ever taken
  word history;     // twice the number of eras, plus which of the two tables holds them
  word has_changed_files;         // since the last jump, other than by a `write`
  word has_blurred;               // whether a program was given a file's time that the history no longer has
  word socket_timeouts;           // whether any process has set one
  word lease_holder, lease_end;   // the thread that may move the clock itself, and up to when
  struct {
    word thread, length, serial;  // the wait that was last ended, if its wake-up is to be watched; or else no thread
  } watch;
  _Atomic uint32_t bell;          // a futex, set while the engine listens for the next wait
  struct slot slots[SLOTS];
  struct era eras[2][ERAS];
  word ledger[LEDGER_WORDS];  // what processes record for each other; the engine never reads it
  _Atomic char traps[THREAD_IDS];  // by thread: whether its next system call ends its lease
  _Atomic char tracing[THREAD_IDS];
};

int64_t real_now(clockid_t clock);  // each user of the page has its own way to read this

// Time never quite stops, since programs divide by how long something took.
static inline int64_t held_back(int64_t t, int64_t ceiling) {
  if (!ceiling || t <= ceiling) return t;
  uint64_t over = (uint64_t)t - ceiling, early = over < 16 * SECOND ? over : 16 * SECOND;
  return ceiling + early / 16 + (over - early) / 65536;
}

static inline int64_t running_time(const struct pulse *pulse) {
  int64_t count, t;
  do {
    count = pulse->count;
    t = held_back((uint64_t)real_now(CLOCK_MONOTONIC) - pulse->beats[count & 1].lost, pulse->beats[count & 1].ceiling);
  } while (pulse->count != count);
  return t;
}

static inline int64_t virtual_now(const struct page *page) {
  int64_t t;
  return __builtin_add_overflow(running_time(&page->pulse), page->skipped, &t) ? NEVER : t;
}
