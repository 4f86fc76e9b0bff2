// A misspelled variable would leave a server without its checkpoints or its authentication, and nobody would notice.
import { quote } from '../../base/errors.js';
import { usageError } from '../failure.js';
import { SETTING_NAMES, type Settings, variableOf } from './settings.js';

const PREFIX = 'EBBSTORE';
const SETTING_VARIABLES = SETTING_NAMES.map(variableOf);
/** Read by the other commands and by the clients' samples, which often share the server's environment. */
const CLIENT_VARIABLE = /^EBBSTORE_(SERVER|ADDRESS|TOKEN|TOKEN_FILE|CLIENT_(TIMEOUT|TLS|CA|CERT|KEY))$/;
/** Matches NAME=VALUE as Kubernetes and Docker links set it for a service named ebbstore or ebbstore-anything. */
const SERVICE_LINK =
  /^\w+_(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp):\/\/|NAME=\/|ENV_[^=]+=)/;
/** Words of the settings that are too common to show that a setting was meant. */
const COMMON_WORDS = ['HOST', 'CLIENT', 'GROUP', 'KEY', 'ON', 'MIN', 'MAX'];
const MAX_TYPOS = 2;

/** Throws for a near miss of a setting's variable. Returns the other EBBSTORE_* variables that nothing reads. */
export function checkVariables({ tokens, tlsClientCa }: Settings): string[] {
  const token = ['EBBSTORE_TOKEN', 'EBBSTORE_TOKEN_FILE'].find((name) => process.env[name]);
  if (token && !tokens && !tlsClientCa) {
    throw usageError(
      `${token} is what a client sends, and this server would ask for no token. ` +
        'Name a file of tokens with --tokens or EBBSTORE_TOKENS, or unset the variable.',
    );
  }
  const unread: string[] = [];
  for (const [name, value] of Object.entries(process.env)) {
    const isKnown = SETTING_VARIABLES.includes(name) || CLIENT_VARIABLE.test(name);
    if (!value || isKnown || SERVICE_LINK.test(`${name}=${value}`)) continue;
    const [prefix = '', ...words] = wordsOf(name);
    if (editDistance(prefix, PREFIX) > 1) continue;
    const meant = nearestSetting(words);
    if (meant) throw usageError(`The variable ${quote(name)} is not a setting. Did you mean ${meant}?`);
    unread.push(name);
  }
  return unread;
}

/** Splits a variable's name into words, in capitals and in the singular. */
function wordsOf(variable: string): string[] {
  const name = variable.toUpperCase().replace(/^EBB[_-]STORE/, PREFIX);
  return name.split(/[_\W]+/).map((word) => word.replace(/(?<=\w{3})S$/, ''));
}

/** Returns the closest setting's variable, among those that are a few typos away or share a word with `typed`. */
function nearestSetting(typed: readonly string[]): string | undefined {
  const candidates = SETTING_VARIABLES.flatMap((variable) => {
    const words = wordsOf(variable).slice(1);
    const typos = editDistance(typed.join(''), words.join(''));
    const isMistyped = typos <= Math.min(MAX_TYPOS, words.join('').length / 3);
    const sharesWord = words.some((word) => typed.includes(word) && !COMMON_WORDS.includes(word));
    // With a single typo, the mistyped word does not count as missing.
    const missingWords = typos <= 1 ? 0 : words.filter((word) => !typed.includes(word)).length;
    return isMistyped || sharesWord ? { variable, missingWords, typos } : [];
  });
  return candidates.sort((a, b) => a.missingWords - b.missingWords || a.typos - b.typos)[0]?.variable;
}

/** The Levenshtein distance, in which swapping two neighbours counts as one edit. */
function editDistance(a: string, b: string): number {
  const rows: number[][] = [];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Infinity;
  for (let i = 0; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const replaced = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Infinity;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, replaced, swapped));
    }
  }
  return at(a.length, b.length);
}
