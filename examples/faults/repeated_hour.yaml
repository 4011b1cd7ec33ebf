# A daily reminder in the hour that the clocks repeat.
version: 1
extends: standing/reminders
zone: America/Santiago
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-04-04T02:45Z, when: every day at 23:59}
    until: 2027-04-04T04:10Z
