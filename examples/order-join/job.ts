// Joins each order with its payment, whichever comes first. What finds no partner is reported when it expires.
import { defineJob, json, type KeyedInput, valueState } from '@ebbstore/client';
import { epochMs, type Row, reportRejection, rowOf, text, whole } from '../runner/csv.js';

const WINDOW_MS = 30 * 60_000;

export const readSide = rowOf({ time_ms: epochMs, order: text, cents: whole });

interface Result {
  readonly order: string;
  readonly status: 'paid' | 'unpaid' | 'unordered';
  readonly ordered_cents?: number;
  readonly paid_cents?: number;
}

const waiting = valueState(json<number>(), { time: 'event', ttl: WINDOW_MS, notifyOnExpiry: true });
const states = { orders: waiting, payments: waiting };
type Side = keyof typeof states;

function side(own: Side, other: Side): KeyedInput<typeof states, Result, Row, ReturnType<typeof readSide>> {
  return {
    decode: readSide,
    key: (row) => row.order,
    time: (row) => row.time_ms,
    disorder: '1m',
    async onRecord({ order, time_ms, cents }, { state, emit }) {
      // The TTL hides a partner that is too old. One that is too new shows if the other input has run ahead.
      const partner = await state[other].getEntry();
      if (!partner || partner.timestampMs - time_ms >= WINDOW_MS) {
        state[own].put(cents, { ifAbsent: true });
        return;
      }
      state[other].clear();
      const [ordered_cents, paid_cents] = own === 'orders' ? [cents, partner.value] : [partner.value, cents];
      emit({ order, status: 'paid', ordered_cents, paid_cents });
    },
  };
}

export const orderJoin = defineJob(states)
  .emits<Result>()
  .input('orders', side('orders', 'payments'))
  .input('payments', side('payments', 'orders'))
  .onExpiry(({ state, entry }, { key: order, emit }) => {
    if (state === 'orders') emit({ order, status: 'unpaid', ordered_cents: entry.value });
    else emit({ order, status: 'unordered', paid_cents: entry.value });
  })
  .onRejected(reportRejection);
