import type { Analysis } from '../analysis/analysis.js';
import type { Access } from './access.js';
import type { Control } from './control/control.js';
import type { History } from './history/history.js';
import type { Intake } from './ingest/intake.js';
import type { Log } from './log.js';
import type { Alerting } from './notify/alerting.js';
import type { Settings } from './settings.js';
import type { Store } from './store/store.js';
import type { Watch } from './watch.js';

/** The parts of a running collector. Each owns its state, and `serve/` reads it from them. */
export interface Parts {
  settings: Settings;
  log: Log;
  access: Access;
  store: Store;
  intake: Intake;
  analysis: Analysis;
  watch: Watch;
  alerting: Alerting;
  history: History;
  control: Control;
}
