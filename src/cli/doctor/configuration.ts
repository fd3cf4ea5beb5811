// Reads a configuration file exactly as the agent does.
import { parseAgentSettings } from '../../agent/config/parse.js';
import type { AgentSettings } from '../../agent/config/settings.js';
import { SettingsError } from '../../conventions/settings-file.js';
import { UsageError } from '../../conventions/usage-error.js';
import { readSettingsFile } from '../files.js';
import { type Check, fail, ok, warn } from './check.js';
import { modeFromEnvironment } from './environment.js';

/**
 * A mistake inside the file is a failed check. A file that cannot be read ends the command if the user named it. If
 * STORMGAUGE_CONFIG did, it may be why the agent shows nothing, so that is a failed check too.
 */
export function checkConfiguration(
  path: string,
  isNamed: boolean,
): { checks: Check[]; settings?: AgentSettings } {
  try {
    const settings = readSettingsFile(path, (text) => parseAgentSettings(text, path, modeFromEnvironment()));
    return { settings, checks: [ok(`${path} is valid. Its mode is ${settings.mode}.`), ...doubts(settings)] };
  } catch (error) {
    if (error instanceof SettingsError) return { checks: error.message.split('\n').map(fail) };
    if (isNamed || !(error instanceof UsageError)) throw error;
    return { checks: [fail(`STORMGAUGE_CONFIG names ${error.message}`)] };
  }
}

/** Settings that are valid, but that another setting overrides. */
function doubts({ defaults, dependencies }: AgentSettings): Check[] {
  const messages: string[] = [];
  const owners = new Map<string, string>();
  for (const { name, policy } of [{ name: 'defaults', policy: defaults }, ...dependencies]) {
    const { retry, timeoutMs, deadlineMs } = policy;
    if (retry.attempts > retry.limit)
      messages.push(
        `${name}: retry.limit (${retry.limit}) cuts retry.attempts (${retry.attempts}) short. Lower one or raise the other.`,
      );
    if (Number.isFinite(timeoutMs) && timeoutMs > deadlineMs)
      messages.push(`${name}: the deadline always comes before the timeout. Make the timeout the shorter.`);
  }
  for (const { name, matches } of dependencies)
    for (const match of matches) {
      const owner = owners.get(JSON.stringify(match)) ?? name;
      owners.set(JSON.stringify(match), owner);
      if (owner !== name)
        messages.push(`${name}: ${owner} has the same match and takes its calls. Narrow one of them.`);
    }
  return messages.map(warn);
}
