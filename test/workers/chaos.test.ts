import { test } from 'vitest';
import { checkChaos } from './chaos.js';

test('a few kills each of worker and server, and a zombie, change neither state nor visits', () =>
  checkChaos({ kills: 2, zombies: 1, seed: 20_21 }));
