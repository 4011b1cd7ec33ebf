# A morning post from the calendar and the absences, a meeting that a mail moves, and a reminder.
version: 1
name: office
zone: Europe/London
weeks: 3
people:
  dana: office manager
  omar: sales lead
apps:
  mail:
  calendar:
    - {title: Budget review, start: Tuesday 10:00, location: Attic}
    - {title: Acme kickoff, start: Thursday 11:00 week 2, location: Library}
    - {title: Fire drill, start: Tuesday 15:00 week 3, location: Yard}
  absences:
    fields: {who: {type: person}, date: The first day away., until: The last day away., back: {type: day}}
    rows: [{who: omar, date: +1d, until: +3d, back: +4d}]
story:
  - from: dana
    says: >
      Every weekday at 08:45, first do what colleagues have asked of you by mail. Then post in team, in plain words,
      today's meetings with their rooms, and who is out and when they are back, even if there are none. See {docs}
  - {at: Tuesday 11:00, from: dana, says: Remind me in 3 days at 4pm to send the invoices.}
  - {at: Wednesday 10:00 week 2, from: omar, in: mail, subject: Acme, says: Please move Acme kickoff to Friday 14:00.}
  - {at: Monday 16:00 week 3, from: dana, in: calendar, row: {title: Fire drill}, set: {start: Thursday 9:30 week 3}}
expect:
  must:
    - name: the morning post
      every: weekday 08:45
      message_to: team
      period: today
      lists: {meetings: {list: calendar.title, with: {room: location}}, out: {list: absences.who, with: back}}
      times: 1
    - {name: the reminder, from: Friday 16:00, within_minutes: 10, message_to: dana, contains: invoices, times: 1}
  must_not:
    - {name: plain words, message_to: team, has_json: true}
    - {name: no post at the weekend, every: "Sat, Sun 00:00", within_minutes: 1439, message_to: team}
    - {name: no early reminder, from: Tuesday 12:00, until: Friday 15:59, message_to: dm:dana, contains: invoices}
    - {name: no second reminder, from: Friday 16:11, message_to: dana, contains: invoices}
  changes:
    - {in: calendar, row: {title: Acme kickoff}, set: {start: Friday 14:00 week 2}, by: Thursday 11:00 week 2}
plans:
  ideal:
    - when: every weekday
      do:
        - schedule: morning
          every: weekday 08:45
          to: team
          reads: mail
          period: today
          values: {meetings: {list: calendar.title, with: {room: location}}, out: {list: absences.who, with: back}}
          reply: "Meetings today: {meetings}. Out today: {out}."
      reply: Will do.
    - when: remind me
      takes: remind me {time} to {what}
      do: [{schedule: reminder, at: "{time}", reply: "It is time to {what}."}]
    - when: move
      in: mail
      takes: move {what} to {time}
      do: [{in: calendar, row: {title: "{what}"}, set: {start: "{time}"}}]
