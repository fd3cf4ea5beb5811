/** The `store` section of the collector's configuration: how much is kept, and for how long. */
import { z } from 'zod';
import { duration } from '../../conventions/settings-file.js';
import { size } from '../limits.js';

export const storeSection = z.strictObject({
  retention: duration.refine((ms) => ms >= 60_000, 'expected at least 1m').prefault('30d'),
  maxIncidents: z.int().min(1).max(10_000).default(500),
  /** Bounds evidence, findings, their example traces and chains together. */
  historySize: size.prefault('64MiB'),
});

export type StoreSettings = z.output<typeof storeSection>;
