- name: a batch reads its own writes, and is all or nothing
  states: { s: { kind: value } }
  steps:
    - do: batch
      steps:
        - { do: put, value: a }
        - { do: get, want: a }
    - do: batch
      error: EXPECTATION_FAILED
      steps:
        - { do: put, key: other, value: b }
        - { do: setTimer, domain: processing, time: 0 }
        - { do: expect, value: z }
    - { do: describe, want: { entries: { s: 1 }, timers: 0 } }

- name: a position starts anywhere, and then moves only forward
  steps:
    - { do: position, source: log, offset: -1 }
    - { do: position, source: log, offset: -1, error: POSITION_MISMATCH }
    - { do: position, source: log, offset: 9223372036854775807 }
    - { do: describe, want: { positions: { log: 9223372036854775807 } } }

- name: an expected position makes a batch safe to repeat, and can move back
  states: { s: { kind: sum } }
  steps:
    - do: batch
      steps:
        - { do: add, value: 1 }
        - { do: position, source: log, offset: 5, expected: 0 }
    - do: batch
      error: POSITION_MISMATCH
      steps:
        - { do: add, value: 1 }
        - { do: position, source: log, offset: 5, expected: 0 }
    - { do: get, want: 1 }
    - { do: position, source: log, offset: 2, expected: 5 }

- name: a transaction reads its own writes, and others see them after its commit
  states: { s: { kind: value } }
  steps:
    - { do: claim, as: worker, want: { epoch: 1, watermark: null } }
    - { do: put, as: worker, value: a }
    - { do: get, as: worker, want: a }
    - { do: get, want: null }
    - { do: commit, as: worker }
    - { do: get, want: a }
    - { do: clear, as: worker }
    - { do: rollback, as: worker }
    - { do: get, as: worker, want: a }

- name: a claim fences the owner, rolls its transaction back, and tells where to resume
  states: { s: { kind: sum } }
  steps:
    - { do: claim, as: first }
    - { do: add, as: first, value: 1 }
    - { do: position, as: first, source: log, offset: 1 }
    - { do: commit, as: first }
    - { do: add, as: first, value: 1 }
    - { do: position, as: first, source: log, offset: 2 }
    - { do: claim, as: second, want: { epoch: 2, positions: { log: 1 } } }
    - { do: commit, as: first, error: FENCED }
    - { do: get, as: second, want: 1 }

- name: a claim that is refused leaves the owner alone
  states: { s: { kind: value } }
  steps:
    - { do: claim, as: first }
    - { do: put, as: first, value: a }
    - { do: claim, as: second, states: { s: { kind: list } }, error: DESCRIPTOR_MISMATCH }
    - { do: commit, as: first }
    - { do: get, want: a }

- name: an owner can resume unless another has claimed meanwhile
  states: { s: { kind: value } }
  steps:
    - { do: claim, as: first }
    - { do: put, as: first, value: uncommitted }
    - { do: close, as: first }
    - { do: resume, as: first, want: { epoch: 2 } }
    - { do: get, as: first, want: null }
    - { do: close, as: first }
    - { do: claim, as: second }
    - { do: close, as: second }
    - { do: resume, as: first, error: FENCED }

- name: an owner resumes after a restart, at its last commit
  needs: [restart]
  states: { s: { kind: value } }
  steps:
    - { do: claim, as: worker }
    - { do: put, as: worker, value: a }
    - { do: commit, as: worker }
    - { do: put, as: worker, value: b }
    - { do: restart }
    - { do: put, value: c, error: STORE_OWNED }
    - { do: resume, as: worker, want: { epoch: 2 } }
    - { do: get, as: worker, want: a }

- name: once a store is claimed, others cannot write and their reads renew nothing
  states: { s: { kind: value, ttl: 10, renew: read-and-write } }
  steps:
    - { do: put, value: a }
    - { do: claim, as: worker }
    - { do: close, as: worker }
    - { do: put, value: b, error: STORE_OWNED }
    - { do: poll, error: STORE_OWNED }
    - { do: watermark, time: 1, error: STORE_OWNED }
    - { do: clock, time: 9 }
    - { do: get, want: a }
    - { do: clock, time: 10 }
    - { do: get, want: null }

- name: maintenance is refused while an owner is connected
  states: { s: { kind: value } }
  steps:
    - { do: claim, as: worker }
    - { do: snapshot }
    - { do: open, states: { s: { kind: value } } }
    - { do: open, states: { more: { kind: value } }, error: STORE_OWNED }
    - { do: sweep, error: STORE_OWNED }
    - { do: dropState, error: STORE_OWNED }
    - { do: restore, replace: true, error: STORE_OWNED }
    - { do: close, as: worker }
    - { do: open, states: { more: { kind: value } } }
    - { do: sweep }
    - { do: dropState }

- name: after a failure everything fails until a rollback, commits included
  states: { s: { kind: value } }
  steps:
    - { do: claim, as: worker }
    - { do: put, as: worker, value: a }
    - { do: expect, as: worker, value: z, error: EXPECTATION_FAILED }
    - { do: commit, as: worker, error: TRANSACTION_FAILED }
    - { do: put, as: worker, value: b, error: TRANSACTION_FAILED }
    - { do: commit, as: worker, error: TRANSACTION_FAILED }
    - { do: rollback, as: worker }
    - { do: get, as: worker, want: null }

- name: a transaction that has written keeps its reading of the clock, and outside readers use it
  states: { s: { kind: value, ttl: 10 } }
  steps:
    - { do: put, value: a }
    - { do: clock, time: 9 }
    - { do: claim, as: worker }
    - { do: put, as: worker, key: other, value: b }
    - { do: get, as: worker, want: a }
    - { do: clock, time: 10 }
    - { do: get, as: worker, want: a }
    - { do: get, want: a }
    - { do: commit, as: worker }
    - { do: get, want: null }

- name: a poll that finds nothing starts no transaction
  states: { s: { kind: value, ttl: 10 } }
  steps:
    - { do: put, value: a }
    - { do: claim, as: worker }
    - { do: poll, as: worker, want: [] }
    - { do: clock, time: 10 }
    - { do: get, want: null }
    - { do: get, as: worker, want: null }

- name: a snapshot takes no turn, and holds only what is committed
  states: { s: { kind: value } }
  steps:
    - { do: claim, as: worker }
    - { do: put, as: worker, value: a }
    - { do: commit, as: worker }
    - { do: put, as: worker, value: b }
    - { do: snapshot }
    - { do: restore, store: copy }
    - { do: get, store: copy, want: a }
