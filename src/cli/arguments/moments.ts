// Times among the arguments, such as the value of --at: a time ago, or a timestamp with its zone.
import { InvalidArgumentError } from 'commander';
import { z } from 'zod';
import { duration } from '../../base/durations.js';
import { showTime } from '../../base/text.js';
import { usageError } from '../failure.js';
import type { Remote } from '../remote.js';
import { epochMs, parsedBy } from './parsers.js';

export type Moment = { readonly agoMs: number } | { readonly timeMs: number; readonly throughMs: number };

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(\.\d+)? ?(?:(Z|UTC)|([+-]\d\d):?(\d\d)?)?$/i;
const FORMS = "Write a time ago, such as '20m ago', or a timestamp, such as '2026-03-01 09:00Z'.";

export function parseMoment(text: string): Moment {
  const ago = /^(.*\S)\s+ago$/.exec(text)?.[1];
  if (ago !== undefined) return { agoMs: parsedBy(duration)(ago) };
  const [, day, minute, seconds, fraction = '', utc, hours, minutes = '00'] = TIMESTAMP.exec(text) ?? [];
  if (day === undefined) throw new InvalidArgumentError(FORMS);
  if (!utc && !hours)
    throw new InvalidArgumentError('Add its time zone: Z for UTC, or an offset such as +01:00.');
  const iso = `${day}T${minute}${seconds ?? ':00'}${fraction}${utc ? 'Z' : `${hours}:${minutes}`}`;
  const timeMs = z.iso.datetime({ offset: true }).pipe(z.coerce.date()).safeParse(iso).data?.getTime();
  if (timeMs === undefined) throw new InvalidArgumentError('There is no such date or time.');
  // Tables cut times to the second, and a time that is copied from one must find its checkpoint.
  return { timeMs, throughMs: seconds && !fraction ? timeMs + 999 : timeMs };
}

/** Parses a moment, `now`, or milliseconds since 1970. */
export function parseTime(text: string): Moment {
  if (text === 'now') return { agoMs: 0 };
  if (!/^-?\d+$/.test(text)) return parseMoment(text);
  const timeMs = parsedBy(epochMs)(text);
  return { timeMs, throughMs: timeMs };
}

/** Returns the first millisecond of the moment. A time ago is counted on the server's clock. */
export async function timeMsOf(moment: Moment, remote: Remote): Promise<number> {
  if ('timeMs' in moment) return moment.timeMs;
  return (await remote.call('DescribeServer', {})).nowMs.toNumber() - moment.agoMs;
}

/** Returns the last millisecond that the moment covers. `nowMs` is the server's, since its clock dates checkpoints. */
export function lastMsOf(moment: Moment, nowMs: number): number {
  if ('agoMs' in moment) return nowMs - moment.agoMs;
  if (moment.timeMs <= nowMs) return moment.throughMs;
  throw usageError(
    `--at ${showTime(moment.timeMs)} is in the future: the server's time is ${showTime(nowMs)}. Check the time zone.`,
  );
}
