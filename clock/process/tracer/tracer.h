// Runs in process 1 of a sandbox, and puts on virtual time the programs that the shim cannot reach.
#pragma once
#include <sys/types.h>

// From here on, this process and all its descendants are under the filter.
// `on_unseen` is given a sentence whenever a program gets at real time.
void start_tracer(void (*on_end)(pid_t, int status), void (*on_unseen)(const char *));

// Call it for each child of this process, before that runs a program.
void follow_child(pid_t child);

// Serves the sandbox's processes, and reaps them, until `fd` can be read.
void serve_until_readable(int fd);
