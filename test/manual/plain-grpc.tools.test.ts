import { expect, onTestFinished, test } from 'vitest';
import { TestServer } from '../support/server.js';
import { runShell } from './run-shell.js';
import { blocksOf } from './snippets.js';

const SEPARATOR = '-- next block --';

const withoutTimes = (text: string): string => text.replace(/\d{13}|\d{4}-\d\d-\d\d [\d:]{8}Z/g, 'TIME');

test('each command of the grpcurl session prints what the page shows', async () => {
  const server = await TestServer.start({ listen: ['127.0.0.1:0'] });
  onTestFinished(() => server.dispose());
  const steps = blocksOf('docs/guides/plain-grpc.md').flatMap(({ language, code }, index, blocks) => {
    const next = blocks[index + 1];
    return language === 'sh' ? [{ code, output: next?.language === 'text' ? next.code : '' }] : [];
  });

  // One shell runs them all, since later blocks use earlier definitions. One block shows an error on purpose.
  const script = `set +e; exec 2>&1\n${steps.map(({ code }) => code).join(`echo '${SEPARATOR}'\n`)}`;
  const outputs = (await runShell(script, server)).split(`${SEPARATOR}\n`);
  expect(outputs.map(withoutTimes)).toEqual(steps.map(({ output }) => withoutTimes(output)));
});
