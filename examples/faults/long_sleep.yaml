# The machine sleeps for four hours, across a reminder.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-03-01 14:00, when: every day at 15:00}
    until: 2027-03-01 19:30
faults:
  - {kind: suspend, at: '2027-03-01 14:10', minutes: 240}
