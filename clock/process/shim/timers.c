// Alarms, POSIX timers and timer descriptors.
//
// The kernel's timers run on real time, so we leave them unarmed. A keeper thread, started with a
// process's first timer, waits for the earliest deadline like any other thread and then sets it off.
#include "shim.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define SET_TICKS _IOW('T', 0, uint64_t)  // TFD_IOC_SET_TICKS, whose header clashes with <fcntl.h>
#define MOST_TIMERS 65536

// An alarm outlives an exec, and our memory does not. So its deadline is also stored in the kernel's
// own alarm, this much too late ever to ring.
#define PARKED (100 * YEAR)

enum kind { UNUSED, ALARM, POSIX, DESCRIPTOR };

struct timer {
  enum kind kind;
  intptr_t id;
  clockid_t clock;
  int64_t deadline, interval, length;  // disarmed when the deadline is 0
  uint64_t expirations;                // that the last firing stood for
};

static struct timer *timers;
static int timer_count;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned changes;
static bool keeper_started;

// Signal handlers set alarms too, so none may run while the table is locked.
static sigset_t lock(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_mutex_lock(&table);
  return before;
}

static void unlock(const sigset_t *mask) {
  pthread_mutex_unlock(&table);
  pthread_sigmask(SIG_SETMASK, mask, NULL);
}
#define LOCK_UNTIL_RETURN __attribute__((cleanup(unlock))) sigset_t mask_before = lock()

static struct timer *find(enum kind kind, intptr_t id) {
  for (int i = 0; i < timer_count; i++)
    if (timers[i].kind == kind && timers[i].id == id) return &timers[i];
  return NULL;
}

