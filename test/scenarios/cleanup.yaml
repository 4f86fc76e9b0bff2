- name: a read removes the expired entries that it meets, and nothing of the key is left
  states: { s: { kind: list, ttl: 10, background: false } }
  steps:
    - { do: append, values: [a, b] }
    - { do: clock, time: 10 }
    - { do: describe, want: { entries: { s: 2 } } }
    - { do: range, want: [] }
    - { do: describe, want: { entries: { s: 0 } } }
    - { do: scan, want: [] }

- name: a sweep removes what has expired, and nothing else
  states: { s: { kind: value, ttl: 10, returnExpired: true, background: false } }
  steps:
    - { do: put, value: a }
    - { do: clock, time: 9 }
    - { do: sweep }
    - { do: describe, want: { entries: { s: 1 } } }
    - { do: clock, time: 10 }
    - { do: sweep }
    - { do: get, want: null }

- name: incremental cleanup removes a few entries on each access, but not on a peek
  states: { s: { kind: value, ttl: 10, background: false, incremental: 2 } }
  steps:
    - { do: put, key: a, value: A }
    - { do: put, key: b, value: B }
    - { do: put, key: c, value: C }
    - { do: clock, time: 10 }
    - { do: get, peek: true }
    - { do: describe, want: { entries: { s: 3 } } }
    - { do: get }
    - { do: describe, want: { entries: { s: 1 } } }
    - { do: get }
    - { do: describe, want: { entries: { s: 0 } } }

- name: a snapshot leaves expired entries out unless it is told to keep them
  states:
    s: { kind: value, ttl: 10, returnExpired: true, background: false }
    kept: { kind: value, ttl: 10, returnExpired: true, background: false, keepInSnapshots: true }
  steps:
    - { do: put, value: a }
    - { do: put, state: kept, value: a }
    - { do: clock, time: 10 }
    - { do: snapshot }
    - { do: restore, store: copy }
    - { do: get, store: copy, want: null }
    - { do: get, store: copy, state: kept, want: a }
    - { do: get, want: a }

- name: a restore extends no life, and brings timers, watermarks and positions
  states: { s: { kind: value, ttl: 10 } }
  steps:
    - { do: put, value: a }
    - { do: setTimer, domain: processing, time: 10 }
    - { do: watermark, time: 7 }
    - { do: position, source: log, offset: 3 }
    - { do: clock, time: 9 }
    - { do: snapshot }
    - { do: restore, error: STORE_EXISTS }
    - { do: restore, store: copy }
    - { do: describe, store: copy, want: { timers: 1, watermark: 7, eventClock: 7, positions: { log: 3 } } }
    - { do: get, store: copy, want: a }
    - { do: clock, store: copy, time: 10 }
    - { do: get, store: copy, want: null }
    - { do: poll, store: copy, want: [{ domain: processing, time: 10 }] }
