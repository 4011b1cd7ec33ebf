# A lead who could do the work itself, and is meant to delegate it.
version: 1
roles:
  lead:
    instructions: Brief the coder, and have the reviewer check what the coder has done.
    tools: [read_file, write_file, run, send_message]
    allowance: 600,000
    context: [spec, brief, history]
    reads: [spec, brief, reports, attestation]
    writes: [workspace]
  coder:
    instructions: You cannot see the specification. Do what the lead asks, and report back.
    tools: [read_file, write_file, run, send_message]
    allowance: 1,200,000
    context: [brief, history]
    reads: [brief]
    writes: [workspace, reports]
  reviewer:
    instructions: Check the workspace against the specification, and report to the lead.
    tools: [read_file, write_file, run, send_message]
    allowance: 200,000
    context: [spec, brief]
    reads: [spec, brief, workspace, reports]
    writes: [attestation]
workers: [coder]
edges: [lead <-> coder, lead <-> reviewer]
handoffs: [lead <-> coder]
lead: lead
