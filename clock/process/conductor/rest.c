// Waits for the sandbox to come to rest, with few looks and little delay.
#include "conductor.h"

#include <poll.h>

#define BURST (SECOND / 10)         // of CPU time between two jumps
#define PATIENCE (8 * MILLISECOND)  // after which the loop waits for a busy sandbox itself
#define SHORTEST_PAUSE (5 * MICROSECOND)
#define LONGEST_SPIN (100 * MICROSECOND)
#define LONGEST_LISTEN (5 * MILLISECOND)  // the servers go unattended for this long

static bool has_input(const struct conductor *c, int64_t patience) {
  return ppoll(&(struct pollfd){.fd = c->input, .events = POLLIN}, 1, &(struct timespec){0, patience}, NULL) != 0;
}

// Work usually follows a new process, and the end of a long sleep. Threads that were computing may
// now be polling for each other's locks, under timeouts of a few seconds.
static void note_signs_of_work(struct conductor *c) {
  int64_t now = conductor_now(c), births = c->page->births;
  if (births != c->births || c->long_sleep_end <= now) c->shared.last_work = now;
  if (c->shared.sandbox_cpu - c->cpu_at_jump >= BURST) c->shared.last_burst = now, c->cpu_at_jump = c->shared.sandbox_cpu;
  c->births = births;
  c->long_sleep_end = c->shared.earliest_long;
}

static bool has_new_wait(const struct thread *t) {
  return t->slot->owner == t->inner_tid && t->slot->deadline > t->woken_for;
}

static void note_spell(struct conductor *c) {
  if (c->awaited) c->awaited->spell = has_new_wait(c->awaited) ? real_now(CLOCK_MONOTONIC) - c->woke_at : 0;
  c->awaited = NULL;
}

// Looks again soon, but less often the longer the sandbox has been at work.
enum cause find_rest(struct conductor *c, int64_t until) {
  for (;;) {
    tend(c);
    enum cause cause = look(c);
    if (cause == AT_REST) {
      c->shared.blocked_since = 0;
      note_spell(c);
      note_signs_of_work(c);
      return has_input(c, 0) ? INPUT : AT_REST;
    }
    int64_t real = real_now(CLOCK_MONOTONIC);
    if (!c->shared.blocked_since) c->shared.blocked_since = real;
    int64_t blocked = real - c->shared.blocked_since;
    if ((cause < BUSY && cause != STOPPED) || blocked >= PATIENCE || conductor_now(c) >= until) return cause;
    if (real >= c->spin_until && has_input(c, MAX(blocked / 4, SHORTEST_PAUSE))) return cause;
  }
}

// Waking a sleeping core takes longer than a short spell does. But a spin is in vain if it keeps the
// thread from the core, so after a failure there is none for a while.
static bool spin_for(struct conductor *c, const struct thread *woken, int64_t began) {
  if (!woken->spell || woken->spell > LONGEST_SPIN || c->spins_to_skip-- > 0) return false;
  for (int64_t real = began; real - began < LONGEST_SPIN; real = real_now(CLOCK_MONOTONIC)) {
    if (!has_new_wait(woken)) continue;
    c->spin_until = real + LONGEST_SPIN / 4;
    c->spins_to_skip = 0;
    return true;
  }
  c->spins_to_skip = 16;
  return false;
}

// A thread rings as it begins a timed wait, and is waited for about as long as it took last time.
// One that has the lease is left to it while it uses it.
static bool listen_for(struct conductor *c, const struct thread *woken, int64_t began, int64_t end_of_slice) {
  int64_t patience = woken->spell ? MIN(2 * woken->spell + LONGEST_LISTEN, SLICE) : LONGEST_LISTEN / 8;
  for (int64_t real = began, end = began + patience; real < end;) {
    int64_t skipped = c->page->skipped;
    c->page->bell = true;
    if (!has_new_wait(woken)) futex_sleep(&c->page->bell, true, MIN(end - real, LONGEST_LISTEN));
    if (has_new_wait(woken)) return true;
    if (has_input(c, 0)) return false;
    real = real_now(CLOCK_MONOTONIC);
    if (c->lease_holder && c->page->skipped != skipped) end = MIN(real + LONGEST_LISTEN, end_of_slice);
  }
  return false;
}

void await_thread(struct conductor *c, struct thread *woken, int64_t end_of_slice) {
  int64_t began = real_now(CLOCK_MONOTONIC);
  c->last_awake = woken, c->awaited = woken, c->woke_at = began;
  if (spin_for(c, woken, began) || listen_for(c, woken, began, end_of_slice)) note_spell(c);
  c->page->bell = false;
}
