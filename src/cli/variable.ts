/** An environment variable's value. A blank one counts as unset, as it does for the agent. */
export const variable = (name: string) => process.env[name]?.trim() || undefined;
