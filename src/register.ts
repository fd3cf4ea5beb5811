// The entry for `node --import stormgauge/register app.js`, and for `--require`.
import { sharedAgent } from './agent/shared.js';

/** NODE_OPTIONS also reaches the programs that only launch a service, and they must not take its metrics port. */
const LAUNCHER =
  /(?:^|[\\/])(?:npm|npx|yarn|pnpm|corepack|nodemon|tsx)(?:-cli|-[\d.]+)?(?:\.[cm]?js)?$|[\\/]tsx[\\/]dist[\\/]cli\.mjs$/;

if (!LAUNCHER.test(process.argv[1] ?? '')) sharedAgent()?.installStandalone();
