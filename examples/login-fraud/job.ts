// Alerts when a user logs in over 500 km from a place of the last hour.
import { defineJob, json, listState, valueState } from '@ebbstore/client';
import { z } from 'zod';
import { decimal, epochMs, reportRejection, rowOf, text } from '../runner/csv.js';

const LIMIT_KM = 500;
const EARTH_RADIUS_KM = 6371;

export const readLogin = rowOf({
  time_ms: epochMs,
  user: text,
  latitude: decimal.pipe(z.number().min(-90).max(90)),
  longitude: decimal.pipe(z.number().min(-180).max(180)),
});

interface Place {
  readonly latitude: number;
  readonly longitude: number;
}

function distanceKm(a: Place, b: Place): number {
  const haversine = (degrees: number): number => Math.sin((degrees * Math.PI) / 360) ** 2;
  const narrowing = (1 - 2 * haversine(a.latitude)) * (1 - 2 * haversine(b.latitude));
  const share = haversine(a.latitude - b.latitude) + narrowing * haversine(a.longitude - b.longitude);
  return 2 * EARTH_RADIUS_KM * Math.asin(Math.sqrt(Math.min(1, share)));
}

export const loginFraud = defineJob({
  // Each element expires by itself, so the list is always the last hour.
  places: listState(json<Place>(), { time: 'event', ttl: '1h' }),
  // Written once, and kept for as long as logins go on reading it.
  profile: valueState(json<{ sinceMs: number }>(), { time: 'event', ttl: '1d', renew: 'read-and-write' }),
})
  .emits<{ user: string; time_ms: number; distance_km: number; known_since_ms: number }>()
  .input('logins', {
    decode: readLogin,
    key: (login) => login.user,
    time: (login) => login.time_ms,
    disorder: '1m',
    // Otherwise the alert would go to whichever of two logins arrived last.
    ordered: json(),
    async onRecord({ user, time_ms, ...place }, { state, emit }) {
      const [places, profile] = await Promise.all([state.places.values(), state.profile.get()]);
      if (!profile) state.profile.put({ sinceMs: time_ms });
      state.places.append(place);
      const furthestKm = places.reduce((most, other) => Math.max(most, distanceKm(place, other)), 0);
      if (furthestKm <= LIMIT_KM) return;
      emit({
        user,
        time_ms,
        distance_km: Math.round(furthestKm),
        known_since_ms: profile?.sinceMs ?? time_ms,
      });
    },
  })
  .onRejected(reportRejection);
