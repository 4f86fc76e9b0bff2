// Catches mistakes in paths that users type. No shell expands a path in a configuration file or an environment
// variable, so `~/x` would create a folder named `~`.
import { quote } from './errors.js';

/** `${DIR}`, Kubernetes' `$(DIR)`, `$DIR`, and `$dir` at the start of a name. `c$` and `a$b` are plain names. */
const VARIABLE = /\$\{[^}]*\}?|\$\([^)]*\)?|\$[A-Z_]\w*|(?<![^/])\$[a-z]\w*/;

/** Returns a phrase that says why the path is probably a mistake, or undefined if it looks fine. */
export function pathProblem(path: string): string | undefined {
  const variable = VARIABLE.exec(path)?.[0];
  if (variable) return `holds ${quote(variable)}, but variables are not expanded. Write the path in full`;
  if (path.startsWith('~')) return 'starts with ~, which is not expanded. Write the path in full';
  if (path !== path.trim()) return 'starts or ends with a space or a line break. Remove it';
  if (/^["']/.test(path)) return 'has quotes that would be part of the name. Remove them';
  if (/^(file:|unix:|[a-z\d]+:\/\/)/i.test(path)) return 'must be a path, and not a URL';
  return undefined;
}
