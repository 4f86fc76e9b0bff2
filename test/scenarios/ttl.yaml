- name: an entry of each kind expires exactly when timestamp + ttl is reached
  states:
    s: { kind: value, ttl: 10 }
    list: { kind: list, ttl: 10 }
    map: { kind: map, ttl: 10 }
    sum: { kind: sum, ttl: 10 }
    stats: { kind: stats, ttl: 10 }
  steps:
    - { do: clock, time: 5 }
    - { do: put, value: a }
    - { do: append, state: list, values: [a] }
    - { do: put, state: map, mapKey: m, value: a }
    - { do: add, state: sum, value: 1 }
    - { do: add, state: stats, value: 1 }
    - { do: clock, time: 14 }
    - { do: inspect, want: { value: a, timestamp: 5, expiresAt: 15 } }
    - { do: range, state: list, want: [a] }
    - { do: get, state: map, mapKey: m, want: a }
    - { do: get, state: sum, want: 1 }
    - { do: get, state: stats, want: { count: 1 } }
    - { do: clock, time: 15 }
    - { do: get, want: null }
    - { do: range, state: list, want: [] }
    - { do: get, state: map, mapKey: m, want: null }
    - { do: get, state: sum, want: null }
    - { do: get, state: stats, want: null }

- name: an entry with no TTL has a timestamp, and a deadline saturates
  states: { s: { kind: value } }
  steps:
    - { do: clock, time: 5 }
    - { do: put, value: a }
    - { do: inspect, want: { timestamp: 5, expiresAt: null } }
    - { do: put, value: a, ttl: 9007199254740991 }
    - { do: inspect, want: { timestamp: 5, expiresAt: 9007199254740991 } }

- name: a write's own TTL holds until a write without one
  states: { s: { kind: value, ttl: 10, renew: read-and-write } }
  steps:
    - { do: put, value: a, ttl: 30 }
    - { do: clock, time: 29 }
    - { do: get, want: a }
    - { do: inspect, want: { timestamp: 29, expiresAt: 59 } }
    - { do: put, value: b }
    - { do: clock, time: 38 }
    - { do: inspect, want: { value: b, expiresAt: 39 } }
    - { do: clock, time: 39 }
    - { do: get, want: null }

- name: a write's own TTL works on a state that has none
  states: { s: { kind: value } }
  steps:
    - { do: put, value: a, ttl: 10 }
    - { do: put, key: kept, value: a, ttl: 10 }
    - { do: put, key: kept, value: b }
    - { do: clock, time: 9 }
    - { do: get, want: a }
    - { do: clock, time: 10 }
    - { do: sweep }
    - { do: describe, want: { entries: { s: 1 } } }
    - { do: scan, want: [{ key: kept, value: b }] }

- name: by default a put and an add renew, and a read does not
  states:
    s: { kind: value, ttl: 10 }
    sum: { kind: sum, ttl: 10 }
  steps:
    - { do: put, value: a }
    - { do: add, state: sum, value: 1 }
    - { do: clock, time: 9 }
    - { do: put, value: b }
    - { do: add, state: sum, value: 1 }
    - { do: clock, time: 18 }
    - { do: sweep }
    - { do: get, want: b }
    - { do: get, state: sum, want: 2 }
    - { do: clock, time: 19 }
    - { do: get, want: null }
    - { do: add, state: sum, value: 5, want: 5 }

- name: a renewing range renews only what it returns
  states: { s: { kind: map, ttl: 10, renew: read-and-write } }
  steps:
    - { do: put, mapKey: a, value: A }
    - { do: put, mapKey: b, value: B }
    - { do: put, mapKey: c, value: C }
    - { do: clock, time: 9 }
    - { do: range, limit: 1, want: [[a, A]] }
    - { do: get, mapKey: c, want: C }
    - { do: clock, time: 10 }
    - { do: range, peek: true, want: [[a, A], [c, C]] }
    - { do: clock, time: 18 }
    - { do: count, want: 2 }
    - { do: clock, time: 19 }
    - { do: count, want: 0 }

- name: with renewal on creation only, a write keeps the deadline whatever TTL it names
  states:
    s: { kind: value, ttl: 10, renew: create }
    sum: { kind: sum, ttl: 10, renew: create }
  steps:
    - { do: put, value: a }
    - { do: add, state: sum, value: 1 }
    - { do: clock, time: 9 }
    - { do: put, value: b, ttl: 100 }
    - { do: add, state: sum, value: 1, want: 2 }
    - { do: inspect, want: { value: b, timestamp: 0, expiresAt: 10 } }
    - { do: clock, time: 10 }
    - { do: get, want: null }
    - { do: add, state: sum, value: 1, want: 1 }
    - { do: inspect, state: sum, want: { expiresAt: 20 } }

- name: an append stamps only the new elements
  states: { s: { kind: list, ttl: 10 } }
  steps:
    - { do: append, values: [a] }
    - { do: clock, time: 9 }
    - { do: append, values: [b] }
    - { do: range, want: [a, b] }
    - { do: clock, time: 10 }
    - { do: range, want: [b] }

