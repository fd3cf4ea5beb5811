// What a chart is drawn from.

export const STEP_MS = 1000;

/** The value of the second that begins at `atMs`. With `base` it is stacked on that much of another series. */
export interface Step {
  atMs: number;
  value: number;
  base?: number;
}

export interface Series {
  label: string;
  /** Classes: a tone, and one of `block` (filled), `dashed` or `dotted`. */
  style: string;
  /** In order of time. A second with no step is left blank. */
  steps: Step[];
}

/** A shaded period: one with no data, or one in which a fault applied. */
export interface Band {
  kind: 'gap' | 'fault';
  fromMs: number;
  toMs: number;
  label?: string;
}

export interface Mark {
  atMs: number;
  label: string;
}

/** The stretches with no second missing. Each ends with a copy of its last step, which gives that step its width. */
export function runsOf(steps: Step[]): Step[][] {
  const runs: Step[][] = [];
  for (const step of steps) {
    const run = runs.at(-1);
    const last = run?.at(-1);
    if (run && last && step.atMs - last.atMs <= STEP_MS) run.push(step);
    else runs.push([step]);
  }
  return runs.map((run) => [
    ...run,
    ...run.slice(-1).map((last) => ({ ...last, atMs: last.atMs + STEP_MS })),
  ]);
}
