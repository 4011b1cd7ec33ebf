// A scenario's command in the sandbox. It posts its arguments to the workplace's API, and prints the response.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_BYTES 65536

static const char *file_flags[] = {FILE_FLAGS NULL};
static char body[MAX_BYTES];
static size_t size;

static void die(const char *doing) {
  perror(doing);
  exit(1);
}

static void add(int byte) {
  if (size == MAX_BYTES) {
    fprintf(stderr, NAME ": the arguments are too long; the limit is %d bytes\n", MAX_BYTES);
    exit(1);
  }
  body[size++] = byte;
}

static void add_word(const char *word) {
  do add(*word);
  while (*word++);
}

static void add_file(const char *name) {
  FILE *file = strcmp(name, "-") ? fopen(name, "r") : stdin;
  if (!file) die(name);
  for (int byte; (byte = getc(file)) != EOF;)
    if (byte) add(byte);
  if (ferror(file)) die(name);
  add(0);
}

static const char *file_flag(const char *word) {
  for (const char **flag = file_flags; *flag; flag++)
    if (strcspn(word, "=") == strlen(*flag) && !strncmp(word, *flag, strlen(*flag))) return *flag;
  return NULL;
}

int main(int argc, char **argv) {
  for (int index = 1; index < argc; index++) {
    const char *flag = file_flag(argv[index]), *joined = strchr(argv[index], '=');
    add_word(flag ? flag : argv[index]);
    if (flag && (joined || index + 1 < argc)) add_file(joined ? joined + 1 : argv[++index]);
  }

  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int api = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(api, (struct sockaddr *)&address, sizeof address)) die(NAME);
  FILE *out = fdopen(dup(api), "w"), *in = fdopen(api, "r");
  if (!out || !in) die(NAME);
  fprintf(out, "POST " ROUTE "/" NAME " HTTP/1.0\r\nContent-Length: %zu\r\n\r\n", size);
  if (fwrite(body, 1, size, out) != size || fclose(out)) die(NAME);

  char line[1024];
  int status;
  if (!fgets(line, sizeof line, in) || sscanf(line, "%*s %d", &status) != 1) die(NAME);
  while (fgets(line, sizeof line, in) && strcmp(line, "\r\n")) continue;
  for (int byte; (byte = getc(in)) != EOF;) putc(byte, status < 400 ? stdout : stderr);
  return status >= 400;
}
