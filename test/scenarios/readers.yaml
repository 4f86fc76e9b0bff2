- name: a read without an event time says what time it was answered as of
  states: { s: { kind: value, time: event, ttl: 100 }, plain: { kind: value } }
  steps:
    - { do: put, value: a, time: 10 }
    - { do: put, state: plain, value: a }
    - { do: inspect, want: { value: a, asOf: null } }
    - { do: setTimer, domain: event, time: 31 }
    - { do: watermark, time: 50 }
    - { do: inspect, want: { value: a, asOf: 30 } }
    - { do: inspect, time: 60, want: { value: a, asOf: null } }
    - { do: inspect, state: plain, want: { value: a, asOf: null } }

- name: a read-only open need not repeat the TTL, and changes nothing
  states: { s: { kind: value, ttl: 10, notify: true } }
  steps:
    - { do: put, value: a }
    - { do: open, readOnly: true, states: { s: { kind: value } } }
    - { do: inspect, want: { expiresAt: 10 } }
    - { do: claim, as: owner }
    - { do: open, readOnly: true, states: { s: { kind: value } } }

- name: a read-only open creates nothing, and compares kinds and windows
  states: { s: { kind: sum, window: { type: rolling, size: 20, slide: 10 } } }
  steps:
    - { do: open, readOnly: true, store: missing, states: { s: { kind: sum } }, error: STORE_NOT_FOUND }
    - { do: describe, store: missing, error: STORE_NOT_FOUND }
    - { do: open, readOnly: true, states: { t: { kind: sum } }, error: STATE_NOT_FOUND }
    - { do: describe, want: { entries: { t: null } } }
    - { do: open, readOnly: true, states: { s: { kind: sum } }, error: DESCRIPTOR_MISMATCH }
    - {
        do: open,
        readOnly: true,
        states: { s: { kind: sum, window: { type: rolling, size: 20, slide: 10 } } },
      }
