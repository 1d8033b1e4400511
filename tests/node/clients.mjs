// Runs Vercel's clients against a server, and prints what each scenario saw as JSON.
// integrations/test_responses_clients.py scripts the model, in the scenarios' order.

import { createOpenAI } from "@ai-sdk/openai";
import { Chat } from "@ai-sdk/react";
import * as ai from "ai";
import { createElement } from "react";
import { renderToString } from "react-dom/server";
import { z } from "zod";

const { MEMORYHUB_URL: url, MEMORYHUB_API_KEY: key, TOKEN: token } = process.env;
const { EXAMPLES: examples, IMAGE: image } = process.env;
const SCRIPTED = "scripted";

const tools = {
  weather: ai.tool({
    inputSchema: z.object({ city: z.string() }),
    execute: async ({ city }) => `Dry in ${city}`,
  }),
};

function modelFor(user, name) {
  const headers = { "x-user-id": user };
  return createOpenAI({ baseURL: `${url}/v1`, apiKey: key, headers })(name);
}

function chatFor(user, agent) {
  const transport = new ai.DefaultChatTransport({
    api: `${url}/api/chat`,
    headers: { Authorization: `Bearer ${key}` },
    body: { user_id: user, agent },
  });
  return new Chat({ id: user, transport });
}

function render(useHook) {
  let result;
  renderToString(createElement(() => void (result = useHook())));
  return result;
}

function textOf(message) {
  return message.parts.map((part) => part.text ?? "").join("");
}

async function toolLoop(user, run, providerOptions) {
  const messages = [];
  let text;
  for (const content of ["Weather in Rome?", "Thanks"]) {
    messages.push({ role: "user", content });
    const result = await run({
      model: modelFor(user, SCRIPTED),
      instructions: "Be brief",
      messages,
      tools,
      stopWhen: ai.stepCountIs(5),
      providerOptions,
    });
    text = await result.text;
    messages.push(...(await result.responseMessages));
  }
  return text;
}

const scenarios = {
  plain: () => toolLoop("plain", ai.generateText),
  streamed: () => toolLoop("streamed", ai.streamText),
  unstored: () => toolLoop("unstored", ai.streamText, { openai: { store: false } }),

  async brokenStream() {
    const errors = [];
    const onError = ({ error }) => errors.push(error.message);
    const model = modelFor("broken", SCRIPTED);
    await ai.streamText({ model, prompt: "Hi", onError }).consumeStream();
    return errors;
  },

  async stop() {
    const chat = chatFor("stop", SCRIPTED);
    const sending = chat.sendMessage({ text: "Tell a story" });
    while (chat.lastMessage?.role !== "assistant" || !textOf(chat.lastMessage)) {
      if (chat.error) throw chat.error;
      await new Promise(setImmediate);
    }
    await chat.stop();
    await sending;
    await chat.sendMessage({ text: "Shorter" });
    return chat.messages.map(textOf);
  },

  async failure() {
    const chat = chatFor("failure", SCRIPTED);
    await chat.sendMessage({ text: "Hi" });
    const error = chat.error.message;
    await chat.regenerate();
    return { error, status: chat.status };
  },

  async edit() {
    const chat = chatFor("edit", SCRIPTED);
    await chat.sendMessage({ text: "First" });
    await chat.regenerate();
    await chat.sendMessage({ text: "Second" });
    const files = [{ type: "file", mediaType: "image/png", url: image }];
    await chat.sendMessage({ text: "Edited", files, messageId: chat.messages[0].id });
    return chat.messages.map(textOf);
  },

  async recall() {
    await chatFor("recall").sendMessage({ text: "I live in Turin" });
    const chat = chatFor("recall");
    await chat.sendMessage({ text: "Where do I live?" }, { body: { session_id: "new" } });
    return chat.lastMessage;
  },

  async docsAiSdk() {
    return (await import(`${examples}/docs-0.mjs`)).text;
  },

  async docsUseChat() {
    const { useMemoryChat, loadMessages } = await import(`${examples}/docs-1.mjs`);
    const page = { url, token, id: "refreshed" };
    for (const text of ["I live in Ghent", "Where do I live?"]) {
      const messages = await loadMessages(page);
      await render(() => useMemoryChat({ ...page, messages })).sendMessage({ text });
    }
    return (await loadMessages(page)).map(textOf);
  },

  async settings() {
    await import(`${examples}/settings-0.mjs`);
    const { useMemoryChat } = await import(`${examples}/settings-1.mjs`);
    await render(() => useMemoryChat(token)).sendMessage({ text: "I keep bees" });
  },
};

const results = {};
for (const [name, scenario] of Object.entries(scenarios)) {
  results[name] = await scenario();
}
console.log(JSON.stringify(results));
