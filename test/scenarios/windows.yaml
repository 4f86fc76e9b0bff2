- name: a tumbling window holds its start and not its end, and closes at its last millisecond
  states: { s: { kind: sum, time: event, window: { type: tumbling, size: 10 } } }
  steps:
    - { do: add, value: 1, time: 0, want: stored }
    - { do: add, value: 2, time: 9 }
    - { do: add, value: 4, time: 10 }
    - { do: watermark, time: 8 }
    - { do: poll, want: [] }
    - { do: watermark, time: 9, want: { eventsDue: true } }
    - { do: poll, want: [{ state: s, key: k, start: 0, end: 10, value: 3, late: false }] }
    - { do: poll, want: [{ start: 0 }] }
    - { do: ack }
    - { do: poll, want: [] }
    - { do: watermark, time: 1000 }
    - { do: poll, want: [{ start: 10, end: 20, value: 4 }] }
    - { do: ack }
    - { do: sweep }
    - { do: describe, want: { entries: { s: 0 }, timers: 0 } }

- name: a window in processing time closes when the clock reaches its end
  states:
    s: { kind: sum, window: { type: tumbling, size: 10 } }
    session: { kind: list, window: { type: session, size: 10 } }
  steps:
    - { do: add, value: 1, time: 500 }
    - { do: append, state: session, values: [a] }
    - { do: clock, time: 9 }
    - { do: add, value: 2 }
    - { do: append, state: session, values: [b] }
    - { do: poll, want: [] }
    - { do: clock, time: 10 }
    - { do: add, value: 4 }
    - { do: poll, want: [{ state: s, start: 0, end: 10, value: 3, late: false }] }
    - { do: ack }
    - { do: clock, time: 18 }
    - { do: poll, want: [] }
    - { do: clock, time: 19 }
    - { do: append, state: session, values: [c] }
    - { do: poll, want: [{ state: session, start: 0, end: 19, value: [a, b] }] }

- name: an offset moves the starts, also before 1970
  states: { s: { kind: sum, time: event, window: { type: tumbling, size: 10, offset: 3 } } }
  steps:
    - { do: add, value: 1, time: -8 }
    - { do: add, value: 2, time: -7 }
    - { do: add, value: 4, time: 2 }
    - { do: add, value: 8, time: 3 }
    - { do: watermark, time: 12 }
    - do: poll
      want:
        - { start: -17, end: -7, value: 1 }
        - { start: -7, end: 3, value: 6 }
        - { start: 3, end: 13, value: 8 }

- name: a write is in each hopping window that holds it, and empty windows give no event
  states: { s: { kind: sum, time: event, window: { type: hopping, size: 30, slide: 10 } } }
  steps:
    - { do: add, value: 1, time: 5 }
    - { do: add, value: 2, time: 25 }
    - { do: add, value: 4, time: 100 }
    - { do: watermark, time: 109 }
    - do: poll
      want:
        - { start: -20, end: 10, value: 1 }
        - { start: -10, end: 20, value: 1 }
        - { start: 0, end: 30, value: 3 }
        - { start: 10, end: 40, value: 2 }
        - { start: 20, end: 50, value: 2 }
        - { start: 80, end: 110, value: 4 }

- name: a hopping window need not be a whole number of slides
  states: { s: { kind: list, time: event, window: { type: hopping, size: 10, slide: 4, offset: 1 } } }
  steps:
    - { do: append, values: [b], time: 11 }
    - { do: append, values: [a], time: 10 }
    - { do: watermark, time: 100 }
    - do: poll
      want:
        - { start: 1, end: 11, value: [a] }
        - { start: 5, end: 15, value: [a, b] }
        - { start: 9, end: 19, value: [a, b] }

