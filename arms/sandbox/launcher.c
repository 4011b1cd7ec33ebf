// Process 1 of a sandbox. It passes the engine listening sockets and the root folder, starts what the
// engine asks for, and reports exits. When the engine goes away it exits, and the kernel ends the rest.
//
//   launcher CONTROL_FD PORT...
//
// A request is one packet of NUL-terminated words:
//   "run" FOLDER ARGC ARG... VARIABLE...   with stdin, stdout and stderr attached
//   "signal" PID NUMBER                    PID -1 is every other process
//   "socket"                               asks for a TCP socket of the sandbox's network
// A report is "ready", "started PID", "failed ERRNO", "exited PID WAIT_STATUS", "socket" with one attached,
// "stopped PID WHETHER" of a traced process, or "unseen SENTENCE" when the tracer finds a program on real time.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../clock/process/tracer/tracer.h"

#define MAX_FDS 16
#define MAX_PACKET 131072

typedef union {
  char bytes[CMSG_SPACE(MAX_FDS * sizeof(int))];
  struct cmsghdr align;
} Attachment;

static int control;
static pid_t starting;  // its exit is held back until its start has been reported
static int early_status;

static void die(const char *doing) {
  perror(doing);
  exit(1);
}

static void send_packet(const char *text, const int *fds, int count) {
  Attachment attachment = {0};
  struct iovec data = {(void *)text, strlen(text)};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  if (count) {
    message.msg_control = attachment.bytes;
    message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), fds, count * sizeof(int));
  }
  if (sendmsg(control, &message, MSG_NOSIGNAL) < 0) die("reporting to the engine");
}

static void report(const char *what, int first, int second) {
  char text[64];
  snprintf(text, sizeof text, "%s %d %d", what, first, second);
  send_packet(text, NULL, 0);
}

static void report_exit(pid_t child, int status) {
  if (child == starting) early_status = status;
  else report("exited", child, status);
}

static void report_stop(pid_t child, bool is_stopped) { report("stopped", child, is_stopped); }

static void report_unseen(const char *sentence) {
  char text[1024];
  snprintf(text, sizeof text, "unseen %s", sentence);
  send_packet(text, NULL, 0);
}

static int listen_on(int port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, 128)) die("opening a port");
  return fd;
}

static void become(char **words, const int *streams) {
  int argc = atoi(words[1]);
  char **argv = calloc(argc + 1, sizeof *argv);
  memcpy(argv, words + 2, argc * sizeof *argv);
  environ = words + 2 + argc;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  for (int number = 1; number < 32; number++) signal(number, SIG_DFL);  // ignored signals outlive exec
  setsid();
  for (int i = 0; i < 3; i++) dup2(streams[i], i);
  if (chdir(words[0]) == 0) execvp(argv[0], argv);
}

static void run(char **words, const int *streams) {
  int line[2], error = 0;  // carries leave to begin, and then the cause of a failure
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line)) die("making a socket pair");
  pid_t child = fork();
  if (child == 0) {
    if (read(line[1], &error, sizeof error) > 0) become(words, streams);
    error = errno;
    _exit(write(line[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  if (child < 0) error = errno;
  close(line[1]);
  starting = child, early_status = -1;
  if (child > 0) {
    follow_child(child);
    send(line[0], &error, sizeof error, MSG_NOSIGNAL);
    serve_until_readable(line[0]);
    recv(line[0], &error, sizeof error, 0);
  }
  close(line[0]);
  for (int i = 0; i < 3; i++) close(streams[i]);
  report(error ? "failed" : "started", error ? error : child, 0);
  starting = 0;
  if (early_status >= 0) report_exit(child, early_status);
}

static void serve_request(void) {
  static char packet[MAX_PACKET];
  static char *words[MAX_PACKET + 1];
  Attachment attachment;
  struct iovec data = {packet, sizeof packet};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = attachment.bytes, .msg_controllen = sizeof attachment.bytes};
  ssize_t size = recvmsg(control, &message, MSG_CMSG_CLOEXEC);
  if (size <= 0) exit(0);
  int count = 0;
  for (char *word = packet; word < packet + size; word += strlen(word) + 1) words[count++] = word;
  words[count] = NULL;
  if (strcmp(words[0], "run") == 0) {
    int streams[3];
    memcpy(streams, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof streams);
    run(words + 1, streams);
  } else if (strcmp(words[0], "socket") == 0) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0) die("making a socket");
    send_packet("socket", &fd, 1);
    close(fd);
  } else {
    kill(atoi(words[1]), atoi(words[2]));
  }
}

int main(int argc, char **argv) {
  if (argc < 2 || argc > MAX_FDS) return 2;
  control = atoi(argv[1]);
  for (int fd = 3; fd < 1024; fd++) fcntl(fd, F_SETFD, FD_CLOEXEC);
  fcntl(control, F_SETFD, FD_CLOEXEC);

  start_tracer((struct reports){report_exit, report_stop, report_unseen});

  int passed[MAX_FDS] = {open("/", O_PATH | O_DIRECTORY)};
  for (int i = 2; i < argc; i++) passed[i - 1] = listen_on(atoi(argv[i]));
  send_packet("ready", passed, argc - 1);
  for (int i = 0; i < argc - 1; i++) close(passed[i]);

  for (;;) {
    serve_until_readable(control);
    serve_request();
  }
}
