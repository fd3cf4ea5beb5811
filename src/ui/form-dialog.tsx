import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  submitLabel: string;
  /** Resolves to whether the dialog has done its job, and may close. */
  onSubmit(): Promise<boolean>;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal form that is open for as long as it is drawn. */
export function FormDialog({ title, submitLabel, onSubmit, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: Event) {
    event.preventDefault();
    if (await onSubmit()) dialog.current?.close();
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        <div class="actions">
          <button type="submit" class="primary">
            {submitLabel}
          </button>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}
