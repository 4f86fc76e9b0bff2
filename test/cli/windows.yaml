# Declares each kind of state that has windows, counters or one deadline.
stores:
  s:
    manualClock: true
    states:
      perMinute: { kind: sum, window: tumbling, size: 1m, allowedLateness: 30s }
      peak:
        kind: max
        numberType: double
        window: hopping
        size: 3m
        slide: 1m
        offset: 15s
      visit: { kind: stats, window: session, gap: 20s }
      pages: { kind: list, window: session, gap: 20s, codec: string }
      ticks: { kind: sum, window: tumbling, size: 500ms, time: processing }
      lastHour: { kind: sum, window: rolling, size: 1h, slide: 10m }
      byPage: { kind: counters, reducer: max, mapKeyCodec: string }
      cart: { kind: map, ttl: 30m, expiresWhole: true }
