// Reads a configuration file exactly as the agent does.
import { parseAgentSettings } from '../../agent/config/parse.js';
import type { AgentSettings } from '../../agent/config/settings.js';
import { SettingsError } from '../../conventions/settings-file.js';
import { readSettingsFile } from '../files.js';
import { UsageError } from '../usage-error.js';
import { type Check, checksOn, variable } from './check.js';
import { modeFromEnvironment } from './environment.js';

const check = checksOn('configuration');

export function checkConfiguration(path: string): { checks: Check[]; settings?: AgentSettings } {
  return readSettingsFile(path, (text) => {
    try {
      const settings = parseAgentSettings(text, path, modeFromEnvironment());
      return {
        settings,
        checks: [check('ok', `${path} is valid. Its mode is ${settings.mode}.`), ...doubts(settings)],
      };
    } catch (error) {
      if (!(error instanceof SettingsError)) throw error;
      return { checks: error.message.split('\n').map((mistake) => check('fail', mistake)) };
    }
  });
}

/** A file that only the environment names may be the very reason for seeing nothing, so the other checks go on. */
export function checkConfiguredFile(): ReturnType<typeof checkConfiguration> | undefined {
  const path = variable('STORMGAUGE_CONFIG');
  try {
    return path === undefined ? undefined : checkConfiguration(path);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { checks: [check('fail', `STORMGAUGE_CONFIG names ${error.message}`)] };
  }
}

/** What is valid, but cannot do what it seems to ask. */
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
  return messages.map((message) => check('warn', message));
}
