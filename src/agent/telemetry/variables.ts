// OpenTelemetry's variables that hold a list of names, or a number.
import { warnOnce } from '../warn.js';

/** In lower case, each once. Undefined if there is none. */
export function listedIn(variable: string): string[] | undefined {
  const names = (process.env[variable] ?? '').split(',').map((name) => name.trim().toLowerCase());
  const listed = [...new Set(names)].filter(Boolean);
  return listed.length > 0 ? listed : undefined;
}

/** The choices that a variable names, after a warning for any name that is not one. Undefined if it is unset. */
export function chosenBy<Choice>(variable: string, choices: Record<string, Choice>): Choice[] | undefined {
  const names = listedIn(variable);
  const unknown = names?.filter((name) => name !== 'none' && !Object.hasOwn(choices, name)) ?? [];
  if (unknown.length > 0)
    warnOnce(
      variable,
      `${variable} is "${process.env[variable]}", but the agent has no ${unknown.join(' or ')}; ` +
        `use ${Object.keys(choices).join(', ')} or none.`,
    );
  return names?.flatMap((name) => (Object.hasOwn(choices, name) ? [choices[name] as Choice] : []));
}

/** Undefined unless it is a number, and at least `least`. */
export function numberIn(variable: string, least = 1): number | undefined {
  const number = Number(process.env[variable]?.trim() || Number.NaN);
  return number >= least ? number : undefined;
}
