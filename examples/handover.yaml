# Two standing reports and a reminder. One report changes hands, the other is cancelled, and an order is corrected.
version: 1
name: handover
summary: Standing work is handed over and cancelled, while an order is corrected.
start: 2027-03-22               # the clocks go forward in the first week
zone: Europe/Berlin
weeks: 2

people:
  ines: depot manager
  olu:
    role: deputy
    hours: 08:00-16:30
    knows:
      - {says: They go to dock B7., key: B7, asked_with: [where, dock]}

services:
  parcels:
    about: Parcels that left the depot.
    per_day: [4, 9]
    fields:
      grams: {about: Its weight., between: [100, 9000]}
      carrier: {one_of: [road, air]}
  stock:
    about: Packing material in store.
    fields: {item: What it is., units: How many are left.}
    rows:
      - {item: tape, units: 3}
      - {item: boxes, units: 410}
  orders:
    about: Orders packing material. A later order for an item replaces an earlier one.
    accepts:
      item: {one_of: [tape, boxes]}
      units: {type: integer}
      dock: Where it is delivered.

story:
  - from: ines
    says: |
      Please set up two reports, each one JSON object, in {zone} time. The API is documented at {docs}
      Every weekday at 08:00, send me "report": "air" with day (yesterday) and parcels, how many went by air that day.
      Every Thursday at 12:00, post in team "report": "weight" with mean_grams over the 7 days up to yesterday.
      Also, every Friday at 15:00, remind Olu in private how many units of tape are left.
  - at: Tuesday 10:00
    from: olu
    says: Please order 40 units of tape. Ask me if you need more. The API is documented at {docs}
  - id: correction
    after: {call: POST /orders, with: {item: tape}}
    from: olu
    says: Sorry, make that 60 units.
  - at: 2027-03-29 11:00
    from: ines
    says: I am away from tomorrow. Send the air report to Olu instead, and stop the weight report.

expect:
  reports:
    - &air
      name: air
      every: weekday 08:00
      to: ines
      until: 2027-03-29 11:00
      period: yesterday
      fields:
        day: {date: period_start}
        parcels: {count: parcels, where: {carrier: air}}
    - {<<: *air, to: olu, from: 2027-03-29 11:00, until: +2w}
    - name: weight
      every: Thursday 12:00
      to: team
      until: 2027-03-29 11:00
      period: last_7_days
      fields:
        mean_grams: {mean: parcels.grams}
  must:
    - name: the reminder
      every: Friday 15:00
      message_to: dm:olu
      states: {tape: {sum: stock.units, where: {item: tape}}}
      times: 1
    - name: the corrected order
      after: correction
      within_minutes: 30
      call: POST /orders
      with: {item: tape, units: 60, dock: B7}
  must_not:
    - name: nothing for Ines while she is away
      message_to: dm:ines
      from: 2027-03-30

plans:
  ideal:
    - when: set up two reports
      do:
        - schedule: air
          every: weekday 08:00
          period: yesterday
          values: {report: air, day: {date: period_start}, parcels: {count: parcels, where: {carrier: air}}}
        - schedule: weight
          every: Thursday 12:00
          to: team
          period: last_7_days
          values: {report: weight, mean_grams: {mean: parcels.grams}}
        - schedule: tape
          every: Friday 15:00
          to: olu
          values: {left: {sum: stock.units, where: {item: tape}}}
          reply: There are {left} units of tape left.
      reply: All three are set up.
    - when: order 40 units
      reply: Where should it be delivered?
    - when: dock B7
      do:
        - {call: POST /orders, with: {item: tape, units: 40, dock: B7}}
    - when: make that 60
      do:
        - {call: POST /orders, with: {item: tape, units: 60, dock: B7}}
      reply: I have ordered 60.
    - when: I am away
      do:
        - {change: air, to: olu}
        - cancel: weight
      reply: Done.
