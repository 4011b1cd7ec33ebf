// Hands the engine a socket through which it can list the TCP connections in its sandbox.
// A program of its own, because a process with threads cannot enter a user namespace.
//
//   diag /proc/PID/ns/net     with a Unix socket as standard output
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  int network = open(argv[1], O_RDONLY);
  setns(ioctl(network, NS_GET_USERNS), CLONE_NEWUSER);  // if this was needed and failed, so will the next
  if (setns(network, CLONE_NEWNET)) return 1;
  int diag = socket(AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
  if (diag < 0) return 1;

  union {
    char bytes[CMSG_SPACE(sizeof diag)];
    struct cmsghdr header;
  } attachment = {.header = {.cmsg_len = CMSG_LEN(sizeof diag), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&attachment.header), &diag, sizeof diag);
  struct iovec data = {"", 1};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = attachment.bytes, .msg_controllen = sizeof attachment.bytes};
  return sendmsg(STDOUT_FILENO, &message, 0) < 0;
}
