// The examples of docs/recipes.md, which tests run as they are written.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './agent-process.js';

/** The first example that contains `text`. */
export function recipe(text) {
  const examples = readFileSync(join(ROOT, 'docs/recipes.md'), 'utf8').matchAll(/```\w+\n(.*?)```/gs);
  const found = [...examples].find(([, code]) => code.includes(text));
  if (!found) throw new Error(`No example in docs/recipes.md has "${text}".`);
  return found[1];
}
