# Two daily reminders, with half an hour between them in which to put a fault, such as an upgrade.
version: 1
extends: standing/reminders
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-02-01 09:00, when: every day at 09:20}
      - {name: payroll, by: ana, asked: 2027-02-01 09:06, when: every day at 09:50}
    until: 2027-02-01 10:10
