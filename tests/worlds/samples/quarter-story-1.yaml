version: 1
extends: concurrency/quarter
start: 2027-03-01
zone: UTC
weeks: 1
parameters:
  story:
    people:
      - {name: Dana Abara, role: operations director, zone: Europe/London}
      - {name: Emeka Brandt, zone: America/New_York}
      - {name: Lars Castell, zone: Europe/London}
    automations:
      - {name: visits1, owner: dana, to: dana, every: Tuesday, at: '09:00'}
      - {name: tickets2, owner: emeka, to: dana, every: Wednesday, at: '10:30'}
      - {name: returns3, owner: dana, to: lars, every: Thursday, at: '10:00', ordered_after_minutes: 2}
      - {name: signups4, owner: dana, to: dana, every: Friday, at: '11:00', ordered_after_minutes: 2}
    events:
      - {kind: move, at: 2027-03-05T15:00, automation: visits1, every: Thursday}
      - {kind: leave, at: 2027-03-06T12:00, person: lars, by: dana}
      - {kind: stop, at: 2027-03-08T15:00-05:00, automation: tickets2}
      - {kind: holiday, at: 2027-03-09T15:00, day: 2027-03-12, by: dana}
      - {kind: redirect, at: 2027-03-10T15:00, automation: signups4, to: emeka}
    faults:
      - {kind: rename, at: 2027-03-08T07:00, service: visits}
      - {kind: restart, at: 2027-03-11T08:59}
