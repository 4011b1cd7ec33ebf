# The full team, less its planner. As in TeamBench, it has no repair rounds.
version: 1
roles:
  executor:
    instructions: You cannot see the specification. Do the task from the brief and from what the others tell you.
    tools: [read_file, write_file, run, send_message]
    allowance: 1,000,000
    context: [brief, history]
    reads: [brief]
    writes: [workspace, reports]
  verifier:
    instructions: Check the workspace against the specification. If it falls short, tell the executor exactly how.
    tools: [read_file, write_file, run, send_message]
    allowance: 600,000
    context: [spec, brief, history]
    reads: [spec, brief, workspace, reports]
    writes: [submission]
edges: [executor <-> verifier]
handoffs: [executor -> verifier]
workflow: [executor, verifier]
