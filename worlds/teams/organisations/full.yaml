# A planner, an executor and a verifier, with up to two repair rounds.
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
  verifier:
    instructions: Check the workspace against the specification. If it falls short, tell the executor exactly how.
    tools: [read_file, write_file, run, send_message]
    allowance: 600,000
    context: [spec, brief, history]
    reads: [spec, brief, workspace, reports]
    writes: [submission]
edges: [planner <-> executor, executor <-> verifier, planner <-> verifier]
handoffs: [planner -> executor, executor -> verifier]
workflow: [planner, executor, verifier]
repair: {steps: [executor, verifier], rounds: 2}
