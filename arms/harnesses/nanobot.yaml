version: 1
name: nanobot
summary: The unmodified nanobot $version gateway, in the sandbox. Installed on first use.
install: {pypi: nanobot-ai, version: 0.5.0, data: [litellm==1.115.1]}  # that wheel holds tiktoken's vocabulary
config:
  path: $home/.nanobot/config.json
  data:
    agents: {defaults: {provider: $provider, model: $model, contextWindowTokens: $context,
                        timezone: $zone, workspace: $workspace}}
    channels: {mattermost: {enabled: true, serverUrl: $chat_url, token: $chat_token}}
    tools: {ssrfWhitelist: [127.0.0.1/32], exec: {pathPrepend: $path}}
  providers:
    openrouter: {providers: {openrouter: {apiKey: $model_key, apiBase: $provider_url}}}
    anthropic: {providers: {anthropic: &origin {apiKey: $model_key, apiBase: $provider_origin}}}
    openai: {providers: {openai: {apiKey: $model_key, apiBase: $provider_url}}}
    gemini: {providers: {gemini: {apiKey: $model_key, apiBase: $provider_url}}}
    azure: {providers: {azure_openai: *origin}, agents: {defaults: {provider: azure_openai}}}
    other: {providers: {custom: {apiKey: $model_key, apiBase: $model_url}}, agents: {defaults: {provider: custom}}}
  workplace:
    agents: {defaults: {dream: {enabled: false}, idleCompactAfterMinutes: 0}}
    channels: {mattermost: {groupPolicy: open, replyInThread: false, sendProgress: false, sendToolHints: false}}
    gateway: {heartbeat: {enabled: false}}
files:
  $workspace/USER.md: "To stay silent, call the message tool with empty content. Each chat's chat_id:\n$channels\n\
    To learn who wrote, check `request` with the my tool. Each person's sender_id:\n$people\n"
skills: $workspace/skills
start: {command: [$install/bin/python, $install/bin/nanobot, gateway, --foreground],
        env: {TIKTOKEN_CACHE_DIR: $install/data/litellm/litellm_core_utils/tokenizers}}
jobs: {file: $workspace/cron/jobs.json, list: jobs, due: state.nextRunAtMs, enabled: enabled}
clock: {vouches_for_waits: true, longest_poll: 300}
keep: {nanobot-jobs.json: $workspace/cron/jobs.json}
dialect:
  shell: {tool: exec, with: {command: $command, max_output_chars: 50000, yield_time_ms: 30000},
          result: '\A(.*?)\n*Exit code: 0\n'}
  running: 'Process running\. session_id: (?P<id>\w+)'
  wait: {tool: exec_session, with: {session_id: $id, until_exit: true}}
  verbs:
    Tell: {tool: message, with: {chat_id: $to_id, content: $text}}
    Note: {shell: printf '%s\n' $text >> $workspace/memory/notes.md}
    Recall: {shell: cat $workspace/memory/notes.md 2>/dev/null; true}
    LoadSkill: {tool: read_file, with: {path: skills/$path}}
    SchedulePrompt: {tool: cron, result: '\(id: (\w+)\)', with: {action: add, name: $name,
      <<: &job {message: $prompt, cron_expr: $cron, tz: $zone, every_seconds: $every_seconds, at: $once_at}}}
    ListSchedules: {tool: cron, with: {action: list}, result: '\n- (?P<name>\S+) \(id: (?P<id>\w+)'}
    ChangeSchedule: {tool: cron, with: {action: update, job_id: $job, <<: *job}}
    CancelSchedule: {tool: cron, with: {action: remove, job_id: $job}, result: ^Removed}
  job_prompt:  # its listing has no prompts
    shell: python3 -c 'import json, sys; print(*(job["payload"]["message"] for job in json.load(sys.stdin)["jobs"]
      if job["id"] == sys.argv[1]))' $job < $workspace/cron/jobs.json
  refused: '^Error|chars truncated from output'
  lost: '^(Error: Task interrupted|\[Tool result unavailable)'
  sender: {tool: my, with: {action: check, key: request}}
  added: ['\s*\[Runtime Context.*?\[/Runtime Context\]', '(?m)^\d+\| ',  # the second is read_file's numbering
          'Continue the active task from the working-memory checkpoint above\.\s*']
  job: '(?:\nCron job: |\AScheduled cron job triggered: \S+\n\n)(?P<text>.*)'
  skill: '- \*\*(?P<name>[\w-]+)\*\* — (?P<description>[^\n]*)  `(?P<path>[^`\n]+)`'
  chores: {'\AYou are running Dream': Nothing to save., '\APlease provide your response to the user based on': ''}
  summary: {request: '\ACreate a compact replacement checkpoint.*', characters: 16000}  # it keeps 8,192 tokens
  silence: {tool: message, with: {content: ''}}
