import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { ActionButton } from './action-button.js';

interface Props {
  title: string;
  submitLabel: string;
  /** What was submitted waits for an answer. */
  isBusy?: boolean;
  /** `field` gives a text field's trimmed value. The dialog closes if this returns true. */
  onSubmit(field: (name: string) => string): boolean | Promise<boolean>;
  /** `isDone` is false if it was cancelled. */
  onClose(isDone: boolean): void;
  children: ComponentChildren;
}

/** A modal form that is open for as long as it is drawn. */
export function FormDialog({ title, submitLabel, isBusy = false, onSubmit, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: Event) {
    event.preventDefault();
    // A dialog may be drawn inside another's form.
    event.stopPropagation();
    const fields = new FormData(event.target as HTMLFormElement);
    if (await onSubmit((name) => String(fields.get(name)).trim())) dialog.current?.close('done');
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={() => onClose(dialog.current?.returnValue === 'done')}>
      <form class="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        <div class="actions">
          <ActionButton type="submit" class="primary" isBusy={isBusy}>
            {submitLabel}
          </ActionButton>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}
