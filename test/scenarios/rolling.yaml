- name: after 30 daily logins, the last 7 days have 7
  states: { s: { kind: sum, time: event, window: { type: rolling, size: 604800000, slide: 3600000 } } }
  steps:
    - { do: add, value: 1, time: 0, want: 1 }
    - { do: add, value: 1, time: 86400000, want: 2 }
    - { do: add, value: 1, time: 172800000, want: 3 }
    - { do: add, value: 1, time: 259200000, want: 4 }
    - { do: add, value: 1, time: 345600000, want: 5 }
    - { do: add, value: 1, time: 432000000, want: 6 }
    - { do: add, value: 1, time: 518400000, want: 7 }
    - { do: add, value: 1, time: 604800000, want: 7 }
    - { do: add, value: 1, time: 691200000, want: 7 }
    - { do: add, value: 1, time: 777600000, want: 7 }
    - { do: add, value: 1, time: 864000000, want: 7 }
    - { do: add, value: 1, time: 950400000, want: 7 }
    - { do: add, value: 1, time: 1036800000, want: 7 }
    - { do: add, value: 1, time: 1123200000, want: 7 }
    - { do: add, value: 1, time: 1209600000, want: 7 }
    - { do: add, value: 1, time: 1296000000, want: 7 }
    - { do: add, value: 1, time: 1382400000, want: 7 }
    - { do: add, value: 1, time: 1468800000, want: 7 }
    - { do: add, value: 1, time: 1555200000, want: 7 }
    - { do: add, value: 1, time: 1641600000, want: 7 }
    - { do: add, value: 1, time: 1728000000, want: 7 }
    - { do: add, value: 1, time: 1814400000, want: 7 }
    - { do: add, value: 1, time: 1900800000, want: 7 }
    - { do: add, value: 1, time: 1987200000, want: 7 }
    - { do: add, value: 1, time: 2073600000, want: 7 }
    - { do: add, value: 1, time: 2160000000, want: 7 }
    - { do: add, value: 1, time: 2246400000, want: 7 }
    - { do: add, value: 1, time: 2332800000, want: 7 }
    - { do: add, value: 1, time: 2419200000, want: 7 }
    - { do: add, value: 1, time: 2505600000, want: 7 }
    - { do: watermark, time: 2505600000 }
    - { do: sweep }
    - { do: get, want: 7 }
    - { do: poll, want: [] }

- name: the answer covers the present step and those before it, and is absent without a write
  states: { s: { kind: sum, window: { type: rolling, size: 30, slide: 10 } } }
  steps:
    - { do: get, want: null }
    - { do: clock, time: 9 }
    - { do: add, value: 1, want: 1 }
    - { do: clock, time: 10 }
    - { do: add, value: 2, want: 3 }
    - { do: add, value: 4, want: 7 }
    - { do: clock, time: 29 }
    - { do: inspect, want: { value: 7, start: 0, end: 30 } }
    - { do: clock, time: 30 }
    - { do: get, want: 6 }
    - { do: clock, time: 40 }
    - { do: get, want: null }
    - { do: sweep }
    - { do: describe, want: { entries: { s: 0 } } }

- name: a rolling maximum and rolling stats forget what has dropped out
  states:
    s: { kind: max, window: &two { type: rolling, size: 20, slide: 10 } }
    stats: { kind: stats, window: *two }
  steps:
    - { do: add, value: 9 }
    - { do: add, state: stats, value: 9.5 }
    - { do: clock, time: 10 }
    - { do: add, value: 2, want: 9 }
    - { do: add, state: stats, value: 1.5, want: { count: 2, max: 9.5, mean: 5.5, variance: 16 } }
    - { do: clock, time: 20 }
    - { do: add, value: 1, want: 2 }
    - { do: get, state: stats, want: { count: 1, sum: 1.5, max: 1.5, variance: 0 } }

- name: a rate limiter gives no fresh allowance at the turn of a minute
  states: { s: { kind: sum, window: { type: rolling, size: 61000, slide: 1000 } } }
  steps:
    - { do: clock, time: 59999 }
    - { do: add, value: 100, want: 100 }
    - { do: clock, time: 60000 }
    - { do: add, value: 1, want: 101 }
    - { do: clock, time: 119999 }
    - { do: add, value: 1, want: 102 }
    - { do: clock, time: 120000 }
    - { do: add, value: 1, want: 3 }

- name: in event time, later steps are left out, and a later write in the same step counts
  states: { s: { kind: sum, time: event, window: { type: rolling, size: 30, slide: 10 } } }
  steps:
    - { do: add, value: 1, time: 29, want: 1 }
    - { do: add, value: 2, time: 10, want: 2 }
    - { do: get, time: 20, want: 3 }
    - { do: add, value: 4, time: 0, want: 4 }
    - { do: get, time: 20, want: 7 }
    - { do: get, time: 100, want: null }
    - { do: get, time: 19, want: 6 }

- name: an operation behind the event clock is answered as of it, and is late once its step has dropped out
  states: { s: { kind: sum, time: event, window: { type: rolling, size: 30, slide: 10 } } }
  steps:
    - { do: add, value: 1, time: 0 }
    - { do: add, value: 2, time: 25 }
    - { do: watermark, time: 29 }
    - { do: add, value: 4, time: 0, want: 7 }
    - { do: watermark, time: 30 }
    - { do: add, value: 8, time: 9, want: late }
    - { do: get, time: 5, want: 2 }
    - { do: inspect, want: { value: 2, asOf: 30 } }

- name: a rolling aggregate survives a restore, and a clear empties it
  states: { s: { kind: sum, window: { type: rolling, size: 30, slide: 10 } } }
  steps:
    - { do: add, value: 1 }
    - { do: clock, time: 10 }
    - { do: add, value: 2 }
    - { do: snapshot }
    - { do: restore, replace: true }
    - { do: add, value: 4, want: 7 }
    - { do: clock, time: 30 }
    - { do: get, want: 6 }
    - { do: clear }
    - { do: add, value: 8, want: 8 }

- name: a write to an early one of many steps counts in later answers
  states: { s: { kind: sum, time: event, window: { type: rolling, size: 12, slide: 1 } } }
  steps:
    - { do: add, value: 1, time: 0 }
    - { do: add, value: 1, time: 1 }
    - { do: add, value: 1, time: 2 }
    - { do: add, value: 1, time: 3 }
    - { do: add, value: 1, time: 4 }
    - { do: add, value: 1, time: 5 }
    - { do: add, value: 1, time: 6 }
    - { do: add, value: 1, time: 7 }
    - { do: add, value: 1, time: 8 }
    - { do: add, value: 1, time: 9 }
    - { do: add, value: 1, time: 10 }
    - { do: add, value: 1, time: 11 }
    - { do: add, value: 1, time: 11, want: 13 }
    - { do: add, value: 100, time: 0, want: 101 }
    - { do: get, time: 11, want: 113 }
    - { do: get, time: 12, want: 12 }
