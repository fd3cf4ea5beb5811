// No hook sees `import 'pg-boss'`. Loading it at start-up would load `pg` too, before the application's own tracer
// could patch that. So it is imported at the process's first call, which `boss.start()` makes ahead of any `work()`.
import { pathToFileURL } from 'node:url';
import type { PackageHook } from '../../manifest/adapter.js';
import { onNextActivity } from '../../telemetry/activity.js';

export function findImportedCopy({ installedAt, importEsModule }: PackageHook): void {
  onNextActivity(() => {
    const filename = installedAt('pg-boss/dist/index.js');
    if (filename) importEsModule(pathToFileURL(filename).href);
  });
}
