// The status page. `sampler.ts` reads all stores every few seconds, and keeps each state's history in a `Trend`. For
// each request of `status.json`, `status.ts` turns the latest sample into the view that `view.ts` defines, with
// `finding-cards.ts` and a `table.ts` for each of the `*-rows.ts`. The scripts in `assets/` show that view in the
// browser. This file defines the HTTP routes.
import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Route, Routes } from '../http/reply.js';
import type { Sampler } from './sampler.js';
import { type PageOptions, statusOf } from './status.js';

const ASSETS = fileURLToPath(new URL('assets/', import.meta.url));

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.svg': 'image/svg+xml',
};

/** Returns the page's routes. The assets are read once, here, so no request ever chooses a file path. */
export async function statusRoutes(sampler: Sampler, options: () => PageOptions): Promise<Routes> {
  const { resolve } = createRequire(import.meta.url);
  const files = new Map([
    ...(await readdir(ASSETS)).map(
      (name) => [name === 'index.html' ? '/' : `/${name}`, ASSETS + name] as const,
    ),
    ['/uplot.js', resolve('uplot/dist/uPlot.iife.min.js')],
    ['/uplot.css', resolve('uplot/dist/uPlot.min.css')],
  ]);
  const routes = new Map<string, Route>();
  for (const [path, file] of files) {
    const reply = { type: TYPES[extname(file)], body: await readFile(file) };
    routes.set(path, () => reply);
  }
  return routes.set('/status.json', (query) => ({
    type: 'application/json',
    body: JSON.stringify(statusOf(sampler, query, options())),
  }));
}
