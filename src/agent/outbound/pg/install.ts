import { whenLoaded } from '../../package-hook.js';
import { hostInstrumentation, patchClient } from './client.js';
import { patchPool, useConnectionParameters } from './pool.js';

export function installPg(): void {
  hostInstrumentation.watch();
  whenLoaded('pg/lib/connection-parameters.js', useConnectionParameters);
  whenLoaded('pg/lib/client.js', patchClient);
  whenLoaded('pg-pool/index.js', patchPool);
}
