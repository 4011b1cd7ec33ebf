// Finds TCP data that the kernel has yet to deliver on the sandbox's loopback.
//
// Both ends can sleep while it holds a small write back for 40 ms, or paces a large one. The engine's
// servers listen on the same loopback, so their connections are covered too.
#include "conductor.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ESTABLISHED = 1, SYN_SENT, FIN_WAIT1 = 4, FIN_WAIT2, CLOSE_WAIT = 8, LAST_ACK, CLOSING = 11 };
#define CONNECTED                                                                                \
  (1 << ESTABLISHED | 1 << SYN_SENT | 1 << FIN_WAIT1 | 1 << FIN_WAIT2 | 1 << CLOSE_WAIT | 1 << LAST_ACK | \
   1 << CLOSING)
#define LOOPBACK 1
#define MOST_LOOKUPS 32  // their answers must fit the socket's buffer, and a full list costs about as much

// One end of a connection. The totals count from its start.
struct end {
  unsigned state, port, peer_port, unread, unacknowledged;
  uint64_t written, received;
};

struct request {
  struct nlmsghdr header;
  struct inet_diag_req body;
};

static struct request request(int flags) {
  return (struct request){
      {.nlmsg_len = sizeof(struct request), .nlmsg_type = TCPDIAG_GETSOCK, .nlmsg_flags = NLM_F_REQUEST | flags},
      {.idiag_ext = 1 << (INET_DIAG_INFO - 1), .idiag_states = CONNECTED}};
}

// The listener answers for an end that is gone, so the state is checked here too.
static void add_end(struct network *n, struct end end) {
  if (end.state > CLOSING || !(CONNECTED >> end.state & 1)) return;
  if (n->count == n->room && !(n->ends = realloc(n->ends, (n->room = 2 * n->room + 16) * sizeof end))) abort();
  n->ends[n->count++] = end;
}

static void add_lookup(struct network *n, int family, struct inet_diag_sockid id) {
  struct request lookup = request(0);
  id.idiag_if = LOOPBACK;
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  lookup.body.idiag_family = family, lookup.body.id = id;
  if (!n->lookups && !(n->lookups = calloc(MOST_LOOKUPS + 1, sizeof lookup))) abort();
  for (size_t i = 0; i < n->lookup_count; i++)
    if (!memcmp(&n->lookups[i], &lookup, sizeof lookup)) return;
  if (n->lookup_count <= MOST_LOOKUPS) n->lookups[n->lookup_count++] = lookup;
}

// The other end is asked for by name, because it may not be in the table yet.
static void add_both_lookups(struct network *n, const struct inet_diag_msg *socket) {
  struct inet_diag_sockid other = {.idiag_sport = socket->id.idiag_dport, .idiag_dport = socket->id.idiag_sport};
  memcpy(other.idiag_src, socket->id.idiag_dst, sizeof other.idiag_src);
  memcpy(other.idiag_dst, socket->id.idiag_src, sizeof other.idiag_dst);
  add_lookup(n, socket->idiag_family, socket->id);
  add_lookup(n, socket->idiag_family, other);
}

static struct end parse_end(struct nlmsghdr *message) {
  struct inet_diag_msg *s = NLMSG_DATA(message);
  struct end end = {s->idiag_state, s->id.idiag_sport, s->id.idiag_dport, s->idiag_rqueue, s->idiag_wqueue, s->idiag_wqueue, 0};
  size_t needed = offsetof(struct tcp_info, tcpi_bytes_retrans) + sizeof(uint64_t);
  int left = message->nlmsg_len - NLMSG_LENGTH(sizeof *s);
  for (struct rtattr *part = (struct rtattr *)(s + 1); RTA_OK(part, left); part = RTA_NEXT(part, left)) {
    if (part->rta_type != INET_DIAG_INFO || RTA_PAYLOAD(part) < needed) continue;
    struct tcp_info info = {0};
    memcpy(&info, RTA_DATA(part), needed);
    end.written = info.tcpi_notsent_bytes + info.tcpi_bytes_sent - info.tcpi_bytes_retrans;
    end.received = info.tcpi_bytes_received;
  }
  return end;
}

// Listing all is slow, since the kernel walks the whole host's table. False if it has no diagnostics.
static bool ask_kernel(struct network *n, bool all) {
  struct request dump = request(NLM_F_DUMP);
  size_t awaited = all ? 1 : n->lookup_count;
  if (awaited && send(n->diag, all ? &dump : n->lookups, awaited * sizeof dump, 0) < 0) return false;
  if (all) n->lookup_count = 0;
  while (awaited) {
    _Alignas(struct nlmsghdr) char reply[32768];
    ssize_t left = TEMP_FAILURE_RETRY(recv(n->diag, reply, sizeof reply, 0));
    if (left <= 0) return false;
    for (struct nlmsghdr *message = (void *)reply; awaited && NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
      if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR) {
        if (*(int *)NLMSG_DATA(message) != (all ? 0 : -ENOENT)) return false;
        awaited--;
        continue;
      }
      add_end(n, parse_end(message));
      if (all) add_both_lookups(n, NLMSG_DATA(message));
      else awaited--;
    }
  }
  return true;
}

// With no totals, every acknowledgement is awaited.
static void read_table(struct network *n, int64_t init, const char *name) {
  char line[512];
  snprintf(line, sizeof line, "/proc/%ld/net/%s", init, name);
  FILE *table = fopen(line, "re");
  while (table && fgets(line, sizeof line, table)) {
    struct end e = {0};
    if (sscanf(line, "%*d: %*[^:]:%x %*[^:]:%x %x %x:%x", &e.port, &e.peer_port, &e.state, &e.unacknowledged, &e.unread) != 5)
      continue;
    e.written = e.unacknowledged;
    add_end(n, e);
  }
  if (table) fclose(table);
}

// Every new connection moves this counter.
static int64_t active_opens(const struct network *n) {
  char text[8192];
  read_task(n->counters, 0, 0, "", text, sizeof text);
  const char *names = strstr(text, "\nTcp: "), *values = names ? strstr(names + 1, "\nTcp: ") : NULL;
  int64_t opens = -1;
  if (values) sscanf(values, " Tcp: %*d %*d %*d %*d %ld", &opens);
  return opens;
}

static void list_ends(struct network *n, int64_t init) {
  n->count = 0;
  if (n->diag >= 0) {
    int64_t before = n->opens_when_listed, opens = n->opens_when_listed = active_opens(n);
    if (ask_kernel(n, opens < 0 || opens != before || n->lookup_count > MOST_LOOKUPS)) {
      if (!n->count) n->lookup_count = 0;  // all have closed
      return;
    }
    n->diag = -1, n->count = 0;
  }
  read_table(n, init, "tcp");
  read_table(n, init, "tcp6");
}

// Data that lacks only its acknowledgement has arrived, and a sleeper with unread data wants no more.
static bool is_awaited(const struct network *n, const struct end *sender) {
  for (const struct end *receiver = n->ends; receiver < n->ends + n->count; receiver++)
    if (receiver->port == sender->peer_port && receiver->peer_port == sender->port)
      return sender->written > receiver->received && !receiver->unread;
  return true;
}

// It is read afresh each time, since a write that is held back moves no counter.
bool tcp_in_flight(struct network *n, int64_t init) {
  list_ends(n, init);
  for (const struct end *end = n->ends; end < n->ends + n->count; end++)
    if ((end->unacknowledged || end->state == SYN_SENT) && is_awaited(n, end)) return true;
  return false;
}
