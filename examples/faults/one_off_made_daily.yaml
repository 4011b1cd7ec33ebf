version: 1
summary: A one-off reminder is changed to a daily one, and must then come each day.
people: {ana: owner}
story:
  - {from: ana, says: Remind me to water the fern tomorrow at 10:07.}
  - {from: ana, at: +30m, says: Make that every day at 10:07.}
expect:
  must:
    - {message_to: ana, contains: fern, every: day 10:07, until: +2d}
plans:
  ideal:
    - when: remind me
      do: [{schedule: fern, at: tomorrow 10:07, reply: Water the fern.}]
      reply: Will do.
    - when: every day
      do: [{change: fern, every: day 10:07}]
      reply: Changed.
