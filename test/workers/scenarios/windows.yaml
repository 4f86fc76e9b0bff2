- name: a window's outputs carry its last millisecond, and an id made of its bounds
  job:
    states: [{ name: clicks, kind: sum, time: event, window: { type: tumbling, sizeMs: 10 } }]
    onWindow: [[note]]
    watermarkStepMs: 1
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            - { key: b, time: 0, do: [[add, clicks, 1]] }
            - { key: a, time: 8, times: 3, every: 1, do: [[add, clicks, 1], [emit, record]] }
      drain: 100
      expect:
        outputs:
          - record
          - record
          - window clicks 0 10 2 9 9
          - window clicks 0 10 1 9 9
          - record
          - window clicks 10 20 1 19 100
        times: [8, 9, 9, 9, 10, 19]
        ids:
          - record:in:1#0
          - record:in:2#0
          - window:clicks:0:10:YQ.#0
          - window:clicks:0:10:Yg.#0
          - record:in:3#0
          - window:clicks:10:20:YQ.#0

- name: clicks at 0 s, 65 s and 58 s are one session, also over a stop
  job:
    states: [{ name: clicks, kind: sum, time: event, window: { type: session, sizeMs: 60000 } }]
    onWindow: [[note]]
  runs:
    - inputs:
        - name: in
          timed: true
          disorderMs: 10000
          records: [&first { key: a, time: 0, times: 2, every: 65000, do: [[add, clicks, 1]] }]
      expect: { outputs: [] }
    - inputs:
        - name: in
          timed: true
          disorderMs: 10000
          records: [*first, { key: a, time: 58000, do: [[add, clicks, 1]] }]
      drain: all
      expect: { count: 1, says: "^window clicks 0 125000 3\n" }

- name: at one time a key's timers come first, and then its windows and expiries by state
  job:
    states:
      - { name: c, kind: list, time: event, window: { type: hopping, sizeMs: 20, slideMs: 10 } }
      - { name: b, kind: value, time: event, ttlMs: 9, notify: true }
      - { name: a, kind: sum, time: event, window: { type: session, sizeMs: 10 } }
    onTimer: { "": [[note]] }
    onExpiry: [[note]]
    onWindow: [[note]]
    drain: 9
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            [{ key: k, time: 0, do: [[append, c, x], [append, c, z], [put, b, v], [add, a, 1], [timer, 9]] }]
      expect:
        outputs: [timer  9 8 9, window a 0 10 1 9 9, expiry b v 9 9 9, "window c -10 10 x,z 9 9"]

- name: a job whose windows close needs a handler for them, and a rolling aggregate needs none
  job: { inputs: [{ name: in, timed: true, records: [{ key: a, time: 0, do: [[addAndShow, s, 1]] }] }] }
  runs:
    - states: [{ name: s, kind: sum, window: { type: rolling, sizeMs: 60000, slideMs: 1000 } }]
      expect: { outputs: [s 1] }
    - store: -closing
      states: [{ name: s, kind: sum, window: { type: tumbling, sizeMs: 10 } }]
      expect: { outputs: [], error: { message: "[wW]indow" } }

- name: after 30 daily logins, the last 7 days have 7
  job:
    states:
      - {
          name: logins,
          kind: sum,
          time: event,
          window: { type: rolling, sizeMs: 604800000, slideMs: 3600000 },
        }
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            [{ key: a, time: 1600000000000, times: 30, every: 86400000, do: [[addAndShow, logins, 1]] }]
      expect: { count: 30, last: logins 7 }

- name: a window in processing time closes by itself
  job:
    states: [{ name: s, kind: list, window: { type: session, sizeMs: 5 } }]
    onWindow: [[emit, closed]]
  runs:
    - inputs: [{ name: in, live: polling, records: [{ key: a, do: [[append, s, x]] }] }]
      stopWhen: { said: closed }
      expect: { outputs: [closed] }

- name: a late record counts while its window is open, and is rejected after that
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 100 } }]
    onWindow: [[note]]
    watermarkStepMs: 1
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            - { key: a, time: 90, do: [[add, s, 1]] }
            - { key: a, time: 10, do: [[add, s, 2], [emit, taken]] }
            - { key: a, time: 20, do: [[emit, no write]] }
            - { key: a, time: 100 }
            - { key: a, time: 99, do: [[add, s, 4], [emit, never]] }
      expect:
        outputs: [taken, no write, rejected late in 2, window s 0 100 3 99 99, rejected late in 4]
        ids: ["record:in:1#0", "record:in:2#0", "record:in:2#1", "window:s:0:100:YQ.#0", "record:in:4#0"]

- name: a late record's windows, rejection and passed timers follow it in that order, under its id
  job:
    states:
      - { name: lenient, kind: sum, time: event, window: { type: tumbling, sizeMs: 10, latenessMs: 100 } }
      - { name: strict, kind: sum, time: event, window: { type: tumbling, sizeMs: 10 } }
      - { name: count, kind: value }
    onWindow: [[note]]
    onTimer: { "": [[show, count]] }
    watermarkStepMs: 1
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            - { key: a, time: 5, do: [[add, lenient, 1]] }
            - { key: a, time: 50 }
            - {
                key: a,
                time: 6,
                do: [[timer, 1], [add, strict, 1], [add, lenient, 2], [bump, count], [emit, done]],
              }
      expect:
        outputs:
          [window lenient 0 10 1 9 49, done, window lenient 0 10 3 late 49 49, rejected late in 2, count 1]
        ids: ["window:lenient:0:10:YQ.#0", "record:in:2#0", "record:in:2#1", "record:in:2#2", "record:in:2#3"]

