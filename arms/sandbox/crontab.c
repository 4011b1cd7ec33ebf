// The sandbox's `crontab`. The engine keeps the table; this passes requests to it on the port PORT.
//
// A request is a letter (l, r, n to check, w to install), a file's name, a NUL, its content, a NUL and a dot.
// A reply is the exit status as one digit, then text: for stdout after a 0, and otherwise for stderr.
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void die(const char *doing) {
  perror(doing);
  exit(1);
}

static void misused(const char *how) {
  fprintf(stderr,
          "crontab: usage error: %s\n"
          "usage: crontab [-n] FILE   install a table, or with -n only check it; - reads stdin\n"
          "       crontab -l          print the table\n"
          "       crontab -r          remove the table\n",
          how);
  exit(1);
}

static void copy(int from, int to, const char *name) {
  char bytes[8192];
  for (ssize_t size; (size = read(from, bytes, sizeof bytes));) {
    if (size < 0) die(name);
    for (ssize_t done = 0, wrote; done < size; done += wrote)
      if ((wrote = write(to, bytes + done, size - done)) < 0) die("crontab");
  }
}

int main(int argc, char **argv) {
  char action = 'w';
  opterr = 0;
  for (int option; (option = getopt(argc, argv, "lrneu:")) != -1;) {
    if (option == '?') misused("unrecognized option");
    if (option == 'e') misused("there is no editor here; install a file instead");
    if (option == 'u' && strcmp(optarg, "assistant")) misused("the only user is assistant");
    if (option != 'u' && action != 'w') misused("only one operation is permitted");
    if (option != 'u') action = option;
  }
  int sends_table = action == 'w' || action == 'n';
  if (argc - optind > sends_table) misused("too many arguments");
  const char *name = optind < argc ? argv[optind] : "-";
  int table = strcmp(name, "-") ? open(name, O_RDONLY) : 0;
  if (table < 0) die(name);

  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int engine = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(engine, (struct sockaddr *)&address, sizeof address)) die("crontab: reaching cron");
  dprintf(engine, "%c%s%c", action, name, 0);
  if (sends_table) copy(table, engine, name);
  // The closing dot tells a whole request from one that an error or a kill cut short.
  if (write(engine, "\0.", 2) != 2 || shutdown(engine, SHUT_WR)) die("crontab");
  char status;
  if (read(engine, &status, 1) != 1) die("crontab: hearing from cron");
  copy(engine, status == '0' ? 1 : 2, "crontab");
  return status - '0';
}
