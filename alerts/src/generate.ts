import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RULE_FILES } from './files.js';

for (const [name, text] of Object.entries(RULE_FILES)) {
  writeFileSync(join(__dirname, '..', name), text);
  console.log(`Wrote alerts/${name}`);
}
