/** The topologies that ship with the package, which `simulate` takes by name. */
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { nearest } from '../../conventions/nearest.js';
import { UsageError } from '../../conventions/usage-error.js';
import { parseTopology } from '../../drill/simulation/topology.js';
import { readSettingsFile } from '../files.js';
import type { Screen } from '../screen.js';

const FOLDER = join(__dirname, '../../../examples/simulations');

const names = () => readdirSync(FOLDER).map((file) => basename(file, '.yaml'));
const pathOf = (name: string) => join(FOLDER, `${name}.yaml`);

/** A file of that name comes before an example. */
export function findTopology(given: string): string {
  if (existsSync(given) || /[./\\]/.test(given)) return given;
  if (names().includes(given.toLowerCase())) return pathOf(given.toLowerCase());
  const meant = nearest(given, names());
  const advice = meant ? `Did you mean "${meant}"?` : `The examples are ${names().join(', ')}.`;
  throw new UsageError(`${given}: no such file or example. ${advice}`);
}

export function listExamples(screen: Screen): void {
  screen.say('Give a topology file, or the name of an example:');
  screen.line();
  screen.facts(
    names().map((name) => [name, readSettingsFile(pathOf(name), parseTopology).title ?? '']),
    '  ',
  );
}
