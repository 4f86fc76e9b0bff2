// Follows a Dockerfile without a container engine: each stage is a folder, and the host is the base image.
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { ROOT, run, under } from './support.js';

const linesOf = (text: string) => text.split('\n').filter((line) => line && !line.startsWith('#'));
const read = (name: string) => linesOf(readFileSync(join(ROOT, name), 'utf8'));

export const instructions = linesOf(read('Dockerfile').join('\n').replaceAll('\\\n', ' ')).map((line) => {
  const [, name, text] = /^(\w+) (.*)$/.exec(line);
  return { name, text, words: text.split(/ +/) };
});

/** The last instruction of that name. */
export const instruction = (name: string) => instructions.findLast((found) => found.name === name);

export const commandOf = (name: string): string[] => JSON.parse(/\[.*\]/.exec(instruction(name).text)[0]);

export function imageEnvironment(root: string) {
  return Object.fromEntries(instruction('ENV').words.map((word) => under(root, word).split(/=(.*)/, 2)));
}

/** By .dockerignore, where the last pattern that matches decides. */
export function isInContext(file: string): boolean {
  const last = read('.dockerignore').findLast((line) => {
    const pattern = line.replace(/^!/, '').replaceAll('.', '\\.').replaceAll('*', '[^/]*');
    return new RegExp(`^${pattern.replace('[^/]*[^/]*/', '(.*/)?')}(/|$)`).test(file);
  });
  return last?.startsWith('!') ?? true;
}

const ONLY_DESCRIBE = ['ENV', 'USER', 'VOLUME', 'HEALTHCHECK', 'STOPSIGNAL', 'ENTRYPOINT', 'CMD'];

/** Gives the folder of the last stage. */
export async function build(context: string, scratch: string, env): Promise<string> {
  let root: string;
  let cwd: string;
  for (const { name, text, words } of instructions) {
    if (name === 'FROM') {
      root = join(scratch, words[2] ?? 'image');
      mkdirSync(join(root, 'usr/local/bin'), { recursive: true });
    } else if (name === 'WORKDIR') {
      cwd = under(root, text);
      mkdirSync(cwd, { recursive: true });
    } else if (name === 'COPY') {
      const stage = /^--from=(\w+)$/.exec(words[0])?.[1];
      const target = under(root, words.at(-1));
      for (const word of words.slice(stage ? 1 : 0, -1)) {
        const source = join(stage ? join(scratch, stage) : context, word);
        const goesInside = target.endsWith('/') && statSync(source).isFile();
        cpSync(source, resolve(cwd, target, goesInside ? basename(source) : ''), {
          recursive: true,
          verbatimSymlinks: true,
        });
      }
    } else if (name === 'RUN') {
      // Only root can give a folder away.
      const script = process.getuid() === 0 ? text : text.replace(/ -[og] \d+/g, '');
      await run('sh', ['-c', under(root, script)], { cwd, env });
    } else if (!ONLY_DESCRIBE.includes(name)) throw new Error(`${name} cannot be followed here.`);
  }
  return root;
}
