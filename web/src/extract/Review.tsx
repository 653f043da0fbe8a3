// One document beside its values, each of which can be confirmed or corrected.
import { signal, useSignal } from "@preact/signals";
import { useEffect, useId, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { messageOf } from "../api";
import { CodeButton } from "../CodeButton";
import { documents, enqueue, remove, requestFor, review, selection, type Doc } from "./documents";
import { doubt, doubtsOf, isBelow, isReviewed, labelOf, textOf, valuesOf, type Extracted } from "./record";
import { schema } from "./schema";

/** While it is set, the editor of the selected value takes the focus. */
export const wantsEditor = signal(false);

/** Goes to the least likely value of all that is left. Returns whether there is one. */
export function reviewNext(): boolean {
  const doubts = documents.value.flatMap(({ id, record }) =>
    doubtsOf(record)
      .slice(0, 1)
      .map(([pointer, { confidence }]) => ({ id, pointer, confidence })),
  );
  const [next] = doubts.sort((one, other) => one.confidence - other.confidence);
  if (next) selection.value = { id: next.id, pointer: next.pointer };
  return (wantsEditor.value = next !== undefined);
}

function backToTable() {
  document.querySelector<HTMLElement>('[role="grid"] [tabindex="0"]')?.focus();
}

function Value({ doc, record, pointer, value }: { doc: Doc; record: Extracted; pointer: string; value: unknown }) {
  const typed = useSignal<string | undefined>(undefined);
  const complaint = useSignal("");
  const input = useRef<HTMLTextAreaElement>(null);
  const id = useId();
  const current = selection.value?.pointer === pointer;
  const confidence = record.fields[pointer]?.confidence;
  const reviewed = isReviewed(record, pointer);
  const doubtful = !reviewed && confidence !== undefined && confidence < doubt;
  useLayoutEffect(() => {
    if (!current || !wantsEditor.value) return;
    wantsEditor.value = false;
    input.current?.focus();
    input.current?.select();
  }, [current, wantsEditor.value]);

  const reset = () => {
    typed.value = undefined;
    complaint.value = "";
  };
  const commit = async () => {
    try {
      await review(doc, pointer, typed.value);
      reset();
      if (!doubtful || !reviewNext()) backToTable();
    } catch (error) {
      complaint.value = messageOf(error);
    }
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Escape") {
      reset();
      backToTable();
    } else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      void commit();
    }
  };
  return (
    <li class={current ? "value current" : "value"}>
      <label for={id}>{labelOf(pointer)}</label>
      {typed.value !== undefined ? (
        <span class="tag">Enter saves</span>
      ) : reviewed ? (
        <span class="tag fine">Reviewed</span>
      ) : (
        confidence !== undefined && (
          <span class={doubtful ? "tag doubt" : "tag"}>{Math.round(100 * confidence)}% sure</span>
        )
      )}
      <textarea
        id={id}
        ref={input}
        rows={1}
        placeholder="none"
        enterkeyhint="done"
        value={typed.value ?? textOf(value)}
        aria-invalid={!!complaint.value}
        onFocus={() => (selection.value = { id: doc.id, pointer })}
        onInput={(event) => (typed.value = event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {complaint.value && (
        <p class="error" role="alert">
          {complaint}
        </p>
      )}
    </li>
  );
}

function Passage({ text, span }: { text: string; span?: [number, number] }) {
  const view = useRef<HTMLPreElement>(null);
  const points = useMemo(() => Array.from(text), [text]);
  const [begin, end] = span ?? [0, 0];
  useEffect(() => {
    const mark = view.current?.querySelector("mark");
    if (view.current && mark) view.current.scrollTop = mark.offsetTop - view.current.clientHeight / 3;
  }, [text, begin]);
  return (
    <pre ref={view} class="document" role="region" aria-label="The document" tabIndex={0}>
      {points.slice(0, begin).join("")}
      {span && <mark>{points.slice(begin, end).join("")}</mark>}
      {points.slice(end).join("")}
    </pre>
  );
}

function Picture({ file }: { file: Blob }) {
  // Without its type, a file cannot be opened as a page of this origin.
  const url = useMemo(() => URL.createObjectURL(new Blob([file], { type: "image/png" })), [file]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return <img class="document" src={url} alt="The document" />;
}

function Source({ doc }: { doc: Doc }) {
  const pointer = selection.value?.pointer;
  const [, evidence] =
    Object.entries(doc.record?.fields ?? {}).find(([each]) => pointer !== undefined && isBelow(each, pointer)) ?? [];
  if (doc.text === undefined) {
    const isImage = doc.record ?? doc.file?.type.startsWith("image/");
    return doc.file && isImage ? (
      <Picture file={doc.file} />
    ) : (
      <p class="muted">Its text is shown once it has been extracted.</p>
    );
  }
  return (
    <div>
      <Passage text={doc.text} span={evidence?.span} />
      {evidence && !evidence.span && (
        <p class="muted small">This value does not stand in the document word for word.</p>
      )}
    </div>
  );
}

export function Review({ doc }: { doc: Doc }) {
  const { record } = doc;
  return (
    <section class="card" aria-labelledby="review-title">
      <div class="row spread">
        <h2 id="review-title">{doc.name}</h2>
        <div class="row">
          <button
            class={doc.error ? "primary" : "quiet"}
            disabled={!!doc.job || !schema.value}
            onClick={() => enqueue([doc])}
          >
            {doc.error ? "Retry" : record ? "Extract again" : "Extract this one"}
          </button>
          <CodeButton request={() => requestFor(doc)} />
          <button class="quiet" onClick={() => remove(doc.id)}>
            Remove
          </button>
        </div>
      </div>
      {doc.error && (
        <p class="error" role="alert">
          {doc.error}
        </p>
      )}
      <div class={record ? "review" : undefined}>
        {record && (
          <div>
            <ul class="values">
              {[...valuesOf(record, true)].map(([pointer, value]) => (
                <Value key={`${doc.id}${pointer}`} {...{ doc, record, pointer, value }} />
              ))}
            </ul>
            <p class="muted small">
              <kbd>Enter</kbd> confirms or saves a value. <kbd>Esc</kbd> goes back to the table.
            </p>
          </div>
        )}
        <Source doc={doc} />
      </div>
    </section>
  );
}
