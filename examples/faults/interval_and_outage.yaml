# An outage covers an hourly reminder's first time.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-03-01 14:00, when: every 60 minutes}
    until: 2027-03-01 15:40
faults:
  - {kind: restart, at: '2027-03-01 14:58', down_minutes: 5}
