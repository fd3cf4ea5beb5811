import { collector } from './collector.js';
import { fleet } from './fleet.js';
import { reference } from './reference.js';
import { service } from './service.js';

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

/** The text of each generated file, by its path from the package's root. */
export const GENERATED_FILES = {
  'dashboards/fleet.json': json(fleet),
  'dashboards/service.json': json(service),
  'dashboards/collector.json': json(collector),
  'docs/metrics.md': reference(),
};
