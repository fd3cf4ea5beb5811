/** Runs one benchmark by name. Each prints its table, and sets exit code 1 on a missed target. */
const NAMES = [
  'storms',
  'engine',
  'accuracy',
  'collector',
  'overhead',
  'workloads',
  'shedding',
  'simulation',
  'detection',
  'restarts',
  'files',
  'everyday',
  'estate',
  'fleet',
  'page',
  'prediction',
  'trials',
  'mechanisms',
];

const [name] = process.argv.splice(2, 1);
if (name && NAMES.includes(name)) await import(`./${name}.mts`);
else {
  console.error(`Usage: npm run bench -- ${NAMES.join('|')}`);
  process.exitCode = 2;
}
