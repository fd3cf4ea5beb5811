// The entry for `node --import stormgauge/register app.js`, and for `--require`.
import { sharedAgent } from './agent/shared.js';

/** NODE_OPTIONS also reaches the programs that only launch a service. Their own requests are not the service's. */
const LAUNCHER =
  /(?:^|[\\/])(?:npm|npx|yarn|pnpm|corepack|nodemon|tsx)(?:-cli|-[\d.]+)?(?:\.[cm]?js)?$|[\\/]tsx[\\/]dist[\\/]cli\.mjs$/;

/** `stormgauge doctor` would find itself on the metrics port. */
const OWN_COMMAND = /bin[\\/]stormgauge$|stormgauge[\\/]dist[\\/]cli\.js$/;

const [, program = ''] = process.argv;
if (!LAUNCHER.test(program) && !OWN_COMMAND.test(program)) sharedAgent()?.installStandalone();
