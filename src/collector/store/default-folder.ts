/** Where `collect` keeps its data when it is given no folder. */
import { join } from 'node:path';
import { FolderInUseError, lockFolder } from './folder-lock.js';

/**
 * The port tells one machine's collectors apart, so that each finds its own data again. Those that share
 * a port number, on different addresses or with `--port 0`, take the first folder that is free.
 * Throws if the platform's place for state cannot be written.
 */
export async function defaultFolder(port: number): Promise<string> {
  const { default: envPaths } = await import('env-paths');
  const paths = envPaths('stormgauge', { suffix: '' });
  // Only XDG has a directory for state, which env-paths calls `log`.
  const state = process.platform === 'darwin' || process.platform === 'win32' ? paths.data : paths.log;
  for (let count = 1; ; count++) {
    const folder = join(state, count === 1 ? `port-${port}` : `port-${port}-${count}`);
    try {
      const unlock = lockFolder(folder);
      unlock();
      return folder;
    } catch (error) {
      if (!(error instanceof FolderInUseError)) throw error;
    }
  }
}
