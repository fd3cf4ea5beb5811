/** The lines of an agent's file that follow a verdict. Written by hand, since there may be thousands to an answer. */
import { OTHER } from '../../analysis/names/service.js';
import type { ProtectionRow } from '../api-types.js';

type Judged = Pick<ProtectionRow, 'service' | 'dependency' | 'mode' | 'verdict'> & { addresses: string[] };

const ADDRESS = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;

export function agentConfig(row: Judged, all: Judged[]): string | null {
  const { kind } = row.verdict;
  if (row.dependency !== null) {
    if (kind === 'costly') return dependencies([row], 'observe');
    return kind === 'safe' && row.mode === 'observe' ? dependencies([row], 'protect') : null;
  }
  if (kind !== 'safe' || row.mode !== 'observe') return null;
  // Inbound defences follow the file's own mode, which would take every dependency with it.
  const unproven = all.filter(
    ({ service, dependency, mode, verdict }) =>
      service === row.service && dependency !== null && mode === 'observe' && verdict.kind !== 'safe',
  );
  return `mode: protect\n${dependencies(unproven, 'observe') ?? ''}`;
}

function dependencies(rows: Judged[], mode: ProtectionRow['mode']): string | null {
  const entries = rows.flatMap(({ dependency, addresses }) => {
    const match = addresses.filter((address) => ADDRESS.test(address)).sort();
    if (match.length === 0 || dependency === OTHER) return [];
    return `  ${scalar(dependency ?? '')}:\n    match: [${match.map(scalar).join(', ')}]\n    mode: ${mode}\n`;
  });
  if (entries.length === 0) return null;
  return `dependencies: # if the file already names an address, set the mode there\n${entries.join('')}`;
}

/** A JSON string is also a YAML one. */
function scalar(text: string): string {
  return /^(?!(true|false|null)$)[a-z][\w.-]*$/i.test(text) ? text : JSON.stringify(text);
}
