import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GENERATED_FILES } from './files.js';

for (const [path, text] of Object.entries(GENERATED_FILES)) {
  writeFileSync(join(__dirname, '../..', path), text);
  console.log(`Wrote ${path}`);
}
