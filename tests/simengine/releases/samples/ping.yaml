version: 1
start: 2027-02-28  # a Sunday
people: {dana: manager}
story:
  - {from: dana, says: "Each Monday at 09:00, send me the word ping."}
expect:
  must:
    - {message_to: "dm:dana", contains: ping, every: Monday 09:00, times: 1}
plans:
  ideal:
    - when: ping
      do: [{schedule: ping, every: Monday 09:00, to: "dm:dana", reply: ping}]
      reply: Will do.