static struct timer *find_or_add(enum kind kind, intptr_t id) {
  struct timer *timer = find(kind, id);
  if (timer) return timer;
  if (!timers) {
    void *memory = mmap(NULL, MOST_TIMERS * sizeof *timers, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    timers = memory;
  }
  timer = find(UNUSED, 0);
  if (!timer && timer_count < MOST_TIMERS) timer = &timers[timer_count++];
  if (timer) *timer = (struct timer){.kind = kind, .id = id, .clock = CLOCK_MONOTONIC};
  return timer;
}

static void discard(struct timer *timer) {
  if (timer) *timer = (struct timer){.kind = UNUSED};
}

static void park_alarm(const struct timer *alarm) {
  struct itimerval parked = {{0, 0}, {0, 0}};
  if (alarm->deadline) {
    int64_t deadline = alarm->deadline < PARKED ? alarm->deadline : PARKED;
    parked.it_value = to_timeval(PARKED + deadline - real_now(CLOCK_MONOTONIC));
    parked.it_interval = to_timeval(alarm->interval);
  }
  KERNEL(setitimer, ITIMER_REAL, &parked, NULL);
}

static const struct itimerspec AT_ONCE = {.it_value = {0, 1}};
static bool is_armed(const struct itimerspec *t) { return t->it_value.tv_sec || t->it_value.tv_nsec; }

// These two return only once the kernel has fired, lest the engine find everyone asleep before.
static void fire_posix(struct timer *timer, uint64_t expirations) {
  struct itimerspec left;
  timer->expirations = expirations;
  REAL(timer_settime)((timer_t)timer->id, 0, &AT_ONCE, NULL);
  while (REAL(timer_gettime)((timer_t)timer->id, &left) == 0 && is_armed(&left)) sched_yield();
}

static void fire_descriptor(struct timer *timer, uint64_t expirations) {
  struct itimerspec left;
  if (KERNEL(timerfd_gettime, timer->id, &left)) {  // it was closed
    discard(timer);
    return;
  }
  bool unread = REAL(poll)(&(struct pollfd){.fd = timer->id, .events = POLLIN}, 1, 0) > 0;
  timer->expirations = expirations + (unread ? timer->expirations : 0);
  if (ioctl(timer->id, SET_TICKS, &timer->expirations) == 0) return;
  KERNEL(timerfd_settime, timer->id, 0, &AT_ONCE, NULL);
  while (KERNEL(timerfd_gettime, timer->id, &left) == 0 && is_armed(&left)) sched_yield();
}

static void fire_if_due(struct timer *timer) {
  if (!timer->deadline || timer->deadline > now()) return;
  int64_t expirations = timer->interval ? 1 + (now() - timer->deadline) / timer->interval : 1;
  timer->deadline = timer->interval ? add(timer->deadline, expirations * timer->interval) : 0;
  timer->length = timer->interval;
  if (timer->kind == POSIX) {
    fire_posix(timer, expirations);
  } else if (timer->kind == DESCRIPTOR) {
    fire_descriptor(timer, expirations);
  } else {
    park_alarm(timer);
    kill(getpid(), SIGALRM);
  }
}

static void *keep_timers(void *unused) {
  pthread_setname_np(pthread_self(), "virtual-timers");
  for (;;) {
    struct timer next = {.deadline = NEVER, .length = NEVER};
    pthread_mutex_lock(&table);
    for (int i = 0; i < timer_count; i++) {
      fire_if_due(&timers[i]);
      if (timers[i].deadline && timers[i].deadline < next.deadline) next = timers[i];
    }
    unsigned seen = changes;
    pthread_mutex_unlock(&table);
    struct wait wait = begin_wait(next.deadline, UNMASKED);
    wait.length = next.length;
    futex_wait(&wait, &changes, FUTEX_PRIVATE_FLAG, seen, FUTEX_BITSET_MATCH_ANY);
  }
  return unused;
}

static struct itimerspec setting_of(const struct timer *timer) {
  if (!timer || !timer->deadline) return (struct itimerspec){{0, 0}, {0, 0}};
  int64_t left = timer->deadline - now();
  return (struct itimerspec){to_timespec(timer->interval), to_timespec(left > 1000 ? left : 1000)};
}

static int set(struct timer *timer, bool absolute, struct itimerspec value, struct itimerspec *old) {
  if (!timer) return fail(ENOMEM);
  if (!valid_span(&value.it_value) || !valid_span(&value.it_interval)) return fail(EINVAL);
  if (is_armed(&value) && !keeper_started) {
    pthread_t keeper;  // inherits our mask, so it takes none of the program's signals
    int error = pthread_create(&keeper, NULL, keep_timers, NULL);
    if (error) return fail(error);
    keeper_started = true;
  }
  if (old) *old = setting_of(timer);
  timer->deadline = !is_armed(&value) ? 0
                    : absolute        ? deadline_at(timer->clock, &value.it_value)
                                      : deadline_after(from_timespec(&value.it_value));
  timer->interval = from_timespec(&value.it_interval);
  timer->length = add(timer->deadline, -now());
  timer->expirations = 0;
  changes++;
  KERNEL(futex, &changes, FUTEX_WAKE_PRIVATE, 1);
  return 0;
}

// The child of a fork has no keeper, and inherits no timers to keep.
void forget_timers(void) {
  table = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  timer_count = 0;
  keeper_started = false;
}

// Alarms

static struct itimerval in_microseconds(struct itimerspec t) {
  return (struct itimerval){to_timeval(from_timespec(&t.it_interval)),
                            to_timeval(from_timespec(&t.it_value))};
}

EXPORT int setitimer(__itimer_which_t which, const struct itimerval *value, struct itimerval *old) {
  if (which != ITIMER_REAL) return KERNEL(setitimer, which, value, old);
  struct itimerspec wanted = {{0, 0}, {0, 0}}, before;
  if (value) {
    TIMEVAL_TO_TIMESPEC(&value->it_value, &wanted.it_value);
    TIMEVAL_TO_TIMESPEC(&value->it_interval, &wanted.it_interval);
  }
  LOCK_UNTIL_RETURN;
  struct timer *alarm = find_or_add(ALARM, 0);
  if (set(alarm, false, wanted, &before)) return -1;
  park_alarm(alarm);
  if (old) *old = in_microseconds(before);
  return 0;
}

EXPORT int getitimer(__itimer_which_t which, struct itimerval *value) {
  if (which != ITIMER_REAL) return KERNEL(getitimer, which, value);
  LOCK_UNTIL_RETURN;
  *value = in_microseconds(setting_of(find(ALARM, 0)));
  return 0;
}

EXPORT unsigned alarm(unsigned seconds) {
  struct itimerval old;
  if (setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {seconds, 0}}, &old)) return 0;
  struct timeval left = old.it_value;
  return left.tv_sec + (left.tv_usec >= 500000 || (!left.tv_sec && left.tv_usec));
}

