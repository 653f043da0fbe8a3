// The conversation, its options, and the reply that is under way.
import { signal } from "@preact/signals";
import { events, messageOf, model, type Request } from "../api";
import { persist } from "../storage";

export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
  result?: string;
}

export interface Token {
  text: string;
  origin: string;
}

interface Timings {
  predicted_n: number;
  predicted_per_second: number;
  steps: number;
}

export interface Question {
  role: "user";
  text: string;
  images: string[];
}

export interface Reply {
  role: "assistant";
  /** The request's fields besides the messages. */
  fields: Record<string, unknown>;
  system: string;
  text: string;
  reasoning: string;
  calls: ToolCall[];
  tokens: Token[];
  timings?: Timings;
  ending?: "complete" | "cut" | "stopped";
  error?: string;
}

interface Chunk {
  timings?: Timings;
  choices: {
    finish_reason: string | null;
    trace?: Token[];
    delta: {
      content?: string | null;
      reasoning_content?: string;
      tool_calls?: { index: number; id?: string; function: { name?: string; arguments: string } }[];
    };
  }[];
}

export const constraints = {
  None: () => ({}),
  "JSON Schema": (rule: string) => ({ json_schema: rule }),
  "Regular expression": (rule: string) => ({ structured_outputs: { regex: rule } }),
  "One of": (rule: string) => ({
    structured_outputs: {
      choice: rule
        .split(",")
        .map((choice) => choice.trim())
        .filter(Boolean),
    },
  }),
  Grammar: (rule: string) => ({ grammar: rule }),
};

export interface Options {
  system: string;
  temperature: number;
  constraint: keyof typeof constraints;
  rule: string;
  tools: string;
  origins: boolean;
}

export const options = signal<Options>({
  system: "",
  temperature: 0,
  constraint: "None",
  rule: "",
  tools: "",
  origins: false,
});
export const turns = signal<(Question | Reply)[]>([]);
/** It joins the turns, and so is stored, once it has ended. */
export const underWay = signal<{ reply: Reply; stop: () => void } | undefined>(undefined);

function messagesOf(turn: Question | Reply): unknown[] {
  if (turn.role === "user") {
    const images = turn.images.map((url) => ({ type: "image_url", image_url: { url } }));
    return [{ role: "user", content: images.length > 0 ? [...images, { type: "text", text: turn.text }] : turn.text }];
  }
  const calls = turn.calls.filter(({ result }) => result !== undefined);
  if (!turn.text && calls.length === 0) return [];
  const made = calls.map((call) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: call.arguments },
  }));
  return [
    { role: "assistant", content: turn.text, tool_calls: calls.length > 0 ? made : undefined },
    ...calls.map((call) => ({ role: "tool", tool_call_id: call.id, content: call.result })),
  ];
}

export function requestOf(reply: Reply, before: (Question | Reply)[]): Request {
  const messages = [
    ...(reply.system ? [{ role: "system", content: reply.system }] : []),
    ...before.flatMap(messagesOf),
  ];
  return { path: "v1/chat/completions", body: { ...reply.fields, messages } };
}

/** Throws a SyntaxError. */
export function toolsIn(text: string): unknown {
  return text.trim() ? JSON.parse(text) : undefined;
}

function withChunk(reply: Reply, { choices: [choice], timings }: Chunk): Reply {
  const calls = [...reply.calls];
  for (const {
    index,
    id = "",
    function: { name = "", arguments: more },
  } of choice?.delta.tool_calls ?? []) {
    const call = calls[index] ?? { id, name, arguments: "" };
    calls[index] = { ...call, arguments: call.arguments + more };
  }
  return {
    ...reply,
    text: reply.text + (choice?.delta.content ?? ""),
    reasoning: reply.reasoning + (choice?.delta.reasoning_content ?? ""),
    calls,
    tokens: reply.tokens.concat(choice?.trace ?? []),
    timings: timings ?? reply.timings,
    ending: choice?.finish_reason ? (choice.finish_reason === "length" ? "cut" : "complete") : reply.ending,
  };
}

/** Makes these the conversation, and adds the model's reply. */
export async function answer(before: (Question | Reply)[]) {
  const { system, temperature, constraint, rule, tools } = options.value;
  const request = new AbortController();
  const stop = () => request.abort();
  const fields = { model: model.value?.id, temperature, ...constraints[constraint](rule) };
  let reply: Reply = { role: "assistant", fields, system, text: "", reasoning: "", calls: [], tokens: [] };
  turns.value = before;
  underWay.value = { reply, stop };
  try {
    reply = { ...reply, fields: { ...fields, tools: toolsIn(tools) } };
    const { path, body } = requestOf(reply, before);
    for await (const chunk of events({ path, body: { ...body, stream: true, trace: true } }, request.signal)) {
      reply = withChunk(reply, chunk as Chunk);
      underWay.value = { reply, stop };
    }
  } catch (error) {
    reply = request.signal.aborted ? { ...reply, ending: "stopped" } : { ...reply, error: messageOf(error) };
  }
  underWay.value = undefined;
  turns.value = [...before, reply];
}

export async function restoreChat() {
  await Promise.all([persist("chat options", options), persist("chat", turns)]);
}
