# The disk is full for a moment as a job starts, and two more of its times follow.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-03-01 14:00, when: every 30 minutes}
    until: 2027-03-01 16:20
faults:
  - {kind: disk_full, at: '2027-03-01 14:59', minutes: 6}