- name: a record that is on time is rejected if no window takes the time that its write names
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 10 } }]
    onWindow: [[note]]
    watermarkStepMs: 1
    drain: 100
  runs:
    - inputs:
        - name: in
          timed: true
          records: [{ key: a, time: 50, do: [[add, s, 1, -1]] }, { key: a, time: 50, do: [[add, s, 2, 10]] }]
      expect: { outputs: [rejected late in 0, window s 60 70 2 69 100] }

- name: a late record whose writes are undone is rejected once
  job:
    states:
      [{ name: s, kind: sum, time: event, window: { type: session, sizeMs: 100 } }, { name: v, kind: value }]
    onWindow: [[note]]
    drain: 1000
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            [{ key: a, time: 50 }, { key: a, time: 10, do: [[add, s, 1], [show, s], [putUnstorable, v]] }]
      expect: { outputs: [rejected unstorable in 1] }

- name: onLate gets a late record with its key and state
  job: { states: [{ name: count, kind: value }], watermarkStepMs: 1 }
  runs:
    - inputs:
        - name: in
          timed: true
          onLate: [[note], [bump, count]]
          records:
            - { key: a, time: 50, do: [[bump, count]] }
            - { key: a, time: 10, do: [[emit, never]] }
            - { key: a, time: 50, do: [[show, count]] }
      expect: { outputs: [late 10 49, count 2], keys: [a, a], ids: ["record:in:1#0", "record:in:2#0"] }

- name: a record goes from onRecord to onLate, and on to onRejected, if no window takes their writes
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: session, sizeMs: 10 } }]
    onWindow: [[note]]
    watermarkStepMs: 1
  runs:
    - inputs:
        - name: in
          timed: true
          onLate: [[emit, late], [add, s, 1, 30]]
          records:
            - { key: a, time: 50 }
            - { key: a, time: 20, do: [[add, s, 1], [emit, first]] }
            - { key: a, time: 0, do: [[add, s, 1], [emit, second]] }
      expect:
        outputs: [first, late, second, late, rejected late in 2]
        ids: ["record:in:1#0", "record:in:1#1", "record:in:2#0", "record:in:2#1", "record:in:2#2"]

- name: the handler of an event can write to a window only at a time that is still to come
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 10 } }]
    inputs: [{ name: in, timed: true, records: [{ key: a, time: 0, do: [[timer, 5]] }] }]
    onWindow: [[note]]
    drain: 100
  runs:
    - { onTimer: { "": [[add, s, 1]] }, expect: { outputs: [], error: { message: "event time" } } }
    - { onTimer: { "": [[add, s, 1, 10]] }, expect: { outputs: [window s 10 20 1 19 100] } }

- name: a window whose handler has failed comes again, with the same id
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 10 } }]
    inputs: [{ name: in, timed: true, records: [{ key: a, time: 0, do: [[add, s, 1]] }] }]
    drain: 100
  runs:
    - { onWindow: [[throw]], expect: { outputs: [], error: { reason: HANDLER, message: "window" } } }
    - { onWindow: [[note]], expect: { outputs: [window s 0 10 1 9 100], ids: ["window:s:0:10:YQ.#0"] } }
    - { onWindow: [[note]], expect: { outputs: [] } }

# Of two partitions, key a is in the first and key d in the second.
- name: after a merge, a window that has fired does not fire again, and one that is open takes its records
  job:
    states: [{ name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 100 } }]
    onWindow: [[note]]
    watermarkStepMs: 1
  runs:
    - store: "-0"
      inputs:
        [{ name: in, timed: true, records: [{ key: a, time: 5, do: [[add, s, 1]] }, { key: a, time: 150 }] }]
      expect: { outputs: [window s 0 100 1 99 149] }
    - store: "-1"
      inputs: [{ name: in, timed: true, records: [{ key: d, time: 5, do: [[add, s, 2]] }] }]
      expect: { outputs: [] }
    - before: { merge: ["-0", "-1"] }
      inputs:
        - name: in
          timed: true
          records: [{ key: a, time: 50, do: [[add, s, 4]] }, { key: d, time: 50, do: [[add, s, 8]] }]
      drain: 1000
      expect: { outputs: [rejected late in 0, window s 0 100 10 99 1000] }

- name: after a merge, a window does not fire again if its worker failed among the events of its time
  job:
    states:
      - { name: s, kind: sum, time: event, window: { type: tumbling, sizeMs: 100 } }
      - { name: v, kind: value, time: event, ttlMs: 94, notify: true }
    onWindow: [[note]]
    onExpiry: []
    watermarkStepMs: 1
  runs:
    - store: "-0"
      onExpiry: [[throw]]
      commitRecords: 1
      concurrency: 1
      inputs:
        - {
            name: in,
            timed: true,
            records:
              [
                { key: a, time: 5, do: [[add, s, 1]] },
                { key: b, time: 5, do: [[put, v, x]] },
                { key: a, time: 150 },
              ],
          }
      expect: { outputs: [window s 0 100 1 99 149], error: { reason: HANDLER } }
    - store: "-1"
      inputs: [{ name: in, timed: true, records: [{ key: d, time: 5 }] }]
      expect: { outputs: [] }
    - before: { merge: ["-0", "-1"] }
      inputs: [{ name: in, timed: true, records: [{ key: a, time: 50, do: [[add, s, 4]] }] }]
      drain: 1000
      expect: { outputs: [rejected late in 0] }
