// The documents and their records, and the queue that sends them to the server.
import { computed, effect, signal } from "@preact/signals";
import { clear, del, setMany, values } from "idb-keyval";
import { parse } from "lossless-json";
import bakery from "../../../examples/invoices/bakery-receipt.txt";
import bike from "../../../examples/invoices/bike-repair.txt";
import hosting from "../../../examples/invoices/hosting-email.txt";
import taxi from "../../../examples/invoices/taxi-note.txt";
import { check, connection, dataUrlOf, largestFile, messageOf, model, send, Unavailable, type Request } from "../api";
import { documentStore, noteFailure, persist } from "../storage";
import { readingsOf, toJson, valuesOf, withValue, type Evidence, type Extracted } from "./record";
import { schema, setup } from "./schema";

export interface Doc {
  id: number;
  name: string;
  /** As it was pasted, or as the server read the file. An image has none. */
  text?: string;
  file?: Blob;
  isExample?: boolean;
  /** The fields of its request, from when it was queued until it has an outcome. */
  job?: Record<string, unknown> & { schema: string };
  record?: Extracted;
  error?: string;
}

const parallel = 4;

export const documents = signal<Doc[]>([]);
export const running = signal(new Map<number, AbortController>());
export const selection = signal<{ id: number; pointer?: string } | undefined>(undefined);
export const selected = computed(() => documents.value.find(({ id }) => id === selection.value?.id));

function save(changed: Doc[]) {
  setMany(
    changed.map((doc) => [doc.id, doc]),
    documentStore,
  ).catch(noteFailure);
}

function update(ids: number[], change: (doc: Doc) => Partial<Doc>) {
  const wanted = new Set(ids);
  documents.value = documents.peek().map((doc) => (wanted.has(doc.id) ? { ...doc, ...change(doc) } : doc));
  save(documents.peek().filter(({ id }) => wanted.has(id)));
}

/** The first of the user's own documents take the place of the examples. */
export function add(given: Omit<Doc, "id">[]) {
  if (given.length === 0) return;
  for (const doc of documents.value) if (doc.isExample) remove(doc.id);
  // By the time, so that two tabs do not store over each other.
  const first = Math.max(Date.now() * 1000, (documents.value.at(-1)?.id ?? 0) + 1);
  const added = given.map((doc, index) => ({ ...doc, id: first + index }));
  documents.value = [...documents.value, ...added];
  save(added);
}

export function addFiles(files: File[]) {
  add(files.map((file) => ({ name: file.name, file })));
}

export function addExample() {
  const texts = {
    "bakery-receipt.txt": bakery,
    "bike-repair.txt": bike,
    "hosting-email.txt": hosting,
    "taxi-note.txt": taxi,
  };
  add(Object.entries(texts).map(([name, text]) => ({ name, text, isExample: true })));
}

export function remove(id: number) {
  running.value.get(id)?.abort();
  documents.value = documents.value.filter((doc) => doc.id !== id);
  del(id, documentStore).catch(noteFailure);
}

export function removeAll() {
  stop();
  documents.value = [];
  clear(documentStore).catch(noteFailure);
}

function currentJob() {
  return { model: model.value?.id, schema: schema.value ?? "", quote: setup.value.quote };
}

export async function requestFor(doc: Doc): Promise<Request> {
  if (doc.file && doc.file.size > largestFile)
    throw new Error("The file is larger than 12 MB. Use `surefoot extract` for it.");
  const source = doc.file ? { file: await dataUrlOf(doc.file) } : { text: doc.text };
  return { path: "v1/extract", body: { ...(doc.job ?? currentJob()), ...source } };
}

/** A record stays until the new one has come. */
export function enqueue(docs: Doc[]) {
  const job = currentJob();
  update(
    docs.map(({ id }) => id),
    () => ({ job, error: undefined }),
  );
}

export function stop() {
  update(
    documents.value.filter(({ job }) => job).map(({ id }) => id),
    () => ({ job: undefined }),
  );
  for (const request of running.value.values()) request.abort();
}

async function extract(doc: Doc, signal: AbortSignal) {
  try {
    const { path, body } = await requestFor(doc);
    const reply = await (await send(path, body, signal)).text();
    const { fields, text } = JSON.parse(reply) as { fields: Record<string, Evidence>; text?: string };
    const json = toJson((parse(reply) as { record: unknown }).record);
    const record = { json, schema: doc.job?.schema ?? "", fields, reviewed: [] };
    update([doc.id], () => ({ job: undefined, record, text: text ?? doc.text }));
  } catch (error) {
    if (error instanceof Unavailable) await new Promise((resolve) => setTimeout(resolve, 1000));
    else if (!signal.aborted) update([doc.id], () => ({ job: undefined, error: messageOf(error) }));
  }
}

function startNext() {
  const next = documents.value.find(({ id, job }) => job && !running.value.has(id));
  if (!next || connection.value !== "up" || running.value.size >= parallel) return;
  const request = new AbortController();
  running.value = new Map(running.value).set(next.id, request);
  void extract(next, request.signal).finally(() => {
    running.value = new Map([...running.value].filter(([id]) => id !== next.id));
  });
}

/** Confirms a value, or corrects it. Throws what the schema has against the correction. */
export async function review(doc: Doc, pointer: string, typed?: string) {
  const record = doc.record;
  if (!record) return;
  let json = typed === undefined ? record.json : undefined;
  let complaint: string | undefined;
  for (const value of typed === undefined ? [] : readingsOf(typed, valuesOf(record, true).get(pointer))) {
    const corrected = withValue(record.json, pointer, value);
    const { violation } = await check(record.schema, corrected);
    complaint ??= violation?.message;
    if (violation) continue;
    json = corrected;
    break;
  }
  if (json === undefined) throw new Error(complaint);
  const changed = { ...record, json, reviewed: [...record.reviewed, pointer] };
  update([doc.id], (now) => (now.record === record ? { record: changed } : {}));
}

export async function restoreDocuments() {
  const visitedBefore = await persist("setup", setup);
  documents.value = (await values<Doc>(documentStore).catch(noteFailure)) ?? [];
  if (!visitedBefore) addExample();
  effect(startNext);
}
