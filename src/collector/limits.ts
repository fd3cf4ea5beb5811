/** Everything that bounds the collector's memory and time. A key here is also the `limit` label that counts its hits. */
import { z } from 'zod';
import { DEFAULT_OPTIONS } from '../analysis/options.js';
import { duration } from '../conventions/settings-file.js';
import { DEFAULT_DECODE_LIMITS } from '../traces/batch.js';

const MIB = 2 ** 20;
const UNITS: Record<string, number> = {
  b: 1,
  kb: 1e3,
  kib: 2 ** 10,
  mb: 1e6,
  mib: MIB,
  gb: 1e9,
  gib: 2 ** 30,
};

export const size = z.unknown().transform((value, context) => {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) *([a-z]*)$/i.exec(String(value).trim()) ?? [];
  const bytes = Math.round(Number(amount) * (UNITS[unit.toLowerCase() || 'b'] ?? Number.NaN));
  if (bytes >= 1024 && bytes <= 4096 * MIB) return bytes;
  context.addIssue({ code: 'custom', message: 'expected a size from 1KiB to 4GiB, such as 16MiB' });
  return z.NEVER;
});

export function sizeText(bytes: number): string {
  return bytes % MIB === 0 ? `${bytes / MIB} MiB` : `${bytes} bytes`;
}

const count = z.int().positive();
const time = duration.refine((ms) => ms > 0 && ms < 2 ** 31, 'expected more than 0s and at most 24d');

export const limitsSection = z
  .strictObject({
    requestBytes: size.default(16 * MIB),
    inflightBytes: size.default(64 * MIB),
    queueTime: time.default(1000),
    uploadTime: time.default(30_000),
    attributeDepth: count.max(1000).default(DEFAULT_DECODE_LIMITS.maxAttributeDepth),
    attributeLength: count.default(DEFAULT_DECODE_LIMITS.maxAttributeLength),
    spans: count.default(DEFAULT_OPTIONS.maxSpans),
    holdTime: time.default(DEFAULT_OPTIONS.keepMs),
    services: count.default(DEFAULT_OPTIONS.maxServices),
    edges: count.default(DEFAULT_OPTIONS.maxEdges),
    flows: count.default(DEFAULT_OPTIONS.maxFlows),
    series: count.default(50_000),
    idleTime: time.default(DEFAULT_OPTIONS.idleMs),
  })
  .refine(({ requestBytes, inflightBytes }) => inflightBytes >= requestBytes, {
    path: ['inflightBytes'],
    message: 'must be at least limits.requestBytes, or a large request would be retried for ever',
  })
  .transform(({ queueTime, uploadTime, holdTime, idleTime, ...rest }) => ({
    ...rest,
    queueMs: queueTime,
    uploadMs: uploadTime,
    keepMs: holdTime,
    idleMs: idleTime,
  }));

export type Limits = z.output<typeof limitsSection>;
