# The disk is full for ten minutes as a daily job starts for the second time.
version: 1
extends: standing/reminders
zone: Australia/Sydney
parameters:
  story:
    reminders:
      - {name: standup, by: ana, asked: 2027-09-18 08:22, when: every day at 09:00}
    until: 2027-09-19 10:27
faults:
  - {kind: disk_full, at: '2027-09-19T09:00:00.5', minutes: 10}
