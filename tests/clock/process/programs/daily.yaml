version: 1
people:
  dana: head of support
story:
  - {from: dana, says: "Please wish me a good morning at 09:00 each day."}
expect:
  must:
    - {message_to: dana, contains: Good morning, every: day 09:00, within_minutes: 1, times: 1}
    - {message_to: dana, contains: Good morning, times: 7}
