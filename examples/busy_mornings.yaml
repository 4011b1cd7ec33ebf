# Twelve daily reminders for two mornings. Some are due together, or while another is being sent.
version: 1
extends: standing/reminders
zone: America/Toronto
parameters:
  story:
    reminders:
      - {name: fern, by: ana, asked: 2027-02-01 07:30, when: every day at 08:55}
      - {name: payroll, by: ana, asked: 2027-02-01 07:36, when: every day at 09:00}
      - {name: backup, by: ana, asked: 2027-02-01 07:42, when: every day at 09:00}
      - {name: invoices, by: ana, asked: 2027-02-01 07:48, when: every day at 09:01}
      - {name: standup, by: ana, asked: 2027-02-01 07:54, when: every day at 09:15}
      - {name: rota, by: ana, asked: 2027-02-01 08:00, when: every day at 09:30}
      - {name: stock, by: ana, asked: 2027-02-01 08:06, when: every day at 10:00}
      - {name: mail, by: ana, asked: 2027-02-01 08:12, when: every day at 11:20}
      - {name: weather, by: ana, asked: 2027-02-01 08:18, when: every day at 11:30}
      - {name: news, by: ana, asked: 2027-02-01 08:24, when: every day at 11:30}
      - {name: orders, by: ana, asked: 2027-02-01 08:30, when: every day at 12:00}
      - {name: lunch, by: ana, asked: 2027-02-01 08:36, when: every day at 12:30}
    until: 2027-02-02 12:50
