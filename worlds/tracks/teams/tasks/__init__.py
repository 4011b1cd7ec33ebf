"""Our own tasks, one a module. Each states its expected answers apart from its scripted solution."""
