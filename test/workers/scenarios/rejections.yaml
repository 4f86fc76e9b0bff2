- name: a record that its state cannot store is rejected, and its writes are undone
  job: { states: [{ name: count, kind: value }, { name: trail, kind: list }, { name: text, kind: value }] }
  runs:
    - inputs:
        - name: in
          records:
            - { key: a, do: [[bump, count]] }
            - { key: a, do: [[bump, count], [emit, lost], [putUnstorable, text]] }
            # The read makes the writes before it leave the client.
            - { key: a, do: [[bump, count], [append, trail, x], [show, trail], [putUnstorable, text]] }
            - { key: a, do: [[bump, count], [putLarge, text, 4000000]] }
            - { key: a, do: [[bump, count], [putLarge, text, 17000000]] }
            - { key: a, do: [[show, count], [show, trail]] }
      expect:
        outputs:
          - rejected unstorable in 1
          - rejected unstorable in 2
          - rejected oversized in 3
          - rejected oversized in 4
          - count 1
          - "trail "

- name: a skipped record moves the position, and is not rejected
  runs:
    - inputs:
        [
          {
            name: in,
            records: [{ skip: true }, { unreadable: true }, { key: a, do: [[emit, one]] }, { skip: true }],
          },
        ]
      expect: { outputs: [rejected unreadable in 1, one], says: Unreadable on purpose, positions: { in: 4 } }

- name: times in seconds are rejected, with the cause
  runs:
    - inputs: [{ name: in, timed: true, records: [{ key: a, time: 1700000000, times: 2, every: 3600 }] }]
      expect: { outputs: [rejected unreadable in 0, rejected unreadable in 1], says: looks like seconds }

- name: a stream that starts near 0 can run through such times
  runs:
    - inputs:
        [
          {
            name: in,
            timed: true,
            records: [{ key: a, time: 0, times: 2, every: 1700000000, do: [[emit, taken]] }],
          },
        ]
      expect: { outputs: [taken, taken] }

- name: after a merge, time moves back for no key
  job: { states: [{ name: count, kind: sum }], onTimer: { "": [[show, count], [clear, count]] } }
  runs:
    # Of two partitions, murmur2 sends "a" to the first and "d" to the second.
    - store: -ahead
      inputs:
        - name: in
          timed: true
          records:
            [{ key: a, time: 100, times: 2, do: [[add, count, 1], [timer, 899]] }, { key: a, time: 9000 }]
      expect: { outputs: [count 2] }
    - {
        store: -behind,
        inputs: [{ name: in, timed: true, records: [{ key: d, time: 0 }] }],
        expect: { outputs: [] },
      }
    - before: { merge: [-ahead, -behind] }
      drain: 10000
      inputs:
        - name: in
          timed: true
          records:
            - { key: a, time: 100, do: [[add, count, 1], [timer, 899]] }
            - { key: d, time: 100, do: [[add, count, 1], [timer, 899]] }
      expect: { outputs: [rejected late in 0, count 1], keys: [null, d] }
