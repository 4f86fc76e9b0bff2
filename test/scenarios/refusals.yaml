- name: the manual clock does not go back
  steps:
    - { do: clock, time: 10 }
    - { do: clock, time: 10 }
    - { do: clock, time: 9, error: INVALID_OPERATION }

- name: storing in event time needs an event time, and removing does not
  states:
    s: { kind: map, time: event }
    list: { kind: list, time: event }
    sum: { kind: sum, time: event }
  steps:
    - { do: put, mapKey: m, value: a, error: EVENT_TIME_REQUIRED }
    - { do: add, state: sum, value: 1, error: EVENT_TIME_REQUIRED }
    - { do: append, state: list, values: [a], error: EVENT_TIME_REQUIRED }
    - { do: replace, state: list, values: [a], error: EVENT_TIME_REQUIRED }
    - { do: replace, state: list, values: [] }
    - { do: remove, mapKey: m }
    - { do: clear }

- name: processing-time state ignores an event time, and cannot put if newer
  states: { s: { kind: value } }
  steps:
    - { do: put, value: a, time: 500 }
    - { do: inspect, want: { timestamp: 0 } }
    - { do: put, value: b, time: 501, ifNewer: true, error: INVALID_OPERATION }

- name: only the TTL, the cap and the codec of a state can change
  states: { s: { kind: value, codec: one } }
  steps:
    - { do: open, update: true, states: { s: { kind: map, codec: one } }, error: DESCRIPTOR_MISMATCH }
    - {
        do: open,
        update: true,
        states: { s: { kind: value, time: event, codec: one } },
        error: DESCRIPTOR_MISMATCH,
      }
    - {
        do: open,
        update: true,
        states: { s: { kind: value, notify: true, codec: one } },
        error: DESCRIPTOR_MISMATCH,
      }
    - { do: open, states: { s: { kind: value, codec: two } }, error: DESCRIPTOR_MISMATCH }
    - { do: open, update: true, states: { s: { kind: value, codec: two } } }

- name: update does not change the codec of a state that has entries
  states: { s: { kind: value, codec: one } }
  steps:
    - { do: put, value: a }
    - { do: open, update: true, states: { s: { kind: value, codec: two } }, error: DESCRIPTOR_MISMATCH }

- name: a state that returns expired entries cannot notify
  steps:
    - {
        do: open,
        states: { s: { kind: value, ttl: 10, returnExpired: true, notify: true } },
        error: INVALID_DESCRIPTOR,
      }

- name: an operator list cannot have a cap, and a TTL cannot be 0
  needs: [contract]
  steps:
    - { do: open, states: { s: { kind: list, scope: split, cap: 3 } }, error: INVALID_DESCRIPTOR }
    - { do: open, states: { s: { kind: list, scope: union, cap: 3 } }, error: INVALID_DESCRIPTOR }
    - { do: open, states: { s: { kind: value, ttl: 0 } }, error: INVALID_DESCRIPTOR }

- name: an append takes at most 65,536 values
  states: { s: { kind: list, cap: 1 } }
  steps:
    - { do: append, values: [a], copies: 65536 }
    - { do: append, values: [b], copies: 65537, error: TOO_LARGE }
    - { do: replace, values: [b], copies: 65537, error: TOO_LARGE }
    - { do: range, want: [a] }

- name: a TTL goes only with a write, and a peek only with a read
  needs: [contract]
  states: { s: { kind: value } }
  steps:
    - { do: get, ttl: 10, error: INVALID_OPERATION }
    - { do: clear, ttl: 10, error: INVALID_OPERATION }
    - { do: put, value: a, ttl: 0, error: INVALID_OPERATION }
    - { do: put, value: a, peek: true, error: INVALID_OPERATION }

- name: an operation must fit its state
  needs: [contract]
  states:
    s: { kind: sum }
    real: { kind: sum, numbers: double }
    rules: { kind: map, scope: broadcast }
  steps:
    - { do: put, value: a, error: WRONG_KIND }
    - { do: add, value: 0.5, error: INVALID_OPERATION }
    - { do: add, state: real, value: 2, want: 2 }
    - { do: add, state: real, value: .nan, error: INVALID_OPERATION }
    - { do: add, state: real, value: .inf, error: INVALID_OPERATION }
    - { do: get, state: rules, mapKey: m, error: INVALID_OPERATION }
    - { do: commit, error: INVALID_OPERATION }

- name: a failed batch names the operation, and a mismatch the stored offset
  needs: [contract]
  steps:
    - { do: position, source: log, offset: 7 }
    - do: batch
      error: POSITION_MISMATCH
      details: { operation_index: "1", stored_offset: "7" }
      steps:
        - { do: clock, time: 5 }
        - { do: position, source: log, offset: 7 }
    - { do: clock, time: 1 }
