import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { ActionButton } from './action-button.js';

interface Props {
  title: string;
  submitLabel: string;
  /** What was submitted waits for an answer. */
  isBusy?: boolean;
  /** Resolves to whether the dialog has done its job, and may close. */
  onSubmit(): Promise<boolean>;
  onClose(): void;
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
    if (await onSubmit()) dialog.current?.close();
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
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
