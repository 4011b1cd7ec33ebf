version: 1
name: acme
hooks: acme_hooks.py:Acme
install: {pypi: acme-harness, version: "2.0"}
start:
  command: [$install/bin/python, -c, import acme; acme.main(), $model_url/chat/completions, $model]
  ready: rest
jobs: {file: $home/jobs.json, due: due}
clock: {vouches_for_waits: true}
dialect:
  shell: {tool: shell, with: {command: $command}}
  verbs:
    SchedulePrompt: {tool: add_job, with: {cron: $cron, prompt: $prompt, to: $to}, field: id}
  job: '^Due: (?P<text>.*)'
