// From a configuration file's text to the settings that the agent runs on.
import type { z } from 'zod';
import { parseSettings } from '../../conventions/settings-file.js';
import { resolveBudget, resolveSettings } from '../../policy/settings.js';
import { optionsOf } from '../../policy/settings-schema.js';
import { parseMatch } from './match.js';
import { fileSchema } from './schema.js';
import type { AgentSettings, Mode } from './settings.js';

const agentSchema = fileSchema.superRefine((file, context) => {
  for (const [name, { match }] of Object.entries(file.dependencies ?? {}))
    if (match === undefined && !parseMatch(name))
      context.addIssue({
        code: 'custom',
        path: ['dependencies', name],
        message: 'its name is not an address. Add a match, such as "match: api.internal:8080".',
      });
});

const matchesOf = (texts: string | string[]) => [texts].flat().flatMap((text) => parseMatch(text) ?? []);

/** `fallbackMode` applies when the file names none. Throws a SettingsError that lists every mistake. */
export function parseAgentSettings(text: string, fileName: string, fallbackMode: Mode): AgentSettings {
  return agentSettingsOf(parseSettings(text, agentSchema, fileName), fallbackMode);
}

export function agentSettingsOf(file: z.output<typeof agentSchema>, fallbackMode: Mode): AgentSettings {
  const mode = file.mode ?? fallbackMode;
  const defaults = optionsOf(file.defaults ?? {});
  return {
    mode,
    defaults: resolveSettings(defaults),
    dependencies: Object.entries(file.dependencies ?? {}).map(([name, dependency]) => ({
      name,
      matches: matchesOf(dependency.match ?? name),
      // `off` at the top is the kill switch: it overrides every dependency's own mode.
      mode: mode === 'off' ? mode : (dependency.mode ?? mode),
      policy: resolveSettings(defaults, optionsOf(dependency)),
      cooperate: dependency.cooperate,
    })),
    overallBudget: file.overallBudget && resolveBudget(file.overallBudget),
    ownHosts: matchesOf(file.ownHosts ?? []),
    inbound: file.inbound ?? {},
  };
}
