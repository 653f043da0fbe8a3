// Readings of /metrics, since the page was opened.
import { signal } from "@preact/signals";
import { connection, send } from "../api";

/** Sums by the metric's name and, after a space, the model's. */
export type Reading = Map<string, number>;

export const intervalSeconds = 2;
export const keptReadings = 60;
export const readings = signal<Reading[]>([]);

function parseMetrics(text: string): Reading {
  const reading: Reading = new Map();
  for (const [, name, labels = "", value] of text.matchAll(/^surefoot_(\w+)(\{.*\})? (\S+)$/gm)) {
    const model = /model="((?:\\.|[^"\\])*)"/
      .exec(labels)?.[1]
      ?.replace(/\\(.)/g, (_, letter: string) => (letter === "n" ? "\n" : letter));
    const key = model === undefined ? `${name}` : `${name} ${model}`;
    reading.set(key, (reading.get(key) ?? 0) + Number(value));
  }
  return reading;
}

async function read() {
  if (connection.value !== "up" || (document.hidden && readings.value.length > 0)) return;
  const text = await send("metrics")
    .then((response) => response.text())
    .catch(() => undefined);
  if (text) readings.value = [...readings.value.slice(1 - keptReadings), parseMetrics(text)];
}

export function watchMetrics() {
  connection.subscribe(() => void read());
  setInterval(() => void read(), 1000 * intervalSeconds);
}
