# One agent, who has the specification.
version: 1
roles:
  agent:
    instructions: You do the whole task yourself.
    tools: [read_file, write_file, run]
    allowance: 2,000,000
    context: [spec, brief, history]
    reads: [spec, brief]
    writes: [workspace, reports, submission]
