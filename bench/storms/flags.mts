import { InvalidArgumentError } from 'commander';

export function whole(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1.');
}

export function namesFrom(known: string[]) {
  return (list: string) => {
    if (list.split(',').every((name) => known.includes(name))) return list.split(',');
    throw new InvalidArgumentError(`Choose from ${[...new Set(known)].join(', ')}.`);
  };
}
