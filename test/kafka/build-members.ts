import { commandOf, LANGUAGES } from './program.js';

/** Once for all test files, so that no two builds meet. */
export default async function buildMembers({ provide }) {
  const commands = {};
  for (const language of LANGUAGES) commands[language] = await commandOf(language, 'kafka-member');
  provide('members', commands);
}
