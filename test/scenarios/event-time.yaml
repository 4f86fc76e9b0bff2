- name: a read is judged at its own time, and hides an entry without removing it
  states: { s: { kind: value, time: event, ttl: 10 } }
  steps:
    - { do: put, value: a, time: 100 }
    - { do: get, time: 110, want: null }
    - { do: sweep }
    - { do: get, time: 109, want: a }
    - { do: clock, time: 1000 }
    - { do: get, want: a }

- name: a read is judged at the event clock if that is later
  states: { s: { kind: value, time: event, ttl: 10 } }
  steps:
    - { do: put, value: a, time: 100 }
    - { do: watermark, time: 109 }
    - { do: get, time: 101, want: a }
    - { do: watermark, time: 110 }
    - { do: get, time: 101, want: null }

- name: an entry that only the read's time has expired is hidden even where expired entries are returned
  states: { s: { kind: value, time: event, ttl: 10, returnExpired: true, background: false } }
  steps:
    - { do: put, value: a, time: 100 }
    - { do: get, time: 110, want: null }
    - { do: watermark, time: 110 }
    - { do: get, time: 110, want: a }
    - { do: get, time: 110, want: null }

- name: a write ends an entry that its own time has expired, and starts a new one
  states: { s: { kind: sum, time: event, ttl: 10, notify: true } }
  steps:
    - { do: add, value: 1, time: 100 }
    - { do: add, value: 1, time: 109, want: 2 }
    - { do: poll, want: [] }
    - { do: add, value: 1, time: 119, want: 1 }
    - { do: poll, want: [{ state: s, value: 2, timestamp: 109, expiresAt: 119 }] }

- name: a clear, a remove and a cap end such an entry as an expiry too
  states:
    s: { kind: value, time: event, ttl: 10, notify: true }
    list: { kind: list, cap: 1, time: event, ttl: 10, notify: true }
    map: { kind: map, time: event, ttl: 10, notify: true }
  steps:
    - { do: put, value: a, time: 100 }
    - { do: clear, time: 110 }
    - { do: put, state: map, mapKey: m, value: b, time: 100 }
    - { do: remove, state: map, mapKey: m, time: 110 }
    - { do: append, state: list, values: [live], time: 91 }
    - { do: append, state: list, values: [c], time: 100 }
    - { do: append, state: list, values: [d], time: 110 }
    - {
        do: poll,
        want: [{ state: list, value: c }, { state: map, mapKey: m, value: b }, { state: s, value: a }],
      }

- name: renewing never moves a timestamp back
  states: { s: { kind: value, time: event, ttl: 10, renew: read-and-write } }
  steps:
    - { do: put, value: a, time: 100 }
    - { do: put, value: b, time: 99 }
    - { do: get, time: 98, want: b }
    - { do: inspect, want: { timestamp: 100 } }
    - { do: get, time: 101 }
    - { do: inspect, want: { timestamp: 101 } }
    - { do: watermark, time: 105 }
    - { do: get }
    - { do: inspect, want: { timestamp: 105, expiresAt: 115 } }

- name: a write that would be expired from the start is late, and changes nothing
  states:
    s: { kind: value, time: event, ttl: 10 }
    list: { kind: list, time: event, ttl: 10 }
    sum: { kind: sum, time: event, ttl: 10 }
  steps:
    - { do: watermark, time: 110 }
    - { do: put, value: a, time: 100, want: late }
    - { do: put, value: a, time: 101, want: stored }
    - { do: put, key: longer, value: a, time: 100, ttl: 11, want: stored }
    - { do: add, state: sum, value: 1, time: 100, want: late }
    - { do: append, state: list, values: [a], time: 101 }
    - { do: append, state: list, values: [b], time: 100, want: late }
    - { do: replace, state: list, values: [c], time: 100, want: late }
    - { do: range, state: list, want: [a] }

- name: a late write to a live entry applies
  states: { s: { kind: sum, time: event, ttl: 10 } }
  steps:
    - { do: add, value: 1, time: 105 }
    - { do: watermark, time: 110 }
    - { do: add, value: 1, time: 50, want: 2 }
    - { do: inspect, want: { timestamp: 105 } }

- name: a put if newer gives way only to a later timestamp
  states: { s: { kind: value, time: event } }
  steps:
    - { do: put, value: a, time: 100, ifNewer: true, want: stored }
    - { do: put, value: b, time: 99, ifNewer: true, want: exists }
    - { do: put, value: c, time: 100, ifNewer: true, want: stored }
    - { do: get, want: c }

- name: the watermark is the lowest input, once all have reported, and never moves back
  inputs: [left, right]
  steps:
    - { do: watermark, input: left, time: 100, want: { watermark: null, eventClock: null } }
    - { do: watermark, input: right, time: 50, want: { watermark: 50, eventClock: 50 } }
    - { do: watermark, input: right, time: 49, want: { watermark: 50 } }
    - { do: watermark, input: right, time: 101, want: { watermark: 100 } }
    - { do: watermark, input: other, time: 1, error: INVALID_OPERATION }

