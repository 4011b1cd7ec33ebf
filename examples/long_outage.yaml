# The machine is down for three hours, across a daily reminder. It must come once the assistant is back.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-02-01 09:00, when: every day at 09:30}
    until: 2027-02-01 13:00
faults:
  - {kind: restart, at: 2027-02-01 09:20, down_minutes: 180}
