/** The sections of the collector's configuration that govern incidents, their delivery and their storage. */
import { z } from 'zod';
import { DEFAULT_THRESHOLDS as DEFAULT, type Thresholds } from '../../analysis/incidents/thresholds.js';
import { duration, share } from '../../conventions/settings-file.js';
import { storeSection } from '../store/settings.js';
import { receiverSchema } from './receivers.js';

const factor = z.number().gt(1, 'expected a factor above 1, such as 1.5');
const pattern = z.string().min(1).default('*');

const ignoredEdge = z
  .strictObject({ caller: pattern, callee: pattern })
  .refine(
    ({ caller, callee }) => caller !== '*' || callee !== '*',
    'this would ignore every edge: name a caller or a callee',
  );

const incidents = z.strictObject({
  amplification: factor.default(DEFAULT.amplification),
  userFailureShare: share.default(DEFAULT.userFailureShare),
  minTraces: z.int().min(1).default(DEFAULT.minTraces),
  arrivalGrowth: factor.default(DEFAULT.arrivalGrowth),
  warningAfter: duration.default(DEFAULT.warningAfterMs),
  resolveAfter: duration.refine((ms) => ms >= 2000, 'expected at least 2s').default(DEFAULT.resolveAfterMs),
  ignore: z.array(ignoredEdge).default([]),
});

const notify = z.strictObject({
  /** Off on a sharded fleet, where Prometheus owns the alerts. */
  enabled: z.boolean().default(true),
  receivers: z.array(receiverSchema).default([]),
});

export const alertingSections = {
  incidents: incidents.prefault({}),
  notify: notify.prefault({}),
  store: storeSection.prefault({}),
};

export type AlertingSettings = z.output<z.ZodObject<typeof alertingSections>>;

export function thresholdsOf({
  warningAfter,
  resolveAfter,
  ...rest
}: AlertingSettings['incidents']): Thresholds {
  return { ...rest, warningAfterMs: warningAfter, resolveAfterMs: resolveAfter };
}
