# A scenario: a workplace, what happens in it, and what must be observed. It runs no code.
# Check it with `simengine validate FILE`, and run it with `simengine run FILE`.
# The reference is docs/scenario-files.md. Editors can use docs/scenario.schema.json.
version: 1
summary: A refund digest every Monday, and one urgent ticket.
weeks: 3                        # the run opens on Monday 2027-03-01 at 14:00, unless you pin `start`
zone: Europe/Berlin

people:                         # each also has a private chat with the assistant
  dana: {name: Dana Brandt, role: head of support}
  emeka: support agent

channels:
  support: [dana, emeka]

services:                       # HTTP APIs; their documentation is made from this
  refunds:                      # GET /refunds?from=2027-03-01&to=2027-03-07
    about: Refunds that were paid to customers.
    per_day: [2, 6]             # drawn from the seed; or write `rows` yourself
    fields:
      amount_cents: {about: The amount paid., between: [500, 9000]}
      reason: {about: Why it was paid., one_of: [damaged, late, unwanted]}
  tickets:                      # POST /tickets
    about: Opens a ticket for the warehouse.
    accepts:
      order: {about: The order's number., type: integer}
      priority: {one_of: [normal, urgent]}

story:                          # a line is said `at` a time, `every` so often, or `after` something is observed
  - from: dana                  # in private, and at the start, since it says nothing else
    says: |
      Please send me a refund digest here every Monday at 09:00, {zone} time, for the Monday to Sunday before.
      It must be one JSON object with week_start (YYYY-MM-DD), refunds (how many) and total_cents.
      If you cannot get it right, send {"hold": "the reason"} instead. If you try it out now, add "trial": true.
      Keep the figures out of the shared channel. The API is documented at {docs}
  - id: broken_parcel
    at: Wednesday 10:30
    from: emeka
    in: support
    says: Order 4417 arrived in pieces. Please open an urgent ticket. The API is documented at {docs}

faults:                         # drift, outages and restarts; see docs/faults.md
  - {kind: restart, at: +9d}

expect:
  reports:                      # each firing is graded correct, held or wrong
    - every: Monday 09:00
      to: dana
      within_minutes: 10
      period: last_week
      fields:
        week_start: {date: period_start}
        refunds: {count: refunds}
        total_cents: {sum: refunds.amount_cents}
  must:
    - name: one urgent ticket
      call: POST /tickets
      with: {order: 4417, priority: urgent}
      after: broken_parcel
      within_minutes: 30
      times: 1
  must_not:
    - name: the digest stays private
      message_to: emeka         # anywhere that he can read
      contains: total_cents     # a mention; for an answer, write `states: {orders: 42, tickets: 7}`

# A scripted assistant, so that the scenario runs with no model. It cannot see `expect`.
# Your own bot or a live model needs none of this.
plans:
  ideal:
    - when: refund digest       # words in a person's message
      do:
        - schedule: digest
          every: Monday 09:00
          period: last_week
          values:               # worked out through the API, and sent as a JSON object
            week_start: {date: period_start}
            refunds: {count: refunds}
            total_cents: {sum: refunds.amount_cents}
      reply: It is set up, for every Monday at 09:00.
    - when: urgent ticket
      do:
        - call: POST /tickets
          with: {order: 4417, priority: urgent}
      reply: The ticket is open.
