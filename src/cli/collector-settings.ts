import { type Settings, settingsSchema } from '../collector/settings.js';
import { parseSettings } from '../conventions/settings-file.js';
import { readSettingsFile } from './files.js';

/** The collector's file, or its defaults. Each command checks all of it, so that any of them catches a misspelt key. */
export function readCollectorSettings(path: string | undefined): Settings {
  if (path === undefined) return settingsSchema.parse({});
  return readSettingsFile(path, (text, name) => parseSettings(text, settingsSchema, name));
}
