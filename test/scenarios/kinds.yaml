- name: a value is put, read and cleared, and empty keys and values count
  states: { s: { kind: value } }
  steps:
    - { do: get, want: null }
    - { do: put, value: a }
    - { do: put, key: "", value: "" }
    - { do: get, want: a }
    - { do: get, key: "", want: "" }
    - { do: clear }
    - { do: get, want: null }
    - { do: scan, want: [{ key: "", value: "" }] }

- name: namespaces and keys do not run together
  states: { s: { kind: value } }
  steps:
    - { do: put, key: a, namespace: bc, value: first }
    - { do: put, key: ab, namespace: c, value: second }
    - { do: put, key: b, value: third }
    - { do: clear, key: a }
    - { do: get, key: abc, want: null }
    - {
        do: scan,
        prefix: a,
        want: [{ key: a, namespace: bc, value: first }, { key: ab, namespace: c, value: second }],
      }

- name: a list keeps its order over pages, in both directions
  states: { s: { kind: list } }
  steps:
    - { do: append, values: [a, b] }
    - { do: append, values: [c, a, e] }
    - { do: range, pageSize: 2, want: [a, b, c, a, e] }
    - { do: range, pageSize: 2, reverse: true, want: [e, a, c, b, a] }
    - { do: range, limit: 1, reverse: true, want: [e] }
    - { do: count, want: 5 }
    - { do: replace, values: [z] }
    - { do: range, want: [z] }
    - { do: replace, values: [] }
    - { do: describe, want: { entries: { s: 0 } } }

- name: a map is ordered by key, and a range includes its start but not its end
  states: { s: { kind: map } }
  steps:
    - { do: put, mapKey: c, value: C }
    - { do: put, mapKey: a, value: A }
    - { do: put, mapKey: "", value: E }
    - { do: put, mapKey: b, value: B }
    - { do: range, pageSize: 1, want: [["", E], [a, A], [b, B], [c, C]] }
    - { do: range, from: a, to: c, want: [[a, A], [b, B]] }
    - { do: range, from: a, to: c, reverse: true, want: [[b, B], [a, A]] }
    - { do: range, from: c, to: a, want: [] }
    - { do: remove, mapKey: b }
    - { do: get, mapKey: b, want: null }
    - { do: count, from: a, want: 2 }

- name: a large list that is cleared starts empty at once
  states: { s: { kind: list } }
  steps:
    - { do: append, values: [old], copies: 1000 }
    - { do: clear }
    - { do: append, values: [new] }
    - { do: range, want: [new] }
    - { do: describe, want: { entries: { s: 1 } } }

- name: numbers are folded on the server
  states:
    low: { kind: min }
    high: { kind: max, numbers: double }
    stats: { kind: stats }
  steps:
    - { do: add, state: low, value: 4, want: 4 }
    - { do: add, state: low, value: -2, want: -2 }
    - { do: add, state: low, value: 9, want: -2 }
    - { do: add, state: high, value: -1.5, want: -1.5 }
    - { do: add, state: high, value: 2, want: 2 }
    - { do: add, state: stats, value: 1.5 }
    - { do: add, state: stats, value: 4.5 }
    - { do: get, state: stats, want: { count: 2, sum: 6, min: 1.5, max: 4.5, mean: 3, variance: 2.25 } }

- name: a sum is exact over 64 bits, and an overflow changes nothing
  states: { s: { kind: sum } }
  steps:
    - { do: add, value: 9223372036854775806 }
    - { do: add, value: 1, want: 9223372036854775807 }
    - { do: add, value: 1, error: NUMBER_OVERFLOW }
    - { do: get, want: 9223372036854775807 }

- name: a decayed sum halves with processing time
  states: { s: { kind: decay, halfLife: 10 } }
  steps:
    - { do: add, value: 8, want: 8 }
    - { do: clock, time: 10 }
    - { do: add, value: 1, want: 5 }
    - { do: clock, time: 20 }
    - { do: get, want: 2.5 }

- name: state that is not keyed takes no key
  states:
    s: { kind: list, scope: split }
    rules: { kind: map, scope: broadcast }
  steps:
    - { do: append, key: "", values: [a] }
    - { do: put, state: rules, key: "", mapKey: r, value: b }
    - { do: range, key: "", want: [a] }
    - { do: get, state: rules, key: "", mapKey: r, want: b }

- name: a state that is dropped and declared again is empty, and its events are gone
  states: { s: { kind: value, ttl: 10, notify: true } }
  steps:
    - { do: put, key: expired, value: a }
    - { do: put, value: b, ttl: 99 }
    - { do: clock, time: 10 }
    - { do: poll, want: [{ key: expired }] }
    - { do: dropState }
    - { do: get, error: STATE_NOT_FOUND }
    - { do: open, states: { s: { kind: value, ttl: 10, notify: true } } }
    - { do: get, want: null }
    - { do: poll, want: [] }
