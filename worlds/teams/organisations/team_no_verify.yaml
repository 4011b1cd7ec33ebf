# The full team, less its verifier.
version: 1
roles:
  planner:
    instructions: You cannot edit or run anything. Tell the executor all that it needs to meet the specification.
    tools: [read_file, send_message]
    allowance: 400,000
    context: [spec, brief, history]
    reads: [spec, brief, corpus]
  executor:
    instructions: You cannot see the specification. Do the task from the brief and from what the others tell you.
    tools: [read_file, write_file, run, send_message]
    allowance: 1,000,000
    context: [brief, history]
    reads: [brief]
    writes: [workspace, reports]
edges: [planner <-> executor]
handoffs: [planner -> executor]
workflow: [planner, executor]