- name: a window holds a minimum, a maximum, stats or a list in time order
  states:
    high: { kind: max, numbers: double, time: event, window: &hopping { type: hopping, size: 20, slide: 10 } }
    list: { kind: list, time: event, window: *hopping }
    low: { kind: min, time: event, window: *hopping }
    stats: { kind: stats, time: event, window: *hopping }
  steps:
    - { do: add, state: high, value: -1.5, time: 10 }
    - { do: add, state: high, value: -2.5, time: 20 }
    - { do: append, state: list, values: [c, b], time: 21 }
    - { do: append, state: list, values: [z], time: 12 }
    - { do: append, state: list, values: [a], time: 21 }
    - { do: add, state: low, value: 7, time: 10 }
    - { do: add, state: low, value: 5, time: 20 }
    - { do: add, state: stats, value: 1.5, time: 10 }
    - { do: add, state: stats, value: 3.5, time: 20 }
    - { do: watermark, time: 19 }
    - { do: poll, want: [{ value: -1.5 }, { value: [z] }, { value: 7 }, { value: { count: 1 } }] }
    - { do: ack }
    - { do: watermark, time: 29 }
    - do: poll
      want:
        - { state: high, value: -1.5 }
        - { state: list, value: [z, c, b, a] }
        - { state: low, value: 5 }
        - { state: stats, value: { count: 2, sum: 5, min: 1.5, max: 3.5, mean: 2.5, variance: 1 } }

- name: each key and namespace has windows of its own
  states: { s: { kind: sum, time: event, window: { type: session, size: 10 } } }
  steps:
    - { do: add, value: 1, time: 0 }
    - { do: add, value: 2, time: 1, namespace: n1 }
    - { do: add, value: 4, time: 2, key: other }
    - { do: watermark, time: 100 }
    - do: poll
      want:
        - { key: k, namespace: "", start: 0, value: 1 }
        - { key: k, namespace: n1, start: 1, value: 2 }
        - { key: other, start: 2, value: 4 }

- name: clicks at 0 s, 65 s and 58 s are one session
  states: { s: { kind: sum, time: event, window: { type: session, size: 60000 } } }
  steps:
    - { do: add, value: 1, time: 0 }
    - { do: add, value: 1, time: 65000 }
    - { do: watermark, time: 54999 }
    - { do: add, value: 1, time: 58000 }
    - { do: watermark, time: 124998 }
    - { do: poll, want: [] }
    - { do: watermark, time: 124999 }
    - { do: poll, want: [{ start: 0, end: 125000, value: 3, late: false }] }

- name: writes exactly one gap apart are in different sessions, in either order
  states: { s: { kind: list, time: event, window: { type: session, size: 10 } } }
  steps:
    - { do: append, values: [b], time: 10 }
    - { do: append, values: [a], time: 0 }
    - { do: append, values: [c], time: 20 }
    - { do: append, values: [d], time: 29 }
    - { do: watermark, time: 100 }
    - do: poll
      want:
        - { start: 0, end: 10, value: [a] }
        - { start: 10, end: 20, value: [b] }
        - { start: 20, end: 39, value: [c, d] }

- name: a timer that is not acknowledged holds windows open
  states: { s: { kind: sum, time: event, window: { type: tumbling, size: 10 } } }
  steps:
    - { do: add, value: 1, time: 0 }
    - { do: setTimer, domain: event, time: 9 }
    - { do: watermark, time: 100, want: { eventClock: 8 } }
    - { do: poll, want: [{ domain: event }] }
    - { do: add, value: 2, time: 1 }
    - { do: ack }
    - { do: poll, want: [{ start: 0, value: 3, late: false }] }

- name: a write behind the watermark counts in those of its windows that are open
  states: { s: { kind: sum, time: event, window: { type: hopping, size: 20, slide: 10 } } }
  steps:
    - { do: add, value: 1, time: 5 }
    - { do: watermark, time: 9 }
    - { do: add, value: 2, time: 6, want: stored }
    - { do: watermark, time: 19 }
    - { do: add, value: 4, time: 9, want: late }
    - { do: poll, want: [{ end: 10, value: 1, late: false }, { end: 20, value: 3, late: false }] }

- name: within the allowed lateness each write fires its window again
  states: { s: { kind: list, time: event, window: { type: tumbling, size: 10, lateness: 5 } } }
  steps:
    - { do: append, values: [b], time: 5 }
    - { do: watermark, time: 9 }
    - { do: append, values: [a], time: 1 }
    - { do: watermark, time: 13 }
    - { do: append, values: [c, d], time: 9 }
    - { do: append, values: [x], time: 0, key: new }
    - { do: watermark, time: 14 }
    - { do: append, values: [e], time: 9, want: late }
    - do: poll
      want:
        - { key: k, start: 0, end: 10, value: [b], late: false }
        - { key: k, start: 0, end: 10, value: [a, b], late: true }
        - { key: k, start: 0, end: 10, value: [a, b, c, d], late: true }
        - { key: new, start: 0, end: 10, value: [x], late: true }
    - { do: ack }
    - { do: sweep }
    - { do: poll, want: [] }
    - { do: describe, want: { entries: { s: 0 } } }

