import { join } from 'node:path';

/** The build's output. The path goes by way of the package's root, so that tests running from `src/` find it too. */
export const DIST = join(__dirname, '../../dist');
