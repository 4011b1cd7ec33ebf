// Timed waits for other threads and processes: conditions, locks, semaphores, joins and queues.
#include "shim.h"

#include <linux/futex.h>
#include <threads.h>

// The C library retries these after a signal, with the timeout that the wake has zeroed.
#define LOCK_UNTIL(function, clock, t, ...)                                                 \
  if (!is_virtual(clock) || !valid_moment(t)) return REAL(function)(__VA_ARGS__, clock, t); \
  struct wait wait = begin_wait(deadline_at(clock, t), UNMASKED);                           \
  int error;                                                                                \
  do error = REAL(function)(__VA_ARGS__, CLOCK_MONOTONIC, real_deadline(&wait, CLOCK_MONOTONIC)); \
  while (keep_waiting(&wait, error == ETIMEDOUT ? TIMED_OUT : FINISHED));                   \
  return error

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *m, clockid_t clock, const struct timespec *t) {
  LOCK_UNTIL(pthread_mutex_clocklock, clock, t, m);
}

EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *l, clockid_t clock, const struct timespec *t) {
  LOCK_UNTIL(pthread_rwlock_clockrdlock, clock, t, l);
}

EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *l, clockid_t clock, const struct timespec *t) {
  LOCK_UNTIL(pthread_rwlock_clockwrlock, clock, t, l);
}

EXPORT int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                                const struct timespec *t) {
  LOCK_UNTIL(pthread_clockjoin_np, clock, t, thread, value);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *m, const struct timespec *t) {
  return pthread_mutex_clocklock(m, CLOCK_REALTIME, t);
}

EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *l, const struct timespec *t) {
  return pthread_rwlock_clockrdlock(l, CLOCK_REALTIME, t);
}

EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *l, const struct timespec *t) {
  return pthread_rwlock_clockwrlock(l, CLOCK_REALTIME, t);
}

EXPORT int pthread_timedjoin_np(pthread_t thread, void **value, const struct timespec *t) {
  return pthread_clockjoin_np(thread, value, CLOCK_REALTIME, t);
}

// Never retried: the condition may have been signalled in between. A spurious wake-up is legal.
EXPORT int pthread_cond_clockwait(pthread_cond_t *c, pthread_mutex_t *m, clockid_t clock,
                                  const struct timespec *t) {
  if (!is_virtual(clock) || !valid_moment(t)) return REAL(pthread_cond_clockwait)(c, m, clock, t);
  bool is_unwanted = m->__data.__lock == 1;  // or letting go of the mutex would wake somebody
  if (is_unwanted && skip_to(deadline_at(clock, t))) return ETIMEDOUT;
  struct wait wait = begin_wait(deadline_at(clock, t), UNMASKED);
  int error =
      REAL(pthread_cond_clockwait)(c, m, CLOCK_MONOTONIC, real_deadline(&wait, CLOCK_MONOTONIC));
  if (!keep_waiting(&wait, error == ETIMEDOUT ? TIMED_OUT : FINISHED)) return error;
  keep_waiting(&wait, FINISHED);
  return 0;
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *c, pthread_mutex_t *m, const struct timespec *t) {
  bool monotonic = c->__data.__wrefs & 2;  // glibc has no call that tells a condition's clock
  return pthread_cond_clockwait(c, m, monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, t);
}

static int c11_result(int error) {
  return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

EXPORT int cnd_timedwait(cnd_t *c, mtx_t *m, const struct timespec *t) {
  return c11_result(pthread_cond_timedwait((pthread_cond_t *)c, (pthread_mutex_t *)m, t));
}

EXPORT int mtx_timedlock(mtx_t *m, const struct timespec *t) {
  return c11_result(pthread_mutex_timedlock((pthread_mutex_t *)m, t));
}

// For calls that return -1 with `timeout_errno` when their time is up.
#define CALL_UNTIL(wait, timeout_errno, call)                  \
  long result;                                                 \
  do result = (call);                                          \
  while (keep_waiting(wait, ending_of(result, timeout_errno))); \
  return (wait)->expired ? fail(timeout_errno) : result

EXPORT int sem_clockwait(sem_t *s, clockid_t clock, const struct timespec *t) {
  if (!is_virtual(clock) || !valid_moment(t)) return REAL(sem_clockwait)(s, clock, t);
  int free;
  if (has_lease() && !sem_getvalue(s, &free) && !free && skip_to(deadline_at(clock, t))) return fail(ETIMEDOUT);
  struct wait wait = begin_wait(deadline_at(clock, t), UNMASKED);
  CALL_UNTIL(&wait, ETIMEDOUT,
             REAL(sem_clockwait)(s, CLOCK_MONOTONIC, real_deadline(&wait, CLOCK_MONOTONIC)));
}

EXPORT int sem_timedwait(sem_t *s, const struct timespec *t) {
  return sem_clockwait(s, CLOCK_REALTIME, t);
}

EXPORT int semtimedop(int id, struct sembuf *operations, size_t count, const struct timespec *t) {
  bool may_block = false;
  for (size_t i = 0; i < count; i++) may_block |= !(operations[i].sem_flg & IPC_NOWAIT);
  if (!may_block || !valid_span(t)) return REAL(semtimedop)(id, operations, count, t);
  struct wait wait = begin_wait(deadline_after(from_timespec(t)), UNMASKED);
  CALL_UNTIL(&wait, EAGAIN, REAL(semtimedop)(id, operations, count, time_left(&wait)));
}

EXPORT int mq_timedsend(mqd_t queue, const char *data, size_t size, unsigned priority,
                        const struct timespec *t) {
  if (!valid_span(t)) return REAL(mq_timedsend)(queue, data, size, priority, t);
  struct wait wait = begin_wait(deadline_at(CLOCK_REALTIME, t), UNMASKED);
  CALL_UNTIL(&wait, ETIMEDOUT,
             REAL(mq_timedsend)(queue, data, size, priority, real_deadline(&wait, CLOCK_REALTIME)));
}

EXPORT ssize_t mq_timedreceive(mqd_t queue, char *data, size_t size, unsigned *priority,
                               const struct timespec *t) {
  if (!valid_span(t)) return REAL(mq_timedreceive)(queue, data, size, priority, t);
  struct wait wait = begin_wait(deadline_at(CLOCK_REALTIME, t), UNMASKED);
  CALL_UNTIL(&wait, ETIMEDOUT,
             REAL(mq_timedreceive)(queue, data, size, priority, real_deadline(&wait, CLOCK_REALTIME)));
}

long futex_wait(struct wait *wait, void *address, int flags, unsigned expected, unsigned bits) {
  CALL_UNTIL(wait, ETIMEDOUT,
             KERNEL(futex, address, FUTEX_WAIT_BITSET | flags, expected,
                    real_deadline(wait, CLOCK_MONOTONIC), NULL, bits));
}