- name: an idle input is left out until it advances
  inputs: [left, right]
  steps:
    - { do: watermark, input: left, time: 100 }
    - { do: watermark, input: right, idle: true, want: { watermark: 100 } }
    - { do: watermark, input: left, idle: true, want: { watermark: 100 } }
    - { do: watermark, input: right, time: 50, want: { watermark: 100 } }
    - { do: watermark, input: left, time: 200, want: { watermark: 100 } }
    - { do: watermark, input: right, time: 101, want: { watermark: 101 } }

- name: once all inputs are idle the watermark is the highest, if the faster one went idle first
  inputs: [a, b]
  steps:
    - { do: watermark, input: a, time: 100 }
    - { do: watermark, input: b, time: 50 }
    - { do: watermark, input: a, idle: true, want: { watermark: 50 } }
    - { do: watermark, input: b, idle: true, want: { watermark: 100, eventClock: 100 } }

- name: once all inputs are idle the watermark is the highest, if the slower one went idle first
  inputs: [a, b]
  steps:
    - { do: watermark, input: a, time: 100 }
    - { do: watermark, input: b, time: 50 }
    - { do: watermark, input: b, idle: true, want: { watermark: 100 } }
    - { do: watermark, input: a, idle: true, want: { watermark: 100, eventClock: 100 } }

- name: inputs that go idle without a time leave the watermark unset
  inputs: [a, b]
  steps:
    - { do: watermark, input: a, idle: true }
    - { do: watermark, input: b, idle: true, want: { watermark: null } }

- name: a time below an idle input's own watermark does not wake it
  inputs: [left, right]
  steps:
    - { do: watermark, input: left, time: 100 }
    - { do: watermark, input: left, idle: true }
    - { do: watermark, input: left, time: 99 }
    - { do: watermark, input: right, time: 150, want: { watermark: 150 } }
    - { do: watermark, input: left, time: 100 }
    - { do: watermark, input: right, time: 160, want: { watermark: 150 } }

- name: taking the slowest input away lets the watermark move
  inputs: [left, right]
  steps:
    - { do: watermark, input: left, time: 100 }
    - { do: open, inputs: [left], error: DESCRIPTOR_MISMATCH }
    - { do: open, inputs: [left], update: true }
    - { do: describe, want: { watermark: 100, eventClock: 100 } }

- name: the event clock waits 1 ms before a timer, so that its handler finds the state of that moment
  states: { s: { kind: value, time: event, ttl: 10 } }
  steps:
    - { do: put, value: a, time: 100 }
    - { do: setTimer, domain: event, time: 110 }
    - { do: watermark, time: 500, want: { watermark: 500, eventClock: 109, eventsDue: true } }
    - { do: sweep }
    - { do: poll, want: [{ domain: event, time: 110 }] }
    - { do: get, time: 109, want: a }
    - { do: ack }
    - { do: describe, want: { eventClock: 500 } }
    - { do: get, time: 109, want: null }
    - { do: setTimer, domain: event, time: 200 }
    - { do: watermark, time: 600, want: { eventClock: 500 } }

- name: within a transaction the event clock moves at a poll, and not at an acknowledgement
  states: { s: { kind: value, time: event, ttl: 10 } }
  steps:
    - { do: claim, as: worker }
    - { do: put, as: worker, value: a, time: 100 }
    - { do: setTimer, as: worker, domain: event, time: 110 }
    - { do: watermark, as: worker, time: 500 }
    - { do: poll, as: worker, want: [{ time: 110 }] }
    - { do: ack, as: worker }
    - { do: get, as: worker, time: 109, want: a }
    - { do: poll, as: worker, want: [] }
    - { do: get, as: worker, time: 109, want: null }

- name: stopping does not move the watermark
  steps:
    - { do: claim, as: worker }
    - { do: watermark, as: worker, time: 100 }
    - { do: commit, as: worker }
    - { do: close, as: worker }
    - { do: claim, as: next, want: { watermark: 100 } }

- name: a time in microseconds is refused, but for a timer
  states: { s: { kind: value, time: event, ttl: 10 } }
  steps:
    - { do: put, value: a, time: 1700000000000000, error: TIME_IN_FUTURE }
    - { do: get, time: 1700000000000000, error: TIME_IN_FUTURE }
    - { do: watermark, time: 1700000000000000, error: TIME_IN_FUTURE }
    - { do: setTimer, domain: event, time: 1700000000000000 }
    - { do: describe, want: { entries: { s: 0 }, timers: 1, watermark: null } }

- name: times before 1970 work
  states: { s: { kind: value, time: event, ttl: 10, notify: true } }
  steps:
    - { do: put, value: a, time: -15 }
    - { do: watermark, time: -6 }
    - { do: poll, want: [] }
    - { do: watermark, time: -5 }
    - { do: poll, want: [{ value: a, expiresAt: -5 }] }

- name: a decayed sum reads as of the later of its newest term and the read, and decays a late term
  states: { s: { kind: decay, halfLife: 10, time: event } }
  steps:
    - { do: add, value: 8, time: 100, want: 8 }
    - { do: add, value: 8, time: 90, want: 12 }
    - { do: get, time: 50, want: 12 }
    - { do: get, time: 110, want: 6 }
    - { do: get, want: 12 }
    - { do: watermark, time: 120 }
    - { do: get, want: 3 }
    - { do: get, time: 110, want: 6 }