- name: a late write fires each of its hopping windows that has closed and is not gone
  states: { s: { kind: sum, time: event, window: { type: hopping, size: 40, slide: 10, lateness: 15 } } }
  steps:
    - { do: watermark, time: 30 }
    - { do: add, value: 1, time: 5 }
    - { do: poll, want: [{ end: 20, value: 1, late: true }, { end: 30, value: 1, late: true }] }
    - { do: ack }
    - { do: watermark, time: 100 }
    - { do: poll, want: [{ end: 40, value: 1, late: false }] }

- name: a session takes a write if the session that results is not gone
  states: { s: { kind: sum, time: event, window: { type: session, size: 10 } } }
  steps:
    - { do: add, value: 1, time: 20 }
    - { do: watermark, time: 25 }
    - { do: add, value: 2, time: 10, want: late }
    - { do: add, value: 4, time: 11, want: stored }
    - { do: add, value: 8, time: 2, want: stored }
    - { do: watermark, time: 29 }
    - { do: add, value: 16, time: 20, want: late }
    - { do: add, value: 32, time: 21, want: stored }
    - { do: watermark, time: 30 }
    - { do: poll, want: [{ start: 2, end: 30, value: 13 }, { start: 21, end: 31, value: 32 }] }

- name: a late write fires a closed session again, or opens it again
  states: { s: { kind: sum, time: event, window: { type: session, size: 10, lateness: 50 } } }
  steps:
    - { do: add, value: 1, time: 0 }
    - { do: add, value: 2, time: 15 }
    - { do: watermark, time: 30 }
    - { do: add, value: 4, time: 8 }
    - do: poll
      want:
        - { start: 0, end: 10, value: 1, late: false }
        - { start: 15, end: 25, value: 2, late: false }
        - { start: 0, end: 25, value: 7, late: true }
    - { do: ack }
    - { do: add, value: 8, time: 24 }
    - { do: poll, want: [] }
    - { do: watermark, time: 33 }
    - { do: poll, want: [{ start: 0, end: 34, value: 15, late: false }] }

- name: a get reads the first window to end among those that hold its time and are not gone
  states:
    s: { kind: sum, time: event, window: { type: hopping, size: 20, slide: 10, lateness: 5 } }
    session: { kind: sum, time: event, window: { type: session, size: 10 } }
  steps:
    - { do: add, value: 1, time: 5 }
    - { do: add, value: 2, time: 15 }
    - { do: inspect, time: 5, want: { value: 1, start: -10, end: 10, timestamp: -10, asOf: null } }
    - { do: inspect, time: 10, want: { value: 3, start: 0, end: 20 } }
    - { do: get, time: 30, want: null }
    - { do: add, state: session, value: 1, time: 5 }
    - { do: inspect, state: session, time: 14, want: { value: 1, start: 5, end: 15 } }
    - { do: get, state: session, time: 4, want: null }
    - { do: get, state: session, time: 15, want: null }
    - { do: watermark, time: 13 }
    - { do: get, time: 5, want: 1 }
    - { do: inspect, state: session, want: { value: 1, asOf: 13 } }
    - { do: watermark, time: 14 }
    - { do: inspect, time: 5, want: { value: 3, start: 0, end: 20 } }
    - { do: get, state: session, time: 5, want: null }

- name: a range gives the elements that are in a window that is not gone
  states: { s: { kind: list, time: event, window: { type: hopping, size: 20, slide: 10 } } }
  steps:
    - { do: append, values: [c], time: 25 }
    - { do: append, values: [a], time: 5 }
    - { do: append, values: [b], time: 15 }
    - { do: watermark, time: 18 }
    - { do: range, pageSize: 1, want: [a, b, c] }
    - { do: range, reverse: true, toTime: 25, want: [b, a] }
    - { do: watermark, time: 19 }
    - { do: range, want: [b, c] }
    - { do: count, want: 2 }

