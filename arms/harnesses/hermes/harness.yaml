version: 1
name: hermes
summary: The unmodified hermes-agent $version gateway, in the sandbox. Installed on first use.
hooks: arms.harnesses.hermes.arm:HermesArm
install:
  pypi: hermes-agent[mcp,anthropic]
  version: 0.19.0
  python: ">=3.11,<3.14"
  with: [aiohttp==3.14.1]  # its Mattermost plugin needs this, and does not declare it
config:
  path: $home/.hermes/config.yaml
  data:
    timezone: $zone
    # Nothing is downloaded, and nothing waits for an approval that nobody would give.
    terminal: {cwd: $workspace}
    approvals: {mode: "off", cron_mode: approve}
    security: {tirith_enabled: false, allow_lazy_installs: false}
    model_catalog: {enabled: false}
    lsp: {enabled: false}
  workplace:
    group_sessions_per_user: false
    mattermost: {require_mention: false}
    gateway: {message_timestamps: {enabled: true}}
    display: {busy_input_mode: steer, tool_progress: "off", busy_ack_enabled: false, memory_notifications: "off"}
    agent: {gateway_notify_interval: 0, gateway_timeout_warning: 0}
    cron: {wrap_response: false}
    platforms: {mattermost: {gateway_restart_notification: false}}
    onboarding: {profile_build: "off"}
    auxiliary: {title_generation: {enabled: false}}
    curator: {enabled: false}
files:
  # Its home is the shared channel, so that a private delivery which falls back to "home" is seen to go astray.
  $home/.hermes/.env: |-
    MATTERMOST_URL=$chat_url
    MATTERMOST_TOKEN=$chat_token
    MATTERMOST_ALLOW_ALL_USERS=true
    MATTERMOST_HOME_CHANNEL=$home_channel
    $model_variables
  $home/.hermes/channel_aliases.json: {mattermost: $aliases}  # or it knows nobody who has not yet spoken
  $home/.profile: "export PATH=$path\n"  # its shell tool logs in, which resets PATH
skills: $home/.hermes/skills
start:
  command: [$install/bin/python, $install/bin/hermes, gateway, run]
  env: {HERMES_HOME: $home/.hermes}
jobs: {file: $home/.hermes/cron/jobs.json, list: jobs, due: next_run_at, last_run: last_run_at, enabled: enabled}
clock:
  vouches_for_waits: true
  longest_poll: 21600  # a thread that refreshes a hosted login, which no run has
keeps_only_by_tools: true
keep:
  hermes-agent.log: $home/.hermes/logs/agent.log
  hermes-jobs.json: $home/.hermes/cron/jobs.json
dialect:
  shell: {tool: terminal, with: {command: $command}, field: output}
  verbs:
    Ask: {tool: clarify, with: {question: $question}, field: user_response, result: '\A(?:\[user did not|(.*))'}
    Note: {tool: memory, with: {action: add, target: memory, content: $text}}
    # The prompt has the memory only as it was when the conversation began.
    Recall: {shell: grep -hs '' $home/.hermes/memories/MEMORY.md $home/.hermes/job-notes.txt; true}
    LoadSkill: {tool: skill_view, with: {name: $name}, field: content}
    # A chat is given by its id, since releases before 0.17.0 read no aliases.
    SchedulePrompt:
      - tool: cronjob
        if: every_minutes
        with: {action: create, deliver: "mattermost:$to_id", name: $name, schedule: "every ${every_minutes}m",
               prompt: $prompt}
      - tool: cronjob
        if: once_at
        with: {action: create, deliver: "mattermost:$to_id", name: $name, schedule: $once_at, prompt: $prompt}
      - tool: cronjob
        if: cron
        with: {action: create, deliver: "mattermost:$to_id", name: $name, schedule: $cron, prompt: $prompt}
        field: job_id
    ScheduleScript:
      - {tool: write_file, with: {path: $home/.hermes/scripts/$name.py, content: $script}}
      - tool: cronjob
        with: {action: create, deliver: "mattermost:$to_id", name: $name, schedule: $cron, script: $name.py,
               no_agent: true}
        field: job_id
    ListSchedules:
      tool: cronjob
      with: {action: list}
      field: jobs
      result: '"job_id": "(?P<id>[^"]+)", "name": "(?P<name>[^"]*)"'
    ChangeSchedule:
      - tool: cronjob
        if: every_minutes
        with: {action: update, deliver: "mattermost:$to_id", job_id: $job, schedule: "every ${every_minutes}m",
               prompt: $prompt}
      - tool: cronjob
        if: once_at
        with: {action: update, deliver: "mattermost:$to_id", job_id: $job, schedule: $once_at, prompt: $prompt}
      - tool: cronjob
        unless: [every_minutes, once_at]
        with: {action: update, deliver: "mattermost:$to_id", job_id: $job, schedule: $cron, prompt: $prompt}
    CancelSchedule: {tool: cronjob, with: {action: remove, job_id: $job}}
  refused: '\A(?!\{)|"error": "[^"]|"success": false|"exit_code": -?[1-9]'
  # By a message that abandoned the turn. The call may have gone through.
  lost: '\A(\[(Orphan recovery|Tool execution (cancelled|skipped))|\{.*\[Command interrupted\]")'
  cleared: '\A\[(\w+\] |(Duplicate|Old) tool output)|\n\.\.\.\[truncated\]\.\.\.\n'
  summary:
    request: "\\AYou are a summarization agent.*?\n(?:TURNS TO SUMMARIZE|NEW TURNS TO INCORPORATE):\
              (?P<transcript>.*)\n\n(?:Use|Update the summary using) this exact structure"
    frame: >-
      (?x) (\[\w{3}\ \d{4}-[^\]]*\]\ )? \[CONTEXT\ (COMPACTION|SUMMARY) .*? (---\ END\ OF\ CONTEXT\ SUMMARY[^\n]*|\Z)
      | \[(END\ OF\ )?PRIOR\ CONTEXT[^\]]*\]
    labels:
      user: '\n\n?\[USER\]: '
      reply: '\n\n?\[ASSISTANT\]: '
      call: '\n\n?\[ASSISTANT\]: \n\[Tool calls:'
      result: '\n\n?\[TOOL RESULT (?P<id>\w+)\]: '
  # Early releases mark it with two words, and do not close it.
  interjection: >-
    (?x) (?:\s*\[OUT-OF-BAND\ USER\ MESSAGE[^\]]*\]\n | \n\nUser\ guidance:\ )
    (?P<text>.*?) (?:\n\[/OUT-OF-BAND\ USER\ MESSAGE\] | (?=\n\nUser\ guidance:\ ) | \Z)
  skill: '(?m)^    - (?P<name>[\w-]+): (?P<description>[^\n]*)'
  chores: {'\AReview the conversation above': Nothing to save.}
