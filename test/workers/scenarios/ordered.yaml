- name: in time order, a record at 10 s does not see what a record at 50 s appended
  job: { states: [{ name: trail, kind: list, time: event }], drain: 100000 }
  runs:
    - inputs:
        - &input
          name: in
          timed: true
          disorderMs: 60000
          records:
            - { key: a, time: 50000, do: [[append, trail, fifty], [show, trail]] }
            - { key: a, time: 10000, do: [[append, trail, ten], [show, trail]] }
      expect: { outputs: [trail fifty, "trail fifty,ten"] }
    - store: -ordered
      inputs: [{ <<: *input, ordered: true }]
      expect:
        outputs: [trail ten, "trail ten,fifty"]
        times: [10000, 50000]
        ids: ["record:in:1@10000:YQ#0", "record:in:0@50000:YQ#0"]

- name: a record waits in the store while its position commits, and is handled once
  job:
    inputs:
      - name: in
        timed: true
        ordered: true
        records: [{ key: a, time: 5, do: [[note]] }, { skip: true }, { unreadable: true }]
  runs:
    - expect: { outputs: [rejected unreadable in 2], positions: { in: 3 } }
    - { drain: all, expect: { outputs: [record 5 4], keys: [a] } }
    - { drain: all, expect: { outputs: [] } }

- name: records of one time come by key, input and offset, and before the timers and windows of that time
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 10 } }]
    onTimer: { "": [[emit, timer]] }
    onWindow: [[note]]
    drain: 100
  runs:
    - inputs:
        - name: one
          timed: true
          ordered: true
          disorderMs: 50
          records:
            - { key: b, time: 9, do: [[emit, b], [add, s, 1]] }
            - { key: a, time: 9, do: [[emit, a first], [add, s, 1]] }
            - { key: a, time: 9, do: [[emit, a second]] }
        - name: another
          timed: true
          ordered: true
          records: [{ key: a, time: 0, do: [[timer, 9]] }, { key: a, time: 9, do: [[emit, a third]] }]
      expect:
        outputs: [a first, a second, a third, b, timer, window s 0 10 1 9 100, window s 0 10 1 9 100]

- name: a late record of an ordered input never reaches onRecord
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 1000 } }]
    onWindow: []
    watermarkStepMs: 1
  runs:
    - inputs:
        - &late
          name: in
          timed: true
          ordered: true
          records: [{ key: a, time: 50 }, { key: a, time: 10, do: [[emit, never], [add, s, 1]] }]
      expect: { outputs: [rejected late in 1] }
    - store: -handled
      inputs: [{ <<: *late, onLate: [[note]] }]
      expect: { outputs: [late 10 49] }

- name: a waited record goes to onLate if no window takes the time that its write names
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 10 } }]
    onWindow: [[note]]
    drain: 100
  runs:
    - inputs:
        - name: in
          timed: true
          ordered: true
          onLate: [[note]]
          records: [{ key: a, time: 50, do: [[add, s, 1, -1], [emit, handled]] }]
      expect:
        outputs: [handled, late 50 49]
        ids: ["record:in:0@50:YQ#0", "record:in:0@50:YQ#1"]

- name: a handler's erase leaves the key's waiting records
  job: { states: [{ name: count, kind: value }], drain: 100 }
  runs:
    - inputs:
        - name: in
          timed: true
          ordered: true
          records:
            [{ key: a, time: 1, do: [[bump, count], [erase]] }, { key: a, time: 2, do: [[show, count]] }]
      expect: { outputs: [count -] }

- name: a record can be rejected after it has waited, and its writes are undone
  job: { states: [{ name: count, kind: value }], drain: 100 }
  runs:
    - inputs:
        - name: in
          timed: true
          ordered: true
          records:
            - { key: a, time: 1, do: [[bump, count], [putUnstorable, count]] }
            - { key: a, time: 2, do: [[show, count]] }
      expect: { outputs: [rejected unstorable in 0, count -] }

- name: a waited record whose handler has failed is named, and comes again
  job:
    states: [{ name: count, kind: value }]
    inputs: [{ name: in, timed: true, ordered: true, records: [{ key: a, time: 1, do: [[throw]] }] }]
    drain: 100
  runs:
    - expect: &failure { error: { reason: HANDLER, input: in, offset: 0 } }
    - expect: *failure

- name: waiting records go with their keys through a merge, though their offsets are the same
  runs:
    - store: "-0"
      inputs: [{ name: in, timed: true, ordered: true, records: [{ key: a, time: 7, do: [[emit, a]] }] }]
      expect: { outputs: [] }
    - store: "-1"
      inputs: [{ name: in, timed: true, ordered: true, records: [{ key: d, time: 3, do: [[emit, d]] }] }]
      expect: { outputs: [] }
    - before: { merge: ["-0", "-1"] }
      inputs: [{ name: in, timed: true, ordered: true }]
      drain: 100
      expect: { outputs: [d, a], ids: ["record:in:0@3:ZA#0", "record:in:0@7:YQ#0"] }

- name: the timers that a waited record set for the past see its watermark, also in a later run
  job:
    states: []
    onTimer: { a: [[note]], b: [[note]] }
    watermarkStepMs: 1
    commitRecords: 1
    concurrency: 1
    inputs:
      - name: in
        timed: true
        ordered: true
        records: [{ key: k, time: 10, do: [[timer, -5, a], [timer, -4, b]] }, { key: k, time: 50 }]
  runs:
    - onTimer: { a: [[note]], b: [[throw]] }
      expect: { outputs: [timer a 5 9 9], error: { reason: HANDLER } }
    - expect: { outputs: [timer b 6 9 9] }
