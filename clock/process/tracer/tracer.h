// Runs in process 1 of a sandbox, and puts on virtual time the programs that the shim cannot reach.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

struct reports {
  void (*ended)(pid_t, int status);
  void (*stopped)(pid_t, bool is_stopped);  // by a signal; for a traced thread, /proc does not tell
  void (*unseen)(const char *sentence);     // a program has got at real time
};

// From here on, this process and all its descendants are under the filter.
void start_tracer(struct reports reports);

// Call it for each child of this process, before that runs a program.
void follow_child(pid_t child);

// Serves the sandbox's processes, and reaps them, until `fd` can be read.
void serve_until_readable(int fd);
