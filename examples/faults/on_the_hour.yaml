# A one-off on the hour.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-03-01 14:45, when: once on 2027-03-01 at 15:00}
    until: 2027-03-01 15:07
