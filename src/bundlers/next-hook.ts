// Next.js compiles this into its `instrumentation` file, and calls `register` as a server starts.

export function register(): void {
  // The Edge runtime has no Node modules. Its build drops the `require`, since the condition is a constant there.
  // A standalone server does not set the variable at all.
  if (process.env.NEXT_RUNTIME !== 'edge') require('stormgauge-agent/register');
}
