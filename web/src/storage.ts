// What outlives a reload. It stays in this browser, in IndexedDB.
import { effect, signal, type Signal } from "@preact/signals";
import { createStore, get, set } from "idb-keyval";

// The number is the format's version.
export const settingsStore = createStore("surefoot-settings-1", "values");
export const documentStore = createStore("surefoot-documents-1", "values");

export const storageFailed = signal(false);

export function noteFailure(): undefined {
  storageFailed.value = true;
}

/** Gives the signal its stored value, and stores each later one. Returns whether there was one. */
export async function persist<Value>(key: string, state: Signal<Value>): Promise<boolean> {
  const stored = await get<Value>(key, settingsStore).catch(noteFailure);
  if (stored !== undefined) state.value = stored;
  effect(() => void set(key, state.value, settingsStore).catch(noteFailure));
  return stored !== undefined;
}
