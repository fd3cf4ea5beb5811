// Writes the JSON Schema by which editors check and complete the agent's configuration file.
import { writeFileSync } from 'node:fs';
import { jsonSchema } from '../src/agent/config/schema.js';

writeFileSync(new URL('stormgauge.schema.json', import.meta.url), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
