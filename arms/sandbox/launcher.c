// Process 1 of a sandbox. It passes the engine listening sockets and the root folder, starts what the
// engine asks for, and reports exits. When the engine goes away it exits, and the kernel ends the rest.
//
//   launcher CONTROL_FD PORT...
//
// A request is one packet of NUL-terminated words:
//   "run" FOLDER ARGC ARG... VARIABLE...   with stdin, stdout and stderr attached
//   "signal" PID NUMBER                    PID -1 is every other process
//   "socket"                               asks for a TCP socket of the sandbox's network
// A report is "ready", "started PID", "failed ERRNO", "exited PID WAIT_STATUS", or "socket" with one attached.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FDS 16
#define MAX_PACKET 131072

typedef union {
  char bytes[CMSG_SPACE(MAX_FDS * sizeof(int))];
  struct cmsghdr align;
} Attachment;

static int control;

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
  int failure[2], error = 0;
  if (pipe2(failure, O_CLOEXEC)) die("making a pipe");
  pid_t child = fork();
  if (child == 0) {
    become(words, streams);
    error = errno;
    _exit(write(failure[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  if (child < 0) error = errno;
  close(failure[1]);
  while (read(failure[0], &error, sizeof error) < 0 && errno == EINTR) {}
  close(failure[0]);
  for (int i = 0; i < 3; i++) close(streams[i]);
  report(error ? "failed" : "started", error ? error : child, 0);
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

static void reap(int exits) {
  struct signalfd_siginfo ignored;
  while (read(exits, &ignored, sizeof ignored) > 0) {}
  int status;
  for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) report("exited", child, status);
}

int main(int argc, char **argv) {
  if (argc < 2 || argc > MAX_FDS) return 2;
  control = atoi(argv[1]);
  for (int fd = 3; fd < 1024; fd++) fcntl(fd, F_SETFD, FD_CLOEXEC);
  fcntl(control, F_SETFD, FD_CLOEXEC);

  int passed[MAX_FDS] = {open("/", O_PATH | O_DIRECTORY)};
  for (int i = 2; i < argc; i++) passed[i - 1] = listen_on(atoi(argv[i]));
  send_packet("ready", passed, argc - 1);
  for (int i = 0; i < argc - 1; i++) close(passed[i]);

  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_signal, NULL);
  struct pollfd sources[] = {{control, POLLIN, 0}, {signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0}};
  for (;;) {
    if (poll(sources, 2, -1) < 0) continue;
    if (sources[1].revents) reap(sources[1].fd);
    if (sources[0].revents) serve_request();
  }
}