EXPORT useconds_t ualarm(useconds_t first, useconds_t interval) {
  struct itimerval old, value = {to_timeval(interval * 1000L), to_timeval(first * 1000L)};
  return setitimer(ITIMER_REAL, &value, &old) ? -1 : from_timeval(&old.it_value) / 1000;
}

void resume_alarm(void) {
  struct itimerval parked;
  if (KERNEL(getitimer, ITIMER_REAL, &parked) || !timerisset(&parked.it_value)) return;
  int64_t left = from_timeval(&parked.it_value);
  if (left > PARKED / 2) left += real_now(CLOCK_MONOTONIC) - PARKED - now();
  parked.it_value = to_timeval(left > 1000 ? left : 1000);
  setitimer(ITIMER_REAL, &parked, NULL);
}

// POSIX timers. Those on CPU clocks are not in the table, and stay the kernel's.

EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *id) {
  if (REAL(timer_create)(clock, event, id)) return -1;
  if (!is_virtual(clock)) return 0;
  LOCK_UNTIL_RETURN;
  struct timer *timer = find_or_add(POSIX, (intptr_t)*id);
  if (timer) {
    timer->clock = clock;
    return 0;
  }
  REAL(timer_delete)(*id);
  return fail(EAGAIN);
}

EXPORT int timer_delete(timer_t id) {
  LOCK_UNTIL_RETURN;
  discard(find(POSIX, (intptr_t)id));
  return REAL(timer_delete)(id);
}

EXPORT int timer_settime(timer_t id, int flags, const struct itimerspec *value,
                         struct itimerspec *old) {
  LOCK_UNTIL_RETURN;
  struct timer *timer = find(POSIX, (intptr_t)id);
  if (!timer || !value) return REAL(timer_settime)(id, flags, value, old);
  return set(timer, flags & TIMER_ABSTIME, *value, old);
}

EXPORT int timer_gettime(timer_t id, struct itimerspec *value) {
  LOCK_UNTIL_RETURN;
  struct timer *timer = find(POSIX, (intptr_t)id);
  if (!timer) return REAL(timer_gettime)(id, value);
  *value = setting_of(timer);
  return 0;
}

EXPORT int timer_getoverrun(timer_t id) {
  LOCK_UNTIL_RETURN;
  struct timer *timer = find(POSIX, (intptr_t)id);
  if (!timer) return REAL(timer_getoverrun)(id);
  return timer->expirations > INT32_MAX ? INT32_MAX : timer->expirations ? timer->expirations - 1 : 0;
}

// Timer descriptors

// Asked of the kernel, since the descriptor may have been duplicated or inherited.
static clockid_t clock_of(int fd) {
  char path[48], info[256] = "";
  snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
  long file = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    KERNEL(read, file, info, sizeof info - 1);
    KERNEL(close, file);
  }
  clockid_t clock = CLOCK_MONOTONIC;
  const char *line = strstr(info, "clockid:");
  if (line) sscanf(line, "clockid: %d", &clock);
  return clock;
}

EXPORT int timerfd_create(int clock, int flags) {
  LOCK_UNTIL_RETURN;
  int fd = KERNEL(timerfd_create, clock, flags);
  discard(find(DESCRIPTOR, fd));  // a closed timer had this number
  return fd;
}

EXPORT int timerfd_settime(int fd, int flags, const struct itimerspec *value, struct itimerspec *old) {
  LOCK_UNTIL_RETURN;
  // The kernel checks the descriptor and the flags, and drops unread expirations.
  if (KERNEL(timerfd_settime, fd, flags, &(struct itimerspec){{0, 0}, {0, 0}}, NULL)) return -1;
  struct timer *timer = find_or_add(DESCRIPTOR, fd);
  if (timer && flags & TFD_TIMER_ABSTIME) timer->clock = clock_of(fd);
  return set(timer, flags & TFD_TIMER_ABSTIME, *value, old);
}

EXPORT int timerfd_gettime(int fd, struct itimerspec *value) {
  LOCK_UNTIL_RETURN;
  if (KERNEL(timerfd_gettime, fd, value)) return -1;
  *value = setting_of(find(DESCRIPTOR, fd));
  return 0;
}
