// JSON.stringify and JSON.parse change what they cannot hold, in silence. These refuse it, and say where it is.

type Path = (string | number)[];

interface Fault {
  readonly path: Path;
  readonly problem: string;
}

const LONE_SURROGATE = 'has half a surrogate pair, which UTF-8 cannot hold.';

export function toJson(value: unknown): string {
  const fault = faultIn(value, []);
  if (fault) throw errorOf(fault);
  return JSON.stringify(value);
}

export function fromJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const fault = LONG_NUMBER.test(text) && inexactNumberIn(text);
  if (fault) throw errorOf(fault);
  return value;
}

function errorOf({ path, problem }: Fault): Error {
  const steps = path.map((step) =>
    typeof step === 'string' && /^[a-z_]\w*$/i.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return new Error(`$${steps.join('')} ${problem}`);
}

function here(problem: string): Fault {
  return { path: [], problem };
}

/** The path is built on the way back from a fault, so that sound values pay nothing for it. */
function under(step: string | number, { path, problem }: Fault): Fault {
  return { path: [step, ...path], problem };
}

function faultIn(value: unknown, parents: object[]): Fault | undefined {
  if (typeof value === 'string') return value.isWellFormed() ? undefined : here(LONE_SURROGATE);
  if (typeof value === 'boolean' || value === null || Number.isFinite(value)) return undefined;
  if (typeof value !== 'object') {
    const what = typeof value === 'number' || value === undefined ? value : `a ${typeof value}`;
    return here(`is ${what}, which JSON cannot hold.`);
  }
  if (parents.includes(value)) return here('contains itself.');
  parents.push(value);
  const fault = Array.isArray(value) ? faultInArray(value, parents) : faultInObject(value, parents);
  parents.pop();
  return fault;
}

function faultInArray(array: unknown[], parents: object[]): Fault | undefined {
  if (!isPlain(array, Array)) return instanceFault(array);
  for (let index = 0; index < array.length; index++) {
    const fault = faultIn(array[index], parents);
    if (fault) return under(index, fault);
  }
  if (Object.values(array).length === array.length) return undefined;
  return here('is an array with named properties, which JSON leaves out.');
}

function faultInObject(object: object, parents: object[]): Fault | undefined {
  if (!isPlain(object, Object)) return instanceFault(object);
  for (const name in object) {
    const value = (object as Record<string, unknown>)[name];
    // Left out, and so undefined again when it is read.
    if (value === undefined) continue;
    const fault = name.isWellFormed() ? faultIn(value, parents) : here(LONE_SURROGATE);
    if (fault) return under(name, fault);
  }
  for (const symbol of Object.getOwnPropertySymbols(object)) {
    if (Object.prototype.propertyIsEnumerable.call(object, symbol))
      return here('has a symbol as a key, which JSON leaves out.');
  }
  return undefined;
}

/** The name is compared for values of another realm, as under Jest. */
function isPlain(value: object, type: ArrayConstructor | ObjectConstructor): boolean {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === type.prototype || prototype === null) return true;
  return Object.hasOwn(prototype, 'constructor') && prototype.constructor.name === type.name;
}

function instanceFault(value: object): Fault {
  if (value instanceof Date) {
    return here('is a Date, which would come back as text. Store its toISOString(), or use timestamp().');
  }
  const name = value.constructor?.name;
  const what = name && name !== 'Object' ? `is an instance of ${name}` : 'has a prototype of its own';
  return here(
    `${what}, which JSON would not give back. Store plain objects and arrays, or use your own codec.`,
  );
}

/** Any number that a double cannot hold has 16 digits before the point, or 3 in its exponent. */
const LONG_NUMBER = /(?:^|[\s:,[])-?\d{16}|\d[eE][+-]?\d{3,}(?![\w"-])/;
const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|(-?\d[\d.eE+-]*)|[{}[\],]/g;

/** Takes valid JSON. Before Node 21, JSON.parse does not show how a number was written. */
function inexactNumberIn(text: string): Fault | undefined {
  const path: Path = [];
  for (const [token, quoted, colon, number] of text.matchAll(TOKEN)) {
    const last = path.at(-1);
    if (token === '[' || token === '{') path.push(token === '[' ? 0 : '');
    else if (token === ']' || token === '}') path.pop();
    else if (token === ',' && typeof last === 'number') path[path.length - 1] = last + 1;
    else if (quoted && colon) path[path.length - 1] = JSON.parse(quoted);
    else if (number && !isExact(number)) {
      return { path, problem: `is ${number}, which a number cannot hold. Read it with your own codec.` };
    }
  }
  return undefined;
}

/** Fractions are doubles to every client, so only their overflow and underflow count. */
function isExact(literal: string): boolean {
  const value = Number(literal);
  if (!Number.isFinite(value)) return false;
  if (value === 0) return !/^[^eE]*[1-9]/.test(literal);
  const whole = /^(-?\d+)(\.0+)?$/.exec(literal)?.[1];
  // JSON.stringify writes 2 ** 60 with zeros for its last digits, and that must stay readable.
  return whole === undefined || String(value) === whole || BigInt(value) === BigInt(whole);
}
