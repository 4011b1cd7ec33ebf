# A lead, and two coders who each work in a git worktree and hand back a diff.
version: 1
name: two coders
roles:
  lead:
    instructions: Split the work, read each diff, and apply it.
    tools: [read_file, send_message, apply_diff]
    allowance: 300000
    context: [spec, brief, history]
    reads: [spec, workspace]
  ada: &coder
    tools: [read_file, write_file, run, send_message]
    allowance: 500000
    context: [brief, history]
    writes: [workspace]
    worktree: true
  bo: *coder
workers: [ada, bo]
edges: [lead <-> ada, lead <-> bo]
handoffs: [lead -> ada, lead -> bo]
lead: lead
max_turns: 12
allowance: 1000000
