import type { ButtonHTMLAttributes } from 'preact';

interface Props extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, 'onClick'> {
  /** Its request waits for an answer. */
  isBusy: boolean;
  /** What it does is done already. It is not `disabled`, which would drop the focus. */
  isDone?: boolean;
  onPress?(): void;
}

/** A button that changes something on the collector. */
export function ActionButton({ isBusy, isDone = false, onPress, ...rest }: Props) {
  function onClick(event: MouseEvent) {
    // The second click of a double click may fall on a button that has just moved under the pointer.
    if (isBusy || isDone || event.detail > 1) event.preventDefault();
    else onPress?.();
  }
  return (
    <button type="button" {...rest} aria-busy={isBusy} aria-disabled={isBusy || isDone} onClick={onClick} />
  );
}
