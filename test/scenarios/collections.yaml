- name: a map of counters folds each entry by itself
  states:
    s: { kind: map, counters: sum }
    low: { kind: map, counters: min, numbers: double }
  steps:
    - { do: add, mapKey: b, value: 1, want: 1 }
    - { do: add, mapKey: a, value: 5, want: 5 }
    - { do: add, mapKey: b, value: 2, want: 3 }
    - { do: get, mapKey: b, want: 3 }
    - { do: range, want: [[a, 5], [b, 3]] }
    - { do: add, mapKey: b, value: 9223372036854775807, error: NUMBER_OVERFLOW }
    - { do: remove, mapKey: b }
    - { do: get, mapKey: b, want: null }
    - { do: add, state: low, mapKey: a, value: 1.5 }
    - { do: add, state: low, mapKey: a, value: 2.5, want: 1.5 }

- name: each counter has its own deadline
  states: { s: { kind: map, counters: sum, ttl: 10, notify: true } }
  steps:
    - { do: add, mapKey: a, value: 1 }
    - { do: clock, time: 5 }
    - { do: add, mapKey: b, value: 2 }
    - { do: clock, time: 10 }
    - { do: add, mapKey: a, value: 4, want: 4 }
    - { do: add, mapKey: b, value: 4, want: 6 }
    - { do: poll, want: [{ mapKey: a, value: 1, expiresAt: 10 }] }

- name: counters take no put, and other maps no add
  needs: [contract]
  states: { s: { kind: map, counters: sum }, plain: { kind: map } }
  steps:
    - { do: put, mapKey: a, value: x, error: WRONG_KIND }
    - { do: add, value: 1, error: INVALID_OPERATION }
    - { do: add, state: plain, mapKey: a, value: 1, error: WRONG_KIND }

- name: a touch renews a live entry under any update type, and revives none
  states: { s: { kind: value, ttl: 10, renew: create }, map: { kind: map, ttl: 10 } }
  steps:
    - { do: touch, want: false }
    - { do: put, value: a }
    - { do: put, state: map, mapKey: a, value: x }
    - { do: put, state: map, mapKey: b, value: x }
    - { do: clock, time: 9 }
    - { do: touch, want: true }
    - { do: touch, state: map, mapKey: b, want: true }
    - { do: inspect, want: { value: a, timestamp: 9, expiresAt: 19 } }
    - { do: clock, time: 10 }
    - { do: touch, state: map, mapKey: a, want: false }
    - { do: range, state: map, want: [[b, x]] }

- name: a touch keeps an entry's own TTL unless it names one
  states: { s: { kind: sum, ttl: 10 } }
  steps:
    - { do: add, value: 1, ttl: 50 }
    - { do: clock, time: 20 }
    - { do: touch, want: true }
    - { do: inspect, want: { value: 1, expiresAt: 70 } }
    - { do: touch, ttl: 2, want: true }
    - { do: clock, time: 22 }
    - { do: get, want: null }

- name: in event time a touch moves no timestamp back, and leaves a hidden entry alone
  states: { s: { kind: value, time: event, ttl: 10 } }
  steps:
    - { do: put, value: a, time: 100 }
    - { do: touch, error: EVENT_TIME_REQUIRED }
    - { do: touch, time: 95, want: true }
    - { do: touch, time: 110, want: false }
    - { do: inspect, time: 109, want: { timestamp: 100 } }

- name: a map that expires whole keeps its older fields while it is active
  states: { s: { kind: map, ttl: 10, whole: true, notify: true } }
  steps:
    - { do: put, mapKey: old, value: a }
    - { do: clock, time: 9 }
    - { do: put, mapKey: new, value: b }
    - { do: put, mapKey: other, value: c }
    - { do: clock, time: 18 }
    - { do: remove, mapKey: other }
    - { do: sweep }
    - { do: inspect, mapKey: old, want: { value: a, timestamp: 0, expiresAt: 19 } }
    - { do: poll, want: [] }
    - { do: clock, time: 19 }
    - { do: put, mapKey: next, value: d }
    - { do: range, want: [[next, d]] }
    - do: poll
      want: [{ mapKey: new, timestamp: 9, expiresAt: 19 }, { mapKey: old, timestamp: 0, expiresAt: 19 }]

- name: a touch or a renewing read renews all of a collection that expires whole
  states:
    s: { kind: list, ttl: 10, whole: true, renew: create }
    map: { kind: map, ttl: 10, whole: true, renew: read-and-write }
  steps:
    - { do: touch, want: false }
    - { do: append, values: [a] }
    - { do: put, state: map, mapKey: a, value: x }
    - { do: put, state: map, mapKey: b, value: x }
    - { do: clock, time: 5 }
    - { do: touch, want: true }
    - { do: get, state: map, mapKey: a }
    - { do: clock, time: 14 }
    - { do: append, values: [b] }
    - { do: range, want: [a, b] }
    - { do: count, state: map, want: 2 }
    - { do: clock, time: 15 }
    - { do: range, want: [] }
    - { do: count, state: map, want: 0 }

- name: a collection's one deadline never moves back, and survives a restore
  states: { s: { kind: list, time: event, ttl: 10, whole: true } }
  steps:
    - { do: append, values: [a], time: 0 }
    - { do: append, values: [b], time: 9 }
    - { do: append, values: [c], time: 2 }
    - { do: watermark, time: 18 }
    - { do: snapshot }
    - { do: restore, replace: true }
    - { do: range, want: [a, b, c] }
    - { do: watermark, time: 19 }
    - { do: range, want: [] }

- name: what does not go with expiring whole is refused
  needs: [contract]
  states: { s: { kind: map, ttl: 10, whole: true }, list: { kind: list, ttl: 10 } }
  steps:
    - { do: put, mapKey: a, value: x, ttl: 5, error: INVALID_OPERATION }
    - { do: touch, mapKey: a, error: INVALID_OPERATION }
    - { do: touch, state: list, error: WRONG_KIND }
    - { do: open, update: true, states: { s: { kind: map, ttl: 10 } }, error: DESCRIPTOR_MISMATCH }
    - { do: open, states: { t: { kind: value, ttl: 10, whole: true } }, error: INVALID_DESCRIPTOR }
    - do: open
      states: { t: { kind: map, ttl: 10, whole: true, returnExpired: true } }
      error: INVALID_DESCRIPTOR

- name: with a time bound, a record at 10 s does not see what a record at 50 s appended
  states: { s: { kind: list, time: event } }
  steps:
    - { do: append, values: [future], time: 50000 }
    - { do: append, values: [past], time: 5000 }
    - { do: append, values: [present], time: 10000 }
    - { do: range, time: 10000, want: [future, past, present] }
    - { do: range, time: 10000, toTime: 10001, pageSize: 1, want: [past, present] }
    - { do: range, fromTime: 5000, toTime: 10000, want: [past] }
    - { do: count, fromTime: 5001, want: 2 }

- name: a range does not renew the entries outside its time bounds
  states: { s: { kind: map, ttl: 10, renew: read-and-write } }
  steps:
    - { do: put, mapKey: a, value: x }
    - { do: clock, time: 1 }
    - { do: put, mapKey: b, value: x }
    - { do: clock, time: 5 }
    - { do: range, fromTime: 1, want: [[b, x]] }
    - { do: clock, time: 14 }
    - { do: range, want: [[b, x]] }
