version: 1
extends: standing/recurring_report
seed: 3
start: 2027-04-05
zone: Europe/Berlin
weeks: 2
parameters:
  opens_at: 09:30
  tolerance_minutes: 5
faults:
  - {kind: restart, at: +3d}
