import { join } from 'node:path';

/** Named from the package's root, so that it is also found by code that runs from source. */
export const DIST = join(__dirname, '../../dist');
