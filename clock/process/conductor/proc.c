// Reading /proc.
#include "conductor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int64_t real_now(clockid_t clock) {
  struct timespec t;
  return clock_gettime(clock, &t) ? -1 : t.tv_sec * SECOND + t.tv_nsec;
}

// The clock's id is what clock_getcpuclockid(3) computes. Gives -1 once the process is gone.
int64_t cpu_time(const struct process *process) { return real_now(~(uint32_t)process->pid << 3 | 2); }

// A file of a thread, or with no `tid` of its process.
ssize_t read_task(int fd, int64_t pid, int64_t tid, const char *name, char *text, size_t size) {
  int file = fd;
  if (fd < 0) {
    char path[80];
    if (tid) snprintf(path, sizeof path, "/proc/%ld/task/%ld/%s", pid, tid, name);
    else snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    file = open(path, O_RDONLY | O_CLOEXEC);
  }
  ssize_t length = file < 0 ? -1 : pread(file, text, size - 1, 0);
  int error = errno;
  if (fd < 0 && file >= 0) close(file);
  text[MAX(length, 0)] = 0;
  errno = error;
  return length;
}

// Counted from the state, which follows a name that may hold anything.
const char *stat_field(const char *line, int index) {
  const char *at = strrchr(line, ')');
  for (; at && index >= 0; index--) at = strchr(at + 1, ' ');
  return at ? at + 1 : "";
}

int count_numbered(int folder) {
  _Alignas(struct dirent64) char entries[4096];
  int count = 0;
  for (long size; (size = getdents64(folder, entries, sizeof entries)) > 0;)
    for (long at = 0; at < size;) {
      struct dirent64 *entry = (struct dirent64 *)(entries + at);
      count += entry->d_name[0] >= '0' && entry->d_name[0] <= '9';
      at += entry->d_reclen;
    }
  lseek(folder, 0, SEEK_SET);
  return count;
}

enum timeout { POINTER, MILLISECONDS };

static const struct {
  long number;
  const char *name;
  enum timeout kind;
  int argument;
} CALLS[] = {
    {SYS_futex, "futex", POINTER, 3},
    {SYS_clock_nanosleep, "clock_nanosleep", POINTER, 2},
    {SYS_epoll_pwait, "epoll_pwait", MILLISECONDS, 3},
    {SYS_io_getevents, "io_getevents", POINTER, 4},
    {SYS_io_pgetevents, "io_pgetevents", POINTER, 4},
    {SYS_mq_timedreceive, "mq_timedreceive", POINTER, 4},
    {SYS_mq_timedsend, "mq_timedsend", POINTER, 4},
    {SYS_nanosleep, "nanosleep", POINTER, 0},
    {SYS_ppoll, "ppoll", POINTER, 2},
    {SYS_pselect6, "pselect", POINTER, 4},
    {SYS_semtimedop, "semtimedop", POINTER, 3},
    {SYS_rt_sigtimedwait, "sigtimedwait", POINTER, 2},
    // These have one number on all machines, and are too new for some headers.
    {441, "epoll_pwait2", POINTER, 3},
    {449, "futex_waitv", POINTER, 3},
    {455, "futex_wait", POINTER, 4},
#ifdef SYS_poll
    {SYS_epoll_wait, "epoll_wait", MILLISECONDS, 3},
    {SYS_poll, "poll", MILLISECONDS, 2},
    {SYS_select, "select", POINTER, 4},
#endif
};

// The other operations use the timeout's place for a count.
static bool is_futex_wait(int operation) {
  enum { LOCK_PI2 = 13 };
  int command = operation & FUTEX_CMD_MASK;
  return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_WAIT_REQUEUE_PI ||
         command == FUTEX_LOCK_PI || command == LOCK_PI2;
}

// The name of the call that a line of /proc/TID/syscall shows, if it has a timeout running.
const char *timed_call(const char *line) {
  char *at;
  long number = strtol(line, &at, 10);
  if (at == line) return NULL;
  for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++) {
    if (CALLS[i].number != number) continue;
    uint64_t arguments[5] = {0};
    for (int k = 0; k <= CALLS[i].argument; k++) arguments[k] = strtoul(at, &at, 16);
    uint64_t timeout = arguments[CALLS[i].argument];
    if (number == SYS_futex && !is_futex_wait(arguments[1])) return NULL;
    return (CALLS[i].kind == POINTER ? timeout != 0 : (int32_t)timeout >= 0) ? CALLS[i].name : NULL;
  }
  return NULL;
}

static const struct {
  long number;
  const char *name;
  int socket, option;  // the first is an argument's place
} SOCKET_CALLS[] = {
    {SYS_read, "read", 0, SO_RCVTIMEO},         {SYS_readv, "readv", 0, SO_RCVTIMEO},
    {SYS_recvfrom, "recv", 0, SO_RCVTIMEO},     {SYS_recvmsg, "recvmsg", 0, SO_RCVTIMEO},
    {SYS_recvmmsg, "recvmmsg", 0, SO_RCVTIMEO}, {SYS_accept, "accept", 0, SO_RCVTIMEO},
    {SYS_accept4, "accept", 0, SO_RCVTIMEO},    {SYS_splice, "splice", 0, SO_RCVTIMEO},
    {SYS_write, "write", 0, SO_SNDTIMEO},       {SYS_writev, "writev", 0, SO_SNDTIMEO},
    {SYS_sendto, "send", 0, SO_SNDTIMEO},       {SYS_sendmsg, "sendmsg", 0, SO_SNDTIMEO},
    {SYS_sendmmsg, "sendmmsg", 0, SO_SNDTIMEO}, {SYS_sendfile, "sendfile", 0, SO_SNDTIMEO},
    {SYS_connect, "connect", 0, SO_SNDTIMEO},   {SYS_splice, "splice", 2, SO_SNDTIMEO},
};

// The same, for a call whose timeout is an option of its socket.
const char *timed_socket_call(const struct process *process, const char *line) {
  long number;
  unsigned long arguments[3];
  if (sscanf(line, "%ld %lx %lx %lx", &number, &arguments[0], &arguments[1], &arguments[2]) != 4) return NULL;
  for (size_t i = 0; i < sizeof SOCKET_CALLS / sizeof *SOCKET_CALLS; i++) {
    if (SOCKET_CALLS[i].number != number) continue;
    struct timeval timeout = {0, 0};
    int handle = syscall(SYS_pidfd_open, process->pid, 0);
    int copy = syscall(SYS_pidfd_getfd, handle, (int)arguments[SOCKET_CALLS[i].socket], 0);
    getsockopt(copy, SOL_SOCKET, SOCKET_CALLS[i].option, &timeout, &(socklen_t){sizeof timeout});
    close(copy), close(handle);
    if (timeout.tv_sec || timeout.tv_usec) return SOCKET_CALLS[i].name;
  }
  return NULL;
}
