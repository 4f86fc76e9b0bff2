// Builds any number of programs of one language in a single compiler run, since starting a compiler is most of the cost.
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Language, ROOT } from './snippets.js';

export interface BuildOptions {
  /** Lets the programs import the Kafka modules too, which takes longer on a fresh machine. */
  kafka?: boolean;
}

/** Builds `sources` in the empty `directory`, and returns the command line of each. */
type Builder = (sources: string[], directory: string, options: BuildOptions) => Promise<string[][]>;

/** Returns the command's standard output. A failure's message has that output too, since tsc reports errors there. */
export async function execute(
  command: string[],
  cwd: string,
  env = process.env,
  timeout = 0,
): Promise<string> {
  const [program = '', ...args] = command;
  try {
    return (await promisify(execFile)(program, args, { cwd, env, timeout })).stdout;
  } catch (error) {
    const failure = error as Error & { stdout?: string };
    failure.message += failure.stdout ?? '';
    throw failure;
  }
}

/** Test files run in parallel, so a lock keeps two of them from installing or building one client at once. */
async function clientTask(client: string, ...args: string[]): Promise<string> {
  const tasks = join(ROOT, 'clients', client, 'tasks');
  return (await execute(['flock', tasks, tasks, ...args], ROOT)).trim();
}

function write(directory: string, name: string, text: string): string {
  const path = join(directory, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

const buildTypeScript: Builder = async (sources, directory, { kafka }) => {
  const modules = join(directory, 'node_modules');
  mkdirSync(join(modules, '@ebbstore'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules/@types'), join(modules, '@types'));
  symlinkSync(join(ROOT, 'clients/typescript'), join(modules, '@ebbstore/client'));
  if (kafka) {
    await clientTask('typescript', 'kafka-member');
    symlinkSync(join(ROOT, 'clients/typescript-kafka'), join(modules, '@ebbstore/kafka'));
  }
  const files = sources.map((source, n) => write(directory, `p${n}.mts`, source));
  const flags = '--strict --skipLibCheck --module nodenext --target es2023 --types node'.split(' ');
  await execute([join(ROOT, 'node_modules/.bin/tsc'), ...flags, ...files], directory);
  return files.map((file) => [process.execPath, file.replace(/mts$/, 'mjs')]);
};

const buildPython: Builder = async (sources, directory) => {
  const files = sources.map((source, n) => write(directory, `p${n}.py`, source));
  await clientTask('python', 'python', '-m', 'py_compile', ...files);
  return files.map((file) => [join(ROOT, 'clients/python/tasks'), 'python', file]);
};

/** Each program becomes a package of one binary, because linking gRPC takes seconds. */
const buildGo: Builder = async (sources, directory) => {
  const dev = join(ROOT, 'clients/go/dev');
  const requirements = readFileSync(join(dev, 'go.mod'), 'utf8')
    .replace(/^module .*/, 'module manual')
    .replace(/=> (\.\..*)/g, (_, path: string) => `=> ${JSON.stringify(join(dev, path))}`);
  write(directory, 'go.mod', requirements);
  copyFileSync(join(dev, 'go.sum'), join(directory, 'go.sum'));
  const names = sources.map((source, n) => {
    const library = source.replace(/^package main$/m, `package p${n}`);
    write(directory, `p${n}/program.go`, `${library}\nfunc RunProgram() { main() }\n`);
    return `p${n}`;
  });
  const dispatcher = `package main
    import ("os"; ${names.map((name) => `"manual/${name}"`).join('; ')})
    func main() {
      os.Args = os.Args[1:]
      map[string]func(){${names.map((name) => `"${name}": ${name}.RunProgram`).join(', ')}}[os.Args[0]]()
    }`;
  write(directory, 'main.go', dispatcher);
  const build = ['go', 'build', '-buildvcs=false', '-ldflags=-s -w', '-o', 'programs', '.'];
  await execute(build, directory, { ...process.env, GOWORK: 'off' });
  return names.map((name) => [join(directory, 'programs'), name]);
};

/** Each program gets a package of its own, so that two pages can use one class name. */
const buildJava: Builder = async (sources, directory, { kafka }) => {
  const classpath = `${directory}:${await clientTask('java', kafka ? 'kafka-classpath' : 'classpath')}`;
  const paths = sources.map((source, n) => {
    const name = /^public (?:final )?class (\w+)/m.exec(source)?.[1];
    if (!name) throw new Error(`A Java program needs a public class:\n${source}`);
    write(directory, `p${n}/${name}.java`, `package p${n}; ${source}`);
    return `p${n}/${name}`;
  });
  const quickStart = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
  const javac = ['javac', ...quickStart.map((flag) => `-J${flag}`), '-proc:none', '-encoding', 'UTF-8'];
  await execute([...javac, '-cp', classpath, ...paths.map((path) => `${path}.java`)], directory);
  return paths.map((path) => ['java', ...quickStart, '-cp', classpath, path.replace('/', '.')]);
};

export const BUILDERS: Record<Language, Builder> = {
  ts: buildTypeScript,
  python: buildPython,
  go: buildGo,
  java: buildJava,
};
