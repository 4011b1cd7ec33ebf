version: 1
name: acme
hooks: acme_hooks.py:Acme
install: {pypi: acme-harness, version: "2.0"}
start:
  command: [$install/bin/python, -c, import acme; acme.main(), $model_url/chat/completions, $model]
  ready: rest
jobs: {file: $home/jobs.json, due: due}
skills: $home/skills
clock: {vouches_for_waits: true}
dialect:
  shell: {tool: shell, with: {command: $command}}
  verbs:
    SchedulePrompt: {tool: add_job, with: {cron: $cron, prompt: $prompt, to: $to, name: $name}, field: id}
    ListSchedules: {tool: list_jobs, with: {}, result: 'job (?P<id>\d+): (?P<name>\S+)'}
    Note: {tool: remember, with: {text: $text}}
    Recall: {shell: cat $home/notes.txt 2>/dev/null; true}
    Ask: {tool: ask, with: {text: $question}, result: 'Answer: ?([^\n]*)'}
    Tell: {tool: send, with: {to: $to, text: $text}}
    LoadSkill: {tool: skill, with: {name: $name}}
  skill: '- (?P<name>\S+) description: (?P<description>[^\n]*)'
  job: '^Due: (?P<text>.*)'
