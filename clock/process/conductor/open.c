// Making a conductor, and telling it what to watch. Python opens and closes all descriptors.
#include "conductor.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

EXPORT const int64_t page_size = sizeof(struct page), conductor_size = sizeof(struct conductor);

// Virtual Unix time starts at `epoch`. Stamps are rounded down to `grain`, and `eras` are kept at most.
EXPORT int conductor_open(struct conductor *c, int64_t page_fd, int64_t input, int64_t probe, int64_t epoch,
                          int64_t grain, int64_t eras) {
  struct page *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, page_fd, 0);
  if (page == MAP_FAILED) return -1;
  *c = (struct conductor){.page = page,
                          .input = input,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .long_sleep_end = NEVER,
                          .history = {.probe = probe, .grain = grain, .capacity = MIN(eras, ERAS)},
                          .engine_tid = gettid()};
  open_history(&c->history);
  int64_t stamp = boundary(&c->history, true);
  beat(c, 0);
  c->shared.last_work = c->shared.last_burst = c->shared.origin = conductor_now(c);
  page->wall_shift = c->wall_shift = epoch - c->shared.origin;
  begin_era(c, stamp);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // so that Ctrl-C interrupts the loop's thread
  int error = pthread_create(&c->heart, NULL, keep_beating, c);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error) munmap(page, sizeof *page);
  return error;
}

EXPORT void conductor_close(struct conductor *c) {
  c->is_closed = true;
  syscall(SYS_futex, &c->is_closed, FUTEX_WAKE, 1);
  pthread_join(c->heart, NULL);
  munmap(c->page, sizeof *c->page);
  free(c->network.ends);
  free(c->network.lookups);
}

EXPORT void conductor_watch(struct conductor *c, int64_t init, int64_t inner_proc, int64_t load, int64_t terminals,
                            int64_t counters, int64_t diag) {
  c->init = init, c->inner_proc = inner_proc, c->load = load, c->terminals = terminals;
  c->network.counters = counters, c->network.diag = diag, c->network.opens_when_listed = -1;
}

// The lists and their descriptors must stay as they are until this is called again.
EXPORT void conductor_list(struct conductor *c, struct process **processes, int64_t process_count,
                           struct thread **threads, int64_t thread_count) {
  pthread_mutex_lock(&c->lock);
  c->processes = processes, c->process_count = process_count;
  c->threads = threads, c->thread_count = thread_count;
  c->last_awake = c->awaited = NULL, c->newest_id_at_rest = 0;
  pthread_mutex_unlock(&c->lock);
}
