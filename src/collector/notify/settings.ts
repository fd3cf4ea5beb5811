/** The sections of the collector's configuration that govern incidents, their delivery and their storage. */
import { z } from 'zod';
import { incidentsSection } from '../../analysis/incidents/thresholds.js';
import { storeSection } from '../store/settings.js';
import { receiverSchema } from './receivers.js';

const notify = z.strictObject({
  /** Off on a sharded fleet, where Prometheus owns the alerts. */
  enabled: z.boolean().default(true),
  receivers: z.array(receiverSchema).default([]),
});

export const alertingSections = {
  incidents: incidentsSection.prefault({}),
  notify: notify.prefault({}),
  store: storeSection.prefault({}),
};

export type AlertingSettings = z.output<z.ZodObject<typeof alertingSections>>;
