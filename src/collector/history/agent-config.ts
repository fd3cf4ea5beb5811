/**
 * The YAML that would set a service's modes as the verdicts advise. It is built as text and not with `yaml`, for speed:
 * one answer may hold thousands.
 */
import { OTHER } from '../../analysis/names/service.js';
import type { ProtectionRow } from '../api-types.js';
import type { EvidenceRecord } from './evidence.js';

interface Judged {
  row: Pick<ProtectionRow, 'dependency' | 'mode' | 'verdict'>;
  record: Pick<EvidenceRecord, 'addresses' | 'isConfigured'>;
}

const ADDRESS = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;

/** `all` are the rows of one service. Null if none of them is safe to switch, and none costly. */
export function agentConfig(all: Judged[]): string | null {
  if (!all.some(({ row }) => row.verdict.kind === 'safe' || row.verdict.kind === 'costly')) return null;
  // The file's top-level mode governs inbound defences. Each dependency states its own mode, so that it does not
  // inherit that one.
  const inbound = all.find(({ row }) => row.dependency === null);
  const entries = all.flatMap(entryOf).sort();
  const block = [
    inbound ? `mode: ${modeFor(inbound)}\n` : '',
    entries.length > 0 ? `dependencies:\n${entries.join('')}` : '',
  ];
  return block.join('') || null;
}

function modeFor({ row: { verdict, mode } }: Judged): ProtectionRow['mode'] {
  return verdict.kind === 'safe' ? 'protect' : verdict.kind === 'costly' ? 'observe' : mode;
}

function entryOf(judged: Judged): string[] {
  const { row, record } = judged;
  const match = record.addresses.filter((address) => ADDRESS.test(address)).sort();
  if (row.dependency === null || row.dependency === OTHER || (match.length === 0 && !record.isConfigured))
    return [];
  const lines = [
    `  ${scalar(row.dependency)}:${record.isConfigured ? ' # your file has this entry: keep its match and its policy' : ''}`,
    ...(match.length > 0 ? [`    match: [${match.map(scalar).join(', ')}]`] : []),
    `    mode: ${modeFor(judged)}`,
  ];
  return [`${lines.join('\n')}\n`];
}

/** Quotes the text if YAML needs that. A JSON string is also a YAML string. */
function scalar(text: string): string {
  return /^(?!(true|false|null)$)[a-z][\w.-]*$/i.test(text) ? text : JSON.stringify(text);
}
