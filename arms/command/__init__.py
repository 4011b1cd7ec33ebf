"""`cmd:COMMAND`: any program, in the sandbox and on virtual time."""
