/** The collector's configuration file. Every key is optional, and no secret is written in it. */
import { z } from 'zod';
import { acceptedFindings } from '../analysis/findings/accepted.js';
import { DEFAULT_OPTIONS } from '../analysis/options.js';
import { duration } from '../conventions/settings-file.js';
import { limitsSection } from './limits.js';
import { alertingSections } from './notify/settings.js';

export const settingsSchema = z
  .strictObject({
    // An address copied from the open page ends in the view that was on show.
    externalUrl: z
      .url({ protocol: /^https?$/ })
      .transform((url) => url.replace(/\/*([?#].*)?$/, ''))
      .optional(),
    allowedHosts: z.array(z.string().min(1)).default([]),
    settleTime: duration.default(DEFAULT_OPTIONS.settleMs),
    lingerTime: duration.default(0),
    limits: limitsSection.prefault({}),
    accepted: acceptedFindings,
    ...alertingSections,
  })
  .transform(({ settleTime, lingerTime, ...rest }) => ({
    ...rest,
    settleMs: settleTime,
    lingerMs: lingerTime,
  }));

export type Settings = z.output<typeof settingsSchema>;
