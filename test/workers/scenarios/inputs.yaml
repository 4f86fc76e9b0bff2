- name: a renamed input is refused until the job says what becomes of the old one
  job: { states: [{ name: count, kind: sum }] }
  runs:
    - inputs: [{ name: old, records: [{ key: a, times: 3, do: &count [[addAndShow, count, 1]] }] }]
      expect: { last: count 3 }
    - inputs: &new [{ name: new, records: [{ key: a, times: 4, do: *count }] }]
      expect: { outputs: [], error: { reason: DESCRIPTOR_MISMATCH, message: 'new input "new".*"old"' } }
    - { inputs: *new, renamed: { old: new }, expect: { outputs: [count 4], positions: { new: 4 } } }
    - { inputs: *new, renamed: { old: new }, expect: { outputs: [] } }
    - inputs: [{ name: other, records: [{ key: a, do: *count }] }]
      retired: [new]
      expect: { outputs: [count 5] }

- name: a renamed input keeps its highest time
  runs:
    - { inputs: [{ name: old, timed: true, records: [{ key: a, time: 5500 }] }], expect: {} }
    - inputs: [{ name: new, timed: true, records: [{ key: a, time: 5500 }, { key: a, time: 5400 }] }]
      renamed: { old: new }
      expect: { outputs: [rejected late new 1] }

- name: a renamed state is refused until the job says what becomes of the old one
  runs:
    - states: [{ name: old, kind: sum }]
      inputs: [{ name: in, records: [{ key: a, times: 3, do: [[addAndShow, old, 1]] }] }]
      expect: { last: old 3 }
    - states: [{ name: new, kind: sum }]
      inputs: &fourth [{ name: in, records: [{ key: a, times: 4, do: [[addAndShow, new, 1]] }] }]
      expect: { outputs: [], error: { reason: DESCRIPTOR_MISMATCH, message: 'new state "new".*"old"' } }
    - {
        states: [{ name: new, kind: sum }],
        inputs: *fourth,
        renamed: { old: new },
        expect: { outputs: [new 4] },
      }
    - states: [{ name: fresh, kind: sum }]
      inputs: [{ name: in, records: [{ key: a, times: 5, do: [[addAndShow, fresh, 1]] }] }]
      retired: [new]
      expect: { outputs: [fresh 1] }

- name: the watermark follows a live input once the other has ended
  job: { onTimer: { "": [[emit, fired]] } }
  runs:
    - inputs:
        - &ended { name: ended, timed: true, records: [{ key: a, time: 0, do: [[timer, 3000]] }] }
        - { name: live, timed: true, live: polling, records: [{ key: b, time: 9000 }] }
      stopWhen: { said: fired }
      expect: { outputs: [fired] }
    - store: -silent
      inputs: [*ended, { name: live, timed: true, live: silent, records: [{ key: b, time: 9000 }] }]
      stopWhen: { said: fired }
      expect: { outputs: [fired] }

- name: when all sources have ended, a later run that continues them loses nothing
  runs:
    - inputs:
        - { name: short, timed: true, records: [{ key: a, time: 0 }] }
        - &long {
            name: long,
            timed: true,
            batch: 10,
            records: [{ key: b, time: 0, times: 100, every: 1000 }],
          }
      expect: { outputs: [] }
    - inputs:
        [
          {
            name: short,
            timed: true,
            records: [{ key: a, time: 0, times: 2, every: 5, do: [[emit, taken]] }],
          },
          *long,
        ]
      expect: { outputs: [taken] }

- name: a handler or a sink that blocks makes no input idle
  job:
    commitEveryMs: 10
    commitRecords: 8
    inputs:
      - {
          name: ahead,
          timed: true,
          idleAfterMs: 150,
          batch: 1,
          records: [{ key: a, time: 0, times: 12, every: 9000, do: [[emit, a]] }],
        }
      - name: behind
        timed: true
        idleAfterMs: 150
        batch: 1
        records:
          [
            { key: b, time: 0, do: [[block, 400]] },
            { key: b, time: 1, times: 11, every: 10, do: [[emit, b]] },
          ]
  runs:
    - expect: { count: 23, says: '^[ab\n]*$' }
    - { store: -sink, sinkBlocksMs: 200, expect: { count: 23, says: '^[ab\n]*$' } }

- name: a silent input holds the watermark only until it is idle
  job: { onTimer: { "": [[emit, fired]] } }
  runs:
    - inputs:
        - {
            name: busy,
            timed: true,
            live: polling,
            records: [{ key: a, time: 0, do: [[timer, 1]] }, { key: a, time: 5000 }],
          }
        - { name: quiet, timed: true, live: silent, idleAfterMs: 40 }
      stopWhen: { said: fired }
      expect: { outputs: [fired] }
