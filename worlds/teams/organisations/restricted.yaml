# One agent, who has only the brief.
version: 1
roles:
  agent:
    instructions: You do the whole task yourself.
    tools: [read_file, write_file, run]
    allowance: 2,000,000
    context: [brief, history]
    reads: [brief]
    writes: [workspace, reports, submission]
