// Usage: ai_sdk.mjs NODE_MODULES SETTINGS. The same as tests/clients/frameworks.py, in Vercel's AI SDK.
import { createRequire } from "node:module";

const require = createRequire(`${process.argv[2]}/`);
const { openai } = await import(require.resolve("@ai-sdk/openai"));
const { generateText, Output, stepCountIs, streamText, tool } = await import(require.resolve("ai"));
const { z } = await import(require.resolve("zod"));

const cities = [];
const get_weather = tool({
  description: "Gives the current weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => (cities.push(city), "23 degrees"),
});
const settings = { model: openai("granite"), ...JSON.parse(process.argv[3]) };
const result = streamText({
  ...settings,
  tools: { get_weather },
  stopWhen: stepCountIs(3),
  prompt: "What is the weather in Lisbon?",
});
const usages = (await result.steps).map((step) => step.usage);
const turns = usages.map((usage) => [usage.inputTokens, usage.inputTokenDetails.cacheReadTokens, usage.outputTokens]);

const schema = z.object({ name: z.string(), age: z.number() });
const { output } = await generateText({
  ...settings,
  output: Output.object({ schema }),
  prompt: "Extract the person: Ada is 36 years old.",
});
console.log(JSON.stringify({ answer: await result.text, turns, cities, person: output }));
