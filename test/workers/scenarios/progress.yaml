- name: one key with a backlog and a slow handler commits steadily
  runs:
    - inputs: [{ name: in, records: [{ key: hot, times: 3000, do: [[sleep, 100]] }] }]
      stopWhen: { commits: 3 }
      expect: { minCommits: 3 }

- name: a processing-time timer that is always overdue lets records through
  job: { onTimer: { "": [[sleep, 25], [emit, timer], [processingTimer, 20]] }, commitEveryMs: 10 }
  runs:
    - inputs:
        - name: in
          batch: 1
          pauseMs: 30
          live: polling
          records: [{ key: a, do: [[processingTimer, 0]] }, { key: a, times: 5, do: [[emit, record]] }]
      stopWhen: { said: record, count: 5 }
      expect: { says: "timer[^]*record[^]*timer", positions: { in: 6 } }

- name: a repeating timer that starts far behind catches up, with commits on the way
  job:
    onTimer: { "": [[emit, tick], [timer, 1, "", 600]] }
    commitRecords: 100
    inputs: [{ name: in, timed: true, records: [{ key: a, time: 10000, do: [[timer, -9999]] }] }]
  runs:
    - expect: { count: 600, minCommits: 5, inTimeOrder: true }

- name: a repeating timer catches up with a drain, with commits on the way
  job: { onTimer: { "": [[emit, tick], [timer, 1]] }, commitRecords: 100, drain: 600 }
  runs:
    - inputs: [{ name: in, timed: true, records: [{ key: a, time: 0, do: [[timer, 1]] }] }]
      expect: { count: 600, minCommits: 5, inTimeOrder: true }

- name: a handler that never returns is named
  job:
    handlerTimeoutMs: 300
    inputs:
      [{ name: in, live: polling, records: [{ key: a, do: [[emit, before]] }, { key: b, do: [[hang]] }] }]
  runs:
    - expect:
        error:
          {
            reason: HANDLER,
            input: in,
            offset: 1,
            message: 'offset 1 of input "in".*not returned after 300 ms',
          }

- name: a handler that throws commits nothing, and is named
  job: { states: [{ name: count, kind: value }], commitEveryMs: 3600000 }
  runs:
    - inputs:
        [{ name: in, records: [{ key: a, do: [[bump, count], [emit, lost]] }, { key: a, do: [[throw]] }] }]
      expect:
        outputs: []
        error:
          {
            reason: HANDLER,
            input: in,
            offset: 1,
            message: 'offset 1 of input "in" failed: .*Thrown on purpose',
          }
    - { inputs: [{ name: in, records: [{ key: a, do: [[show, count]] }] }], expect: { outputs: [count -] } }

- name: only a broadcast handler writes to shared state, and only a job with a timer handler sets timers
  job: { states: [{ name: rules, kind: rules }] }
  runs:
    - inputs: [{ name: in, records: [{ key: a, do: [[put, rules, x]] }] }]
      expect: { error: { reason: HANDLER, message: Only the handler of a broadcast input } }
    - inputs: [{ name: in, records: [{ key: a, do: [[timer, 1]] }] }]
      expect: { error: { reason: HANDLER, message: needs onTimer } }
