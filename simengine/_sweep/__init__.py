"""Many runs, each in a process of its own, into one folder that can be resumed and merged."""
