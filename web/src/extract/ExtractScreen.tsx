import { useSignal } from "@preact/signals";
import { check, messageOf, model } from "../api";
import { Dialog, FileButton, Switch } from "../controls";
import {
  add,
  addExample,
  addFiles,
  documents,
  enqueue,
  removeAll,
  selected,
  selection,
  stop,
  type Doc,
} from "./documents";
import { columnsOf, download } from "./export";
import { doubtsOf } from "./record";
import { RecordTable } from "./RecordTable";
import { Review, reviewNext, wantsEditor } from "./Review";
import { schema } from "./schema";
import { SchemaEditor } from "./SchemaEditor";

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function addText(text: string) {
  const number = documents.value.filter(({ name }) => name.startsWith("Pasted text")).length + 1;
  if (text.trim()) add([{ name: `Pasted text ${number}`, text }]);
}

function PasteButton() {
  const text = useSignal<string | undefined>(undefined);
  return (
    <>
      <button onClick={() => (text.value = "")}>Paste text</button>
      {text.value !== undefined && (
        <Dialog title="Paste a document" onClose={() => (text.value = undefined)}>
          <form method="dialog">
            <textarea
              rows={12}
              aria-label="The document's text"
              onInput={(event) => (text.value = event.currentTarget.value)}
            />
            <div class="row">
              <button class="primary" onClick={() => addText(text.value ?? "")}>
                Add
              </button>
              <button>Cancel</button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}

function Toolbar({ docs }: { docs: Doc[] }) {
  const refusal = useSignal<{ schema?: string; message?: string }>({});
  const queued = docs.filter(({ job }) => job).length;
  const fresh = docs.filter(({ record }) => !record);
  const outdated = docs.filter(({ record }) => record && schema.value && record.schema !== schema.value);
  const doubts = docs.reduce((sum, { record }) => sum + doubtsOf(record).length, 0);
  // A bad schema is said once, and not for every document.
  const start = (chosen: Doc[]) =>
    void check(schema.value ?? "").then(
      () => {
        refusal.value = {};
        enqueue(chosen);
      },
      (error: unknown) => (refusal.value = { schema: schema.value, message: messageOf(error) }),
    );
  const ready = !!schema.value && !!model.value;
  return (
    <>
      <div class="row spread">
        <div class="row">
          {queued > 0 ? (
            <button onClick={stop}>Stop</button>
          ) : (
            fresh.length > 0 && (
              <button class="primary" disabled={!ready} onClick={() => start(fresh)}>
                Extract {counted(fresh.length, "document")}
              </button>
            )
          )}
          {doubts > 0 && (
            <button class="attention" onClick={reviewNext}>
              Review {counted(doubts, "doubtful value")}
            </button>
          )}
          <span role="status" class="muted">
            {docs.length - fresh.length} of {docs.length} extracted{queued > 0 && `, ${queued} to go`}
          </span>
        </div>
        <div class="row">
          {(["csv", "jsonl"] as const).map((format) => (
            <button key={format} disabled={fresh.length === docs.length} onClick={() => download(docs, format)}>
              Export {format.toUpperCase()}
            </button>
          ))}
        </div>
      </div>
      {queued > 0 && <progress aria-label="Documents done" max={docs.length} value={docs.length - queued} />}
      {refusal.value.schema === schema.value && refusal.value.message && (
        <p class="error" role="alert">
          {refusal.value.message}
        </p>
      )}
      {queued === 0 && outdated.length > 0 && (
        <p class="note row spread">
          {counted(outdated.length, "record")} came from another schema. Extracting again replaces your corrections.
          <button onClick={() => start(outdated)}>Extract them again</button>
        </p>
      )}
    </>
  );
}

function Records({ docs }: { docs: Doc[] }) {
  const doubtfulFirst = useSignal(false);
  const leastSure = ({ record }: Doc) => doubtsOf(record)[0]?.[1].confidence ?? 1;
  const shown = doubtfulFirst.value
    ? docs
        .map((doc) => ({ doc, key: leastSure(doc) }))
        .sort((one, other) => one.key - other.key)
        .map(({ doc }) => doc)
    : docs;
  return (
    <>
      <Toolbar docs={docs} />
      <RecordTable
        docs={shown}
        columns={columnsOf(docs)}
        onEdit={() => (wantsEditor.value = selection.value?.pointer !== undefined)}
      />
      <div class="row spread">
        <Switch
          on={doubtfulFirst.value}
          onChange={(on) => {
            doubtfulFirst.value = on;
            selection.value = undefined;
          }}
        >
          Doubtful first
        </Switch>
        <button class="quiet" onClick={() => confirm("Remove all documents and their records?") && removeAll()}>
          Remove all
        </button>
      </div>
    </>
  );
}

export function ExtractScreen() {
  const dragging = useSignal(false);
  const docs = documents.value;
  const reviewed = selected.value ?? docs[0];
  const take = (data: DataTransfer | null, event: Event) => {
    dragging.value = false;
    if (!data || (data.files.length === 0 && (event.target as Element).closest("input, textarea"))) return;
    event.preventDefault();
    if (data.files.length > 0) addFiles([...data.files]);
    else addText(data.getData("text/plain"));
  };
  return (
    <main
      class={dragging.value ? "split dragging" : "split"}
      tabIndex={-1}
      onDragOver={() => (dragging.value = true)}
      onDragLeave={() => (dragging.value = false)}
      onDrop={(event) => take(event.dataTransfer, event)}
      onPaste={(event) => take(event.clipboardData, event)}
    >
      <SchemaEditor />
      <div class="stack">
        <section class="card" aria-labelledby="records-title">
          <div class="row spread">
            <h2 id="records-title">Records</h2>
            <div class="row">
              <FileButton onFiles={addFiles}>Add files</FileButton>
              <PasteButton />
            </div>
          </div>
          {docs.some(({ isExample, record, job }) => isExample && !record && !job) && (
            <p class="note">
              This is an example: four invoices, and the fields to find in them. Extract them, then choose a value to
              see where it stands. Drop your own documents anywhere to replace them.
            </p>
          )}
          {docs.length > 0 ? (
            <Records docs={docs} />
          ) : (
            <div class="empty">
              <p>
                <strong>Drop documents here</strong>
              </p>
              <p class="muted">
                Text files and PDFs, or images for a model that reads them. They go to your server and nowhere else.
              </p>
              <button onClick={addExample}>Load the example invoices</button>
            </div>
          )}
        </section>
        {reviewed && <Review doc={reviewed} />}
      </div>
    </main>
  );
}
