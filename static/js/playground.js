// Streams a reply into the chat, then lets the server redraw turns and inspector.
import { refreshCsrfToken } from "./sending.js";
import { signInAgain } from "./sign-in.js";
import { toast } from "./toasts.js";

const UNREACHABLE = "MemoryHub can't be reached. Try again.";
const CUT_OFF = "The reply was cut off. Try again.";
// Stop appears where Send was, so it waits out the second click of a double click.
const DOUBLE_CLICK_MILLISECONDS = 500;

const composer = document.querySelector("#composer");
const box = composer.elements.message;
const sendButton = composer.querySelector("[type=submit]");
const stopButton = composer.querySelector("[data-stop]");
const promptBox = document.querySelector("#instructions");
const scroller = document.querySelector("#chat");

// With memory off the server keeps nothing, so the page holds each [message, reply].
const isMemoryOff = "memoryOff" in composer.dataset;
const unstoredTurns = [];
// The turn that this tab is sending, if any.
let current = null;

class SignedOut extends Error {}

function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

function addBubble(role, text) {
  const template = document.querySelector(`#${role}-bubble`);
  const bubble = template.content.firstElementChild.cloneNode(true);
  document.querySelector("#turns").append(bubble);
  setText(bubble, text);
  return bubble;
}

function setText(bubble, text) {
  bubble.querySelector(".said").textContent = text;
  scrollToEnd();
}

/** Puts a message that wasn't sent back in the box, before whatever was typed since. */
function giveBack(text) {
  box.value = box.value ? `${text}\n${box.value}` : text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function isPromptUnsaved() {
  return promptBox.value !== promptBox.dataset.saved;
}

function showPromptState() {
  document.querySelector("#unsaved").hidden = !isPromptUnsaved();
}

function setBusy(isBusy) {
  scroller.classList.toggle("is-sending", isBusy);
  sendButton.hidden = isBusy;
  stopButton.hidden = !isBusy;
  if (isBusy) {
    stopButton.disabled = true;
    setTimeout(() => (stopButton.disabled = false), DOUBLE_CLICK_MILLISECONDS);
  }
}

/** A model's failure stands under its question, unless the agent has memory off. */
function isInTranscript(error) {
  const newest = [...document.querySelectorAll("#turns article.user")].at(-1);
  return newest?.querySelector(".failure")?.textContent.includes(error.message);
}

function report(error) {
  if (error instanceof SignedOut) {
    signInAgain();
  } else if (error instanceof TypeError) {
    // This is how `fetch` reports a lost connection.
    toast(UNREACHABLE);
  } else if (error.name !== "AbortError" && !isInTranscript(error)) {
    toast(error.message);
  }
}

async function post(fields, signal) {
  const response = await fetch(composer.action, {
    method: "POST",
    body: new URLSearchParams(fields),
    headers: { "HX-Request": "true", "X-CSRFToken": refreshCsrfToken() },
    signal,
  });
  if (response.headers.has("HX-Redirect")) throw new SignedOut();
  if (response.ok) return response;
  // Our own refusals are plain text. Anything else is a proxy's page.
  const isSentence = response.headers.get("Content-Type")?.startsWith("text/plain");
  if (isSentence) throw new Error(await response.text());
  throw new Error(UNREACHABLE);
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  while (true) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (pending + value).split("\n");
    pending = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** Shows the reply as it comes. Resolves to the whole of it, with its warnings. */
async function readReply(response, bubble) {
  let text = "";
  for await (const line of linesOf(response)) {
    if (line.error) throw new Error(line.error);
    if (line.done) return { text, warnings: line.warnings };
    text += line.text;
    if (text) setText(bubble, text);
  }
  throw new Error(CUT_OFF);
}

/** Replaces the turns with the stored ones, and says whether that worked. */
async function redraw() {
  const turns = document.querySelector("#turns");
  const options = { source: "#redraw", target: "#turns" };
  // htmx reports its own failures.
  await htmx.ajax("GET", composer.dataset.page, options).catch(() => {});
  return !turns.isConnected;
}

function fieldsFor(message) {
  const fields = message === null ? { retry: "1" } : { message };
  if (isMemoryOff) fields.earlier = JSON.stringify(unstoredTurns);
  if (isPromptUnsaved()) fields.instructions = promptBox.value;
  return fields;
}

/** Runs one turn. With null for a message, it retries the unanswered one. */
async function send(message) {
  if (current) return;
  document.querySelector(".toasts").replaceChildren();
  setBusy(true);
  const question = message === null ? null : addBubble("user", message);
  const answer = addBubble("assistant", "…");
  const controller = new AbortController();
  current = { controller, accepted: post(fieldsFor(message), controller.signal) };

  let response = null;
  let reply = null;
  let failure = null;
  try {
    response = await current.accepted;
    reply = await readReply(response, answer);
  } catch (error) {
    failure = error;
    answer.remove();
  }

  let isQuestionKept = Boolean(reply);
  if (isMemoryOff && reply) {
    unstoredTurns.push([message, reply.text]);
    document.querySelector("#turns .empty")?.remove();
    for (const warning of reply.warnings) toast(warning, "warning");
  } else if (!isMemoryOff && !(failure instanceof SignedOut)) {
    const isRedrawn = await redraw();
    // The server stores the question once it accepts the turn, reply or no reply.
    if (isRedrawn && response) isQuestionKept = true;
  }
  if (question && !isQuestionKept) {
    question.remove();
    giveBack(message);
  }
  if (failure) {
    // A redraw that failed too would say the same again.
    document.querySelector(".toasts").replaceChildren();
    report(failure);
  }

  current = null;
  setBusy(false);
  scrollToEnd();
  box.focus();
}

/** Stops the session's reply, whichever tab asked for it. */
async function stop() {
  const turn = current;
  if (!isMemoryOff || !turn) {
    // Until the server has accepted the turn, it has nothing to stop.
    await turn?.accepted.catch(() => {});
    await post({ stop: "1" }).catch(report);
  }
  if (turn) turn.controller.abort();
  else await redraw();
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const message = box.value;
  if (current || !message.trim()) return;
  box.value = "";
  send(message);
});

box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    composer.requestSubmit();
  }
});

document.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("[data-say], [data-retry], [data-stop]");
  if (!button || clicks > 1) return;
  if (button.matches("[data-stop]")) stop();
  else if (button.matches("[data-retry]")) send(null);
  else send(button.dataset.say);
});

// Redrawing the turns would wipe those that only this page has.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id === "turns" && unstoredTurns.length) {
    detail.swapOverride = "none";
  }
});

// A refused prompt comes back at the form's address, which is no page to reload.
const page = new URL(composer.dataset.page, location.href);
if (location.pathname !== page.pathname) history.replaceState(null, "", page);

promptBox.addEventListener("input", showPromptState);
addEventListener("pageshow", showPromptState);
scrollToEnd();
