- name: a timer is due exactly at its time, on its own clock
  steps:
    - { do: setTimer, domain: processing, time: 10 }
    - { do: setTimer, domain: event, time: 10, namespace: w }
    - { do: clock, time: 9 }
    - { do: watermark, time: 9, want: { eventsDue: false } }
    - { do: poll, want: [] }
    - { do: clock, time: 10 }
    - { do: poll, want: [{ key: k, domain: processing, time: 10 }] }
    - { do: ack }
    - { do: watermark, time: 10, want: { eventsDue: true } }
    - { do: poll, want: [{ key: k, namespace: w, domain: event, time: 10 }] }

- name: timers come in time order, also those set in the past
  steps:
    - { do: watermark, time: 100 }
    - { do: setTimer, key: a, domain: event, time: 30 }
    - { do: setTimer, key: b, domain: event, time: -5 }
    - { do: setTimer, key: c, domain: event, time: 20 }
    - { do: poll, limit: 2, want: [{ key: b }, { key: c }] }
    - { do: ack }
    - { do: poll, want: [{ key: a }] }

- name: a timer that is set twice is one timer with a new token, and a deleted one is gone
  steps:
    - { do: setTimer, domain: processing, time: 0 }
    - { do: poll, save: old, want: [{ time: 0 }] }
    - { do: setTimer, domain: processing, time: 0 }
    - { do: ack, saved: old }
    - { do: poll, want: [{ time: 0 }] }
    - { do: deleteTimer, domain: event, time: 0 }
    - { do: describe, want: { timers: 1 } }
    - { do: deleteTimer, domain: processing, time: 0 }
    - { do: poll, want: [] }

- name: an expiry comes at its deadline with the last value, and stays due until acknowledged
  states: { s: { kind: value, ttl: 10, notify: true, background: false } }
  steps:
    - { do: put, value: a }
    - { do: clock, time: 1 }
    - { do: put, value: b }
    - { do: clock, time: 10 }
    - { do: poll, want: [] }
    - { do: clock, time: 11 }
    - { do: poll, save: first, want: [{ state: s, key: k, value: b, timestamp: 1, expiresAt: 11 }] }
    - { do: poll, want: [{ value: b }] }
    - { do: ack, saved: first }
    - { do: ack, saved: first }
    - { do: poll, want: [] }

- name: an expiry comes once, whatever meets it first
  states: { s: { kind: value, ttl: 10, notify: true, background: false } }
  steps:
    - { do: put, key: cleared, value: a }
    - { do: put, key: overwritten, value: b }
    - { do: put, key: read, value: c }
    - { do: put, key: swept, value: d }
    - { do: clock, time: 10 }
    - { do: clear, key: cleared }
    - { do: put, key: overwritten, value: new }
    - { do: get, key: read, want: null }
    - { do: sweep }
    - { do: poll, want: [{ value: a }, { value: b }, { value: c }, { value: d }] }
    - { do: ack }
    - { do: sweep }
    - { do: poll, want: [] }

- name: an entry that goes while it is live yields no event
  states:
    s: { kind: map, ttl: 10, notify: true }
    list: { kind: list, cap: 1, ttl: 10, notify: true }
  steps:
    - { do: put, mapKey: removed, value: a }
    - { do: put, key: cleared, mapKey: m, value: a }
    - { do: append, state: list, values: [pushed] }
    - { do: clock, time: 9 }
    - { do: remove, mapKey: removed }
    - { do: clear, key: cleared }
    - { do: append, state: list, values: [replaced] }
    - { do: replace, state: list, values: [last] }
    - { do: clock, time: 100 }
    - { do: poll, want: [{ state: list, value: last }] }

- name: clearing a large list still reports the elements that had expired
  states: { s: { kind: list, ttl: 11, notify: true, background: false } }
  steps:
    - { do: append, values: [live], copies: 500 }
    - { do: append, values: [expired], ttl: 10 }
    - { do: clock, time: 10 }
    - { do: clear }
    - { do: clock, time: 100 }
    - { do: poll, want: [{ value: expired }] }

- name: a decayed sum in an event reads as of its deadline
  states: { s: { kind: decay, halfLife: 10, ttl: 20, notify: true } }
  steps:
    - { do: add, value: 8 }
    - { do: clock, time: 1000 }
    - { do: poll, want: [{ value: 2, expiresAt: 20 }] }

- name: what expired before an event-time timer comes with it, and what expires later comes after it
  states: { s: { kind: value, time: event, ttl: 10, notify: true } }
  steps:
    - { do: put, key: before, value: a, time: 99 }
    - { do: put, key: after, value: b, time: 100 }
    - { do: setTimer, domain: event, time: 110 }
    - { do: watermark, time: 500 }
    - { do: poll, want: [{ key: before }, { domain: event, time: 110 }] }
    - { do: ack }
    - { do: poll, want: [{ key: after }] }

- name: a snapshot keeps an expiry that nobody has met, and the restored event has a new token
  states: { s: { kind: value, ttl: 10, notify: true, background: false } }
  steps:
    - { do: put, value: a }
    - { do: clock, time: 10 }
    - { do: snapshot }
    - { do: describe, want: { entries: { s: 1 } } }
    - { do: poll, want: [{ value: a }] }
    - { do: restore, replace: true }
    - { do: ack }
    - { do: get, want: null }
    - { do: poll, want: [{ value: a, expiresAt: 10 }] }
    - { do: ack }
    - { do: poll, want: [] }

- name: a token from a rolled-back transaction names no later event
  steps:
    - { do: claim, as: worker }
    - { do: setTimer, as: worker, domain: processing, time: 0 }
    - { do: poll, as: worker, want: [{ time: 0 }] }
    - { do: rollback, as: worker }
    - { do: setTimer, as: worker, domain: processing, time: 0 }
    - { do: ack, as: worker }
    - { do: poll, as: worker, want: [{ time: 0 }] }

- name: an acknowledgement counts only once it is committed
  states: { s: { kind: value, ttl: 10, notify: true } }
  steps:
    - { do: put, value: a }
    - { do: clock, time: 10 }
    - { do: claim, as: worker }
    - { do: poll, as: worker, want: [{ value: a }] }
    - { do: ack, as: worker }
    - { do: rollback, as: worker }
    - { do: poll, as: worker, want: [{ value: a }] }
    - { do: ack, as: worker }
    - { do: commit, as: worker }
    - { do: poll, as: worker, want: [] }

- name: tokens and the manual clock survive a restart
  needs: [restart]
  states: { s: { kind: value, ttl: 10, notify: true } }
  steps:
    - { do: put, value: a }
    - { do: setTimer, domain: processing, time: 10 }
    - { do: clock, time: 10 }
    - { do: poll, want: [{ value: a }, { time: 10 }] }
    - { do: restart }
    - { do: clock, time: 9, error: INVALID_OPERATION }
    - { do: ack }
    - { do: poll, want: [] }
