- name: timers of several keys fire in time order, and outputs carry their time
  job: { onTimer: { "": [[emit, fired]] }, drain: 100 }
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            - { key: a, time: 0, do: [[timer, 1], [timer, 2], [timer, 3]] }
            - { key: b, time: 0, do: [[timer, 4]] }
      expect:
        keys: [a, a, a, b]
        times: [1, 2, 3, 4]
        ids: ["timer:event:1:YQ.#0", "timer:event:2:YQ.#0", "timer:event:3:YQ.#0", "timer:event:4:Yg.#0"]

- name: a slow key's outputs keep their place
  runs:
    - inputs:
        - name: in
          records:
            - { key: slow, do: [[sleep, 30], [emit, first]] }
            - { key: quick, do: [[emit, second], [emit, third]] }
      expect:
        outputs: [first, second, third]
        ids: ["record:in:0#0", "record:in:1#0", "record:in:1#1"]

- name: a timer for a time already passed fires straight after its handler, under that handler's id
  job: { onTimer: { "": [[note]] }, watermarkStepMs: 1 }
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            - { key: a, time: 100, do: [[timer, -10], [timer, -20], [emit, one]] }
            - { key: a, time: 100, do: [[emit, two]] }
      expect:
        outputs: [one, timer  80 99 99, timer  90 99 99, two]
        ids: ["record:in:0#0", "record:in:0#1", "record:in:0#2", "record:in:1#0"]

- name: one past processing time that is set three times gives three ids
  job: { onTimer: { "": [[emit, fired]] } }
  runs:
    - {
        inputs: [{ name: in, records: [{ key: a, do: [[processingTimer, 5]] }] }],
        expect: { ids: ["timer:processing:5:YQ.#0"] },
      }
    - inputs: [{ name: in, records: [{ key: a, times: 2, do: [[processingTimer, 5]] }] }]
      expect: { ids: ["timer:processing:5:YQ.~2#0"] }
    - inputs: [{ name: in, records: [{ key: a, times: 3, do: [[processingTimer, 5]] }] }]
      expect: { ids: ["timer:processing:5:YQ.~3#0"] }

- name: an overdue timer that another client set fires
  job:
    onTimer: { "": [[note]] }
    inputs: [{ name: in, timed: true, records: [{ key: a, time: 5000 }] }]
  runs:
    - expect: { outputs: [] }
    - { before: { timer: [b, 10] }, expect: { outputs: [timer  10 4999 4999] } }
    - { before: { timer: [b, 20, { time: processing }] }, expect: { outputs: [timer  20 4999 4999] } }

- name: a drain of all reaches timers and expiries that are dated after the present
  job:
    states: [{ name: mark, kind: value, time: event, ttlMs: 9000000000000, notify: true }]
    onTimer: { "": [[emit, timer], [show, mark], [timer, 5000000000000]] }
    onExpiry: [[emit, expiry]]
    inputs:
      [
        {
          name: in,
          timed: true,
          records: [{ key: a, time: 10, do: [[put, mark, x], [timer, 8000000000000]] }],
        },
      ]
  runs:
    - { drain: present, expect: { outputs: [] } }
    - { drain: all, expect: { outputs: [timer, mark x, expiry] } }

- name: outputs are copied, and can go to a side output
  runs:
    - inputs:
        [{ name: in, records: [{ key: 42, do: [[emitAndChange, emitted], [side, aside], [emit, last]] }] }]
      expect:
        outputs: [emitted, last]
        side: [aside]
        keys: ["42", "42"]
        ids: ["record:in:0#0", "record:in:0#2"]

- name: an integer key is the key of its digits
  job: { states: [{ name: count, kind: value }] }
  runs:
    - inputs: [{ name: in, records: [{ key: -7, do: [[bump, count]] }, { key: "-7", do: [[show, count]] }] }]
      expect: { outputs: [count 1] }

- name: timers for times already passed keep their handler's id over a failure
  job:
    commitRecords: 1
    watermarkStepMs: 1
    inputs:
      [{ name: in, timed: true, records: [{ key: a, time: 100, do: [[timer, -9], [timer, -8, last]] }] }]
  runs:
    - onTimer: { "": [[emit, one]], last: [[throw]] }
      expect: { ids: ["record:in:0#0"], error: { reason: HANDLER, message: 'timer at 92 for key "a"' } }
    - { onTimer: { last: [[note]] }, expect: { outputs: [timer last 92 99 99], ids: ["record:in:0#1"] } }

- name: an entry with a TTL of its own expires between a hot key's records
  job:
    states: [{ name: mark, kind: value, time: event, ttlMs: 1000000, notify: true }]
    onExpiry: [[emit, expired]]
    watermarkStepMs: 1
  runs:
    - inputs:
        - name: in
          timed: true
          records:
            - { key: a, time: 0, do: [[put, mark, brief, 5]] }
            - { key: a, time: 4, times: 3, every: 1, do: [[show, mark]] }
      expect: { outputs: [mark brief, mark -, expired, mark -] }
