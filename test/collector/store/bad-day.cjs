// Loaded into a collector's process. It steps the wall clock and fills the disk, at the start and when told to.
const { execFileSync } = require('node:child_process');

const trueNow = Date.now;

function apply({ offsetMs, isDiskFull }) {
  Date.now = () => trueNow() + offsetMs;
  // With a size limit of 0, every write to a file fails, and reading still works.
  execFileSync(process.env.PRLIMIT, [
    '--pid',
    String(process.pid),
    `--fsize=${isDiskFull ? 0 : 'unlimited'}:`,
  ]);
}

apply(JSON.parse(process.env.BAD_DAY));
process.on('message', (state) => {
  apply(state);
  process.send('applied');
});
process.channel.unref();
