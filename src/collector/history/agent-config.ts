/** The lines of an agent's file that follow a verdict. Written by hand, since there may be thousands to an answer. */
import { OTHER } from '../../analysis/names/service.js';
import type { ProtectionRow } from '../api-types.js';
import type { EvidenceRecord } from './evidence.js';

type Judged = Pick<ProtectionRow, 'service' | 'dependency' | 'mode' | 'verdict'> &
  Pick<EvidenceRecord, 'addresses' | 'isConfigured'>;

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
  const entries = rows.flatMap(({ dependency, addresses, isConfigured }) => {
    const name = scalar(dependency ?? '');
    if (isConfigured) return `  ${name}: # add to the entry that the file has\n    mode: ${mode}\n`;
    const match = addresses.filter((address) => ADDRESS.test(address)).sort();
    if (match.length === 0 || dependency === OTHER) return [];
    return `  ${name}:\n    match: [${match.map(scalar).join(', ')}]\n    mode: ${mode}\n`;
  });
  if (entries.length === 0) return null;
  return `dependencies:\n${entries.join('')}`;
}

/** A JSON string is also a YAML one. */
function scalar(text: string): string {
  return /^(?!(true|false|null)$)[a-z][\w.-]*$/i.test(text) ? text : JSON.stringify(text);
}
