import type { ButtonHTMLAttributes } from 'preact';

interface Props extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, 'onClick'> {
  /** The button's request is waiting for an answer. */
  isBusy: boolean;
  /** The change has been made already. The button is then `aria-disabled`, since `disabled` would drop the focus. */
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
