# The model's provider is down for twenty minutes as a reminder is due.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-03-01 14:00, when: every day at 14:10}
    until: 2027-03-01 15:45
faults:
  - {kind: provider_error, at: '2027-03-01 14:09', minutes: 20}
