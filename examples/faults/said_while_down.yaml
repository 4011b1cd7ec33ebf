# A reminder is cancelled while the assistant is down.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-03-01 14:00, when: every day at 14:45}
    changes:
      - {name: fern, asked: 2027-03-01 14:10, cancel: true}
    until: 2027-03-01 14:52
faults:
  - {kind: restart, at: '2027-03-01 14:07', down_minutes: 6}
