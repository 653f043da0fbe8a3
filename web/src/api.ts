// The server's public routes, and whether they can be reached.
import { computed, signal } from "@preact/signals";
import { EventSourceParserStream } from "eventsource-parser/stream";

export interface Model {
  id: string;
  kind: string | null;
  reads_images: boolean;
  max_model_len: number | null;
  loaded: boolean;
}

export interface Request {
  path: string;
  body: Record<string, unknown>;
}

export const connection = signal<"connecting" | "up" | "down" | "locked">("connecting");
export const apiKey = signal(sessionStorage.getItem("key") ?? "");
export const models = signal<Model[]>([]);
export const chosenModel = signal(localStorage.getItem("model") ?? "");
export const writers = computed(() => models.value.filter((each) => (each.kind ?? "generation") === "generation"));
export const model = computed(() => writers.value.find(({ id }) => id === chosenModel.value) ?? writers.value[0]);

/** No fault of the request, which may be sent again later. */
export class Unavailable extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function lost(error: unknown, signal?: AbortSignal): unknown {
  if (signal?.aborted) return error;
  connection.value = "down";
  return new Unavailable("The server cannot be reached.");
}

/** Paths are relative, so the page also works below a proxy's prefix. */
export async function send(path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const headers = new Headers({ "Content-Type": "application/json" });
  if (apiKey.peek()) headers.set("Authorization", `Bearer ${apiKey.peek()}`);
  const init = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, { ...init, headers, signal }).catch((error: unknown) => {
    throw lost(error, signal);
  });
  if (response.ok) return response;
  if (response.status === 401) connection.value = "locked";
  if (response.status === 502 || response.status === 503) connection.value = "down";
  const refusal = (await response.json().catch(() => ({}))) as { error?: { message?: string } };
  const message = refusal.error?.message ?? `The server answered with status ${response.status}.`;
  throw [401, 429, 502, 503].includes(response.status) ? new Unavailable(message) : new Error(message);
}

export async function* events({ path, body }: Request, signal: AbortSignal): AsyncGenerator<object> {
  const response = await send(path, body, signal);
  const reader = response.body
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  for (;;) {
    const next = await reader?.read().catch(() => undefined);
    if (!next || next.done) throw lost(signal.reason, signal);
    if (next.value.data === "[DONE]") return;
    const chunk = JSON.parse(next.value.data) as { error?: { message: string } };
    if (chunk.error) throw new Error(chunk.error.message);
    yield chunk;
  }
}

export interface Verdict {
  warnings: string[];
  violation: { pointer: string; message: string } | null;
}

/** Throws for a schema that cannot be used. Both are passed as text, which keeps their numbers exact. */
export async function check(schema: string, instance?: string, signal?: AbortSignal): Promise<Verdict> {
  return (await (await send("v1/check", { schema, instance }, signal)).json()) as Verdict;
}

export async function connect(): Promise<void> {
  try {
    models.value = ((await (await send("v1/models")).json()) as { data: Model[] }).data;
    connection.value = "up";
  } catch {
    if (connection.value !== "locked") connection.value = "down";
  }
}

export function dataUrlOf(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(file);
  });
}

/** In Base64 it must fit the server's 16 MiB. */
export const largestFile = 12_000_000;