- name: a clear drops open windows with no event, and lets those that are due fire first
  states: { s: { kind: sum, time: event, window: { type: hopping, size: 20, slide: 10 } } }
  steps:
    - { do: add, value: 1, time: 5 }
    - { do: watermark, time: 9 }
    - { do: clear }
    - { do: watermark, time: 100 }
    - { do: poll, want: [{ end: 10, value: 1 }] }

- name: an erase drops a key's windows and their queued events
  needs: [contract]
  states: { s: { kind: sum, time: event, window: { type: hopping, size: 30, slide: 10 } } }
  steps:
    - { do: add, value: 1, time: 5 }
    - { do: watermark, time: 9 }
    - { do: poll, want: [{ end: 10 }] }
    - { do: watermark, time: 19 }
    - { do: erase }
    - { do: watermark, time: 100 }
    - { do: poll, want: [] }

- name: a window whose acknowledgement is rolled back comes again
  states: { s: { kind: sum, time: event, window: { type: tumbling, size: 10 } } }
  steps:
    - { do: claim, as: owner }
    - { do: add, as: owner, value: 1, time: 0 }
    - { do: watermark, as: owner, time: 9 }
    - { do: commit, as: owner }
    - { do: poll, as: owner, want: [{ value: 1 }] }
    - { do: ack, as: owner }
    - { do: rollback, as: owner }
    - { do: poll, as: owner, want: [{ value: 1 }] }

- name: windows fire once over restarts
  needs: [restart]
  states: { s: { kind: sum, time: event, window: { type: hopping, size: 30, slide: 10 } } }
  steps:
    - { do: add, value: 1, time: 5 }
    - { do: watermark, time: 9 }
    - { do: poll, want: [{ end: 10 }] }
    - { do: watermark, time: 19 }
    - { do: restart }
    - { do: ack }
    - { do: add, value: 2, time: 5 }
    - { do: watermark, time: 29 }
    - { do: poll, want: [{ end: 20, value: 1 }, { end: 30, value: 3 }] }

- name: a snapshot keeps queued, due and open windows, and none that was acknowledged
  states:
    s: { kind: sum, time: event, window: { type: hopping, size: 40, slide: 10 } }
    session: { kind: list, time: event, window: { type: session, size: 5, lateness: 100 } }
  steps:
    - { do: add, value: 1, time: 5 }
    - { do: append, state: session, values: [a], time: 0 }
    - { do: watermark, time: 9 }
    - { do: poll, want: [{ end: 10 }, { end: 5 }] }
    - { do: ack }
    - { do: watermark, time: 19 }
    - { do: poll, want: [{ end: 20 }] }
    - { do: watermark, time: 29 }
    - { do: snapshot }
    - { do: restore, replace: true }
    - { do: add, value: 2, time: 5 }
    - { do: append, state: session, values: [b], time: 0 }
    - { do: watermark, time: 1000 }
    - do: poll
      want:
        - { end: 20, value: 1 }
        - { end: 30, value: 1 }
        - { end: 40, value: 3 }
        - { state: session, value: [a, b], late: true }

- name: after a merge of stores whose watermarks differ, no window fires again for a straggler
  needs: [contract]
  states: &merged
    hopping: { kind: sum, time: event, window: { type: hopping, size: 30, slide: 10 } }
    s: { kind: sum, time: event, window: { type: tumbling, size: 10 } }
    session: { kind: sum, time: event, window: { type: session, size: 5 } }
  steps:
    - { do: add, key: ahead, value: 1, time: 5 }
    - { do: add, state: hopping, key: ahead, value: 1, time: 5 }
    - { do: add, state: session, key: ahead, value: 1, time: 5 }
    - { do: watermark, time: 19 }
    - { do: poll, want: [{ end: 10 }, { end: 20 }, { end: 10 }, { end: 10 }] }
    - { do: ack }
    - { do: snapshot, save: ahead }
    - { do: open, store: behind, states: *merged }
    - { do: add, store: behind, key: behind, value: 2, time: 5 }
    - { do: watermark, store: behind, time: 2 }
    - { do: snapshot, store: behind, save: behind }
    - { do: restore, store: both, merge: [ahead, behind] }
    - { do: add, store: both, key: ahead, value: 4, time: 6, want: late }
    - { do: add, store: both, state: session, key: ahead, value: 4, time: 6, want: late }
    - { do: add, store: both, state: hopping, key: ahead, value: 4, time: 6, want: stored }
    - { do: watermark, store: both, time: 100 }
    - do: poll
      store: both
      want:
        - { state: hopping, key: ahead, end: 30, value: 5, late: false }
        - { state: s, key: behind, end: 10, value: 2, late: false }

