// Controls that several screens have.
import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { check, connection, messageOf, Unavailable, type Verdict } from "./api";

export function Dialog(props: { title: string; onClose?: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={props.onClose ?? (() => dialog.current?.showModal())}>
      <h2 id={id}>{props.title}</h2>
      {props.children}
    </dialog>
  );
}

export function Switch(props: { on: boolean; onChange: (on: boolean) => void; children: ComponentChildren }) {
  return (
    <label class="switch">
      <input type="checkbox" checked={props.on} onChange={(event) => props.onChange(event.currentTarget.checked)} />
      {props.children}
    </label>
  );
}

export function Segments<Name extends string>(props: {
  label: string;
  names: Name[];
  chosen: Name;
  onChoose: (name: Name) => void;
}) {
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.names.map((name) => (
        <button type="button" key={name} aria-pressed={name === props.chosen} onClick={() => props.onChoose(name)}>
          {name}
        </button>
      ))}
    </div>
  );
}

export function FileButton(props: { accept?: string; onFiles: (files: File[]) => void; children: ComponentChildren }) {
  return (
    <label class="button">
      {props.children}
      <input
        class="unseen"
        type="file"
        multiple
        accept={props.accept}
        onChange={({ currentTarget: input }) => {
          props.onFiles([...(input.files ?? [])]);
          input.value = "";
        }}
      />
    </label>
  );
}

/** Asks the server about a schema, a moment after each change. */
export function SchemaVerdict({ schema, id }: { schema: string; id: string }) {
  const verdict = useSignal<Verdict | string | undefined>(undefined);
  const reachable = connection.value === "up";
  useEffect(() => {
    const stop = new AbortController();
    const timer = setTimeout(() => {
      check(schema, undefined, stop.signal).then(
        (found) => (verdict.value = found),
        (error: unknown) => {
          if (!stop.signal.aborted && !(error instanceof Unavailable)) verdict.value = messageOf(error);
        },
      );
    }, 250);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [schema, reachable]);
  const found = verdict.value;
  return (
    <div id={id} role="status" class="verdict">
      {typeof found === "string" && <p class="error">{found}</p>}
      {typeof found === "object" &&
        found.warnings.map((warning) => (
          <p key={warning} class="warning">
            {warning}
          </p>
        ))}
      {typeof found === "object" && found.warnings.length === 0 && <p class="good">The schema is valid.</p>}
    </div>
  );
}