- name: a refused put, an expect, a count, a scan and a peek renew nothing
  states: { s: { kind: map, ttl: 10, renew: read-and-write } }
  steps:
    - { do: put, mapKey: m, value: a }
    - { do: clock, time: 9 }
    - { do: put, mapKey: m, value: b, ifAbsent: true, want: exists }
    - { do: expect, mapKey: m, value: a }
    - { do: count, want: 1 }
    - { do: scan, want: [{ mapKey: m, value: a }] }
    - { do: get, mapKey: m, peek: true, want: a }
    - { do: range, peek: true, want: [[m, a]] }
    - { do: clock, time: 10 }
    - { do: get, mapKey: m, want: null }

- name: an expired entry that is still stored is absent on every path
  states: { s: { kind: map, ttl: 10, background: false } }
  steps:
    - { do: put, mapKey: m, value: a }
    - { do: clock, time: 10 }
    - { do: count, want: 0 }
    - { do: scan, want: [] }
    - { do: inspect, mapKey: m, want: null }
    - { do: range, peek: true, want: [] }
    - { do: expect, mapKey: m }
    - { do: expect, mapKey: m, value: a, error: EXPECTATION_FAILED }
    - { do: describe, want: { entries: { s: 1 } } }
    - { do: put, mapKey: m, value: b, ifAbsent: true, want: stored }

- name: where expired entries are returned, a get or a range gives each once
  states:
    s: { kind: value, ttl: 10, returnExpired: true, background: false }
    list: { kind: list, ttl: 10, returnExpired: true, background: false, renew: read-and-write }
  steps:
    - { do: put, value: a }
    - { do: append, state: list, values: [a, b] }
    - { do: clock, time: 10 }
    - { do: get, peek: true, want: a }
    - { do: scan, want: [{ value: a }] }
    - { do: get, want: a }
    - { do: get, want: null }
    - { do: count, state: list, want: 2 }
    - { do: range, state: list, limit: 1, want: [a] }
    - { do: range, state: list, want: [b] }
    - { do: range, state: list, want: [] }

- name: where expired entries are returned, an add continues one and a put or an expect does not
  states:
    s: { kind: value, ttl: 10, returnExpired: true, background: false }
    sum: { kind: sum, ttl: 10, returnExpired: true, background: false }
  steps:
    - { do: put, value: a }
    - { do: add, state: sum, value: 1 }
    - { do: clock, time: 10 }
    - { do: add, state: sum, value: 1, want: 2 }
    - { do: inspect, state: sum, want: { expiresAt: 20 } }
    - { do: expect }
    - { do: put, value: b, ifAbsent: true, want: stored }

- name: a cap counts the elements appended, expired or not
  states: { s: { kind: list, cap: 3, ttl: 100 } }
  steps:
    - { do: append, values: [a] }
    - { do: append, values: [b, c], ttl: 10 }
    - { do: clock, time: 10 }
    - { do: sweep }
    - { do: range, want: [a] }
    - { do: snapshot }
    - { do: append, values: [d] }
    - { do: range, want: [d] }
    - { do: restore, store: copy }
    - { do: append, store: copy, values: [d] }
    - { do: range, store: copy, want: [d] }

- name: what a lower cap removed does not come back with a higher one
  states: { s: { kind: list, cap: 3 } }
  steps:
    - { do: append, values: [a, b, c, d] }
    - { do: range, want: [b, c, d] }
    - { do: open, update: true, states: { s: { kind: list, cap: 1 } } }
    - { do: open, update: true, states: { s: { kind: list, cap: 3 } } }
    - { do: append, values: [e] }
    - { do: range, want: [d, e] }

- name: a TTL that is added or shortened counts from each entry's timestamp
  states: { s: { kind: value } }
  steps:
    - { do: put, key: a, value: A }
    - { do: clock, time: 1 }
    - { do: put, key: b, value: B }
    - { do: clock, time: 10 }
    - { do: open, states: { s: { kind: value, ttl: 10 } }, error: DESCRIPTOR_MISMATCH }
    - { do: open, update: true, states: { s: { kind: value, ttl: 10 } } }
    - { do: scan, want: [{ key: b }] }
    - { do: open, update: true, states: { s: { kind: value, ttl: 9 } } }
    - { do: scan, want: [] }

- name: a TTL that is lengthened or taken away revives nothing
  states: { s: { kind: value, ttl: 10, background: false } }
  steps:
    - { do: put, key: a, value: A }
    - { do: clock, time: 1 }
    - { do: put, key: b, value: B }
    - { do: clock, time: 2 }
    - { do: put, key: c, value: C }
    - { do: clock, time: 10 }
    - { do: open, update: true, states: { s: { kind: value, ttl: 20, background: false } } }
    - { do: scan, want: [{ key: b }, { key: c }] }
    - { do: clock, time: 21 }
    - { do: open, update: true, states: { s: { kind: value } } }
    - { do: clock, time: 1000 }
    - { do: scan, want: [{ key: c }] }