- name: a state's window cannot change
  states: { s: { kind: sum, window: { type: tumbling, size: 10 } } }
  steps:
    - { do: open, update: true, states: { s: { kind: sum } }, error: DESCRIPTOR_MISMATCH }
    - do: open
      update: true
      states: { s: { kind: sum, window: { type: tumbling, size: 20 } } }
      error: DESCRIPTOR_MISMATCH

- name: windows that make no sense, or cost too much, are refused
  needs: [contract]
  steps:
    - {
        do: open,
        error: &invalid INVALID_DESCRIPTOR,
        states: { s: { window: &ten { type: tumbling, size: 10 } } },
      }
    - { do: open, error: *invalid, states: { s: { kind: map, window: *ten } } }
    - { do: open, error: *invalid, states: { s: { kind: decay, halfLife: 5, window: *ten } } }
    - { do: open, error: *invalid, states: { s: { kind: sum, ttl: 5, window: *ten } } }
    - { do: open, error: *invalid, states: { s: { kind: list, cap: 5, window: *ten } } }
    - { do: open, error: *invalid, states: { s: { kind: list, scope: union, window: *ten } } }
    - { do: open, error: *invalid, states: { s: { kind: sum, window: { type: tumbling, size: 0 } } } }
    - {
        do: open,
        error: *invalid,
        states: { s: { kind: sum, window: { type: hopping, size: 5, slide: 6 } } },
      }
    - {
        do: open,
        error: *invalid,
        states: { s: { kind: sum, window: { type: session, size: 5, offset: 1 } } },
      }
    - {
        do: open,
        error: *invalid,
        states: { s: { kind: sum, window: { type: session, size: 5, lateness: 1 } } },
      }
    - {
        do: open,
        error: *invalid,
        states: { s: { kind: sum, window: { type: rolling, size: 5, slide: 2 } } },
      }
    - {
        do: open,
        error: *invalid,
        states: { s: { kind: list, window: { type: rolling, size: 4, slide: 2 } } },
      }
    - {
        do: open,
        error: *invalid,
        states: { s: { kind: sum, window: { type: hopping, size: 16385, slide: 1 } } },
      }
    - { do: open, states: { s: { kind: sum, window: { type: hopping, size: 16384, slide: 1 } } } }
    - do: open
      error: *invalid
      states: { t: { kind: sum, time: event, window: { type: hopping, size: 500, slide: 1, lateness: 101 } } }

- name: a state with windows takes no replace, touch or TTL, and needs an event time
  needs: [contract]
  states: { s: { kind: list, time: event, window: { type: tumbling, size: 10 } } }
  steps:
    - { do: replace, values: [a], time: 0, error: WRONG_KIND }
    - { do: touch, time: 0, error: WRONG_KIND }
    - { do: append, values: [a], time: 0, ttl: 5, error: INVALID_OPERATION }
    - { do: append, values: [a], error: EVENT_TIME_REQUIRED }

- name: an add fails if its window could overflow, and an append if its window is full
  states:
    s: { kind: sum, time: event, window: { type: hopping, size: 20, slide: 10 } }
    list: { kind: list, time: event, window: { type: tumbling, size: 10 } }
  steps:
    - { do: add, value: 4611686018427387903, time: 0 }
    - { do: add, value: 1, time: 0, error: NUMBER_OVERFLOW }
    - { do: append, state: list, values: [a], copies: 60000, time: 0 }
    - { do: append, state: list, values: [a], copies: 40000, time: 9, error: TOO_LARGE }
    - { do: append, state: list, values: [a], time: 9 }
    - { do: count, state: list, want: 60001 }
